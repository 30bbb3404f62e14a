/** Factors that f32 weights are multiplied by only when they are read, so that scaling them costs no memory. */

/** Element i is multiplied by factor `floor(i / run) % count`. Plain data, which JSON and other threads can take. */
export interface WeightScale {
  readonly run: number;
  /** f32 numbers, in base64. */
  readonly factors: string;
}

export function weightScale(factors: Float32Array, run: number): WeightScale {
  return { run, factors: Buffer.from(factors.buffer, factors.byteOffset, factors.byteLength).toString("base64") };
}

/** Scales `elements` in place. The first of them is element `start` of the weights. */
export type Scaler = (start: number, elements: Float32Array) => void;

/** Factors are 0, or lie between this and its reciprocal. */
export const MAX_FACTOR = 2 ** 32;
const LEAST_NORMAL = 2 ** -126;

/** A weight that its factor takes into or out of the normal numbers. Its filter has to be left unscaled. */
export class UnscalableWeight extends RangeError {}

/** The factors are repeated to about this many, so that the inner loop is a long one. */
const ROW = 1024;

export function scalerOf({ run, factors }: WeightScale): Scaler {
  const distinct = new Float32Array(new Uint8Array(Buffer.from(factors, "base64")).buffer);
  const period = run * distinct.length;
  const row = new Float32Array(period * Math.ceil(ROW / period));
  for (let i = 0; i < distinct.length; i++) row.fill(distinct[i], i * run, (i + 1) * run);
  for (let i = period; i < row.length; i += period) row.copyWithin(i, 0, period);
  return (start, elements) => {
    for (let done = 0; done < elements.length; ) {
      const phase = (start + done) % row.length;
      const count = Math.min(row.length - phase, elements.length - done);
      multiply(elements, done, row, phase, count);
      done += count;
    }
  };
}

function multiply(elements: Float32Array, first: number, row: Float32Array, phase: number, count: number): void {
  let i = 0;
  // Four elements to one test take half the time of the loop below, which takes whatever is left. Those that pass
  // lie between 2^-94 and 2^10, so they are normal numbers with and without their factors.
  for (let at = first, j = phase; i + 4 <= count; i += 4, at += 4, j += 4) {
    const a = elements[at] * row[j];
    const b = elements[at + 1] * row[j + 1];
    const c = elements[at + 2] * row[j + 2];
    const d = elements[at + 3] * row[j + 3];
    if (!(a * a + b * b + c * c + d * d < 2 ** 20 && Math.abs(a * b * (c * d)) > 2 ** -64)) break;
    elements[at] = a;
    elements[at + 1] = b;
    elements[at + 2] = c;
    elements[at + 3] = d;
  }
  for (; i < count; i++) {
    const weight = elements[first + i];
    const factor = row[phase + i];
    const product = Math.fround(weight * factor);
    if (isNormal(weight) !== isNormal(product) && factor !== 0)
      throw new UnscalableWeight(`the weight ${weight} cannot take the factor ${factor}`);
    elements[first + i] = product;
  }
}

/** Kernels take a subnormal number for zero. */
function isNormal(x: number): boolean {
  return Math.abs(x) >= LEAST_NORMAL && Math.abs(x) < Infinity;
}
