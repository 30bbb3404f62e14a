/**
 * How many jobs a worker holds. Two for each thread let a thread have its next job while the last one's result is being
 * stored. But a small job spends ten times as long waiting for Redis and the store as on its thread, so while jobs are
 * small a worker holds more. It must not keep that surplus from other workers, or from more urgent jobs, once they are not.
 */

const PER_THREAD = { least: 2, most: 16 };
/** A job that takes less of a thread than this is small. */
const SMALL_MS = 10;

export class Appetite {
  readonly least: number;
  private readonly most: number;
  private now: number;
  /** The jobs that are on a thread or waiting for one, in the order of their arrival. */
  private readonly line = new Set<string>();

  constructor(
    threads: number,
    private readonly hold: (jobs: number) => void,
  ) {
    this.least = PER_THREAD.least * threads;
    this.most = PER_THREAD.most * threads;
    this.now = this.least;
  }

  get areJobsSmall(): boolean {
    return this.now > this.most / 2;
  }

  join(id: string): void {
    this.line.add(id);
  }

  /** `milliseconds` is undefined if the job did not get to its end. */
  leave(id: string, milliseconds = SMALL_MS): void {
    this.line.delete(id);
    this.set(milliseconds < SMALL_MS ? Math.min(this.most, this.now + 1) : Math.max(this.least, this.now >> 1));
  }

  /** Says that the jobs have stopped being small. Returns whether this one should go back to the queue. */
  isSurplus(id: string): boolean {
    this.set(this.least);
    return [...this.line].indexOf(id) >= this.least;
  }

  private set(jobs: number): void {
    this.now = jobs;
    this.hold(jobs);
  }
}
