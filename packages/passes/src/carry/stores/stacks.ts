/** Replaces TensorFlow 1's stacks by local variables. */

import { tf } from "@passmill/dialects";
import { type Operation, tensorType, type Value } from "@passmill/ir";
import { modulePass } from "../../manager/pass.ts";
import { POSITION, rowShape } from "../buffers.ts";
import { type Rules, rule } from "../cargo.ts";
import type { Use } from "../handle-uses.ts";
import { EXACT } from "../lists/decomposition.ts";
import { decomposeStores, type Store, type StoreCargo, type StoreKind } from "./store-cargo.ts";

const SIZE = "size";

function useOf(op: Operation, handle: Value): Use | undefined {
  if (op.operands[0] !== handle) return undefined;
  if (tf.StackPushV2.is(op)) return { kind: "write", detail: op.operands[1].type.text };
  // What a pop is declared to give is no reason to think that it was pushed.
  const isOwn = tf.StackPopV2.is(op) || tf.StackCloseV2.is(op);
  return isOwn ? { kind: "read", detail: tensorType(undefined, handle.element).text } : undefined;
}

function sizeOf({ companions }: Store): Value {
  const size = companions.get(SIZE);
  if (!size) throw new Error("a stack has lost its size");
  return size;
}

const CLOSE_RULE = rule(tf.StackCloseV2, (_, op, { values }: StoreCargo) => values.replace(op));

const STACK_BUFFER_RULES: Rules<StoreCargo> = new Map([
  CLOSE_RULE,

  rule(tf.StackV2, ({ elem_type }, op, cargo: StoreCargo) => {
    const buffer = cargo.blankBuffer(op, elem_type, tf.heldShape(op.result, undefined));
    const [variable, size] = [cargo.variable(buffer.type), cargo.variable(POSITION)];
    cargo.write(size, cargo.buffers.position(0));
    cargo.write(variable, buffer);
    cargo.values.replace(op, cargo.made(op.result, { variable, companions: new Map([[SIZE, size]]) }));
  }),

  rule(tf.StackPushV2, ({ handle, elem }, op, cargo: StoreCargo) => {
    const { buffers } = cargo;
    const stack = cargo.storeOf(handle);
    const [buffer, size] = [cargo.read(stack.variable), cargo.read(sizeOf(stack))];
    cargo.write(stack.variable, buffers.update(buffer, size, buffers.asRow(buffer, elem, rowShape(buffer))));
    cargo.write(sizeOf(stack), buffers.moved(size, 1));
    cargo.values.replace(op, elem);
  }),

  rule(tf.StackPopV2, ({ handle }, op, cargo: StoreCargo) => {
    const stack = cargo.storeOf(handle);
    const [buffer, size] = [cargo.read(stack.variable), cargo.buffers.moved(cargo.read(sizeOf(stack)), -1)];
    const top = cargo.buffers.row(buffer, size);
    cargo.write(sizeOf(stack), size);
    cargo.values.replace(op, top);
  }),
]);

export const STACK_LIST_RULES: Rules<StoreCargo> = new Map([
  CLOSE_RULE,

  rule(tf.StackV2, ({ max_size, elem_type }, op, cargo: StoreCargo) => {
    const type = cargo.listType(op, elem_type, undefined);
    const variable = cargo.holding(cargo.buffers.emit(tf.EmptyTensorList, [cargo.anyShape(), max_size], type));
    cargo.values.replace(op, cargo.made(op.result, { variable, companions: new Map() }));
  }),

  rule(tf.StackPushV2, ({ handle, elem }, op, cargo: StoreCargo) => {
    cargo.change(cargo.storeOf(handle), tf.TensorListPushBack, elem);
    cargo.values.replace(op, elem);
  }),

  rule(tf.StackPopV2, ({ handle }, op, cargo: StoreCargo) => {
    const pop = cargo.change(cargo.storeOf(handle), tf.TensorListPopBack, cargo.anyShape());
    cargo.values.replace(op, pop.addResult(op.result.type));
  }),
]);

const STACKS: StoreKind = {
  noun: "stack",
  maker: tf.StackV2,
  useOf,
  rules: STACK_BUFFER_RULES,
  exactRules: STACK_LIST_RULES,
  hidesCallees: false,
  companionsFor: ({ companions }) => [...companions.keys()],
};

export const stackOpsDecomposition = modulePass({
  name: "tf-stack-ops-decomposition",
  summary: "Replaces each stack by local variables for a buffer and a size, through control flow and calls.",
  options: { exact: EXACT },
  splits: ({ exact }) => exact,
  run: (program, { exact }) => decomposeStores(program, STACKS, exact),
});
