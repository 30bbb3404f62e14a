// A stateful recurrent cell: state = tanh(state + input), over six steps. The loop reads one tensor list and fills
// another. Its variable is written, so it becomes an argument and a result, with its value in recurrent.safetensors.
module attributes {tf.versions = {producer = 2129 : i32}, tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() <{is_mutable, sym_name = "state", type = tensor<4xf32>, value = dense<[0.02, -0.14, -0.47, -0.47]> : tensor<4xf32>}> : () -> ()

  func.func @serving_default(
      %sequence: tensor<6x4xf32> {tf_saved_model.index_path = ["sequence"]},
      %state: tensor<!tf_type.resource<tensor<4xf32>>> {tf_saved_model.bound_input = @state})
      -> (tensor<6x4xf32> {tf_saved_model.index_path = ["states"]})
      attributes {tf_saved_model.exported_names = ["serving_default"]} {
    %zero = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %steps = "tf.Const"() <{value = dense<6> : tensor<i32>}> : () -> tensor<i32>
    %shape = "tf.Const"() <{value = dense<4> : tensor<1xi32>}> : () -> tensor<1xi32>
    %inputs = "tf.TensorListFromTensor"(%sequence, %shape) : (tensor<6x4xf32>, tensor<1xi32>) -> tensor<!tf_type.variant<tensor<4xf32>>>
    %outputs = "tf.TensorListReserve"(%shape, %steps) : (tensor<1xi32>, tensor<i32>) -> tensor<!tf_type.variant<tensor<4xf32>>>
    %loop:4 = "tf.While"(%zero, %inputs, %outputs, %state) <{body = @cell, cond = @more_steps, is_stateless = false}> : (tensor<i32>, tensor<!tf_type.variant<tensor<4xf32>>>, tensor<!tf_type.variant<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>) -> (tensor<i32>, tensor<!tf_type.variant<tensor<4xf32>>>, tensor<!tf_type.variant<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>)
    %states = "tf.TensorListStack"(%loop#2, %shape) <{num_elements = 6 : i64}> : (tensor<!tf_type.variant<tensor<4xf32>>>, tensor<1xi32>) -> tensor<6x4xf32>
    return %states : tensor<6x4xf32>
  }

  func.func private @more_steps(%step: tensor<i32>, %inputs: tensor<!tf_type.variant<tensor<4xf32>>>, %outputs: tensor<!tf_type.variant<tensor<4xf32>>>, %state: tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<i1> {
    %steps = "tf.Const"() <{value = dense<6> : tensor<i32>}> : () -> tensor<i32>
    %more = "tf.Less"(%step, %steps) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    return %more : tensor<i1>
  }

  func.func private @cell(%step: tensor<i32>, %inputs: tensor<!tf_type.variant<tensor<4xf32>>>, %outputs: tensor<!tf_type.variant<tensor<4xf32>>>, %state: tensor<!tf_type.resource<tensor<4xf32>>>)
      -> (tensor<i32>, tensor<!tf_type.variant<tensor<4xf32>>>, tensor<!tf_type.variant<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>) {
    %one = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %shape = "tf.Const"() <{value = dense<4> : tensor<1xi32>}> : () -> tensor<1xi32>
    %input = "tf.TensorListGetItem"(%inputs, %step, %shape) : (tensor<!tf_type.variant<tensor<4xf32>>>, tensor<i32>, tensor<1xi32>) -> tensor<4xf32>
    %old = "tf.ReadVariableOp"(%state) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
    %sum = "tf.AddV2"(%old, %input) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    %new = "tf.Tanh"(%sum) : (tensor<4xf32>) -> tensor<4xf32>
    "tf.AssignVariableOp"(%state, %new) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
    %filled = "tf.TensorListSetItem"(%outputs, %step, %new) : (tensor<!tf_type.variant<tensor<4xf32>>>, tensor<i32>, tensor<4xf32>) -> tensor<!tf_type.variant<tensor<4xf32>>>
    %next = "tf.AddV2"(%step, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    return %next, %inputs, %filled, %state : tensor<i32>, tensor<!tf_type.variant<tensor<4xf32>>>, tensor<!tf_type.variant<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>
  }
}
