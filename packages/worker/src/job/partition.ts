/** Decides which member of a team owns which function. Every member computes this for itself, and gets the same. */

export interface FunctionOutline {
  readonly name: string;
  /** About how many ops it has. */
  readonly size: number;
  readonly references: readonly string[];
  /** Member 0 must own it. */
  readonly isPinned: boolean;
}

/** A thread that is new to the compiler spends longer warming up than fewer ops than this would save. */
const MIN_SPLIT_OPS = 4000;
/** A callee of fewer ops will be inlined, so it stays with its only caller. */
const SMALL_OPS = 100;
/** A split must take at least this share of the work off the busiest thread. */
const MIN_GAIN = 0.25;

/** Each function's owner, or undefined if the module is better left on one thread. */
export function partition(functions: readonly FunctionOutline[], members: number): Map<string, number> | undefined {
  const total = functions.reduce((sum, { size }) => sum + size, 0);
  if (total < MIN_SPLIT_OPS) return undefined;
  const callers = new Map<string, Set<FunctionOutline>>();
  for (const fn of functions)
    for (const name of fn.references) callers.set(name, (callers.get(name) ?? new Set<FunctionOutline>()).add(fn));
  const followers = new Map<FunctionOutline, FunctionOutline[]>();
  const leaders: FunctionOutline[] = [];
  for (const fn of functions) {
    const [caller, another] = callers.get(fn.name) ?? [];
    const follows = caller && !another && !fn.isPinned && (fn.size < SMALL_OPS || caller.references.length === 1);
    if (!follows) leaders.push(fn);
    else if (!followers.get(caller)?.push(fn)) followers.set(caller, [fn]);
  }
  const groups = leaders.map((leader) => {
    const group = [leader];
    for (const fn of group) for (const follower of followers.get(fn) ?? []) group.push(follower);
    return { group, isPinned: leader.isPinned, size: group.reduce((sum, { size }) => sum + size, 0) };
  });
  // A cycle of followers has no leader, and stays with member 0.
  const owners = new Map(functions.map(({ name }) => [name, 0]));
  const loads = new Array<number>(members).fill(0);
  for (const { group, isPinned, size } of groups.sort((a, b) => +b.isPinned - +a.isPinned || b.size - a.size)) {
    const member = isPinned ? 0 : loads.indexOf(Math.min(...loads));
    loads[member] += size;
    for (const { name } of group) owners.set(name, member);
  }
  return Math.max(...loads) <= (1 - MIN_GAIN) * total ? owners : undefined;
}
