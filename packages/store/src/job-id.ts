/**
 * A job's id is `j-`, nine base-36 digits of time and seven of chance. Both count down, so that ascending order, the
 * only one in which S3 lists, is newest first. The prefix keeps ids clear of BullMQ's own keys.
 */

import { randomInt } from "node:crypto";

export const JOB_ID = /^j-[0-9a-z]{16}$/;
export const BATCH_ID = /^b-[0-9a-z]{16}$/;

const END_OF_TIME = 36 ** 9 - 1;
let lastTime = 0;
let serial = 0;

export function newJobId(): string {
  const now = Date.now();
  // The lower bound leaves room to count down through one millisecond's jobs.
  serial = now === lastTime ? serial - 1 : randomInt(36 ** 6 * 2, 36 ** 7);
  lastTime = now;
  return `j-${(END_OF_TIME - now).toString(36).padStart(9, "0")}${serial.toString(36)}`;
}

export const newBatchId = (): string => `b${newJobId().slice(1)}`;

/** The id under a folder that holds 17 hours of jobs, so that a page of a listing reads only a folder or two. */
export function shardedId(id: string): string {
  return `${id.slice(2, 6)}/${id}`;
}
