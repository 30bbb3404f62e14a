/** Clamps, activation functions, and the gradients of elementwise functions. */

import {
  attr,
  CONSTANTS,
  constantOf,
  defineOp,
  i32,
  isStatic,
  type Operation,
  type Rewriter,
  roundFloat,
  type Value,
} from "@passmill/ir";
import { absorbs } from "./broadcast.ts";
import { foldElements, isSplatOf, larger, smaller } from "./element-folding.ts";
import { INEXACT, Kind, NUMBER, REAL } from "./element-kinds.ts";
import { binary, elementwise, unary } from "./elementwise-rules.ts";
import { placementOf, respell } from "./respell.ts";

const { Float, Quantized } = Kind;
const LEAK = { alpha: attr.float.or(Math.fround(0.2)) };

/** Whether `bound` is this number, and leaves the shape of `x` as it is. */
function isBound({ x, y: bound }: { x: Value; y: Value }, number: number): boolean {
  return isSplatOf(bound, number, CONSTANTS) && absorbs(x.shape, bound.shape);
}

/** TensorFlow has no GPU kernel for the Relu of i32. */
function toRelu(op: Operation, rewriter: Rewriter): boolean {
  const [x, y] = op.operands;
  if (x.element === i32 && op.attributes.string("device")?.includes("GPU")) return false;
  return isBound({ x, y }, 0) && respell(op, rewriter, Relu, { x });
}

function toRelu6(op: Operation, rewriter: Rewriter): boolean {
  const least = Minimum.match(op.operands[0].op);
  return least !== undefined && isBound(least, 6) && respell(op, rewriter, Relu6, { x: least.x });
}

/** min(max(x, a), b) = b where b <= a, which is how `tf.math.bincount` fixes its length. A float might be NaN. */
function toUpperBound(op: Operation, rewriter: Rewriter): boolean {
  const [bound, other] = constantOf(op.operands[0]) ? op.operands : op.operands.toReversed();
  if (bound.element.kind !== "integer" || bound.type !== op.result.type || !isStatic(bound.shape)) return false;
  const numberIn = (x: Value): number => constantOf(x)?.splatNumber() ?? Number.NaN;
  const isAbove = (x: Value): boolean => Number.isSafeInteger(numberIn(x)) && numberIn(x) >= numberIn(bound);
  if (!Maximum.is(other.op) || !other.op?.operands.some(isAbove)) return false;
  rewriter.replace(op, [bound]);
  return true;
}

export const Maximum = binary("Maximum", REAL, {
  int: larger,
  float: (x, y) => Math.max(x, y),
  commutative: true,
  simplify: toRelu,
});
export const Minimum = binary("Minimum", REAL, {
  int: smaller,
  float: (x, y) => Math.min(x, y),
  commutative: true,
  simplify: toUpperBound,
});

/**
 * clip(x, low, high) = max(min(x, high), low). Where the bounds cross, that gives `low`, as TensorFlow's CPU kernel and
 * `tf.clip_by_value` do. HLO's clamp, which legalization on its own shares with TensorFlow's converter, gives `high`.
 */
function toExtremes(op: Operation, rewriter: Rewriter): boolean {
  const [x, low, high] = op.operands;
  if (x.element.kind !== "float" && x.element.kind !== "integer") return false;
  const capped = rewriter.createRaw(Minimum, [x, high], undefined, placementOf(op)).result;
  return respell(op, rewriter, Maximum, { x: capped, y: low });
}

export const ClipByValue = defineOp("tf.ClipByValue", {
  operands: ["x", "low", "high"],
  ...elementwise(NUMBER | Quantized, { simplify: toExtremes }),
});

export const Relu = unary("Relu", REAL | Quantized, {
  int: (x) => (x > 0n ? x : 0n),
  float: (x) => Math.max(x, 0),
  twice: "repeats",
  simplify: toRelu6,
});
export const Relu6 = unary("Relu6", REAL, { float: (x) => Math.min(Math.max(x, 0), 6), twice: "repeats" });
export const Elu = unary("Elu", Float);
export const Selu = unary("Selu", Float);
export const Sigmoid = unary("Sigmoid", INEXACT);
export const Softplus = unary("Softplus", Float);
export const Softsign = unary("Softsign", Float);

export const LeakyRelu = defineOp("tf.LeakyRelu", {
  operands: ["x"],
  attributes: LEAK,
  ...elementwise(Float),
  fold({ x, alpha }, { result: { type, element } }, known) {
    if (alpha === 1 && x.type === type) return x;
    const slope = element.kind === "float" && element.format ? roundFloat(alpha, element.format) : alpha;
    return foldElements({ float: (value) => (value > 0 ? value : value * slope) }, [x], element, known);
  },
});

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
