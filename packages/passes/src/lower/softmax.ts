/** Softmax and the cross entropies. Narrow floats are worked on in f32. */

import { tf } from "@passmill/dialects";
import type { Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { lower } from "./lowering.ts";

/** Repeats one value for each row along the last axis of `rows`. */
function alongRows(hlo: Hlo, perRow: Value, rows: Value): Value {
  return hlo.broadcastInDim(perRow, hlo.sizes(rows), range(hlo.rank(perRow)));
}

// shifted = logits - max(logits), so that no exponential overflows
function exponentials(hlo: Hlo, logits: Value): { shifted: Value; powers: Value; total: Value } {
  const x = hlo.widen(logits);
  const last = [hlo.rank(x) - 1];
  const shifted = hlo.sub(x, alongRows(hlo, hlo.reduce(x, last, "max"), x));
  const powers = hlo.exp(shifted);
  return { shifted, powers, total: hlo.reduce(powers, last, "sum") };
}

lower(tf.Softmax, ({ logits }, hlo) => {
  const { powers, total } = exponentials(hlo, logits);
  return hlo.convert(hlo.div(powers, alongRows(hlo, total, powers)), logits.element);
});

lower(tf.LogSoftmax, ({ logits }, hlo) => {
  const { shifted, total } = exponentials(hlo, logits);
  return hlo.convert(hlo.sub(shifted, alongRows(hlo, hlo.log(total), shifted)), logits.element);
});

// loss = -sum(labels * log_softmax(features)); gradient = softmax(features) - labels
lower(tf.SoftmaxCrossEntropyWithLogits, (view, hlo) => {
  const [features, given] = hlo.broadcastAll(view.features, view.labels);
  const { shifted, powers, total } = exponentials(hlo, features);
  const labels = hlo.convert(given, shifted.element);
  const surprise = hlo.sub(alongRows(hlo, hlo.log(total), shifted), shifted);
  const loss = hlo.reduce(hlo.mul(labels, surprise), [1], "sum");
  const gradient = hlo.sub(hlo.div(powers, alongRows(hlo, total, powers)), labels);
  return [loss, gradient].map((result) => hlo.convert(result, features.element));
});

lower(tf.SparseSoftmaxCrossEntropyWithLogits, ({ features, labels }, hlo) => {
  const { shifted, powers, total } = exponentials(hlo, features);
  const isLabel = hlo.compare(hlo.iota(hlo.sizes(features), 1, labels.element), "EQ", alongRows(hlo, labels, features));
  // A label that is out of range makes its row NaN, as on TensorFlow's accelerators.
  const checked = hlo.select(hlo.reduce(isLabel, [1], "any"), total, Number.NaN);
  const loss = hlo.sub(hlo.log(checked), hlo.reduce(hlo.select(isLabel, shifted, 0), [1], "sum"));
  const gradient = hlo.sub(hlo.div(powers, alongRows(hlo, checked, powers)), hlo.convert(isLabel, powers.element));
  return [loss, gradient].map((result) => hlo.convert(result, features.element));
});
