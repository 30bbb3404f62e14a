// No pass names the ops of these, which only have to be registered.
import "./cf.ts";
import "./quant.ts";

export * as arith from "./arith.ts";
export * as func from "./func.ts";
export * from "./hlo/index.ts";
export * as shape from "./shape.ts";
export * as tensor from "./tensor.ts";
export * as tf from "./tf/index.ts";
export * as tf_device from "./tf-device.ts";
export * as tf_executor from "./tf-executor/index.ts";
export * as tf_saved_model from "./tf-saved-model.ts";
export * as tfl from "./tfl.ts";
