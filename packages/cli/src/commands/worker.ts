/** `passmill worker`. */

import { openStore } from "@passmill/store";
import { createLog } from "../farm/log.ts";
import { requireRedisUrl, runService, startWorker } from "../farm/service.ts";

export interface WorkerFlags {
  readonly redis: string;
  readonly store: string;
  readonly threads?: number;
  readonly json?: boolean;
}

export async function worker({ redis: url, store, threads, json }: WorkerFlags): Promise<void> {
  requireRedisUrl(url);
  const log = createLog(json);
  await runService(log, (keep) => startWorker(keep, { url, store: openStore(store, { durable: true }), threads, log }));
}
