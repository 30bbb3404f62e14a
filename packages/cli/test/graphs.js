// Small TensorFlow models, and archives of them.

import { buffer } from "node:stream/consumers";
import { Header } from "tar";
import { ZipFile } from "yazl";

export const varint = (n) => (n < 128 ? [n] : [(n % 128) + 128, ...varint(Math.floor(n / 128))]);
export const number = (tag, n) => Buffer.from([tag * 8, ...varint(n)]);

export function field(tag, ...parts) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.from([tag * 8 + 2, ...varint(body.length)]), body]);
}

const entry = (tag, key, ...value) => field(tag, field(1, key), field(2, ...value));

const SIZE = 5000;

/** y = x + w, with weights enough to be left in the file. */
export function graphDef({ seed = 0 } = {}) {
  const shape = field(2, number(1, SIZE));
  const weights = Float32Array.from({ length: SIZE }, (_, i) => i + seed).buffer;
  const node = (name, op, type, ...rest) =>
    field(1, field(1, name), field(2, op), ...rest, entry(5, type, number(6, 1)));
  return Buffer.concat([
    node("x", "Placeholder", "dtype", entry(5, "shape", field(7, shape))),
    node("w", "Const", "dtype", entry(5, "value", field(8, number(1, 1), field(2, shape), field(4, weights)))),
    node("y", "AddV2", "T", field(3, "x"), field(3, "w")),
  ]);
}

/** The files of a SavedModel of `graphDef`, under `folder`. */
export function savedModel(folder, settings) {
  const input = entry(1, "x", field(1, "x:0"), field(3, field(2, number(1, SIZE))));
  const signature = entry(5, "serving_default", input, entry(2, "y", field(1, "y:0")));
  const graph = field(2, field(1, field(4, "serve")), field(2, graphDef(settings)), signature);
  return { [`${folder}saved_model.pb`]: Buffer.concat([number(1, 1), graph]), [`${folder}assets/words.txt`]: "unread" };
}

export const TEXT_GRAPH = `# y = -x
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } attr { key: "shape" value { shape { dim { size: -1 } } } } }
node { name: "y" op: "Neg" input: "x" attr { key: "T" value { type: DT_FLOAT } } }
`;

/** A file is its bytes, or the fields of its header. */
export function tar(files) {
  const blocks = Object.entries(files).flatMap(([path, file]) => {
    const bytes = Buffer.from(file.type ? "" : file);
    const header = new Header({ path, mode: 0o644, size: bytes.length, type: "File", ...(file.type && file) });
    header.encode();
    return [header.block, bytes, Buffer.alloc(-bytes.length & 511)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}

export function zip(files, settings) {
  const archive = new ZipFile();
  for (const [path, bytes] of Object.entries(files)) archive.addBuffer(Buffer.from(bytes), path, settings);
  archive.end();
  return buffer(archive.outputStream);
}
