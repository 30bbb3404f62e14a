/** Activation functions, and the gradients of elementwise functions. */

import { attr, defineOp } from "@passmill/ir";
import { INEXACT, Kind, REAL } from "./element-kinds.ts";
import { elementwise, unary } from "./elementwise-rules.ts";

const { Float, Quantized } = Kind;
const LEAK = { alpha: attr.float.or(Math.fround(0.2)) };

export const Relu = unary("Relu", REAL | Quantized, {
  int: (x) => (x > 0n ? x : 0n),
  float: (x) => Math.max(x, 0),
  twice: "repeats",
});
export const Relu6 = unary("Relu6", REAL, { float: (x) => Math.min(Math.max(x, 0), 6), twice: "repeats" });
export const Elu = unary("Elu", Float);
export const Selu = unary("Selu", Float);
export const Sigmoid = unary("Sigmoid", INEXACT);
export const Softplus = unary("Softplus", Float);
export const Softsign = unary("Softsign", Float);

export const LeakyRelu = defineOp("tf.LeakyRelu", { operands: ["x"], attributes: LEAK, ...elementwise(Float) });

/** The gradient of y = f(x), from y. */
function fromResult(name: string) {
  return defineOp(`tf.${name}`, { operands: ["y", "dy"], ...elementwise(INEXACT, { sameShape: true }) });
}

export const SigmoidGrad = fromResult("SigmoidGrad");
export const TanhGrad = fromResult("TanhGrad");
export const SqrtGrad = fromResult("SqrtGrad");
export const RsqrtGrad = fromResult("RsqrtGrad");
export const ReciprocalGrad = fromResult("ReciprocalGrad");
export const InvGrad = fromResult("InvGrad");

/** The gradient of an activation. `at` is its result for Elu and Selu, and its operand for the others. */
function ofActivation(name: string, kinds: number = Float) {
  return defineOp(`tf.${name}`, { operands: ["dy", "at"], ...elementwise(kinds, { sameShape: true }) });
}

export const ReluGrad = ofActivation("ReluGrad", REAL);
export const Relu6Grad = ofActivation("Relu6Grad", REAL);
export const EluGrad = ofActivation("EluGrad");
export const SeluGrad = ofActivation("SeluGrad");
export const SoftplusGrad = ofActivation("SoftplusGrad");
export const SoftsignGrad = ofActivation("SoftsignGrad");

export const LeakyReluGrad = defineOp("tf.LeakyReluGrad", {
  operands: ["dy", "at"],
  attributes: LEAK,
  ...elementwise(Float, { sameShape: true }),
});
