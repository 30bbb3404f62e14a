/** The grammar of ops, blocks and regions. Its public methods are what an op's custom syntax is written with. */

import { type Attribute, type DictionaryAttr, NO_ATTRIBUTES } from "../attributes.ts";
import { type OpDefinition, Trait } from "../definition.ts";
import type { Location } from "../location.ts";
import { Block, Operation, Region } from "../operation.ts";
import { dialectNamed, opNamed, registeredOp } from "../registry.ts";
import type { Type } from "../types.ts";
import type { Value } from "../value.ts";
import { joinProperties, parseAttribute, parseDictionary } from "./attributes.ts";
import { Char } from "./characters.ts";
import { locationAlias, parseLocation } from "./locations.ts";
import { Mentions } from "./mentions.ts";
import { MAX_SHARED, Scanner } from "./scanner.ts";
import { Scope, type ValueName } from "./scope.ts";
import type { Source } from "./source.ts";
import { Spellings } from "./spellings.ts";
import { parseResultTypes, parseSignature, parseType } from "./types.ts";

/** What a custom syntax fills in. */
export interface OpState {
  readonly definition: OpDefinition;
  /** Where the op's name starts. */
  readonly at: number;
  /** How many results were named before the `=`. */
  readonly resultCount: number;
  location: Location;
  operands: Value[];
  types: readonly Type[];
  attributes: DictionaryAttr;
  readonly regions: Region[];
  readonly successors: Block[];
}

/** `%name: type`, for a region whose arguments are spelled before it. */
export interface RegionArgument {
  readonly name: ValueName;
  readonly type: Type;
}

/** What follows the operands of an op with no regions. */
export interface Tail {
  readonly attributes: DictionaryAttr;
  readonly inputs: readonly Type[];
  readonly results: readonly Type[];
}

const FEW_VALUES = 16;
const CHARACTERS_PER_RESULT = 64;

export class OpParser extends Scanner {
  allowUnregistered = false;
  /** Takes over the body of a top-level function: see `parseModuleLazily`. */
  deferBody: ((parseBody: () => void, region: Region) => void) | undefined = undefined;
  protected scope = new Scope(this);
  private owner: OpDefinition | undefined = undefined;
  private defaultDialect = "builtin";
  private readonly view = this.source.view;
  private readonly genericOps = new Spellings<OpDefinition>(this.view);
  private readonly tails = new Spellings<Tail>(this.view);
  private readonly customTails = new Map<number, Spellings<Tail>>();
  private readonly dictionaries = new Spellings<DictionaryAttr>(this.view);
  private readonly signatures = new Spellings<[inputs: Type[], results: Type[]]>(this.view);
  private readonly mentions = new Mentions(this);
  /** By length. An op copies its operands, so the same lists serve for all. */
  private readonly operandLists = [0, 1, 2, 3].map((length) => new Array<Value>(length));
  private laterLocations: { op: Operation; name: string; at: number }[] = [];

  constructor(source: Source) {
    super(source);
    this.tensorTypes = new Spellings(this.view);
    this.tokens = new Spellings(this.view);
    this.entries = new Spellings(this.view);
  }

  type(): Type {
    return parseType(this);
  }

  /** One or more types, separated by commas. */
  types(): Type[] {
    const types = [this.type()];
    while (this.takeChar(Char.Comma)) types.push(this.type());
    return types;
  }

  /** One type, or any number in parentheses. */
  resultTypes(): Type[] {
    return parseResultTypes(this);
  }

  /** `(type, ...) -> results`. */
  signature(): [inputs: Type[], results: Type[]] {
    return parseSignature(this);
  }

  attribute(): Attribute {
    return parseAttribute(this);
  }

  /** `{name = value}` if it comes next. */
  optionalDictionary(): DictionaryAttr {
    if (this.peek() !== Char.LeftBrace) return NO_ATTRIBUTES;
    const { codes } = this;
    const limit = Math.min(this.pos + MAX_SHARED, this.end);
    let close = this.pos;
    while (close < limit && codes[close] !== Char.RightBrace) close++;
    return this.shared(this.dictionaries, close < limit ? close + 1 : -1, parseDictionary);
  }

  /** Adds `{name = value}` to the op, if it comes next. */
  attributes(state: OpState): void {
    state.attributes = state.attributes.merged(this.optionalDictionary());
  }

  /** Adds `attributes {name = value}` to the op, if it comes next. */
  keywordAttributes(state: OpState): void {
    if (this.takeWord("attributes")) state.attributes = state.attributes.merged(parseDictionary(this));
  }

  operand(): ValueName {
    const { name, index, at } = this.mentions.pushOperand();
    this.mentions.height--;
    return { name, index, at };
  }

  /** Any number of operands, separated by commas. A comma that is followed by something else is left. */
  operands(): ValueName[] {
    const names: ValueName[] = [];
    for (let end = this.pos; ; end = this.pos) {
      if ((names.length && !this.takeChar(Char.Comma)) || this.peek() !== Char.Percent) {
        this.pos = end;
        return names;
      }
      names.push(this.operand());
    }
  }

  /** The values that `names` stand for, checked against their types. */
  resolve(names: readonly ValueName[], types: readonly Type[]): Value[] {
    return this.resolveRange(names, 0, names.length, types, new Array(names.length));
  }

  /** `%a, %b : type, type`, or nothing. */
  typedOperands(): Value[] {
    const names = this.operands();
    if (!names.length) return [];
    this.expect(":");
    return this.resolve(names, this.types());
  }

  /**
   * Finishes an op whose custom form has `names` as its operands, and after them only attributes and types. `parse`
   * reads those, unless an earlier line ended in the same way.
   */
  finish(
    state: OpState,
    names: readonly ValueName[],
    parse: (count: number, state: OpState, parser: this) => Tail,
  ): void {
    const isUsual = state.attributes.size === 0 && names.length < FEW_VALUES && state.resultCount < FEW_VALUES;
    const key = (state.definition.serial * FEW_VALUES + names.length) * FEW_VALUES + state.resultCount;
    let known = isUsual ? this.customTails.get(key) : undefined;
    if (isUsual && !known) {
      known = new Spellings(this.view);
      this.customTails.set(key, known);
    }
    this.peek();
    const { attributes, inputs, results } = this.shared(known, this.endOfTail(), () =>
      parse(names.length, state, this),
    );
    state.attributes = attributes;
    state.operands = this.resolve(names, inputs);
    state.types = results;
  }

  /** A short form calls this before it makes results that its text does not list, since a number can ask for any amount. */
  implyResults(count: number): void {
    this.countExpansion(count * CHARACTERS_PER_RESULT);
  }

  successor(): Block {
    const at = this.mark();
    this.expect("^");
    return this.scope.block(this.suffix(), at);
  }

  /** `%name: type`. Call `skipLocation` after whatever else may follow. */
  argument(): RegionArgument {
    const name = this.operand();
    this.expect(":");
    return { name, type: this.type() };
  }

  /** Block arguments keep no location. */
  skipLocation(): void {
    this.trailingLocation(undefined);
  }

  /** `{ ... }`. With `args`, the entry block has those, and no label. */
  region(args: readonly RegionArgument[] = []): Region {
    const region = new Region();
    const { owner, deferBody } = this;
    if (!deferBody || !owner || !(owner.traits & Trait.Function)) this.fillRegion(region, args, owner);
    else deferBody(() => this.fillRegion(region, args, owner), region);
    return region;
  }

  /** A generic op with no result names, as `tf_executor.island wraps` holds. */
  genericOp(): Operation {
    if (this.peek() !== Char.Quote) this.expected("an op in the generic form");
    const op = this.generic(this.source.locate(this.pos));
    this.trailingLocation(op);
    return op;
  }

  protected op(): Operation {
    const base = this.mentions.height;
    let resultCount = 0;
    if (this.peek() === Char.Percent) {
      do resultCount += this.mentions.pushResults();
      while (this.takeChar(Char.Comma));
      if (!this.takeChar(Char.Equal)) this.expected("'=' after the results");
    }
    const isGeneric = this.peek() === Char.Quote;
    const location = this.source.locate(this.pos);
    const op = isGeneric ? this.generic(location) : this.custom(location, resultCount);
    if (this.peek() === 0x6c) this.trailingLocation(op);
    const { results } = op;
    if (resultCount !== results.length && resultCount > 0) {
      this.fail(`the op has ${results.length} results, but ${resultCount} are named`, this.mentions.items[base].at);
    }
    for (let i = base, start = 0; i < this.mentions.height; i++) {
      const { name, index: count, at } = this.mentions.items[i];
      this.scope.define(name, at, count === resultCount ? results : results.slice(start, start + count));
      start += count;
    }
    this.mentions.height = base;
    return op;
  }

  /** A location's alias may be defined after the op that uses it. */
  protected resolveLocations(): void {
    for (const { op, name, at } of this.laterLocations) {
      const location = locationAlias(this, name, at);
      // A short form's implied ops share the location of the op that it spells.
      for (const sharer of [op.parent, op.next]) if (sharer?.location === op.location) sharer.location = location;
      op.location = location;
    }
    this.laterLocations = [];
  }

  private resolveRange(
    names: readonly ValueName[],
    start: number,
    end: number,
    types: readonly Type[],
    values: Value[],
  ): Value[] {
    const count = end - start;
    if (count !== types.length)
      this.fail(`there are ${count} operands, but ${types.length} types`, count ? names[start].at : this.pos);
    for (let i = 0; i < count; i++) values[i] = this.scope.resolve(names[start + i], types[i]);
    return values;
  }

  private trailingLocation(op: Operation | undefined): void {
    if (!this.takeWord("loc")) return;
    this.expect("(");
    const at = this.mark();
    if (this.takeChar(Char.Hash)) {
      const name = `#${this.suffix()}`;
      if (op) this.laterLocations.push({ op, name, at });
    } else {
      const location = parseLocation(this);
      if (op) op.location = location;
    }
    this.expect(")");
  }

  private generic(location: Location): Operation {
    const definition = this.genericName();
    if (!this.takeChar(Char.LeftParen)) this.expected("'(' and the operands");
    const base = this.mentions.height;
    if (!this.takeChar(Char.RightParen)) {
      do this.mentions.pushOperand();
      while (this.takeChar(Char.Comma));
      if (!this.takeChar(Char.RightParen)) this.expected("',' or ')'");
    }
    const successors = this.takeChar(Char.LeftSquare) ? this.successors() : undefined;

    // Models repeat the same attributes and types on line after line, so those ops share one tail.
    const start = this.pos;
    const end = this.endOfTail();
    const isShareable = this.isShareable(start, end);
    let tail = isShareable ? this.tails.get(start, end) : undefined;
    let regions: Region[] | undefined;
    if (tail !== undefined) this.pos = end;
    else {
      const properties = this.takeChar(Char.Less) ? this.properties() : NO_ATTRIBUTES;
      if (this.takeChar(Char.LeftParen)) regions = this.regions(definition);
      tail = this.tail(properties);
      if (isShareable && !regions && this.pos === end) this.tails.add(start, end, tail);
    }
    const count = this.mentions.height - base;
    const list = count < this.operandLists.length ? this.operandLists[count] : new Array<Value>(count);
    const operands = this.resolveRange(this.mentions.items, base, this.mentions.height, tail.inputs, list);
    this.mentions.height = base;
    return new Operation(definition, operands, tail.results, tail.attributes, location, regions, successors);
  }

  // A function that holds a closure allocates its context at every call, so `generic` has these two apart.
  private successors(): Block[] {
    return this.list("]", () => this.successor());
  }

  private regions(owner: OpDefinition): Region[] {
    return this.inside(owner, () => this.list(")", () => this.region()));
  }

  private tail(properties: DictionaryAttr): Tail {
    const attributes = joinProperties(this, properties, this.optionalDictionary());
    if (!this.takeChar(Char.Colon)) this.expected("':' and the op's type");
    const signature = this.shared(this.signatures, this.endOfTail(), parseSignature);
    return { attributes, inputs: signature[0], results: signature[1] };
  }

  /** Where the line ends, or its location starts. */
  private endOfTail(): number {
    const { codes, pos } = this;
    let end = this.source.lineEndAt(pos);
    if (codes[end - 1] === 0x0d) end--;
    if (codes[end - 1] !== Char.RightParen || !this.isShareable(pos, end)) return end;
    const location = this.source.slice(pos, end).indexOf(" loc(");
    return location < 0 ? end : pos + location;
  }

  private properties(): DictionaryAttr {
    const properties = parseDictionary(this);
    this.expect(">");
    return properties;
  }

  private genericName(): OpDefinition {
    const at = this.pos;
    this.skipString();
    const end = this.pos;
    return this.genericOps.get(at, end) ?? this.newGenericName(at, end);
  }

  private newGenericName(at: number, end: number): OpDefinition {
    this.pos = at;
    const name = this.string();
    if (!/^[!#-[\]-~]+$/.test(name)) this.fail("an op's name must be printable ASCII with no spaces", at);
    const definition = opNamed(name);
    if (!definition.isRegistered) {
      const dialect = dialectNamed(definition.dialect);
      if (!dialect?.allowsUnknownOps && !this.allowUnregistered) {
        const cause = dialect
          ? `the ${dialect.name} dialect has no op '${name}'`
          : `'${name}' is of an unknown dialect`;
        this.fail(cause, at, "unknown-op", "With `passmill opt`, pass --allow-unregistered-dialect.");
      }
    }
    return this.isShareable(at, end) ? this.genericOps.add(at, end, definition) : definition;
  }

  private custom(location: Location, resultCount: number): Operation {
    const at = this.pos;
    const name = this.word("an op");
    const definition = name.includes(".")
      ? registeredOp(name)
      : (registeredOp(`${this.defaultDialect}.${name}`) ?? registeredOp(`builtin.${name}`));
    const syntax = definition?.syntax;
    if (!definition || !syntax) {
      this.fail(`no op is spelled '${name}'`, at, "unknown-op", `Write it in the generic form: "${name}"(...) : ...`);
    }
    const state: OpState = {
      definition,
      at,
      resultCount,
      location,
      operands: [],
      types: [],
      attributes: NO_ATTRIBUTES,
      regions: [],
      successors: [],
    };
    this.inside(definition, () => syntax.parse(this, state));
    const { operands, types, attributes, regions, successors } = state;
    return new Operation(definition, operands, types, attributes, state.location, regions, successors);
  }

  private inside<T>(definition: OpDefinition, parse: () => T): T {
    const { owner } = this;
    this.owner = definition;
    const parsed = parse();
    this.owner = owner;
    return parsed;
  }

  private fillRegion(region: Region, args: readonly RegionArgument[], owner: OpDefinition | undefined): void {
    const { scope, defaultDialect, deferBody } = this;
    this.expect("{");
    this.enter();
    if (owner && owner.traits & Trait.Isolated) this.scope = new Scope(this);
    // MLIR resets this inside every op. Keeping the outer one reads all that MLIR reads.
    this.defaultDialect = owner?.syntax?.defaultDialect ?? defaultDialect;
    if (!owner || !(owner.traits & Trait.SymbolTable)) this.deferBody = undefined;
    this.scope.openRegion();
    const next = this.peek();
    if (args.length && next === Char.Caret) this.fail("a region whose arguments are named cannot start with a label");
    if (args.length || (next !== Char.Caret && next !== Char.RightBrace))
      this.fillBlock(region.append(new Block()), args);
    while (this.peek() === Char.Caret) this.labelledBlock(region);
    if (!this.takeChar(Char.RightBrace)) this.expected("'}'");
    this.scope.closeRegion();
    this.leave();
    this.scope = scope;
    this.defaultDialect = defaultDialect;
    this.deferBody = deferBody;
  }

  private labelledBlock(region: Region): void {
    const at = this.pos++;
    const block = region.append(this.scope.defineBlock(this.suffix(), at));
    const argument = (): RegionArgument => {
      const parsed = this.argument();
      this.skipLocation();
      return parsed;
    };
    const args = this.take("(") ? this.list(")", argument) : [];
    this.expect(":");
    this.fillBlock(block, args);
  }

  private fillBlock(block: Block, args: readonly RegionArgument[]): void {
    for (const { name, type } of args) this.scope.define(name.name, name.at, [block.addArgument(type)]);
    for (let next = this.peek(); next !== Char.Caret && next !== Char.RightBrace && next >= 0; next = this.peek()) {
      block.insert(this.op());
    }
  }
}
