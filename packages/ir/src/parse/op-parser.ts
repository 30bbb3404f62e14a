/** The grammar of ops, blocks and regions. Its public methods are what an op's custom syntax is written with. */

import { type Attribute, type DictionaryAttr, NO_ATTRIBUTES } from "../attributes.ts";
import { type OpDefinition, Trait } from "../definition.ts";
import type { Location } from "../location.ts";
import { Block, Operation, Region, type Value } from "../operation.ts";
import { dialectNamed, opNamed, registeredOp } from "../registry.ts";
import type { Type } from "../types.ts";
import { joinProperties, parseAttribute, parseDictionary } from "./attributes.ts";
import { locationAlias, parseLocation } from "./locations.ts";
import { Char, Scanner } from "./scanner.ts";
import { Scope, type ValueName } from "./scope.ts";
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

/** What follows the operands of a generic op with no regions. */
interface Tail {
  readonly line: string;
  readonly attributes: DictionaryAttr;
  readonly inputs: readonly Type[];
  readonly results: readonly Type[];
}

const MAX_SHARED_TAIL = 4096;
const NO_NAMES: ValueName[] = [];
const RECENT_TAILS = 509;
const CHARACTERS_PER_RESULT = 64;

export class OpParser extends Scanner {
  allowUnregistered = false;
  /** Takes over the body of a top-level function: see `parseModuleLazily`. */
  deferBody: ((parseBody: () => void, region: Region) => void) | undefined = undefined;
  protected scope = new Scope(this);
  private owner: OpDefinition | undefined = undefined;
  private defaultDialect = "builtin";
  private readonly tails = new Map<string, Tail>();
  /** In front of `tails`, by op and length: comparing a line costs a fifth of hashing it. */
  private readonly recentTails = new Array<Tail | undefined>(RECENT_TAILS).fill(undefined);
  private readonly dictionaries = new Map<string, DictionaryAttr>();
  private readonly genericOps = new Map<string, OpDefinition>();
  private laterLocations: { op: Operation; name: string; at: number }[] = [];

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
    // Functions repeat their arguments' attributes, as ops do their tails.
    const { pos: start, expanded } = this;
    const end = this.text.indexOf("}", start) + 1;
    const spelling =
      end - start > MAX_SHARED_TAIL || this.source.hasGapIn(start, end) ? "" : this.text.slice(start, end);
    let dictionary = this.dictionaries.get(spelling);
    if (dictionary) this.pos = end;
    else {
      dictionary = parseDictionary(this);
      if (spelling && this.pos === end && this.expanded === expanded) this.dictionaries.set(spelling, dictionary);
    }
    return dictionary;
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
    if (this.peek() !== Char.Percent) this.expected("a value such as %0");
    const at = this.pos++;
    const name = this.suffix();
    if (this.text.charCodeAt(this.pos) !== Char.Hash) return { name, index: 0, at };
    this.pos++;
    const index = this.suffix();
    return typeof index === "number" ? { name, index, at } : this.fail("expected a result's number after '#'", at);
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
    if (names.length !== types.length) {
      this.fail(`there are ${names.length} operands, but ${types.length} types`, names[0]?.at ?? this.pos);
    }
    const values = new Array<Value>(names.length);
    for (let i = 0; i < names.length; i++) values[i] = this.scope.resolve(names[i], types[i]);
    return values;
  }

  /** `%a, %b : type, type`, or nothing. */
  typedOperands(): Value[] {
    const names = this.operands();
    if (!names.length) return [];
    this.expect(":");
    return this.resolve(names, this.types());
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
    // Most ops name one group of results, so the first is kept out of the list.
    let first: ValueName | undefined;
    let others: ValueName[] | undefined;
    let resultCount = 0;
    if (this.peek() === Char.Percent) {
      first = this.resultGroup();
      resultCount = first.index;
      while (this.takeChar(Char.Comma)) {
        others ??= [];
        resultCount += others[others.push(this.resultGroup()) - 1].index;
      }
      if (!this.takeChar(Char.Equal)) this.expected("'=' after the results");
    }
    const isGeneric = this.peek() === Char.Quote;
    const location = this.source.locate(this.pos);
    const op = isGeneric ? this.generic(location) : this.custom(location, resultCount);
    this.trailingLocation(op);
    if (!first) return op;
    const { results } = op;
    if (resultCount !== results.length) {
      this.fail(`the op has ${results.length} results, but ${resultCount} are named`, first.at);
    }
    if (!others) this.scope.define(first.name, first.at, results);
    else {
      let start = 0;
      for (const { name, index: count, at } of [first, ...others]) {
        this.scope.define(name, at, results.slice(start, start + count));
        start += count;
      }
    }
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

  /** `%name` or `%name:count`, with the count as its index. */
  private resultGroup(): ValueName {
    if (this.peek() !== Char.Percent) this.expected("a result such as %0");
    const at = this.pos++;
    const name = this.suffix();
    const count = this.takeChar(Char.Colon) ? this.integer() : 1;
    return count > 0 ? { name, index: count, at } : this.fail("a group of results cannot be empty", at);
  }

  private trailingLocation(op: Operation | undefined): void {
    if (this.peek() !== 0x6c || !this.takeWord("loc")) return;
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
    // An array that starts empty grows to 17 slots at its first push, and most ops have one or two operands.
    let names = NO_NAMES;
    if (!this.takeChar(Char.RightParen)) {
      const first = this.operand();
      names = this.takeChar(Char.Comma) ? [first, this.operand()] : [first];
      while (this.takeChar(Char.Comma)) names.push(this.operand());
      if (!this.takeChar(Char.RightParen)) this.expected("',' or ')'");
    }
    const successors = this.takeChar(Char.LeftSquare) ? this.list("]", () => this.successor()) : undefined;

    // Models repeat the same attributes and types on line after line. Looking the rest of the line up is several
    // times quicker than parsing it, and lets those ops share one dictionary.
    const start = this.pos;
    const line = this.restOfLine();
    const slot = (definition.serial * 61 + line.length) % RECENT_TAILS;
    let tail = this.recentTails[slot];
    if (tail?.line !== line) tail = this.tails.get(line);
    let regions: Region[] | undefined;
    let isShared = true;
    if (tail) this.pos += line.length;
    else {
      const properties = this.takeChar(Char.Less) ? this.properties() : NO_ATTRIBUTES;
      if (this.takeChar(Char.LeftParen)) regions = this.inside(definition, () => this.list(")", () => this.region()));
      const attributes = joinProperties(this, properties, this.optionalDictionary());
      if (!this.takeChar(Char.Colon)) this.expected("':' and the op's type");
      const [inputs, results] = parseSignature(this);
      tail = { line, attributes, inputs, results };
      if (!regions && this.pos === start + line.length) this.tails.set(line, tail);
      else isShared = false;
    }
    if (isShared) this.recentTails[slot] = tail;
    const operands = this.resolve(names, tail.inputs);
    return new Operation(definition, operands, tail.results, tail.attributes, location, regions, successors);
  }

  private restOfLine(): string {
    let end = this.source.lineEndAt(this.pos);
    if (end - this.pos > MAX_SHARED_TAIL) return "";
    if (this.text.charCodeAt(end - 1) === 0x0d) end--;
    const line = this.text.slice(this.pos, end);
    // Two literals with the same text can stand for different weights, since their digits were left out.
    if (this.source.hasGapIn(this.pos, end)) return "";
    const location = this.text.charCodeAt(end - 1) === Char.RightParen ? line.indexOf(" loc(") : -1;
    return location < 0 ? line : line.slice(0, location);
  }

  private properties(): DictionaryAttr {
    const properties = parseDictionary(this);
    this.expect(">");
    return properties;
  }

  private genericName(): OpDefinition {
    const at = this.pos;
    const end = this.text.indexOf('"', at + 1);
    const known = this.genericOps.get(this.text.slice(at + 1, end));
    if (known) {
      this.pos = end + 1;
      return known;
    }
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
    this.genericOps.set(name, definition);
    return definition;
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
