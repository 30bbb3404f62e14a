/** What the server and its client agree on, beyond the schemas. */

import type { CompileOptions } from "@passmill/worker";

export const MAX_WAIT_SECONDS = 600;
export const MAX_PAGE_SIZE = 1000;

/** The query of `POST /v1/jobs`. */
export interface Submission extends Partial<CompileOptions> {
  readonly name?: string;
  readonly label?: string;
}

/** The route under `/v1/jobs/ID` of each output file, by its extension. */
export const OUTPUT_ROUTES: Readonly<Record<string, { route: string; mediaType: string; summary: string }>> = {
  ".mlir": { route: "output", mediaType: "text/plain; charset=utf-8", summary: "Download the compiled module" },
  ".safetensors": {
    route: "safetensors",
    mediaType: "application/octet-stream",
    summary: "Download the saved values of the variables that the model writes",
  },
};
