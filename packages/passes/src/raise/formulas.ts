/** Reads the scalar computation in a reducer or a comparator. */

import type { Block, Value } from "@passmill/ir";

/** No computation that a rule knows has more ops. A formula's length may be exponential in their number. */
const MAX_OPS = 12;
const SYMMETRIC: readonly string[] = ["add", "multiply", "maximum", "minimum", "and", "or", "EQ", "NE"];

/** `name(a,b)`, in one spelling for the ways to write the same thing. */
export function formula(name: string, ...operands: string[]): string {
  if (name === "LT" || name === "LE") return formula(name === "LT" ? "GT" : "GE", ...operands.toReversed());
  return `${name}(${SYMMETRIC.includes(name) ? operands.toSorted() : operands})`;
}

/**
 * What `block` returns, with its arguments named "0", "1", ... A comparison is named by its direction, and one in the
 * total order is wrapped in `total`. Undefined if the block is long, has effects, or uses values from outside.
 */
export function formulasOf(block: Block): string[] | undefined {
  const known = new Map<Value, string>(block.arguments.map((argument, i) => [argument, `${i}`]));
  const ops = block.ops();
  if (ops.length > MAX_OPS) return undefined;
  for (const op of ops) {
    const operands = op.operands.flatMap((operand) => known.get(operand) ?? []);
    if (operands.length < op.operands.length || op.definition.rules.effects || op.regions.length) return undefined;
    if (op === block.last) return operands;
    if (op.results.length !== 1 || !/^(m|stable)hlo$/.test(op.definition.dialect)) return undefined;
    const word = (name: string): string | undefined => op.attributes.get(name)?.text.match(/[A-Z]+/)?.[0];
    const text = formula(word("comparison_direction") ?? op.name.slice(op.name.indexOf(".") + 1), ...operands);
    if (word("compare_type") === "UNSIGNED" && /^i\d\d|^i8/.test(op.operands[0].element.text)) return undefined;
    known.set(op.result, word("compare_type") === "TOTALORDER" ? formula("total", text) : text);
  }
  return undefined;
}

/** The name of the one op that a reducer applies to its two arguments. */
export function combinerOf(block: Block): string | undefined {
  return formulasOf(block)
    ?.join(";")
    .match(/^(\w+)\(0,1\)$/)?.[1];
}
