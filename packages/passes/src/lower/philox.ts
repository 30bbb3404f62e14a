/**
 * Philox4x32-10 (Salmon et al., "Parallel Random Numbers: As Easy as 1, 2, 3"), which TensorFlow's CPU kernels draw from.
 *
 * It is spelled out because `rng_bit_generator` leaves its bits to the back end, and takes no run-time shape. Each
 * 32-bit word is held in a ui64, which has room for a round's products.
 */

import { mhlo } from "@passmill/dialects";
import { i64, ui64, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import type { Size } from "./sizes.ts";

/** Three ui64 scalars. */
export interface Stream {
  readonly key: Value;
  /** The halves of a 128-bit counter. */
  readonly low: Value;
  readonly high: Value;
}

const ROUNDS = 10;
const MULTIPLIERS = [0xd2511f53, 0xcd9e8d57] as const;
const KEY_STEPS = [0x9e3779b9, 0xbb67ae85] as const;
/** The key under which TensorFlow scrambles a seed. */
const SEED_KEY = 0x02461e29_3ec8f720n;

const lowWord = (hlo: Hlo, x: Value): Value => hlo.and(x, 0xffffffff);
const highWord = (hlo: Hlo, x: Value): Value => hlo.binary(mhlo.shift_right_logical, x, 32);

export function joinWords(hlo: Hlo, low: Value, high: Value): Value {
  return hlo.or(low, hlo.binary(mhlo.shift_left, high, 32));
}

/** The four words of the block for each counter. */
function encrypt(hlo: Hlo, { key, low, high }: Stream): Value[] {
  const words = [low, high, key].flatMap((pair) => [lowWord(hlo, pair), highWord(hlo, pair)]);
  const results = hlo.repeat(ROUNDS, words, (_, [a, b, c, d, ...keys]) => {
    const [p, q] = [hlo.mul(a, MULTIPLIERS[0]), hlo.mul(c, MULTIPLIERS[1])];
    return [
      hlo.xor(hlo.xor(highWord(hlo, q), b), keys[0]),
      lowWord(hlo, q),
      hlo.xor(hlo.xor(highWord(hlo, p), d), keys[1]),
      lowWord(hlo, p),
      ...keys.map((word, i) => lowWord(hlo, hlo.add(word, KEY_STEPS[i]))),
    ];
  });
  return results.slice(0, 4);
}

/** The blocks that lie `offsets` into the stream, with their words along a new last axis. */
export function blocksAt(hlo: Hlo, stream: Stream, offsets: Value): Value {
  const low = hlo.add(offsets, stream.low);
  const high = hlo.add(hlo.convert(hlo.compare(low, "LT", offsets), ui64), stream.high);
  const sizes = hlo.sizes(offsets);
  const columns = encrypt(hlo, { key: stream.key, low, high }).map((word) => hlo.reshape(word, [...sizes, 1]));
  return hlo.concat(columns, sizes.length);
}

/** The stream's first words, in `count` rows of `width`, which is 1, 2 or 4. */
export function firstWords(hlo: Hlo, stream: Stream, count: Size, width: number): Value {
  const blocks = hlo.size.ceilDiv(count, 4 / width);
  const words = blocksAt(hlo, stream, hlo.iota([blocks], 0, ui64));
  return hlo.sliceAxis(hlo.reshape(words, [hlo.size.mul(blocks, 4 / width), width]), 0, 0, count);
}

/** Element `index` of a vector of integers, as ui64. A negative one wraps. */
export function unsignedAt(hlo: Hlo, vector: Value, index: number): Value {
  const element = hlo.elementAt(vector, index);
  return element.element === ui64 ? element : hlo.bitcast(hlo.convert(element, i64), ui64);
}

/** One block of the seed gives the key and the counter's high half. */
export function seededStream(hlo: Hlo, seed: Value): Stream {
  const [a, b, c, d] = encrypt(hlo, {
    key: hlo.scalar(SEED_KEY, ui64),
    low: unsignedAt(hlo, seed, 0),
    high: unsignedAt(hlo, seed, 1),
  });
  return { key: joinWords(hlo, a, b), low: hlo.scalar(0, ui64), high: joinWords(hlo, c, d) };
}
