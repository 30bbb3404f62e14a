/** The names of values and blocks while a function is parsed, with uses that come before their definitions. */

import { Block } from "../operation.ts";
import type { Type } from "../types.ts";
import { placeholderValue, type Value } from "../value.ts";
import type { Scanner } from "./scanner.ts";

/** One for each spelling after `%` in a source. It holds what it stands for, so that a use looks up nothing more. */
export class Name {
  /** The only scope in which `values` counts. */
  scope: Scope | undefined = undefined;
  values: readonly Value[] = [];

  constructor(readonly text: string) {}
}

/** A value as it is spelled: `%name` or `%name#index`. */
export interface ValueName {
  readonly name: Name;
  readonly index: number;
  readonly at: number;
}

interface RegionNames {
  /** The names that it defines, unless it is the scope's outermost. */
  readonly defined: Name[];
  blocks: Map<string, { readonly block: Block; readonly at: number; defined: boolean }> | undefined;
}

/** One for each isolated op. */
export class Scope {
  private early: Map<Name, { readonly use: ValueName; readonly value: Value }[]> | undefined = undefined;
  /** The meanings in enclosing scopes of the names that this one reuses. */
  private readonly hidden: { name: Name; scope: Scope; values: readonly Value[] }[] = [];
  private readonly regions: RegionNames[] = [];

  constructor(private readonly scanner: Scanner) {}

  openRegion(): void {
    this.regions.push({ defined: [], blocks: undefined });
  }

  closeRegion(): void {
    const { defined, blocks } = this.region;
    this.regions.pop();
    for (const [name, block] of blocks ?? [])
      if (!block.defined) this.scanner.fail(`the block ^${name} is not defined`, block.at);
    for (const name of defined) name.scope = undefined;
    if (this.regions.length) return;
    for (const [{ text }, [{ use }]] of this.early ?? [])
      this.scanner.fail(`the value %${text} is not defined`, use.at);
    for (const { name, scope, values } of this.hidden) {
      name.scope = scope;
      name.values = values;
    }
  }

  define(name: Name, at: number, values: readonly Value[]): void {
    const { scope } = name;
    if (scope === this) this.scanner.fail(`the value %${name.text} is defined twice`, at);
    if (scope !== undefined && scope.regions.length > 0) this.hidden.push({ name, scope, values: name.values });
    name.scope = this;
    name.values = values;
    if (this.regions.length > 1) this.region.defined.push(name);
    const uses = this.early?.get(name);
    if (uses === undefined) return;
    for (const { use, value } of uses) value.replaceUsesWith(this.pick(use, value.type));
    this.early?.delete(name);
  }

  /** Keeps no reference to `use`. */
  resolve(use: ValueName, type: Type): Value {
    if (use.name.scope === this) return this.pick(use, type);
    const early = { use: { ...use }, value: placeholderValue(type) };
    this.early ??= new Map();
    const uses = this.early.get(use.name);
    if (uses) uses.push(early);
    else this.early.set(use.name, [early]);
    return early.value;
  }

  /** The block of this name in the current region, whether or not its label was seen yet. */
  block(name: string, at: number): Block {
    this.region.blocks ??= new Map();
    const entry = this.region.blocks.get(name) ?? { block: new Block(), at, defined: false };
    this.region.blocks.set(name, entry);
    return entry.block;
  }

  defineBlock(name: string, at: number): Block {
    const block = this.block(name, at);
    const entry = this.region.blocks?.get(name);
    if (entry?.defined !== false) this.scanner.fail(`the block ^${name} is defined twice`, at);
    entry.defined = true;
    return block;
  }

  private get region(): RegionNames {
    return this.regions[this.regions.length - 1];
  }

  private pick({ name: { text, values }, index, at }: ValueName, type: Type): Value {
    if (index >= values.length)
      this.scanner.fail(`%${text} has ${values.length} results, so there is no #${index}`, at);
    const value = values[index];
    if (value.type !== type)
      this.scanner.fail(`%${text} is used as ${type.text}, but its type is ${value.type.text}`, at);
    return value;
  }
}
