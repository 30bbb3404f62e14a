/** What a graph leaves unsaid about an op: how many inputs and outputs it has, their types, and its defaults. */

import type { Attribute } from "@passmill/ir";
import { SIGNATURES } from "../generated/signatures.ts";
import { readAttrValue } from "../proto/attr-value.ts";
import { type Span, Wire } from "../proto/wire.ts";

export interface Argument {
  readonly name: string;
  /** A DataType, or the attribute that gives the type or, with `isTypeList`, one type for each tensor. */
  readonly type: number | string;
  /** The attribute that says how many tensors it is, or "". */
  readonly count: string;
  readonly isReference: boolean;
  readonly isTypeList: boolean;
}

export interface Signature {
  readonly inputs: readonly Argument[];
  readonly outputs: readonly Argument[];
  readonly defaults: readonly (readonly [name: string, value: Attribute])[];
  /** The attributes with no default, but for those that give an argument's type or count. */
  readonly required: readonly string[];
  readonly isStateful: boolean;
  readonly takesFunctions: boolean;
}

type Row = [name: string, type: number | string, count?: string, flags?: number];

const known = new Map<string, Signature>();

/** The signature of one of TensorFlow's own ops. */
export function builtinSignature(op: string): Signature | undefined {
  let signature = known.get(op);
  if (signature) return signature;
  const at = /^\w+$/.test(op) ? SIGNATURES.indexOf(`\n${op}[`) : -1;
  if (at < 0) return undefined;
  const [inputs, outputs, defaults, flags, ...required]: [Row[], Row[], Record<string, string>, number, ...string[]] =
    JSON.parse(SIGNATURES.slice(at + 1 + op.length, SIGNATURES.indexOf("\n", at + 1)));
  const argument = ([name, type, count = "", bits = 0]: Row): Argument => ({
    name,
    type,
    count,
    isReference: (bits & 1) > 0,
    isTypeList: bits > 1,
  });
  signature = {
    inputs: inputs.map(argument),
    outputs: outputs.map(argument),
    defaults: Object.entries(defaults).flatMap(([name, encoded]) => {
      const wire = new Wire(Buffer.from(encoded, "base64"), "a default");
      const value = readAttrValue(wire, wire.whole);
      return value ? [[name, value] as const] : [];
    }),
    required,
    isStateful: (flags & 1) > 0,
    takesFunctions: flags > 1,
  };
  known.set(op, signature);
  return signature;
}

/** An OpDef in a file: a function's signature, or that of a custom op. */
export function readSignature(wire: Wire, message: Span): Signature {
  const [inputs, outputs]: Argument[][] = [[], []];
  const defaults: [string, Attribute][] = [];
  let isStateful = false;
  wire.each(message, (field) => {
    if (field === 2 || field === 3) (field === 2 ? inputs : outputs).push(readArgument(wire, wire.span()));
    else if (field === 4) defaults.push(...readDefault(wire, wire.span()));
    else if (field === 17) isStateful = wire.int() !== 0;
  });
  return { inputs, outputs, defaults, required: [], isStateful, takesFunctions: false };
}

/** Of an AttrDef. A SavedModel leaves an attribute out of the nodes where it has this value. */
function readDefault(wire: Wire, message: Span): [string, Attribute][] {
  const value = readAttrValue(wire, wire.at(message, 3));
  return value ? [[wire.textOf(wire.at(message, 1)), value]] : [];
}

function readArgument(wire: Wire, message: Span): Argument {
  const argument: { -readonly [Field in keyof Argument]: Argument[Field] } = {
    name: "",
    type: 0,
    count: "",
    isReference: false,
    isTypeList: false,
  };
  wire.each(message, (field) => {
    if (field === 1) argument.name = wire.text();
    else if (field === 3) argument.type = wire.int();
    else if (field === 4 || field === 6) argument.type = wire.text();
    else if (field === 5) argument.count = wire.text();
    else if (field === 16) argument.isReference = wire.int() !== 0;
    argument.isTypeList ||= field === 6;
  });
  return argument;
}
