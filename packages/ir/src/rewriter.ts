/** Builds and replaces ops at an insertion point, passing on locations and telling a listener what changed. */

import type { DictionaryAttr } from "./attributes.ts";
import { Cloner } from "./clone.ts";
import type { OpDefinition } from "./definition.ts";
import { inferTypes } from "./knowledge.ts";
import { NONE } from "./lists.ts";
import { type Location, UNKNOWN_LOCATION } from "./location.ts";
import { Block, Operation, Region } from "./operation.ts";
import { dialectNamed } from "./registry.ts";
import type { Type } from "./types.ts";
import type { Value } from "./value.ts";

/** How a worklist driver learns of changes. */
export interface RewriteListener {
  inserted(op: Operation): void;
  /** Called before the op is erased, while it still has its operands. */
  erasing(op: Operation): void;
  /** Called before the value's uses move to another. */
  replacing(value: Value): void;
}

export class Rewriter {
  location: Location = UNKNOWN_LOCATION;
  block: Block | undefined = undefined;
  /** New ops go before this one, or at the end of `block`. */
  anchor: Operation | undefined = undefined;

  constructor(public listener?: RewriteListener) {}

  /** New ops go before `op` and take its location. */
  before(op: Operation): this {
    this.location = op.location;
    return this.at(op.block, op);
  }

  /** New ops go after `op`, in the order in which they are made, and take its location. */
  after(op: Operation): this {
    this.location = op.location;
    return this.at(op.block, op.next);
  }

  atStart(block: Block): this {
    return this.at(block, block.first);
  }

  atEnd(block: Block): this {
    return this.at(block, undefined);
  }

  at(block: Block | undefined, anchor: Operation | undefined): this {
    this.block = block;
    this.anchor = anchor;
    return this;
  }

  /** Puts a new or existing op at the insertion point. */
  insert(op: Operation): Operation {
    if (!this.block) throw new Error("the rewriter has no insertion point");
    if (op === this.anchor) this.anchor = op.next;
    else this.block.insert(op, this.anchor);
    this.listener?.inserted(op);
    return op;
  }

  /** Builds an op from named operands and attributes. Without `types`, its shape rule gives them. */
  create<Input>(
    definition: OpDefinition<unknown, Input>,
    input: NoInfer<Input>,
    types?: readonly Type[],
    regions?: readonly Region[],
  ): Operation {
    const { operands, attributes } = definition.encode(input);
    return this.createRaw(definition, operands, types, attributes, regions);
  }

  /** `create`, for an op with one result. */
  value<Input>(definition: OpDefinition<unknown, Input>, input: NoInfer<Input>, type?: Type): Value {
    return this.create(definition, input, type && [type]).result;
  }

  /** Builds an op from its parts. Without `types`, its shape rule gives them. */
  createRaw(
    definition: OpDefinition,
    operands: readonly Value[],
    types: readonly Type[] | undefined,
    attributes?: DictionaryAttr,
    regions?: readonly Region[],
  ): Operation {
    const op = new Operation(definition, operands, types ?? NONE, attributes, this.location, regions);
    if (!types && definition.spec?.results !== 0) {
      try {
        const inferred = inferTypes(op) ?? [undefined];
        for (let i = 0; i < inferred.length; i++) {
          const type = inferred[i];
          if (!type) throw new Error(`the result types of ${definition.name} must be given`);
          op.addResult(type);
        }
      } catch (error) {
        op.erase();
        throw error;
      }
    }
    return this.insert(op);
  }

  /** A region of one block, which `fill` builds with this rewriter. */
  region(argumentTypes: readonly Type[], fill: (args: readonly Value[]) => void): Region {
    const body = new Block(argumentTypes);
    const { block, anchor, location } = this;
    this.atEnd(body);
    try {
      fill(body.arguments);
    } finally {
      this.at(block, anchor).location = location;
    }
    return new Region(body);
  }

  clone(op: Operation, cloner: Cloner = new Cloner()): Operation {
    return this.insert(cloner.op(op));
  }

  /** `value` with a compatible type, through the cast of `dialect` if it has another now. */
  cast(dialect: string, value: Value, type: Type): Value {
    if (value.type === type) return value;
    const cast = dialectNamed(dialect)?.cast;
    if (!cast) throw new Error(`the ${dialect} dialect cannot cast ${value.type.text} to ${type.text}`);
    return cast(this, value, type);
  }

  replaceUses(value: Value, replacement: Value): void {
    if (value === replacement) return;
    this.listener?.replacing(value);
    value.replaceUsesWith(replacement);
  }

  /** Gives each result's uses to a value, and erases the op. */
  replace(op: Operation, values: readonly Value[]): void {
    const { results } = op;
    if (values.length !== results.length) {
      throw new Error(`${op.name} has ${results.length} results, but was replaced by ${values.length} values`);
    }
    for (let i = 0; i < results.length; i++) this.replaceUses(results[i], values[i]);
    this.erase(op);
  }

  erase(op: Operation): void {
    if (!op.isUnused) throw new Error(`${op.name} was erased while in use`);
    if (this.anchor === op) this.anchor = op.next;
    this.listener?.erasing(op);
    op.erase();
  }

  /**
   * Moves the ops of `block` to the insertion point, with `args` in place of its arguments. Its terminator is
   * erased, and what that yielded is returned.
   */
  splice(block: Block, args: readonly Value[] = []): Value[] {
    for (const argument of block.arguments) this.replaceUses(argument, args[argument.index]);
    const { terminator } = block;
    const yielded = [...terminator.operands];
    this.erase(terminator);
    while (block.first) this.insert(block.first);
    return yielded;
  }
}
