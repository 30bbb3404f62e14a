/** Rewrites that do the same elementwise op once on a whole tensor, in place of once on each of its parts. */

import {
  type OpDefinition,
  type Operation,
  type Rewriter,
  sameAttribute,
  sameShape,
  Trait,
  type Type,
  typesOf,
  type Value,
} from "@passmill/ir";
import { Mul, Sub } from "./arithmetic.ts";
import { scalarConstant } from "./core.ts";

/** Whether `op` is elementwise on `count` operands of its result's element type, and can move as `like` does. */
function movesWith(op: Operation | undefined, like: Operation, count: number): op is Operation {
  return (
    op?.definition === like.definition &&
    op.has(Trait.Elementwise) &&
    op.block === like.block &&
    op.results.length === 1 &&
    op.operands.length === count &&
    op.operands.every(({ element }) => element === op.result.element) &&
    sameAttribute(op.attributes, like.attributes)
  );
}

/** A copy of `like` on other operands, on the device of `home`. */
function repeated(rewriter: Rewriter, like: Operation, operands: Value[], type: Type, home: Operation = like): Value {
  const attributes = like.attributes.with("device", home.attributes.get("device"));
  return rewriter.createRaw(like.definition, operands, [type], attributes).result;
}

/** concat(f(a), f(b)) = f(concat(a, b)) */
export function joinBeforeUnary(concat: Operation, parts: readonly Value[], rewriter: Rewriter): boolean {
  const like = parts[0].op;
  if (
    !like ||
    like.block !== concat.block ||
    !parts.every((part) => part.useCount === 1 && movesWith(part.op, like, 1))
  )
    return false;
  const { type } = concat.result;
  const operands = concat.operands.map(
    (operand, i) => (i < parts.length ? operand.op?.operands[0] : undefined) ?? operand,
  );
  rewriter.replace(concat, [repeated(rewriter, like, [repeated(rewriter, concat, operands, type)], type, concat)]);
  return true;
}

/** f(x, neutral) = x exactly, for the sign of zero too. */
const NEUTRAL = new Map<OpDefinition, number>([
  [Mul, 1],
  [Sub, 0],
]);

/**
 * concat(f(a, s), f(b, t)) = f(concat(a, b), [s, t]) for columns a and b, joined along their last axis, and scalars
 * s and t. If most of the columns are of this form, the others take the neutral element of f.
 */
export function joinBeforeBinary(
  concat: Operation,
  columns: readonly Value[],
  rewriter: Rewriter,
  stack: (scalars: readonly Value[]) => Value,
): boolean {
  if (!columns.every(({ shape }) => shape?.at(-1) === 1)) return false;
  const like = columns.find(({ op }) => op && movesWith(op, op, 2))?.op;
  const side = like?.operands.findLastIndex(({ shape }) => shape?.length === 0) ?? -1;
  if (!like || side < 0 || like.block !== concat.block) return false;
  const ops = columns.map(({ op, useCount, shape }) =>
    useCount === 1 &&
    movesWith(op, like, 2) &&
    op.operands[side].shape?.length === 0 &&
    sameShape(op.operands[1 - side].shape, shape)
      ? op
      : undefined,
  );
  const others = ops.filter((op) => !op).length;
  const neutral = side === 1 ? NEUTRAL.get(like.definition) : undefined;
  const { type, element } = concat.result;
  if (others > 0 && (neutral === undefined || element.kind === "complex" || 2 * others >= ops.length)) return false;
  const scalars = stack(ops.map((op) => op?.operands[side] ?? scalarConstant(rewriter, neutral ?? 0, element)));
  scalars.op?.setAttribute("device", concat.attributes.get("device"));
  const joined = repeated(
    rewriter,
    concat,
    concat.operands.map((operand, i) => ops[i]?.operands[1 - side] ?? operand),
    type,
  );
  rewriter.replace(concat, [
    repeated(rewriter, like, side === 1 ? [joined, scalars] : [scalars, joined], type, concat),
  ]);
  return true;
}

/** f(unpack(x)[i]) = unpack(f(x))[i], where every part goes to f alone. */
export function cutAfterUnary(unpack: Operation, rewriter: Rewriter): boolean {
  const { results } = unpack;
  const like = results.at(0)?.users.at(0);
  if (!like || results.length < 2 || like.block !== unpack.block) return false;
  if (!results.every(({ useCount, users }) => useCount === 1 && movesWith(users[0], like, 1))) return false;
  const [whole] = unpack.operands;
  if (whole.element !== like.result.element) return false;
  const mapped = repeated(rewriter, like, [whole], whole.type, unpack);
  const parts = rewriter.createRaw(unpack.definition, [mapped], typesOf(results), unpack.attributes).results;
  for (const { users, index } of results) rewriter.replace(users[0], [parts[index]]);
  rewriter.erase(unpack);
  return true;
}
