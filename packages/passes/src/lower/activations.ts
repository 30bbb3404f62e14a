/** Activation functions, and the gradients of elementwise functions. */

import { mhlo, tf } from "@passmill/dialects";
import type { OpDefinition, Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { lower } from "./lowering.ts";
import { expm1, type Formula, inOneShape, isUnsigned, log1p, lowerFormula, square, widened } from "./numerics.ts";

/** From Klambauer et al., "Self-Normalizing Neural Networks". */
const SELU_SCALE = 1.0507009873554805;
const SELU_SCALED_ALPHA = 1.7580993408473768;

const isPositive = (hlo: Hlo, x: Value): Value => hlo.compare(x, "GT", 0);
const isNegative = (hlo: Hlo, x: Value): Value => hlo.compare(x, "LT", 0);

lowerFormula(tf.Relu, (hlo, x) => (isUnsigned(x) ? x : hlo.max(x, 0)));
lowerFormula(tf.Relu6, (hlo, x) => hlo.clamp(0, x, 6));
lower(tf.LeakyRelu, ({ x, alpha }, hlo) => hlo.select(isPositive(hlo, x), x, hlo.mul(x, alpha)));
lowerFormula(tf.Elu, (hlo, x) => hlo.select(isPositive(hlo, x), x, expm1(hlo, x)));
lowerFormula(tf.Selu, (hlo, x) =>
  hlo.select(isPositive(hlo, x), hlo.mul(x, SELU_SCALE), hlo.mul(expm1(hlo, x), SELU_SCALED_ALPHA)),
);
lowerFormula(tf.Softsign, (hlo, x) => hlo.div(x, hlo.add(hlo.abs(x), 1)));

// log(1 + e^x) = max(x, 0) + log(1 + e^-|x|), which cannot overflow
lowerFormula(
  tf.Softplus,
  widened((hlo, x) => hlo.add(hlo.max(x, 0), log1p(hlo, hlo.exp(hlo.neg(hlo.abs(x)))))),
);

function lowerGradient(definitions: OpDefinition | readonly OpDefinition[], formula: Formula): void {
  lower(definitions, (_, hlo, { operands }) => formula(hlo, ...inOneShape(hlo, operands)));
}

lowerGradient(tf.SigmoidGrad, (hlo, y, dy) => hlo.mul(hlo.mul(dy, y), hlo.sub(1, y)));
lowerGradient(tf.TanhGrad, (hlo, y, dy) => hlo.mul(dy, hlo.sub(1, square(hlo, y))));

/**
 * A gradient that has a pole. Where dy is 0 it is 0 even there, so that a branch that is masked off sends back no NaN.
 * These conjugate a complex y themselves. For the two above, the graph has done so already.
 */
function withPole(formula: Formula): Formula {
  return (hlo, y, dy) => hlo.select(hlo.compare(dy, "EQ", 0), 0, formula(hlo, hlo.conj(y), dy));
}

lowerGradient(
  tf.SqrtGrad,
  withPole((hlo, y, dy) => hlo.div(hlo.mul(dy, 0.5), y)),
);
lowerGradient(
  tf.RsqrtGrad,
  withPole((hlo, y, dy) => hlo.mul(hlo.mul(hlo.mul(dy, -0.5), y), square(hlo, y))),
);
lowerGradient(
  [tf.ReciprocalGrad, tf.InvGrad],
  withPole((hlo, y, dy) => hlo.mul(hlo.neg(dy), square(hlo, y))),
);

lowerGradient(tf.ReluGrad, (hlo, dy, x) => hlo.select(isPositive(hlo, x), dy, 0));
lowerGradient(tf.Relu6Grad, (hlo, dy, x) => hlo.select(hlo.and(isPositive(hlo, x), hlo.compare(x, "LT", 6)), dy, 0));
lowerGradient(tf.EluGrad, (hlo, dy, y) => hlo.select(isNegative(hlo, y), hlo.mul(dy, hlo.add(y, 1)), dy));
lowerGradient(tf.SeluGrad, (hlo, dy, y) =>
  hlo.mul(dy, hlo.select(isNegative(hlo, y), hlo.add(y, SELU_SCALED_ALPHA), SELU_SCALE)),
);
lowerGradient(tf.SoftplusGrad, (hlo, dy, x) => hlo.mul(dy, hlo.unary(mhlo.logistic, x)));
lowerGradient(tf.SoftsignGrad, (hlo, dy, x) => hlo.div(dy, square(hlo, hlo.add(hlo.abs(x), 1))));

lower(tf.LeakyReluGrad, ({ alpha }, hlo, { operands }) => {
  const [dy, x] = inOneShape(hlo, operands);
  return hlo.select(isPositive(hlo, x), dy, hlo.mul(dy, alpha));
});
