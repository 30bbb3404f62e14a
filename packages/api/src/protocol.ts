/** What the server and its client agree on, beyond the schemas. */

import type { BatchSummary, Priority, StoredInput } from "@passmill/store";
import type { CompileOptions } from "@passmill/worker";

export const MAX_WAIT_SECONDS = 600;
export const MAX_PAGE_SIZE = 1000;
export const MAX_OPTION_LENGTH = 65_536;
export const MAX_DIGESTS = 10_000;
/** Of one `POST /v1/blobs`. */
export const MAX_BULK_BLOBS = 256;
export const MAX_BULK_BYTES = 4 * 2 ** 20;

/** An input whose blobs were sent before. */
export type InputReference = Pick<StoredInput, "kind" | "digest">;

/** The query of `POST /v1/jobs`. */
export interface Submission extends Partial<CompileOptions> {
  readonly name?: string;
  readonly label?: string;
  /** In place of a body, the digest of a file or of a folder's tree. */
  readonly blob?: string;
  readonly tree?: string;
}

export interface BatchMember {
  readonly name: string;
  readonly label?: string;
  readonly input: InputReference;
  readonly options?: Partial<CompileOptions>;
}

/** The body of `POST /v1/batches`. */
export interface BatchSubmission {
  readonly jobs: readonly BatchMember[];
  readonly labels?: Readonly<Record<string, string>>;
  readonly priority?: Priority;
}

export interface Batch extends BatchSummary {
  /** Their ids, in the order given. */
  readonly jobs: readonly string[];
}

export interface QueueDepth {
  readonly waiting: number;
  readonly active: number;
}

export interface ServerFacts {
  readonly version: string;
  readonly maxUploadBytes: number;
  readonly hasQueue: boolean;
  readonly maySubmit: boolean;
}

/** The route under `/v1/jobs/ID` of each output file, by its extension. */
export const OUTPUT_ROUTES: Readonly<Record<string, { route: string; mediaType: string; summary: string }>> = {
  ".mlir": { route: "output", mediaType: "text/plain; charset=utf-8", summary: "Download the compiled module" },
  ".reproducer": {
    route: "reproducer",
    mediaType: "text/plain; charset=utf-8",
    summary: "Download the module that met an internal error, with the command that replays it",
  },
  ".safetensors": {
    route: "safetensors",
    mediaType: "application/octet-stream",
    summary: "Download the saved values of the variables that the model writes",
  },
};
