/** The grammar inside `loc(...)`. */

import { type Location, UNKNOWN_LOCATION } from "../location.ts";
import { parseAttribute } from "./attributes.ts";
import { Char } from "./characters.ts";
import type { Scanner } from "./scanner.ts";

/** What one part of a location counts for, in characters, when an alias repeats it. */
const PART_COST = 4;

export function parseLocation(scanner: Scanner): Location {
  scanner.enter();
  const location = parseOne(scanner);
  scanner.leave();
  return location;
}

/** The location that `#name` stands for. `at` is where it was used. */
export function locationAlias(scanner: Scanner, name: string, at: number): Location {
  const attribute = scanner.alias(name);
  return attribute?.kind === "location" ? attribute.value : scanner.fail(`${name} is not a location`, at);
}

function parseOne(scanner: Scanner): Location {
  const at = scanner.mark();
  if (scanner.takeChar(Char.Hash)) {
    return locationAlias(scanner, `#${scanner.suffix()}`, at);
  }
  scanner.countExpansion(PART_COST);
  if (scanner.peek() === Char.Quote) return parseNamed(scanner);
  if (scanner.takeWord("unknown")) return UNKNOWN_LOCATION;
  if (scanner.takeWord("callsite")) {
    scanner.expect("(");
    const callee = parseLocation(scanner);
    scanner.expectWord("at");
    const caller = parseLocation(scanner);
    scanner.expect(")");
    return { kind: "callsite", callee, caller };
  }
  if (!scanner.takeWord("fused")) scanner.expected("a location");
  let metadata: string | undefined;
  if (scanner.take("<")) {
    metadata = parseAttribute(scanner).text;
    scanner.expect(">");
  }
  scanner.expect("[");
  return { kind: "fused", locations: scanner.list("]", () => parseLocation(scanner)), metadata };
}

function parseNamed(scanner: Scanner): Location {
  const name = scanner.string();
  if (scanner.take(":")) {
    const line = scanner.integer();
    const column = scanner.take(":") ? scanner.integer() : 0;
    // A range, `to 3:9` or `to :9`, is kept as its start.
    if (scanner.takeWord("to")) {
      if (!scanner.sees(":")) scanner.integer();
      scanner.expect(":");
      scanner.integer();
    }
    return { kind: "file", file: name, line, column };
  }
  if (!scanner.take("(")) return { kind: "name", name };
  const child = parseLocation(scanner);
  scanner.expect(")");
  return { kind: "name", name, child };
}
