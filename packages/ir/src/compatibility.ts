/** How much two types say about one value: whether they agree, what both say together, and what they share. */

import { DYNAMIC, dialectType, type Shape, type Type, tensorType } from "./types.ts";

export function compatibleShapes(a: Shape | undefined, b: Shape | undefined): boolean {
  if (!a || !b) return true;
  return a.length === b.length && a.every((size, i) => size === b[i] || size === DYNAMIC || b[i] === DYNAMIC);
}

/** All that two compatible shapes say. */
export function meetShapes(a: Shape | undefined, b: Shape | undefined): Shape | undefined {
  return a && b ? a.map((size, i) => (size === DYNAMIC ? b[i] : size)) : (a ?? b);
}

/** What holds of a value that may have either shape. */
export function joinShapes(a: Shape | undefined, b: Shape | undefined): Shape | undefined {
  return a && b && a.length === b.length ? a.map((size, i) => (size === b[i] ? size : DYNAMIC)) : undefined;
}

/**
 * All that two types say about one value, or undefined if they contradict each other. A dialect type with no
 * parameters stands for that type with any parameters.
 */
export function meetTypes(a: Type, b: Type): Type | undefined {
  if (a === b) return a;
  if (a.kind === "tensor" && b.kind === "tensor") {
    if (!a.shape && a.element === b.element && a.encoding === b.encoding) return b;
    const element = meetTypes(a.element, b.element);
    if (!element || !compatibleShapes(a.shape, b.shape)) return undefined;
    return tensorType(meetShapes(a.shape, b.shape), element, a.encoding);
  }
  if (a.kind !== "dialect" || b.kind !== "dialect" || a.name !== b.name) return undefined;
  if (!a.parameters.length || !b.parameters.length) return a.parameters.length ? a : b;
  if (a.parameters.length !== b.parameters.length) return undefined;
  const parameters = a.parameters.flatMap((parameter, i) => meetTypes(parameter, b.parameters[i]) ?? []);
  return parameters.length === a.parameters.length ? dialectType(a.name, parameters) : undefined;
}

/** The most exact type that covers both, or undefined if there is none. */
export function joinTypes(a: Type, b: Type): Type | undefined {
  if (a === b) return a;
  if (a.kind === "tensor" && b.kind === "tensor") {
    const element = joinTypes(a.element, b.element);
    return element && tensorType(joinShapes(a.shape, b.shape), element);
  }
  if (a.kind !== "dialect" || b.kind !== "dialect" || a.name !== b.name) return undefined;
  if (a.parameters.length !== b.parameters.length) return dialectType(a.name);
  const parameters = a.parameters.flatMap((parameter, i) => joinTypes(parameter, b.parameters[i]) ?? []);
  return dialectType(a.name, parameters.length === a.parameters.length ? parameters : []);
}
