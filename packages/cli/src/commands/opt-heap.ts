/**
 * Memory for a long input in parts. A part's IR lives until it is printed, so in Node's young generation of 16 MB the
 * collector copies all of it twice, which takes a third of the run. In a larger one, emptied between parts, it copies none.
 */

import { once } from "node:events";
import { existsSync, statSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import type { Operation } from "@passmill/ir";

/** A shorter input gains less than it costs to start a thread. */
const LONG_INPUT_BYTES = 8 * 2 ** 20;
/** V8 gives a third of it to new objects, which is room for a part of about 7 MB. */
const YOUNG_GENERATION_MB = 192;
const TEXT_BETWEEN_COLLECTIONS = 2 ** 20;

/** Loading it takes a few milliseconds, which short runs do not spend. */
const threads = () => process.getBuiltinModule("node:worker_threads");

export function needsLargerHeap(args: readonly string[]): boolean {
  const isLong = (arg: string): boolean => existsSync(arg) && statSync(arg).size > LONG_INPUT_BYTES;
  return args.some((arg) => /^--?split-input-file$/.test(arg)) && args.some(isLong) && threads().isMainThread;
}

/** Runs the script on a thread, since only a new heap can be given another size. Returns its exit status. */
export async function runWithLargerHeap(script: string, argv: string[]): Promise<number> {
  const resourceLimits = { maxYoungGenerationSizeMb: YOUNG_GENERATION_MB };
  const [status] = await once(new (threads().Worker)(script, { argv, resourceLimits }), "exit");
  return status;
}

/** Cuts a finished module apart, since V8's caches keep a few closures alive, and with them all that they can reach. */
export function discard(module: Operation): void {
  for (const op of module.body.ops()) for (const region of op.regions) region.take();
}

/** Empties the young generation between parts, when that takes a millisecond because next to nothing in it is alive. */
export class PartCollector {
  private text = 0;
  private collect: ((options: { type: "minor" }) => void) | undefined = undefined;

  before(partText: number): void {
    if (this.text > TEXT_BETWEEN_COLLECTIONS) {
      if (!this.collect) setFlagsFromString("--expose-gc");
      this.collect ??= runInNewContext("gc");
      // Each collection swaps the generation's two halves. After two, the next part reuses the memory of the last.
      for (let half = 0; half < 2; half++) this.collect?.({ type: "minor" });
      this.text = 0;
    }
    this.text += partText;
  }
}
