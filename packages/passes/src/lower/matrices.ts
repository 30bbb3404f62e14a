/** Pieces for working on batches of matrices, which stand in the last two axes. */

import { mhlo } from "@passmill/dialects";
import type { Value } from "@passmill/ir";
import type { Hlo, Reducer } from "./builder.ts";
import { range } from "./builder-movement.ts";
import type { Size } from "./sizes.ts";

export const ROWS = -2;
export const COLUMNS = -1;
export type Side = typeof ROWS | typeof COLUMNS;

/** Each element's row or column, for matrices of these sizes. */
export function indexOf(hlo: Hlo, sizes: readonly Size[], side: Side): Value {
  return hlo.iota(sizes, sizes.length + side);
}

/** Each element's column - row, for one matrix of these sizes. */
export function diagonalOf(hlo: Hlo, sizes: readonly Size[]): Value {
  const matrix = sizes.slice(-2);
  return hlo.sub(indexOf(hlo, matrix, COLUMNS), indexOf(hlo, matrix, ROWS));
}

/** Zeroes the elements whose column is not `test` to their row. */
export function keepWhere(hlo: Hlo, x: Value, test: "LE" | "EQ" | "GE"): Value {
  const matrix = hlo.sizes(x).slice(-2);
  return hlo.select(hlo.compare(indexOf(hlo, matrix, COLUMNS), test, indexOf(hlo, matrix, ROWS)), x, 0);
}

/** Identity matrices with the element type of `like`. */
export function identity(hlo: Hlo, sizes: readonly Size[], like: Value): Value {
  return keepWhere(hlo, hlo.fill(sizes, 1, like.element), "EQ");
}

export function adjointOf(hlo: Hlo, x: Value): Value {
  const rank = hlo.rank(x);
  return hlo.conj(hlo.transpose(x, [...range(rank - 2), rank - 1, rank - 2]));
}

/** Reduces one side, and keeps it with size 1 so that the result broadcasts against `x`. */
export function across(hlo: Hlo, x: Value, side: Side, reducer: Reducer = "sum"): Value {
  return hlo.reshape(hlo.reduce(x, [hlo.rank(x) + side], reducer), hlo.sizes(x).with(side, 1));
}

/** The main diagonals, as [..., 1, columns]. */
export function mainDiagonal(hlo: Hlo, x: Value): Value {
  return across(hlo, keepWhere(hlo, x, "EQ"), ROWS);
}

function startsAt(hlo: Hlo, x: Value, side: Side, index: Value): Value[] {
  return hlo
    .shape(x)
    .map(() => hlo.scalar(0))
    .with(side, index);
}

/** 1, or 0 if `x` turns out to have no lines. A loop over the lines must be valid even when it takes no trip. */
function atMostOneLine(hlo: Hlo, x: Value, side: Side): Size {
  return hlo.size.min(hlo.size.of(x, side), 1);
}

/** One row or column, whose index is a scalar. */
export function lineAt(hlo: Hlo, x: Value, side: Side, index: Value): Value {
  const source = extended(hlo, x, side, 0, hlo.size.sub(1, atMostOneLine(hlo, x, side)));
  return hlo.dynamicSlice(source, startsAt(hlo, x, side, index), hlo.sizes(x).with(side, 1));
}

export function withLine(hlo: Hlo, x: Value, side: Side, index: Value, line: Value): Value {
  return hlo.dynamicUpdateSlice(
    x,
    lines(hlo, line, side, 0, atMostOneLine(hlo, x, side)),
    startsAt(hlo, x, side, index),
  );
}

/** The rows or columns from `start` up to `limit`. */
export function lines(hlo: Hlo, x: Value, side: Side, start: Size, limit: Size): Value {
  return hlo.sliceAxis(x, hlo.rank(x) + side, start, limit);
}

/** Adds rows or columns of zeros before and after; a negative number removes some. */
export function extended(hlo: Hlo, x: Value, side: Side, before: Size, after: Size): Value {
  const none = hlo.shape(x).map((): Size => 0);
  return hlo.padWithZeros(x, none.with(side, before), none.with(side, after));
}

export function squaredMagnitude(hlo: Hlo, x: Value): Value {
  return hlo.real(hlo.mul(x, hlo.conj(x)));
}

/** `x`, with 1 in place of 0. */
export function nonZero(hlo: Hlo, x: Value): Value {
  return hlo.select(hlo.compare(x, "EQ", 0), 1, x);
}

/** x / |x|, and 1 where x is 0. */
export function phaseOf(hlo: Hlo, x: Value): Value {
  return hlo.unary(mhlo.sign, nonZero(hlo, x));
}
