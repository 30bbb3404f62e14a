/**
 * QR by Householder reflections, and eigenvalues and singular values by Jacobi rotations. The vectors of the last two
 * are unique only up to their signs, which may differ from TensorFlow's.
 */

import { tf } from "@passmill/dialects";
import { i1, type Type, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { gatherAlong } from "./gather.ts";
import { lower } from "./lowering.ts";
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
  phaseOf,
  ROWS,
  type Side,
  squaredMagnitude,
  withLine,
} from "./matrices.ts";
import { sorted } from "./ranking.ts";
import type { Size } from "./sizes.ts";

/** Jacobi's method converges quadratically, in about ten sweeps. The bound ends the loop on anything else. */
const MAX_SWEEPS = 40;

/** Each matrix over its largest magnitude, so that squares stay in range; and that divisor. */
function normalized(hlo: Hlo, input: Value): [scaled: Value, scale: Value] {
  const x = hlo.widen(input);
  const largest = across(hlo, across(hlo, hlo.abs(x), ROWS, "max"), COLUMNS, "max");
  const scale = hlo.convert(nonZero(hlo, largest), x.element);
  return [hlo.div(x, scale), scale];
}

/** x - tau v (v^H x) */
function reflect(hlo: Hlo, x: Value, v: Value, tau: Value): Value {
  return hlo.sub(x, hlo.mul(hlo.mul(tau, v), across(hlo, hlo.mul(hlo.conj(v), x), ROWS)));
}

/** The first `inner` columns of Q and rows of R, with LAPACK's signs. */
function householder(hlo: Hlo, matrix: Value, inner: Size): [q: Value, r: Value] {
  const sizes = hlo.sizes(matrix);
  const [rows, columns] = sizes.slice(-2);
  const start = identity(hlo, sizes.with(COLUMNS, inner), matrix);
  if (sizes.includes(0)) return [start, hlo.fill(sizes.with(ROWS, inner), 0, matrix.element)];
  const count = hlo.size.min(rows, columns);
  const [noVectors, noFactors] = [sizes, sizes.with(ROWS, 1)].map((it) => hlo.fill(it, 0, matrix.element));
  const [r, vectors, factors] = hlo.repeat(count, [matrix, noVectors, noFactors], (k, [a, vs, taus]) => {
    const row = indexOf(hlo, [rows, 1], ROWS);
    // The reflection does not depend on the column's scale.
    const [column] = normalized(hlo, hlo.select(hlo.compare(row, "GE", k), lineAt(hlo, a, COLUMNS, k), 0));
    const [head, tail] = [lineAt(hlo, column, ROWS, k), hlo.select(hlo.compare(row, "GT", k), column, 0)];
    const tailSquare = across(hlo, squaredMagnitude(hlo, tail), ROWS);
    const norm = hlo.sqrt(hlo.add(tailSquare, squaredMagnitude(hlo, head)));
    const beta = hlo.convert(hlo.select(hlo.compare(hlo.real(head), "GE", 0), hlo.neg(norm), norm), a.element);
    const isDone = hlo.and(hlo.compare(tailSquare, "EQ", 0), hlo.compare(hlo.imag(head), "EQ", 0));
    const tau = hlo.select(isDone, 0, hlo.div(hlo.sub(beta, head), beta));
    const v = hlo.select(hlo.compare(row, "EQ", k), 1, hlo.div(tail, nonZero(hlo, hlo.sub(head, beta))));
    return [reflect(hlo, a, v, hlo.conj(tau)), withLine(hlo, vs, COLUMNS, k, v), withLine(hlo, taus, COLUMNS, k, tau)];
  });
  const last = hlo.size.value(hlo.size.sub(count, 1));
  const [q] = hlo.repeat(count, [start], (step, [x]) => {
    const k = hlo.sub(last, step);
    return [reflect(hlo, x, lineAt(hlo, vectors, COLUMNS, k), lineAt(hlo, factors, COLUMNS, k))];
  });
  return [q, keepWhere(hlo, lines(hlo, r, ROWS, 0, inner), "GE")];
}

lower(tf.Qr, ({ input, full_matrices }, hlo) => {
  const [rows, columns] = hlo.sizes(input).slice(-2);
  const inner = full_matrices ? rows : hlo.size.min(rows, columns);
  return householder(hlo, hlo.widen(input), inner).map((factor) => hlo.convert(factor, input.element));
});

/** The 2 by 2 blocks [[first, mixed], [conj(mixed), second]] of each pair of columns, as [..., 1, pairs]. */
interface Blocks {
  readonly first: Value;
  readonly second: Value;
  readonly mixed: Value;
}

/** Column i is paired with column half + i. Between rounds they move as players in a tournament, so all pairs meet. */
class Tournament {
  /** The number of columns, made even. */
  readonly width: Size;
  private readonly half: Size;

  constructor(
    private readonly hlo: Hlo,
    readonly count: Size,
  ) {
    this.half = hlo.size.ceilDiv(count, 2);
    this.width = hlo.size.mul(this.half, 2);
  }

  /** A line of zeros is never rotated, and is back in its place after each sweep. */
  padded(x: Value, side: Side): Value {
    const { hlo } = this;
    return hlo.size.note(
      extended(hlo, x, side, 0, hlo.size.sub(this.width, this.count)),
      hlo.sizes(x).with(side, this.width),
    );
  }

  halves(x: Value, side: Side): Value[] {
    const { hlo, half } = this;
    const sizes = hlo.sizes(x).with(side, half);
    return [lines(hlo, x, side, 0, half), lines(hlo, x, side, half, this.width)].map((it) => hlo.size.note(it, sizes));
  }

  /** Rotates each pair of lines, and seats them for the next round. */
  private play(x: Value, side: Side, cosine: Value, sine: Value): Value {
    const { hlo } = this;
    const [p, q] = this.halves(x, side);
    const axis = hlo.rank(x) + side;
    const [c, s] = side === COLUMNS ? [cosine, sine] : [cosine, sine].map((it) => adjointOf(hlo, it));
    const pair = [hlo.sub(hlo.mul(c, p), hlo.mul(hlo.conj(s), q)), hlo.add(hlo.mul(s, p), hlo.mul(c, q))];
    return hlo.size.note(gatherAlong(hlo, hlo.concat(pair, axis), this.seating(), axis), hlo.sizes(x));
  }

  /** Seat 0 stays, and the others move round: half -> 1 -> ... -> half - 1 -> width - 1 -> ... -> half. */
  private seating(): Value {
    const { hlo, half, width } = this;
    const { size } = hlo;
    const seat = hlo.iota([width], 0);
    const moved = hlo.select(hlo.compare(seat, "LT", size.value(half)), hlo.sub(seat, 1), hlo.add(seat, 1));
    const turns: [Size, Size][] = [
      [size.sub(width, 1), size.sub(half, 1)],
      [1, half],
      [0, 0],
    ];
    return turns.reduce(
      (from, [to, source]) => hlo.select(hlo.compare(seat, "EQ", size.value(to)), size.value(source), from),
      moved,
    );
  }

  /** Rotates the `sides` of `matrix` until its blocks are diagonal. Gives it, and the product of the rotations. */
  diagonalize(matrix: Value, sides: readonly Side[], blocksOf: (x: Value) => Blocks): Value[] {
    const { hlo, width, count } = this;
    const round = (_: Value, [x, vectors, wasLarge]: readonly Value[]): Value[] => {
      const { cosine, sine, isLarge } = rotationFor(hlo, blocksOf(x), matrix.element);
      const rotated = sides.reduce((value, side) => this.play(value, side, cosine, sine), x);
      return [
        rotated,
        this.play(vectors, COLUMNS, cosine, sine),
        hlo.or(wasLarge, hlo.reduce(isLarge, range(hlo.rank(x)), "any")),
      ];
    };
    const basis = identity(hlo, [...hlo.sizes(matrix).slice(0, -2), count, width], matrix);
    const [, result, vectors] = hlo.while(
      [hlo.scalar(0), matrix, basis, hlo.scalar(1, i1)],
      ([sweeps, , , wasLarge]) => hlo.and(wasLarge, hlo.compare(sweeps, "LT", MAX_SWEEPS)),
      ([sweeps, x, vectors]) => [
        hlo.add(sweeps, 1),
        ...hlo.repeat(hlo.size.sub(width, 1), [x, vectors, hlo.scalar(0, i1)], round),
      ],
    );
    return [result, vectors].map((x) => lines(hlo, x, COLUMNS, 0, count));
  }
}

// tan = sign(z) / (|z| + sqrt(1 + z^2)) with z = (second - first) / (2 |mixed|) is the smaller angle that clears `mixed`.
function rotationFor(
  hlo: Hlo,
  { first, second, mixed }: Blocks,
  element: Type,
): Record<"cosine" | "sine" | "isLarge", Value> {
  const magnitude = hlo.abs(mixed);
  const z = hlo.div(hlo.sub(second, first), hlo.mul(magnitude, 2));
  const smaller = hlo.div(phaseOf(hlo, z), hlo.add(hlo.abs(z), hlo.sqrt(hlo.add(hlo.mul(z, z), 1))));
  const tangent = hlo.select(hlo.compare(magnitude, "EQ", 0), 0, smaller);
  const cosine = hlo.div(1, hlo.sqrt(hlo.add(hlo.mul(tangent, tangent), 1)));
  // The sweep after the last large entry squares what is left.
  const tolerance = magnitude.element.kind === "float" && magnitude.element.width === 64 ? 2 ** -46 : 2 ** -18;
  const diagonal = hlo.mul(hlo.sqrt(hlo.abs(first)), hlo.sqrt(hlo.abs(second)));
  return {
    cosine: hlo.convert(cosine, element),
    sine: hlo.mul(hlo.convert(hlo.mul(tangent, cosine), element), phaseOf(hlo, mixed)),
    isLarge: hlo.compare(magnitude, "GT", hlo.mul(diagonal, tolerance)),
  };
}

/** `x` with its columns in the order of `keys`, which are [..., 1, columns]. */
function sortedBy(hlo: Hlo, keys: Value, order: "LT" | "GT", x: Value): Value {
  const inputs = [hlo.broadcastTo(keys, hlo.sizes(x)), x];
  return sorted(hlo, inputs, hlo.rank(x) - 1, order === "GT")[1];
}

function valuesOf(hlo: Hlo, row: Value, scale: Value, element: Type): Value {
  const values = hlo.mul(hlo.convert(row, scale.element), scale);
  return hlo.convert(hlo.reshape(values, hlo.sizes(row).toSpliced(ROWS, 1)), element);
}

/** TensorFlow gives an empty vector for a result that was not asked for. */
function omitted(hlo: Hlo, { element }: Value): Value {
  return hlo.splat([0], 0, element);
}

/** The eigenvalues and eigenvectors of the Hermitian matrices that have the lower triangles of `input`. */
function eigen(hlo: Hlo, input: Value): Value[] {
  const { element } = input;
  const sizes = hlo.sizes(input);
  if (sizes.includes(0)) return [hlo.fill(sizes.slice(0, -1), 0, element), input];
  const [triangle, scale] = normalized(hlo, keepWhere(hlo, input, "LE"));
  const isLower = hlo.compare(indexOf(hlo, sizes, COLUMNS), "LE", indexOf(hlo, sizes, ROWS));
  const matrix = hlo.select(isLower, triangle, adjointOf(hlo, triangle));
  const tournament = new Tournament(hlo, sizes[sizes.length - 1]);
  const [diagonal, vectors] = tournament.diagonalize(
    tournament.padded(tournament.padded(matrix, ROWS), COLUMNS),
    [COLUMNS, ROWS],
    (x) => {
      const [first, second] = tournament.halves(hlo.real(mainDiagonal(hlo, x)), COLUMNS);
      return { first, second, mixed: mainDiagonal(hlo, tournament.halves(tournament.halves(x, ROWS)[0], COLUMNS)[1]) };
    },
  );
  const keys = hlo.real(mainDiagonal(hlo, diagonal));
  const values = valuesOf(hlo, sortedBy(hlo, keys, "LT", keys), scale, element);
  return [values, hlo.convert(sortedBy(hlo, keys, "LT", vectors), element)];
}

lower(tf.SelfAdjointEigV2, ({ input, compute_v }, hlo) => {
  const [values, vectors] = eigen(hlo, input);
  return [values, compute_v ? vectors : omitted(hlo, input)];
});

// Rotating the columns of A until they are orthogonal gives A V = U diag(s).
function singular(hlo: Hlo, input: Value, isFull: boolean): Value[] {
  const sizes = hlo.sizes(input);
  const [rows, columns] = sizes.slice(-2);
  const count = hlo.size.min(rows, columns);
  const [uColumns, vColumns] = isFull ? [rows, columns] : [count, count];
  if (sizes.includes(0)) {
    const batch = sizes.slice(0, -2);
    const bases = [
      [rows, uColumns],
      [columns, vColumns],
    ].map((matrix) => identity(hlo, [...batch, ...matrix], input));
    return [hlo.fill([...batch, count], 0, input.element), ...bases];
  }
  const [matrix, scale] = normalized(hlo, input);
  const squares = (x: Value): Value => across(hlo, squaredMagnitude(hlo, x), ROWS);
  const tournament = new Tournament(hlo, columns);
  const [rotated, v] = tournament.diagonalize(tournament.padded(matrix, COLUMNS), [COLUMNS], (x) => {
    const [p, q] = tournament.halves(x, COLUMNS);
    return { first: squares(p), second: squares(q), mixed: across(hlo, hlo.mul(hlo.conj(p), q), ROWS) };
  });
  const keys = hlo.sqrt(squares(rotated));
  const leading = (x: Value, limit: Size): Value => lines(hlo, sortedBy(hlo, keys, "GT", x), COLUMNS, 0, limit);
  // QR normalizes the columns, and also finds directions for those that are zero or missing.
  const [q, r] = householder(hlo, leading(rotated, count), uColumns);
  const u = hlo.mul(q, phaseOf(hlo, extended(hlo, mainDiagonal(hlo, r), COLUMNS, 0, hlo.size.sub(uColumns, count))));
  return [
    valuesOf(hlo, leading(keys, count), scale, input.element),
    ...[u, leading(v, vColumns)].map((x) => hlo.convert(x, input.element)),
  ];
}

function singularOfAny(hlo: Hlo, input: Value, isFull: boolean): Value[] {
  const [rows, columns] = hlo.sizes(input).slice(-2);
  // The work grows with the square of the number of columns.
  if (typeof rows !== "number" || typeof columns !== "number" || rows >= columns) return singular(hlo, input, isFull);
  const [s, v, u] = singular(hlo, adjointOf(hlo, input), isFull);
  return [s, u, v];
}

lower(tf.Svd, ({ input, compute_uv, full_matrices }, hlo) =>
  singularOfAny(hlo, input, full_matrices).map((result, i) => (compute_uv || i === 0 ? result : omitted(hlo, input))),
);

// `max_iter` and `epsilon` allow an approximate result, and these run to full precision.
lower(tf.XlaSelfAdjointEig, ({ a, lower: isLower }, hlo) => eigen(hlo, isLower ? a : adjointOf(hlo, a)));
lower(tf.XlaSvd, ({ a }, hlo) => singularOfAny(hlo, a, true));
