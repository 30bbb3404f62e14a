/** Tensor lists: immutable values in a variant, whose subtype is what is known of every element. */

import {
  attr,
  compatibleShapes,
  DYNAMIC,
  defineOp,
  elementOf,
  i32,
  i64,
  invalid,
  isStatic,
  type Knowledge,
  meetShapes,
  meetTypes,
  type Operation,
  type Shape,
  sameShape,
  shapeOf,
  type Type,
  tensorType,
  type Value,
} from "@passmill/ir";
import { scalarConstant } from "./core.ts";
import { GatherV2 } from "./gather.ts";
import { respell } from "./respell.ts";
import { shapeAttribute, subtypeOf, variantOf } from "./types.ts";

/** What an `element_shape` operand says. A scalar stands for an unknown rank, and -1 for an unknown size. */
export function statedShape(elementShape: Value, known: Knowledge): Shape | undefined {
  if (elementShape.shape?.length !== 1) return undefined;
  return known.ints(elementShape)?.map((size) => (size === undefined || size < 0 ? DYNAMIC : size));
}

/** What the handle's type says of its elements, with `stated` where the two agree. */
export function heldShape(handle: Value, stated: Shape | undefined): Shape | undefined {
  const subtype = subtypeOf(handle.type);
  const declared = subtype && shapeOf(subtype);
  return compatibleShapes(declared, stated) ? meetShapes(declared, stated) : declared;
}

/** The type of `result`, which holds elements of `shape` under the `leading` dimensions. */
export function elementsType(result: Value, leading: Shape, shape: Shape | undefined): Type {
  // In a list of lists, the handle's type also says what the inner ones hold.
  const handle = result.op?.operands[0];
  const held = handle && subtypeOf(handle.type);
  const element = (held && meetTypes(result.element, elementOf(held))) ?? result.element;
  return tensorType(shape && [...leading, ...shape], element);
}

/** The length of a vector. */
export function lengthOf(vector: Value): number {
  return vector.shape?.[0] ?? DYNAMIC;
}

/** The type of `result`, which holds elements of `shape` end to end along their first axis. */
export function concatenatedType(result: Value, shape: Shape | undefined): Type {
  return elementsType(result, [DYNAMIC], shape?.slice(1));
}

function listType(elementShape: Value, element: Type | undefined, known: Knowledge): Type | undefined {
  return element && tensorType([], variantOf(tensorType(statedShape(elementShape, known), element)));
}

function emptyListType(elementShape: Value, op: Operation, known: Knowledge): Type | undefined {
  const subtype = op.results.length ? subtypeOf(op.result.type) : undefined;
  return listType(elementShape, subtype && elementOf(subtype), known);
}

function verifyEmptyList(op: Operation): void {
  const [elementShape, count] = op.operands;
  if (!subtypeOf(op.result.type)) invalid(`must say in its type what it holds, but gives ${op.result.type.text}`);
  if (elementShape.shape && elementShape.shape.length > 1) {
    invalid(`needs a scalar or a vector as its element shape, but has ${elementShape.type.text}`);
  }
  if (count.shape?.length) invalid(`needs a scalar as its number of elements, but has ${count.type.text}`);
}

const sameList = ({ input_handle }: { readonly input_handle: Value }): Type => input_handle.type;

export const EmptyTensorList = defineOp("tf.EmptyTensorList", {
  operands: ["element_shape", "max_num_elements"],
  verify: (_, op) => verifyEmptyList(op),
  infer: ({ element_shape }, op, known) => emptyListType(element_shape, op, known),
});

export const TensorListReserve = defineOp("tf.TensorListReserve", {
  operands: ["element_shape", "num_elements"],
  verify: (_, op) => verifyEmptyList(op),
  infer: ({ element_shape }, op, known) => emptyListType(element_shape, op, known),
});

export const TensorListFromTensor = defineOp("tf.TensorListFromTensor", {
  operands: ["tensor", "element_shape"],
  infer: ({ tensor, element_shape }, _, known) => listType(element_shape, tensor.element, known),
});

export const TensorListScatter = defineOp("tf.TensorListScatter", {
  operands: ["tensor", "indices", "element_shape"],
  infer: ({ tensor, element_shape }, _, known) => listType(element_shape, tensor.element, known),
});

export const TensorListScatterV2 = defineOp("tf.TensorListScatterV2", {
  operands: ["tensor", "indices", "element_shape", "num_elements"],
  infer: ({ tensor, element_shape }, _, known) => listType(element_shape, tensor.element, known),
});

export const TensorListSplit = defineOp("tf.TensorListSplit", {
  operands: ["tensor", "element_shape", "lengths"],
  infer: ({ tensor, element_shape }, _, known) => listType(element_shape, tensor.element, known),
});

export const TensorListScatterIntoExistingList = defineOp("tf.TensorListScatterIntoExistingList", {
  operands: ["input_handle", "tensor", "indices"],
  infer: sameList,
});

export const TensorListSetItem = defineOp("tf.TensorListSetItem", {
  operands: ["input_handle", "index", "item"],
  attributes: { resize_if_index_out_of_bounds: attr.bool.or(false) },
  infer: sameList,
});

export const TensorListPushBack = defineOp("tf.TensorListPushBack", {
  operands: ["input_handle", "tensor"],
  infer: sameList,
});

export const TensorListResize = defineOp("tf.TensorListResize", {
  operands: ["input_handle", "size"],
  infer: sameList,
});

export const TensorListPopBack = defineOp("tf.TensorListPopBack", {
  operands: ["input_handle", "element_shape"],
  results: 2,
  infer: ({ input_handle, element_shape }, op, known) => [
    input_handle.type,
    elementsType(op.results[1], [], heldShape(input_handle, statedShape(element_shape, known))),
  ],
});

export const TensorListGetItem = defineOp("tf.TensorListGetItem", {
  operands: ["input_handle", "index", "element_shape"],
  infer: ({ input_handle, element_shape }, op, known) =>
    elementsType(op.result, [], heldShape(input_handle, statedShape(element_shape, known))),
  // A read inside a loop is left to the list's decomposition, which makes a slice of it.
  canonicalize({ input_handle, index: indices }, op, rewriter) {
    const params = input_handle.block === op.block && TensorListFromTensor.match(input_handle.op)?.tensor;
    if (!params || params.element !== op.result.element || indices.shape?.length !== 0) return false;
    return respell(op, rewriter, GatherV2, { params, indices, axis: scalarConstant(rewriter, 0) });
  },
});

export const TensorListGather = defineOp("tf.TensorListGather", {
  operands: ["input_handle", "indices", "element_shape"],
  infer: ({ input_handle, indices, element_shape }, op, known) =>
    elementsType(op.result, [lengthOf(indices)], heldShape(input_handle, statedShape(element_shape, known))),
});

export const TensorListStack = defineOp("tf.TensorListStack", {
  operands: ["input_handle", "element_shape"],
  attributes: { num_elements: attr.int.or(-1) },
  infer: ({ input_handle, element_shape, num_elements }, op, known) =>
    elementsType(
      op.result,
      [Math.max(num_elements, DYNAMIC)],
      heldShape(input_handle, statedShape(element_shape, known)),
    ),
});

export const TensorListConcat = defineOp("tf.TensorListConcat", {
  operands: ["input_handle"],
  attributes: { element_shape: shapeAttribute.or({ dimensions: undefined }) },
  results: 2,
  infer: ({ input_handle, element_shape }, op) => [
    concatenatedType(op.result, heldShape(input_handle, element_shape.dimensions)),
    tensorType([DYNAMIC], i64),
  ],
});

export const TensorListConcatV2 = defineOp("tf.TensorListConcatV2", {
  operands: ["input_handle", "element_shape", "leading_dims"],
  results: 2,
  infer: ({ input_handle, element_shape }, op, known) => [
    concatenatedType(op.result, heldShape(input_handle, statedShape(element_shape, known))),
    tensorType([DYNAMIC], i64),
  ],
});

export const TensorListLength = defineOp("tf.TensorListLength", {
  operands: ["input_handle"],
  infer: () => tensorType([], i32),
});

/** Its result is the scalar -1 for a list that was made with an unknown rank, whatever its elements turn out to be. */
export const TensorListElementShape = defineOp("tf.TensorListElementShape", { operands: ["input_handle"] });

/** Passmill's own: `rows`, which are about to join those of `buffer`, and must have their shape. */
export const _SameRows = defineOp("tf._SameRows", {
  operands: ["rows", "buffer"],
  infer: ({ rows }) => rows.type,
  fold: ({ rows, buffer }) => {
    const [own, held] = [rows, buffer].map(({ shape }) => shape?.slice(1));
    return isStatic(own) && sameShape(own, held) ? rows : undefined;
  },
});
