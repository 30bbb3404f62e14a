import fc from "fast-check";
import { expect, test } from "vitest";
import { hexPieces, MemorySource, rawPieces, readWeights, UnscalableWeight, weightScale } from "../src/index.ts";
import { SEEDED } from "./arbitraries.js";

const bytesOf = (floats) => Buffer.from(floats.buffer);
const joined = (pieces) => Buffer.concat(Array.from(pieces, (piece) => Buffer.from(piece)));

/** The weights start at an odd offset of their source. */
function scaledHandle(weights, factors, run, encoding = "raw") {
  const stored = encoding === "hex" ? Buffer.from(bytesOf(weights).toString("hex")) : bytesOf(weights);
  const source = new MemorySource(Buffer.concat([Buffer.alloc(3), stored]));
  return { source, offset: 3, byteLength: weights.byteLength, encoding, scale: weightScale(factors, run) };
}

test("scaled weights are the same whole, in pieces and in hex", () => {
  const sizes = fc.record({
    channels: fc.integer({ min: 1, max: 1500 }),
    run: fc.constantFrom(1, 3, 70),
    least: fc.constantFrom(300, 70_000, 270_000),
    encoding: fc.constantFrom("raw", "hex"),
  });
  const agrees = ({ channels, run, least, encoding }) => {
    const weights = new Float32Array(channels * run * Math.ceil(least / (channels * run))).map((_, i) => Math.sin(i));
    const factors = new Float32Array(channels).map((_, i) => (i - 7) / 3);
    const expected = bytesOf(weights.map((weight, i) => weight * factors[Math.floor(i / run) % channels]));
    const handle = scaledHandle(weights, factors, run, encoding);
    expect(expected.equals(readWeights(handle))).toBe(true);
    expect(expected.equals(joined(rawPieces(handle)))).toBe(true);
    expect(expected.equals(Buffer.from(joined(hexPieces(handle)).toString(), "hex"))).toBe(true);
  };
  fc.assert(fc.property(sizes, agrees), { ...SEEDED, numRuns: 12 });
});

test("a weight cannot be scaled into or out of the normal numbers, wherever it stands", () => {
  for (const at of [0, 1, 2, 3, 4]) {
    const weights = (weight) => Float32Array.of(1, 1, 1, 1, 1).with(at, weight);
    const read = (weight, factor) => readWeights(scaledHandle(weights(weight), Float32Array.of(factor), 1));
    for (const [weight, factor] of [
      [3e38, 2],
      [2e-38, 0.5],
      [-1e-30, 2 ** -32],
      [1e-40, 1024],
    ]) {
      expect(() => read(weight, factor)).toThrow(UnscalableWeight);
    }
    for (const [weight, factor] of [
      [-Infinity, 2],
      [0, 2],
      [1e-30, 0.5],
      [3e38, 0],
      [1e-40, 0.5],
    ]) {
      expect(bytesOf(weights(weight).map((it) => it * factor)).equals(read(weight, factor))).toBe(true);
    }
  }
});
