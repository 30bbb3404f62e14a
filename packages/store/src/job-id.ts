/**
 * A job's id is `j-`, nine base-36 digits of time, six of chance, and one for its place in a group of jobs that were
 * accepted together. All count down, so that ascending order, the only one in which S3 lists, is newest first. The
 * prefix keeps ids clear of BullMQ's own keys.
 */

import { randomInt } from "node:crypto";

export const JOB_ID = /^j-[0-9a-z]{16}$/;
export const BATCH_ID = /^b-[0-9a-z]{16}$/;

const PLACES = [..."zyxwvutsrqponmlkjihgfedcba9876543210"];
const END_OF_TIME = 36 ** 9 - 1;
let lastTime = 0;
let serial = 0;

function newGroup(): string {
  const now = Date.now();
  // The lower bound leaves room to count down through one millisecond's groups.
  serial = now === lastTime ? serial - 1 : randomInt(36 ** 5 * 2, 36 ** 6);
  lastTime = now;
  return `j-${(END_OF_TIME - now).toString(36).padStart(9, "0")}${serial.toString(36)}`;
}

/** In a group of its own. */
export const newJobId = (): string => newGroup() + PLACES[0];

/** In as few groups as hold them. Their jobs must be added to a store in one call. */
export function newJobIds(count: number): string[] {
  return Array.from({ length: Math.ceil(count / PLACES.length) }, newGroup)
    .flatMap(idsOfGroup)
    .slice(0, count);
}

export const groupOf = (id: string): string => id.slice(0, -1);

/** Every id that the group has room for, oldest first. */
export const idsOfGroup = (group: string): string[] => PLACES.map((place) => group + place);

export const newBatchId = (): string => `b${newJobId().slice(1)}`;

/** The id under folders that hold 17 hours and 47 seconds of jobs, so that a listing reads little besides its page. */
export function shardedId(id: string): string {
  return `${id.slice(2, 6)}/${id.slice(6, 8)}/${id}`;
}
