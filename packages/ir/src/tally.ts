import type { OpDefinition } from "./definition.ts";

/** Counts ops by name, without hashing. */
export class OpTally {
  private counts = new Int32Array(2048);
  private seen: OpDefinition[] = [];

  add(definition: OpDefinition): void {
    const { serial } = definition;
    if (serial >= this.counts.length) {
      const grown = new Int32Array(2 * serial);
      grown.set(this.counts);
      this.counts = grown;
    }
    if (this.counts[serial]++ === 0) this.seen.push(definition);
  }

  /** The counts, in the order in which the names were first seen. The tally starts again. */
  take(): [name: string, count: number][] {
    const taken = this.seen.map(({ name, serial }): [string, number] => [name, this.counts[serial]]);
    for (const { serial } of this.seen) this.counts[serial] = 0;
    this.seen = [];
    return taken;
  }
}
