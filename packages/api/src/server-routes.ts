/** What an operator asks: probes, workers and metrics. */

import type { FastifyPluginAsyncTypebox } from "@fastify/type-provider-typebox";
import type { CompileStore } from "@passmill/worker";
import type { JobQueue } from "@passmill/worker/queue";
import type { FastifyRequest } from "fastify";
import { AggregatorRegistry, Counter, Gauge, Registry } from "prom-client";
import Type from "typebox";
import { needQueue } from "./problem.ts";
import { PROBLEMS, QueueDepthSchema, raw, ServerFactsSchema, WorkersSchema } from "./schemas.ts";

export class ServerMetrics {
  private readonly registry = new Registry();
  private readonly registers = [this.registry];
  readonly requests = new Counter({
    name: "passmill_http_requests_total",
    help: "Requests that this server has answered",
    labelNames: ["route", "status"],
    registers: this.registers,
  });

  constructor(private readonly queue: JobQueue | undefined) {}

  /** This server's, the queue's and every live worker's. */
  async text(): Promise<string> {
    const queue = needQueue(this.queue);
    const [depth, reports] = await Promise.all([queue.depth(), queue.workers()]).catch(() => []);
    const now = new Registry();
    const gauge = (name: string, help: string, labelNames: string[] = []) =>
      new Gauge({ name, help, labelNames, registers: [now] });
    gauge("passmill_redis_up", "Whether Redis answers").set(depth ? 1 : 0);
    if (depth && reports) {
      gauge("passmill_workers", "Live workers").set(reports.length);
      const jobs = gauge("passmill_queue_jobs", "Unfinished jobs", ["state"]);
      for (const [state, count] of Object.entries(depth)) jobs.set({ state }, count);
    }
    const own = await Promise.all([now.getMetricsAsJSON(), this.registry.getMetricsAsJSON(), queue.metrics.asJson()]);
    return AggregatorRegistry.aggregate([...own, ...(reports ?? []).map(({ metrics }) => metrics)]).metrics();
  }
}

export interface ServerServices {
  readonly store: CompileStore;
  readonly queue: JobQueue | undefined;
  readonly mayWrite: (request: FastifyRequest) => boolean;
  readonly metrics: ServerMetrics;
  readonly version: string;
  readonly maxUploadBytes: number;
}

export const serverRoutes: FastifyPluginAsyncTypebox<ServerServices> = async (app, services) => {
  const { store, queue, mayWrite, metrics, version, maxUploadBytes } = services;
  const schema = <Answer>(summary: string, answer: Answer) => ({
    schema: { tags: ["server"], summary, response: { 200: answer, ...PROBLEMS } },
  });
  const Health = Type.Object(
    { status: Type.Literal("ok"), version: Type.String(), maxUploadBytes: Type.Integer() },
    { description: "It is" },
  );
  const ok = { status: "ok", version, maxUploadBytes } as const;

  app.get("/healthz", schema("Ask if the server is alive", Health), async () => ok);
  app.get("/readyz", schema("Ask if the server is ready for jobs: Redis and the store answer", Health), async () => {
    await Promise.all([needQueue(queue).requireAvailable(), store.identity()]);
    return ok;
  });
  app.get("/v1/workers", schema("List the live workers", WorkersSchema), async () => ({
    workers: (await needQueue(queue).workers()).map(({ worker }) => worker),
  }));
  app.get("/v1/queue", schema("Count the unfinished jobs", QueueDepthSchema), () => needQueue(queue).depth());
  app.get("/v1/server", schema("Ask what this server lets the caller do", ServerFactsSchema), async (request) => ({
    version,
    maxUploadBytes,
    hasQueue: queue !== undefined,
    maySubmit: queue !== undefined && mayWrite(request),
  }));
  app.get("/metrics", schema("Get metrics for Prometheus", raw("text/plain", "The metrics")), async (_request, reply) =>
    reply.type(Registry.PROMETHEUS_CONTENT_TYPE).send(await metrics.text()),
  );
};
