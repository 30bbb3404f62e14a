/** What a user can do about the causes of an unknown, with the flags spelled out where flags can do it. */

import {
  elementCount,
  i1,
  isPublic,
  isStatic,
  type Operation,
  signatureAttributes,
  Trait,
  type Value,
} from "@passmill/ir";
import { INITIAL_VALUE, inputNames } from "../entry/convention.ts";
import { commandText, inputText } from "../entry/input-specs.ts";
import { invariantSource } from "./forwarding.ts";
import type { Cause, Explanation } from "./unknowns.ts";

const MAX_SETTING = 8;
const PAD = "Pad to a fixed size, and carry the true size beside it.";

/** What `--inputs` and `--bind` call the value, if it is one of the model's inputs. */
export function inputName({ argumentOf, index }: Value): string | undefined {
  const fn = argumentOf?.parent;
  if (!fn?.has(Trait.Function) || !isPublic(fn)) return undefined;
  return inputNames(signatureAttributes(fn, "arg_attrs")[index], index)[0];
}

/** The name of the boolean input that chooses between the op's two branches, if one does. */
export function flagOf({ definition, operands }: Operation): string | undefined {
  if (definition.flow?.selector !== "predicate") return undefined;
  let [predicate] = operands;
  for (let source = invariantSource(predicate); source; source = invariantSource(source)) predicate = source;
  return predicate.element === i1 && predicate.shape?.length === 0 ? inputName(predicate) : undefined;
}

export function remedyFor(causes: readonly Cause[]): Pick<Explanation, "remedy" | "flags"> {
  const shapes = new Map<string, number[]>();
  const bindings = new Map<string, string>();
  const others = new Set<string>();
  for (const cause of causes) {
    const name = cause.kind === "input" ? inputName(cause.unknown.value) : flagOf(cause.op);
    if (name === undefined) others.add(withoutFlags(cause));
    else if (cause.kind !== "input") bindings.set(name, "false");
    else {
      const { kind, index, value } = cause.unknown;
      if (kind === "size" && value.shape) shapes.set(name, (shapes.get(name) ?? value.shape).with(index, 1));
      else if (kind === "rank" || !isSetting(value)) others.add(withoutFlags(cause));
      else bindings.set(name, exampleOf(value));
    }
  }
  const flags = [
    ...(shapes.size ? ["--inputs", [...shapes].map(([name, shape]) => inputText({ name, shape })).join(",")] : []),
    ...[...bindings].flatMap(([name, value]) => ["--bind", `${name}=${value}`]),
  ];
  const what = [...(shapes.size ? ["sizes"] : []), ...(bindings.size ? ["values"] : [])].join(" and ");
  const remedies = [
    ...others,
    ...(flags.length ? [`Pass the ${what} that you need, as in: ${commandText(flags)}`] : []),
  ];
  return { remedy: remedies.join(" ") || undefined, flags: flags.length && !others.size ? flags : undefined };
}

/** A flag, an axis or a shape, as opposed to the model's data. */
function isSetting({ shape }: Value): boolean {
  return isStatic(shape) && elementCount(shape) <= MAX_SETTING;
}

/** One number fills a tensor of any shape, but a short vector reads better in full. */
function exampleOf({ element, shape }: Value): string {
  const one = element === i1 ? "false" : "1";
  return shape?.length === 1 ? `[${new Array<string>(shape[0]).fill(one).join(",")}]` : one;
}

function withoutFlags(cause: Cause): string {
  switch (cause.kind) {
    case "input": {
      const { kind, value } = cause.unknown;
      if (kind === "size" || kind === "rank") return `Give ${cause.name} a fixed shape.`;
      if (inputName(value) !== undefined) return `Pad to a fixed size, or make ${cause.name} a constant with --bind.`;
      const fn = value.argumentOf?.parent;
      const attributes = fn && signatureAttributes(fn, "arg_attrs")[value.index];
      const inline = attributes?.has(INITIAL_VALUE)
        ? " A variable is one if it is never written, with --weights inline."
        : "";
      return `Make ${cause.name} a constant.${inline}`;
    }
    case "data":
    case "varies":
      return PAD;
    case "unstated":
      return "Give the list or array its size and element shape where it is made.";
    case "no-rule":
      return `Replace ${cause.op.name} in the model, or state its result's shape.`;
  }
}
