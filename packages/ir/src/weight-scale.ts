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

/** The least number that rounds to infinity in f32. */
const OVERFLOW = 2 ** 128 - 2 ** 103;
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
  // Four elements to one test for overflow take half the time of the loop below, which takes whatever is left.
  for (let at = first, j = phase; i + 4 <= count; i += 4, at += 4, j += 4) {
    const a = elements[at] * row[j];
    const b = elements[at + 1] * row[j + 1];
    const c = elements[at + 2] * row[j + 2];
    const d = elements[at + 3] * row[j + 3];
    if (!(a * a + b * b + c * c + d * d < OVERFLOW * OVERFLOW)) break;
    elements[at] = a;
    elements[at + 1] = b;
    elements[at + 2] = c;
    elements[at + 3] = d;
  }
  for (; i < count; i++) {
    const product = elements[first + i] * row[phase + i];
    if (Math.abs(product) >= OVERFLOW && Number.isFinite(product)) overflow(elements[first + i], row[phase + i]);
    elements[first + i] = product;
  }
}

function overflow(weight: number, factor: number): never {
  throw new RangeError(
    `the weight ${weight.toPrecision(3)} overflows when the factor ${factor.toPrecision(3)} is folded into it. ` +
      "Compile with --weights external, which keeps the two apart.",
  );
}
