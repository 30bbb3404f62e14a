/** A job's diagnostics as its record keeps them. The result does not depend on which thread reported what. */

import { type Diagnostic, filePosition, nodeName, UNKNOWN_LOCATION } from "@passmill/ir";

const MAX_DIAGNOSTICS = 10_000;
const DROPPED = "dropped-check";

/** Errors first, then by place, and a cut last. A function that was copied or inlined reports the same thing once. */
export function inReadingOrder(diagnostics: readonly Diagnostic[]): Diagnostic[] {
  const unique = new Map(diagnostics.map((diagnostic) => [JSON.stringify(diagnostic), diagnostic]));
  const keyed = [...unique].map(([key, diagnostic]) => {
    const { line = 0, column = 0 } = filePosition(diagnostic.location) ?? {};
    const rank = diagnostic.severity === "error" ? 0 : diagnostic.code === "cut" ? 2 : 1;
    return { diagnostic, rank, line, column, key };
  });
  // Errors come from one thread, in the graph's order.
  keyed.sort(
    (a, b) => a.rank - b.rank || a.line - b.line || a.column - b.column || (a.rank && (a.key < b.key ? -1 : 1)),
  );
  return withinLimit(withOneDroppedNote(keyed.map(({ diagnostic }) => diagnostic))).map((diagnostic) => {
    const node = nodeName(diagnostic.location);
    return node === undefined ? diagnostic : { ...diagnostic, node };
  });
}

/** The pass gives a note for each function and kind of check. */
function withOneDroppedNote(diagnostics: readonly Diagnostic[]): readonly Diagnostic[] {
  const notes = diagnostics.filter(({ code }) => code === DROPPED);
  if (notes.length < 2) return diagnostics;
  const ops = [...new Set(notes.map(({ op }) => op))].sort().join(", ");
  const message = `every ${ops} op was dropped: the compiled model neither checks nor prints`;
  const note: Diagnostic = { severity: "note", code: DROPPED, message, location: UNKNOWN_LOCATION };
  return diagnostics.flatMap((it) => (it === notes[0] ? note : it.code === DROPPED ? [] : it));
}

function withinLimit(diagnostics: readonly Diagnostic[]): readonly Diagnostic[] {
  if (diagnostics.length <= MAX_DIAGNOSTICS) return diagnostics;
  // The first of each kind is worth more than another of the same.
  const firsts = new Set(new Map(diagnostics.toReversed().map((it) => [`${it.code} ${it.op}`, it])).values());
  const kept = diagnostics.filter((it, i) => i < MAX_DIAGNOSTICS || firsts.has(it));
  const message = `${diagnostics.length - kept.length} more diagnostics like these are left out`;
  return [...kept, { severity: "note", code: "too-many-diagnostics", message, location: UNKNOWN_LOCATION }];
}
