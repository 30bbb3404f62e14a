/** Comparisons, selection, and the host's checks. */

import { type Comparison, tf } from "@passmill/dialects";
import { type OpDefinition, unsupported } from "@passmill/ir";
import { range } from "./builder-movement.ts";
import { lower } from "./lowering.ts";
import { inOneShape, isInfinite, isNotANumber, isUnsigned, lowerFormula } from "./numerics.ts";

export const ORDERS = new Map<OpDefinition, Comparison>([
  [tf.Less, "LT"],
  [tf.LessEqual, "LE"],
  [tf.Greater, "GT"],
  [tf.GreaterEqual, "GE"],
]);
for (const [from, order] of ORDERS) lowerFormula(from, (hlo, x, y) => hlo.compare(x, order, y));

// Shapes that are known not to broadcast have folded. Those that turn out so fail when they are refined, even without
// `incompatible_shape_error`: no HLO type covers both that op's scalar answer and its elementwise one.
lower([tf.Equal, tf.NotEqual], ({ x, y }, hlo, op) => {
  if (op.result.shape?.length === 0 && hlo.rank(x) + hlo.rank(y) > 0) {
    const cause = `is declared to find that ${x.type.text} and ${y.type.text} do not broadcast`;
    unsupported("unknown-dimension", cause, "Give the model's inputs a fixed shape.");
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
  const axes = range(hlo.rank(condition));
  return hlo.select(axes.length ? hlo.broadcastInDim(condition, hlo.sizes(a), axes) : condition, a, b);
});

// HLO can neither fail nor print, so these pass their values on and nothing more, as they do under XLA.
lower([tf.CheckNumerics, tf.CheckNumericsV2], ({ input }) => input);
lower(tf.Print, ({ input }) => input);
lower(tf.Assert, () => []);
