/** Finds an earlier op that differs from a later one only in its operands' values, so that work on it is not repeated. */

import type { Operation } from "./operation.ts";
import type { Value } from "./value.ts";

export class Lookalikes<Note extends { readonly op: Operation }> {
  private readonly notes = new Map<number, Note>();

  /**
   * The note on an op with the same definition, operand and result types, and the very same dictionary, which the
   * parser shares among ops that are spelled alike. No op that was noted may have changed since.
   */
  get(op: Operation): Note | undefined {
    const note = this.notes.get(hashOf(op));
    if (note === undefined) return undefined;
    const { definition, attributes, operands, results } = note.op;
    const isAlike = definition === op.definition && attributes === op.attributes;
    return isAlike && sameTypes(operands, op.operands) && sameTypes(results, op.results) ? note : undefined;
  }

  /** V8's caches hold on to the closures that they saw last, and through them to this, long after the work is done. */
  clear(): void {
    this.notes.clear();
  }

  add(note: Note): void {
    this.notes.set(hashOf(note.op), note);
  }
}

function hashOf({ definition, attributes, operands, results }: Operation): number {
  let hash = (Math.imul(attributes.serial, 8191) + definition.serial) | 0;
  for (let i = 0; i < operands.length; i++) hash = (Math.imul(hash, 1000003) + operands[i].type.serial) | 0;
  if (results.length > 0) hash = (Math.imul(hash, 1000003) + results[0].type.serial) | 0;
  return hash & 0x3fffffff;
}

function sameTypes(a: readonly Value[], b: readonly Value[]): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i].type !== b[i].type) return false;
  return true;
}
