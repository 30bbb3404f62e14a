/** Diagonals and bands of matrices. Diagonal k holds the elements whose column - row is k. */

import { attr, DYNAMIC, defineOp, invalid, type Knowledge, type Shape, type Type, type Value } from "@passmill/ir";
import { scalarConstant } from "./core.ts";
import { requireRank, requireRankAtLeast, shapedAs, sharedElement } from "./operands.ts";
import { respell } from "./respell.ts";
import { agreedShape, agreedSize } from "./sizes.ts";

/** The diagonals from `low` to `high`. Several are stored as rows, the highest first. */
export interface DiagonalBand {
  readonly low: number;
  readonly high: number;
}

export const MAIN_DIAGONAL: DiagonalBand = { low: 0, high: 0 };

export function diagonalBand(k: readonly number[]): DiagonalBand {
  if (k.length !== 1 && k.length !== 2) invalid(`needs one or two diagonals in k, but has ${k.length}`);
  const [low, high = low] = k;
  if (low > high) invalid(`has k = [${low}, ${high}], which is not in order`);
  return { low, high };
}

function knownBand(k: Value, known: Knowledge): DiagonalBand | undefined {
  const ints = known.ints(k);
  return ints?.every((value) => value !== undefined) ? diagonalBand(ints) : undefined;
}

/** The length of the band's longest diagonal. */
function longestDiagonal(rows: number, columns: number, { low, high }: DiagonalBand): number {
  if (rows === DYNAMIC || columns === DYNAMIC) return DYNAMIC;
  if ((low !== 0 && low <= -rows) || (high !== 0 && high >= columns)) {
    invalid(`has k = [${low}, ${high}], which lies outside a ${rows} by ${columns} matrix`);
  }
  return Math.min(rows + Math.min(high, 0), columns - Math.max(low, 0));
}

function packedShape(input: Value, band: DiagonalBand | undefined): Shape | undefined {
  const shape = requireRankAtLeast(input, 2, "input");
  if (!shape || !band) return undefined;
  const [rows, columns] = shape.slice(-2);
  const count = band.high - band.low + 1;
  return [...shape.slice(0, -2), ...(count > 1 ? [count] : []), longestDiagonal(rows, columns, band)];
}

/** `rows` and `columns` are -1 where the op is to choose them, and undefined where they are unknown. */
function unpackedType(diagonal: Value, band: DiagonalBand | undefined, rows?: number, columns?: number): Type {
  const packed = band && band.low < band.high ? 2 : 1;
  const shape = requireRankAtLeast(diagonal, packed, "diagonal");
  if (!shape || !band) return shapedAs(diagonal, undefined);
  if (packed === 2) agreedSize(shape[shape.length - 2], band.high - band.low + 1, "counts of rows and diagonals");
  if (Math.min(rows ?? 0, columns ?? 0) < -1) invalid(`asks for ${rows ?? "?"} rows and ${columns ?? "?"} columns`);
  const batch = shape.slice(0, -packed);
  const length = shape[shape.length - 1];
  if (length === DYNAMIC || rows === undefined || columns === undefined) {
    return shapedAs(diagonal, [...batch, Math.max(rows ?? DYNAMIC, DYNAMIC), Math.max(columns ?? DYNAMIC, DYNAMIC)]);
  }
  const least = [length - Math.min(band.high, 0), length + Math.max(band.low, 0)];
  if (rows === -1 && columns === -1) return shapedAs(diagonal, [...batch, Math.max(...least), Math.max(...least)]);
  const sizes = [rows === -1 ? least[0] : rows, columns === -1 ? least[1] : columns];
  if (sizes[0] < least[0] || sizes[1] < least[1] || (sizes[0] > least[0] && sizes[1] > least[1])) {
    invalid(`cannot fit diagonals of length ${length} exactly into a ${sizes[0]} by ${sizes[1]} matrix`);
  }
  return shapedAs(diagonal, [...batch, ...sizes]);
}

function withBandType(input: Value, diagonal: Value, band: DiagonalBand | undefined): Type {
  const packed = packedShape(input, band);
  if (packed && diagonal.shape) agreedShape(packed, diagonal.shape, "shapes for the band and its new values");
  return shapedAs(input, input.shape);
}

/** Where a short diagonal stands in its row: first for those above the main one, then for those below. */
const align = attr.oneOf("RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT").or("RIGHT_LEFT");

const UNPACK = ["diagonal", "k", "num_rows", "num_cols", "padding_value"] as const;

function unpackRule(view: Readonly<Record<(typeof UNPACK)[number], Value>>, _: unknown, known: Knowledge): Type {
  const { diagonal, k, num_rows, num_cols } = view;
  return unpackedType(diagonal, knownBand(k, known), known.ints(num_rows)?.[0], known.ints(num_cols)?.[0]);
}

export const MatrixDiagV3 = defineOp("tf.MatrixDiagV3", { operands: UNPACK, attributes: { align }, infer: unpackRule });
export const MatrixDiagV2 = defineOp("tf.MatrixDiagV2", { operands: UNPACK, infer: unpackRule });
export const MatrixDiag = defineOp("tf.MatrixDiag", {
  operands: ["diagonal"],
  infer: ({ diagonal }) => unpackedType(diagonal, MAIN_DIAGONAL, -1, -1),
  canonicalize({ diagonal }, op, rewriter) {
    if (diagonal.element.kind !== "float" && diagonal.element.kind !== "integer") return false;
    const [k, chosen] = [scalarConstant(rewriter, 0), scalarConstant(rewriter, -1)];
    const padding_value = scalarConstant(rewriter, 0, diagonal.element);
    const sizes = { num_rows: chosen, num_cols: chosen };
    return respell(op, rewriter, MatrixDiagV3, { diagonal, k, ...sizes, padding_value, align: "RIGHT_LEFT" });
  },
});

function packRule({ input, k }: { input: Value; k: Value }, _: unknown, known: Knowledge): Type {
  return shapedAs(input, packedShape(input, knownBand(k, known)));
}

const PACK = ["input", "k", "padding_value"] as const;

export const MatrixDiagPartV3 = defineOp("tf.MatrixDiagPartV3", {
  operands: PACK,
  attributes: { align },
  infer: packRule,
});
export const MatrixDiagPartV2 = defineOp("tf.MatrixDiagPartV2", { operands: PACK, infer: packRule });
export const MatrixDiagPart = defineOp("tf.MatrixDiagPart", {
  operands: ["input"],
  infer: ({ input }) => shapedAs(input, packedShape(input, MAIN_DIAGONAL)),
});

export const MatrixSetDiagV3 = defineOp("tf.MatrixSetDiagV3", {
  operands: ["input", "diagonal", "k"],
  attributes: { align },
  infer: ({ input, diagonal, k }, _, known) => withBandType(input, diagonal, knownBand(k, known)),
});
export const MatrixSetDiagV2 = defineOp("tf.MatrixSetDiagV2", {
  operands: ["input", "diagonal", "k"],
  infer: ({ input, diagonal, k }, _, known) => withBandType(input, diagonal, knownBand(k, known)),
  canonicalize: (view, op, rewriter) => respell(op, rewriter, MatrixSetDiagV3, { ...view, align: "LEFT_LEFT" }),
});
export const MatrixSetDiag = defineOp("tf.MatrixSetDiag", {
  operands: ["input", "diagonal"],
  infer: ({ input, diagonal }) => withBandType(input, diagonal, MAIN_DIAGONAL),
  canonicalize: (view, op, rewriter) =>
    respell(op, rewriter, MatrixSetDiagV3, { ...view, k: scalarConstant(rewriter, 0), align: "RIGHT_LEFT" }),
});

export const MatrixBandPart = defineOp("tf.MatrixBandPart", {
  operands: ["input", "num_lower", "num_upper"],
  infer({ input, num_lower, num_upper }) {
    const shape = requireRankAtLeast(input, 2, "input");
    sharedElement([num_lower, num_upper]);
    requireRank(num_lower, 0, "num_lower");
    requireRank(num_upper, 0, "num_upper");
    return shapedAs(input, shape);
  },
});

/** result[i..., i...] = diagonal[i...] */
export const Diag = defineOp("tf.Diag", {
  operands: ["diagonal"],
  infer({ diagonal }) {
    const shape = requireRankAtLeast(diagonal, 1, "diagonal");
    return shapedAs(diagonal, shape && [...shape, ...shape]);
  },
});

export const DiagPart = defineOp("tf.DiagPart", {
  operands: ["input"],
  infer({ input }) {
    const shape = requireRankAtLeast(input, 2, "input");
    const half = (shape?.length ?? 0) >> 1;
    return shapedAs(input, shape && agreedShape(shape.slice(0, half), shape.slice(half), "halves of its shape"));
  },
});
