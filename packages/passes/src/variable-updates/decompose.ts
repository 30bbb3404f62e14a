/** Rewrites the ops that update a variable, or read part of it, as whole reads and writes around pure ops. */

import { tf, tf_device } from "@passmill/dialects";
import {
  constantOf,
  elementOf,
  f32,
  floatAttr,
  i32,
  i64,
  type OpDefinition,
  type Operation,
  Rewriter,
  shapeOf,
  type Type,
  tensorType,
  ui64,
  type Value,
} from "@passmill/ir";
import { functionPass } from "../manager/pass.ts";
import { asPoints, declaredAs, Formulas, gather } from "./formulas.ts";
import { optimizerSteps } from "./optimizers.ts";

/** Builds the op's result, if it has one. "kept" leaves the op as it is. */
type Decomposition<View> = (view: View, rewriter: Rewriter, op: Operation) => Value | "kept" | undefined;

export const DECOMPOSITIONS = new Map<
  OpDefinition,
  (op: Operation, rewriter: Rewriter) => Value | "kept" | undefined
>();

function decompose<View>(definition: OpDefinition<View, never>, build: Decomposition<View>): void {
  DECOMPOSITIONS.set(definition, (op, rewriter) => build(definition.view(op), rewriter, op));
}

/** For an op whose first operand is the variable, and whose last has its element type. */
function update<View>(
  definition: OpDefinition<View, never>,
  change: (old: Value, view: View, f: Formulas) => Value,
): void {
  decompose(definition, (view, rewriter, { operands }) => {
    const f = new Formulas(rewriter, operands[operands.length - 1].element);
    return void f.write(operands[0], change(f.read(operands[0]), view, f));
  });
}

for (const [definition, build] of optimizerSteps())
  decompose(definition, (_, rewriter, op) => void build(op, rewriter));

update(tf.AssignAddVariableOp, (old, { value }, f) => f.add(old, value));
update(tf.AssignSubVariableOp, (old, { value }, f) => f.sub(old, value));
update(tf.ResourceStridedSliceAssign, (input, view, f) =>
  f.rewriter.value(tf.TensorStridedSliceUpdate, { ...view, input }),
);

for (const [byRows, byPoints, scatter] of [
  [tf.ResourceScatterUpdate, tf.ResourceScatterNdUpdate, tf.TensorScatterUpdate],
  [tf.ResourceScatterAdd, tf.ResourceScatterNdAdd, tf.TensorScatterAdd],
  [tf.ResourceScatterSub, tf.ResourceScatterNdSub, tf.TensorScatterSub],
  [tf.ResourceScatterMin, tf.ResourceScatterNdMin, tf.TensorScatterMin],
  [tf.ResourceScatterMax, tf.ResourceScatterNdMax, tf.TensorScatterMax],
] as const) {
  update(byRows, (tensor, { indices, updates }, { rewriter }) =>
    rewriter.value(scatter, { tensor, indices: asPoints(rewriter, indices), updates }),
  );
  update(byPoints, (tensor, view, { rewriter }) => rewriter.value(scatter, { ...view, tensor }));
}

// No scatter multiplies, so the factors of each row are collected first. A row that has none gets 1.
for (const [definition, combine] of [
  [tf.ResourceScatterMul, tf.Mul],
  [tf.ResourceScatterDiv, tf.Div],
] as const) {
  update(definition, (old, { indices, updates }, f) => {
    const { rewriter } = f;
    const data = rewriter.value(tf.BroadcastTo, { input: updates, shape: f.sizes(gather(rewriter, old, indices)) });
    const num_segments = gather(rewriter, f.sizes(old), tf.scalarConstant(rewriter, 0));
    return f.apply(combine, old, rewriter.value(tf.UnsortedSegmentProd, { data, segment_ids: indices, num_segments }));
  });
}

decompose(tf.ResourceGather, ({ resource, indices, batch_dims }, rewriter, { result }) => {
  const rank = indices.shape?.length;
  if (batch_dims < 0 && rank === undefined) return "kept";
  const params = new Formulas(rewriter, result.element).read(resource);
  return gather(rewriter, params, indices, batch_dims < 0 ? batch_dims + (rank ?? 0) : batch_dims, result.type);
});

decompose(tf.ResourceGatherNd, ({ resource, indices }, rewriter, { result }) => {
  const params = new Formulas(rewriter, result.element).read(resource);
  return declaredAs(rewriter.value(tf.GatherNd, { params, indices }), result.type);
});

decompose(tf.VariableShape, ({ resource }, rewriter, { result }) =>
  tf.subtypeOf(resource.type)
    ? rewriter.value(tf.Shape, { input: rewriter.value(tf.ReadVariableOp, { resource }) }, result.type)
    : "kept",
);

// The importer makes a constant table a variable: its keys in order, and under them their values, an f32 as its bits.
decompose(tf.LookupTableFindV2, ({ table, keys, default_value }, rewriter, { result }) => {
  const held = tf.subtypeOf(table.type);
  const count = held && elementOf(held) === i64 ? shapeOf(held)?.[1] : undefined;
  if (!count || keys.element.kind !== "integer") return "kept";
  const f = new Formulas(rewriter, i64);
  const asRow = (x: Value): Value => f.apply(tf.Reshape, x, tf.vectorConstant(rewriter, [1, -1]));
  const entries = f.read(table);
  const [sorted, words] = [0, 1].map((row) => gather(rewriter, entries, tf.scalarConstant(rewriter, row)));
  const sought = f.cast(keys, i64);
  const search = { sorted_inputs: asRow(sorted), values: asRow(sought) };
  const row = rewriter.value(tf.LowerBound, search, tensorType(search.values.shape, i64));
  const sizes = f.sizes(keys);
  const places = f.apply(tf.Reshape, f.apply(tf.Minimum, row, count - 1), sizes);
  const { element } = default_value;
  const word = f.cast(gather(rewriter, words, places), element === f32 ? i32 : element);
  const value = element === f32 ? rewriter.value(tf.Bitcast, { x: word }, tensorType(word.shape, f32)) : word;
  const isFound = f.apply(tf.Equal, gather(rewriter, sorted, places), sought);
  return declaredAs(f.apply(tf.SelectV2, isFound, value, default_value), result.type);
});

/** A generator moves its counter this far for each number, which leaves room for samplers that reject. */
const COUNTS_PER_NUMBER = 256;

// Philox's state is the low and the high half of a counter, and a key.
decompose(tf.RngReadAndSkip, ({ resource, alg, delta }, rewriter) => {
  if (constantOf(alg)?.splatNumber() !== tf.RandomAlgorithm.Philox) return "kept";
  const f = new Formulas(rewriter, ui64);
  const state = new Formulas(rewriter, i64).read(resource);
  const words = new Array<Type>(3).fill(tensorType([], ui64));
  const [low, high, key] = rewriter.create(tf.Unpack, { value: f.cast(state, ui64) }, words).results;
  const sum = f.add(low, f.mul(f.cast(delta, ui64), COUNTS_PER_NUMBER));
  const carry = f.cast(f.apply(tf.Less, sum, low), ui64);
  f.write(resource, f.cast(rewriter.value(tf.Pack, { values: [sum, f.add(high, carry), key] }), i64));
  return state;
});

/** A cluster runs its effects in the order of its ops, so a collective in one needs no variables to order it. */
function withoutOrderingTokens(op: Operation, rewriter: Rewriter): Value | "kept" {
  const values = op.operands.filter(({ type }) => !tf.isResource(type));
  if (values.length === op.operands.length || op.results.length !== 1 || !isInCluster(op)) return "kept";
  // Without its tokens, only being stateful keeps it in order. TensorFlow spells the default timeout out.
  const timeout = op.attributes.get("timeout_seconds") ?? floatAttr(0);
  const attributes = op.attributes.without(["is_stateless", "Nordering_token"]).with("timeout_seconds", timeout);
  return rewriter.createRaw(op.definition, values, [op.result.type], attributes).result;
}

function isInCluster({ parent }: Operation): boolean {
  return parent !== undefined && (tf_device.cluster.is(parent) || isInCluster(parent));
}

export const decomposeResourceOps = functionPass({
  name: "tf-device-decompose-resource-ops",
  summary: "Rewrites updates and partial reads of variables as whole reads and writes.",
  options: {},
  run(fn, program) {
    if (![...DECOMPOSITIONS.keys(), tf.CollectiveReduceV2].some(({ hasOccurred }) => hasOccurred)) return;
    const rewriter = new Rewriter();
    fn.walk((op) => {
      const build = tf.CollectiveReduceV2.is(op) ? withoutOrderingTokens : DECOMPOSITIONS.get(op.definition);
      if (!build) return;
      program.attempt(op, () => {
        const result = build(op, rewriter.before(op));
        if (result === "kept") return;
        rewriter.replace(op, result ? [result] : []);
        program.count("decomposed");
      });
    });
  },
});
