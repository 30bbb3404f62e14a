/** Says which job is compiling a cache key, so that identical jobs wait for its result. Losing a claim only costs work. */

import { GroupCommit } from "@passmill/store";
import type { Redis } from "ioredis";
import { KEY_PREFIX } from "./redis.ts";

/** Each key has two arguments, a job's id and a lease. A lease of 0 gives the claim up. */
const SETTLE = `local granted = {}
for i, key in ipairs(KEYS) do
  local id, lease = ARGV[2 * i - 1], ARGV[2 * i]
  if (redis.call("get", key) or id) == id then
    if lease == "0" then redis.call("del", key) else redis.call("set", key, id, "px", lease) end
    table.insert(granted, id)
  end
end
return granted`;

interface Request {
  readonly key: string;
  readonly jobId: string;
  readonly leaseMs: number;
}

export class Claims {
  private readonly requests = new GroupCommit((all: readonly Request[]) =>
    this.redis.eval(SETTLE, all.length, ...all.map(({ key }) => key), ...all.flatMap((it) => [it.jobId, it.leaseMs])),
  );

  constructor(
    private readonly redis: Redis,
    private readonly identity: string,
    private readonly leaseMs: number,
  ) {}

  /** Returns what gives the claim up, or undefined if another job has it. It lapses if this process dies. */
  async take(cacheKey: string, jobId: string): Promise<(() => void) | undefined> {
    const key = `${KEY_PREFIX}:claim:${this.identity}:${cacheKey}`;
    const hold = (leaseMs: number) => this.requests.join({ key, jobId, leaseMs });
    const granted = await hold(this.leaseMs);
    if (!Array.isArray(granted) || !granted.includes(jobId)) return undefined;
    const renewal = setInterval(() => hold(this.leaseMs).catch(() => {}), this.leaseMs / 3);
    return () => {
      clearInterval(renewal);
      hold(0).catch(() => {});
    };
  }
}
