// A frozen convolutional network. Its block is called on two image sizes, and leaves its shapes to inference.
module attributes {tf.versions = {producer = 2129 : i32}} {
  func.func @main(%image: tensor<1x16x16x1xf32>) -> tensor<*xf32> {
    %first = "tf.Const"() <{value = dense<[[[[0.44, -0.03]], [[0.16, -0.44]], [[0.20, 0.15]]], [[[0.49, 0.32]], [[-0.22, -0.11]], [[0.17, -0.48]]], [[[-0.04, -0.33]], [[-0.38, -0.44]], [[0.27, -0.37]]]]> : tensor<3x3x1x2xf32>}> : () -> tensor<3x3x1x2xf32>
    %second = "tf.Const"() <{value = dense<[[[[-0.25, -0.11, 0.37, -0.42], [-0.05, 0.05, 0.38, 0.32]], [[0.36, -0.22, -0.08, -0.14], [0.38, 0.46, -0.35, -0.32]], [[-0.27, -0.27, -0.02, 0.09], [-0.24, -0.50, -0.08, -0.13]]], [[[0.07, 0.45, 0.19, 0.02], [0.12, 0.18, -0.45, 0.40]], [[0.28, 0.37, 0.30, -0.11], [-0.10, -0.40, 0.13, -0.44]], [[-0.43, -0.29, -0.34, -0.16], [-0.45, -0.50, -0.35, -0.40]]], [[[-0.14, -0.47, 0.37, 0.11], [-0.35, -0.25, -0.15, -0.14]], [[-0.38, 0.35, 0.49, -0.03], [-0.02, -0.41, -0.40, -0.16]], [[-0.24, 0.33, -0.34, -0.48], [0.45, 0.03, -0.35, 0.04]]]]> : tensor<3x3x2x4xf32>}> : () -> tensor<3x3x2x4xf32>
    %head = "tf.Const"() <{value = dense<[[-0.47, 0.03, 0.48, 0.36, 0.20], [-0.24, -0.13, -0.33, 0.27, 0.03], [0.28, -0.17, -0.28, 0.31, 0.48], [0.35, 0.31, 0.32, 0.24, -0.27]]> : tensor<4x5xf32>}> : () -> tensor<4x5xf32>
    %0 = "tf.PartitionedCall"(%image, %first) <{config = "", config_proto = "", executor_type = "", f = @block}> : (tensor<1x16x16x1xf32>, tensor<3x3x1x2xf32>) -> tensor<*xf32>
    %1 = "tf.PartitionedCall"(%0, %second) <{config = "", config_proto = "", executor_type = "", f = @block}> : (tensor<*xf32>, tensor<3x3x2x4xf32>) -> tensor<*xf32>
    %axes = "tf.Const"() <{value = dense<[1, 2]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %pooled = "tf.Mean"(%1, %axes) <{keep_dims = false}> : (tensor<*xf32>, tensor<2xi32>) -> tensor<*xf32>
    %logits = "tf.MatMul"(%pooled, %head) <{transpose_a = false, transpose_b = false}> : (tensor<*xf32>, tensor<4x5xf32>) -> tensor<*xf32>
    return %logits : tensor<*xf32>
  }

  func.func private @block(%x: tensor<*xf32>, %filter: tensor<*xf32>) -> tensor<*xf32> {
    %0 = "tf.Conv2D"(%x, %filter) <{data_format = "NHWC", dilations = [1, 1, 1, 1], padding = "SAME", strides = [1, 1, 1, 1]}> : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    %1 = "tf.Relu"(%0) : (tensor<*xf32>) -> tensor<*xf32>
    %2 = "tf.MaxPool"(%1) <{data_format = "NHWC", ksize = [1, 2, 2, 1], padding = "VALID", strides = [1, 2, 2, 1]}> : (tensor<*xf32>) -> tensor<*xf32>
    return %2 : tensor<*xf32>
  }
}
