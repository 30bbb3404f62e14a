/** The syntax of `--inputs`, `--outputs` and `--bind`. */

import { DiagnosticError, DYNAMIC, type Shape, UNKNOWN_LOCATION } from "@passmill/ir";

export interface InputSpec {
  readonly name: string;
  readonly shape: Shape | undefined;
}

export interface Binding {
  readonly name: string;
  /** A number, `true` or `false`, or nested lists of those. */
  readonly value: string;
}

export function badOption(message: string, remedy: string): never {
  throw new DiagnosticError([
    { severity: "error", code: "bad-option", fault: "input", message, remedy, location: UNKNOWN_LOCATION },
  ]);
}

/** The parts between the commas that are outside brackets. */
export function splitList(text: string): string[] {
  const parts = [""];
  let depth = 0;
  for (const character of text) {
    depth += character === "[" ? 1 : character === "]" ? -1 : 0;
    if (character === "," && depth === 0) parts.push("");
    else parts[parts.length - 1] += character;
  }
  return parts.map((part) => part.trim()).filter(Boolean);
}

export function parseInputs(text: string): InputSpec[] {
  return splitList(text).map((part) => {
    const [, name, list] = /^([^[\]]+)(?:\[([^[\]]*)\])?$/.exec(part) ?? [];
    const sizes = list?.trim() ? list.split(",").map((size) => size.trim()) : [];
    if (!name || !sizes.every((size) => /^(\d{1,15}|-1|\?)$/.test(size))) {
      badOption(
        `'${part}' in --inputs is not a name with an optional shape`,
        "Write it as x:0[1,28,28,3], with -1 for an unknown size.",
      );
    }
    return {
      name: name.trim(),
      shape: list === undefined ? undefined : sizes.map((size) => (size === "?" ? DYNAMIC : Number(size))),
    };
  });
}

export function parseBindings(text: string): Binding[] {
  return splitList(text).map((part) => {
    const [, name, value] =
      /^([^=]+)=(.+)$/s.exec(part) ?? badOption(`'${part}' in --bind has no value`, "Write it as NAME=VALUE.");
    return { name: name.trim(), value: value.trim() };
  });
}

/** One entry of `--inputs`, as `parseInputs` reads it. */
export function inputText({ name, shape }: InputSpec): string {
  return shape ? `${name}[${shape.join(",")}]` : name;
}

/** The arguments as they are pasted into a shell, where brackets would be a pattern. */
export function commandText(args: readonly string[]): string {
  return args.map((arg) => (/^[\w:=,./-]+$/.test(arg) ? arg : `'${arg.replaceAll("'", "'\\''")}'`)).join(" ");
}
