/** The dashboard's own files. They hold nothing of any job, and its views are all fragments of `/`. */

import fastifyStatic from "@fastify/static";
import type { FastifyPluginAsync } from "fastify";

/** Nothing inline, nothing from elsewhere, and no string that a script can turn into markup. */
const POLICY = [
  "default-src 'none'",
  ...["script", "style", "font", "img", "connect"].map((kind) => `${kind}-src 'self'`),
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join("; ");

export const dashboardRoutes: FastifyPluginAsync<{ root: string }> = async (app, { root }) => {
  app.addHook("onRequest", async (_request, reply) => {
    reply.header("content-security-policy", POLICY);
  });
  await app.register(fastifyStatic, { root, prefix: "/assets/", wildcard: false, index: false });
  app.get("/", { schema: { hide: true } }, (_request, reply) => reply.sendFile("index.html"));
};
