/** `.pbtxt` files become the binary form, so that one reader serves both. Loaded only when one is met. */

import { createFileRegistry, fromBinary, toBinary } from "@bufbuild/protobuf";
import { fromText } from "@bufbuild/protobuf/txtpb";
import { FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import { corrupt } from "../errors.ts";
import { FILE_DESCRIPTOR_SET } from "../generated/schemas.ts";
import { TextWeights } from "./text-weights.ts";

const registry = createFileRegistry(fromBinary(FileDescriptorSetSchema, Buffer.from(FILE_DESCRIPTOR_SET, "base64")));

export function binaryFromText(text: Buffer, message: "SavedModel" | "GraphDef", label: string): Buffer {
  const schema = registry.getMessage(`tensorflow.${message}`);
  if (!schema) throw new Error(`there is no schema for ${message}`);
  try {
    const weights = new TextWeights(text);
    const parsed = fromText(schema, new TextDecoder().decode(weights.rest), { registry });
    weights.restore(parsed);
    const { buffer, byteOffset, length } = toBinary(schema, parsed);
    return Buffer.from(buffer, byteOffset, length);
  } catch (error) {
    return corrupt(`${label} is not a ${message} in text form: ${error instanceof Error ? error.message : error}`);
  }
}
