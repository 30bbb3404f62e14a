/** Comparisons, selection, and the host's checks. */

import { type Comparison, tf } from "@passmill/dialects";
import { type OpDefinition, unsupported } from "@passmill/ir";
import { lower } from "./lowering.ts";
import { inOneShape, isInfinite, isNotANumber, isUnsigned, lowerFormula } from "./numerics.ts";

const ORDERS: readonly (readonly [OpDefinition, Comparison])[] = [
  [tf.Less, "LT"],
  [tf.LessEqual, "LE"],
  [tf.Greater, "GT"],
  [tf.GreaterEqual, "GE"],
];
for (const [from, order] of ORDERS) lowerFormula(from, (hlo, x, y) => hlo.compare(x, order, y));

lower([tf.Equal, tf.NotEqual], ({ x, y, incompatible_shape_error }, hlo, op) => {
  // The result's rank would depend on whether the shapes turn out to broadcast.
  if (!incompatible_shape_error && !tf.alwaysBroadcast(x, y)) {
    const [a, b] = [hlo.sizes(x), hlo.sizes(y)].map((sizes) => sizes.toReversed());
    if (a.some((size, i) => size !== 1 && (b[i] ?? 1) !== 1 && size !== b[i])) {
      unsupported(
        "unknown-dimension",
        `gives one scalar if ${x.type.text} and ${y.type.text} turn out not to broadcast`,
        "Compare with tf.equal or tf.not_equal in place of == or !=, or give the model's inputs a fixed shape.",
      );
    }
  }
  return hlo.compare(x, tf.Equal.is(op) ? "EQ" : "NE", y);
});

lower(tf.ApproximateEqual, ({ x, y, tolerance }, hlo) => {
  const difference = hlo.sub(x, y);
  return hlo.compare(isUnsigned(x) ? difference : hlo.abs(difference), "LT", tolerance);
});

lowerFormula(tf.IsNan, isNotANumber);
lowerFormula(tf.IsInf, isInfinite);

lower(tf.SelectV2, ({ condition, onTrue, onFalse }, hlo) => hlo.select(condition, onTrue, onFalse));

// The condition lines up with the leading axes, so a vector picks whole rows.
lower(tf.Select, ({ condition, onTrue, onFalse }, hlo) => {
  const [a, b] = inOneShape(hlo, [onTrue, onFalse]);
  const axes = [...hlo.shape(condition).keys()];
  return hlo.select(axes.length ? hlo.broadcastInDim(condition, hlo.sizes(a), axes) : condition, a, b);
});

// HLO can neither fail nor print, so these pass their values on and nothing more, as they do under XLA.
lower([tf.CheckNumerics, tf.CheckNumericsV2], ({ input }) => input);
lower(tf.Print, ({ input }) => input);
lower(tf.Assert, () => []);
