/** Infeeds, outfeeds, collectives, and the back end's own random bits. */

import { mhlo, tf } from "@passmill/dialects";
import {
  type DenseAttr,
  denseOf,
  i32,
  i64,
  invalid,
  isStatic,
  type Operation,
  stringAttr,
  type Type,
  tensorType,
  typesOf,
  unsupported,
  type Value,
} from "@passmill/ir";
import { ON_FIRST_DEVICE } from "../device/communication.ts";
import type { Hlo } from "./builder.ts";
import { lowerUnlessComplete } from "./lowering.ts";

/** In an OpSharding message: the type TUPLE, and the tag of one member. */
const TUPLE = "\x08\x02";
const MEMBER = "\x2a";

function staticTypes({ results }: Operation): Type[] {
  if (results.every(({ shape }) => isStatic(shape))) return typesOf(results);
  return unsupported("unknown-dimension", "needs results of fixed sizes", "State each result's shape in full.");
}

function replicaTable(hlo: Hlo, table: Value): DenseAttr {
  const why = "it says which replicas take part";
  const { shape } = hlo.requireConstant(table, why);
  if (shape.length !== 2) invalid(`needs a matrix of replicas, but has ${table.type.text}`);
  return denseOf(tensorType(shape, i64), hlo.requireInts(table, why));
}

lowerUnlessComplete(tf.InfeedDequeueTuple, ({ _XlaSharding: sharding, layouts }, { rewriter }, op) => {
  const types = staticTypes(op);
  const token = rewriter.value(mhlo.create_token, {});
  const infeed = rewriter.create(mhlo.infeed, { token, infeed_config: "", layout: layouts }, [...types, token.type]);
  if (sharding !== undefined) {
    // A tuple's sharding has a member for each result, and the token is one more.
    const member = sharding.startsWith(TUPLE)
      ? MEMBER + String.fromCharCode(ON_FIRST_DEVICE.length) + ON_FIRST_DEVICE
      : "";
    infeed.setAttribute("mhlo.sharding", stringAttr(sharding + member));
  }
  return infeed.results.slice(0, -1);
});

lowerUnlessComplete(tf.OutfeedEnqueueTuple, ({ inputs }, { rewriter }) => {
  rewriter.create(mhlo.outfeed, { inputs, token: rewriter.value(mhlo.create_token, {}), outfeed_config: "" });
  return [];
});

lowerUnlessComplete(tf.XlaReplicaId, (_, hlo) => hlo.convert(hlo.rewriter.value(mhlo.replica_id, {}), i32));

lowerUnlessComplete(tf.CollectivePermute, ({ input, source_target_pairs: pairs }, hlo, op) => {
  const permute = { operands: [input], source_target_pairs: replicaTable(hlo, pairs) };
  return hlo.rewriter.create(mhlo.collective_permute, permute, staticTypes(op)).results;
});

lowerUnlessComplete(tf.CrossReplicaSum, ({ input, group_assignment }, hlo, op) => {
  const sum = { operands: [input], replica_groups: replicaTable(hlo, group_assignment) };
  return hlo.rewriter.create(mhlo.cross_replica_sum, sum, staticTypes(op)).results;
});

lowerUnlessComplete(tf.AllToAll, ({ input, group_assignment, ...axes }, hlo, op) => {
  const exchange = { ...axes, operands: [input], replica_groups: replicaTable(hlo, group_assignment) };
  return hlo.rewriter.create(mhlo.all_to_all, exchange, staticTypes(op)).results;
});

lowerUnlessComplete(tf.XlaReduceScatter, ({ input, group_assignment, scatter_dimension: axis, reduce_op }, hlo, op) => {
  const types = staticTypes(op);
  const replica_groups = replicaTable(hlo, group_assignment);
  const [, groupSize] = replica_groups.shape;
  if (reduce_op === "Mean" && groupSize === 0) invalid("takes a mean over groups that name no replicas");
  const scatter_dimension = hlo.axis(hlo.requireInt(axis, "it names the axis that is split"), hlo.rank(input));
  const { minimum, maximum, multiply, add } = mhlo;
  const combine = { Min: minimum, Max: maximum, Mul: multiply, Add: add, Mean: add }[reduce_op];
  const scalar = tensorType([], input.element);
  const body = hlo.region([scalar, scalar], ([lhs, rhs]) => [hlo.rewriter.value(combine, { lhs, rhs })]);
  const scatter = { operands: [input], replica_groups, scatter_dimension };
  const { result } = hlo.rewriter.create(mhlo.reduce_scatter, scatter, types, [body]);
  return reduce_op === "Mean" ? hlo.div(result, groupSize) : result;
});

lowerUnlessComplete(tf.XlaRngBitGenerator, ({ algorithm, initial_state }, hlo, op) => {
  const number = hlo.requireInt(algorithm, "it names the algorithm");
  const rng_algorithm =
    (["PHILOX", "THREE_FRY", "DEFAULT"] as const)[number - 1] ??
    invalid(`needs algorithm 1, 2 or 3, but has ${number}`);
  return hlo.rewriter.create(mhlo.rng_bit_generator, { initial_state, rng_algorithm }, staticTypes(op)).results;
});
