/** Random numbers that are a function of a seed. They are those of TensorFlow's CPU kernels, bit for bit up to `log` and `sin`. */

import { mhlo, tf } from "@passmill/dialects";
import { f32, f64, i32, integerType, invalid, type Type, ui64, unsupported, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { gatherAlong } from "./gather.ts";
import { lower } from "./lowering.ts";
import { widthOf } from "./numerics.ts";
import { blocksAt, firstWords, joinWords, type Stream, seededStream, unsignedAt } from "./philox.ts";
import { insertionPoints } from "./ranking.ts";
import { runningSum } from "./scans.ts";
import type { Size } from "./sizes.ts";

/** A vector of `count` numbers. */
type Sampler = (hlo: Hlo, stream: Stream, count: Size, element: Type, bounds: readonly Value[]) => Value;

const wordsFor = (element: Type): number => (widthOf(element) > 32 ? 2 : 1);

/** The columns of a tensor's last axis, which each keep it as an axis of size 1. */
function columnsOf(hlo: Hlo, x: Value): Value[] {
  const axis = hlo.rank(x) - 1;
  return range(hlo.shape(x)[axis]).map((i) => hlo.sliceAxis(x, axis, i, i + 1));
}

/** A float in [0, 1): the low bits of the words, the first word highest, are the mantissa of one in [1, 2). */
function unitFloat(hlo: Hlo, words: readonly Value[], element: Type): Value {
  const format = element.kind === "float" && element.width >= 16 ? element.format : undefined;
  if (!format) invalid(`cannot draw ${element.text} from a continuous distribution`);
  const bits = words.length === 2 ? joinWords(hlo, words[1], words[0]) : words[0];
  const unit = 1n << BigInt(format.mantissaBits);
  const pattern = hlo.or(hlo.and(bits, unit - 1n), BigInt(format.bias) * unit);
  return hlo.sub(hlo.bitcast(hlo.convert(pattern, integerType(widthOf(element), "unsigned")), element), 1);
}

const uniform: Sampler = (hlo, stream, count, element) =>
  unitFloat(hlo, columnsOf(hlo, firstWords(hlo, stream, count, wordsFor(element))), element);

function randomBits(hlo: Hlo, stream: Stream, count: Size, element: Type): Value {
  if (element.kind !== "integer" || element.width < 32) invalid(`draws integers of 32 or 64 bits, not ${element.text}`);
  const [low, high] = columnsOf(hlo, firstWords(hlo, stream, count, wordsFor(element)));
  return high ? joinWords(hlo, low, high) : hlo.convert(low, integerType(32, "unsigned"));
}

const fullInteger: Sampler = (hlo, stream, count, element) =>
  hlo.bitcast(randomBits(hlo, stream, count, element), element);

// low + bits mod (high - low), where the span may need every bit
const boundedInteger: Sampler = (hlo, stream, count, element, [low, high]) => {
  const bits = randomBits(hlo, stream, count, element);
  return hlo.add(hlo.bitcast(hlo.rem(bits, hlo.bitcast(hlo.sub(high, low), bits.element)), element), low);
};

/** Box and Muller's two normal numbers, side by side, from the words along the last axis. */
function normalPairs(hlo: Hlo, words: Value, element: Type): Value {
  const columns = columnsOf(hlo, words);
  const half = columns.length / 2;
  const [u, v] = [columns.slice(0, half), columns.slice(half)].map((own) => unitFloat(hlo, own, element));
  const radius = hlo.sqrt(hlo.mul(hlo.log(hlo.max(u, 1e-7)), -2));
  const angle = hlo.mul(v, 2 * Math.PI);
  return hlo.concat(
    [mhlo.sine, mhlo.cosine].map((wave) => hlo.mul(hlo.unary(wave, angle), radius)),
    hlo.rank(words) - 1,
  );
}

/** The first `count` elements, in row-major order. */
function firstOf(hlo: Hlo, x: Value, count: Size): Value {
  return hlo.sliceAxis(hlo.reshape(x, [hlo.size.product(hlo.sizes(x))]), 0, 0, count);
}

const normal: Sampler = (hlo, stream, count, element) => {
  const words = firstWords(hlo, stream, hlo.size.ceilDiv(count, 2), 2 * wordsFor(element));
  return hlo.convert(firstOf(hlo, normalPairs(hlo, words, element === f64 ? f64 : f32), count), element);
};

/** One normal number in 22 is rejected, so the chance that this many do not fill a group is below 1e-19. */
const CANDIDATES = 20;

// Each group of numbers has 256 words per number to itself, and takes the first candidates that are within 2 of 0.
const truncatedNormal: Sampler = (hlo, stream, count, element) => {
  const width = wordsFor(element);
  const group = 4 / width;
  const groups = hlo.size.ceilDiv(count, group);
  const sizes = [groups, CANDIDATES / group];
  const offsets = hlo.add(hlo.mul(hlo.iota(sizes, 0, ui64), (256 * group) / 4), hlo.iota(sizes, 1, ui64));
  const words = hlo.reshape(blocksAt(hlo, stream, offsets), [groups, CANDIDATES / 2, 2 * width]);
  const candidates = hlo.reshape(normalPairs(hlo, words, element === f64 ? f64 : f32), [groups, CANDIDATES]);
  const isRejected = (x: Value): Value => hlo.compare(hlo.abs(x), "GE", 2);
  const [acceptedFirst] = hlo.sort([candidates], 1, ([a], [b]) => hlo.compare(isRejected(a), "LT", isRejected(b)));
  return hlo.convert(firstOf(hlo, hlo.sliceAxis(acceptedFirst, 1, 0, group), count), element);
};

function keyedStream(hlo: Hlo, { key, counter, alg }: { key: Value; counter: Value; alg: Value }): Stream {
  const { Philox, Automatic } = tf.RandomAlgorithm;
  const algorithm = hlo.requireInt(alg, "it chooses the generator");
  if (algorithm !== Philox && algorithm !== Automatic) {
    unsupported("unsupported-attribute", `asks for generator ${algorithm}, which is not Philox`, 'Use alg="philox".');
  }
  if (hlo.staticSize(counter, 0, "it holds the generator's state") < 2) invalid("needs a counter of two integers");
  return { key: unsignedAt(hlo, key, 0), low: unsignedAt(hlo, counter, 0), high: unsignedAt(hlo, counter, 1) };
}

function draw(
  hlo: Hlo,
  sampler: Sampler,
  stream: Stream,
  shape: Value,
  element: Type,
  bounds: readonly Value[],
): Value {
  const sizes = hlo.size.from(shape);
  if (sizes.includes(0)) return hlo.fill(sizes, 0, element);
  return hlo.reshape(sampler(hlo, stream, hlo.size.product(sizes), element, bounds), sizes);
}

for (const [seeded, keyed, sampler] of [
  [tf.StatelessRandomUniform, tf.StatelessRandomUniformV2, uniform],
  [tf.StatelessRandomNormal, tf.StatelessRandomNormalV2, normal],
  [tf.StatelessTruncatedNormal, tf.StatelessTruncatedNormalV2, truncatedNormal],
  [tf.StatelessRandomUniformFullInt, tf.StatelessRandomUniformFullIntV2, fullInteger],
  [tf.StatelessRandomUniformInt, tf.StatelessRandomUniformIntV2, boundedInteger],
] as const) {
  lower<{ shape: Value; seed: Value }>(seeded, ({ shape, seed }, hlo, { result, operands }) =>
    draw(hlo, sampler, seededStream(hlo, seed), shape, result.element, operands.slice(2)),
  );
  lower<{ shape: Value; key: Value; counter: Value; alg: Value }>(keyed, (view, hlo, { result, operands }) =>
    draw(hlo, sampler, keyedStream(hlo, view), view.shape, result.element, operands.slice(4)),
  );
}

lower([tf.StatelessRandomGetKeyCounter, tf.StatelessRandomGetKeyCounterAlg], ({ seed }, hlo, { results }) => {
  const stream = seededStream(hlo, seed);
  const [key, low, high] = [stream.key, stream.low, stream.high].map((word) => hlo.reshape(word, [1]));
  return [key, hlo.concat([low, high], 0), hlo.scalar(tf.RandomAlgorithm.Philox)].slice(0, results.length);
});

/** For each row of `uniform`, which is in [0, 1), the classes at those places of the row's cumulative distribution. */
export function sampleClasses(hlo: Hlo, logits: Value, uniform: Value, element: Type): Value {
  const wide = hlo.convert(logits, uniform.element);
  const finite = hlo.select(hlo.unary(mhlo.is_finite, wide), wide, -Infinity);
  const peaks = hlo.broadcastInDim(hlo.reduce(finite, [1], "max"), hlo.sizes(logits), [0]);
  const cumulative = runningSum(hlo, hlo.exp(hlo.sub(finite, peaks)), 1);
  const totals = hlo.broadcastInDim(hlo.reduce(cumulative, [1], "max"), hlo.sizes(uniform), [0]);
  return insertionPoints(hlo, cumulative, hlo.mul(uniform, totals), "right", element);
}

lower(tf.StatelessMultinomial, ({ logits, num_samples, seed }, hlo, { result }) => {
  const sizes = [hlo.size.of(logits, 0), ...hlo.size.from(num_samples)];
  if (sizes.includes(0)) return hlo.fill(sizes, 0, result.element);
  const places = uniform(hlo, seededStream(hlo, seed), hlo.size.product(sizes), f64, []);
  return sampleClasses(hlo, logits, hlo.reshape(places, sizes), result.element);
});

// Fisher and Yates: row i changes places with one of the rows from i on.
lower(tf.StatelessShuffle, (view, hlo) => {
  const [count = 1] = hlo.sizes(view.value);
  if (count === 0 || count === 1) return view.value;
  const rows = hlo.iota([count], 0);
  const bits = hlo.reshape(randomBits(hlo, keyedStream(hlo, view), count, i32), [count]);
  const remaining = hlo.convert(hlo.sub(hlo.size.value(count), rows), bits.element);
  const partners = hlo.add(rows, hlo.convert(hlo.rem(bits, remaining), i32));
  const [order] = hlo.repeat(count, [rows], (i, [order]) => {
    const j = hlo.reshape(hlo.dynamicSlice(partners, [i], [1]), []);
    const [atI, atJ] = [i, j].map((at) => hlo.dynamicSlice(order, [at], [1]));
    return [hlo.dynamicUpdateSlice(hlo.dynamicUpdateSlice(order, atJ, [i]), atI, [j])];
  });
  return gatherAlong(hlo, view.value, order, 0);
});
