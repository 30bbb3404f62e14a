import { Readable } from "node:stream";
import type { FastifyPluginAsyncTypebox } from "@fastify/type-provider-typebox";
import { DEFAULT_OPTIONS, type JobReader, newJob } from "@passmill/worker";
import type { JobQueue } from "@passmill/worker/queue";
import type { Intake } from "./intake/inputs.ts";
import { BINARY_BODY, streamBodies, uploadOf } from "./intake/upload.ts";
import { longAnswers } from "./long-answers.ts";
import { needQueue, refuse } from "./problem.ts";
import { OUTPUT_ROUTES } from "./protocol.ts";
import {
  FunctionQuery,
  JobPageSchema,
  JobParams,
  JobSchema,
  ListQuery,
  PassesSchema,
  PassParams,
  PROBLEMS,
  raw,
  SubmissionQuery,
  WaitQuery,
} from "./schemas.ts";

export interface JobServices {
  readonly queue: JobQueue | undefined;
  readonly reader: JobReader;
  readonly intake: Intake;
}

const PASS_TEXTS = [
  { route: "ir", method: "passIr", mediaType: "text/plain", summary: "Get the IR after a pass, without weights" },
  {
    route: "diff",
    method: "passDiff",
    mediaType: "text/x-diff",
    summary: "Get what a pass changed, as a unified diff",
  },
] as const;

export const jobRoutes: FastifyPluginAsyncTypebox<JobServices> = async (app, services) => {
  const { queue, reader, intake } = services;
  const tags = ["jobs"];

  streamBodies(app);

  const holdOpen = longAnswers(app);

  app.post(
    "/v1/jobs",
    {
      schema: {
        tags,
        summary: "Submit a model",
        description: `The body is the model's file, or its folder as a tar, tar.gz or zip, of up to ${intake.maxBytes} bytes.`,
        querystring: SubmissionQuery,
        response: { 202: JobSchema, ...PROBLEMS },
      },
      config: BINARY_BODY,
    },
    async (request, reply) => {
      const { name = "model", label = name, blob, tree, ...options } = request.query;
      const upload = uploadOf(request.raw, intake.maxBytes);
      const digest = blob ?? tree;
      const hasBody = Number(request.headers["content-length"]) > 0 || "transfer-encoding" in request.headers;
      if (digest && (hasBody || (blob && tree))) refuse("bad-request", "give only one of a body, `blob` and `tree`");
      await needQueue(queue).requireAvailable();
      const received = await (digest
        ? intake.resolve({ kind: tree ? "tree" : "blob", digest }, label)
        : intake.receive(upload, label));
      const job = newJob({ name, ...received, options: { ...DEFAULT_OPTIONS, ...options } });
      const accepted = await needQueue(queue).submit(job);
      return reply.code(202).header("location", `/v1/jobs/${job.id}`).send(accepted);
    },
  );

  app.get(
    "/v1/jobs",
    { schema: { tags, summary: "List jobs", querystring: ListQuery, response: { 200: JobPageSchema, ...PROBLEMS } } },
    ({ query }) => reader.jobs(query),
  );

  app.get(
    "/v1/jobs/:id",
    {
      schema: {
        tags,
        summary: "Get a job, or wait for it",
        params: JobParams,
        querystring: WaitQuery,
        response: { 200: JobSchema, ...PROBLEMS },
      },
    },
    async ({ params: { id }, query }, reply) => {
      if (query.wait) {
        const wait = holdOpen(reply);
        const finished = needQueue(queue).untilFinished(id, wait.signal);
        const timer = setTimeout(() => wait.abort(), 1000 * query.wait);
        await finished.finally(() => clearTimeout(timer));
      }
      return reader.job(id);
    },
  );

  app.post(
    "/v1/jobs/:id/cancel",
    {
      schema: {
        tags,
        summary: "Cancel a queued or running job",
        params: JobParams,
        response: { 200: JobSchema, ...PROBLEMS },
      },
    },
    async ({ params: { id } }) => {
      const job = await needQueue(queue).cancel(await reader.job(id));
      return job.status === "cancelled" ? job : refuse("already-finished", `job ${id} has already ${job.status}`);
    },
  );

  for (const [extension, { route, mediaType, summary }] of Object.entries(OUTPUT_ROUTES)) {
    const response = { 200: raw(mediaType, `The ${extension} file`), ...PROBLEMS };
    app.get(
      `/v1/jobs/:id/${route}`,
      { schema: { tags, summary, params: JobParams, response } },
      async ({ params: { id } }, reply) => {
        const pieces = await reader.output(id, extension);
        const file = (await reader.job(id)).outputs.find((output) => output.extension === extension);
        if (file) reply.header("content-length", file.size);
        return reply.type(mediaType).send(Readable.from(pieces, { objectMode: false }));
      },
    );
  }

  const binary = "application/octet-stream";
  app.get(
    "/v1/jobs/:id/result",
    {
      schema: {
        tags,
        summary: "Download the outputs in compact form, with ranges of the input in place of weights",
        params: JobParams,
        response: { 200: raw(binary, "The blob `compilation.result`"), ...PROBLEMS },
      },
    },
    async ({ params: { id } }, reply) => reply.type(binary).send(await reader.compactResult(id)),
  );

  app.get(
    "/v1/jobs/:id/passes",
    {
      schema: {
        tags: ["passes"],
        summary: "Get the stats of every pass and function",
        params: JobParams,
        response: { 200: PassesSchema, ...PROBLEMS },
      },
    },
    async ({ params: { id } }) => ({ passes: await reader.passes(id) }),
  );

  for (const { route, method, mediaType, summary } of PASS_TEXTS) {
    const response = { 200: raw(mediaType, "The text"), ...PROBLEMS };
    app.get(
      `/v1/jobs/:id/passes/:pass/${route}`,
      { schema: { tags: ["passes"], summary, params: PassParams, querystring: FunctionQuery, response } },
      async ({ params: { id, pass }, query }, reply) => {
        const text = await reader[method](id, pass, query.function);
        return reply.type(`${mediaType}; charset=utf-8`).send(text);
      },
    );
  }
};
