import type { FastifyPluginAsyncTypebox } from "@fastify/type-provider-typebox";
import { type BlobStore, mapInSlices } from "@passmill/store";
import Type from "typebox";
import { BINARY_BODY, requireWithinLimit, streamBodies, uploadOf } from "./intake/upload.ts";
import { MAX_BULK_BLOBS, MAX_BULK_BYTES, MAX_DIGESTS } from "./protocol.ts";
import { BlobSchema, Digest, PROBLEMS, STRICT } from "./schemas.ts";

const Base64 = Type.String({ description: "In base64", pattern: "^[A-Za-z0-9+/]*={0,2}$" });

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
      const sizes = await mapInSlices(digests, (digest) => blobs.retain(digest));
      return { missing: digests.filter((_, index) => sizes[index] === undefined) };
    },
  );

  app.post(
    "/v1/blobs",
    {
      bodyLimit: 2 * MAX_BULK_BYTES,
      schema: {
        tags,
        summary: "Send many small blobs at once",
        body: Type.Object({ blobs: Type.Array(Base64, { maxItems: MAX_BULK_BLOBS }) }, STRICT),
        response: { 200: Type.Object({ blobs: Type.Array(BlobSchema) }, { description: "In order" }), ...PROBLEMS },
      },
    },
    async ({ body }) => {
      const all = body.blobs.map((text) => Buffer.from(text, "base64"));
      for (const { length } of all) requireWithinLimit(length, maxBytes);
      return { blobs: await mapInSlices(all, (bytes) => blobs.put(bytes)) };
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
