/** `passmill gc`. */

import { openStore } from "@passmill/store";
import { CommandError } from "../command-error.ts";
import { print, printJson } from "../terminal/stdout.ts";
import { bytes } from "../terminal/text.ts";

export interface GcFlags {
  readonly store: string;
  /** In milliseconds. */
  readonly keep: number;
  readonly dryRun?: boolean;
  readonly json?: boolean;
}

export async function gc({ store: location, keep: keepMs, dryRun, json }: GcFlags): Promise<void> {
  const store = openStore(location);
  // A mistyped path could name a folder of the user's that has `cache` or `drafts` in it.
  if (!(await store.exists())) throw new CommandError(`${location} is not a store, or has never held a job`);
  const collected = await store.collect({ keepMs, dryRun });
  if (json) return printJson(collected);
  const { jobs, batches, blobs } = collected;
  await print(
    `${dryRun ? "Would free" : "Freed"} ${bytes(collected.bytes)} (jobs: ${jobs}, batches: ${batches}, blobs: ${blobs}).\n`,
  );
}
