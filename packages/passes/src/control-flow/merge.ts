/** Merges the `tf.IfRegion`s of a block that test one predicate. */

import { tf, tf_device } from "@passmill/dialects";
import { type Block, boolAttr, type Operation, Rewriter, typesOf, type Value } from "@passmill/ir";
import { Effects, isStateless, summarizeEffects, Tally } from "../analysis/effects.ts";
import { inputsOf } from "../analysis/nesting.ts";
import { functionPass } from "../manager/pass.ts";

export const mergeControlFlow = functionPass({
  name: "tf-merge-control-flow",
  summary: "Merges the tf.IfRegion ops in a cluster that have the same predicate.",
  options: {},
  prepare: (program) => summarizeEffects(program),
  run(fn, program, _, callees) {
    const effects = new Effects(fn, callees);
    // Outer blocks go first, since merging them brings inner branches together.
    const visit = (parent: Operation, isInCluster: boolean): void => {
      for (const block of parent.regions.flatMap(({ blocks }) => blocks)) {
        const merged = isInCluster ? mergeInBlock(block, effects) : 0;
        if (merged) program.count("merged", merged);
        for (let op = block.first; op; op = op.next) {
          if (op.regions.length) visit(op, isInCluster || tf_device.cluster.is(op));
        }
      }
    };
    visit(fn, false);
  },
});

/** Some ops of one block, and all that they do. */
class Group {
  readonly ops = new Set<Operation | undefined>();
  private readonly footprint = new Tally();

  constructor(private readonly effects: Effects) {}

  add(op: Operation): void {
    this.ops.add(op);
    this.footprint.include(this.effects.of(op));
  }

  /** Whether a later op must stay after these. */
  holdsUp(op: Operation): boolean {
    if (!this.ops.size) return false;
    const { effects, footprint } = this;
    const own = effects.of(op);
    if (effects.mayDisturb(footprint, own) || effects.mayDisturb(own, footprint)) return true;
    return inputsOf(op).some((input) => this.ops.has(input.op));
  }
}

/** Once a block has been searched this many times over, a branch looks only this far for the next of its kind. */
const SEARCHED_PER_OP = 32;

/** Returns how many branches were absorbed. */
function mergeInBlock(block: Block, effects: Effects): number {
  const settled = new Set<Operation>();
  const unsettled = new Map<Value, number>();
  const ops = block.ops();
  for (const op of ops) {
    if (tf.IfRegion.is(op)) unsettled.set(op.operands[0], (unsettled.get(op.operands[0]) ?? 0) + 1);
  }
  let allowance = SEARCHED_PER_OP * ops.length;
  let absorbed = 0;
  for (let op = block.first; op; ) {
    if (!tf.IfRegion.is(op) || settled.has(op)) {
      op = op.next;
      continue;
    }
    const [predicate] = op.operands;
    const count = unsettled.get(predicate) ?? 1;
    const { previous }: Operation = op;
    const { branches, dependents, searched } = runFrom(op, count, Math.max(allowance, SEARCHED_PER_OP), effects);
    allowance -= searched;
    settled.add(branches.length > 1 ? merge(branches, dependents, unsettled) : op);
    unsettled.set(predicate, count - branches.length);
    absorbed += branches.length - 1;
    op = previous ? previous.next : block.first;
  }
  return absorbed;
}

/** Up to `count` branches that can become one where the last stands, and the ops between that must then follow it. */
function runFrom(first: Operation, count: number, reach: number, effects: Effects) {
  const branches = [first];
  const dependents: Operation[] = [];
  const [merged, deferred] = [new Group(effects), new Group(effects)];
  merged.add(first);
  let between = 0;
  let searched = 0;
  for (let op = first.next; op && branches.length < count && searched < reach; op = op.next, searched++) {
    if (tf.IfRegion.is(op) && op.operands[0] === first.operands[0]) {
      if (deferred.holdsUp(op) || placementOf(op) !== placementOf(first)) break;
      branches.push(op);
      merged.add(op);
      between = dependents.length;
    } else if (merged.holdsUp(op) || deferred.holdsUp(op)) {
      dependents.push(op);
      deferred.add(op);
    }
  }
  return { branches, dependents: dependents.slice(0, between), searched };
}

function placementOf(branch: Operation): string {
  return tf.portableAttributes(branch).without(["_then_func_name", "_else_func_name"]).text;
}

/** `counts` has the branches that are left on each predicate, which may be a result of these. */
function merge(
  branches: readonly Operation[],
  dependents: readonly Operation[],
  counts: Map<Value, number>,
): Operation {
  const [first] = branches;
  const rewriter = new Rewriter().before(branches[branches.length - 1]);
  const results = branches.flatMap((branch) => branch.results);
  const ends: Operation[] = [];
  const regions = [0, 1].map((side) =>
    rewriter.region([], () => {
      const yielded = new Map<Value, Value>();
      const substitute = (op: Operation): void => {
        op.operands.forEach((operand, index) => {
          const value = yielded.get(operand);
          if (value) op.setOperand(index, new Rewriter().before(op).cast("tf", value, operand.type));
        });
      };
      const values = branches.flatMap((branch) => {
        const { entry } = branch.regions[side];
        entry.walk(substitute);
        const own = rewriter.splice(entry);
        for (const result of branch.results) yielded.set(result, own[result.index]);
        return own;
      });
      ends.push(rewriter.createRaw(tf.Yield, values, []));
    }),
  );
  for (const end of ends) end.setOperands(end.operands.filter((_, i) => results[i].useCount));
  const used = results.filter(({ useCount }) => useCount);
  const attributes = first.attributes.with("is_stateless", boolAttr(branches.every(isStateless)));
  const made = rewriter.createRaw(tf.IfRegion, [...first.operands], typesOf(used), attributes, regions);
  for (const op of dependents) rewriter.insert(op);
  for (const [i, result] of used.entries()) {
    result.replaceUsesWith(made.results[i]);
    counts.set(made.results[i], counts.get(result) ?? 0);
  }
  for (const branch of branches) rewriter.erase(branch);
  return made;
}
