/**
 * The order of fixes that unblocks models soonest: the one with the greatest sum, over its steps, of the models that are
 * unblocked so far. That is NP-hard in general, so a greedy search chooses which blockers come first, and those are then
 * ordered exactly. With no more than `MAX_FIXES` blockers the order is the best there is.
 */

import type { Fix } from "./answers.ts";

const MAX_FIXES = 16;

/** Models that wait for the same blockers. */
interface Group {
  readonly needs: readonly string[];
  readonly models: number;
}

/** `needs` has the sorted blockers of each model. Of equally good orders, the one nearest to `ranking` is taken. */
export function fixOrder(needs: readonly (readonly string[])[], ranking: readonly string[]): Fix[] {
  const groups = merged(needs.map((it) => ({ needs: it, models: 1 })));
  const chosen = choose(groups);
  const blockers = ranking.filter((key) => chosen.has(key));
  return arrange(blockers, groups);
}

function merged(groups: readonly Group[]): Group[] {
  const byNeeds = new Map<string, Group>();
  for (const { needs, models } of groups) {
    const key = needs.join("\n");
    if (needs.length) byNeeds.set(key, { needs, models: models + (byNeeds.get(key)?.models ?? 0) });
  }
  return [...byNeeds.values()];
}

/** Takes, again and again, the needs of the group that unblock the most models for each fix. */
function choose(all: readonly Group[]): Set<string> {
  const chosen = new Set<string>();
  for (let groups = all; ; ) {
    groups = groups.filter(({ needs }) => chosen.size + needs.length <= MAX_FIXES);
    if (!groups.length) return chosen;
    const yields = yieldsOf(groups);
    const best = yields.reduce((top, value, i) => (value > yields[top] ? i : top), 0);
    for (const key of groups[best].needs) chosen.add(key);
    groups = merged(groups.map(({ needs, models }) => ({ needs: needs.filter((key) => !chosen.has(key)), models })));
  }
}

/** The groups by their needs, a blocker to a level, so that those within a set are found without trying the others. */
interface Tree {
  models: number;
  readonly branches: Map<string, Tree>;
}

function yieldsOf(groups: readonly Group[]): number[] {
  const root: Tree = { models: 0, branches: new Map() };
  for (const { needs, models } of groups) {
    let tree = root;
    for (const key of needs) {
      const branch = tree.branches.get(key) ?? { models: 0, branches: new Map() };
      tree.branches.set(key, branch);
      tree = branch;
    }
    tree.models = models;
  }
  const within = (tree: Tree, keys: readonly string[], from: number): number => {
    let models = tree.models;
    for (let i = from; i < keys.length; i++) {
      const branch = tree.branches.get(keys[i]);
      if (branch) models += within(branch, keys, i + 1);
    }
    return models;
  };
  return groups.map(({ needs }) => within(root, needs, 0) / needs.length);
}

/** A set of fixes is a bit mask over `blockers`. */
function arrange(blockers: readonly string[], groups: readonly Group[]): Fix[] {
  const bits = blockers.map((_, i) => 1 << i);
  const everything = 2 ** blockers.length - 1;
  const unblocked = new Float64Array(everything + 1);
  for (const { needs, models } of groups) {
    const places = needs.map((key) => blockers.indexOf(key));
    if (!places.includes(-1)) unblocked[places.reduce((set, place) => set | bits[place], 0)] += models;
  }
  for (const bit of bits)
    for (let set = 0; set <= everything; set++) if (set & bit) unblocked[set] += unblocked[set ^ bit];

  // worth(set) = unblocked(set) + max over the next fix of worth(set + next)
  const worth = Float64Array.from(unblocked);
  const next = new Uint8Array(everything + 1);
  for (let set = everything - 1; set >= 0; set--) {
    let best = -1;
    for (let i = 0; i < bits.length; i++) {
      if (set & bits[i] || worth[set | bits[i]] <= best) continue;
      best = worth[set | bits[i]];
      next[set] = i;
    }
    worth[set] += best;
  }
  const plan: Fix[] = [];
  for (let set = 0; set !== everything; set |= bits[next[set]]) {
    plan.push({ blocker: blockers[next[set]], unblocked: unblocked[set | bits[next[set]]] });
  }
  return plan;
}
