/** Reports and comparisons. They need a store and a reader, and no queue. */

import type { FastifyPluginAsyncTypebox } from "@fastify/type-provider-typebox";
import { compareReports, differenceOf, StoreRuns } from "@passmill/triage";
import type { CompileStore, JobSource } from "@passmill/worker";
import { BatchParams } from "./batch-schemas.ts";
import { PROBLEMS } from "./schemas.ts";
import { ComparisonAnswer, DifferenceSchema, FormatQuery, PairParams, ReportAnswer } from "./triage-schemas.ts";

export interface TriageServices {
  readonly store: CompileStore;
  readonly reader: JobSource;
}

export const triageRoutes: FastifyPluginAsyncTypebox<TriageServices> = async (app, { store, reader }) => {
  const tags = ["triage"];
  const runs = new StoreRuns(store);

  app.get(
    "/v1/batches/:id/report",
    {
      schema: {
        tags,
        summary: "Get a batch's funnel, causes, ranked blockers, times and models",
        params: BatchParams,
        querystring: FormatQuery,
        response: { 200: ReportAnswer, ...PROBLEMS },
      },
    },
    ({ params: { id } }) => runs.report(id),
  );

  app.get(
    "/v1/batches/:id/compare/:other",
    {
      schema: {
        tags,
        summary: "Get what broke, was fixed or changed between two batches",
        params: PairParams,
        querystring: FormatQuery,
        response: { 200: ComparisonAnswer, ...PROBLEMS },
      },
    },
    async ({ params: { id, other } }) => compareReports(await runs.report(id), await runs.report(other)),
  );

  app.get(
    "/v1/jobs/:id/compare/:other",
    {
      schema: {
        tags,
        summary: "Get the first pass at which two jobs differ, with that diff",
        params: PairParams,
        response: { 200: DifferenceSchema, ...PROBLEMS },
      },
    },
    ({ params: { id, other } }) => differenceOf({ source: reader, id }, { source: reader, id: other }),
  );
};
