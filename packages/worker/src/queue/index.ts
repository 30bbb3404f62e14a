export * from "./batch-queue.ts";
export * from "./job-queue.ts";
export * from "./queue-consumer.ts";
export type { Log } from "./redis.ts";
export type { WorkerFacts } from "./roster.ts";
