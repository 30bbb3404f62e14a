/** Which blocks of a region dominate which (Cooper, Harvey and Kennedy's iteration). */

import type { Block, Region } from "./operation.ts";

export class BlockDominance {
  /** Each reachable block's number in post-order, so that a dominator has a higher one. */
  private readonly numbers = new Map<Block, number>();
  private readonly dominators: number[] = [];
  /** The blocks that one dominates have the `sizes[n]` places from `places[n]` on. */
  private readonly sizes: number[];
  private readonly places: number[];

  constructor(region: Region) {
    const order = postOrder(region.entry);
    for (const [number, block] of order.entries()) this.numbers.set(block, number);
    const predecessors = order.map((): number[] => []);
    for (const [number, block] of order.entries()) {
      for (const successor of block.last?.successors ?? []) predecessors[this.numbers.get(successor) ?? 0].push(number);
    }
    const { dominators } = this;
    const entry = order.length - 1;
    dominators.length = order.length;
    dominators.fill(-1)[entry] = entry;
    for (let changed = true; changed; ) {
      changed = false;
      for (let number = entry - 1; number >= 0; number--) {
        const common = predecessors[number].filter((it) => dominators[it] >= 0).reduce((a, b) => this.common(a, b));
        changed ||= common !== dominators[number];
        dominators[number] = common;
      }
    }
    this.sizes = order.map(() => 1);
    this.places = order.map(() => 0);
    const { sizes, places } = this;
    // First each block's place is counted from its dominator's, and then from the entry's.
    for (let number = 0; number < entry; number++) {
      places[number] = sizes[dominators[number]];
      sizes[dominators[number]] += sizes[number];
    }
    for (let number = entry - 1; number >= 0; number--) places[number] += places[dominators[number]];
  }

  /** Every block dominates one that cannot be reached. */
  dominates(a: Block, b: Block): boolean {
    const [above, below] = [this.numbers.get(a), this.numbers.get(b)];
    if (below === undefined || above === undefined) return below === undefined;
    const offset = this.places[below] - this.places[above];
    return offset >= 0 && offset < this.sizes[above];
  }

  private common(first: number, second: number): number {
    let [a, b] = [first, second];
    while (a !== b) {
      if (a < b) a = this.dominators[a];
      else b = this.dominators[b];
    }
    return a;
  }
}

function postOrder(entry: Block): Block[] {
  const order: Block[] = [];
  const seen = new Set([entry]);
  const path = [{ block: entry, next: 0 }];
  while (path.length) {
    const frame = path[path.length - 1];
    const successor = frame.block.last?.successors[frame.next++];
    if (!successor) {
      order.push(frame.block);
      path.pop();
    } else if (!seen.has(successor)) {
      seen.add(successor);
      path.push({ block: successor, next: 0 });
    }
  }
  return order;
}
