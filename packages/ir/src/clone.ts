import { Block, Operation, Region } from "./operation.ts";
import type { Value } from "./value.ts";

/** Copies IR. Seed `values` to substitute them; afterwards it maps each original value to its copy. */
export class Cloner {
  readonly values = new Map<Value, Value>();
  private readonly blocks = new Map<Block, Block>();
  /** Copies with an operand that was not mapped, which in a region of several blocks may be defined further on. */
  private unresolved: Operation[] = [];

  lookup(value: Value): Value {
    return this.values.get(value) ?? value;
  }

  /** A deep copy, in no block. */
  op(original: Operation): Operation {
    const copy = this.copyOp(original);
    this.resolve();
    return copy;
  }

  /** A deep copy that belongs to no op. */
  region(original: Region): Region {
    const copy = this.copyRegion(original);
    this.resolve();
    return copy;
  }

  private copyOp(original: Operation): Operation {
    let resolved = true;
    const operands = original.operands.map((value) => {
      const mapped = this.values.get(value);
      if (!mapped) resolved = false;
      return mapped ?? value;
    });
    const { regions, successors, results } = original;
    const copy = new Operation(
      original.definition,
      operands,
      results.map((result) => result.type),
      original.attributes,
      original.location,
      regions.length ? regions.map((region) => this.copyRegion(region)) : undefined,
      successors.length ? successors.map((block) => this.blocks.get(block) ?? block) : undefined,
    );
    for (let i = 0; i < results.length; i++) this.values.set(results[i], copy.results[i]);
    if (!resolved) this.unresolved.push(copy);
    return copy;
  }

  private copyRegion(original: Region): Region {
    const copy = new Region();
    for (const block of original.blocks) {
      const twin = copy.append(new Block());
      this.blocks.set(block, twin);
      for (const argument of block.arguments) this.values.set(argument, twin.addArgument(argument.type));
    }
    original.blocks.forEach((block, index) => {
      for (let op = block.first; op; op = op.next) copy.blocks[index].insert(this.copyOp(op));
    });
    return copy;
  }

  private resolve(): void {
    for (const op of this.unresolved) {
      if (op.block) for (const [index, value] of op.operands.entries()) op.setOperand(index, this.lookup(value));
    }
    this.unresolved = [];
  }
}
