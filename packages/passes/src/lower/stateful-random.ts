/** Random numbers from the back end's own generator: TensorFlow's distributions, but not its sequence. */

import { mhlo, tf } from "@passmill/dialects";
import { i32, i64, type OpDefinition, type Scalar, type Type, tensorType, unsupported, type Value } from "@passmill/ir";
import { accumulatorOf, type Hlo, limitsOf } from "./builder.ts";
import { erfinv } from "./error-functions.ts";
import { gatherAlong } from "./gather.ts";
import { type Lowering, lower } from "./lowering.ts";
import { type Size, shapeFor } from "./sizes.ts";
import { sampleClasses } from "./stateless-random.ts";

/** erf(2 / sqrt(2)): the share of a normal distribution that is within 2 of 0. */
const WITHIN_TWO = 0.9544997361036416;

function lowerUnseeded<View extends { seed: bigint; seed2: bigint }>(
  definition: OpDefinition<View, never>,
  lowering: Lowering<View>,
): void {
  lower(definition, (view, hlo, op) => {
    if (view.seed !== 0n || view.seed2 !== 0n) {
      const cause = "has a seed, which promises a sequence across calls that a compiled model has no state for";
      unsupported(
        "seeded-random",
        cause,
        "Export without seeds, or use the stateless op and pass its seed as an input.",
      );
    }
    return lowering(view, hlo, op);
  });
}

/** UNIFORM is over [a, b), and NORMAL has mean a and deviation b. */
function rng(hlo: Hlo, rng_distribution: "UNIFORM" | "NORMAL", sizes: readonly Size[], a: Value, b: Value): Value {
  const input = { a, b, shape: hlo.size.vector(sizes, i64), rng_distribution };
  return hlo.size.note(hlo.rewriter.value(mhlo.rng, input, tensorType(shapeFor(sizes), a.element)), sizes);
}

function between(hlo: Hlo, sizes: readonly Size[], low: Scalar, high: Scalar, element: Type): Value {
  return rng(hlo, "UNIFORM", sizes, hlo.scalar(low, element), hlo.scalar(high, element));
}

lowerUnseeded(tf.RandomUniform, ({ shape }, hlo, { result }) =>
  between(hlo, hlo.size.from(shape), 0, 1, result.element),
);

lowerUnseeded(tf.RandomUniformInt, ({ shape, minval, maxval }, hlo) =>
  rng(hlo, "UNIFORM", hlo.size.from(shape), minval, maxval),
);

lowerUnseeded(tf.RandomStandardNormal, ({ shape }, hlo, { result: { element } }) =>
  rng(hlo, "NORMAL", hlo.size.from(shape), hlo.scalar(0, element), hlo.scalar(1, element)),
);

lowerUnseeded(tf.TruncatedNormal, ({ shape }, hlo, { result: { element } }) => {
  const places = between(hlo, hlo.size.from(shape), -WITHIN_TWO, WITHIN_TWO, accumulatorOf(element));
  return hlo.convert(hlo.clamp(-2, hlo.mul(erfinv(hlo, places), Math.SQRT2), 2), element);
});

lowerUnseeded(tf.Multinomial, ({ logits, num_samples }, hlo, { result }) => {
  const sizes = [hlo.size.of(logits, 0), ...hlo.size.from(num_samples)];
  return sampleClasses(hlo, logits, between(hlo, sizes, 0, 1, accumulatorOf(logits.element)), result.element);
});

/** Rows that tie keep their order. With n^3 keys to draw from, the chance of any tie among n rows is below 1 / 2n. */
function wordsPerKey(rows: Size): number {
  return Math.ceil((3 * Math.log2(typeof rows === "number" ? rows : 2 ** 31)) / 32);
}

// Rows are sorted by random keys, one word of 32 bits after another, which every back end can draw.
lowerUnseeded(tf.RandomShuffle, ({ value }, hlo) => {
  const [count = 1] = hlo.sizes(value);
  if (count === 1 || hlo.isEmpty(value)) return value;
  const isVector = hlo.rank(value) === 1;
  let shuffled = isVector ? value : hlo.iota([count], 0);
  for (let word = 0; word < wordsPerKey(count); word++) {
    const keys = between(hlo, [count], ...limitsOf(i32), i32);
    [, shuffled] = hlo.sort([keys, shuffled], 0, ([a], [b]) => hlo.compare(a, "LT", b));
  }
  return isVector ? shuffled : gatherAlong(hlo, value, shuffled, 0);
});
