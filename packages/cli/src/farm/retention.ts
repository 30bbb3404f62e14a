import { setTimeout as sleep } from "node:timers/promises";
import type { CompileStore } from "@passmill/worker";
import type { Log } from "@passmill/worker/queue";
import type { Part } from "./service.ts";

const COLLECT_MS = 3600_000;

/** Collects the store's garbage now, and every hour. */
export function startRetention(store: CompileStore, keepMs: number, log: Log): Part {
  const stop = new AbortController();
  const { signal } = stop;
  const run = async (): Promise<void> => {
    while (!signal.aborted) {
      try {
        log.info(await store.collect({ keepMs, signal }), "old jobs removed");
      } catch (err) {
        if (!signal.aborted) log.error({ err }, "could not remove old jobs");
      }
      await sleep(COLLECT_MS, undefined, { signal }).catch(() => {});
    }
  };
  const running = run();
  return {
    close() {
      stop.abort();
      return running;
    },
  };
}
