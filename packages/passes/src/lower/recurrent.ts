/** Fused LSTM and GRU cells. */

import { mhlo, tf } from "@passmill/dialects";
import { i32, type Value, type ViewOf } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { lower } from "./lowering.ts";

type Cell = ViewOf<typeof tf.LSTMBlockCell>;

/** [x, h] w + b, cut into `count` gates that are each shaped like h. */
function gatesOf(hlo: Hlo, x: Value, h: Value, w: Value, b: Value, count: number): Value[] {
  const { size } = hlo;
  const sums = hlo.add(hlo.dot(hlo.concat([x, h], 1), w, [[1], [0]]), b);
  const units = size.of(h, 1);
  return range(count).map((i) => hlo.sliceAxis(sums, 1, size.mul(units, i), size.mul(units, i + 1)));
}

const sigmoid = (hlo: Hlo, x: Value): Value => hlo.unary(mhlo.logistic, x);
const tanh = (hlo: Hlo, x: Value): Value => hlo.unary(mhlo.tanh, x);

/** i, cs, f, o, ci, co and h. `order` is that of the gates among the weights' columns. */
function lstmStep(hlo: Hlo, cell: Cell, order: "icfo" | "ifco"): Value[] {
  const { x, cs_prev, h_prev, w, b, forget_bias, cell_clip, use_peephole } = cell;
  const gates = gatesOf(hlo, x, h_prev, w, b, 4);
  const [input, candidate, forget, output] = [..."icfo"].map((gate) => gates[order.indexOf(gate)]);
  const opened = (gate: Value, state: Value, peephole: Value): Value =>
    sigmoid(hlo, use_peephole ? hlo.add(gate, hlo.mul(state, peephole)) : gate);
  const i = opened(input, cs_prev, cell.wci);
  const f = opened(forget_bias ? hlo.add(forget, forget_bias) : forget, cs_prev, cell.wcf);
  const ci = tanh(hlo, candidate);
  const sum = hlo.add(hlo.mul(i, ci), hlo.mul(f, cs_prev));
  const cs = cell_clip > 0 ? hlo.clamp(-cell_clip, sum, cell_clip) : sum;
  const [o, co] = [opened(output, cs, cell.wco), tanh(hlo, cs)];
  return [i, cs, f, o, ci, co, hlo.mul(o, co)];
}

/** The rows from `seq_len_max` on are zero. Only the results that are used are carried through the loop. */
function lstmSequence(
  hlo: Hlo,
  view: Cell & { seq_len_max: Value },
  results: readonly Value[],
  order: "icfo" | "ifco",
): Value[] {
  const [steps, batch, features] = hlo.sizes(view.x);
  const state = [batch, hlo.size.of(view.h_prev, 1)];
  const zeros = hlo.fill([steps, ...state], 0, view.x.element);
  const used = results.filter(({ useCount }) => useCount).map(({ index }) => index);
  if (steps === 0) return results.map(() => zeros);
  const count = hlo.min(hlo.convert(view.seq_len_max, i32), hlo.size.value(steps));
  const initial = [view.cs_prev, view.h_prev].map((it) => hlo.reshape(it, state));
  const [, , ...stacked] = hlo.repeat(
    count,
    [...initial, ...used.map(() => zeros)],
    (t, [cs_prev, h_prev, ...rows]) => {
      const corner = [t, hlo.scalar(0), hlo.scalar(0)];
      const x = hlo.reshape(hlo.dynamicSlice(view.x, corner, [1, batch, features]), [batch, features]);
      const step = lstmStep(hlo, { ...view, x, cs_prev, h_prev }, order);
      const written = rows.map((it, at) =>
        hlo.dynamicUpdateSlice(it, hlo.reshape(step[used[at]], [1, ...state]), corner),
      );
      return [hlo.reshape(step[1], state), hlo.reshape(step[6], state), ...written];
    },
  );
  return results.map(({ index }) => stacked[used.indexOf(index)] ?? zeros);
}

lower(tf.LSTMBlockCell, (view, hlo) => lstmStep(hlo, view, "icfo"));
lower(tf.BlockLSTM, (view, hlo, { results }) => lstmSequence(hlo, view, results, "icfo"));
lower(tf.BlockLSTMV2, (view, hlo, { results }) => lstmSequence(hlo, { ...view, forget_bias: 0 }, results, "ifco"));

// h = u h_prev + (1 - u) c
lower(tf.GRUBlockCell, ({ x, h_prev, w_ru, w_c, b_ru, b_c }, hlo) => {
  const [r, u] = gatesOf(hlo, x, h_prev, w_ru, b_ru, 2).map((gate) => sigmoid(hlo, gate));
  const c = tanh(hlo, gatesOf(hlo, x, hlo.mul(h_prev, r), w_c, b_c, 1)[0]);
  return [r, u, c, hlo.add(hlo.mul(u, hlo.sub(h_prev, c)), c)];
});
