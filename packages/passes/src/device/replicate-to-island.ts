/** Writes out each replica of a `tf_device.replicate` as an island of its own. */

import { tf, tf_device, tf_executor } from "@passmill/dialects";
import {
  attr,
  Block,
  blaming,
  Cloner,
  integerAttr,
  invalid,
  type Operation,
  Rewriter,
  stringAttr,
  unsupported,
} from "@passmill/ir";
import { innermostFirst } from "../analysis/nesting.ts";
import { createIsland, tokenOf } from "../executor/graphs.ts";
import { functionPass } from "../manager/pass.ts";
import { EXPORT_OPTIONS, PARALLEL_IDS, splitIslands } from "./graph-export.ts";
import { deviceAliases, replicaInput } from "./replicas.ts";

const MAX_COPIED_OPS = 2_000_000;
const NEEDS_REPLICA_ID = /^tf\.EnqueueTPUEmbedding(Sparse|Ragged|Arbitrary)TensorBatch$/;

export const replicateToIsland = functionPass({
  name: "tf-replicate-to-island",
  summary: "Replaces each island that wraps a tf_device.replicate by one island for each replica.",
  options: EXPORT_OPTIONS,
  run(fn, program, { "legacy-graph-export": isLegacy }) {
    const replicates = innermostFirst(fn, (op) => tf_device.replicate.is(op));
    let group = 0;
    for (const replicate of replicates) {
      const island = replicate.parent;
      if (!island || !tf_executor.island.is(island) || !tf_executor.wrappedOp(island)) continue;
      if (program.attempt(replicate, () => expand(island, replicate, isLegacy ? undefined : group++))) {
        program.count("expanded");
      }
    }
    if (!isLegacy) splitIslands(fn);
  },
});

/** `group` tells the replicas of this op from those of others. The legacy export has no use for it. */
function expand(island: Operation, replicate: Operation, group: number | undefined): void {
  const { n } = tf_device.replicate.view(replicate);
  let size = 0;
  replicate.walk(() => size++);
  if (size * n > MAX_COPIED_OPS) {
    unsupported("too-many-copies", `would become ${size * n} ops, over ${MAX_COPIED_OPS}`, "Use fewer replicas.");
  }
  const rewriter = new Rewriter().before(island);
  const outerIds = replicate.attributes.string(PARALLEL_IDS);
  const aliases = deviceAliases(replicate);
  const islands = Array.from({ length: n }, (_, replica) => {
    const body = copyBody(replicate, replica);
    body.walk((op) => place(op, replica, aliases));
    if (group !== undefined) {
      const ids = stringAttr(`${outerIds ? `${outerIds},` : ""}r${group}:${replica}`);
      for (const op of body.ops()) op.setAttribute(PARALLEL_IDS, ids);
    }
    return createIsland(rewriter, island.operands, body);
  });
  for (const { index } of replicate.results) {
    island.results[index].replaceUsesWith(islands[index % n].results[Math.floor(index / n)]);
  }
  if (tokenOf(island).useCount) {
    const body = new Block();
    new Rewriter().before(island).atEnd(body).create(tf_executor.Yield, { values: [] });
    tokenOf(island).replaceUsesWith(tokenOf(createIsland(rewriter, islands.map(tokenOf), body)));
  }
  // A replica that nothing waits for would be pruned.
  const fetch = group === undefined ? island.block?.terminator : undefined;
  fetch?.setOperands([...fetch.operands, ...islands.filter(({ isUnused }) => isUnused).map(tokenOf)]);
  rewriter.erase(island);
}

function copyBody(replicate: Operation, replica: number): Block {
  const { body, results } = replicate;
  const { n } = tf_device.replicate.view(replicate);
  const copy = new Block();
  const rewriter = new Rewriter().before(replicate).atEnd(copy);
  const cloner = new Cloner();
  for (const argument of body.arguments) {
    cloner.values.set(argument, rewriter.cast("tf", replicaInput(replicate, argument.index, replica), argument.type));
  }
  for (const op of body.ops().slice(0, -1)) rewriter.clone(op, cloner);
  const values = body.terminator.operands.map((value, i) =>
    rewriter.cast("tf", cloner.lookup(value), results[i * n + replica].type),
  );
  rewriter.create(tf_executor.Yield, { values });
  return copy;
}

/** Gives an op what is particular to its replica. */
function place(op: Operation, replica: number, aliases: ReturnType<typeof deviceAliases>): void {
  const device = aliases.get(op.attributes.string("device"))?.[replica];
  if (device !== undefined) op.setAttribute("device", stringAttr(device));
  if (NEEDS_REPLICA_ID.test(op.name)) op.setAttribute("_xla_replica_id", integerAttr(replica));
  if (!tf.TPUDeviceOrdinalPlaceholder.is(op)) return;
  blaming(op, () => {
    const core = op.attributes.get("logical_core");
    const alias = `TPU_REPLICATED_CORE_${(core && attr.int.decode(core)) ?? 0}`;
    const name = aliases.get(alias)?.[replica] ?? invalid(`needs the devices of ${alias}, but its replicate has none`);
    const ordinal = /:(\d{1,9})$/.exec(name)?.[1] ?? invalid(`runs on "${name}", which does not end in a number`);
    const rewriter = new Rewriter().before(op);
    rewriter.replace(
      op,
      op.results.map(({ element }) => tf.scalarConstant(rewriter, Number(ordinal), element)),
    );
  });
}
