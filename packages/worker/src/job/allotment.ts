/** A team member's part of the module. */

import { type ByteSource, isPublic, symbolName } from "@passmill/ir";
import { ALONE, ENTRY, Program } from "@passmill/passes";
import type { Input } from "./input.ts";
import { partition } from "./partition.ts";
import { exchange, type Seat } from "./team.ts";

/** Loads only this member's functions. A module that is better not split goes whole to member 0, and none to the rest. */
export function allottedProgram(input: Input, signature: string | undefined, seat: Seat): Program | undefined {
  const { member, ports } = seat;
  const [module, bodies] = input.skim();
  const outlines = bodies.map(({ fn, size, references }) => {
    const name = symbolName(fn);
    return {
      name,
      size,
      references,
      isPinned: isPublic(fn) || name === ENTRY || name === signature,
    };
  });
  const owners = partition(outlines, ports.length);
  if (!owners && member > 0) return undefined;
  const elsewhere = outlines.map(({ name }) => name).filter((name) => (owners?.get(name) ?? 0) !== member);
  for (const { fn, load } of bodies) if ((owners?.get(symbolName(fn)) ?? 0) === member) load();
  const open = (name: string): ByteSource => input.files.open(name);
  const team = owners
    ? { member, size: ports.length, exchange: <T>(it: T): T[] => exchange(seat, it), input: open }
    : ALONE;
  return new Program(module, team, elsewhere);
}
