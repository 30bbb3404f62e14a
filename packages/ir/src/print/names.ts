/** The names under which values and blocks are printed. */

import { Trait } from "../definition.ts";
import type { Block, Operation, Value } from "../operation.ts";

export interface Names {
  /** Called before an isolated op, or the root, is printed. */
  enter(op: Operation): void;
  /** The name of the op's results, without `#index`. */
  results(op: Operation): string;
  argument(value: Value, block: Block): string;
  block(block: Block): string;
}

/** Most functions need no more than these, and every use of a value asks for its name. */
const FIRST_NAMES = Array.from({ length: 2048 }, (_, number) => `%${number}`);

/** `%0`, `%arg0` and `^bb0`, counted from the top of each function, as MLIR does. */
export class CountedNames implements Names {
  // An op's or an argument's number is kept in its `stamp`, negated, which no walk's mark ever equals.
  private readonly labels = new Map<Block, number>();
  /** Where the counts of an isolated op start. MLIR lets no name hide an outer one, even there. */
  private readonly starts = new Map<Operation, readonly [results: number, args: number, hinted: number]>();
  /** The names of the results that their op's syntax names. They take no number. */
  private readonly hints = new Map<Operation, string>();

  enter(root: Operation): void {
    let [results, args, hinted] = this.starts.get(root) ?? [0, 0, 0];
    if (root.results.length && !this.starts.has(root)) root.stamp = -++results;
    const isolated: Operation[] = [];
    const number = (owner: Operation): void => {
      for (const { blocks } of owner.regions) {
        for (let index = 0; index < blocks.length; index++) {
          const block = blocks[index];
          if (index) this.labels.set(block, index);
          for (const argument of block.arguments) argument.stamp = -++args;
          for (let op = block.first; op; op = op.next) {
            const hint = op.definition.syntax?.resultName;
            if (hint) this.hints.set(op, hinted++ ? `%${hint}_${hinted - 2}` : `%${hint}`);
            if (op.results.length) op.stamp = hint ? 0 : -++results;
            if (op.has(Trait.Isolated)) isolated.push(op);
            else if (op.regions.length) number(op);
          }
        }
      }
    };
    number(root);
    if (results + args + hinted) for (const op of isolated) this.starts.set(op, [results, args, hinted]);
  }

  results(op: Operation): string {
    if (op.stamp >= 0) return this.hints.get(op) ?? "%outside";
    return FIRST_NAMES[-op.stamp - 1] ?? `%${-op.stamp - 1}`;
  }

  argument(value: Value): string {
    return value.stamp < 0 ? `%arg${-value.stamp - 1}` : "%outside";
  }

  block(block: Block): string {
    return `^bb${this.labels.get(block) ?? 0}`;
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
