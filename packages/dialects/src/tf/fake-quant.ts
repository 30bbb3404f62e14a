/** Simulated quantization: floats rounded to the values that a few bits can hold. */

import { attr, DYNAMIC, defineOp, f32, invalid, type Type, type Value } from "@passmill/ir";
import { elementAmong, Kind } from "./element-kinds.ts";
import { requireRank, requireRankAtLeast, shapedAs, sharedElement } from "./operands.ts";
import { respell } from "./respell.ts";
import { agreedSize } from "./sizes.ts";
import { withoutRef } from "./types.ts";

const grid = { num_bits: attr.int.or(8), narrow_range: attr.bool.or(false) };
const fixedRange = { ...grid, min: attr.float.or(-6), max: attr.float.or(6) };

function quantizedType(inputs: Value, bits: number): Type {
  if (bits < 2 || bits > 16) invalid(`needs 2 to 16 bits, but has num_bits ${bits}`);
  return withoutRef(inputs.type);
}

function fixedRangeRule({ inputs, min, max, num_bits }: { inputs: Value; min: number; max: number; num_bits: number }) {
  if (!(min < max)) invalid(`needs min below max, but has ${min} and ${max}`);
  return quantizedType(inputs, num_bits);
}

export const FakeQuantWithMinMaxArgs = defineOp("tf.FakeQuantWithMinMaxArgs", {
  operands: ["inputs"],
  attributes: fixedRange,
  infer: fixedRangeRule,
});

export const FakeQuantWithMinMaxArgsGradient = defineOp("tf.FakeQuantWithMinMaxArgsGradient", {
  operands: ["gradients", "inputs"],
  attributes: fixedRange,
  infer: fixedRangeRule,
});

/** The type of min and of max: a scalar, or one value for each index of the last axis. */
function boundType({ inputs, min, max }: { inputs: Value; min: Value; max: Value }, perChannel: boolean): Type {
  let channels = perChannel ? (requireRankAtLeast(inputs, 1, "inputs")?.at(-1) ?? DYNAMIC) : DYNAMIC;
  for (const [name, bound] of Object.entries({ min, max })) {
    if (withoutRef(bound.element) !== f32) invalid(`needs f32 for ${name}, but has ${bound.type.text}`);
    const [count = DYNAMIC] = requireRank(bound, perChannel ? 1 : 0, name);
    channels = agreedSize(channels, count, `numbers of channels in inputs and ${name}`);
  }
  return shapedAs(min, perChannel ? [channels] : []);
}

function withVariables(name: string, perChannel: boolean) {
  return defineOp(name, {
    operands: ["inputs", "min", "max"],
    attributes: grid,
    infer(view) {
      boundType(view, perChannel);
      return quantizedType(view.inputs, view.num_bits);
    },
  });
}

function gradientWithVariables(name: string, perChannel: boolean) {
  return defineOp(name, {
    operands: ["gradients", "inputs", "min", "max"],
    attributes: grid,
    results: 3,
    infer(view) {
      const bound = boundType(view, perChannel);
      return [quantizedType(view.inputs, view.num_bits), bound, bound];
    },
  });
}

export const FakeQuantWithMinMaxVars = withVariables("tf.FakeQuantWithMinMaxVars", false);
export const FakeQuantWithMinMaxVarsPerChannel = withVariables("tf.FakeQuantWithMinMaxVarsPerChannel", true);
export const FakeQuantWithMinMaxVarsGradient = gradientWithVariables("tf.FakeQuantWithMinMaxVarsGradient", false);
export const FakeQuantWithMinMaxVarsPerChannelGradient = gradientWithVariables(
  "tf.FakeQuantWithMinMaxVarsPerChannelGradient",
  true,
);

interface RoundTrip {
  readonly input: Value;
  readonly input_min: Value | number;
  readonly input_max: Value | number;
  readonly range_given?: boolean;
  readonly axis?: number;
}

/** An `axis` of -1 means one range for the whole tensor. */
function roundTripRule(view: RoundTrip): Type {
  const { input, input_min, input_max, range_given, axis = -1 } = view;
  elementAmong(input, Kind.Float, "input");
  for (const bound of [input_min, input_max]) {
    if (typeof bound === "number" || range_given === false) continue;
    sharedElement([input, bound]);
    requireRank(bound, axis === -1 ? 0 : 1, "its range");
  }
  if (axis < -1) invalid(`has axis ${axis}`);
  return shapedAs(input, requireRankAtLeast(input, axis + 1, "input"));
}

const ROUND_TRIP = ["input", "input_min", "input_max"] as const;
const signed_input = attr.bool.or(true);
const axis = attr.int.or(-1);
const roundTrip = {
  ...grid,
  signed_input,
  range_given: attr.bool.or(false),
  round_mode: attr.oneOf("HALF_TO_EVEN", "HALF_UP").or("HALF_TO_EVEN"),
  axis,
};

export const QuantizeAndDequantize = defineOp("tf.QuantizeAndDequantize", {
  operands: ["input"],
  attributes: {
    signed_input,
    num_bits: grid.num_bits,
    range_given: roundTrip.range_given,
    input_min: attr.float.or(0),
    input_max: attr.float.or(0),
  },
  infer: roundTripRule,
});

export const QuantizeAndDequantizeV4 = defineOp("tf.QuantizeAndDequantizeV4", {
  operands: ROUND_TRIP,
  attributes: roundTrip,
  infer: roundTripRule,
});

export const QuantizeAndDequantizeV2 = defineOp("tf.QuantizeAndDequantizeV2", {
  operands: ROUND_TRIP,
  attributes: roundTrip,
  infer: roundTripRule,
  canonicalize: (view, op, rewriter) => respell(op, rewriter, QuantizeAndDequantizeV4, view),
});

export const QuantizeAndDequantizeV3 = defineOp("tf.QuantizeAndDequantizeV3", {
  operands: [...ROUND_TRIP, "num_bits"],
  attributes: { signed_input, range_given: attr.bool.or(true), narrow_range: grid.narrow_range, axis },
  infer: roundTripRule,
});

export const QuantizeAndDequantizeV4Grad = defineOp("tf.QuantizeAndDequantizeV4Grad", {
  operands: ["gradients", ...ROUND_TRIP],
  attributes: { axis },
  results: 3,
  infer: (view) => [roundTripRule(view), withoutRef(view.input_min.type), withoutRef(view.input_max.type)],
});
