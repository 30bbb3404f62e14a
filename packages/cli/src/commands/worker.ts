/** `passmill worker`. */

import { createLog } from "../farm/log.ts";
import { requireRedisUrl, runService } from "../farm/service.ts";
import { SupervisedWorker, type WorkerFlags } from "../farm/supervised-worker.ts";
import { loadPlugins } from "../plugins.ts";

export async function worker(flags: WorkerFlags & { readonly redis: string }): Promise<void> {
  requireRedisUrl(flags.redis);
  const plugins = loadPlugins(flags.plugin);
  const log = createLog(flags.json);
  await runService(log, async (keep) => {
    keep(await SupervisedWorker.start(flags.redis, flags, plugins, log));
  });
}
