/** Reports and comparisons. They need a store and a reader, and no queue. */

import type { FastifyPluginAsyncTypebox } from "@fastify/type-provider-typebox";
import {
  type Answer,
  compareReports,
  DEFAULT_DIFFS,
  differenceOf,
  explain,
  type ReportFormat,
  render,
  StoreRuns,
} from "@passmill/triage";
import type { CompileStore, JobSource } from "@passmill/worker";
import type { FastifyReply } from "fastify";
import { BatchParams } from "./batch-schemas.ts";
import { PROBLEMS } from "./schemas.ts";
import {
  ComparisonAnswer,
  DifferenceSchema,
  FormatQuery,
  MEDIA_TYPES,
  PairParams,
  ReportAnswer,
} from "./triage-schemas.ts";

interface TriageServices {
  readonly store: CompileStore;
  readonly reader: JobSource;
}

function sendFile(reply: FastifyReply, answer: Answer, format: ReportFormat): FastifyReply {
  // The page has a policy of its own. This one keeps it apart from the dashboard's origin, which holds the token.
  reply.header("content-security-policy", "sandbox allow-scripts");
  return reply.type(`${MEDIA_TYPES[format]}; charset=utf-8`).send(render(answer, format));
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
    async ({ params: { id }, query: { format = "json" } }, reply) => {
      const report = await runs.report(id);
      return format === "json" ? report : sendFile(reply, report, format);
    },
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
    async ({ params: { id, other }, query: { format = "json" } }, reply) => {
      const comparison = compareReports(await runs.report(id), await runs.report(other));
      return format === "json"
        ? comparison
        : sendFile(reply, await explain(comparison, [reader, reader], DEFAULT_DIFFS), format);
    },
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
