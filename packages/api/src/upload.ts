import type { IncomingMessage } from "node:http";
import { refuse } from "./problem.ts";

/** The request's body, whatever its content type. Refuses at once what the headers give away, and the rest as it comes. */
export function uploadOf(request: IncomingMessage, maxBytes: number): AsyncIterable<Uint8Array> {
  const { "content-type": type = "", "content-encoding": encoding = "identity" } = request.headers;
  if (/^multipart\//i.test(type)) {
    refuse("unsupported-media-type", "send the model as the body, not as a form: curl --data-binary @model.mlir");
  }
  if (encoding !== "identity") refuse("unsupported-media-type", `send the model as it is, not encoded as ${encoding}`);
  const requireWithinLimit = (size: number): void => {
    if (size > maxBytes) refuse("too-large", `this server takes models of up to ${maxBytes} bytes (--max-upload)`);
  };
  requireWithinLimit(Number(request.headers["content-length"] ?? 0));

  return (async function* () {
    let size = 0;
    // The socket must outlive a refusal, to carry it.
    for await (const chunk of request.iterator({ destroyOnReturn: false })) {
      size += chunk.length;
      requireWithinLimit(size);
      yield chunk;
    }
    if (size === 0) refuse("bad-request", "the body is empty; send the model in it: curl --data-binary @model.mlir");
  })();
}
