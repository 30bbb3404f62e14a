/** Ops that check or print values on the host. */

import { attr, constantOf, defineOp, type Effect, type Type, type Value } from "@passmill/ir";
import { withoutRef } from "./types.ts";

const reports = (): Effect[] => [{ action: "write", on: "host log" }];
const passedOn = ({ input }: { readonly input: Value }): Type => withoutRef(input.type);

export const Assert = defineOp("tf.Assert", {
  operands: ["condition", "...data"],
  attributes: { summarize: attr.int.or(3) },
  results: 0,
  effects: reports,
  canonicalize({ condition }, op, rewriter) {
    if (constantOf(condition)?.splatNumber() !== 1) return false;
    rewriter.erase(op);
    return true;
  },
});

const CHECK = { operands: ["input"], attributes: { message: attr.string }, infer: passedOn, effects: reports } as const;

export const CheckNumerics = defineOp("tf.CheckNumerics", CHECK);
export const CheckNumericsV2 = defineOp("tf.CheckNumericsV2", CHECK);

export const Print = defineOp("tf.Print", {
  operands: ["input", "...data"],
  attributes: { message: attr.string.or(""), first_n: attr.int.optional, summarize: attr.int.optional },
  infer: passedOn,
  effects: reports,
});

export const PrintV2 = defineOp("tf.PrintV2", {
  operands: ["input"],
  attributes: { output_stream: attr.string.or("stderr"), end: attr.string.or("\n") },
  results: 0,
  effects: reports,
});
