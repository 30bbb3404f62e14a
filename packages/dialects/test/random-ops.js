// Any op, with operands and attributes that are of the right kinds and otherwise arbitrary.

import {
  attributeFromText,
  Block,
  createModule,
  denseArrayAttr,
  dictionaryAttr,
  i32,
  Operation,
  opNamed,
  Region,
  Trait,
  typeFromText,
} from "@passmill/ir";

const SHAPES = [
  "",
  "",
  "*x",
  "0x",
  "1x",
  "2x",
  "3x",
  "?x",
  "2x2x",
  "?x2x",
  "0x3x",
  "2x3x4x",
  "1x4x4x2x",
  "?x?x?x?x",
  "4294967296x",
];
const ELEMENTS = [
  "f32",
  "f32",
  "i32",
  "i32",
  "i64",
  "i1",
  "complex<f32>",
  "!tf_type.string",
  "!tf_type.resource",
  "!tf_type.resource<tensor<2xf32>>",
  "!tf_type.variant<tensor<?xf32>>",
];
const NUMBERS = [0, 1, 1, 2, 2, 3, -1, -2, 7, 2147483647, -2147483648];

const known = new Map();
const spelled = (text) => known.get(text) ?? known.set(text, attributeFromText(text)).get(text);

/** `below(n)` chooses a number from 0 to n - 1. Returns a module whose last op is the one that was asked for. */
export function moduleWith(definition, below) {
  const pick = (items) => items[below(items.length)];
  const numbers = (length) => Array.from({ length }, () => pick(NUMBERS));
  const usual = [pick(SHAPES), pick(ELEMENTS)];
  const type = () =>
    typeFromText(`tensor<${below(2) ? usual[0] : pick(SHAPES)}${below(3) ? usual[1] : pick(ELEMENTS)}>`);
  const dense = () => {
    const [length, element] = [below(5), pick(["i32", "i32", "i64"])];
    return pick([
      `dense<${pick(NUMBERS)}> : tensor<${element}>`,
      `dense<[${numbers(length)}]> : tensor<${length}x${element}>`,
      `dense<[${numbers(length)}]> : tensor<${length}x${element}>`,
      `dense<[[${numbers(2)}], [${numbers(2)}]]> : tensor<2x2x${element}>`,
      `dense<${pick(["0.0", "2.5", "0x7FC00000"])}> : tensor<${pick(["", "2x", "0x"])}f32>`,
      `dense<${pick(NUMBERS)}> : tensor<4294967296x${element}>`,
    ]);
  };
  const attribute = (codec) => {
    const choices = [...codec.expects.matchAll(/"[^"]*"/g)].map(([choice]) => choice);
    const list = numbers(below(6));
    const candidates = [
      ...(choices.length ? [pick(choices)] : ['""', '"ab,bc->ac"', '"NHWC"']),
      ...[
        `${pick(NUMBERS)}`,
        `[${list}]`,
        `[${list.map(() => 1)}]`,
        `array<i64${list.length ? ":" : ""} ${list}>`,
        dense(),
      ],
      ...[
        "0.5 : f32",
        "true",
        "false",
        "unit",
        "@f",
        "[@f]",
        "f32",
        "[f32]",
        "#tf_type.shape<2x?>",
        "[#tf_type.shape<*>]",
      ],
    ];
    const fitting = candidates.map((text) => spelled(text)).filter((it) => codec.decode(it) !== undefined);
    return codec.isOptional && below(2) ? undefined : pick(fitting);
  };

  const block = new Block();
  const operand = () => {
    const value = below(2) ? spelled(dense()) : undefined;
    const source = value ? opNamed("tf.Const") : opNamed("x.input");
    block.insert(new Operation(source, [], [value?.type ?? type()], value && dictionaryAttr([["value", value]])));
    return block.last.result;
  };
  const { operands = [], attributes = {}, results = 1, regions = 0 } = definition.spec;
  const share = below(4);
  const sizes = operands.map((name) => (name.startsWith("...") ? share : 1));
  const values = Array.from({ length: sizes.reduce((a, b) => a + b, 0) }, operand);
  const entries = Object.entries(attributes).map(([name, codec]) => [name, attribute(codec)]);
  if (definition.traits & Trait.SegmentedOperands) entries.push(["operandSegmentSizes", denseArrayAttr(i32, sizes)]);
  const count = (it) => ({ length: it === "variadic" ? below(3) : it });
  const region = () => {
    const body = new Block(Array.from(count("variadic"), type));
    body.insert(new Operation(opNamed("x.end"), [...body.arguments], []));
    return new Region(body);
  };
  const dictionary = dictionaryAttr(entries.filter(([, value]) => value));
  block.insert(
    new Operation(
      definition,
      values,
      Array.from(count(results), type),
      dictionary,
      undefined,
      Array.from(count(regions), region),
    ),
  );
  return createModule(undefined, block);
}
