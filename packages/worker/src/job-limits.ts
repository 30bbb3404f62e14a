/** What one job may take, and how it fails when it takes more. */

export interface JobLimits {
  /** From when a thread takes the job. None by default. */
  readonly seconds?: number;
  /** Of each thread's JavaScript heap. Weights are not in it. */
  readonly heapBytes?: number;
}

export const DEFAULT_HEAP_BYTES = 4 * 2 ** 30;

export const LIMIT_REMEDIES = {
  "time-limit": "Raise --job-timeout, or compile a part of the model with --outputs.",
  "memory-limit": "Raise --job-memory, or compile a part of the model with --outputs.",
  crashed: "Raise --job-memory, and check the machine's memory. If it is ample, please report this.",
} as const;

export type Limit = keyof typeof LIMIT_REMEDIES;

/** The job's own doing, so it is not tried again; but another machine may manage it, so it is not cached. */
export class LimitExceeded extends Error {
  constructor(
    readonly limit: Limit,
    message: string,
  ) {
    super(message);
  }
}
