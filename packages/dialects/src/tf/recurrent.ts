/** The fused cells of `tf.contrib.rnn`, which TensorFlow 1 speech and text models were frozen with. */

import { attr, DYNAMIC, defineOp, type Type, tensorType, type Value } from "@passmill/ir";
import { commonElement, Kind } from "./element-kinds.ts";
import { requireIntegers, requireRank } from "./operands.ts";
import { agreedShape, agreedSize, sumOfSizes } from "./sizes.ts";

/** The type of each result: [...time, batch, units]. Each layer is its weights, its bias and its number of gates. */
function cellType(x: Value, rank: number, states: readonly Value[], layers: readonly [Value, Value, number][]): Type {
  const sizes = requireRank(x, rank, "x");
  const [batch, units] = states
    .map((state) => requireRank(state, 2, "a state"))
    .reduce((a, b) => agreedShape(a, b, "shapes of its states"));
  for (const [weights, bias, gates] of layers) {
    const columns = units === DYNAMIC ? DYNAMIC : gates * units;
    agreedShape(weights.shape, [sumOfSizes([sizes[rank - 1], units]), columns], "given and needed shapes of weights");
    agreedShape(bias.shape, [columns], "given and needed shapes of a bias");
  }
  const element = commonElement([x, ...states, ...layers.flatMap((layer) => [layer[0], layer[1]])], Kind.Float);
  return tensorType([...sizes.slice(0, -2), agreedSize(sizes[rank - 2], batch, "batch sizes"), units], element);
}

const LSTM = ["x", "cs_prev", "h_prev", "w", "wci", "wcf", "wco", "b"] as const;
const use_peephole = attr.bool.or(false);
const lstm = { forget_bias: attr.float.or(1), cell_clip: attr.float.or(3), use_peephole };

/** i, cs, f, o, ci, co and h. */
function lstmTypes(view: Record<(typeof LSTM)[number], Value>, rank: number): Type[] {
  const { x, cs_prev, h_prev, w, wci, wcf, wco, b } = view;
  commonElement([x, wci, wcf, wco], Kind.Float);
  return new Array<Type>(7).fill(cellType(x, rank, [cs_prev, h_prev], [[w, b, 4]]));
}

export const LSTMBlockCell = defineOp("tf.LSTMBlockCell", {
  operands: LSTM,
  attributes: lstm,
  results: 7,
  infer: (view) => lstmTypes(view, 2),
});

const SEQUENCE = {
  operands: ["seq_len_max", ...LSTM],
  results: 7,
  infer(view: Record<(typeof LSTM)[number] | "seq_len_max", Value>): Type[] {
    requireIntegers(view.seq_len_max, "seq_len_max");
    requireRank(view.seq_len_max, 0, "seq_len_max");
    return lstmTypes(view, 3);
  },
} as const;

export const BlockLSTM = defineOp("tf.BlockLSTM", { ...SEQUENCE, attributes: lstm });
export const BlockLSTMV2 = defineOp("tf.BlockLSTMV2", {
  ...SEQUENCE,
  attributes: { cell_clip: attr.float.or(0), use_peephole },
});

/** Gives r, u, c and h. */
export const GRUBlockCell = defineOp("tf.GRUBlockCell", {
  operands: ["x", "h_prev", "w_ru", "w_c", "b_ru", "b_c"],
  results: 4,
  infer: ({ x, h_prev, w_ru, w_c, b_ru, b_c }) =>
    new Array<Type>(4).fill(
      cellType(
        x,
        2,
        [h_prev],
        [
          [w_ru, b_ru, 2],
          [w_c, b_c, 1],
        ],
      ),
    ),
});
