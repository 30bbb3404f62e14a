/** Where an op came from. Locations are plain data, so they cross threads and go into job records as they are. */

import { quote } from "./strings.ts";

export interface FileLocation {
  readonly kind: "file";
  readonly file: string;
  readonly line: number;
  readonly column: number;
}

export type Location =
  | FileLocation
  | { readonly kind: "unknown" }
  | { readonly kind: "name"; readonly name: string; readonly child?: Location }
  | { readonly kind: "callsite"; readonly callee: Location; readonly caller: Location }
  | { readonly kind: "fused"; readonly locations: readonly Location[]; readonly metadata?: string };

export const UNKNOWN_LOCATION: Location = { kind: "unknown" };

/** What goes inside `loc(...)`. */
export function locationText(location: Location): string {
  switch (location.kind) {
    case "unknown":
      return "unknown";
    case "file":
      return `${quote(location.file)}:${location.line}:${location.column}`;
    case "name":
      return quote(location.name) + (location.child ? `(${locationText(location.child)})` : "");
    case "callsite":
      return `callsite(${locationText(location.callee)} at ${locationText(location.caller)})`;
    case "fused":
      return `fused${location.metadata ? `<${location.metadata}>` : ""}[${location.locations.map(locationText).join(", ")}]`;
  }
}

/** The location and those inside it, the most specific first. */
function flattenLocation(location: Location): Location[] {
  const parts: Location[] = [];
  const add = (it: Location): void => {
    if (it.kind === "callsite") [it.callee, it.caller].forEach(add);
    else if (it.kind === "fused") it.locations.forEach(add);
    else {
      parts.push(it);
      if (it.kind === "name" && it.child) add(it.child);
    }
  };
  add(location);
  return parts;
}

export function filePosition(location: Location): FileLocation | undefined {
  return flattenLocation(location).find((part) => part.kind === "file");
}

/** The TensorFlow node that an op came from. A name that ends in a colon is that of an op type, not of a node. */
export function nodeName(location: Location): string | undefined {
  return flattenLocation(location).flatMap((part) =>
    part.kind === "name" && !part.name.endsWith(":") ? part.name : [],
  )[0];
}
