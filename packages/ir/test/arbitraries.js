// Random types, attributes and modules, as text and as IR. The ops are of no dialect, but for one kind of function.

import fc from "fast-check";
import {
  attr,
  attributeFromText,
  Block,
  createModule,
  defineOp,
  dictionaryAttr,
  functionType,
  Operation,
  opNamed,
  parseModule,
  printToString,
  quote,
  Region,
  stringAttr,
  stringFromBytes,
  Trait,
  typeAttr,
  typeFromText,
  verify,
} from "../src/index.ts";

export const SEEDED = { seed: 20270102, numRuns: 150 };

const testFunction = defineOp("test.func", {
  attributes: { sym_name: attr.string, function_type: attr.type },
  results: 0,
  regions: 1,
  traits: Trait.Function | Trait.Symbol | Trait.Isolated,
});

export const parse = (text) => parseModule(text, { allowUnregistered: true });
export const problems = (text) => verify(parse(text)).map(({ location, message }) => `${location.line}: ${message}`);
export const printAll = (op) => printToString(op, { generic: true, locations: true });

/** The attribute as the parser reads it from a file, where aliases and weights are allowed. */
export const attributeIn = (text, before = "", after = "") =>
  parse(`${before}\n"x.op"() {a = ${text}} : () -> ()\n${after}`).body.first.attributes.get("a");

export function errorOf(action) {
  try {
    action();
  } catch (error) {
    if (!error.diagnostics) throw error;
    const [{ message, location }] = error.diagnostics;
    return `${location.line}:${location.column}: ${message}`;
  }
  return "no error";
}

const anyString = fc.oneof(
  fc.string({ unit: "grapheme" }),
  fc.uint8Array().map(stringFromBytes),
  fc.constantFrom("{", "}", "@x", "// -----", " loc(", '"', "\\", "{-#", "0x00"),
);

const few = (item) => fc.array(item, { maxLength: 3 });
const element = fc.constantFrom(
  "i1",
  "i8",
  "ui32",
  "si64",
  "index",
  "bf16",
  "f32",
  "complex<f64>",
  "!x.y",
  '!x.z<"]">',
);
const dimensions = few(fc.constantFrom("0x", "1x", "7x", "?x")).map((sizes) => sizes.join(""));

export const typeText = fc.letrec((self) => ({
  type: fc.oneof(
    { maxDepth: 2 },
    element,
    fc.tuple(fc.oneof(dimensions, fc.constant("*x")), element).map(([shape, it]) => `tensor<${shape}${it}>`),
    few(self("type")).map((members) => `tuple<${members.join(", ")}>`),
    fc.tuple(few(self("type")), few(self("type"))).map(([from, to]) => `(${from.join(", ")}) -> (${to.join(", ")})`),
  ),
})).type;

const entries = (value) =>
  fc.uniqueArray(fc.tuple(anyString.filter(Boolean), value), { maxLength: 3, selector: ([name]) => name });

export const attributeText = fc.letrec((self) => ({
  attribute: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom(
      "unit",
      "true",
      "-0.0",
      "0x7FC00001 : f32",
      "255 : i8",
      "#x.y<{a = [1]}>",
      "array<i1: true>",
      "array<f32>",
    ),
    fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map(String),
    anyString.map(quote),
    anyString.map((name) => `@${quote(name)}`),
    typeText,
    fc.array(fc.integer(), { maxLength: 300, size: "max" }).map((it) => `dense<[${it}]> : tensor<${it.length}xi32>`),
    few(self("attribute")).map((elements) => `[${elements.join(", ")}]`),
    entries(self("attribute")).map((it) => `{${it.map(([name, value]) => `${quote(name)} = ${value}`).join(", ")}}`),
  ),
})).attribute;

export const location = fc.letrec((self) => ({
  location: fc.oneof(
    { maxDepth: 2 },
    fc.constant({ kind: "unknown" }),
    fc.record({ kind: fc.constant("file"), file: anyString, line: fc.nat(), column: fc.nat() }),
    fc.record(
      { kind: fc.constant("name"), name: anyString, child: self("location") },
      { requiredKeys: ["kind", "name"] },
    ),
    fc.record({ kind: fc.constant("callsite"), callee: self("location"), caller: self("location") }),
    fc.record({ kind: fc.constant("fused"), locations: few(self("location")) }),
  ),
})).location;

/** What a module is built from: pools to draw on, and the numbers that choose among them. */
export const recipe = fc.record({
  types: fc.array(typeText, { minLength: 1, maxLength: 4 }),
  dictionaries: fc.array(entries(attributeText), { minLength: 1, maxLength: 4 }),
  locations: fc.array(location, { minLength: 1, maxLength: 3 }),
  choices: fc.array(fc.nat(1000), { minLength: 50, maxLength: 400, size: "max" }),
});

/** Builds valid IR from a recipe, the same each time. */
export class Builder {
  next = 0;

  constructor({ types, dictionaries, locations, choices }) {
    this.types = types.map(typeFromText);
    this.dictionaries = dictionaries.map((it) =>
      dictionaryAttr(it.map(([name, text]) => [name, attributeFromText(text)])),
    );
    this.locations = locations;
    this.choices = choices;
  }

  below(count) {
    return (this.choices[this.next++] ?? 0) % count;
  }

  pick(items) {
    return items[this.below(items.length)];
  }

  some(make, most = 3) {
    return Array.from({ length: this.below(most + 1) }, make);
  }

  op(visible, depth, successors) {
    const operands = visible.length ? this.some(() => this.pick(visible)) : [];
    const regions = depth < 2 && this.below(4) === 1 ? this.some(() => this.region(visible, depth + 1), 2) : [];
    const types = this.some(() => this.pick(this.types));
    const [attributes, at] = [this.pick(this.dictionaries), this.pick(this.locations)];
    return new Operation(opNamed(`x.op${this.below(3)}`), operands, types, attributes, at, regions, successors);
  }

  /** The entry block dominates all others, so its values are the ones that they share. */
  region(outer, depth) {
    const blocks = Array.from({ length: 1 + this.below(3) }, () => new Block(this.some(() => this.pick(this.types))));
    let shared = outer;
    for (const block of blocks) {
      const visible = [...shared, ...block.arguments];
      for (let count = this.below(5); count > 0; count--) {
        block.insert(this.op(visible, depth));
        visible.push(...block.last.results);
      }
      block.insert(this.op(visible, 2, blocks.length > 1 ? this.some(() => this.pick(blocks.slice(1)), 2) : []));
      if (block === blocks[0]) shared = visible;
    }
    return new Region(...blocks);
  }

  module() {
    const module = createModule();
    for (let i = 0, count = 1 + this.below(3); i < count; i++) {
      const attributes = dictionaryAttr([
        ["sym_name", stringAttr(`f${i}`)],
        ["function_type", typeAttr(functionType([], []))],
      ]);
      module.body.insert(new Operation(testFunction, [], [], attributes, undefined, [this.region([], 0)]));
    }
    return module;
  }

  /** One change that keeps `root` valid. */
  edit(root) {
    const ops = [];
    root.walk((op) => ops.push(op));
    const op = this.pick(ops);
    const { block } = op;
    const visible = [...block.arguments, ...block.ops().flatMap((it) => (it.isBefore(op) ? it.results : []))];
    const unused = (value) => !value.useCount;
    this.pick([
      () => op.setAttributes(this.pick(this.dictionaries)),
      () => op.become(opNamed("x.other"), op.attributes),
      () => op.setOperands(visible.length ? this.some(() => this.pick(visible)) : []),
      () => op.results[0]?.setType(this.pick(this.types)),
      () => block.arguments[0]?.setType(this.pick(this.types)),
      () => op.addResult(this.pick(this.types)),
      () => op.eraseResults(unused),
      () => block.addArgument(this.pick(this.types)),
      () => block.eraseArguments(unused),
      () => block.insert(this.op(visible, 1), op),
      () => op.next && op.isUnused && op.erase(),
      () => op.next && !op.operands.length && !op.regions.length && op.moveBefore(block.first),
      () => visible.length && op.results[0]?.replaceUsesWith(this.pick(visible)),
    ])();
  }
}
