/** Types and attributes from their `text`, which is how they cross threads in keys and summaries. */

import type { Attribute } from "../attributes.ts";
import type { Type } from "../types.ts";
import type { ByteSource } from "../weights.ts";
import { parseAttribute } from "./attributes.ts";
import { Scanner } from "./scanner.ts";
import { Source } from "./source.ts";
import { parseType } from "./types.ts";

const types = new Map<string, Type>();

export function typeFromText(text: string): Type {
  let type = types.get(text);
  if (!type) {
    type = parseType(new Scanner(Source.fromSpelling(text)));
    types.set(type.text, type);
  }
  return type;
}

/** An attribute that holds weights needs `weightSource`. */
export function attributeFromText(text: string, weightSource?: (name: string) => ByteSource): Attribute {
  const scanner = new Scanner(Source.fromSpelling(text));
  scanner.weightSource = weightSource;
  return parseAttribute(scanner);
}
