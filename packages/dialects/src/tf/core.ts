/** The tf dialect itself, and the ops that every pass builds: constants and identities. */

import {
  attr,
  type DenseAttr,
  defineDialect,
  defineOp,
  denseOf,
  elementCount,
  i32,
  type Rewriter,
  type Scalar,
  Trait,
  type Type,
  tensorType,
  type Value,
} from "@passmill/ir";
import { Cast } from "./casts.ts";
import { castCompatible, withoutRef } from "./types.ts";

defineDialect({
  name: "tf",
  allowsUnknownOps: true,
  hasLooseTypes: true,
  materialize: (rewriter, value, type) => rewriter.value(Const, { value }, type),
  cast: (rewriter, x, type) => rewriter.value(Cast, { x, Truncate: false }, type),
  acceptsResult: (inferred, declared, op) =>
    castCompatible(inferred, declared) || (op.has(Trait.Constant) && scalarLike(inferred) === scalarLike(declared)),
});

/** TensorFlow lets a constant of one element be declared with any rank. */
function scalarLike(type: Type): Type {
  return type.kind === "tensor" && elementCount(type.shape) === 1 ? tensorType([], type.element) : type;
}

export const Const = defineOp("tf.Const", {
  attributes: { value: attr.any },
  traits: Trait.Constant,
  infer: ({ value }) => ("type" in value ? value.type : undefined),
});

function identity(name: string) {
  return defineOp(name, { operands: ["input"], traits: Trait.Identity, infer: ({ input }) => withoutRef(input.type) });
}

export const Identity = identity("tf.Identity");
export const StopGradient = identity("tf.StopGradient");
export const Snapshot = identity("tf.Snapshot");
export const DeepCopy = identity("tf.DeepCopy");
export const GuaranteeConst = identity("tf.GuaranteeConst");
/** One that is fed has become an argument by now. */
export const PlaceholderWithDefault = identity("tf.PlaceholderWithDefault");

export const PreventGradient = defineOp("tf.PreventGradient", {
  operands: ["input"],
  attributes: { message: attr.string.or("") },
  traits: Trait.Identity,
  infer: ({ input }) => withoutRef(input.type),
});

export const IdentityN = defineOp("tf.IdentityN", {
  operands: ["...input"],
  results: "variadic",
  traits: Trait.Identity,
  infer: ({ input }) => input.map((value) => withoutRef(value.type)),
});

export const NoOp = defineOp("tf.NoOp", { results: 0 });

export function constant(rewriter: Rewriter, value: DenseAttr): Value {
  return rewriter.value(Const, { value }, value.type);
}

export function scalarConstant(rewriter: Rewriter, value: Scalar, element: Type = i32): Value {
  return constant(rewriter, denseOf(tensorType([], element), [value]));
}

export function vectorConstant(rewriter: Rewriter, values: readonly Scalar[], element: Type = i32): Value {
  return constant(rewriter, denseOf(tensorType([values.length], element), values));
}
