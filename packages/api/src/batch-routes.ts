import { Readable } from "node:stream";
import type { FastifyPluginAsyncTypebox } from "@fastify/type-provider-typebox";
import { type BatchRecord, type BatchSummary, isFinished, mapInSlices } from "@passmill/store";
import { type CompileStore, DEFAULT_OPTIONS, DEFAULT_PAGE_SIZE } from "@passmill/worker";
import { type BatchEvent, BatchQueue, type BatchSettings, type JobQueue, readJobs } from "@passmill/worker/queue";
import type { FastifyReply } from "fastify";
import {
  BatchBody,
  BatchJobsQuery,
  BatchJobsSchema,
  BatchListQuery,
  BatchPageSchema,
  BatchParams,
  BatchSchema,
  EventsQuery,
} from "./batch-schemas.ts";
import type { Intake } from "./intake/inputs.ts";
import { longAnswers } from "./long-answers.ts";
import { needQueue, refuse } from "./problem.ts";
import type { Batch, BatchMember } from "./protocol.ts";
import { PROBLEMS, raw } from "./schemas.ts";

export interface BatchServices {
  readonly store: CompileStore;
  readonly queue: JobQueue | undefined;
  readonly intake: Intake;
}

const MAX_BODY_BYTES = 64 * 2 ** 20;

export const batchRoutes: FastifyPluginAsyncTypebox<BatchServices> = async (app, { store, queue, intake }) => {
  const tags = ["batches"];
  const params = BatchParams;
  const batches = queue && new BatchQueue(queue, store);
  const holdOpen = longAnswers(app);

  const find = async (id: string) =>
    (await store.batches.get(id)) ?? refuse("no-such-batch", `there is no batch ${id}`);
  const view = async (batch: BatchRecord): Promise<Batch> => ({
    ...(await store.batches.stateOf(batch)).summary,
    jobs: batch.jobs,
  });

  async function submit(members: readonly BatchMember[], settings: BatchSettings, reply: FastifyReply): Promise<Batch> {
    await needQueue(queue).requireAvailable();
    const requests = await mapInSlices(members, async ({ name, label = name, input, options }) => ({
      name,
      ...(await intake.resolve(input, label)),
      options: { ...DEFAULT_OPTIONS, ...options },
    }));
    const batch = await needQueue(batches).submit(requests, settings);
    reply.code(202).header("location", `/v1/batches/${batch.id}`);
    return view(batch);
  }

  app.post(
    "/v1/batches",
    {
      bodyLimit: MAX_BODY_BYTES,
      schema: {
        tags,
        summary: "Submit a zoo whose blobs have been sent",
        body: BatchBody,
        response: { 202: BatchSchema, ...PROBLEMS },
      },
    },
    ({ body: { jobs, labels = {}, priority = "normal" } }, reply) => submit(jobs, { labels, priority }, reply),
  );

  app.get(
    "/v1/batches",
    {
      schema: {
        tags,
        summary: "List batches",
        querystring: BatchListQuery,
        response: { 200: BatchPageSchema, ...PROBLEMS },
      },
    },
    async ({ query: { label, limit = DEFAULT_PAGE_SIZE, cursor } }) => {
      const page: BatchSummary[] = [];
      for await (const batch of store.batches.all(cursor)) {
        if (label && !Object.entries(batch.labels).some((pair) => pair.join("=") === label)) continue;
        if (page.length === limit) return { batches: page, next: page[limit - 1].id };
        page.push((await store.batches.stateOf(batch)).summary);
      }
      return { batches: page };
    },
  );

  app.get(
    "/v1/batches/:id",
    {
      schema: { tags, summary: "Get a batch's status and counts", params, response: { 200: BatchSchema, ...PROBLEMS } },
    },
    async ({ params: { id } }) => view(await find(id)),
  );

  app.get(
    "/v1/batches/:id/jobs",
    {
      schema: {
        tags,
        summary: "List a batch's jobs",
        params,
        querystring: BatchJobsQuery,
        response: { 200: BatchJobsSchema, ...PROBLEMS },
      },
    },
    async ({ params: { id }, query: { status, limit = DEFAULT_PAGE_SIZE, cursor = "" } }) => {
      const batch = await find(id);
      const rest = batch.jobs.slice(batch.jobs.indexOf(cursor) + 1);
      const statuses = status && (await store.batches.stateOf(batch)).statuses;
      const ids = rest.filter((job) => statuses?.get(job) === status);
      return {
        jobs: await readJobs(store, ids.slice(0, limit)),
        next: ids.length > limit ? ids[limit - 1] : undefined,
      };
    },
  );

  const events = raw("text/event-stream", "`job` for each finished job, `progress` every second, and `done` last");
  app.get(
    "/v1/batches/:id/events",
    {
      exposeHeadRoute: false,
      schema: {
        tags,
        summary: "Follow a batch by server-sent events",
        params,
        querystring: EventsQuery,
        response: { 200: events, ...PROBLEMS },
      },
    },
    async ({ params: { id }, query: { jobs = true } }, reply) => {
      const { signal } = holdOpen(reply);
      const text = Readable.from(framed(needQueue(batches).follow(await find(id), signal, jobs)), {
        objectMode: false,
      });
      // A connection that outlived its stream would hold up a stopping server. The last header is for nginx.
      const headers = { connection: "close", "cache-control": "no-store", "x-accel-buffering": "no" };
      return reply.type("text/event-stream").headers(headers).send(text);
    },
  );

  app.post(
    "/v1/batches/:id/cancel",
    {
      schema: {
        tags,
        summary: "Cancel a batch's unfinished jobs",
        params,
        response: { 200: BatchSchema, ...PROBLEMS },
      },
    },
    async ({ params: { id } }) => {
      const batch = await find(id);
      await needQueue(batches).cancel(batch);
      return view(batch);
    },
  );

  app.post(
    "/v1/batches/:id/retry",
    {
      schema: {
        tags,
        summary: "Run a batch's failed and cancelled jobs again, as a new batch",
        params,
        response: { 202: BatchSchema, ...PROBLEMS },
      },
    },
    async ({ params: { id } }, reply) => {
      const batch = await find(id);
      const { summary, statuses } = await store.batches.stateOf(batch);
      if (!isFinished(summary.status)) refuse("not-finished", `batch ${id} is still ${summary.status}`);
      const failures = await readJobs(
        store,
        batch.jobs.filter((job) => statuses.get(job) !== "succeeded"),
      );
      if (failures.length === 0) refuse("nothing-to-retry", `every job of batch ${id} succeeded`);
      const members = failures.map(({ input, ...job }) =>
        input.kind === "file"
          ? refuse("missing-blob", `batch ${id} is a local run, whose models are not in the store: compile them again`)
          : { ...job, input },
      );
      return submit(members, { labels: batch.labels, priority: batch.priority, retryOf: id }, reply);
    },
  );
};

async function* framed(news: AsyncIterable<readonly BatchEvent[]>): AsyncIterable<string> {
  for await (const events of news)
    yield events.map(({ event, data }) => `event: ${event}\ndata: ${JSON.stringify(data)}\n\n`).join("");
}
