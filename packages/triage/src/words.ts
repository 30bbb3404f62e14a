/** Numbers and names for people to read. */

/** A name from a model or a request must not drive the terminal or forge lines of its own. */
export function printable(name: string): string {
  return name.replace(/\p{Cc}/gu, " ");
}

export function duration(milliseconds: number): string {
  if (milliseconds >= 999.5) return `${(milliseconds / 1000).toFixed(2)} s`;
  return `${milliseconds.toFixed(milliseconds < 9.95 ? 1 : 0)} ms`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** An order that is the same in every locale. */
export const alphabetical = (a: string, b: string): number => (a < b ? -1 : a > b ? 1 : 0);
