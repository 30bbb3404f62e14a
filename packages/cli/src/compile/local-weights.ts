/**
 * A farm's outputs, written with weights from this machine's copy of the input. An output is mostly its input's weights
 * at twice their size, so they need not come back over the network.
 */

import { join } from "node:path";
import { digestOf, type FileInput } from "@passmill/store";
import { CompactResult, type HashedInput, isUnchanged, type Job } from "@passmill/worker";
import { COMPILER } from "../version.ts";
import type { FarmLink } from "./farm-link.ts";
import { EXTENSIONS } from "./output-folder.ts";

/** Less than this is as quickly downloaded. */
const MIN_BYTES = 4 * 2 ** 20;

export interface SentInput extends HashedInput {
  /** As it was before it was hashed. */
  readonly file: FileInput;
}

/** False if the outputs are to be downloaded instead. */
export async function writeWithLocalWeights(link: FarmLink, job: Job, sent: SentInput, stem: string): Promise<boolean> {
  const { compilation, outputs } = job;
  const { file, blobs } = sent;
  const isWorthwhile = outputs.some(({ size }) => size >= MIN_BYTES);
  if (!isWorthwhile || !compilation?.compiler.startsWith(COMPILER) || !isUnchanged(file)) return false;
  const bytes = await link.persist(() => link.client.compactResult(job.id));
  if (digestOf(bytes) !== compilation.result?.digest) return false;
  const { inputFiles, extensions } = new CompactResult(bytes);
  // The farm names the files, and gets to read only those that it was sent, and to write only outputs.
  const wasSent = (name: string): boolean => blobs.some(({ source }) => source === join(file.path, name));
  if (!inputFiles.every(wasSent) || !extensions.every((it) => EXTENSIONS.includes(it))) return false;
  try {
    await link.threads.writeResult({ result: bytes, outputStem: stem, path: file.path }, link.signal);
  } catch (error) {
    if (isUnchanged(file)) throw error;
  }
  return isUnchanged(file);
}
