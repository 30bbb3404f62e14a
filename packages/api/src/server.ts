import { maxHeaderSize, STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import swagger from "@fastify/swagger";
import swaggerUi from "@fastify/swagger-ui";
import { BadTree, isOutage, StoreError, WrongDigest } from "@passmill/store";
import { type CompileStore, JobReader, Unanswerable } from "@passmill/worker";
import { type JobQueue, QueueUnavailable } from "@passmill/worker/queue";
import Fastify, { type FastifyBaseLogger, type FastifyError, type FastifyReply } from "fastify";
import { type AccessSettings, guard, requireSafe } from "./access.ts";
import { batchRoutes } from "./batch-routes.ts";
import { blobRoutes } from "./blob-routes.ts";
import { dashboardRoutes } from "./dashboard-routes.ts";
import { Intake } from "./intake/inputs.ts";
import { jobRoutes } from "./job-routes.ts";
import { needQueue, PROBLEM_MEDIA_TYPE, type Problem, ProblemError, problem } from "./problem.ts";
import { MAX_WAIT_SECONDS } from "./protocol.ts";
import { ServerMetrics, serverRoutes } from "./server-routes.ts";
import { triageRoutes } from "./triage-routes.ts";

export interface ServerSettings {
  /** 0 for any free port. */
  readonly port: number;
  readonly access: AccessSettings;
  readonly store: CompileStore;
  /** Without one, the server only shows the store, and changes nothing in it. */
  readonly queue?: JobQueue;
  /** The folder of the dashboard's built files. */
  readonly dashboard: string;
  readonly maxUploadBytes: number;
  readonly version: string;
  readonly log: FastifyBaseLogger;
}

export interface Server {
  readonly url: string;
  /** Answers the long polls, lets other requests finish, and stops. */
  close(): Promise<void>;
}

/** How long a stopping server waits for uploads and downloads. */
const GRACE_MS = 10_000;
/** How long a connection may carry nothing. It is longer than the longest wait for a job. */
const SILENCE_MS = 1000 * (MAX_WAIT_SECONDS + 60);
const BEARER = {
  components: { securitySchemes: { token: { type: "http", scheme: "bearer" } as const } },
  security: [{ token: [] }],
};

export async function startServer(settings: ServerSettings): Promise<Server> {
  const { port, access, store, queue, maxUploadBytes, version, log } = settings;
  requireSafe(access);
  const app = Fastify({
    // Fastify's own lines at the info level are two per request.
    loggerInstance: log.child({}, { level: "warn" }),
    connectionTimeout: SILENCE_MS,
    ajv: { customOptions: { removeAdditional: false } },
    // A stopping server answers what it is asked, and closes the connection.
    return503OnClosing: false,
    clientErrorHandler: refuseUnreadable,
    frameworkErrors: (error, _request, reply) => sendProblem(reply, problem("bad-request", error.message)),
  });
  const reader = new JobReader(store);
  let closing = false;

  app.addHook("onRequest", async (_request, reply) => {
    reply.header("x-content-type-options", "nosniff");
  });
  const mayWrite = await guard(app, access);
  app.addHook("onRequest", async ({ method }) => {
    if (!["GET", "HEAD"].includes(method)) needQueue(queue);
  });
  const metrics = new ServerMetrics(queue);
  app.addHook("onResponse", async ({ routeOptions }, { statusCode }) => {
    metrics.requests.inc({ route: routeOptions.url ?? "none", status: statusCode });
  });
  app.addHook("onSend", async (_request, reply) => {
    if (closing) reply.header("connection", "close");
  });
  app.setErrorHandler<FastifyError>((error, request, reply) => {
    const answer = problemOf(error);
    if (answer.code === "internal" && !request.socket.destroyed) request.log.error({ err: error }, "request failed");
    // Otherwise the rest of a refused upload would be read, however large.
    if (["too-large", "bad-archive", "unauthorized", "store-unavailable"].includes(answer.code))
      reply.header("connection", "close");
    return sendProblem(reply, answer);
  });
  app.setNotFoundHandler(({ method, url }, reply) =>
    sendProblem(reply, problem("no-such-route", `there is no route ${method} ${url}; /docs lists them`)),
  );

  const hasTokens = access.writeTokens.length + access.readTokens.length > 0;
  const description = "Compiles TensorFlow models to StableHLO and MHLO, and keeps what every pass did.";
  await app.register(swagger, {
    openapi: { openapi: "3.1.0", info: { title: "Passmill", description, version }, ...(hasTokens && BEARER) },
  });
  await app.register(swaggerUi, { routePrefix: "/docs", theme: { title: "Passmill API" } });
  const intake = new Intake(store.blobs, maxUploadBytes);
  await app.register(jobRoutes, { queue, reader, intake });
  await app.register(batchRoutes, { store, queue, intake });
  await app.register(triageRoutes, { store, reader });
  await app.register(blobRoutes, { blobs: store.blobs, maxBytes: maxUploadBytes });
  await app.register(serverRoutes, { store, queue, mayWrite, metrics, version, maxUploadBytes });
  await app.register(dashboardRoutes, { root: settings.dashboard });
  app.get("/openapi.json", { schema: { hide: true } }, async () => app.swagger());

  return {
    url: await app.listen({ port, host: access.host }),
    async close() {
      closing = true;
      const timer = setTimeout(() => app.server.closeAllConnections(), GRACE_MS);
      await app.close().finally(() => clearTimeout(timer));
      await reader.close();
    },
  };
}

function problemOf(error: FastifyError): Problem {
  if (error instanceof ProblemError) return error.problem;
  if (error instanceof Unanswerable) return problem(error.code, error.message);
  if (error instanceof QueueUnavailable) return problem("queue-unavailable", error.message);
  if (error instanceof BadTree) return problem("bad-request", error.message);
  if (error instanceof WrongDigest) return problem("wrong-digest", error.message);
  if (isOutage(error)) return problem("store-unavailable", error.message);
  if (error instanceof StoreError) return problem("internal", error.message);
  if (error.validation) return problem("bad-request", violationOf(error));
  if (error.statusCode === 413) return problem("too-large", error.message);
  if (error.statusCode === 415) return problem("unsupported-media-type", error.message);
  if (error.statusCode && error.statusCode < 500) return problem("bad-request", error.message);
  return problem("internal", "the server failed; its log has the cause");
}

/** Ajv's messages leave out the name that is unknown and the values that are allowed. */
function violationOf({ validation = [], message }: FastifyError): string {
  const { additionalProperty, allowedValues } = validation[0]?.params ?? {};
  if (additionalProperty) return `there is no parameter '${additionalProperty}'; /docs lists them`;
  return Array.isArray(allowedValues) ? `${message}: ${allowedValues.join(", ")}` : message;
}

/** For what Node's parser refuses, before there is a request to answer. */
function refuseUnreadable({ code }: { code: string }, socket: Socket): void {
  const answer =
    code === "HPE_HEADER_OVERFLOW"
      ? problem("too-large", `a URL with its headers has at most ${maxHeaderSize} bytes; a batch takes longer options`)
      : problem("bad-request", `the request cannot be read as HTTP (${code})`);
  const body = JSON.stringify(answer);
  const head = [
    `HTTP/1.1 ${answer.status} ${STATUS_CODES[answer.status]}`,
    `content-type: ${PROBLEM_MEDIA_TYPE}`,
    `content-length: ${Buffer.byteLength(body)}`,
    "connection: close",
  ];
  if (socket.writable) socket.write(`${head.join("\r\n")}\r\n\r\n${body}`);
  socket.destroy();
}

function sendProblem(reply: FastifyReply, answer: Problem): FastifyReply {
  if (answer.status === 503) reply.header("retry-after", 1);
  return reply.code(answer.status).type(PROBLEM_MEDIA_TYPE).send(JSON.stringify(answer));
}
