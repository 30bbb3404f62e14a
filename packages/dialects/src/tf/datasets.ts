/** The `tf.data` ops that apply a function of the model to each element of a dataset. */

import { type Application, attr, defineOp, type Type, tensorType, typesOf, type Value } from "@passmill/ir";
import { shapeAttribute, variantOf } from "./types.ts";

const shapes = attr.listOf(shapeAttribute);
const outputs = { output_types: attr.types, output_shapes: shapes, metadata: attr.string.or("") };
const dataset = (): Type => tensorType([], variantOf());

/** The types of one element's components, which any op that makes a dataset states in two attributes. */
function componentTypes({ op }: Value): Type[] | undefined {
  const [typeList, shapeList] = [op?.attributes.get("output_types"), op?.attributes.get("output_shapes")];
  const elements = typeList && attr.types.decode(typeList);
  const stated = shapeList && shapes.decode(shapeList);
  if (!elements || elements.length !== stated?.length) return undefined;
  return elements.map((element, i) => tensorType(stated[i].dimensions, element));
}

/** The function takes an element's components, and then what it captures. */
function onElements(callee: string, source: Value, captured: readonly Value[]): Application[] {
  return [{ callee, inputs: componentTypes(source) ?? [], lastInputs: typesOf(captured) }];
}

const mapping = {
  f: attr.symbol,
  ...outputs,
  use_inter_op_parallelism: attr.bool.or(true),
  preserve_cardinality: attr.bool.or(false),
};

export const MapDataset = defineOp("tf.MapDataset", {
  operands: ["input_dataset", "...other_arguments"],
  attributes: { ...mapping, force_synchronous: attr.bool.or(false) },
  infer: dataset,
  applies: ({ f, input_dataset, other_arguments }) => onElements(f, input_dataset, other_arguments),
});

export const ParallelMapDatasetV2 = defineOp("tf.ParallelMapDatasetV2", {
  operands: ["input_dataset", "...other_arguments", "num_parallel_calls"],
  attributes: { ...mapping, deterministic: attr.string.or("default"), use_unbounded_threadpool: attr.bool.or(false) },
  infer: dataset,
  applies: ({ f, input_dataset, other_arguments }) => onElements(f, input_dataset, other_arguments),
});

export const TakeWhileDataset = defineOp("tf.TakeWhileDataset", {
  operands: ["input_dataset", "...other_arguments"],
  attributes: { predicate: attr.symbol, ...outputs },
  infer: dataset,
  applies: ({ predicate, input_dataset, other_arguments }) => onElements(predicate, input_dataset, other_arguments),
});

/** `values` is the initial state, one for each of `Tstate`, and then what the function captures. */
export const ReduceDataset = defineOp("tf.ReduceDataset", {
  operands: ["input_dataset", "...values"],
  attributes: {
    f: attr.symbol,
    Tstate: attr.types,
    Targuments: attr.types,
    output_types: attr.types,
    output_shapes: shapes,
    use_inter_op_parallelism: attr.bool.or(true),
  },
  results: "variadic",
  // The state may change its shape from one element to the next, so the initial one says nothing.
  applies({ f, input_dataset, values, Tstate }) {
    const state = Tstate.map((element) => tensorType(undefined, element));
    const [applied] = onElements(f, input_dataset, values.slice(state.length));
    return [{ ...applied, inputs: [...state, ...applied.inputs] }];
  },
  effects: () => "unknown",
});
