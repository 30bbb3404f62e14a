/** Objects in an S3 bucket, which shows each whole or not at all. */

import { createHash, randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { writeFile } from "node:fs/promises";
import { DamagedBlob, type LocalFile, type ObjectFacts, type ObjectStorage, StoreError } from "./objects.ts";
import type { Patience, S3Answer, S3Client, S3Request } from "./s3-client.ts";
import type { S3Settings } from "./s3-settings.ts";
import type { Scratch } from "./scratch.ts";

/** S3 takes up to 10,000 parts of at least 5 MiB, so an object can have 78 GiB. */
export const PART_BYTES = 8 * 2 ** 20;
const PARTS_AT_ONCE = 2;
/** Most listings want only their first few keys. */
const PAGE_KEYS = { first: 128, later: 1000 };
const WRITER = "x-amz-meta-writer";
const PROBE_KEY = "conditional-write-probe";

type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
type Part = readonly Uint8Array[];

export class S3Storage implements ObjectStorage {
  private client?: Promise<S3Client>;
  private isExclusive = false;

  constructor(
    private readonly settings: S3Settings,
    private readonly scratch: Scratch,
    private readonly patience?: Patience,
  ) {}

  async read(key: string): Promise<Uint8Array | undefined> {
    const { error, body } = await this.send({ method: "GET", key, expect: ["NoSuchKey"] });
    return error ? undefined : body;
  }

  async write(key: string, bytes: Uint8Array): Promise<void> {
    if (bytes.length <= PART_BYTES) await this.send({ method: "PUT", key, body: [bytes] });
    else await this.upload(key, partsOf([bytes]));
  }

  async create(key: string, bytes: Uint8Array): Promise<boolean> {
    if (!this.isExclusive) await this.requireExclusiveWrites();
    const writer = randomUUID();
    const { error, retried } = await this.putIfFree(key, bytes, writer);
    if (!error || !retried) return !error;
    // The key may have been taken by an attempt of this very call, whose answer was lost.
    return (await this.send({ method: "HEAD", key, expect: ["NoSuchKey"] })).headers[WRITER] === writer;
  }

  link(key: string, _existing: string, bytes: Uint8Array): Promise<void> {
    return this.write(key, bytes);
  }

  async writeStream(chunks: AsyncIterable<Uint8Array>, key: () => string, expectedKey?: string): Promise<void> {
    if (expectedKey) return this.upload(expectedKey, partsOf(chunks));
    // S3 wants the key first, and cannot rename.
    await this.scratch.withDraft(async (draft) => {
      await writeFile(draft, chunks);
      await this.upload(key(), partsOf(createReadStream(draft, { highWaterMark: 2 ** 20 })));
    });
  }

  async stat(key: string): Promise<ObjectFacts | undefined> {
    const { error, headers } = await this.send({ method: "HEAD", key, expect: ["NoSuchKey"] });
    if (error) return undefined;
    return { size: Number(headers["content-length"]), modifiedMs: Date.parse(headers["last-modified"] ?? "") };
  }

  async remove(key: string): Promise<void> {
    await this.send({ method: "DELETE", key, expect: ["NoSuchKey"] });
  }

  async *list(folder: string, after = ""): AsyncIterable<string> {
    const { prefix } = this.settings;
    const common = { "list-type": "2", prefix: `${prefix}${folder}/` };
    let page: Record<string, string> = { "max-keys": `${PAGE_KEYS.first}` };
    if (after) page["start-after"] = prefix + after;
    for (;;) {
      const { body } = await this.send({ method: "GET", query: { ...common, ...page } });
      for (const key of texts(body, "Key")) if (!key.endsWith("/")) yield key.slice(prefix.length);
      if (this.text(body, "IsTruncated") !== "true") return;
      page = { "max-keys": `${PAGE_KEYS.later}`, "continuation-token": this.text(body, "NextContinuationToken") };
    }
  }

  checkOut(key: string, digest?: string): Promise<LocalFile | undefined> {
    // Only an object that is named by its content is sure to be the same the next time.
    return this.scratch.checkOut(digest ?? randomUUID(), async (path) => {
      const receive = (chunks: AsyncIterable<Uint8Array>) => writeFile(path, digest ? checked(chunks, digest) : chunks);
      return !(await this.send({ method: "GET", key, expect: ["NoSuchKey"], receive })).error;
    });
  }

  /** HTTP, TLS and signing are loaded at the first request, so that a store in a folder does not wait for them. */
  private async send(request: S3Request): Promise<S3Answer> {
    this.client ??= import("./s3-client.ts").then(({ S3Client }) => new S3Client(this.settings, this.patience));
    return (await this.client).send(request);
  }

  private putIfFree(key: string, bytes: Uint8Array, writer: string): Promise<S3Answer> {
    const headers = { "If-None-Match": "*", [WRITER]: writer };
    return this.send({ method: "PUT", key, headers, body: [bytes], expect: ["PreconditionFailed"] });
  }

  /** Some servers ignore If-None-Match without a word, and on those a job could have two results. */
  private async requireExclusiveWrites(): Promise<void> {
    const isRefused = async () => Boolean((await this.putIfFree(PROBE_KEY, new Uint8Array(1), "probe")).error);
    if (!(await isRefused()) && !(await isRefused())) {
      throw new StoreError(
        `the server of ${this.settings.name} ignores If-None-Match: use one with conditional writes`,
      );
    }
    this.isExclusive = true;
  }

  /** Nothing shows under the key unless `parts` ends well. */
  private async upload(key: string, parts: AsyncIterable<Part>): Promise<void> {
    const etags: Promise<string>[] = [];
    let uploadId: string | undefined;
    let size = 0;
    try {
      for await (const body of parts) {
        size += body.reduce((sum, { length }) => sum + length, 0);
        if (size < PART_BYTES) {
          await this.send({ method: "PUT", key, body });
          return;
        }
        uploadId ??= this.text(
          (await this.send({ method: "POST", key, query: { uploads: "" }, body: [] })).body,
          "UploadId",
        );
        await etags.at(-PARTS_AT_ONCE);
        const query = { partNumber: `${etags.length + 1}`, uploadId };
        const etag = this.send({ method: "PUT", key, query, body }).then(({ headers }) => headers.etag ?? "");
        // It is awaited later, and may fail before that.
        etag.catch(() => {});
        etags.push(etag);
      }
      if (uploadId) await this.complete(key, uploadId, await Promise.all(etags), size);
    } catch (error) {
      await Promise.allSettled(etags);
      if (uploadId) await this.send({ method: "DELETE", key, query: { uploadId } }).catch(() => {});
      throw error;
    }
  }

  private async complete(key: string, uploadId: string, etags: readonly string[], size: number): Promise<void> {
    const parts = etags.map((etag, i) => `<Part><PartNumber>${i + 1}</PartNumber><ETag>${etag}</ETag></Part>`);
    const body = [Buffer.from(`<CompleteMultipartUpload>${parts.join("")}</CompleteMultipartUpload>`)];
    const { error, retried } = await this.send({
      method: "POST",
      key,
      query: { uploadId },
      body,
      expect: ["NoSuchUpload"],
    });
    // An attempt whose answer was lost may have ended the upload.
    if (error && !(retried && (await this.stat(key))?.size === size)) {
      throw new StoreError(`the store ${this.settings.name} dropped the upload of ${key}`);
    }
  }

  private text(xml: Buffer, element: string): string {
    const [text] = texts(xml, element);
    if (!text) throw new StoreError(`the server of ${this.settings.name} does not speak S3: it sent no ${element}`);
    return text;
  }
}

/** Full parts, then the rest once `chunks` has ended. Bytes are copied, since a producer may use its buffer again. */
async function* partsOf(chunks: Chunks): AsyncIterable<Part> {
  let part: Uint8Array[] = [];
  let size = 0;
  for await (let chunk of chunks) {
    while (chunk.length) {
      const piece = Buffer.from(chunk.subarray(0, PART_BYTES - (size % PART_BYTES)));
      chunk = chunk.subarray(piece.length);
      part.push(piece);
      size += piece.length;
      if (size % PART_BYTES) continue;
      yield part;
      part = [];
    }
  }
  if (part.length || size === 0) yield part;
}

async function* checked(chunks: AsyncIterable<Uint8Array>, digest: string): AsyncIterable<Uint8Array> {
  const hash = createHash("sha256");
  for await (const chunk of chunks) {
    hash.update(chunk);
    yield chunk;
  }
  if (`sha256:${hash.digest("hex")}` !== digest) throw new DamagedBlob(digest);
}

/** What the elements of this name hold. Keys, upload ids and page tokens have no character that XML escapes. */
function texts(xml: Buffer, element: string): string[] {
  return Array.from(xml.toString().matchAll(new RegExp(`<${element}>([^<]*)</${element}>`, "g")), ([, text]) => text);
}
