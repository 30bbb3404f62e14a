/** Greedy suppression of overlapping boxes: one trip of a loop for each box that is kept. */

import { tf } from "@passmill/dialects";
import { i32, unsupported, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { lower } from "./lowering.ts";
import { across, COLUMNS, lineAt, lines, ROWS } from "./matrices.ts";

/** Intersection over union of each box with box `index`. Either pair of opposite corners describes a box. */
function overlaps(hlo: Hlo, boxes: Value, index: Value): Value {
  const corners = [lines(hlo, boxes, COLUMNS, 0, 2), lines(hlo, boxes, COLUMNS, 2, 4)];
  const [low, high] = [hlo.min(corners[0], corners[1]), hlo.max(corners[0], corners[1])];
  const own = (x: Value): Value => lineAt(hlo, x, ROWS, index);
  const areaOf = (from: Value, to: Value): Value => across(hlo, hlo.max(hlo.sub(to, from), 0), COLUMNS, "product");
  const areas = areaOf(low, high);
  const shared = areaOf(hlo.max(low, own(low)), hlo.min(high, own(high)));
  const ratio = hlo.select(
    hlo.compare(shared, "GT", 0),
    hlo.div(shared, hlo.sub(hlo.add(areas, own(areas)), shared)),
    0,
  );
  return hlo.reshape(ratio, [hlo.size.of(boxes, 0)]);
}

type Suppression = Record<"boxes" | "scores" | "max_output_size" | "iou_threshold" | "score_threshold", Value> & {
  readonly pad_to_max_output_size?: boolean;
};

/** Gives the indices and the scores of the boxes that are kept, both padded with zeros, and their number. */
function suppress(hlo: Hlo, view: Suppression): Value[] {
  if (!view.pad_to_max_output_size) {
    const remedy = "Use tf.image.non_max_suppression_padded, or set pad_to_max_output_size.";
    unsupported("data-dependent-shape", "gives as many indices as it keeps boxes", remedy);
  }
  const { boxes, scores } = view;
  const [limit] = hlo.size.from(view.max_output_size, "max_output_size sets the result's shape");
  const nothing = [hlo.fill([limit], 0, i32), hlo.fill([limit], 0, scores.element), hlo.scalar(0)];
  if (limit === 0 || hlo.shape(scores).includes(0)) return nothing;
  const [threshold, least] = [view.iou_threshold, view.score_threshold].map((it) => hlo.convert(it, scores.element));
  const position = hlo.iota(hlo.sizes(scores), 0);
  const [, ...selected] = hlo.while(
    [hlo.compare(scores, "GT", least), ...nothing],
    ([isLeft, , , count]) => hlo.and(hlo.reduce(isLeft, [0], "any"), hlo.compare(count, "LT", hlo.size.value(limit))),
    ([isLeft, indices, kept, count]) => {
      const best = hlo.reduce(hlo.select(isLeft, scores, Number.NEGATIVE_INFINITY), [0], "max");
      const isBest = hlo.and(isLeft, hlo.compare(scores, "EQ", best));
      const index = hlo.reduce(hlo.select(isBest, position, hlo.identityOf("min", i32)), [0], "min");
      const isApart = hlo.and(
        hlo.compare(overlaps(hlo, boxes, index), "LE", threshold),
        hlo.compare(position, "NE", index),
      );
      const append = (list: Value, item: Value): Value => hlo.dynamicUpdateSlice(list, hlo.reshape(item, [1]), [count]);
      return [hlo.and(isLeft, isApart), append(indices, index), append(kept, best), hlo.add(count, 1)];
    },
  );
  return selected;
}

lower(tf.NonMaxSuppressionV3, (view, hlo) => suppress(hlo, view).slice(0, 1));
lower(tf.NonMaxSuppressionV4, (view, hlo) => suppress(hlo, view).toSpliced(1, 1));

lower(tf.NonMaxSuppressionV5, (view, hlo) => {
  const [sigma] = hlo.requireConstant(view.soft_nms_sigma, "soft_nms_sigma chooses the method").numbers();
  if (sigma !== 0)
    unsupported("unsupported-attribute", `has soft_nms_sigma ${sigma}`, "Use hard suppression, with a sigma of 0.");
  return suppress(hlo, view);
});
