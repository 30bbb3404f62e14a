/** Moves that take the model's data out: the values of constants and attributes, and the scales of quantised types. */

import {
  type Attribute,
  type DenseAttr,
  denseArrayAttr,
  denseFromBytes,
  denseStringsAttr,
  elementSize,
  floatAttr,
  mapAttributes,
  type OpaqueAttr,
  type Operation,
  opaqueAttr,
  stringAttr,
  Trait,
  type Type,
  typeAttr,
  typeFromText,
  UNIT,
  visitAttributes,
} from "@passmill/ir";
import { opsIn } from "../analysis/nesting.ts";
import type { Edit, Move } from "./move.ts";
import { plainConstant } from "./stand-ins.ts";

/** What replaces a number, in the order tried. A range may need its low end below its high end. */
export const FILLS: readonly number[] = [0, 1, -1];
const SCALE = /(?<=[{,] ?)(?!1\.0\b)\d+\.\d*(?:e[+-]?\d+)?/gi;

/** Whether the attribute, which holds no others, may have come from training or from the user's machine. */
function isData(leaf: Attribute): boolean {
  switch (leaf.kind) {
    case "dense":
      return (
        leaf.count > 0 && !FILLS.some((fill) => leaf.isSplat && leaf.text === plainConstant(leaf.type, fill)?.text)
      );
    case "float":
      return !FILLS.includes(leaf.value);
    case "dense-array":
      return leaf.element.kind === "float" && leaf.values.some(Boolean);
    case "dense-strings":
      return leaf.values.some(Boolean);
    case "string":
      return leaf.value !== "";
    case "opaque":
      return hollowed(leaf).text !== leaf.text;
    default:
      return leaf.kind === "location";
  }
}

function blank(leaf: Attribute, fill: number): Attribute {
  switch (leaf.kind) {
    case "dense":
      return plainConstant(leaf.type, fill) ?? UNIT;
    case "opaque":
      return (fill >= 0 && leaf.type && plainConstant(leaf.type, fill)) || hollowed(leaf);
    case "float":
      return floatAttr(fill, leaf.type);
    case "dense-array": {
      const zeros = leaf.values.map(() => 0);
      return denseArrayAttr(
        leaf.element,
        zeros,
        zeros.map(() => "0.0"),
      );
    }
    case "dense-strings":
      return denseStringsAttr(leaf.type, [""]);
    default:
      return leaf.kind === "string" ? stringAttr("") : UNIT;
  }
}

/** An attribute that Passmill keeps as text, with nothing in it. For when its form is what fails. */
function hollowed({ name, body, type }: OpaqueAttr): OpaqueAttr {
  if (name === "dense_resource") return opaqueAttr(name, "__elided__", type);
  if (name === "sparse") return opaqueAttr(name, "", type);
  return opaqueAttr(name, body?.replace(/"(?:[^"\\]+|\\.)*"/g, '""').replace(/\d+\.\d+(e[+-]?\d+)?/gi, "1.0"), type);
}

interface Datum {
  readonly op: Operation;
  readonly name: string;
  readonly value: Attribute;
}

/** A symbol's name and visibility are not data. */
export function dataIn(module: Operation): Datum[] {
  const data: Datum[] = [];
  for (const op of [module, ...opsIn(module, ({ attributes }) => attributes.size)]) {
    for (const [name, attribute] of op.attributes.entries) {
      if (op.has(Trait.Symbol) && name.startsWith("sym_")) continue;
      visitAttributes(attribute, (value) => isData(value) && data.push({ op, name, value }));
    }
  }
  return data;
}

function replace({ op, name, value }: Datum, by: Attribute): void {
  const own = op.attributes.filter((it) => it === name);
  op.setAttributes(op.attributes.merged(mapAttributes(own, (leaf) => (leaf === value ? by : leaf))));
}

export const blankData =
  (fill: number): Move =>
  (module) =>
    dataIn(module).map((datum) => () => replace(datum, blank(datum.value, fill)));

/** How many parts a constant's elements are tried in. Each sweep splits what is left again. */
const PARTS = 16;

/** Of a constant that the failure needs, it may need one element. */
export const zeroElements: Move = (module) =>
  dataIn(module).flatMap((datum) => {
    const { op, name, value } = datum;
    if (value.kind !== "dense" || value.isSplat || op.attributes.get(name) !== value) return [];
    const size = elementSize(value.element);
    const bytes = Uint8Array.from(value.bytes());
    const places = nonzeroPlaces(value, bytes);
    const step = Math.ceil(places.length / PARTS);
    return Array.from({ length: Math.ceil(places.length / step) }, (_, part): Edit => {
      return () => {
        for (const at of places.slice(part * step, (part + 1) * step)) bytes.fill(0, at, at + size);
        op.setAttribute(name, denseFromBytes(value.type, bytes));
      };
    });
  });

function nonzeroPlaces({ element }: DenseAttr, bytes: Uint8Array): number[] {
  const size = elementSize(element);
  const places: number[] = [];
  for (let at = 0; at < bytes.length; at++)
    if (bytes[at] && places.at(-1) !== at - (at % size)) places.push(at - (at % size));
  return places;
}

const hasScale = ({ text }: Type): boolean => text.includes("!quant.") && text.search(SCALE) >= 0;

/** Calls `change` on every type, and puts what it returns in that type's place. */
function mapTypes(module: Operation, change: (type: Type) => Type): void {
  module.walk((op) => {
    const blocks = op.regions.flatMap((region) => region.blocks);
    for (const value of [...op.results, ...blocks.flatMap((block) => block.arguments)])
      value.setType(change(value.type));
    const retype = (leaf: Attribute): Attribute =>
      leaf.kind === "type" && change(leaf.value) !== leaf.value ? typeAttr(change(leaf.value)) : leaf;
    op.setAttributes(mapAttributes(op.attributes, retype));
  });
}

/** A quantised type's scales come from training too. */
export function blankScales(module: Operation): void {
  mapTypes(module, (type) => (hasScale(type) ? typeFromText(type.text.replace(SCALE, "1.0")) : type));
}

export function scaledTypes(module: Operation): Type[] {
  const found = new Set<Type>();
  mapTypes(module, (type) => {
    if (type.kind !== "function" && hasScale(type)) found.add(type);
    return type;
  });
  return [...found];
}
