/** `passmill serve`. */

import { join, resolve } from "node:path";
import { setFlagsFromString } from "node:v8";
import { isFolderStore, openStore } from "@passmill/store";
import { type CompileStore, JobCache } from "@passmill/worker";
import { JobQueue } from "@passmill/worker/queue";
import { CommandError } from "../command-error.ts";
import { accessOf, listen } from "../farm/listen.ts";
import { createLog } from "../farm/log.ts";
import { PrivateRedis } from "../farm/private-redis.ts";
import { startRetention } from "../farm/retention.ts";
import { requireRedisUrl, runService } from "../farm/service.ts";
import { SupervisedWorker, type WorkerFlags } from "../farm/supervised-worker.ts";
import { loadPlugins } from "../plugins.ts";
import { COMPILER } from "../version.ts";

export interface ServeFlags extends WorkerFlags {
  readonly port: number;
  readonly host: string;
  readonly rateLimit: number;
  readonly redis?: string;
  readonly worker: boolean;
  readonly maxUpload: number;
  /** In milliseconds. */
  readonly keep?: number;
}

export async function serve(flags: ServeFlags): Promise<void> {
  const { port, maxUpload: maxUploadBytes } = flags;
  const access = accessOf(flags.host, flags.rateLimit);
  if (flags.redis !== undefined) requireRedisUrl(flags.redis);
  // On a large machine V8 lets garbage grow to three times what is alive, and large batches would swing memory by 100 MB.
  setFlagsFromString("--heap-growing-percent=60");
  const isFolder = isFolderStore(flags.store);
  if (!flags.redis && !isFolder) {
    throw new CommandError(
      "a private Redis keeps its data in the store's folder: with a store in S3, give --redis URL",
    );
  }
  const plugins = loadPlugins(flags.plugin);
  const store: CompileStore = openStore(flags.store, { durable: true });
  const log = createLog(flags.json);

  await runService(log, async (keep) => {
    const url = flags.redis ?? keep(await PrivateRedis.start(join(flags.store, "redis"), log)).url;
    // The user's own URL may hold a password, and is never logged.
    if (!flags.redis) log.info({ redis: url }, "private Redis started");
    const queue = keep(await JobQueue.open(url, store, new JobCache(store, COMPILER, plugins), log));
    const server = keep(await listen({ port, access, store, queue, maxUploadBytes, log }));
    if (flags.keep) keep(startRetention(store, flags.keep, log));
    // Kept last and so stopped first: clients can still fetch the results of the jobs that it finishes.
    if (flags.worker) keep(await SupervisedWorker.start(url, flags, plugins, log));
    else
      log.info(
        {},
        `add workers with: passmill worker --redis ${flags.redis ? "URL" : url} --store ${isFolder ? resolve(flags.store) : flags.store}`,
      );
    log.info({ url: server.url, docs: `${server.url}/docs` }, "listening");
  });
}
