/** The tf_executor dialect: a TensorFlow graph, with its control edges and its TensorFlow 1 control flow. */

export { wrappedOp } from "../wrapper-syntax.ts";
export * from "./control-flow.ts";
export * from "./graph.ts";
export { dissolve } from "./rewrites.ts";
export { controlType, isControl, tokenType } from "./tokens.ts";
