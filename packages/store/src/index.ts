export * from "./blobs.ts";
export * from "./digests.ts";
export * from "./folder.ts";
export { JOB_ID, newJobId } from "./job-id.ts";
export * from "./job-record.ts";
export * from "./jobs.ts";
export * from "./objects.ts";
export * from "./store.ts";
export * from "./trees.ts";
