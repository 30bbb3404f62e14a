/** Signed requests to a bucket. Each ends in bounded time: silence is a fault, and a fault is retried a few times. */

import { createHash } from "node:crypto";
import http, { type IncomingHttpHeaders, type IncomingMessage } from "node:http";
import https from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import aws4 from "aws4";
import { StoreError, StoreUnavailable } from "./objects.ts";
import type { S3Settings } from "./s3-settings.ts";

export interface Patience {
  /** How long a connection may carry no byte. A transfer that moves may take any time. */
  readonly silenceMs: number;
  /** The pause before each retry, of which up to half is taken off at random. */
  readonly pausesMs: readonly number[];
}

export interface S3Request {
  readonly method: "GET" | "HEAD" | "PUT" | "POST" | "DELETE";
  /** Under the store's prefix. Without it, the request is for the bucket. */
  readonly key?: string;
  readonly query?: Readonly<Record<string, string>>;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: readonly Uint8Array[];
  /** The error codes that are answers, not failures. */
  readonly expect?: readonly string[];
  /** Takes the body of a success, from its start at each attempt. */
  readonly receive?: (chunks: AsyncIterable<Uint8Array>) => Promise<void>;
}

export interface S3Answer {
  /** One of the request's `expect`. */
  readonly error?: string;
  readonly headers: IncomingHttpHeaders;
  readonly body: Buffer;
  /** An earlier attempt may have taken effect unseen. */
  readonly retried: boolean;
}

const PATIENCE: Patience = { silenceMs: 10_000, pausesMs: [100, 400, 1500] };
const MAX_REQUESTS = 64;
const MAX_SILENCES = 2;
/** A server may be silent while it joins the parts of an upload. */
const POST_PATIENCE = 6;
/** An answer to HEAD has no body to name its error. */
const CODE_OF_STATUS: Readonly<Record<number, string>> = { 403: "AccessDenied", 404: "NoSuchKey" };
const PASSING_CODES = ["ConditionalRequestConflict", "OperationAborted", "RequestTimeout"];
const REMEDIES: Readonly<Record<string, string>> = {
  AccessDenied: "check the credentials, and that they may list, get, put and delete objects",
  AuthorizationHeaderMalformed: "check AWS_REGION",
  InvalidAccessKeyId: "check AWS_ACCESS_KEY_ID",
  NoSuchBucket: "create the bucket",
  PermanentRedirect: "set AWS_REGION to the bucket's region",
  RequestTimeTooSkewed: "set this machine's clock",
  SignatureDoesNotMatch: "check AWS_SECRET_ACCESS_KEY",
};

/** A fault that another attempt may not meet. */
class PassingFault extends Error {}
class Silence extends PassingFault {}

export class S3Client {
  private readonly transport: typeof http | typeof https;
  private readonly agent: http.Agent;
  private underWay = 0;
  private readonly waiting: { resolve(): void; reject(error: Error): void }[] = [];

  constructor(
    private readonly settings: S3Settings,
    private readonly patience = PATIENCE,
  ) {
    this.transport = settings.bucket.protocol === "https:" ? https : http;
    this.agent = new this.transport.Agent({ keepAlive: true, timeout: patience.silenceMs });
  }

  async send(request: S3Request): Promise<S3Answer> {
    if (this.underWay < MAX_REQUESTS) this.underWay++;
    else await new Promise<void>((resolve, reject) => this.waiting.push({ resolve, reject }));
    try {
      return await this.persist(request);
    } catch (error) {
      // Otherwise a long line of requests would each wait out the outage in turn.
      if (error instanceof StoreUnavailable) for (const { reject } of this.waiting.splice(0)) reject(error);
      throw error;
    } finally {
      const next = this.waiting.shift();
      if (next) next.resolve();
      else this.underWay--;
    }
  }

  private async persist(request: S3Request): Promise<S3Answer> {
    let silences = 0;
    for (let attempt = 0; ; attempt++) {
      try {
        return { ...(await this.attempt(request)), retried: attempt > 0 };
      } catch (error) {
        if (!(error instanceof PassingFault)) throw error;
        const pause = this.patience.pausesMs.at(attempt);
        if (pause === undefined || (error instanceof Silence && ++silences === MAX_SILENCES)) {
          const { name, bucket } = this.settings;
          throw new StoreUnavailable(`the store ${name} at ${bucket.origin} is unavailable: ${error.message}`);
        }
        await sleep(pause * (1 - Math.random() / 2));
      }
    }
  }

  private async attempt(request: S3Request): Promise<Omit<S3Answer, "retried">> {
    const response = await this.open(request);
    const { statusCode: status = 0, headers } = response;
    const succeeded = status >= 200 && status < 300;
    const chunks: Uint8Array[] = [];
    try {
      if (succeeded && request.receive) await request.receive(chunksOf(response));
      else for await (const chunk of chunksOf(response)) chunks.push(chunk);
    } finally {
      response.destroy();
    }
    const body = Buffer.concat(chunks);
    // The end of a multipart upload can fail after its status line has said 200.
    if (succeeded && !(request.method === "POST" && body.includes("<Error>"))) return { headers, body };

    // Only the code is repeated: the rest of an error can quote the request's credentials.
    const error = /<Code>(\w{1,64})<\/Code>/.exec(body.toString())?.[1] ?? CODE_OF_STATUS[status] ?? `status ${status}`;
    if (request.expect?.includes(error)) return { error, headers, body };
    if (succeeded || status === 429 || (status >= 500 && status !== 501) || PASSING_CODES.includes(error)) {
      throw new PassingFault(`it answers ${error}`);
    }
    const remedy = Object.hasOwn(REMEDIES, error) ? `: ${REMEDIES[error]}` : "";
    const asked = `${request.method} ${request.key ?? "/"}`;
    throw new StoreError(`the store ${this.settings.name} answers ${error} to ${asked}${remedy}`);
  }

  private open(request: S3Request): Promise<IncomingMessage> {
    const { method, body = [] } = request;
    const timeout = this.patience.silenceMs * (method === "POST" ? POST_PATIENCE : 1);
    const options = { ...this.signed(request), method, agent: this.agent, timeout };
    return new Promise((resolve, reject) => {
      let response: IncomingMessage | undefined;
      const outgoing = this.transport.request(this.settings.bucket, options, (incoming) => {
        response = incoming;
        resolve(incoming);
      });
      outgoing.on("timeout", () => (response ?? outgoing).destroy(new Silence(`it is silent for ${timeout} ms`)));
      outgoing.on("error", (error) => reject(passing(error)));
      for (const piece of body) outgoing.write(piece);
      outgoing.end();
    });
  }

  /** The signature covers the body's hash, so the server keeps nothing that was changed on the way. */
  private signed({ method, key, query, headers, body }: S3Request): Pick<http.RequestOptions, "path" | "headers"> {
    const { bucket, prefix, region, credentials } = this.settings;
    const hash = createHash("sha256");
    for (const piece of body ?? []) hash.update(piece);
    const object = key === undefined ? "" : (prefix + key).split("/").map(encodeURIComponent).join("/");
    const request = {
      service: "s3",
      region,
      method,
      host: bucket.host,
      path: `${bucket.pathname}${object}${query ? `?${new URLSearchParams(query)}` : ""}`,
      headers: {
        ...headers,
        ...(body && { "Content-Length": body.reduce((sum, { length }) => sum + length, 0) }),
        "X-Amz-Content-Sha256": hash.digest("hex"),
      },
    };
    const signed = aws4.sign(request, credentials);
    return { path: signed.path, headers: signed.headers };
  }
}

/** Marks the connection's faults, so that they are told from those of whoever reads the chunks. */
async function* chunksOf(response: IncomingMessage): AsyncIterable<Uint8Array> {
  try {
    yield* response;
  } catch (error) {
    throw passing(error);
  }
}

function passing(error: unknown): PassingFault {
  if (error instanceof PassingFault) return error;
  return new PassingFault(error instanceof Error && "code" in error ? String(error.code) : "the connection broke");
}
