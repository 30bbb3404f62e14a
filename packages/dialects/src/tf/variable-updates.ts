/** Ops that read part of a resource variable, or update it in place. */

import {
  attr,
  DYNAMIC,
  defineOp,
  type Effect,
  elementCount,
  invalid,
  type Operation,
  type Shape,
  shapeOf,
  Trait,
  tensorType,
  type Value,
} from "@passmill/ir";
import { bad_indices_policy } from "./gather.ts";
import { masks } from "./strided-slice.ts";
import { isResource, subtypeOf } from "./types.ts";
import { reads, updates } from "./variables.ts";

/** It updates every variable that it is given. */
export const UPDATES_VARIABLES = {
  results: 0,
  effects: (_: unknown, op: Operation): Effect[] => updates(...op.operands.filter(({ type }) => isResource(type))),
} as const;
const READ = { effects: (_: unknown, op: Operation): Effect[] => reads(op.operands[0]) };

function variableShape(resource: Value): Shape | undefined {
  const held = subtypeOf(resource.type);
  return held && shapeOf(held);
}

export const AssignAddVariableOp = defineOp("tf.AssignAddVariableOp", {
  operands: ["resource", "value"],
  ...UPDATES_VARIABLES,
});
export const AssignSubVariableOp = defineOp("tf.AssignSubVariableOp", {
  operands: ["resource", "value"],
  ...UPDATES_VARIABLES,
});

export const VariableShape = defineOp("tf.VariableShape", {
  operands: ["resource"],
  ...READ,
  infer({ resource }, op) {
    const { element, shape, type } = resource;
    if (elementCount(shape) > 1 || (element.kind === "dialect" && element.parameters.length > 1)) {
      invalid(`needs a handle to one variable, but got ${type.text}`);
    }
    return tensorType([variableShape(resource)?.length ?? DYNAMIC], op.result.element);
  },
  foldInts: ({ resource }) => variableShape(resource)?.map((size) => (size === DYNAMIC ? undefined : size)),
});

export const ResourceGather = defineOp("tf.ResourceGather", {
  operands: ["resource", "indices"],
  attributes: { batch_dims: attr.int.or(0), validate_indices: attr.bool.or(true) },
  ...READ,
  traits: Trait.UncheckedShapes,
  infer({ resource, indices, batch_dims }, op) {
    const held = variableShape(resource);
    if (!held || !indices.shape) return undefined;
    const batch = batch_dims < 0 ? batch_dims + indices.shape.length : batch_dims;
    if (batch < 0 || batch >= held.length) invalid(`cannot gather along axis ${batch} of rank ${held.length}`);
    const shape = [...held.slice(0, batch), ...indices.shape.slice(batch), ...held.slice(batch + 1)];
    return tensorType(shape, op.result.element);
  },
});

export const ResourceGatherNd = defineOp("tf.ResourceGatherNd", {
  operands: ["resource", "indices"],
  ...READ,
  infer({ resource, indices: { shape } }, op) {
    const held = variableShape(resource);
    const depth = shape?.at(-1) ?? DYNAMIC;
    if (!held || !shape || depth === DYNAMIC) return undefined;
    return tensorType([...shape.slice(0, -1), ...held.slice(depth)], op.result.element);
  },
});

const SCATTER = { operands: ["resource", "indices", "updates"], ...UPDATES_VARIABLES } as const;
const SCATTER_ND = {
  ...SCATTER,
  attributes: { use_locking: attr.bool.or(true), bad_indices_policy },
} as const;

export const ResourceScatterUpdate = defineOp("tf.ResourceScatterUpdate", SCATTER);
export const ResourceScatterAdd = defineOp("tf.ResourceScatterAdd", SCATTER);
export const ResourceScatterSub = defineOp("tf.ResourceScatterSub", SCATTER);
export const ResourceScatterMul = defineOp("tf.ResourceScatterMul", SCATTER);
export const ResourceScatterDiv = defineOp("tf.ResourceScatterDiv", SCATTER);
export const ResourceScatterMin = defineOp("tf.ResourceScatterMin", SCATTER);
export const ResourceScatterMax = defineOp("tf.ResourceScatterMax", SCATTER);
export const ResourceScatterNdUpdate = defineOp("tf.ResourceScatterNdUpdate", SCATTER_ND);
export const ResourceScatterNdAdd = defineOp("tf.ResourceScatterNdAdd", SCATTER_ND);
export const ResourceScatterNdSub = defineOp("tf.ResourceScatterNdSub", SCATTER_ND);
export const ResourceScatterNdMin = defineOp("tf.ResourceScatterNdMin", SCATTER_ND);
export const ResourceScatterNdMax = defineOp("tf.ResourceScatterNdMax", SCATTER_ND);

export const ResourceStridedSliceAssign = defineOp("tf.ResourceStridedSliceAssign", {
  operands: ["resource", "begin", "end", "strides", "value"],
  attributes: masks,
  ...UPDATES_VARIABLES,
});
