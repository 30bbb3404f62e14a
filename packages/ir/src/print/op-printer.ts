/** Prints ops, blocks and regions. Its public methods are what an op's custom syntax is written with. */

import type { Attribute, DictionaryAttr, NamedAttribute } from "../attributes.ts";
import { FILE_METADATA } from "../builtin.ts";
import { Trait } from "../definition.ts";
import { locationText } from "../location.ts";
import { Lookalikes } from "../lookalikes.ts";
import type { Block, Operation, Region } from "../operation.ts";
import { nameText } from "../strings.ts";
import type { Value } from "../value.ts";
import { CountedNames, type Names, STABLE_NAMES } from "./names.ts";
import { Output } from "./output.ts";
import { type Sink, StringSink } from "./sink.ts";

export interface PrintOptions {
  /** Use no custom syntax. */
  readonly generic?: boolean;
  readonly locations?: boolean;
  /** Leave out the elements of constants that have more than this many and are not splats. */
  readonly elideAbove?: number;
  /** Name values by their stable ids. Only for IR that was decoded from the flat encoding. */
  readonly stableNames?: boolean;
  /** The nesting level of the first op, for text that will stand inside a module. */
  readonly depth?: number;
}

export interface RegionOptions {
  /** False when the syntax has already named the entry block's arguments. */
  readonly entryArguments?: boolean;
  /** The block whose arguments lend their names to the entry block's. */
  readonly namedAs?: Block;
}

/** Streams the op, and a final line break, to `sink`. */
export function printTo(sink: Sink, op: Operation, options: PrintOptions = {}): void {
  new OpPrinter(sink, options).root(op);
}

export function printToString(op: Operation, options: PrintOptions = {}): string {
  const sink = new StringSink();
  printTo(sink, op, options);
  return sink.toString();
}

/** The generic form of an op with no regions, successors or weights, before and after its operands. */
interface Spelled {
  readonly op: Operation;
  head: Uint8Array | undefined;
  tail: Uint8Array | undefined;
}

export class OpPrinter {
  private readonly out: Output;
  private indent: string;
  private defaultDialect = "builtin";
  private readonly names: Names;
  private readonly elideAbove: number;
  private readonly spelled = new Lookalikes<Spelled>();
  private readonly finished = new Lookalikes<{ readonly op: Operation; tail: Uint8Array | undefined }>();
  private readonly lenders = new Map<Block, Block>();

  constructor(
    private readonly sink: Sink,
    private readonly options: PrintOptions,
  ) {
    this.out = new Output(sink);
    this.names = options.stableNames ? STABLE_NAMES : new CountedNames();
    this.elideAbove = options.elideAbove ?? Number.POSITIVE_INFINITY;
    this.indent = "  ".repeat(options.depth ?? 0);
  }

  get showsLocations(): boolean {
    return this.options.locations ?? false;
  }

  root(op: Operation): void {
    if (!op.has(Trait.Isolated)) this.names.enter(op);
    this.write(this.indent).op(op);
    const metadata = op.attributes.get(FILE_METADATA);
    this.write(metadata?.kind === "opaque" ? `\n{-# ${metadata.body} #-}\n` : "\n");
    this.out.close();
    this.spelled.clear();
    this.finished.clear();
  }

  write(text: string): this {
    this.out.text(text);
    return this;
  }

  /** A line break, and the current op's indentation. */
  newline(): this {
    return this.write("\n").write(this.indent);
  }

  symbol(name: string): this {
    return this.write("@").write(nameText(name));
  }

  /** `%0` or `%0#1`. */
  name(value: Value): string {
    const { op, argumentOf } = value;
    if (!op) {
      const block = argumentOf && (this.lenders.get(argumentOf) ?? argumentOf);
      return block ? this.names.argument(block.arguments[value.index] ?? value, block) : "%undefined";
    }
    return op.results.length === 1 ? this.names.results(op) : `${this.names.results(op)}#${value.index}`;
  }

  /** `%0, %1`. */
  values(values: readonly Value[]): this {
    for (let i = 0; i < values.length; i++) {
      if (i > 0) this.out.comma();
      this.out.text(this.name(values[i]));
    }
    return this;
  }

  /** `type, type`. */
  typesOf(values: readonly Value[]): this {
    for (let i = 0; i < values.length; i++) {
      if (i > 0) this.out.comma();
      this.out.text(values[i].type.text);
    }
    return this;
  }

  /** ` %0, %1 : type, type`, or nothing. */
  typedOperands(values: readonly Value[]): this {
    return values.length ? this.write(" ").values(values).write(" : ").typesOf(values) : this;
  }

  /** `(type, type) -> type`. */
  signature({ operands, results }: Operation): this {
    this.write("(").typesOf(operands);
    if (results.length === 1 && results[0].type.kind !== "function") return this.write(") -> ").typesOf(results);
    return this.write(") -> (").typesOf(results).write(")");
  }

  successor(block: Block): this {
    return this.write(this.names.block(block));
  }

  attribute(attribute: Attribute): this {
    if (attribute.kind === "dictionary") return this.dictionary(attribute);
    if (!this.needsCare(attribute)) return this.write(attribute.text);
    return this.carefulAttribute(attribute);
  }

  private carefulAttribute(attribute: Attribute): this {
    switch (attribute.kind) {
      case "dense":
        if (attribute.count > this.elideAbove) this.write("dense_resource<__elided__>");
        else if (attribute.handle) {
          this.write('dense<"0x').out.flush();
          this.sink.weights(attribute.handle);
          this.write('">');
        }
        return this.write(` : ${attribute.type.text}`);
      case "array":
        return this.write("[")
          .separated(attribute.elements, (element) => this.attribute(element))
          .write("]");
      case "dialect":
        return this.write(`#${attribute.name}<`)
          .separated(attribute.parameters, (it) => this.attribute(it))
          .write(">");
      default:
        return this.write(attribute.text);
    }
  }

  /** Calls `print` for each item, with commas between. */
  separated<T>(items: readonly T[], print: (item: T, index: number) => void): this {
    for (let i = 0; i < items.length; i++) {
      if (i > 0) this.out.comma();
      print(items[i], i);
    }
    return this;
  }

  /** ` {name = value}` for the attributes that the syntax has not spelled, or nothing. */
  attributes(op: Operation, spelled: readonly string[] = [], keyword = " "): this {
    if (op.attributes.size === 0) return this;
    return this.selected(op, (name) => !spelled.includes(name), keyword, "");
  }

  /** ` attributes {name = value}`, or nothing. */
  keywordAttributes(op: Operation, spelled: readonly string[] = []): this {
    return this.attributes(op, spelled, " attributes ");
  }

  region(region: Region, { entryArguments = true, namedAs }: RegionOptions = {}): this {
    if (namedAs) this.lenders.set(region.entry, namedAs);
    const { indent, defaultDialect } = this;
    const owner = region.op;
    this.defaultDialect = owner?.definition.syntax?.defaultDialect ?? "";
    this.indent += "  ";
    this.write("{\n");
    for (let index = 0; index < region.blocks.length; index++) {
      const block = region.blocks[index];
      // Without a label, an empty entry block would read back as no block, unless the op's syntax adds one.
      const isLost = !block.first && (this.options.generic || !owner?.has(Trait.SymbolTable));
      if (index || (entryArguments && (block.arguments.length || isLost))) this.label(block, indent);
      this.ops(block);
    }
    this.indent = indent;
    this.defaultDialect = defaultDialect;
    return this.write(indent).write("}");
  }

  /** The end of a custom form. `print` may spell only attributes and types, since a lookalike reuses what it wrote. */
  finish(op: Operation, print: (printer: this, op: Operation) => void): void {
    const known = this.finished.get(op);
    const start = this.out.length;
    if (known?.tail) this.out.bytes(known.tail);
    else {
      print(this, op);
      if (known) known.tail = this.out.since(start);
      else if (!this.needsCare(op.attributes)) this.finished.add({ op, tail: undefined });
    }
  }

  /** The generic form, without result names or location. */
  genericOp(op: Operation): this {
    const { out } = this;
    const isLeaf = op.regions.length === 0 && op.successors.length === 0;
    const known = isLeaf ? this.spelled.get(op) : undefined;
    if (known?.head === undefined || known.tail === undefined) return this.spellOut(op, isLeaf, known);
    out.bytes(known.head);
    this.values(op.operands);
    out.bytes(known.tail);
    return this;
  }

  /** Many ops are like no other, so a spelling is only kept, in `known`, the second time that it is needed. */
  private spellOut(op: Operation, isLeaf: boolean, known: Spelled | undefined): this {
    const { out } = this;
    const head = out.length;
    this.write('"').write(op.name).write('"(');
    if (known) known.head = out.since(head);
    this.values(op.operands);
    const tail = out.length;
    this.write(")");
    if (op.successors.length > 0)
      this.write("[")
        .separated(op.successors, (block) => this.successor(block))
        .write("]");
    const written = new Set(op.attributes.properties);
    const isProperty = (name: string): boolean => written.has(name) || op.definition.isProperty(name);
    this.selected(op, isProperty, " <", ">");
    if (op.regions.length > 0)
      this.write(" (")
        .separated(op.regions, (region) => this.region(region))
        .write(")");
    this.selected(op, (name) => !isProperty(name), " ", "")
      .write(" : ")
      .signature(op);
    if (known) known.tail = out.since(tail);
    else if (isLeaf && !this.needsCare(op.attributes)) this.spelled.add({ op, head: undefined, tail: undefined });
    return this;
  }

  /** The attributes that `select` picks, as a dictionary between `before` and `after`, or nothing if it picks none. */
  private selected(op: Operation, select: (name: string) => boolean, before: string, after: string): this {
    const { entries } = op.attributes;
    let count = 0;
    for (let i = 0; i < entries.length; i++) {
      if (entries[i][0] === FILE_METADATA || !select(entries[i][0])) continue;
      if (count++ > 0) this.out.comma();
      else this.write(before).write("{");
      this.entry(entries[i]);
    }
    return count > 0 ? this.write("}").write(after) : this;
  }

  private dictionary({ entries }: DictionaryAttr): this {
    this.write("{");
    for (let i = 0; i < entries.length; i++) this.write(i > 0 ? ", " : "").entry(entries[i]);
    return this.write("}");
  }

  private entry(entry: NamedAttribute): void {
    this.write(nameText(entry[0]));
    if (entry[1].kind !== "unit") this.write(" = ").attribute(entry[1]);
  }

  private ops(block: Block): void {
    const { out, indent } = this;
    for (let op = block.first; op !== undefined; op = op.next) {
      out.text(indent);
      this.op(op);
      out.byte(0x0a);
      out.flushIfFull();
    }
  }

  private op(op: Operation): void {
    const { results, definition } = op;
    if (results.length > 0) {
      this.out.text(this.names.results(op));
      this.out.text(results.length === 1 ? " = " : `:${results.length} = `);
    }
    if (op.has(Trait.Isolated)) this.names.enter(op);
    const { syntax, name, dialect } = definition;
    if (syntax === undefined || this.options.generic || syntax.canPrint?.(op) === false) this.genericOp(op);
    else {
      const short = dialect === this.defaultDialect ? name.slice(dialect.length + 1) : name;
      syntax.print(this.write(short.includes(".") ? name : short), op);
    }
    if (this.options.locations) this.write(` loc(${locationText(op.location)})`);
  }

  private label(block: Block, indent: string): void {
    this.write(indent).successor(block);
    if (block.arguments.length) {
      this.write("(").separated(block.arguments, (value) =>
        this.write(this.name(value)).write(": ").write(value.type.text),
      );
      this.write(")");
    }
    this.write(":\n");
  }

  /** Whether its `text` will not do, because it holds weights or elements to elide. */
  private needsCare(attribute: Attribute): boolean {
    if (attribute.kind === "dense")
      return attribute.handle !== undefined || (!attribute.isSplat && attribute.count > this.elideAbove);
    if (attribute.kind === "dictionary") {
      for (let i = 0; i < attribute.size; i++) if (this.needsCare(attribute.entries[i][1])) return true;
    } else if (attribute.kind === "array" || attribute.kind === "dialect") {
      const nested = attribute.kind === "array" ? attribute.elements : attribute.parameters;
      for (let i = 0; i < nested.length; i++) if (this.needsCare(nested[i])) return true;
    }
    return false;
  }
}
