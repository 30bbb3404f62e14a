/** For refusals that could not trace an unknown size themselves: finds by trial which inputs' dimensions settle it. */

import {
  type Diagnostic,
  DYNAMIC,
  locationText,
  type Operation,
  shapeOf,
  signatureAttributes,
  signatureOf,
} from "@passmill/ir";
import { commandText, inputNames, inputText } from "@passmill/passes";
import type { CompileTask } from "../compile-task.ts";
import { errorsWith } from "./trial.ts";

interface Dimension {
  readonly name: string;
  readonly shape: readonly number[];
  readonly axis: number;
}

const OF_SIZES: readonly string[] = ["unknown-dimension", "unknown-rank", "unknown-element-shape", "unbounded-list"];
/** These come from data, or else from sizes that only fixed shapes let be computed or compared. */
const MAYBE_OF_SIZES: readonly string[] = ["data-dependent-shape", "ragged-elements"];
/** The second is for models whose windows need room. */
const EXAMPLE_SIZES: readonly number[] = [1, 256];
/** Each costs a compile. Of more than these, all are asked for. */
const MAX_NARROWED = 6;

export async function withNeededSizes(
  task: CompileTask,
  entry: Operation,
  errors: readonly Diagnostic[],
): Promise<readonly Diagnostic[]> {
  let needed = unknownDimensions(entry);
  if (!needed.length) return errors;
  const leftWith = (dimensions: readonly Dimension[], size: number): Promise<readonly Diagnostic[]> =>
    errorsWith(task, { ...task.options, inputs: `${task.options.inputs ?? ""},${inputsText(dimensions, size)}` });
  const doubtful = new Set(errors.filter(({ code, flags }) => !flags && MAYBE_OF_SIZES.includes(code)).map(placeOf));
  if (doubtful.size) for (const error of await leftWith(needed, EXAMPLE_SIZES[1])) doubtful.delete(placeOf(error));
  const isOpen = (error: Diagnostic): boolean =>
    !error.flags && (OF_SIZES.includes(error.code) || doubtful.has(placeOf(error)));
  if (!errors.some(isOpen)) return errors;
  const settles = async (dimensions: readonly Dimension[], size: number): Promise<boolean> =>
    (await leftWith(dimensions, size)).every((error) => error.fault === "unsupported" && !isOpen(error));
  for (const size of EXAMPLE_SIZES) {
    if (!(await settles(needed, size))) continue;
    for (const dimension of needed.length <= MAX_NARROWED ? needed : []) {
      const rest = needed.filter((other) => other !== dimension);
      if (rest.length && (await settles(rest, size))) needed = rest;
    }
    const flags = ["--inputs", inputsText(needed, size)];
    const named = needed.map(({ name, axis }) => `dimension ${axis} of input \`${name}\``).join(" and ");
    const because = `; that depends on ${named}, which ${needed.length > 1 ? "are" : "is"} unknown`;
    const remedy = `Pass the sizes that you need, as in: ${commandText(flags)}`;
    return errors.map((error) =>
      isOpen(error) ? { ...error, message: error.message + because, remedy, flags } : error,
    );
  }
  return errors;
}

function placeOf({ location }: Diagnostic): string {
  return locationText(location);
}

function unknownDimensions(entry: Operation): Dimension[] {
  const { inputs } = signatureOf(entry);
  return signatureAttributes(entry, "arg_attrs").flatMap((attributes, i) => {
    const [[name], shape] = [inputNames(attributes, i), shapeOf(inputs[i])];
    if (name === undefined || !shape) return [];
    return shape.flatMap((size, axis) => (size === DYNAMIC ? [{ name, shape, axis }] : []));
  });
}

function inputsText(dimensions: readonly Dimension[], size: number): string {
  const shapes = new Map<string, readonly number[]>();
  for (const { name, shape, axis } of dimensions) shapes.set(name, (shapes.get(name) ?? shape).with(axis, size));
  return [...shapes].map(([name, shape]) => inputText({ name, shape })).join(",");
}
