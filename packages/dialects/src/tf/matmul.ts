/** Matrix products. */

import {
  attr,
  defineOp,
  f32,
  isStatic,
  type Operation,
  type Rewriter,
  type Shape,
  tensorType,
  type Value,
} from "@passmill/ir";
import { broadcastShapes } from "./broadcast.ts";
import { commonElement, Kind, NUMBER } from "./element-kinds.ts";
import { requireRank, requireRankAtLeast, shapedAs } from "./operands.ts";
import { respell } from "./respell.ts";
import { agreedShape, agreedSize } from "./sizes.ts";

/** [rows, columns] of the product of the last two axes. */
function productSizes(a: Shape, flipA: boolean, b: Shape, flipB: boolean): Shape {
  const [rows, inner] = flipA ? a.slice(-2).reverse() : a.slice(-2);
  const [other, columns] = flipB ? b.slice(-2).reverse() : b.slice(-2);
  agreedSize(inner, other, "sizes to contract");
  return [rows, columns];
}

export function matrixProduct(view: { a: Value; b: Value; transpose_a: boolean; transpose_b: boolean }): Shape {
  return productSizes(requireRank(view.a, 2, "a"), view.transpose_a, requireRank(view.b, 2, "b"), view.transpose_b);
}

const off = attr.bool.or(false);

export const MatMul = defineOp("tf.MatMul", {
  operands: ["a", "b"],
  attributes: { transpose_a: off, transpose_b: off, grad_a: off, grad_b: off },
  verify: ({ a, b }) => void commonElement([a, b], NUMBER | Kind.Quantized),
  infer: (view) => shapedAs(view.a, matrixProduct(view)),
});

/** Its operands are dense, and the flags only hint that they hold many zeros. */
export const SparseMatMul = defineOp("tf.SparseMatMul", {
  operands: ["a", "b"],
  attributes: { transpose_a: off, transpose_b: off, a_is_sparse: off, b_is_sparse: off },
  infer: (view) => tensorType(matrixProduct(view), f32),
});

const batched = { adj_x: off, adj_y: off, grad_x: off, grad_y: off };
type Batched = { readonly x: Value; readonly y: Value } & { readonly [Name in keyof typeof batched]: boolean };

function batchProduct(view: Batched, batchOf: (x: Shape, y: Shape) => Shape | undefined): Shape | undefined {
  const x = requireRankAtLeast(view.x, 2, "x");
  const y = requireRankAtLeast(view.y, 2, "y");
  if (!x || !y) return undefined;
  const batch = batchOf(x.slice(0, -2), y.slice(0, -2));
  return batch && [...batch, ...productSizes(x, view.adj_x, y, view.adj_y)];
}

/** MatMul transposes and does not conjugate, so a complex adjoint stays as it is. */
function toMatMul({ x, y, adj_x, adj_y, grad_x, grad_y }: Batched, op: Operation, rewriter: Rewriter): boolean {
  if (x.shape?.length !== 2 || y.shape?.length !== 2) return false;
  if (x.element.kind === "complex" && (adj_x || adj_y)) return false;
  const flags = { transpose_a: adj_x, transpose_b: adj_y, grad_a: grad_x, grad_b: grad_y };
  return respell(op, rewriter, MatMul, { a: x, b: y, ...flags });
}

export const BatchMatMulV2 = defineOp("tf.BatchMatMulV2", {
  operands: ["x", "y"],
  attributes: batched,
  infer: (view) => shapedAs(view.x, batchProduct(view, broadcastShapes)),
  canonicalize: toMatMul,
});

export const BatchMatMulV3 = defineOp("tf.BatchMatMulV3", {
  operands: ["x", "y"],
  attributes: batched,
  infer: (view, op) => tensorType(batchProduct(view, broadcastShapes), op.result.element),
});

/** It does not broadcast, so it is V2 only where the batch sizes are seen to be equal. */
export const BatchMatMul = defineOp("tf.BatchMatMul", {
  operands: ["x", "y"],
  attributes: batched,
  infer: (view) =>
    shapedAs(
      view.x,
      batchProduct(view, (x, y) => agreedShape(x, y, "batch sizes")),
    ),
  canonicalize: (view, op, rewriter) =>
    isStatic(view.x.shape) && isStatic(view.y.shape) && respell(op, rewriter, BatchMatMulV2, view),
});
