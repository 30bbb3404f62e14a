/**
 * The attributes that HLO's custom forms spell outside the dictionary. A clause reads and writes plain values, and the
 * op's own codec turns them into the attribute of its dialect.
 */

import { type Operation, type OpParser, type OpState, opaqueAttr, quote, stringAttr } from "@passmill/ir";
import type { Clause } from "../syntax.ts";

export interface PlainSyntax {
  parse(parser: OpParser): unknown;
  text(value: unknown): string;
}

function bracketed<T>(parser: OpParser, item: () => T): T[] {
  parser.expect("[");
  return parser.list("]", item);
}

function listText(value: unknown): string {
  return Array.isArray(value) ? `[${value.map(listText).join(", ")}]` : `${value}`;
}

function parseBoolean(parser: OpParser): boolean {
  return parser.takeWord("true") || (!parser.takeWord("false") && parser.expected("'true' or 'false'"));
}

function parseIntegers(parser: OpParser): number[] {
  return bracketed(parser, () => parser.integer());
}

const plain = (parse: PlainSyntax["parse"]): PlainSyntax => ({ parse, text: listText });

export const Plain = {
  boolean: plain(parseBoolean),
  integer: plain((parser) => parser.integer()),
  integers: plain(parseIntegers),
  word: plain((parser) => parser.word()),
  words: plain((parser) => bracketed(parser, () => parser.word())),
  string: { parse: (parser: OpParser) => parser.string(), text: (value: unknown) => quote(`${value}`) },
};

/** The plain value of an attribute; undefined if the op leaves it out. */
export function plainValue({ attributes, definition }: Operation, name: string): unknown {
  const attribute = attributes.get(name);
  return attribute && definition.spec?.attributes?.[name].decode(attribute);
}

/** Sets an attribute to what `read` parses. */
export function parseInto(parser: OpParser, state: OpState, name: string, read: (parser: OpParser) => unknown): void {
  const at = parser.mark();
  const codec = state.definition.spec?.attributes?.[name];
  const attribute = codec?.encode(read(parser));
  if (!attribute || codec?.decode(attribute) === undefined) parser.fail(`expected ${codec?.expects}`, at);
  state.attributes = state.attributes.with(name, attribute);
}

/** Takes `, keyword =` if it comes next. */
function takeKeyword(parser: OpParser, keyword: string, separator = ","): boolean {
  const start = parser.pos;
  if ((!separator || parser.take(separator)) && parser.takeWord(keyword) && parser.take("=")) return true;
  parser.pos = start;
  return false;
}

function expectKeyword(parser: OpParser, keyword: string, separator = ","): void {
  if (!takeKeyword(parser, keyword, separator)) parser.expected(`'${separator && `${separator} `}${keyword} ='`);
}

/** `, keyword = value`, for an attribute that is set. The verifier asks for those that must be. */
export function field(keyword: string, name: string, syntax: PlainSyntax, separator = ","): Clause {
  const prefix = `${separator} ${keyword} = `;
  return {
    spells: [name],
    parse(parser, state) {
      if (takeKeyword(parser, keyword, separator)) parseInto(parser, state, name, syntax.parse);
    },
    print(printer, op) {
      const value = plainValue(op, name);
      if (value !== undefined) printer.write(prefix + syntax.text(value));
    },
  };
}

/** A string attribute before the operands, as `"name"` or `@name`. */
export function leadingName(name: string, as: "string" | "symbol"): Clause {
  return {
    spells: [name],
    parse(parser, state) {
      state.attributes = state.attributes.with(name, stringAttr(parser[as]()));
    },
    print(printer, op) {
      const value = op.attributes.string(name) ?? "";
      if (as === "string") printer.write(` ${quote(value)}`);
      else printer.write(" ").symbol(value);
    },
  };
}

export const COMPARISON_DIRECTION: Clause = {
  spells: ["comparison_direction"],
  parse(parser, state) {
    parseInto(parser, state, "comparison_direction", Plain.word.parse);
    parser.expect(",");
  },
  print: (printer, op) => printer.write(` ${plainValue(op, "comparison_direction")},`),
};

export const COMPARISON_TYPE: Clause = {
  spells: ["compare_type"],
  parse(parser, state) {
    if (parser.take(",")) parseInto(parser, state, "compare_type", Plain.word.parse);
  },
  print(printer, op) {
    const type = plainValue(op, "compare_type");
    if (type) printer.write(`, ${type}`);
  },
};

/** `, format = e5m10`. */
export const FLOAT_FORMAT: Clause = {
  spells: ["exponent_bits", "mantissa_bits"],
  parse(parser, state) {
    expectKeyword(parser, "format");
    const at = parser.mark();
    const bits = /^e(\d{1,9})m(\d{1,9})$/.exec(parser.word()) ?? parser.fail("expected a format such as e5m10", at);
    parseInto(parser, state, "exponent_bits", () => Number(bits[1]));
    parseInto(parser, state, "mantissa_bits", () => Number(bits[2]));
  },
  print: (printer, op) =>
    printer.write(`, format = e${plainValue(op, "exponent_bits")}m${plainValue(op, "mantissa_bits")}`),
};

/** `[1]`. */
export const TUPLE_INDEX: Clause = {
  spells: ["index"],
  parse(parser, state) {
    parser.expect("[");
    parseInto(parser, state, "index", Plain.integer.parse);
    parser.expect("]");
  },
  print: (printer, op) => printer.write(`[${plainValue(op, "index")}]`),
};

const SLICE_LISTS = ["start_indices", "limit_indices", "strides"];

/** ` [start:limit, start:limit:stride]`. */
export const SLICE_RANGES: Clause = {
  spells: SLICE_LISTS,
  parse(parser, state) {
    const ranges = bracketed(parser, () => {
      const start = parser.integer();
      parser.expect(":");
      return [start, parser.integer(), parser.take(":") ? parser.integer() : 1];
    });
    for (const [i, name] of SLICE_LISTS.entries()) parseInto(parser, state, name, () => ranges.map((it) => it[i]));
  },
  print(printer, op) {
    const [starts, limits, strides] = SLICE_LISTS.map((name) => [plainValue(op, name)].flat());
    const ranges = starts.map((start, i) => `${start}:${limits[i]}${strides[i] === 1 ? "" : `:${strides[i]}`}`);
    printer.write(` [${ranges.join(", ")}]`);
  },
};

/** `, batching_dims = [0] x [0], contracting_dims = [2] x [1]`. */
export const DOT_DIMENSIONS: Clause = {
  spells: ["dot_dimension_numbers"],
  parse(parser, state) {
    const pair = (): number[][] => {
      const left = parseIntegers(parser);
      parser.expectWord("x");
      return [left, parseIntegers(parser)];
    };
    const batching = takeKeyword(parser, "batching_dims") ? pair() : [[], []];
    expectKeyword(parser, "contracting_dims");
    const contracting = pair();
    parseInto(parser, state, "dot_dimension_numbers", () => ({
      lhs_batching_dimensions: batching[0],
      rhs_batching_dimensions: batching[1],
      lhs_contracting_dimensions: contracting[0],
      rhs_contracting_dimensions: contracting[1],
    }));
  },
  print(printer, op) {
    const numbers = new Map(Object.entries(plainValue(op, "dot_dimension_numbers") ?? {}));
    const pair = (role: string): string =>
      `${listText(numbers.get(`lhs_${role}_dimensions`))} x ${listText(numbers.get(`rhs_${role}_dimensions`))}`;
    const batching = pair("batching");
    if (batching !== "[] x []") printer.write(`, batching_dims = ${batching}`);
    printer.write(`, contracting_dims = ${pair("contracting")}`);
  },
};

/** `, algorithm = <...>`. */
export const DOT_ALGORITHM: Clause = {
  spells: ["algorithm"],
  parse(parser, state) {
    if (!takeKeyword(parser, "algorithm")) return;
    const name = `#${state.definition.dialect}.dot_algorithm`;
    const algorithm = parser.sees("<") ? opaqueAttr(name, parser.balanced()) : parser.attribute();
    state.attributes = state.attributes.with("algorithm", algorithm);
  },
  print(printer, op) {
    const algorithm = op.attributes.get("algorithm");
    if (algorithm) printer.write(`, algorithm = ${algorithm.text.replace(/^#\w+\.dot_algorithm(?=<)/, "")}`);
  },
};

function parsePair(parser: OpParser): number[] {
  const at = parser.mark();
  const pair = parseIntegers(parser);
  return pair.length === 2 ? pair : parser.fail("expected [low, high]", at);
}

function parseBit(parser: OpParser): number {
  return Number(parser.sees("t") || parser.sees("f") ? parseBoolean(parser) : parser.integer() !== 0);
}

const WINDOW_FIELDS = new Map<string, readonly [name: string, parse: PlainSyntax["parse"]]>([
  ["stride", ["window_strides", parseIntegers]],
  ["pad", ["padding", (parser) => bracketed(parser, () => parsePair(parser))]],
  ["lhs_dilate", ["lhs_dilation", parseIntegers]],
  ["rhs_dilate", ["rhs_dilation", parseIntegers]],
  ["reverse", ["window_reversal", (parser) => bracketed(parser, () => parseBit(parser))]],
]);

/** ` dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [1], pad = [[0, 0]]}`. */
export const CONVOLUTION_WINDOW: Clause = {
  spells: ["dimension_numbers", ...[...WINDOW_FIELDS.values()].map(([name]) => name)],
  parse(parser, state) {
    expectKeyword(parser, "dim_numbers", "");
    const layout = (): string => listText(bracketed(parser, () => parser.optionalWord() || parser.integer()));
    const input = layout();
    parser.expect("x");
    const kernel = layout();
    parser.expect("->");
    const numbers = opaqueAttr(`#${state.definition.dialect}.conv`, `${input}x${kernel}->${layout()}`);
    state.attributes = state.attributes.with("dimension_numbers", numbers);
    expectKeyword(parser, "window");
    parser.expect("{");
    parser.list("}", () => {
      const at = parser.mark();
      const [name, parse] =
        WINDOW_FIELDS.get(parser.word()) ?? parser.fail(`expected one of ${[...WINDOW_FIELDS.keys()].join(", ")}`, at);
      if (state.attributes.has(name)) parser.fail("the window has this field twice", at);
      parser.expect("=");
      parseInto(parser, state, name, parse);
    });
  },
  print(printer, op) {
    const fields: string[] = [];
    for (const [keyword, [name]] of WINDOW_FIELDS) {
      let value = plainValue(op, name);
      if (keyword === "reverse" && Array.isArray(value) && op.definition.dialect !== "mhlo") value = value.map(Boolean);
      if (value) fields.push(`${keyword} = ${listText(value)}`);
    }
    printer.write(` dim_numbers = ${layoutOf(op)}, window = {${fields.join(", ")}}`);
  },
};

/** Encoding it anew turns the `raw` spelling into the one with labels. */
function layoutOf(op: Operation): string {
  const numbers = op.definition.spec?.attributes?.dimension_numbers.encode(plainValue(op, "dimension_numbers"));
  return (numbers?.kind === "opaque" && numbers.body) || "";
}
