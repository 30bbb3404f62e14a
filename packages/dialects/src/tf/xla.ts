/** The ops by which a TensorFlow graph names an XLA operation, or a computation on the host. */

import {
  type Application,
  attr,
  DYNAMIC,
  defineOp,
  elementOf,
  i1,
  invalid,
  joinTypes,
  type Knowledge,
  type Operation,
  type Shape,
  type SymbolTable,
  shapeOf,
  shapeText,
  type Type,
  tensorType,
  typesOf,
  type Value,
} from "@passmill/ir";
import { type Window, windowCount } from "../hlo/compute.ts";
import type { Padding } from "../hlo/kit.ts";
import { type GatherDimensions, gatheredShape } from "../hlo/movement.ts";
import { calleeNamed, calleeSignature } from "../type-checks.ts";
import { completeInts, knownScalar, knownShape, perAxisOperand, requireRank } from "./operands.ts";
import { checkedSize, isComplete, normalizeAxis, shapeFromInts } from "./sizes.ts";
import { shapeAttribute } from "./types.ts";
import { integerFields } from "./xla-contraction.ts";

function paddingOperand(padding: Value, rank: number | undefined, known: Knowledge): Padding | undefined {
  const [rows, columns] = requireRank(padding, 2, "padding");
  if ((columns !== DYNAMIC && columns !== 2) || (rows !== DYNAMIC && rows !== (rank ?? rows))) {
    invalid(`needs a low and a high padding for each axis, but has ${padding.type.text}`);
  }
  const ints = completeInts(padding, known);
  return ints && Array.from({ length: ints.length / 2 }, (_, axis) => [ints[2 * axis], ints[2 * axis + 1]]);
}

/** The window that four operands describe along `axes`, if they are all known. */
function windowOperands(
  [strides, padding, baseDilations, windowDilations]: readonly Value[],
  axes: Shape | undefined,
  known: Knowledge,
): Window | undefined {
  const steps = perAxisOperand(strides, "window_strides", axes, known);
  const pairs = paddingOperand(padding, axes?.length, known);
  const base = perAxisOperand(baseDilations, "the input's dilations", axes, known);
  const gaps = perAxisOperand(windowDilations, "the window's dilations", axes, known);
  if (!isComplete(steps) || !pairs || !isComplete(base) || !isComplete(gaps)) return undefined;
  return { strides: steps, padding: pairs, baseDilations: base, windowDilations: gaps };
}

/** Checks that the function takes two values and gives one, and returns the type of that. */
function binaryResult(name: string, symbols: SymbolTable): Type {
  const { inputs, results } = calleeSignature(symbols, name, "applies");
  if (inputs.length !== 2 || results.length !== 1) {
    invalid(`needs @${name} to take 2 values and give 1, but it takes ${inputs.length} and gives ${results.length}`);
  }
  return results[0];
}

function onScalars(callee: string, { element }: Value): Application {
  return { callee, inputs: [tensorType([], element), tensorType([], element)] };
}

export const XlaReduceWindow = defineOp("tf.XlaReduceWindow", {
  operands: [
    "input",
    "init_value",
    "window_dimensions",
    "window_strides",
    "base_dilations",
    "window_dilations",
    "padding",
  ],
  attributes: { computation: attr.symbol },
  verify({ computation }, _, symbols) {
    binaryResult(computation, symbols);
  },
  infer({ input, window_dimensions, window_strides, padding, base_dilations, window_dilations }, _, known) {
    const { shape, element } = input;
    const extents = perAxisOperand(window_dimensions, "window_dimensions", shape, known);
    const window = windowOperands([window_strides, padding, base_dilations, window_dilations], shape, known);
    const count = (size: number, axis: number): number =>
      window ? windowCount(size, extents?.[axis] ?? DYNAMIC, axis, window) : DYNAMIC;
    return tensorType(shape?.map(count), element);
  },
  applies: ({ computation, input }) => [onScalars(computation, input)],
});

export const XlaSelectAndScatter = defineOp("tf.XlaSelectAndScatter", {
  operands: ["operand", "window_dimensions", "window_strides", "padding", "source", "init_value"],
  attributes: { select: attr.symbol, scatter: attr.symbol },
  verify({ select, scatter }, _, symbols) {
    const choice = binaryResult(select, symbols);
    if (elementOf(choice) !== i1 || shapeOf(choice)?.length)
      invalid(`needs a tensor<i1> from @${select}, not ${choice.text}`);
    binaryResult(scatter, symbols);
  },
  infer({ operand, window_dimensions, window_strides, padding }, _, known) {
    perAxisOperand(window_dimensions, "window_dimensions", operand.shape, known);
    perAxisOperand(window_strides, "window_strides", operand.shape, known);
    paddingOperand(padding, operand.shape?.length, known);
    return operand.type;
  },
  applies: ({ select, scatter, operand, source }) => [onScalars(select, operand), onScalars(scatter, source)],
});

export function gatherNumbers(serialized: string): GatherDimensions {
  const field = integerFields(serialized, "dimension_numbers");
  return {
    offset_dims: field(1),
    collapsed_slice_dims: field(2),
    start_index_map: field(3),
    index_vector_dim: field(4).at(-1) ?? 0,
    operand_batching_dims: field(5),
    start_indices_batching_dims: field(6),
  };
}

export const XlaGather = defineOp("tf.XlaGather", {
  operands: ["operand", "start_indices", "slice_sizes"],
  attributes: { dimension_numbers: attr.string, indices_are_sorted: attr.bool },
  infer({ operand, start_indices: { shape: indices }, slice_sizes, dimension_numbers }, _, known) {
    const slices = knownShape(slice_sizes, "slice_sizes", known);
    if (slices && operand.shape && slices.length !== operand.shape.length) {
      invalid(`takes slices of ${shapeText(slices)} from ${shapeText(operand.shape)}`);
    }
    return tensorType(
      slices && indices && gatheredShape(gatherNumbers(dimension_numbers), indices, slices),
      operand.element,
    );
  },
});

export const XlaScatter = defineOp("tf.XlaScatter", {
  operands: ["operand", "scatter_indices", "updates"],
  attributes: { update_computation: attr.symbol, dimension_numbers: attr.string, indices_are_sorted: attr.bool },
  verify({ update_computation }, _, symbols) {
    binaryResult(update_computation, symbols);
  },
  infer: ({ operand }) => operand.type,
  applies: ({ update_computation, operand }) => [onScalars(update_computation, operand)],
});

export const XlaPad = defineOp("tf.XlaPad", {
  operands: ["input", "padding_value", "padding_low", "padding_high", "padding_interior"],
  infer(view, _, known) {
    const { shape, element } = view.input;
    requireRank(view.padding_value, 0, "padding_value");
    const [low, high, interior] = (["padding_low", "padding_high", "padding_interior"] as const).map((name) =>
      perAxisOperand(view[name], name, shape, known),
    );
    const padded = (size: number, axis: number): number => {
      const [before, after, gap] = [low?.[axis], high?.[axis], interior?.[axis]];
      if (size === DYNAMIC || before === undefined || after === undefined || gap === undefined) return DYNAMIC;
      return checkedSize(
        before + size + Math.max(size - 1, 0) * checkedSize(gap, "padding_interior") + after,
        "its result's shape",
      );
    };
    return tensorType(shape?.map(padded), element);
  },
});

/** For each axis of the operand of higher rank, the other operand's axis that it goes with, or -1. Undefined if they stay as they are. */
export function pairedAxes(lhs: Shape, rhs: Shape, broadcast_dims: readonly number[]): number[] | undefined {
  const [low, high] = [Math.min(lhs.length, rhs.length), Math.max(lhs.length, rhs.length)];
  if (!broadcast_dims.length && (low === high || low === 0)) return undefined;
  if (new Set(broadcast_dims).size !== low || broadcast_dims.some((axis, i) => axis < 0 || axis >= high || i >= low)) {
    invalid(`cannot pair ${shapeText(lhs)} and ${shapeText(rhs)} along the axes [${broadcast_dims.join(", ")}]`);
  }
  return Array.from({ length: high }, (_, axis) => broadcast_dims.indexOf(axis));
}

export const XlaBroadcastHelper = defineOp("tf.XlaBroadcastHelper", {
  operands: ["lhs", "rhs", "broadcast_dims"],
  results: 2,
  infer({ lhs, rhs, broadcast_dims }, _, known) {
    const dims = completeInts(broadcast_dims, known);
    if (!lhs.shape || !rhs.shape || !dims) return [lhs, rhs].map(({ element }) => tensorType(undefined, element));
    const axes = pairedAxes(lhs.shape, rhs.shape, dims);
    const reshaped = lhs.shape.length < rhs.shape.length ? 0 : 1;
    return [lhs, rhs].map(({ type, shape, element }, i) =>
      axes && i === reshaped
        ? tensorType(
            axes.map((axis) => shape?.[axis] ?? 1),
            element,
          )
        : type,
    );
  },
});

export const XlaSetDynamicDimensionSize = defineOp("tf.XlaSetDynamicDimensionSize", {
  operands: ["input", "dim_index", "size"],
  infer({ input: { shape, element }, dim_index }, _, known) {
    const index = knownScalar(dim_index, "dim_index", known);
    const resized = shape && index !== undefined ? normalizeAxis(index, shape.length) : undefined;
    return tensorType(
      shape?.map((size, axis) => (axis === (resized ?? axis) ? DYNAMIC : size)),
      element,
    );
  },
});

export const XlaSharding = defineOp("tf.XlaSharding", {
  operands: ["input"],
  attributes: { sharding: attr.string.or(""), _XlaSharding: attr.string.optional },
  infer: ({ input }) => input.type,
});

/** Its result is each replica's own operand. */
export const TPUReplicatedInput = defineOp("tf.TPUReplicatedInput", {
  operands: ["...inputs"],
  attributes: { is_mirrored_variable: attr.bool.or(false), index: attr.int.or(-1), is_packed: attr.bool.or(false) },
  infer: ({ inputs }) => typesOf(inputs).reduce<Type | undefined>((a, b) => a && joinTypes(a, b), inputs[0]?.type),
});

const shapes = attr.listOf(shapeAttribute);

function statedResults(stated: readonly { readonly dimensions: Shape | undefined }[], op: Operation): Type[] {
  return op.results.map(({ index, element }) => tensorType(stated.at(index)?.dimensions, element));
}

/** `module` is StableHLO bytecode, which is not read: the results' shapes are those that `Sout` states. */
export const XlaCallModule = defineOp("tf.XlaCallModule", {
  operands: ["...args"],
  attributes: {
    version: attr.int,
    module: attr.string,
    Sout: shapes,
    dim_args_spec: attr.strings.or([]),
    platforms: attr.strings.or([]),
    function_list: attr.symbols.or([]),
    has_token_input_output: attr.bool.or(false),
    disabled_checks: attr.strings.or([]),
  },
  results: "variadic",
  verify({ function_list }, _, symbols) {
    for (const name of function_list) calleeNamed(symbols, name, "lists");
  },
  infer: ({ Sout }, op) => statedResults(Sout, op),
  effects: () => "unknown",
});

export const XlaHostCompute = defineOp("tf.XlaHostCompute", {
  operands: ["...inputs"],
  attributes: {
    ancestors: attr.strings,
    shapes,
    shape_inference_graph: attr.symbol.optional,
    key: attr.string,
    send_key: attr.string.or(""),
    recv_key: attr.string.or(""),
    cost_estimate_ns: attr.int.or(1_000_000),
    tpu_core: attr.int.or(0),
  },
  results: "variadic",
  infer: (view, op) => statedResults(view.shapes, op),
  applies: ({ shape_inference_graph: callee, inputs }) => (callee ? [{ callee, inputs: typesOf(inputs) }] : []),
  effects: () => "unknown",
});

/** Its results are the next state and the bits. */
export const XlaRngBitGenerator = defineOp("tf.XlaRngBitGenerator", {
  operands: ["algorithm", "initial_state", "shape"],
  results: 2,
  infer({ initial_state, shape }, { results }, known) {
    const bits = results.at(1)?.element;
    return [initial_state.type, bits && tensorType(shapeFromInts(known.ints(shape), "shape"), bits)];
  },
});
