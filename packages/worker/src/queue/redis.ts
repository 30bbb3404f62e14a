/** Connections to Redis, and the names that a farm uses in it. */

import { Redis, type RedisOptions } from "ioredis";

/** The part of pino's logger that the queue uses. */
export type Log = Record<"info" | "warn" | "error", (fields: object, message: string) => void>;

export const KEY_PREFIX = "passmill";

/** The set of the stores that servers have used with this Redis. */
export const SERVED_STORES = `${KEY_PREFIX}:stores`;

/** A queue is named for its store, so a worker can only be given jobs whose inputs it has. */
export const queueName = (storeIdentity: string): string => `compile-${storeIdentity}`;

/** Fails a command soon when Redis is down or frozen, where the default is to wait for ever. */
export const IMPATIENT = { enableOfflineQueue: false, commandTimeout: 2000, maxRetriesPerRequest: 0 } as const;

/** Waits for Redis however long it takes, as BullMQ requires of a worker's connection. */
export const PATIENT = { maxRetriesPerRequest: null } as const;

/** `url` is redis://, rediss:// or unix://PATH. The connection is made again whenever it breaks. */
export function connect(url: string, manner: typeof IMPATIENT | typeof PATIENT): Redis {
  const options = {
    ...manner,
    retryStrategy: (attempt: number) => Math.min(100 * attempt, 1000),
    disconnectTimeout: 100,
  } satisfies RedisOptions;
  const socket = "unix://";
  const redis = url.startsWith(socket)
    ? new Redis({ ...options, path: url.slice(socket.length) })
    : new Redis(url, options);
  // Each command reports its own failure, and `logOutages` the connection's.
  return redis.on("error", () => {});
}

/** One line when Redis goes and one when it is back, however many attempts lie between. */
export function logOutages(redis: Redis, log: Log): void {
  let down = false;
  redis.on("error", (error) => {
    if (!down) log.error({ cause: error.message }, "cannot reach Redis; trying again");
    down = true;
  });
  redis.on("ready", () => {
    if (down) log.info({}, "Redis is back");
    down = false;
  });
}
