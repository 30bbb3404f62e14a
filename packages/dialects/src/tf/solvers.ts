/** Linear systems and matrix decompositions, over the last two axes. */

import { attr, defineOp, type Shape, type Type, tensorType, type Value } from "@passmill/ir";
import { broadcastShapes } from "./broadcast.ts";
import { requireRankAtLeast, shapedAs } from "./operands.ts";
import { agreedShape, agreedSize, smallerSize } from "./sizes.ts";

interface Matrices {
  readonly batch: Shape;
  readonly rows: number;
  readonly columns: number;
}

function matricesOf(value: Value, name: string): Matrices | undefined {
  const shape = requireRankAtLeast(value, 2, name);
  return shape && { batch: shape.slice(0, -2), rows: shape[shape.length - 2], columns: shape[shape.length - 1] };
}

function squaresOf(value: Value, name: string): Matrices | undefined {
  const matrices = matricesOf(value, name);
  if (!matrices) return undefined;
  const size = agreedSize(matrices.rows, matrices.columns, `numbers of rows and columns in ${name}`);
  return { batch: matrices.batch, rows: size, columns: size };
}

/** The type whose last `axes` axes have the size of the square matrices in `input`. */
function perSquare(input: Value, axes: number): Type {
  const squares = squaresOf(input, "input");
  return shapedAs(input, squares && [...squares.batch, ...new Array<number>(axes).fill(squares.rows)]);
}

function sameBatch(a: Shape, b: Shape): Shape {
  return agreedShape(a, b, "batch sizes");
}

function solutionType(matrix: Value, rhs: Value, batchOf: (a: Shape, b: Shape) => Shape | undefined): Type {
  const [a, b] = [squaresOf(matrix, "matrix"), matricesOf(rhs, "rhs")];
  if (!a || !b) return shapedAs(rhs, undefined);
  const batch = batchOf(a.batch, b.batch);
  return shapedAs(rhs, batch && [...batch, agreedSize(a.rows, b.rows, "numbers of equations"), b.columns]);
}

const adjoint = attr.bool.or(false);

export const Cholesky = defineOp("tf.Cholesky", { operands: ["input"], infer: ({ input }) => perSquare(input, 2) });

export const MatrixInverse = defineOp("tf.MatrixInverse", {
  operands: ["input"],
  attributes: { adjoint },
  infer: ({ input }) => perSquare(input, 2),
});

export const MatrixDeterminant = defineOp("tf.MatrixDeterminant", {
  operands: ["input"],
  infer: ({ input }) => perSquare(input, 0),
});

/** Gives the determinant's sign and the logarithm of its magnitude. */
export const LogMatrixDeterminant = defineOp("tf.LogMatrixDeterminant", {
  operands: ["input"],
  results: 2,
  infer: ({ input }) => [perSquare(input, 0), perSquare(input, 0)],
});

export const Lu = defineOp("tf.Lu", {
  operands: ["input"],
  results: 2,
  infer: ({ input }, op) => [perSquare(input, 2), tensorType(input.shape?.slice(0, -1), op.results[1].element)],
});

export const MatrixSolve = defineOp("tf.MatrixSolve", {
  operands: ["matrix", "rhs"],
  attributes: { adjoint },
  infer: ({ matrix, rhs }) => solutionType(matrix, rhs, sameBatch),
});

export const MatrixTriangularSolve = defineOp("tf.MatrixTriangularSolve", {
  operands: ["matrix", "rhs"],
  attributes: { lower: attr.bool.or(true), adjoint },
  infer: ({ matrix, rhs }) => solutionType(matrix, rhs, broadcastShapes),
});

/** Least squares, or the solution of least norm where there are more unknowns than equations. */
export const MatrixSolveLs = defineOp("tf.MatrixSolveLs", {
  operands: ["matrix", "rhs", "l2_regularizer"],
  attributes: { fast: attr.bool.or(true) },
  infer({ matrix, rhs }) {
    const [a, b] = [matricesOf(matrix, "matrix"), matricesOf(rhs, "rhs")];
    if (a && b) agreedSize(a.rows, b.rows, "numbers of equations");
    return shapedAs(rhs, a && b && [...sameBatch(a.batch, b.batch), a.columns, b.columns]);
  },
});

/** Each of `packed` holds `rows` diagonals, one in each row. */
function tridiagonalType(packed: readonly Value[], rows: number, rhs: Value): Type {
  const system = matricesOf(rhs, "rhs");
  for (const { shape } of packed) {
    if (shape && system) agreedShape(shape, [...system.batch, rows, system.rows], "given and expected diagonal shapes");
  }
  return shapedAs(rhs, rhs.shape);
}

export const TridiagonalMatMul = defineOp("tf.TridiagonalMatMul", {
  operands: ["superdiag", "maindiag", "subdiag", "rhs"],
  infer: ({ superdiag, maindiag, subdiag, rhs }) => tridiagonalType([superdiag, maindiag, subdiag], 1, rhs),
});

export const TridiagonalSolve = defineOp("tf.TridiagonalSolve", {
  operands: ["diagonals", "rhs"],
  attributes: { partial_pivoting: attr.bool.or(true), perturb_singular: attr.bool.or(false) },
  infer: ({ diagonals, rhs }) => tridiagonalType([diagonals], 3, rhs),
});

export const Qr = defineOp("tf.Qr", {
  operands: ["input"],
  attributes: { full_matrices: attr.bool.or(false) },
  results: 2,
  infer({ input, full_matrices }) {
    const matrices = matricesOf(input, "input");
    if (!matrices) return undefined;
    const { batch, rows, columns } = matrices;
    const inner = full_matrices ? rows : smallerSize(rows, columns);
    return [shapedAs(input, [...batch, rows, inner]), shapedAs(input, [...batch, inner, columns])];
  },
});

/** Gives the eigenvalues in ascending order, and the eigenvectors as columns. It reads the lower triangle. */
export const SelfAdjointEigV2 = defineOp("tf.SelfAdjointEigV2", {
  operands: ["input"],
  attributes: { compute_v: attr.bool.or(true) },
  results: 2,
  infer: ({ input, compute_v }) => [perSquare(input, 1), compute_v ? perSquare(input, 2) : undefined],
});

function singularTypes(input: Value, isFull: boolean): Type[] | undefined {
  const matrices = matricesOf(input, "input");
  if (!matrices) return undefined;
  const { batch, rows, columns } = matrices;
  const count = smallerSize(rows, columns);
  const vectors = [rows, columns].map((size) => shapedAs(input, [...batch, size, isFull ? size : count]));
  return [shapedAs(input, [...batch, count]), ...vectors];
}

/** Gives s, u and v, where input = u diag(s) v^H and s descends. */
export const Svd = defineOp("tf.Svd", {
  operands: ["input"],
  attributes: { compute_uv: attr.bool.or(true), full_matrices: attr.bool.or(false) },
  results: 3,
  infer: ({ input, compute_uv, full_matrices }) =>
    singularTypes(input, full_matrices)?.map((type, i) => (compute_uv || i === 0 ? type : undefined)),
});

const iteration = { max_iter: attr.int, epsilon: attr.float };

export const XlaSelfAdjointEig = defineOp("tf.XlaSelfAdjointEig", {
  operands: ["a"],
  attributes: { ...iteration, lower: attr.bool },
  results: 2,
  infer: ({ a }) => [perSquare(a, 1), perSquare(a, 2)],
});

export const XlaSvd = defineOp("tf.XlaSvd", {
  operands: ["a"],
  attributes: { ...iteration, precision_config: attr.string },
  results: 3,
  infer: ({ a }) => singularTypes(a, true),
});
