/** Which passes and functions the explorer offers. */

import { opChanges } from "@passmill/triage/condensed";
import type { PassStats } from "@passmill/worker";

/** The pass as one function saw it. */
export function narrowedTo(pass: PassStats, fn: string | undefined): PassStats {
  if (fn === undefined) return pass;
  const functions = pass.functions.filter((row) => row.function === fn);
  return { ...pass, functions, changed: functions.some((row) => row.changed) };
}

/** A search finds a pass by its name, or by an op that it adds or removes. */
export function isListed(pass: PassStats, showsUnchanged: boolean, search = ""): boolean {
  if (!showsUnchanged && !pass.changed && !pass.failed) return false;
  const isFound = (name: string): boolean => name.toLowerCase().includes(search.toLowerCase());
  return isFound(pass.text) || opChanges(pass.functions).some(([op]) => isFound(op));
}

export function openingPass(passes: readonly PassStats[]): PassStats {
  return passes.find(({ failed }) => failed) ?? passes.find(({ changed, index }) => changed && index > 0) ?? passes[0];
}

export const functionTitle = (name: string): string => (name ? `@${name}` : "module");
