import fc from "fast-check";
import { expect, test } from "vitest";
import { hexPieces, MemorySource, rawPieces, readWeights, weightScale } from "../src/index.ts";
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

test("a weight that its factor would make infinite is an error, and one that is infinite already is not", () => {
  const read = (weight) => readWeights(scaledHandle(Float32Array.of(1, weight, 3, 4, 5), Float32Array.of(2), 1));
  expect(() => read(3e38)).toThrow(/overflows.*--weights external/);
  expect(bytesOf(Float32Array.of(2, -Infinity, 6, 8, 10)).equals(read(-Infinity))).toBe(true);
});
