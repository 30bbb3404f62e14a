/** What an upload is, by its first bytes. */

export type ArchiveFormat = "tar" | "tar.gz" | "zip";

/** Enough to see past a licence at the top of a text. */
const HEAD_BYTES = 8192;

/** The stream's first bytes as Latin-1, and the whole stream again. */
export async function peek(chunks: AsyncIterable<Uint8Array>): Promise<[string, AsyncIterable<Uint8Array>]> {
  const rest = chunks[Symbol.asyncIterator]();
  const first: Uint8Array[] = [];
  for (let size = 0; size < HEAD_BYTES; ) {
    const { done, value } = await rest.next();
    if (done) break;
    first.push(value);
    size += value.length;
  }
  async function* whole(): AsyncIterable<Uint8Array> {
    yield* first;
    yield* { [Symbol.asyncIterator]: () => rest };
  }
  return [Buffer.concat(first).toString("latin1", 0, HEAD_BYTES), whole()];
}

export function archiveFormatOf(head: string): ArchiveFormat | undefined {
  if (head.startsWith("\x1f\x8b")) return "tar.gz";
  if (head.startsWith("PK\x03\x04") || head.startsWith("PK\x05\x06")) return "zip";
  return head.startsWith("ustar\0", 257) || head.startsWith("ustar  \0", 257) ? "tar" : undefined;
}

/** The extension by which the compiler will know how to read a file that came without one. */
export function extensionOf(head: string): string {
  // A name's length or a type's number puts a control character in the first bytes of any binary graph.
  if (/[\0-\cH\cN-\cZ]/.test(head)) return ".pb";
  const text = head.replace(/^\xef\xbb\xbf/, "").replace(/^\s*#.*/gm, "");
  return /^\s*(node|library|versions|saved_model_schema_version|meta_graphs)\s*[:{<]/.test(text) ? ".pbtxt" : ".mlir";
}
