/** Replaces TensorFlow 1's tensor arrays by local variables. */

import { tf } from "@passmill/dialects";
import { meetShapes, type Operation, type Shape, tensorType, type Value } from "@passmill/ir";
import { modulePass } from "../../manager/pass.ts";
import { detailsOf, type Use } from "../handle-uses.ts";
import { EXACT } from "../lists/decomposition.ts";
import { ARRAY_BUFFER_RULES } from "./array-buffers.ts";
import { gradientOf } from "./array-gradients.ts";
import { ARRAY_LIST_RULES } from "./array-lists.ts";
import { decomposeStores, type StoreKind } from "./store-cargo.ts";

const OTHERS = [tf.TensorArraySizeV3, tf.TensorArrayCloseV3, tf.TensorArrayConcatV3, tf.TensorArraySplitV3];

function useOf(op: Operation, handle: Value): Use | undefined {
  const showing = (kind: Use["kind"], shape: Shape | undefined): Use => ({
    kind,
    detail: tensorType(shape, handle.element).text,
  });
  if (op.operands[0] !== handle) return undefined;
  if (tf.TensorArrayWriteV3.is(op)) return showing("write", op.operands[2].shape);
  if (tf.TensorArrayScatterV3.is(op)) return showing("write", op.operands[2].shape?.slice(1));
  if (tf.TensorArrayReadV3.is(op)) return showing("read", op.result.shape);
  const gather = tf.TensorArrayGatherV3.match(op);
  if (gather) return showing("read", meetShapes(op.result.shape?.slice(1), gather.element_shape.dimensions));
  const gradient = tf.TensorArrayGradV3.match(op);
  if (gradient) return { kind: "gradient", detail: gradient.source };
  return OTHERS.some((other) => other.is(op)) ? showing("read", undefined) : undefined;
}

const ARRAYS: StoreKind = {
  noun: "tensor array",
  maker: tf.TensorArrayV3,
  useOf,
  rules: ARRAY_BUFFER_RULES,
  exactRules: ARRAY_LIST_RULES,
  hidesCallees: true,
  companionsFor(store, uses, cargo) {
    const sources = [...new Set(detailsOf(uses, "gradient"))];
    for (const source of sources) gradientOf(store, source, undefined, cargo);
    return sources;
  },
};

export const tensorArrayOpsDecomposition = modulePass({
  name: "tf-tensor-array-ops-decomposition",
  summary: "Replaces each tensor array by a local variable for its buffer, through control flow and calls.",
  options: { exact: EXACT },
  splits: ({ exact }) => exact,
  run: (program, { exact }) => decomposeStores(program, ARRAYS, exact),
});
