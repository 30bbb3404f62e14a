/** When two failures are the same: in their code, their op and their cause, and at one op of the model. */

import { type Diagnostic, filePosition, type Location, type Operation, Trait } from "@passmill/ir";
import { opsIn } from "../analysis/nesting.ts";

/** The file of the locations that `tagOps` gives. Passes carry locations along, so a tag follows its op into an error. */
const TAGS = "<reduce>";

/** Numbers the ops through their locations. Returns the old locations, by number. */
export function tagOps(module: Operation): Location[] {
  const locations: Location[] = [];
  const tag = (op: Operation): void => {
    const line = locations.push(op.location) - 1;
    op.location = { kind: "file", file: TAGS, line, column: op === module || op.has(Trait.Function) ? 0 : 1 };
  };
  tag(module);
  module.walk(tag);
  return locations;
}

/** The location that `tagOps` replaced. */
export function untagged(location: Location, locations: readonly Location[]): Location {
  const position = filePosition(location);
  return position?.file === TAGS ? locations[position.line] : location;
}

/** None for a module or a function: a failure of those is not tied to one of them. */
export function tagOf({ location }: { readonly location: Location }): number | undefined {
  const position = filePosition(location);
  return position?.file === TAGS && position.column ? position.line : undefined;
}

export function opsTagged(module: Operation, tag: number | undefined): Operation[] {
  return tag === undefined ? [] : opsIn(module, (op) => tagOf(op) === tag);
}

/** The names of nodes, inputs, outputs and symbols, which a smaller model spells differently. */
const NAMES = / at node `[^`]*`|the output `[^`]*`|output #\d+|`[^`]*`|@"[^"]*"|@[\w$.]*[\w$]/g;

/** The code, the op and the message, with its types and numbers but without its names or a stack. */
export function causeOf({ code, op, message }: Diagnostic): string {
  const [line] = message.split("\n");
  return `${code} ${op} ${line.replace(NAMES, (name) => (name.startsWith(" at") ? "" : "_"))}`;
}
