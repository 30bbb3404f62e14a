import type { IncomingMessage } from "node:http";
import type { FastifyContextConfig, FastifyInstance } from "fastify";
import { refuse } from "../problem.ts";

/** Leaves the bodies of this plugin's routes unread, for them to stream. */
export function streamBodies(app: Pick<FastifyInstance, "removeAllContentTypeParsers" | "addContentTypeParser">): void {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", (_request, _body, done) => done(null));
}

/** Only for the OpenAPI page: a body in the route's own schema would have to be read whole to be validated. */
export const BINARY_BODY: FastifyContextConfig = {
  swaggerTransform: ({ schema, url }) => ({
    url,
    schema: { ...schema, consumes: ["application/octet-stream"], body: { type: "string", format: "binary" } },
  }),
};

/** The request's body, whatever its content type. Refuses at once what the headers give away, and the rest as it comes. */
export function uploadOf(request: IncomingMessage, maxBytes: number): AsyncIterable<Uint8Array> {
  const { "content-type": type = "", "content-encoding": encoding = "identity" } = request.headers;
  if (/^multipart\//i.test(type)) {
    refuse("unsupported-media-type", "send the model as the body, not as a form: curl --data-binary @model.mlir");
  }
  if (encoding !== "identity") refuse("unsupported-media-type", `send the model as it is, not encoded as ${encoding}`);
  requireWithinLimit(Number(request.headers["content-length"] ?? 0), maxBytes);
  // The socket must outlive a refusal, to carry it.
  return limited(request.iterator({ destroyOnReturn: false }), maxBytes);
}

export async function* limited(chunks: AsyncIterable<Uint8Array>, maxBytes: number): AsyncIterable<Uint8Array> {
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    requireWithinLimit(size, maxBytes);
    yield chunk;
  }
}

export function requireWithinLimit(size: number, maxBytes: number): void {
  if (size > maxBytes) {
    refuse("too-large", `this server takes models of up to ${maxBytes} bytes, packed or unpacked (--max-upload)`);
  }
}
