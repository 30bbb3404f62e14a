/** The process that takes and compiles jobs, for a `SupervisedWorker`. It does not outlive its parent. */

import { utimesSync, writeFileSync } from "node:fs";
import { openStore } from "@passmill/store";
import { CompilePool, type CompileStore, JobRunner } from "@passmill/worker";
import { QueueConsumer } from "@passmill/worker/queue";
import { COMPILER } from "../version.ts";
import { createLog } from "./log.ts";
import type { WorkerNews, WorkerSettings } from "./supervised-worker.ts";

// A terminal signals the whole group, and the parent passes it on, so any number of signals ask only for a drain.
const stopped = new Promise((resolve) => process.on("SIGINT", resolve).on("SIGTERM", resolve));
process.once("disconnect", () => process.exit());
const tell = (news: WorkerNews) => process.send?.(news);

process.once("message", async (settings: WorkerSettings) => {
  const { url, threads, leaseMs, limits, heartbeat, plugins, json } = settings;
  const log = createLog(json);
  try {
    const store: CompileStore = openStore(settings.store, { durable: true });
    const runner = new JobRunner(new CompilePool(threads, { ...limits, plugins }), store, COMPILER);
    // Here, so that a path that cannot be written stops the worker. The file is stale until Redis has answered.
    if (heartbeat) {
      writeFileSync(heartbeat, "");
      utimesSync(heartbeat, 0, 0);
    }
    const onReport = heartbeat ? () => writeFileSync(heartbeat, "") : undefined;
    const consumer = await QueueConsumer.start({ url, store, runner, threads, leaseMs, log, onReport });
    tell({});
    await stopped;
    await consumer.close();
    process.exit();
  } catch (error) {
    tell({ failure: error instanceof Error ? error.message : `${error}` });
  }
});
