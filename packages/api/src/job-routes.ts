import { Readable } from "node:stream";
import type { FastifyPluginAsyncTypebox } from "@fastify/type-provider-typebox";
import { type CompileStore, DEFAULT_OPTIONS, type JobSource, newJob } from "@passmill/worker";
import type { JobQueue } from "@passmill/worker/queue";
import { refuse } from "./problem.ts";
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
import { uploadOf } from "./upload.ts";

export interface JobServices {
  readonly store: CompileStore;
  readonly queue: JobQueue;
  readonly reader: JobSource;
  readonly maxUploadBytes: number;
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
  const { store, queue, reader, maxUploadBytes } = services;
  const tags = ["jobs"];

  // Bodies are left unread for the route to stream.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", (_request, _body, done) => done(null));

  const waits = new Set<AbortController>();
  app.addHook("preClose", async () => {
    for (const wait of waits) wait.abort();
  });

  app.post(
    "/v1/jobs",
    {
      schema: {
        tags,
        summary: "Submit a model",
        description: `The body is the model's file, with any content type, of up to ${maxUploadBytes} bytes.`,
        querystring: SubmissionQuery,
        response: { 202: JobSchema, ...PROBLEMS },
      },
      config: {
        // Only for the page: a body in the route's own schema would have to be read whole to be validated.
        swaggerTransform: ({ schema, url }) => ({
          url,
          schema: { ...schema, consumes: ["application/octet-stream"], body: { type: "string", format: "binary" } },
        }),
      },
    },
    async (request, reply) => {
      const { name = "model", label = `${name}.mlir`, ...options } = request.query;
      const upload = uploadOf(request.raw, maxUploadBytes);
      await queue.requireAvailable();
      const input = { kind: "blob", ...(await store.blobs.putStream(upload)) } as const;
      const job = newJob({ name, label, input, options: { ...DEFAULT_OPTIONS, ...options } });
      await queue.submit(job);
      return reply.code(202).header("location", `/v1/jobs/${job.id}`).send(job);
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
        const wait = new AbortController();
        const timer = setTimeout(() => wait.abort(), 1000 * query.wait);
        reply.raw.once("close", () => wait.abort());
        waits.add(wait);
        await queue.untilFinished(id, wait.signal).finally(() => {
          clearTimeout(timer);
          waits.delete(wait);
        });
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
      const job = await queue.cancel(await reader.job(id));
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
