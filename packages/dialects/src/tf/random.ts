/** Random numbers: from the back end's generator, from a seed, from a key and a counter, or from a variable. */

import {
  attr,
  compatibleShapes,
  defineOp,
  type Effect,
  i32,
  invalid,
  type Knowledge,
  type Operation,
  shapeText,
  splatOf,
  type Type,
  tensorType,
  ui64,
  type Value,
} from "@passmill/ir";
import { knownShape, knownSize, requireIntegers, requireRank } from "./operands.ts";
import { withoutRef } from "./types.ts";
import { updates } from "./variables.ts";

function drawnType({ shape }: { readonly shape: Value }, op: Operation, known: Knowledge): Type {
  return tensorType(knownShape(shape, "the shape", known), op.result.element);
}

function samplesType(view: { logits: Value; num_samples: Value }, op: Operation, known: Knowledge): Type {
  const [rows] = requireRank(view.logits, 2, "the logits");
  return tensorType([rows, knownSize(view.num_samples, "the number of samples", known)], op.result.element);
}

const shuffledType = ({ value }: { readonly value: Value }): Type => withoutRef(value.type);

const STATEFUL = {
  attributes: { seed: attr.bigint.or(0n), seed2: attr.bigint.or(0n) },
  effects: (): Effect[] => [{ action: "write", on: "random generator", order: "commutes" }],
};

const DRAW = { operands: ["shape"], ...STATEFUL, infer: drawnType } as const;
const BOUNDS = ["minval", "maxval"] as const;

export const RandomUniform = defineOp("tf.RandomUniform", DRAW);
export const RandomUniformInt = defineOp("tf.RandomUniformInt", { ...DRAW, operands: ["shape", ...BOUNDS] });
export const RandomStandardNormal = defineOp("tf.RandomStandardNormal", DRAW);
export const TruncatedNormal = defineOp("tf.TruncatedNormal", DRAW);
export const RandomShuffle = defineOp("tf.RandomShuffle", {
  operands: ["value"],
  ...STATEFUL,
  infer: shuffledType,
  fold: ({ value }, { result }) =>
    value.shape && (value.shape[0] ?? 1) === 1 && value.type === result.type ? value : undefined,
});
export const Multinomial = defineOp("tf.Multinomial", {
  operands: ["logits", "num_samples"],
  ...STATEFUL,
  infer: samplesType,
});

function checkSeed({ seed: { shape } }: { readonly seed: Value }): void {
  if (!compatibleShapes(shape, [2])) invalid(`needs a seed of two integers, but got ${shapeText(shape)}`);
}

function checkKey({ key, counter }: { key: Value; counter: Value }): void {
  for (const [name, value] of Object.entries({ key, counter })) {
    requireIntegers(value, name);
    if (requireRank(value, 1, name)[0] === 0) invalid(`has an empty ${name}`);
  }
}

const SEEDED = { operands: ["shape", "seed"], verify: checkSeed, infer: drawnType } as const;
const KEYED = { operands: ["shape", "key", "counter", "alg"], verify: checkKey, infer: drawnType } as const;

export const StatelessRandomUniform = defineOp("tf.StatelessRandomUniform", SEEDED);
export const StatelessRandomNormal = defineOp("tf.StatelessRandomNormal", SEEDED);
export const StatelessTruncatedNormal = defineOp("tf.StatelessTruncatedNormal", SEEDED);
export const StatelessRandomUniformFullInt = defineOp("tf.StatelessRandomUniformFullInt", SEEDED);
export const StatelessRandomUniformInt = defineOp("tf.StatelessRandomUniformInt", {
  ...SEEDED,
  operands: [...SEEDED.operands, ...BOUNDS],
});
export const StatelessMultinomial = defineOp("tf.StatelessMultinomial", {
  operands: ["logits", "num_samples", "seed"],
  verify: checkSeed,
  infer: samplesType,
});

export const StatelessRandomUniformV2 = defineOp("tf.StatelessRandomUniformV2", KEYED);
export const StatelessRandomNormalV2 = defineOp("tf.StatelessRandomNormalV2", KEYED);
export const StatelessTruncatedNormalV2 = defineOp("tf.StatelessTruncatedNormalV2", KEYED);
export const StatelessRandomUniformFullIntV2 = defineOp("tf.StatelessRandomUniformFullIntV2", KEYED);
export const StatelessRandomUniformIntV2 = defineOp("tf.StatelessRandomUniformIntV2", {
  ...KEYED,
  operands: [...KEYED.operands, ...BOUNDS],
});
export const StatelessShuffle = defineOp("tf.StatelessShuffle", {
  operands: ["value", "key", "counter", "alg"],
  infer: shuffledType,
});

/** The values of an `alg` operand. */
export const RandomAlgorithm = { Philox: 1, ThreeFry: 2, Automatic: 3 } as const;

const keyAndCounter = (): Type[] => [tensorType([1], ui64), tensorType([2], ui64)];

export const StatelessRandomGetKeyCounter = defineOp("tf.StatelessRandomGetKeyCounter", {
  operands: ["seed"],
  results: 2,
  verify: checkSeed,
  infer: keyAndCounter,
});

export const StatelessRandomGetKeyCounterAlg = defineOp("tf.StatelessRandomGetKeyCounterAlg", {
  operands: ["seed"],
  results: 3,
  verify: checkSeed,
  infer: () => [...keyAndCounter(), tensorType([], i32)],
});

export const StatelessRandomGetAlg = defineOp("tf.StatelessRandomGetAlg", {
  infer: () => tensorType([], i32),
  fold: () => splatOf(tensorType([], i32), RandomAlgorithm.Philox),
});

/** Gives a generator's state, a counter and then a key, and moves the counter past `delta` numbers. */
export const RngReadAndSkip = defineOp("tf.RngReadAndSkip", {
  operands: ["resource", "alg", "delta"],
  infer: (_, op) => tensorType([3], op.result.element),
  effects: ({ resource }) => updates(resource),
});
