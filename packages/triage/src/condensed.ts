/** A job's records, condensed in the same way for the terminal and the dashboard. */

import type { Diagnostic } from "@passmill/ir/diagnostics";
import type { FunctionStats, Job } from "@passmill/worker";

/** Of all its files. Undefined if it has none. */
export function outputSize({ outputs }: Pick<Job, "outputs">): number | undefined {
  return outputs.length ? outputs.reduce((sum, { size }) => sum + size, 0) : undefined;
}

/** How many ops of each name came or went, the largest changes first. */
export function opChanges(functions: readonly FunctionStats[]): [string, number][] {
  const changes = new Map<string, number>();
  for (const { opsBefore, opsAfter } of functions) {
    for (const [name, count] of Object.entries(opsBefore)) changes.set(name, (changes.get(name) ?? 0) - count);
    for (const [name, count] of Object.entries(opsAfter)) changes.set(name, (changes.get(name) ?? 0) + count);
  }
  return [...changes].filter(([, change]) => change !== 0).sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
}

/** The diagnostics that differ only in where they are, together. */
export function byCause(diagnostics: readonly Diagnostic[]): Diagnostic[][] {
  const groups = new Map<string, Diagnostic[]>();
  for (const diagnostic of diagnostics) {
    const { severity, code, op, message, remedy } = diagnostic;
    // The same cause is worded with each op's own types.
    const cause = op === undefined ? message : message.replace(/tensor<\S*>|at node `[^`]*`/g, "");
    const key = JSON.stringify([severity, code, op, cause, remedy]);
    groups.get(key)?.push(diagnostic) ?? groups.set(key, [diagnostic]);
  }
  return [...groups.values()];
}
