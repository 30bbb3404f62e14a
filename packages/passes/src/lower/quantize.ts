/** Between floats and integers with a range, in the order of operations of TensorFlow's kernels. */

import { mhlo, tf } from "@passmill/dialects";
import { f32, invalid, type Type, unsupported, type Value, type ViewOf } from "@passmill/ir";
import { type Hlo, limitsOf } from "./builder.ts";
import { lower } from "./lowering.ts";
import { Stage, type Staged } from "./staged.ts";

const LARGEST_F32 = 2 ** 128 - 2 ** 104;

/** The levels of an integer type, and the range that they stand for. */
class Levels {
  readonly f: Stage;
  readonly lowest: number;
  readonly highest: number;
  /** The lowest level that the SCALED mode uses. */
  readonly first: number;
  readonly min: Staged;
  readonly max: Staged;

  constructor(
    hlo: Hlo,
    private readonly view: ViewOf<typeof tf.Dequantize>,
    element: Type,
  ) {
    const { input, mode, axis, narrow_range, min_range, max_range } = view;
    if (element.kind !== "integer" || min_range.element !== f32 || max_range.element !== f32)
      invalid(`needs integer levels and an f32 range, but has ${element.text} and ${min_range.element.text}`);
    if (mode === "MIN_FIRST" && axis !== -1) invalid("has an axis, which the mode MIN_FIRST does not take");
    const sizes = axis === -1 ? [] : [hlo.size.of(input, axis)];
    const f = new Stage(hlo);
    this.f = f;
    [this.lowest, this.highest] = limitsOf(element).map(Number);
    this.first = this.lowest + Number(narrow_range);
    [this.min, this.max] = [min_range, max_range].map((bound) => f.of(hlo.reshape(bound, sizes)));
  }

  spread(x: Staged, like: Value): Value {
    return this.f.spread(x, like, this.view.axis);
  }
}

lower(tf.Dequantize, (view, hlo, { result }) => {
  const levels = new Levels(hlo, view, view.input.element);
  const { f, min, max } = levels;
  const [lowest, highest, first] = [levels.lowest, levels.highest, levels.first].map(Math.fround);
  const x = hlo.convert(view.input, f32);
  const scaled = (value: Value, step: Staged): Value => hlo.mul(value, levels.spread(step, x));
  const real = (): Value => {
    if (view.mode === "SCALED")
      return scaled(x, lowest ? f.max(f.div(min, first), f.div(max, highest)) : f.div(max, highest));
    const step = f.div(f.sub(max, min), highest - lowest);
    if (view.mode === "MIN_COMBINED")
      return hlo.add(scaled(lowest ? hlo.sub(x, lowest) : x, step), levels.spread(min, x));
    // The range starts at a whole number of steps, so that zero is a level.
    const start = f.choose(min, "EQ", max, min, f.mul(f.round(f.div(min, step)), step));
    return hlo.add(levels.spread(f.sub(start, f.mul(lowest, step)), x), scaled(x, step));
  };
  return hlo.convert(real(), result.element);
});

lower(tf.QuantizeV2, (view, hlo, { results: [{ element }] }) => {
  const { input, mode } = view;
  const levels = new Levels(hlo, view, element);
  const { f, lowest, highest, first } = levels;
  if (input.element !== f32) invalid(`needs f32 numbers, but has ${input.element.text}`);
  if (highest >= 2 ** 16) {
    const cause = `gives ${element.text}, whose highest levels overflow in TensorFlow's kernel`;
    unsupported("unsupported-type", cause, "Quantize to 8 or 16 bits.");
  }
  const spread = (x: Staged): Value => levels.spread(x, input);
  const rounded = (x: Value): Value =>
    hlo.unary(view.round_mode === "HALF_TO_EVEN" ? mhlo.round_nearest_even : mhlo.round_nearest_afz, x);
  const give = (y: Value, ...range: Staged[]): Value[] => [hlo.convert(y, element), ...range.map((it) => f.value(it))];

  // The range holds zero, and has some width.
  const magnitude = f.max(f.max(levels.max, f.sub(0, levels.min)), 1);
  const min = f.min(levels.min, 0);
  const max = f.max(f.max(levels.max, f.add(min, f.mul(magnitude, view.ensure_minimum_range))), 0);
  if (mode === "SCALED") {
    const limit = (level: number, bound: Staged): Staged =>
      f.choose(f.mul(level, bound), "GT", 0, f.div(level, bound), LARGEST_F32);
    const scale = f.min(limit(first, min), limit(highest, max));
    const [low, high] = [f.div(first, scale), f.div(highest, scale)];
    return give(rounded(hlo.mul(hlo.clamp(spread(low), input, spread(high)), spread(scale))), low, high);
  }
  const scale = f.choose(min, "EQ", max, 0, f.div(highest - lowest, f.sub(max, min)));
  if (mode === "MIN_FIRST") {
    const level = hlo.sub(rounded(hlo.mul(input, spread(scale))), spread(f.sub(f.round(f.mul(min, scale)), lowest)));
    return give(hlo.clamp(lowest, level, highest), min, max);
  }
  const level = hlo.mul(hlo.sub(hlo.clamp(spread(min), input, spread(max)), spread(min)), spread(scale));
  return give(lowest ? rounded(hlo.add(level, lowest)) : hlo.add(level, 0.5), min, max);
});
