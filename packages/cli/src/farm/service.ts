/** The life of `serve` and `worker`: start some parts, run until a signal, and stop them in reverse. */

import type { Log } from "@passmill/worker/queue";
import { CommandError, EXIT } from "../command-error.ts";
import { stopSignal } from "../signals.ts";

export interface Part {
  close(): Promise<void>;
}

/** Notes a part to be closed, whether the service ends by a signal or by a failure to start. */
export type Keep = <P extends Part>(part: P) => P;

export async function runService(log: Log, start: (keep: Keep) => Promise<void>): Promise<never> {
  const stopped = stopSignal();
  const parts: Part[] = [];
  try {
    await start((part) => {
      parts.push(part);
      return part;
    });
    log.info({ signal: await stopped }, "stopping once running jobs have finished; signal again to stop now");
  } finally {
    for (const part of parts.reverse()) await part.close().catch((err) => log.error({ err }, "could not stop cleanly"));
  }
  // If Redis is away, a connection inside BullMQ goes on trying to reach it.
  process.exit(EXIT.success);
}

/** Checked here and not by Commander, whose message would repeat the URL with its password. */
export function requireRedisUrl(url: string): void {
  if (url.startsWith("unix://") || (/^rediss?:\/\//.test(url) && URL.canParse(url))) return;
  throw new CommandError("--redis takes a URL such as redis://localhost:6379 or unix:///run/redis.sock");
}
