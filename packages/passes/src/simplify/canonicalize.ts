/** Applies folders, the ops' own rewrites and the rules of control flow, until nothing changes. */

import { tensor } from "@passmill/dialects";
import {
  CONSTANTS,
  freshStamp,
  type Knowledge,
  type Operation,
  type OpRules,
  type RewriteListener,
  refusalOf,
  Trait,
  type Value,
} from "@passmill/ir";
import { type Effects, effectsPass } from "../analysis/effects.ts";
import { forwards } from "../analysis/forwarding.ts";
import { ignoredOptions, option } from "../manager/pass.ts";
import { simplifyBranch } from "./branches.ts";
import { ConstantPools } from "./constants.ts";
import { removeDeadCode } from "./dead-code.ts";
import { foldUses } from "./folding.ts";
import { simplifyLoop } from "./loops.ts";
import { TypedRewriter } from "./typed-rewriter.ts";

export const canonicalize = effectsPass({
  name: "canonicalize",
  summary: "Folds and simplifies ops and control flow, shares constants, and removes dead code.",
  options: {
    "remove-identities": option.flag("Also remove identities, which only mark a place in a graph."),
    "max-range": option.integer("The most elements of a tf.Range that becomes a constant.", 1 << 18),
    ...ignoredOptions("top-down", "region-simplify", "max-iterations", "test-convergence"),
    "keep-rounding": option.flag("Leave out the rewrites that round differently, such as log(x + 1) to log1p(x)."),
  },
  run(fn, program, options, effects) {
    const counts = simplify(fn, effects, {
      removeIdentities: options["remove-identities"],
      known: { ...CONSTANTS, maxGenerated: options["max-range"] },
      keepRounding: options["keep-rounding"],
    });
    for (const [name, count] of Object.entries(counts)) if (count) program.count(name, count);
  },
});

interface SimplifyOptions {
  readonly removeIdentities: boolean;
  readonly known: Knowledge;
  readonly keepRounding: boolean;
}

type SimplifyCounts = Record<"removed" | "folded" | "shared" | "rewritten", number>;

/** What `canonicalize` does to the ops in `root`. */
function simplify(root: Operation, effects: Effects, options: SimplifyOptions): SimplifyCounts {
  return new Simplifier(root, effects, options).run();
}

/** No set of rules that ends needs this many rewrites for each op. */
const REWRITES_PER_OP = 200;

class Simplifier implements RewriteListener {
  private readonly counts: SimplifyCounts = { removed: 0, folded: 0, shared: 0, rewritten: 0 };
  private readonly rewriter = new TypedRewriter(this);
  private readonly constants = new ConstantPools();
  private readonly queued = freshStamp();
  /** Taken first in, first out. */
  private readonly queue: Operation[] = [];
  /** Constants and ops that may be dead. They go first, so that no rule works on or counts a dead user. */
  private readonly urgent: Operation[] = [];

  constructor(
    private readonly root: Operation,
    private readonly effects: Effects,
    private readonly options: SimplifyOptions,
  ) {}

  run(): SimplifyCounts {
    const { counts, queue, urgent } = this;
    counts.removed = removeDeadCode(this.root, this.effects);
    this.enqueueInside(this.root);
    const limit = REWRITES_PER_OP * (queue.length + 1);
    for (let next = 0; next < queue.length; next++) {
      const op = queue[next];
      op.stamp = 0;
      if (!op.block || this.eraseIfDead(op)) continue;
      this.visit(op);
      for (let other = urgent.pop(); other; other = urgent.pop()) {
        if (other.block && !this.eraseIfDead(other) && other.has(Trait.Constant)) this.visit(other);
      }
      if (counts.rewritten + counts.folded > limit) throw new Error(`the rewrites around ${op.name} do not end`);
    }
    return counts;
  }

  inserted(op: Operation): void {
    if (op.has(Trait.Constant)) this.urgent.push(op);
    else {
      this.enqueueInside(op);
      this.enqueue(op);
    }
  }

  erasing(op: Operation): void {
    if (op.has(Trait.Constant)) this.constants.erasing(op);
    // What holds it may come to be empty.
    if (op.parent?.definition.rules.canonicalize) this.enqueue(op.parent);
    this.release(op.operands);
    if (op.regions.length) op.walk((inner) => this.release(inner.operands));
  }

  replacing(value: Value): void {
    for (const user of value.users) this.enqueue(user.has(Trait.Terminator) ? user.parent : user);
  }

  /** These values have each lost a use. */
  private release(values: readonly Value[]): void {
    for (const { op, argumentOf } of values) {
      if (op) this.urgent.push(op);
      if (!op || op.regions.length) this.enqueue(op ?? argumentOf?.parent);
    }
  }

  private enqueue(op: Operation | undefined): void {
    if (!op || op.stamp === this.queued || op === this.root) return;
    op.stamp = this.queued;
    this.queue.push(op);
  }

  /** Inner ops first, so that a loop or a branch is judged on its simplified bodies. */
  private enqueueInside({ regions }: Operation): void {
    for (const { blocks } of regions) {
      for (const block of blocks) {
        for (let op = block.first; op; op = op.next) {
          if (op.regions.length) this.enqueueInside(op);
          this.enqueue(op);
        }
      }
    }
  }

  private eraseIfDead(op: Operation): boolean {
    if (!op.isUnused || !this.effects.isRemovable(op)) return false;
    this.rewriter.erase(op);
    this.counts.removed++;
    return true;
  }

  private visit(op: Operation): void {
    const { counts, rewriter } = this;
    if (op.has(Trait.Constant)) {
      if (this.constants.share(op, rewriter)) counts.shared++;
    } else if (!op.isUnused && (foldUses(op, rewriter, this.options.known) || this.bypass(op))) {
      counts.folded++;
      this.urgent.push(op);
      this.enqueue(op);
    } else if (op.definition.flow || op.definition.rules.canonicalize || op.definition.rules.reround) {
      const operands = [...op.operands];
      if (!this.rewrite(op)) return;
      counts.rewritten++;
      this.release(operands);
      this.enqueue(op);
      for (const result of op.results) this.replacing(result);
    }
  }

  /** Leads uses around an op that only forwards its operands. */
  private bypass(op: Operation): boolean {
    const isIdentity = op.has(Trait.Identity);
    if ((isIdentity && !this.options.removeIdentities) || !forwards(op)) return false;
    // A cast that is replaced would only come back, as the cast that keeps its users' type.
    if (!isIdentity || tensor.cast.is(op)) return this.rewriter.refineUses(op.result, op.operands[0]);
    for (const result of op.results) this.rewriter.replaceUses(result, op.operands[result.index]);
    return true;
  }

  private rewrite(op: Operation): boolean {
    const { rewriter } = this;
    const { definition } = op;
    const kind = definition.flow?.kind;
    if (kind === "branch" && simplifyBranch(op, rewriter)) return true;
    if (kind === "loop" && simplifyLoop(op, rewriter, this.effects)) return true;
    const { canonicalize, reround } = definition.rules;
    return this.apply(canonicalize, op) || (!this.options.keepRounding && this.apply(reround, op));
  }

  private apply(rule: OpRules<unknown>["canonicalize"], op: Operation): boolean {
    let changed = false;
    // A rule refuses when an op that it builds breaks a shape rule. What it built so far is dead, and is removed.
    if (rule) refusalOf(() => (changed = rule(op.definition.view(op), op, this.rewriter.before(op))));
    return changed;
  }
}
