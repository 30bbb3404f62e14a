/** Keeps one of each constant, at the start of its function. */

import { type Block, type Operation, type Rewriter, Trait } from "@passmill/ir";
import { AttributeNumbers } from "./attribute-numbers.ts";

interface Pool {
  readonly constants: Map<string, Operation>;
  /** The ops of the block up to this one are pooled constants. */
  last: Operation | undefined;
}

export class ConstantPools {
  private readonly pools = new Map<Block, Pool>();
  private readonly numbers = new AttributeNumbers();

  /** Hoists the constant, or replaces it with its like and says so. */
  share(op: Operation, rewriter: Rewriter): boolean {
    const home = homeOf(op);
    if (!home) return false;
    const pool = this.pools.get(home) ?? { constants: new Map(), last: undefined };
    this.pools.set(home, pool);
    const key = `${op.definition.serial} ${op.result.type.serial} ${this.numbers.of(op.attributes)}`;
    const twin = pool.constants.get(key);
    if (twin === op) return false;
    if (twin?.block === home) {
      rewriter.replace(op, twin.results);
      return true;
    }
    home.insert(op, pool.last?.block === home ? pool.last.next : home.first);
    pool.constants.set(key, op);
    pool.last = op;
    return false;
  }

  /** Call before any constant is erased. */
  erasing(op: Operation): void {
    const pool = op.block && this.pools.get(op.block);
    if (pool?.last === op) pool.last = op.previous;
  }
}

/** Constants leave branches and loops. Any other region, such as an island or a reducer, keeps its own. */
function homeOf(constant: Operation): Block | undefined {
  let op = constant;
  for (let { parent } = op; parent && !parent.has(Trait.Isolated); { parent } = op) {
    const kind = parent.definition.flow?.kind;
    if (kind !== "branch" && kind !== "loop") break;
    op = parent;
  }
  return op.block?.region?.entry;
}
