/** Who may ask what. */

import { createHash } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import rateLimit from "@fastify/rate-limit";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { refuse } from "./problem.ts";

export interface AccessSettings {
  readonly host: string;
  readonly writeTokens: readonly string[];
  readonly readTokens: readonly string[];
  /** For each token, and for each address that has none. */
  readonly requestsPerMinute: number;
}

const MIN_TOKEN_LENGTH = 16;
const PROBES = ["/healthz", "/readyz"];
/** These hold nothing of any job. Every other route needs a token, if there are tokens. */
const OPEN_PAGES = /^\/(openapi\.json|docs(\/.*)?|assets\/.*)?$/;

/** Throws if a server with these settings would be open to strangers. No message repeats a token. */
export function requireSafe({ host, writeTokens, readTokens }: AccessSettings): void {
  const tokens = [...writeTokens, ...readTokens];
  const remedy = "`openssl rand -hex 32` makes one";
  if (tokens.length === 0 && !["127.0.0.1", "::1", "localhost"].includes(host)) {
    throw new Error(`to listen on ${host}, set PASSMILL_TOKEN; ${remedy}`);
  }
  if (tokens.some((token) => token.length < MIN_TOKEN_LENGTH || !/^[\w.~+/=-]+$/.test(token))) {
    throw new Error(`a token has at least ${MIN_TOKEN_LENGTH} letters, digits or -._~+/=; ${remedy}`);
  }
}

/** Tokens are compared by their digests, so that how long a comparison takes says nothing of them. */
const fingerprint = (token: string): string => createHash("sha256").update(token).digest("hex");

/** Returns what tells whether a request that got past may write. */
export async function guard(
  app: FastifyInstance,
  settings: AccessSettings,
): Promise<(request: FastifyRequest) => boolean> {
  const mayWrite = new Map([
    ...settings.writeTokens.map((token) => [fingerprint(token), true] as const),
    ...settings.readTokens.map((token) => [fingerprint(token), false] as const),
  ]);
  const bearerOf = ({ headers }: FastifyRequest): string | undefined => {
    const [, token] = /^Bearer +(\S+)$/i.exec(headers.authorization ?? "") ?? [];
    const bearer = token && fingerprint(token);
    return mayWrite.has(bearer) ? bearer : undefined;
  };
  await app.register(rateLimit, { global: false });
  const count = app.createRateLimit({
    max: settings.requestsPerMinute,
    timeWindow: 60_000,
    keyGenerator: (request) => bearerOf(request) ?? request.ip,
  });

  app.addHook("onRequest", async (request, reply) => {
    // The route that matched, since one route has many spellings.
    const route = request.routeOptions.url ?? "none";
    if (mayWrite.size === 0) requireLocal(request.headers);
    if (PROBES.includes(route)) return;
    const rate = await count(request);
    if (!rate.isAllowed && rate.isExceeded) {
      reply.header("retry-after", rate.ttlInSeconds);
      refuse("too-many-requests", `this server answers ${rate.max} requests a minute (--rate-limit)`);
    }
    if (mayWrite.size === 0 || OPEN_PAGES.test(route)) return;
    const bearer = bearerOf(request);
    if (!bearer) {
      reply.header("www-authenticate", "Bearer");
      const fault = request.headers.authorization ? "does not know this token" : "needs a token";
      refuse("unauthorized", `the server ${fault}: set PASSMILL_TOKEN, or send 'Authorization: Bearer TOKEN'`);
    }
    if (!mayWrite.get(bearer) && !["GET", "HEAD"].includes(request.method))
      refuse("read-only", "this token can only read");
  });
  return (request) => mayWrite.size === 0 || mayWrite.get(bearerOf(request) ?? "") === true;
}

/**
 * A server without tokens trusts its own machine, but a web page open on that machine can reach loopback too: by a
 * cross-site request, which bears the page's Origin, or by pointing its own name at 127.0.0.1, which shows in Host.
 */
function requireLocal({ host = "", origin }: IncomingHttpHeaders): void {
  if (!/^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i.test(host)) {
    refuse("foreign-request", `this server answers only as localhost, 127.0.0.1 or [::1], not as '${host}'`);
  }
  if (origin !== undefined && origin.toLowerCase() !== `http://${host.toLowerCase()}`) {
    refuse("foreign-request", `this server does not answer pages from ${origin}`);
  }
}
