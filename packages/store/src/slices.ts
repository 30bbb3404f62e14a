import { setImmediate as breathe } from "node:timers/promises";

/** How many objects are read or written at once. */
const WIDTH = 32;

/**
 * Maps many items to calls of a store. A limiter would hold a promise for every item, and since a folder's calls never
 * wait, it would keep a server from its other requests until the last was done.
 */
export async function mapInSlices<T, R>(items: readonly T[], action: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (let start = 0; start < items.length; start += WIDTH) {
    if (start > 0) await breathe();
    results.push(...(await Promise.all(items.slice(start, start + WIDTH).map((item) => action(item)))));
  }
  return results;
}
