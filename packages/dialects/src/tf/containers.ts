/** What each list, array and stack op does with its container, so that its element shape can be found from its writes. */

import { DYNAMIC, type OpDefinition, type Operation, type Shape, type Type, type Value } from "@passmill/ir";
import * as arrays from "./arrays.ts";
import * as lists from "./lists.ts";
import * as stacks from "./stacks.ts";

/** What an op puts into a container: elements of this element type and shape. */
export interface Stored {
  readonly element: Type;
  readonly shape: Shape | undefined;
}

export interface ContainerUse {
  /** makes: result 0 is a new one. passes: result 0 is operand 0, or a changed copy. uses: no result is. */
  readonly role: "makes" | "passes" | "uses";
  stores?(op: Operation): Stored;
  /** For a maker whose shape rule does not give it: what its attributes say of the elements. */
  states?(op: Operation): Stored;
}

const whole = ({ element, shape }: Value): Stored => ({ element, shape });
const rows = ({ element, shape }: Value): Stored => ({ element, shape: shape?.slice(1) });
const pieces = ({ element, shape }: Value): Stored => ({ element, shape: shape && [DYNAMIC, ...shape.slice(1)] });

function storing(role: ContainerUse["role"], operand: number, parts: (value: Value) => Stored): ContainerUse {
  return { role, stores: (op) => parts(op.operands[operand]) };
}

function arrayElements(op: Operation): Stored {
  const { dtype, element_shape } = arrays.TensorArrayV3.view(op);
  return { element: dtype, shape: element_shape.dimensions };
}

const READERS: readonly OpDefinition[] = [
  lists.TensorListGetItem,
  lists.TensorListGather,
  lists.TensorListStack,
  lists.TensorListConcat,
  lists.TensorListConcatV2,
  lists.TensorListLength,
  lists.TensorListElementShape,
  arrays.TensorArrayReadV3,
  arrays.TensorArrayGatherV3,
  arrays.TensorArrayConcatV3,
  arrays.TensorArraySizeV3,
  arrays.TensorArrayCloseV3,
  stacks.StackPopV2,
  stacks.StackCloseV2,
];

export const containerUses: ReadonlyMap<OpDefinition, ContainerUse> = new Map<OpDefinition, ContainerUse>([
  [lists.EmptyTensorList, { role: "makes" }],
  [lists.TensorListReserve, { role: "makes" }],
  [lists.TensorListFromTensor, storing("makes", 0, rows)],
  [lists.TensorListScatter, storing("makes", 0, rows)],
  [lists.TensorListScatterV2, storing("makes", 0, rows)],
  [lists.TensorListSplit, storing("makes", 0, pieces)],
  [lists.TensorListScatterIntoExistingList, storing("passes", 1, rows)],
  [lists.TensorListSetItem, storing("passes", 2, whole)],
  [lists.TensorListPushBack, storing("passes", 1, whole)],
  [lists.TensorListResize, { role: "passes" }],
  [lists.TensorListPopBack, { role: "passes" }],
  [arrays.TensorArrayV3, { role: "makes", states: arrayElements }],
  [arrays.TensorArrayGradV3, { role: "passes" }],
  [arrays.TensorArrayWriteV3, storing("uses", 2, whole)],
  [arrays.TensorArrayScatterV3, storing("uses", 2, rows)],
  [arrays.TensorArraySplitV3, storing("uses", 1, pieces)],
  [
    stacks.StackV2,
    { role: "makes", states: (op) => ({ element: stacks.StackV2.view(op).elem_type, shape: undefined }) },
  ],
  [stacks.StackPushV2, storing("uses", 1, whole)],
  ...READERS.map((reader): [OpDefinition, ContainerUse] => [reader, { role: "uses" }]),
]);
