/** The names under which values and blocks are printed. */

import { Trait } from "../definition.ts";
import type { Block, Operation } from "../operation.ts";
import type { Value } from "../value.ts";

export interface Names {
  /** Called before an isolated op, or the root, is printed. */
  enter(op: Operation): void;
  /** The name of the op's results, without `#index`. */
  results(op: Operation): string;
  argument(value: Value, block: Block): string;
  block(block: Block): string;
}

interface Counts {
  results: number;
  args: number;
  hinted: number;
}

/** Most functions need no more than these, and every use of a value asks for its name. */
const FIRST_NAMES = Array.from({ length: 2048 }, (_, number) => `%${number}`);
const FIRST_ARGUMENTS = Array.from({ length: 16 }, (_, number) => `%arg${number}`);

/** `%0`, `%arg0` and `^bb0`, counted from the top of each function, as MLIR does. */
export class CountedNames implements Names {
  // An op's or an argument's number is kept in its `stamp`, negated, which no walk's mark ever equals.
  private readonly labels = new Map<Block, number>();
  /** Where the counts of an isolated op start. MLIR lets no name hide an outer one, even there. */
  private readonly starts = new Map<Operation, Counts>();
  /** The names of the results that their op's syntax names. They take no number. */
  private readonly hints = new Map<Operation, string>();

  enter(root: Operation): void {
    const start = this.starts.get(root);
    const counts = start ? { ...start } : { results: 0, args: 0, hinted: 0 };
    if (root.results.length && !start) root.stamp = -++counts.results;
    const isolated: Operation[] = [];
    this.number(root, counts, isolated);
    if (counts.results + counts.args + counts.hinted) for (const op of isolated) this.starts.set(op, counts);
  }

  results(op: Operation): string {
    if (op.stamp >= 0) return this.hints.get(op) ?? "%outside";
    return FIRST_NAMES[-op.stamp - 1] ?? `%${-op.stamp - 1}`;
  }

  argument(value: Value): string {
    if (value.stamp >= 0) return "%outside";
    return FIRST_ARGUMENTS[-value.stamp - 1] ?? `%arg${-value.stamp - 1}`;
  }

  block(block: Block): string {
    return `^bb${this.labels.get(block) ?? 0}`;
  }

  /** Numbers what `owner` holds, down to the isolated ops, which it lists. */
  private number({ regions }: Operation, counts: Counts, isolated: Operation[]): void {
    for (let i = 0; i < regions.length; i++) {
      const { blocks } = regions[i];
      for (let index = 0; index < blocks.length; index++) {
        const block = blocks[index];
        if (index > 0) this.labels.set(block, index);
        for (let j = 0; j < block.arguments.length; j++) block.arguments[j].stamp = -++counts.args;
        for (let op = block.first; op !== undefined; op = op.next) {
          const hint = op.definition.syntax?.resultName;
          if (hint) this.hints.set(op, counts.hinted++ ? `%${hint}_${counts.hinted - 2}` : `%${hint}`);
          if (op.results.length > 0) op.stamp = hint ? 0 : -++counts.results;
          if (op.has(Trait.Isolated)) isolated.push(op);
          else if (op.regions.length > 0) this.number(op, counts, isolated);
        }
      }
    }
  }
}

/** Names from the flat encoding's ids, which an op keeps through passes, so that a diff shows only the edit. */
export const STABLE_NAMES: Names = {
  enter: () => {},
  results: (op) => `%${op.id}`,
  argument: ({ index }, block) =>
    block.parent?.has(Trait.Function) && block.region?.entry === block ? `%arg${index}` : `%arg${block.id}_${index}`,
  block: (block) => `^bb${block.id}`,
};
