/** Which element types TensorFlow's ops take. */

import { bf16, f16, f32, f64, i1, type Type, type Value } from "@passmill/ir";
import { leave } from "./rules.ts";

export type ElementClass = "bool" | "signed" | "unsigned" | "float" | "complex";

export const INTEGERS: readonly ElementClass[] = ["signed", "unsigned"];
export const REALS: readonly ElementClass[] = ["signed", "unsigned", "float"];
export const NUMBERS: readonly ElementClass[] = ["signed", "unsigned", "float", "complex"];
export const FLOATS: readonly ElementClass[] = ["float"];
export const INEXACT: readonly ElementClass[] = ["float", "complex"];

/** Refuses a type that TensorFlow does not compute with. */
export function classOf({ element }: { readonly element: Type }): ElementClass {
  if (element === i1) return "bool";
  if (element === f32 || element === f64 || element === f16 || element === bf16) return "float";
  if (element.kind === "complex" && (element.part === f32 || element.part === f64)) return "complex";
  if (element.kind === "integer" && element.signedness !== "signed" && [8, 16, 32, 64].includes(element.width)) {
    return element.signedness === "unsigned" ? "unsigned" : "signed";
  }
  return leave(`works on ${element.text}, which TensorFlow does not compute with`);
}

export function requireClass(value: Value, classes: readonly ElementClass[]): void {
  if (!classes.includes(classOf(value))) leave(`works on ${value.element.text}, which TensorFlow's op does not take`);
}

export function bitsOf({ element }: Value): number {
  if (element.kind === "complex") return element.part === f32 ? 64 : 128;
  return "width" in element ? element.width : leave(`works on ${element.text}, which has no width`);
}
