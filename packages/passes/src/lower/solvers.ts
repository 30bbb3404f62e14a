/** Linear systems. HLO has Cholesky and triangular solves; elimination is a loop over the columns. */

import { mhlo, tf } from "@passmill/dialects";
import { i32, unsupported, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { lower, lowerAs } from "./lowering.ts";
import {
  across,
  adjointOf,
  COLUMNS,
  extended,
  identity,
  indexOf,
  keepWhere,
  lineAt,
  lines,
  mainDiagonal,
  nonZero,
  ROWS,
  withLine,
} from "./matrices.ts";
import type { Size } from "./sizes.ts";

lower(tf.Cholesky, ({ input }, hlo) => {
  if (hlo.isEmpty(input)) return input;
  // HLO leaves the other triangle undefined.
  const factor = hlo.rewriter.value(mhlo.cholesky, { a: hlo.widen(input), lower: true });
  return hlo.convert(keepWhere(hlo, factor, "LE"), input.element);
});

function substitute(hlo: Hlo, a: Value, b: Value, { lower = false, unit_diagonal = false, adjoint = false }): Value {
  const transpose_a = adjoint ? "ADJOINT" : "NO_TRANSPOSE";
  const x = hlo.rewriter.value(mhlo.triangular_solve, { a, b, left_side: true, lower, unit_diagonal, transpose_a });
  return hlo.size.note(x, hlo.sizes(b));
}

lower(tf.MatrixTriangularSolve, (view, hlo) => {
  const operands = [view.matrix, view.rhs].map((operand) => hlo.widen(operand));
  const batch = hlo.broadcastSizes(...operands.map((operand) => hlo.sizes(operand).slice(0, -2)));
  const [a, b] = operands.map((operand) => hlo.broadcastTo(operand, [...batch, ...hlo.sizes(operand).slice(-2)]));
  return hlo.convert(hlo.isEmpty(b) ? b : substitute(hlo, a, b, view), view.rhs.element);
});

interface Elimination {
  /** L below the diagonal, whose own diagonal is 1, and U on and above it. */
  readonly factors: Value;
  /** The companion, with its rows exchanged as the matrix's were. */
  readonly permuted: Value;
  /** The sign of that permutation, as [..., 1, 1]. */
  readonly sign: Value;
}

/** LU with partial pivoting. A singular matrix leaves a zero on U's diagonal. */
function eliminate(hlo: Hlo, matrix: Value, companion: Value): Elimination {
  const sizes = hlo.sizes(matrix);
  const count = sizes[sizes.length - 1];
  const even = hlo.fill([...sizes.slice(0, -2), 1, 1], 1, matrix.element);
  if (hlo.isEmpty(matrix)) return { factors: matrix, permuted: companion, sign: even };
  const [factors, permuted, sign] = hlo.repeat(count, [matrix, companion, even], (k, [a, b, parity]) => {
    const [row, column] = [indexOf(hlo, [count, 1], ROWS), indexOf(hlo, [1, count], COLUMNS)];
    const merit = hlo.select(hlo.compare(row, "GE", k), hlo.abs(lineAt(hlo, a, COLUMNS, k)), -1);
    const isBest = hlo.compare(merit, "EQ", across(hlo, merit, ROWS, "max"));
    // With a NaN there is no best row, and the last one serves.
    const pivot = across(hlo, hlo.select(isBest, row, hlo.size.value(hlo.size.sub(count, 1))), ROWS, "min");
    const isPivot = hlo.compare(row, "EQ", pivot);
    const exchanged = (x: Value): Value => {
      const pivotRow = across(hlo, hlo.select(isPivot, x, 0), ROWS);
      return withLine(hlo, hlo.select(isPivot, lineAt(hlo, x, ROWS, k), x), ROWS, k, pivotRow);
    };
    const ordered = exchanged(a);
    const [own, pivotRow] = [lineAt(hlo, ordered, COLUMNS, k), lineAt(hlo, ordered, ROWS, k)];
    const multipliers = hlo.div(own, nonZero(hlo, lineAt(hlo, own, ROWS, k)));
    const reduced = hlo.select(
      hlo.compare(column, "EQ", k),
      multipliers,
      hlo.sub(ordered, hlo.mul(multipliers, pivotRow)),
    );
    const isPending = hlo.and(hlo.compare(row, "GT", k), hlo.compare(column, "GE", k));
    return [
      hlo.select(isPending, reduced, ordered),
      exchanged(b),
      hlo.select(hlo.compare(pivot, "EQ", k), parity, hlo.neg(parity)),
    ];
  });
  return { factors, permuted, sign };
}

function solve(hlo: Hlo, matrix: Value, rhs: Value, adjoint: boolean): Value {
  if (hlo.isEmpty(rhs)) return rhs;
  const a = hlo.widen(adjoint ? adjointOf(hlo, matrix) : matrix);
  const { factors, permuted } = eliminate(hlo, a, hlo.widen(rhs));
  const forward = substitute(hlo, factors, permuted, { lower: true, unit_diagonal: true });
  return hlo.convert(substitute(hlo, factors, forward, {}), rhs.element);
}

lower(tf.MatrixSolve, ({ matrix, rhs, adjoint }, hlo) => solve(hlo, matrix, rhs, adjoint));
lower(tf.MatrixInverse, ({ input, adjoint }, hlo) =>
  solve(hlo, input, identity(hlo, hlo.sizes(input), input), adjoint),
);

// x = (A^H A + l2 I)^-1 A^H b for a tall A, and A^H (A A^H + l2 I)^-1 b for a wide one
lower(tf.MatrixSolveLs, ({ matrix, rhs, l2_regularizer, fast }, hlo) => {
  if (!fast) unsupported("unsupported-attribute", "sets fast to false", "Set fast, or use tf.linalg.pinv.");
  const [rows, columns] = [ROWS, COLUMNS].map((side) => hlo.staticSize(matrix, side, "it chooses the method"));
  const [a, b] = [matrix, rhs].map((operand) => hlo.widen(operand));
  const times = (x: Value, y: Value, adj_x: boolean, adj_y = false): Value =>
    lowerAs(hlo, tf.BatchMatMulV2, { x, y, adj_x, adj_y });
  const isTall = rows >= columns;
  const gram = times(a, a, isTall, !isTall);
  const damped = hlo.add(
    gram,
    hlo.mul(identity(hlo, hlo.sizes(gram), gram), hlo.convert(l2_regularizer, gram.element)),
  );
  const x = isTall ? solve(hlo, damped, times(a, b, true), false) : times(a, solve(hlo, damped, b, false), true);
  return hlo.convert(x, rhs.element);
});

function factorize(hlo: Hlo, input: Value): Elimination {
  return eliminate(hlo, hlo.widen(input), indexOf(hlo, hlo.sizes(input).with(COLUMNS, 1), ROWS));
}

lower(tf.Lu, ({ input }, hlo, op) => {
  const { factors, permuted } = factorize(hlo, input);
  return [
    hlo.convert(factors, input.element),
    hlo.convert(hlo.reshape(permuted, hlo.sizes(input).slice(0, -1)), op.results[1].element),
  ];
});

/** The determinant is the product of these, over the last two axes. */
function signedPivots(hlo: Hlo, input: Value): Value {
  const { factors, sign } = factorize(hlo, input);
  return hlo.concat([sign, mainDiagonal(hlo, factors)], hlo.rank(input) - 1);
}

function overMatrices(hlo: Hlo, x: Value, reducer: "sum" | "product", like: Value): Value {
  const rank = hlo.rank(x);
  return hlo.convert(hlo.reduce(x, [rank + ROWS, rank + COLUMNS], reducer), like.element);
}

lower(tf.MatrixDeterminant, ({ input }, hlo) => overMatrices(hlo, signedPivots(hlo, input), "product", input));

lower(tf.LogMatrixDeterminant, ({ input }, hlo) => {
  const pivots = signedPivots(hlo, input);
  return [
    overMatrices(hlo, hlo.unary(mhlo.sign, pivots), "product", input),
    overMatrices(hlo, hlo.log(hlo.abs(pivots)), "sum", input),
  ];
});

/** Row i of the result is row i + `by` of `x`, or zeros where there is none. */
function shifted(hlo: Hlo, x: Value, by: number): Value {
  return hlo.size.note(extended(hlo, x, ROWS, -by, by), hlo.sizes(x));
}

/** The three diagonals as columns of the right-hand side's height, with zeros for the two corners that are unused. */
function tridiagonalColumns(hlo: Hlo, [above, main, below]: readonly Value[], rhs: Value): Value[] {
  const sizes: Size[] = hlo.sizes(rhs).with(COLUMNS, 1);
  const column = (diagonal: Value, unused: number): Value =>
    shifted(hlo, shifted(hlo, hlo.reshape(diagonal, sizes), unused), -unused);
  return [column(above, -1), column(main, 0), column(below, 1)];
}

lower(tf.TridiagonalMatMul, ({ superdiag, maindiag, subdiag, rhs }, hlo) => {
  if (hlo.isEmpty(rhs)) return rhs;
  return tridiagonalColumns(hlo, [superdiag, maindiag, subdiag], rhs)
    .map((column, i) => hlo.mul(column, shifted(hlo, rhs, 1 - i)))
    .reduce((sum, term) => hlo.add(sum, term));
});

// An equation is one row: its three coefficients from the first that is not zero, then its right-hand sides.
lower(tf.TridiagonalSolve, ({ diagonals, rhs, partial_pivoting, perturb_singular }, hlo) => {
  if (perturb_singular)
    unsupported("unsupported-attribute", "sets perturb_singular", "Regularize the matrix before the op.");
  if (hlo.isEmpty(rhs)) return rhs;
  const [above, main, below] = tridiagonalColumns(
    hlo,
    [0, 1, 2].map((i) => lines(hlo, diagonals, ROWS, i, i + 1)),
    rhs,
  );
  const last = hlo.rank(rhs) - 1;
  const count = hlo.size.of(rhs, ROWS);
  const width = hlo.size.add(hlo.size.of(rhs, COLUMNS), 3);
  const coefficient = (equation: Value, i: number): Value => lines(hlo, equation, COLUMNS, i, i + 1);
  const sides = (equation: Value): Value => lines(hlo, equation, COLUMNS, 3, width);
  const advanced = (equation: Value): Value =>
    hlo.size.note(
      hlo.concat([extended(hlo, lines(hlo, equation, COLUMNS, 1, 3), COLUMNS, 0, 1), sides(equation)], last),
      hlo.sizes(equation),
    );
  const equations = hlo.size.note(hlo.concat([below, main, above, rhs], last), hlo.sizes(rhs).with(COLUMNS, width));
  const following = shifted(hlo, equations, 1);

  const [triangle] = hlo.repeat(
    count,
    [equations, advanced(lines(hlo, equations, ROWS, 0, 1))],
    (i, [done, current]) => {
      let [pivot, other] = [current, lineAt(hlo, following, ROWS, i)];
      if (partial_pivoting) {
        const isLarger = hlo.compare(hlo.abs(coefficient(other, 0)), "GT", hlo.abs(coefficient(pivot, 0)));
        [pivot, other] = [hlo.select(isLarger, other, pivot), hlo.select(isLarger, pivot, other)];
      }
      const multiplier = hlo.div(coefficient(other, 0), coefficient(pivot, 0));
      return [withLine(hlo, done, ROWS, i, pivot), advanced(hlo.sub(other, hlo.mul(multiplier, pivot)))];
    },
  );

  const zeros = hlo.fill(hlo.sizes(rhs).with(ROWS, 1), 0, rhs.element);
  const end = hlo.size.value(hlo.size.sub(count, 1), i32);
  const [solution] = hlo.repeat(count, [rhs, zeros, zeros], (step, [solved, next, afterNext]) => {
    const i = hlo.sub(end, step);
    const equation = lineAt(hlo, triangle, ROWS, i);
    const known = hlo.add(hlo.mul(coefficient(equation, 1), next), hlo.mul(coefficient(equation, 2), afterNext));
    const x = hlo.div(hlo.sub(sides(equation), known), coefficient(equation, 0));
    return [withLine(hlo, solved, ROWS, i, x), x, next];
  });
  return solution;
});
