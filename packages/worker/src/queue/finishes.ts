/** News of the jobs that have finished or been cancelled. It may be lost: the store is the truth. */

import type { Redis } from "ioredis";
import { connect, KEY_PREFIX, PATIENT } from "./redis.ts";

/** Each message wakes every server and worker, so a process sends at most one in this time. */
const PAUSE_MS = 20;

const channelOf = (storeIdentity: string): string => `${KEY_PREFIX}:finished:${storeIdentity}`;

export class Announcer {
  /** Undefined unless a pause is under way. */
  private untold: string[] | undefined;

  constructor(
    private readonly redis: Redis,
    private readonly identity: string,
  ) {}

  announce(id: string): void {
    if (this.untold) this.untold.push(id);
    else this.send([id]);
  }

  private send(ids: readonly string[]): void {
    this.untold = undefined;
    if (ids.length === 0) return;
    this.redis.publish(channelOf(this.identity), ids.join()).catch(() => {});
    const untold: string[] = [];
    this.untold = untold;
    setTimeout(() => this.send(untold), PAUSE_MS);
  }
}

/** A connection that calls `listener` with each job's id. */
export function listenForFinishes(url: string, storeIdentity: string, listener: (id: string) => void): Redis {
  const redis = connect(url, PATIENT);
  // It rejects only if the connection is closed first.
  redis.subscribe(channelOf(storeIdentity)).catch(() => {});
  return redis.on("message", (_channel, ids) => {
    for (const id of ids.split(",")) listener(id);
  });
}
