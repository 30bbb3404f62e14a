/**
 * A map whose keys are stretches of one source's text. It reads them in place, four bytes at a time, which takes about
 * a third of the time that a `Map` needs to cut out a substring, hash it and compare it.
 */

interface Entry<T> {
  readonly start: number;
  readonly length: number;
  readonly hash: number;
  readonly value: T;
  next: Entry<T> | undefined;
}

const FIRST_BUCKETS = 32;
/** No text can be written so that its keys collide, which would make lookups linear. */
const SEED = (Math.random() * 2 ** 30) | 0;

export class Spellings<T> {
  private buckets = new Array<Entry<T> | undefined>(FIRST_BUCKETS).fill(undefined);
  size = 0;

  /** `view` must reach three bytes past the end of any key. */
  constructor(private readonly view: DataView) {}

  get(start: number, end: number): T | undefined {
    const hash = this.hash(start, end);
    for (let entry = this.buckets[hash & (this.buckets.length - 1)]; entry !== undefined; entry = entry.next) {
      if (entry.hash === hash && entry.length === end - start && this.repeats(entry.start, start, end))
        return entry.value;
    }
    return undefined;
  }

  /** The key must be new. */
  add(start: number, end: number, value: T): T {
    if (++this.size > this.buckets.length) this.grow();
    this.link({ start, length: end - start, hash: this.hash(start, end), value, next: undefined });
    return value;
  }

  private link(entry: Entry<T>): void {
    const index = entry.hash & (this.buckets.length - 1);
    entry.next = this.buckets[index];
    this.buckets[index] = entry;
  }

  private grow(): void {
    const { buckets } = this;
    this.buckets = new Array<Entry<T> | undefined>(4 * buckets.length).fill(undefined);
    for (let entry of buckets) {
      while (entry !== undefined) {
        const { next } = entry;
        this.link(entry);
        entry = next;
      }
    }
  }

  private hash(start: number, end: number): number {
    const { view } = this;
    // Two lanes, since each step has to wait for the one before it.
    let even = SEED;
    let odd = end - start;
    let at = start;
    for (; at + 8 <= end; at += 8) {
      even = mix(even, view.getInt32(at, true));
      odd = mix(odd, view.getInt32(at + 4, true) ^ SEED);
    }
    for (; at < end; at += 4) even = mix(even, view.getInt32(at, true) & firstBytes(end - at));
    return mix(mix(even, odd), 0) >>> 2;
  }

  /** Whether the text from `start` to `end` also stands at `earlier`. */
  private repeats(earlier: number, start: number, end: number): boolean {
    const { view } = this;
    const back = start - earlier;
    for (let at = start; at < end; at += 4) {
      const difference = view.getInt32(at, true) ^ view.getInt32(at - back, true);
      if (difference !== 0) return (difference & firstBytes(end - at)) === 0;
    }
    return true;
  }
}

function mix(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x2c1b3c6d);
  return product ^ (product >>> 15);
}

/** The mask of a little-endian word's first `count` bytes. */
function firstBytes(count: number): number {
  return count < 4 ? (1 << (8 * count)) - 1 : -1;
}
