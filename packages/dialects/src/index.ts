export * as func from "./func.ts";
export * from "./hlo/index.ts";
export * as tf from "./tf/index.ts";
export * as tf_saved_model from "./tf-saved-model.ts";
