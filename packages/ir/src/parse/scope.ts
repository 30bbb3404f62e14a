/** The names of values and blocks while a function is parsed, with uses that come before their definitions. */

import { placeholderValue } from "../clone.ts";
import { Block, type Value } from "../operation.ts";
import type { Type } from "../types.ts";
import type { Scanner } from "./scanner.ts";

/** A value as it is spelled: `%name` or `%name#index`. */
export interface ValueName {
  readonly name: string | number;
  readonly index: number;
  readonly at: number;
}

interface RegionNames {
  readonly values: (string | number)[];
  readonly blocks: Map<string | number, { readonly block: Block; readonly at: number; defined: boolean }>;
}

/** One for each isolated op. */
export class Scope {
  private readonly values = new Map<string | number, readonly Value[]>();
  private readonly early = new Map<string | number, { readonly use: ValueName; readonly value: Value }[]>();
  private readonly regions: RegionNames[] = [];

  constructor(private readonly scanner: Scanner) {}

  openRegion(): void {
    this.regions.push({ values: [], blocks: new Map() });
  }

  closeRegion(): void {
    const { values, blocks } = this.region;
    this.regions.pop();
    for (const [name, { defined, at }] of blocks)
      if (!defined) this.scanner.fail(`the block ^${name} is not defined`, at);
    if (this.regions.length) for (const name of values) this.values.delete(name);
    else for (const [name, [{ use }]] of this.early) this.scanner.fail(`the value %${name} is not defined`, use.at);
  }

  define(name: string | number, at: number, values: readonly Value[]): void {
    const known = this.values.size;
    if (this.values.set(name, values).size === known) this.scanner.fail(`the value %${name} is defined twice`, at);
    if (this.regions.length > 1) this.region.values.push(name);
    const uses = this.early.size ? this.early.get(name) : undefined;
    if (!uses) return;
    for (const { use, value } of uses) value.replaceUsesWith(this.pick(values, use, value.type));
    this.early.delete(name);
  }

  resolve(use: ValueName, type: Type): Value {
    const values = this.values.get(use.name);
    if (values) return this.pick(values, use, type);
    const value = placeholderValue(type);
    const uses = this.early.get(use.name);
    if (uses) uses.push({ use, value });
    else this.early.set(use.name, [{ use, value }]);
    return value;
  }

  /** The block of this name in the current region, whether or not its label was seen yet. */
  block(name: string | number, at: number): Block {
    const { blocks } = this.region;
    const entry = blocks.get(name) ?? { block: new Block(), at, defined: false };
    blocks.set(name, entry);
    return entry.block;
  }

  defineBlock(name: string | number, at: number): Block {
    const block = this.block(name, at);
    const entry = this.region.blocks.get(name);
    if (entry?.defined !== false) this.scanner.fail(`the block ^${name} is defined twice`, at);
    entry.defined = true;
    return block;
  }

  private get region(): RegionNames {
    return this.regions[this.regions.length - 1];
  }

  private pick(values: readonly Value[], { name, index, at }: ValueName, type: Type): Value {
    const value =
      values[index] ?? this.scanner.fail(`%${name} has ${values.length} results, so there is no #${index}`, at);
    if (value.type !== type)
      this.scanner.fail(`%${name} is used as ${type.text}, but its type is ${value.type.text}`, at);
    return value;
  }
}
