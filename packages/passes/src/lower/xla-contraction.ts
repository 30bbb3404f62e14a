/** XLA's own convolution and dot, which are HLO's once their attributes are read. */

import { mhlo, tf } from "@passmill/dialects";
import type { Operation, Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { lower } from "./lowering.ts";

/** HLO wants one element type in both operands, and accumulates in the result's. */
function operandsOf(
  hlo: Hlo,
  { lhs, rhs }: { lhs: Value; rhs: Value },
  { result }: Operation,
): Record<"lhs" | "rhs", Value> {
  hlo.shape(lhs);
  hlo.shape(rhs);
  if (lhs.element === rhs.element) return { lhs, rhs };
  return { lhs: hlo.convert(lhs, result.element), rhs: hlo.convert(rhs, result.element) };
}

lower([tf.XlaDot, tf.XlaDotV2], (view, hlo, op) => {
  const precision_config = tf.xlaPrecisions(view.precision_config);
  return hlo.rewriter.value(
    mhlo.dot_general,
    { ...tf.asHloDot(view), ...operandsOf(hlo, view, op), precision_config },
    op.result.type,
  );
});

function convolution(view: tf.XlaConvolution & { precision_config: string }, hlo: Hlo, op: Operation): Value {
  const precision_config = tf.xlaPrecisions(view.precision_config) ?? (hlo.asTensorFlow ? [] : undefined);
  const described = tf.asHloConvolution(view, (operand) => hlo.requireInts(operand, "it describes the window"));
  return hlo.rewriter.value(
    mhlo.convolution,
    { ...described, ...operandsOf(hlo, view, op), precision_config },
    op.result.type,
  );
}

lower(tf.XlaConv, convolution);
lower(tf.XlaConvV2, convolution);
