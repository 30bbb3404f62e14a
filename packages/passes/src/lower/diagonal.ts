/** Diagonals and bands of matrices, as masks and gathers. */

import { tf } from "@passmill/dialects";
import { constantOf, invalid, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { lower } from "./lowering.ts";
import { COLUMNS, diagonalOf, extended, indexOf, keepWhere, ROWS } from "./matrices.ts";
import type { Size } from "./sizes.ts";

/** A band of a batch of matrices, and how it is packed: one row for each diagonal, as long as the longest. */
interface Packing extends tf.DiagonalBand {
  readonly rows: Size;
  readonly columns: Size;
  readonly align: string;
}

/** The V2 ops have no `align`, and pack to the left. */
interface BandOperands {
  readonly k?: Value;
  readonly align?: string;
}

function bandOf(hlo: Hlo, { k }: BandOperands): tf.DiagonalBand {
  return k ? tf.diagonalBand(hlo.requireInts(k, "k sets which diagonals it works on")) : tf.MAIN_DIAGONAL;
}

function packingOf(hlo: Hlo, matrices: readonly Size[], view: BandOperands): Packing {
  const [rows, columns] = matrices.slice(-2);
  return { ...bandOf(hlo, view), rows, columns, align: view.align ?? "LEFT_LEFT" };
}

function longest({ size }: Hlo, { rows, columns, low, high }: Packing): Size {
  return size.min(size.add(rows, Math.min(high, 0)), size.sub(columns, Math.max(low, 0)));
}

/** Moves `position`, along diagonal `d`, by that diagonal's place in its packed row. */
function aligned(hlo: Hlo, packing: Packing, d: Value, position: Value, direction: "add" | "sub"): Value {
  const { rows, columns, low, high, align } = packing;
  if (low === high || align === "LEFT_LEFT") return position;
  const { size } = hlo;
  const length = hlo.min(hlo.add(hlo.min(d, 0), size.value(rows)), hlo.sub(size.value(columns), hlo.max(d, 0)));
  const moved = hlo[direction](position, hlo.sub(size.value(longest(hlo, packing)), length));
  if (align === "RIGHT_RIGHT") return moved;
  return hlo.select(hlo.compare(d, align === "RIGHT_LEFT" ? "GT" : "LT", 0), moved, position);
}

/** `x[..., rows, columns]`, for index tensors of one shape. Indices are clamped. */
function elementsAt(hlo: Hlo, x: Value, rows: Value, columns: Value): Value {
  const sizes = hlo.sizes(rows);
  const batch = hlo.sizes(x).slice(0, -2);
  const indices = hlo.concat(
    [rows, columns].map((index) => hlo.reshape(index, [...sizes, 1])),
    sizes.length,
  );
  const matrix = range(2, batch.length);
  const numbers = { offset_dims: range(batch.length), collapsed_slice_dims: matrix, start_index_map: matrix };
  return hlo.gather(x, indices, { ...numbers, index_vector_dim: sizes.length }, [...batch, 1, 1]);
}

function pack(view: BandOperands & { input: Value; padding_value?: Value }, hlo: Hlo): Value {
  const { input, padding_value } = view;
  const packing = packingOf(hlo, hlo.sizes(input), view);
  const { low, high } = packing;
  const sizes = [...(low < high ? [high - low + 1] : []), longest(hlo, packing)];
  if (hlo.isEmpty(input)) return hlo.fill([...hlo.sizes(input).slice(0, -2), ...sizes], 0, input.element);
  const place = hlo.iota(sizes, sizes.length - 1);
  if (low === high || !padding_value) {
    const [row, column] = [-low, low].map((start) => (start > 0 ? hlo.add(place, start) : place));
    return elementsAt(hlo, input, row, column);
  }
  const d = hlo.sub(high, hlo.iota(sizes, 0));
  const position = aligned(hlo, packing, d, place, "sub");
  const [row, column] = [hlo.sub(position, hlo.min(d, 0)), hlo.add(position, hlo.max(d, 0))];
  const fits = hlo.and(
    hlo.compare(row, "LT", hlo.size.value(packing.rows)),
    hlo.compare(column, "LT", hlo.size.value(packing.columns)),
  );
  return hlo.select(hlo.and(fits, hlo.compare(position, "GE", 0)), elementsAt(hlo, input, row, column), padding_value);
}

lower(tf.MatrixDiagPart, pack);
lower(tf.MatrixDiagPartV2, pack);
lower(tf.MatrixDiagPartV3, pack);

/** `matrices` with the band taken from `diagonal`. */
function unpack(hlo: Hlo, matrices: Value, diagonal: Value, view: BandOperands): Value {
  if (hlo.isEmpty(matrices) || hlo.isEmpty(diagonal)) return matrices;
  const sizes = hlo.sizes(matrices);
  const packing = packingOf(hlo, sizes, view);
  const { low, high } = packing;
  const d = diagonalOf(hlo, sizes);
  if (low === high) {
    // A diagonal starts in row 0 or in column 0, and that side's index is the position along it.
    const side = low >= 0 ? ROWS : COLUMNS;
    const line = extended(
      hlo,
      diagonal,
      COLUMNS,
      0,
      hlo.size.sub(sizes[sizes.length + side], hlo.size.of(diagonal, -1)),
    );
    const repeated = hlo.broadcastInDim(line, sizes, [...range(sizes.length - 2), sizes.length + side]);
    return hlo.select(hlo.compare(d, "EQ", low), repeated, matrices);
  }
  const position = hlo.min(indexOf(hlo, sizes.slice(-2), ROWS), indexOf(hlo, sizes.slice(-2), COLUMNS));
  const band = elementsAt(hlo, diagonal, hlo.sub(high, d), aligned(hlo, packing, d, position, "add"));
  return hlo.select(hlo.and(hlo.compare(d, "GE", low), hlo.compare(d, "LE", high)), band, matrices);
}

lower(tf.MatrixSetDiag, ({ input, diagonal }, hlo) => unpack(hlo, input, diagonal, {}));
lower(tf.MatrixSetDiagV2, (view, hlo) => unpack(hlo, view.input, view.diagonal, view));
lower(tf.MatrixSetDiagV3, (view, hlo) => unpack(hlo, view.input, view.diagonal, view));

function squareWith(hlo: Hlo, diagonal: Value): Value {
  const sizes = hlo.sizes(diagonal);
  return keepWhere(hlo, hlo.broadcastInDim(diagonal, [...sizes, ...sizes.slice(-1)], range(sizes.length)), "EQ");
}

lower(tf.MatrixDiag, ({ diagonal }, hlo) => squareWith(hlo, diagonal));

function matricesWith(
  view: BandOperands & Record<"diagonal" | "num_rows" | "num_cols" | "padding_value", Value>,
  hlo: Hlo,
): Value {
  const { size } = hlo;
  const { low, high } = bandOf(hlo, view);
  const length = size.of(view.diagonal, -1);
  const [rows, columns] = [view.num_rows, view.num_cols].map((it) => size.from(it)[0]);
  // A size of -1 is the least that fits, and two of them make a square.
  const [up, down] = [Math.max(low, 0), Math.max(-high, 0)];
  const chosen = (own: Size, other: Size, extra: number): Size =>
    size.choose(own, "EQ", -1, size.add(length, size.choose(other, "EQ", -1, Math.max(up, down), extra)), own);
  const batch = hlo.sizes(view.diagonal).slice(0, low < high ? -2 : -1);
  const filled = hlo.broadcastTo(view.padding_value, [
    ...batch,
    chosen(rows, columns, down),
    chosen(columns, rows, up),
  ]);
  return unpack(hlo, filled, view.diagonal, view);
}

lower(tf.MatrixDiagV2, matricesWith);
lower(tf.MatrixDiagV3, matricesWith);

lower(tf.Diag, ({ diagonal }, hlo) => {
  const sizes = hlo.sizes(diagonal);
  return hlo.reshape(squareWith(hlo, hlo.reshape(diagonal, [hlo.size.product(sizes)])), [...sizes, ...sizes]);
});

lower(tf.DiagPart, ({ input }, hlo) => {
  const sizes = hlo.sizes(input).slice(hlo.rank(input) / 2);
  const count = hlo.size.product(sizes);
  return hlo.reshape(pack({ input: hlo.reshape(input, [count, count]) }, hlo), sizes);
});

// Keeps row - column <= num_lower and column - row <= num_upper, where a negative limit is none.
lower(tf.MatrixBandPart, ({ input, num_lower, num_upper }, hlo) => {
  if (num_lower.element.kind !== "integer") invalid(`needs integer limits, but has ${num_lower.type.text}`);
  const matrix = hlo.sizes(input).slice(-2);
  const [row, column] = [0, 1].map((axis) => hlo.iota(matrix, axis, num_lower.element));
  const within = (a: Value, b: Value, limit: Value): Value[] => {
    const known = constantOf(limit)?.splatNumber();
    if (known !== undefined && known <= 0) return known < 0 ? [] : [hlo.compare(a, "LE", b)];
    const isNear = hlo.compare(hlo.sub(a, b), "LE", limit);
    return [known === undefined ? hlo.or(isNear, hlo.compare(limit, "LT", 0)) : isNear];
  };
  const masks = [...within(row, column, num_lower), ...within(column, row, num_upper)];
  return masks.length
    ? hlo.select(
        masks.reduce((a, b) => hlo.and(a, b)),
        input,
        0,
      )
    : input;
});
