/** Prints ops, blocks and regions. Its public methods are what an op's custom syntax is written with. */

import { type Attribute, type DictionaryAttr, visitAttributes } from "../attributes.ts";
import { FILE_METADATA } from "../builtin.ts";
import { Trait } from "../definition.ts";
import { locationText } from "../location.ts";
import type { Block, Operation, Region, Value } from "../operation.ts";
import { nameText } from "../strings.ts";
import { detached } from "../types.ts";
import { CountedNames, type Names, STABLE_NAMES } from "./names.ts";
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

/** The dictionaries that the generic form prints as `<{...}>` and as `{...}`. */
export function splitProperties({ attributes, definition }: Operation): [DictionaryAttr, DictionaryAttr] {
  const written = attributes.properties.length ? new Set(attributes.properties) : undefined;
  const isProperty = (name: string): boolean => definition.isProperty(name) || written?.has(name) === true;
  return [attributes.filter(isProperty), attributes.filter((name) => !isProperty(name))];
}

function sameTypes(a: readonly Value[], b: readonly Value[]): boolean {
  for (let i = 0; i < a.length; i++) if (a[i].type !== b[i]?.type) return false;
  return a.length === b.length;
}

function isSpelledAlike(a: Operation, b: Operation): boolean {
  return a.definition === b.definition && sameTypes(a.operands, b.operands) && sameTypes(a.results, b.results);
}

const FLUSH_CHARACTERS = 1 << 15;

export class OpPrinter {
  private out = "";
  private indent: string;
  private defaultDialect = "builtin";
  private readonly names: Names;
  private readonly elideAbove: number;
  /** The last generic op that had each dictionary. The parser shares one among ops that are spelled alike. */
  private readonly spelled = new Map<DictionaryAttr, { op: Operation; head: string; tail: string | undefined }>();
  private readonly lenders = new Map<Block, Block>();

  constructor(
    private readonly sink: Sink,
    private readonly options: PrintOptions,
  ) {
    this.names = options.stableNames ? STABLE_NAMES : new CountedNames();
    this.elideAbove = options.elideAbove ?? Number.POSITIVE_INFINITY;
    this.indent = "  ".repeat(options.depth ?? 0);
  }

  get showsLocations(): boolean {
    return this.options.locations ?? false;
  }

  root(op: Operation): void {
    if (!op.has(Trait.Isolated)) this.names.enter(op);
    this.out += this.indent;
    this.op(op);
    const metadata = op.attributes.get(FILE_METADATA);
    this.out += metadata?.kind === "opaque" ? `\n{-# ${metadata.body} #-}\n` : "\n";
    this.flush();
  }

  write(text: string): this {
    this.out += text;
    return this;
  }

  /** A line break, and the current op's indentation. */
  newline(): this {
    return this.write(`\n${this.indent}`);
  }

  symbol(name: string): this {
    return this.write(`@${nameText(name)}`);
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
    for (let i = 0; i < values.length; i++) this.out += i ? `, ${this.name(values[i])}` : this.name(values[i]);
    return this;
  }

  /** `type, type`. */
  typesOf(values: readonly Value[]): this {
    for (let i = 0; i < values.length; i++) this.out += i ? `, ${values[i].type.text}` : values[i].type.text;
    return this;
  }

  /** ` %0, %1 : type, type`, or nothing. */
  typedOperands(values: readonly Value[]): this {
    return values.length ? this.write(" ").values(values).write(" : ").typesOf(values) : this;
  }

  /** `(type, type) -> type`. */
  signature({ operands, results }: Operation): this {
    this.write("(").typesOf(operands);
    if (results.length === 1 && results[0].type.kind !== "function") return this.write(`) -> ${results[0].type.text}`);
    return this.write(") -> (").typesOf(results).write(")");
  }

  successor(block: Block): this {
    return this.write(this.names.block(block));
  }

  attribute(attribute: Attribute): this {
    if (!this.needsCare(attribute)) return this.write(attribute.text);
    switch (attribute.kind) {
      case "dense":
        if (attribute.count > this.elideAbove) this.out += "dense_resource<__elided__>";
        else if (attribute.handle) {
          this.write('dense<"0x').flush();
          this.sink.weights(attribute.handle);
          this.out += '">';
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
      case "dictionary":
        this.write("{").separated(attribute.entries, ([name, value]) => {
          this.write(nameText(name));
          if (value.kind !== "unit") this.write(" = ").attribute(value);
        });
        return this.write("}");
      default:
        return this.write(attribute.text);
    }
  }

  /** Calls `print` for each item, with commas between. */
  separated<T>(items: readonly T[], print: (item: T, index: number) => void): this {
    items.forEach((item, index) => {
      if (index) this.out += ", ";
      print(item, index);
    });
    return this;
  }

  /** ` {name = value}` for the attributes that the syntax has not spelled, or nothing. */
  attributes(op: Operation, spelled: readonly string[] = [], keyword = " "): this {
    const { entries } = op.attributes;
    let done = 0;
    while (done < entries.length && spelled.includes(entries[done][0])) done++;
    if (done === entries.length) return this;
    const rest = op.attributes.filter((name) => name !== FILE_METADATA && !spelled.includes(name));
    return rest.size ? this.write(keyword).attribute(rest) : this;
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
    this.out += "{\n";
    region.blocks.forEach((block, index) => {
      // Without a label, an empty entry block would read back as no block, unless the op's syntax adds one.
      const isLost = !block.first && (this.options.generic || !owner?.has(Trait.SymbolTable));
      if (index || (entryArguments && (block.arguments.length || isLost))) this.label(block, indent);
      for (let op = block.first; op; op = op.next) {
        this.out += this.indent;
        this.op(op);
        this.out += "\n";
        if (this.out.length > FLUSH_CHARACTERS) this.flush();
      }
    });
    this.indent = indent;
    this.defaultDialect = defaultDialect;
    return this.write(`${indent}}`);
  }

  /** The generic form, without result names or location. */
  genericOp(op: Operation): this {
    const { attributes, successors, regions } = op;
    const isLeaf = !regions.length && !successors.length;
    const known = isLeaf ? this.spelled.get(attributes) : undefined;
    if (known && isSpelledAlike(known.op, op)) {
      // A string that was built piece by piece is walked again each time that it is written out.
      known.tail ??= detached(this.tailOf(op));
      this.out += known.head;
      return this.values(op.operands).write(known.tail);
    }
    const head = `"${op.name}"(`;
    this.write(head).values(op.operands);
    if (isLeaf && !this.needsCare(attributes)) {
      this.spelled.set(attributes, { op, head, tail: undefined });
      return this.write(this.tailOf(op));
    }
    this.write(")");
    if (successors.length)
      this.write("[")
        .separated(successors, (block) => this.successor(block))
        .write("]");
    this.genericMiddle(op);
    return this.write(" : ").signature(op);
  }

  /** All that follows the operands of an op with no regions, successors or weights. */
  private tailOf(op: Operation): string {
    const { out } = this;
    const [properties, others] = splitProperties(op);
    this.out = `)${properties.size ? ` <${properties.text}>` : ""}${others.size ? ` ${others.text}` : ""} : `;
    const tail = this.signature(op).out;
    this.out = out;
    return tail;
  }

  private genericMiddle(op: Operation): void {
    const { regions } = op;
    const [properties, others] = splitProperties(op);
    if (properties.size) this.write(" <").attribute(properties).write(">");
    if (regions.length)
      this.write(" (")
        .separated(regions, (region) => this.region(region))
        .write(")");
    const rest = others.without([FILE_METADATA]);
    if (rest.size) this.write(" ").attribute(rest);
  }

  private op(op: Operation): void {
    const { results, definition } = op;
    if (results.length) {
      this.out +=
        results.length === 1 ? `${this.names.results(op)} = ` : `${this.names.results(op)}:${results.length} = `;
    }
    if (op.has(Trait.Isolated)) this.names.enter(op);
    const { syntax, name, dialect } = definition;
    if (!syntax || this.options.generic || syntax.canPrint?.(op) === false) this.genericOp(op);
    else {
      const short = dialect === this.defaultDialect ? name.slice(dialect.length + 1) : name;
      syntax.print(this.write(short.includes(".") ? name : short), op);
    }
    if (this.options.locations) this.out += ` loc(${locationText(op.location)})`;
  }

  private label(block: Block, indent: string): void {
    this.write(indent).successor(block);
    if (block.arguments.length) {
      this.write("(").separated(block.arguments, (value) => this.write(`${this.name(value)}: ${value.type.text}`));
      this.write(")");
    }
    this.write(":\n");
  }

  /** Whether its `text` will not do, because it holds weights or elements to elide. */
  private needsCare(attribute: Attribute): boolean {
    if (attribute.kind === "dense")
      return attribute.handle !== undefined || (!attribute.isSplat && attribute.count > this.elideAbove);
    let found = false;
    visitAttributes(attribute, (it) => {
      found ||= it.kind === "dense" && this.needsCare(it);
    });
    return found;
  }

  private flush(): void {
    this.sink.text(this.out);
    this.out = "";
  }
}
