/**
 * Simulated quantization. The arithmetic keeps the order of TensorFlow's kernels, because a different rounding before
 * the floor moves a result by a whole step.
 */

import { mhlo, tf } from "@passmill/dialects";
import { invalid, type Value } from "@passmill/ir";
import { type Hlo, limitsOf } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { lower } from "./lowering.ts";
import { Stage, type Staged } from "./staged.ts";

interface FakeQuant {
  readonly inputs: Value;
  readonly min: Value | number;
  readonly max: Value | number;
  readonly num_bits: number;
  readonly narrow_range: boolean;
}

/** The range, moved so that zero is one of its levels. */
class Grid {
  readonly f: Stage;
  readonly low: Staged;
  readonly high: Staged;
  readonly step: Staged;
  readonly inverse: Staged;
  private readonly magnitude: Staged;

  constructor(hlo: Hlo, view: FakeQuant) {
    const f = new Stage(hlo);
    const [min, max] = [view.min, view.max].map((bound) => (typeof bound === "number" ? bound : f.of(bound)));
    const [first, last] = [view.narrow_range ? 1 : 0, 2 ** view.num_bits - 1];
    this.f = f;
    this.magnitude = f.max(f.max(min, max), f.sub(0, f.min(min, max)));
    this.step = f.div(f.sub(max, min), last - first);
    this.inverse = f.div(last - first, f.sub(max, min));
    const zero = f.round(f.clamp(first, f.sub(first, f.div(min, this.step)), last));
    this.low = f.mul(f.sub(first, zero), this.step);
    this.high = f.mul(f.sub(last, zero), this.step);
  }

  /** A range of [0, 0] stands for one that is not trained yet. */
  unlessUnset(value: Staged, otherwise: number): Staged {
    return this.f.choose(this.magnitude, "EQ", 0, otherwise, value);
  }
}

// y = floor((clamp(x) - low) / step - zero + 1/2) * step, where zero is the level of 0
function fakeQuant(scaling: "multiplies" | "divides") {
  return (view: FakeQuant, hlo: Hlo): Value => {
    const { inputs } = view;
    const grid = new Grid(hlo, view);
    const { f } = grid;
    const spread = (x: Staged, unset: number): Value =>
      f.spread(grid.unlessUnset(x, unset), inputs, hlo.rank(inputs) - 1);
    const [low, high, step] = [spread(grid.low, 0), spread(grid.high, 0), spread(grid.step, 1)];
    const shifted = hlo.sub(hlo.clamp(low, inputs, high), low);
    const level = scaling === "divides" ? hlo.div(shifted, step) : hlo.mul(shifted, spread(grid.inverse, 1));
    const zero = spread(f.floor(f.sub(0.5, f.mul(grid.low, grid.inverse))), 0);
    return hlo.mul(hlo.floor(hlo.add(hlo.sub(level, zero), 0.5)), step);
  };
}

lower(tf.FakeQuantWithMinMaxArgs, fakeQuant("multiplies"));
lower(tf.FakeQuantWithMinMaxVars, fakeQuant("divides"));
lower(tf.FakeQuantWithMinMaxVarsPerChannel, fakeQuant("multiplies"));

function masked(hlo: Hlo, gradients: Value, mask: Value): Value {
  return hlo.mul(gradients, hlo.convert(mask, gradients.element));
}

function passedThrough(hlo: Hlo, gradients: Value, x: Value, low: Value, high: Value): Value {
  return masked(hlo, gradients, hlo.and(hlo.compare(x, "GE", low), hlo.compare(x, "LE", high)));
}

// The gradient passes inside the range. Below it goes to min, and above it to max.
function fakeQuantGradient(view: FakeQuant & { gradients: Value }, hlo: Hlo): Value[] {
  const { inputs, gradients, min } = view;
  const grid = new Grid(hlo, view);
  const rank = hlo.rank(inputs);
  const [low, high] = [grid.low, grid.high].map((bound, i) =>
    grid.f.spread(grid.unlessUnset(bound, Number(limitsOf(inputs.element)[i])), inputs, rank - 1),
  );
  const passed = passedThrough(hlo, gradients, inputs, low, high);
  if (typeof min === "number") return [passed];
  const beyond = [hlo.compare(inputs, "LT", low), hlo.compare(inputs, "GT", high)];
  return [
    passed,
    ...beyond.map((mask) => hlo.reduce(masked(hlo, gradients, mask), range(rank - hlo.rank(min)), "sum")),
  ];
}

lower(tf.FakeQuantWithMinMaxArgsGradient, fakeQuantGradient);
lower([tf.FakeQuantWithMinMaxVarsGradient, tf.FakeQuantWithMinMaxVarsPerChannelGradient], fakeQuantGradient);

interface RoundTrip {
  readonly input: Value;
  readonly input_min: Value | number;
  readonly input_max: Value | number;
  readonly num_bits: Value | number;
  readonly signed_input: boolean;
  readonly range_given: boolean;
  readonly narrow_range?: boolean;
  readonly round_mode?: "HALF_TO_EVEN" | "HALF_UP";
  readonly axis?: number;
}

/** The first and the last level. */
function levelsOf(hlo: Hlo, f: Stage, { num_bits, signed_input, narrow_range }: RoundTrip): [Staged, Staged] {
  const bits = typeof num_bits === "number" ? num_bits : f.of(hlo.reshape(num_bits, []));
  if (typeof bits === "number" && (bits < 1 || bits > (signed_input ? 61 : 62))) invalid(`has num_bits ${bits}`);
  const count = f.round(f.pow(2, signed_input ? f.sub(bits, 1) : bits));
  return [signed_input ? f.sub(narrow_range ? 1 : 0, count) : 0, f.sub(count, 1)];
}

/** floor(x + 1/2), without the rounding of that sum. */
function roundHalfUp(hlo: Hlo, x: Value): Value {
  const below = hlo.floor(x);
  return hlo.select(hlo.compare(hlo.sub(x, below), "GE", 0.5), hlo.add(below, 1), below);
}

// y = round(x * scale) / scale, with the largest scale that keeps both ends of the range within the levels
function roundTrip(view: RoundTrip, hlo: Hlo): Value {
  const { input, axis = -1 } = view;
  const f = new Stage(hlo, input.element);
  const others = range(hlo.rank(input)).filter((it) => it !== axis);
  const [min, max] = view.range_given
    ? [view.input_min, view.input_max].map((bound) => (typeof bound === "number" ? bound : f.of(bound)))
    : [hlo.reduce(input, others, "min"), hlo.reduce(input, others, "max")];
  const [first, last] = levelsOf(hlo, f, view);
  const limit = (level: Staged, bound: Staged): Staged =>
    f.choose(f.mul(level, bound), "GT", 0, f.div(level, bound), Number.POSITIVE_INFINITY);
  const [fromMin, fromMax] = [limit(first, min), limit(last, max)];
  const bySide = (ifMin: Staged, ifMax: Staged): Staged => f.choose(fromMin, "LT", fromMax, ifMin, ifMax);
  const step = bySide(f.div(min, first), f.div(max, last));
  const spread = (x: Staged): Value => f.spread(x, input, axis);
  // A range with no extent has no scale. Its step is 0, so any finite one gives zeros.
  const scale = f.choose(f.min(fromMin, fromMax), "EQ", Number.POSITIVE_INFINITY, 0, f.min(fromMin, fromMax));
  const clamped = view.range_given
    ? hlo.clamp(spread(bySide(min, f.mul(first, step))), input, spread(bySide(f.mul(last, step), max)))
    : input;
  const level = hlo.mul(clamped, spread(scale));
  return hlo.mul(
    view.round_mode === "HALF_UP" ? roundHalfUp(hlo, level) : hlo.unary(mhlo.round_nearest_even, level),
    spread(step),
  );
}

lower(tf.QuantizeAndDequantize, roundTrip);
lower([tf.QuantizeAndDequantizeV2, tf.QuantizeAndDequantizeV4], roundTrip);
lower(tf.QuantizeAndDequantizeV3, roundTrip);

lower(tf.QuantizeAndDequantizeV4Grad, ({ gradients, input, input_min, input_max, axis }, hlo) => {
  const f = new Stage(hlo, input.element);
  const passed = passedThrough(
    hlo,
    gradients,
    input,
    f.spread(input_min, input, axis),
    f.spread(input_max, input, axis),
  );
  return [passed, hlo.like(input_min, 0), hlo.like(input_max, 0)];
});
