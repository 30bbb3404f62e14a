// Two dense layers. Their variables are only read, so they become constants.
module attributes {tf.versions = {producer = 2129 : i32}, tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() <{is_mutable, sym_name = "hidden_kernel", type = tensor<4x8xf32>, value = dense<[[-0.18, -0.35, 0.15, -0.43, 0.04, -0.13, -0.44, 0.01], [-0.46, -0.07, -0.43, -0.41, -0.08, 0.33, -0.38, -0.28], [0.13, 0.45, 0.08, -0.10, 0.48, -0.45, 0.36, -0.21], [-0.36, -0.38, -0.19, 0.32, -0.32, 0.08, 0.14, -0.13]]> : tensor<4x8xf32>}> : () -> ()
  "tf_saved_model.global_tensor"() <{is_mutable, sym_name = "hidden_bias", type = tensor<8xf32>, value = dense<[0.05, -0.44, -0.44, -0.29, 0.18, -0.07, -0.19, 0.09]> : tensor<8xf32>}> : () -> ()
  "tf_saved_model.global_tensor"() <{is_mutable, sym_name = "output_kernel", type = tensor<8x3xf32>, value = dense<[[-0.05, -0.20, 0.29], [0.20, -0.26, 0.07], [0.03, 0.38, 0.23], [-0.21, 0.48, -0.38], [-0.08, 0.26, -0.35], [-0.01, -0.46, 0.17], [0.26, 0.07, 0.38], [-0.19, 0.20, 0.09]]> : tensor<8x3xf32>}> : () -> ()
  "tf_saved_model.global_tensor"() <{is_mutable, sym_name = "output_bias", type = tensor<3xf32>, value = dense<[0.08, -0.04, 0.34]> : tensor<3xf32>}> : () -> ()

  func.func @serving_default(
      %features: tensor<2x4xf32> {tf_saved_model.index_path = ["features"]},
      %hidden_kernel: tensor<!tf_type.resource<tensor<4x8xf32>>> {tf_saved_model.bound_input = @hidden_kernel},
      %hidden_bias: tensor<!tf_type.resource<tensor<8xf32>>> {tf_saved_model.bound_input = @hidden_bias},
      %output_kernel: tensor<!tf_type.resource<tensor<8x3xf32>>> {tf_saved_model.bound_input = @output_kernel},
      %output_bias: tensor<!tf_type.resource<tensor<3xf32>>> {tf_saved_model.bound_input = @output_bias})
      -> (tensor<2x3xf32> {tf_saved_model.index_path = ["probabilities"]})
      attributes {tf_saved_model.exported_names = ["serving_default"]} {
    %w1 = "tf.ReadVariableOp"(%hidden_kernel) : (tensor<!tf_type.resource<tensor<4x8xf32>>>) -> tensor<4x8xf32>
    %b1 = "tf.ReadVariableOp"(%hidden_bias) : (tensor<!tf_type.resource<tensor<8xf32>>>) -> tensor<8xf32>
    %0 = "tf.MatMul"(%features, %w1) <{transpose_a = false, transpose_b = false}> : (tensor<2x4xf32>, tensor<4x8xf32>) -> tensor<*xf32>
    %1 = "tf.BiasAdd"(%0, %b1) <{data_format = "NHWC"}> : (tensor<*xf32>, tensor<8xf32>) -> tensor<*xf32>
    %hidden = "tf.Relu"(%1) : (tensor<*xf32>) -> tensor<*xf32>
    %w2 = "tf.ReadVariableOp"(%output_kernel) : (tensor<!tf_type.resource<tensor<8x3xf32>>>) -> tensor<8x3xf32>
    %b2 = "tf.ReadVariableOp"(%output_bias) : (tensor<!tf_type.resource<tensor<3xf32>>>) -> tensor<3xf32>
    %2 = "tf.MatMul"(%hidden, %w2) <{transpose_a = false, transpose_b = false}> : (tensor<*xf32>, tensor<8x3xf32>) -> tensor<*xf32>
    %logits = "tf.BiasAdd"(%2, %b2) <{data_format = "NHWC"}> : (tensor<*xf32>, tensor<3xf32>) -> tensor<*xf32>
    %probabilities = "tf.Softmax"(%logits) : (tensor<*xf32>) -> tensor<2x3xf32>
    return %probabilities : tensor<2x3xf32>
  }
}
