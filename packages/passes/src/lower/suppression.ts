/**
 * Greedy suppression of overlapping boxes, with one trip of a loop for each box that is kept. Boxes are [..., box, 4],
 * and what belongs to each is [..., box, 1].
 */

import { tf } from "@passmill/dialects";
import { f32, i32, unsupported, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { gatherAlong } from "./gather.ts";
import { lower } from "./lowering.ts";
import { across, COLUMNS, extended, indexOf, lines, ROWS } from "./matrices.ts";
import type { Size } from "./sizes.ts";

const DROPPED = Number.NEGATIVE_INFINITY;

interface Thresholds {
  readonly iou_threshold: Value;
  readonly score_threshold: Value;
}

/** The scores of at most `limit` boxes that no better one overlaps by too much, and DROPPED for the others. */
function survivors(hlo: Hlo, boxes: Value, scores: Value, limit: Size, view: Thresholds): Value {
  const [threshold, least] = [view.iou_threshold, view.score_threshold].map((it) => hlo.convert(it, scores.element));
  // Either pair of opposite corners describes a box.
  const [first, second] = [lines(hlo, boxes, COLUMNS, 0, 2), lines(hlo, boxes, COLUMNS, 2, 4)];
  const [low, high] = [hlo.min(first, second), hlo.max(first, second)];
  const areaOf = (from: Value, to: Value): Value => across(hlo, hlo.max(hlo.sub(to, from), 0), COLUMNS, "product");
  const areas = areaOf(low, high);
  const position = indexOf(hlo, hlo.sizes(scores), ROWS);
  const [, , kept] = hlo.while(
    [hlo.scalar(0), hlo.compare(scores, "GT", least), hlo.like(scores, DROPPED)],
    ([count, isLeft]) =>
      hlo.and(hlo.reduce(isLeft, range(hlo.rank(isLeft)), "any"), hlo.compare(count, "LT", hlo.size.value(limit))),
    ([count, isLeft, kept]) => {
      const isBest = hlo.and(
        isLeft,
        hlo.compare(scores, "EQ", across(hlo, hlo.select(isLeft, scores, DROPPED), ROWS, "max")),
      );
      const isChosen = hlo.compare(
        position,
        "EQ",
        across(hlo, hlo.select(isBest, position, hlo.identityOf("min", i32)), ROWS, "min"),
      );
      const chosen = (x: Value): Value => across(hlo, hlo.select(isChosen, x, 0), ROWS);
      const shared = areaOf(hlo.max(low, chosen(low)), hlo.min(high, chosen(high)));
      const overlap = hlo.div(shared, hlo.sub(hlo.add(areas, chosen(areas)), shared));
      const isGone = hlo.or(
        isChosen,
        hlo.compare(hlo.select(hlo.compare(shared, "GT", 0), overlap, 0), "GT", threshold),
      );
      return [hlo.add(count, 1), hlo.and(isLeft, hlo.not(isGone)), hlo.select(isChosen, scores, kept)];
    },
  );
  return kept;
}

interface Ranking {
  readonly isValid: Value;
  /** Both are padded with zeros. */
  readonly indices: Value;
  readonly scores: Value;
  readonly count: Value;
}

/** The best `length` of the scores along the last axis. */
function ranked(hlo: Hlo, kept: Value, length: Size): Ranking {
  const last = hlo.rank(kept) - 1;
  const missing = hlo.size.max(hlo.size.sub(length, hlo.size.of(kept, last)), 0);
  const sorted = hlo.sort([kept, hlo.iota(hlo.sizes(kept), last)], last, ([a], [b]) => hlo.compare(a, "GT", b));
  const fitted = (x: Value): Value => lines(hlo, extended(hlo, x, COLUMNS, 0, missing), COLUMNS, 0, length);
  const isValid = fitted(hlo.compare(sorted[0], "GT", DROPPED));
  const [scores, indices] = sorted.map((x) => hlo.select(isValid, fitted(x), 0));
  return { isValid, indices, scores, count: hlo.reduce(hlo.convert(isValid, i32), [last], "sum") };
}

type Suppression = Thresholds &
  Record<"boxes" | "scores" | "max_output_size", Value> & { readonly pad_to_max_output_size?: boolean };

function suppress(hlo: Hlo, view: Suppression): Value[] {
  if (!view.pad_to_max_output_size) {
    const remedy = "Use tf.image.non_max_suppression_padded, or set pad_to_max_output_size.";
    unsupported("data-dependent-shape", "gives as many indices as it keeps boxes", remedy);
  }
  const [limit] = hlo.size.from(view.max_output_size, "max_output_size sets the result's shape");
  const boxCount = hlo.size.of(view.boxes, 0);
  const kept = survivors(hlo, view.boxes, hlo.reshape(view.scores, [boxCount, 1]), limit, view);
  const { indices, scores, count } = ranked(hlo, hlo.reshape(kept, [boxCount]), limit);
  return [indices, scores, count];
}

lower(tf.NonMaxSuppressionV3, (view, hlo) => suppress(hlo, view).slice(0, 1));
lower(tf.NonMaxSuppressionV4, (view, hlo) => suppress(hlo, view).toSpliced(1, 1));

lower(tf.NonMaxSuppressionV5, (view, hlo) => {
  const [sigma] = hlo.requireConstant(view.soft_nms_sigma, "soft_nms_sigma chooses the method").numbers();
  if (sigma !== 0) {
    unsupported("unsupported-attribute", `has soft_nms_sigma ${sigma}`, "Use hard suppression, with a sigma of 0.");
  }
  return suppress(hlo, view);
});

lower(tf.CombinedNonMaxSuppression, (view, hlo) => {
  const { size } = hlo;
  const [perClass, total] = [view.max_output_size_per_class, view.max_total_size].map((it) => size.from(it)[0]);
  const [batch, boxCount, classes] = hlo.sizes(view.scores);
  const boxes = hlo.broadcastInDim(view.boxes, [batch, classes, boxCount, 4], [0, 2, 1, 3]);
  const byClass = hlo.broadcastInDim(view.scores, [batch, classes, boxCount, 1], [0, 2, 1]);
  const all = size.mul(classes, boxCount);
  const kept = hlo.reshape(survivors(hlo, boxes, byClass, perClass, view), [batch, all]);
  const length = view.pad_per_class ? size.min(total, size.mul(perClass, classes)) : total;
  const { isValid, indices, scores, count } = ranked(hlo, kept, length);
  const picked = gatherAlong(hlo, hlo.reshape(boxes, [batch, all, 4]), indices, 1, 1);
  const corners = hlo.select(
    hlo.reshape(isValid, [batch, length, 1]),
    view.clip_boxes ? hlo.clamp(0, picked, 1) : picked,
    0,
  );
  return [corners, scores, hlo.convert(hlo.div(indices, size.value(size.max(boxCount, 1))), f32), count];
});
