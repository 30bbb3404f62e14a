/** The inputs and outputs of the entry that no compiled function can have. */

import {
  Cloner,
  type Diagnostic,
  DYNAMIC,
  inferTypes,
  type Location,
  meetTypes,
  type Operation,
  refusalOf,
  scalarCodec,
  signatureAttributes,
  tensorType,
  type Value,
} from "@passmill/ir";
import { inputNames, NAME, TENSOR } from "../entry/convention.ts";
import { commandText, inputText } from "../entry/input-specs.ts";
import { isStrings, stringsAt } from "./causes.ts";

/** The most usual first. */
const RANKS: readonly number[] = [2, 4, 3, 1, 5, 0];

/** By the argument or the returned value. */
export function portErrors(entry: Operation): [Value, Diagnostic][] {
  const errors: [Value, Diagnostic][] = [];
  const { body } = entry;
  signatureAttributes(entry, "arg_attrs").forEach((attributes, i) => {
    const [argument, [name]] = [body.arguments[i], inputNames(attributes, i)];
    if (name === undefined || argument.type.kind !== "tensor") return;
    const node = attributes.string(TENSOR)?.match(/^(.+):\d+$/)?.[1];
    const location: Location = node === undefined ? entry.location : { kind: "name", name: node };
    if (isStrings(argument)) errors.push([argument, stringsAt(`the input \`${name}\``, { location })]);
    else if (!argument.shape && scalarCodec(argument.element))
      errors.push([argument, unknownRank(name, likelyRank(entry, i), location)]);
  });
  const outputs = signatureAttributes(entry, "res_attrs");
  body.last?.operands.forEach((value, i) => {
    if (!isStrings(value)) return;
    const name = outputs[i]?.string(NAME);
    errors.push([value, stringsAt(name ? `the output \`${name}\`` : `output #${i}`, value.op ?? entry)]);
  });
  return errors;
}

function unknownRank(name: string, rank: number, location: Location): Diagnostic {
  const flags = ["--inputs", inputText({ name, shape: new Array<number>(rank).fill(DYNAMIC) })];
  const message = `the input \`${name}\` has an unknown rank, and HLO has only ranked tensors`;
  const remedy = `Pass its shape, with -1 for each size that varies. For rank ${rank}: ${commandText(flags)}`;
  return { severity: "error", code: "unknown-rank", fault: "unsupported", message, remedy, flags, location };
}

/** The first rank that the shape rules of the function's ops all accept. */
function likelyRank(entry: Operation, index: number): number {
  const fits = (rank: number): boolean => {
    const { body } = new Cloner().op(entry);
    const input = body.arguments[index];
    input.setType(tensorType(new Array<number>(rank).fill(DYNAMIC), input.element));
    const refine = (op: Operation): void =>
      inferTypes(op)?.forEach((type, i) => {
        const result = op.results[i];
        result?.setType((type && meetTypes(type, result.type)) ?? result.type);
      });
    return !refusalOf(() => body.walk(refine));
  };
  return RANKS.find(fits) ?? RANKS[0];
}
