/** Says which job is compiling a cache key, so that identical jobs wait for its result. Losing a claim only costs work. */

import type { Redis } from "ioredis";
import { KEY_PREFIX } from "./redis.ts";

const TAKE = `local holder = redis.call("get", KEYS[1])
if holder and holder ~= ARGV[1] then return 0 end
redis.call("set", KEYS[1], ARGV[1], "px", ARGV[2])
return 1`;
const RELEASE = `if redis.call("get", KEYS[1]) == ARGV[1] then redis.call("del", KEYS[1]) end`;

export class Claims {
  constructor(
    private readonly redis: Redis,
    private readonly identity: string,
    private readonly leaseMs: number,
  ) {}

  /** Returns what gives the claim up, or undefined if another job has it. It lapses if this process dies. */
  async take(cacheKey: string, jobId: string): Promise<(() => void) | undefined> {
    const key = `${KEY_PREFIX}:claim:${this.identity}:${cacheKey}`;
    const take = () => this.redis.eval(TAKE, 1, key, jobId, this.leaseMs);
    if (!(await take())) return undefined;
    const renewal = setInterval(() => take().catch(() => {}), this.leaseMs / 3);
    return () => {
      clearInterval(renewal);
      this.redis.eval(RELEASE, 1, key, jobId).catch(() => {});
    };
  }
}
