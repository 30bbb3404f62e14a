import type { FastifyPluginAsyncTypebox } from "@fastify/type-provider-typebox";
import type { BlobStore } from "@passmill/store";
import pLimit from "p-limit";
import Type from "typebox";
import { BINARY_BODY, streamBodies, uploadOf } from "./intake/upload.ts";
import { MAX_DIGESTS } from "./protocol.ts";
import { BlobSchema, Digest, PROBLEMS, STRICT } from "./schemas.ts";

export const blobRoutes: FastifyPluginAsyncTypebox<{ blobs: BlobStore; maxBytes: number }> = async (app, services) => {
  const { blobs, maxBytes } = services;
  const tags = ["blobs"];

  app.post(
    "/v1/blobs/missing",
    {
      schema: {
        tags,
        summary: "Ask which blobs the store lacks",
        body: Type.Object({ digests: Type.Array(Digest, { maxItems: MAX_DIGESTS }) }, STRICT),
        response: { 200: Type.Object({ missing: Type.Array(Digest) }, { description: "Those to send" }), ...PROBLEMS },
      },
    },
    async ({ body: { digests } }) => {
      const sizes = await pLimit(32).map(digests, (digest) => blobs.retain(digest));
      return { missing: digests.filter((_, index) => sizes[index] === undefined) };
    },
  );

  const uploads: FastifyPluginAsyncTypebox = async (scope) => {
    streamBodies(scope);
    scope.put(
      "/v1/blobs/:digest",
      {
        schema: {
          tags,
          summary: "Send a blob",
          params: Type.Object({ digest: Digest }),
          response: { 200: BlobSchema, ...PROBLEMS },
        },
        config: BINARY_BODY,
      },
      ({ raw, params }) => blobs.putStream(uploadOf(raw, maxBytes), params.digest),
    );
  };
  await app.register(uploads);
};
