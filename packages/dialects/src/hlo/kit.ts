/**
 * What the two HLO dialects differ in. Every op is written once, against a kit, and defined for both: they have the
 * same names and rules, and spell attributes differently.
 */

import {
  type Attribute,
  type AttributeCodec,
  attr,
  attributeCodec,
  defineOp,
  denseArrayAttr,
  denseOf,
  i1,
  i64,
  invalid,
  type OpSpec,
  opaqueAttr,
  type RequiredCodec,
  type Shape,
  type Type,
  tensorType,
  type Value,
} from "@passmill/ir";
import {
  type ConvolutionDimensions,
  convolutionDimensionsText,
  parseConvolutionDimensions,
} from "./convolution-dimensions.ts";
import { hloSyntax } from "./syntax.ts";

export type HloName = "mhlo" | "stablehlo";
export type Ints = readonly number[];
/** The elements added before and after, for each dimension. */
export type Padding = readonly (readonly [low: number, high: number])[];

export class HloKit {
  /** `array<i64: ...>` in StableHLO, dense elements in MHLO. Either reads both. */
  readonly ints: RequiredCodec<Ints>;
  /** As `ints`, with 0 and 1. */
  readonly bits: RequiredCodec<Ints>;
  readonly padding: RequiredCodec<Padding>;
  readonly convolutionDimensions: RequiredCodec<ConvolutionDimensions>;

  constructor(readonly name: HloName) {
    this.ints = this.vector(i64);
    this.bits = this.vector(i1);
    this.padding = attributeCodec<Padding>(
      "dense elements of shape [N, 2]",
      (attribute) => {
        const flat = attribute.kind === "dense" ? integersOf(attribute) : undefined;
        if (!flat || flat.length % 2) return undefined;
        return Array.from({ length: flat.length / 2 }, (_, i) => [flat[2 * i], flat[2 * i + 1]]);
      },
      (pairs) => denseOf(tensorType([pairs.length, 2], i64), pairs.flat()),
    );
    this.convolutionDimensions = attributeCodec(
      `a #${name}.conv`,
      (it) =>
        it.kind === "opaque" && it.name === `#${name}.conv` ? parseConvolutionDimensions(it.body ?? "") : undefined,
      (dimensions) => opaqueAttr(`#${name}.conv`, convolutionDimensionsText(dimensions)),
    );
  }

  op<
    const Names extends string = never,
    A extends Readonly<Record<string, AttributeCodec<unknown>>> = Record<never, never>,
  >(name: string, spec: OpSpec<Names, A>): ReturnType<typeof defineOp<Names, A>> {
    return defineOp(`${this.name}.${name}`, { ...spec, syntax: hloSyntax(this.name, name) });
  }

  /** `#stablehlo<kind VALUE>`. MHLO spells a few as `#mhlo.kind<VALUE>`, which `dotted` says. */
  enumeration<const T extends string>(kind: string, choices: readonly T[], dotted = false): RequiredCodec<T> {
    return enumerationOf(this.name, kind, choices, dotted && this.name === "mhlo");
  }

  /** `#stablehlo.kind<list = [0, 1], number = 2>`. Empty lists are left out. */
  structure<const Lists extends string, const Numbers extends string = never>(
    kind: string,
    lists: readonly Lists[],
    numbers: readonly Numbers[] = [],
  ): RequiredCodec<Readonly<Record<Lists, Ints> & Record<Numbers, number>>> {
    type Fields = Record<Lists, Ints> & Record<Numbers, number>;
    const name = `#${this.name}.${kind}`;
    return attributeCodec<Readonly<Fields>>(
      `a ${name}`,
      (attribute) => {
        if (attribute.kind !== "opaque" || attribute.name !== name) return undefined;
        const fields = new Map<string, Ints | number>([
          ...lists.map((it) => [it, []] as const),
          ...numbers.map((it) => [it, 0] as const),
        ]);
        const rest = (attribute.body ?? "").replace(
          /\b(\w+)\s*=\s*(?:\[([-\d\s,]*)\]|(-?\d+))/g,
          (all, key, list, number) => {
            if (!fields.has(key) || (typeof fields.get(key) === "number") !== (list === undefined)) return all;
            fields.set(key, list === undefined ? Number(number) : (list.match(/-?\d+/g) ?? []).map(Number));
            return "";
          },
        );
        // The map holds exactly the declared keys, each of its declared kind.
        return /^[\s,]*$/.test(rest) ? (Object.fromEntries(fields) as Fields) : undefined;
      },
      (fields) => {
        const lookup: Readonly<Record<string, Ints | number>> = fields;
        const parts = [...lists, ...numbers].flatMap((key) => {
          const value = lookup[key];
          if (typeof value === "number") return [`${key} = ${value}`];
          return value.length ? [`${key} = [${value.join(", ")}]`] : [];
        });
        return opaqueAttr(name, parts.join(", "));
      },
    );
  }

  get precisions(): AttributeCodec<readonly ("DEFAULT" | "HIGH" | "HIGHEST" | "PACKED_NIBBLE")[] | undefined, true> {
    return attr.listOf(this.enumeration("precision", ["DEFAULT", "HIGH", "HIGHEST", "PACKED_NIBBLE"])).optional;
  }

  private vector(element: Type): RequiredCodec<Ints> {
    // A model repeats a few lists of axes thousands of times. Sharing them also shares their text.
    const known = new Map<string, ReturnType<RequiredCodec<Ints>["encode"]>>();
    return attributeCodec<Ints>(`a list of ${element.text}`, integersOf, (values) => {
      const key = values.join();
      if (!known.has(key)) {
        if (known.size > MAX_INTS) known.clear();
        const isDense = this.name === "mhlo";
        known.set(
          key,
          isDense ? denseOf(tensorType([values.length], element), values) : denseArrayAttr(element, [...values]),
        );
      }
      return known.get(key);
    });
  }
}

const MAX_INTS = 4096;

function integersOf(attribute: Attribute): Ints | undefined {
  if (!("element" in attribute) || attribute.element.kind !== "integer") return undefined;
  return attribute.kind === "dense-array"
    ? attribute.values
    : attribute.count <= MAX_INTS
      ? attribute.numbers()
      : undefined;
}

/** `#dialect<kind VALUE>`, or `#dialect.kind<VALUE>` if `isDotted`. */
export function enumerationOf<const T extends string>(
  dialect: string,
  kind: string,
  choices: readonly T[],
  isDotted = false,
): RequiredCodec<T> {
  const spelled = choices.map((choice) =>
    isDotted ? opaqueAttr(`#${dialect}.${kind}`, choice) : opaqueAttr(`#${dialect}`, `${kind} ${choice}`),
  );
  return attributeCodec(
    `a ${kind}: ${choices.join(", ")}`,
    (attribute) => {
      const named = (text: string): T | undefined => choices[spelled.findIndex((it) => it.text === text)];
      return named(attribute.text) ?? named(attribute.text.replace(/\s+/g, " ").replace(/< | >/g, (it) => it.trim()));
    },
    (choice) => spelled[choices.indexOf(choice)],
  );
}

/** Refuses axes that repeat or are not below `rank`. */
export function checkAxes(name: string, axes: Ints, rank: number): void {
  if (axes.some((axis, i) => axis < 0 || axis >= rank || axes.indexOf(axis) !== i)) {
    invalid(`has ${name} [${axes.join(", ")}], which must be distinct axes of rank ${rank}`);
  }
}

export function checkLength(name: string, list: readonly unknown[], length: number): void {
  if (list.length !== length) invalid(`needs ${length} entries in ${name}, but has ${list.length}`);
}

/** A tensor with the element type of `like`. */
export function shaped(shape: Shape | undefined, like: Value): Type {
  return tensorType(shape, like.element);
}
