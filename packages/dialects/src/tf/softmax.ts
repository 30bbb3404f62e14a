/** Softmax, and the losses. */

import { DYNAMIC, defineOp, invalid, shapeText, Trait } from "@passmill/ir";
import { broadcastShapes } from "./broadcast.ts";
import { elementAmong, Kind } from "./element-kinds.ts";
import { requireRank, requireRankAtLeast, shapedAs } from "./operands.ts";
import { agreedSize } from "./sizes.ts";

function overLastAxis(name: string) {
  return defineOp(name, {
    operands: ["logits"],
    verify: ({ logits }) => void elementAmong(logits, Kind.Float, "logits"),
    infer: ({ logits }) => shapedAs(logits, requireRankAtLeast(logits, 1, "logits")),
  });
}

export const Softmax = overLastAxis("tf.Softmax");
export const LogSoftmax = overLastAxis("tf.LogSoftmax");

/** Gives the loss of each row, and its gradient. */
export const SoftmaxCrossEntropyWithLogits = defineOp("tf.SoftmaxCrossEntropyWithLogits", {
  operands: ["features", "labels"],
  results: 2,
  traits: Trait.UncheckedShapes,
  infer({ features, labels }) {
    const shape = broadcastShapes(features.shape, labels.shape) ?? [DYNAMIC, DYNAMIC];
    if (shape.length !== 2) invalid(`needs features and labels that broadcast to a matrix, not ${shapeText(shape)}`);
    return [shapedAs(features, [shape[0]]), shapedAs(features, shape)];
  },
});

export const SparseSoftmaxCrossEntropyWithLogits = defineOp("tf.SparseSoftmaxCrossEntropyWithLogits", {
  operands: ["features", "labels"],
  results: 2,
  infer({ features, labels }) {
    const [count, classes] = requireRank(features, 2, "features");
    const rows = agreedSize(count, requireRank(labels, 1, "labels")[0], "batch sizes");
    return [shapedAs(features, [rows]), shapedAs(features, [rows, classes])];
  },
});
