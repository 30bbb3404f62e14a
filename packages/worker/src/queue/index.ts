export * from "./job-queue.ts";
export * from "./queue-consumer.ts";
export type { Log } from "./redis.ts";
