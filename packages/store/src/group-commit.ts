import { setTimeout as sleep } from "node:timers/promises";

/** Does one piece of work at a time, for all the items that have arrived since the last began. */
export class GroupCommit<Item, Result> {
  private last: Promise<unknown> = Promise.resolve();
  private next: { readonly items: Item[]; readonly result: Promise<Result> } | undefined;

  /** Two pieces of work begin at least `pauseMs` apart, so an item that comes alone does not wait. */
  constructor(
    private readonly work: (items: readonly Item[]) => Promise<Result>,
    private readonly maxItems = Number.POSITIVE_INFINITY,
    private readonly pauseMs = 0,
  ) {}

  join(item: Item): Promise<Result> {
    if (!this.next || this.next.items.length === this.maxItems) {
      const items: Item[] = [];
      const begun = this.last.then(() => {
        if (this.next?.items === items) this.next = undefined;
      });
      const result = begun.then(() => this.work(items));
      const paused = begun.then(() => (this.pauseMs && items.length < this.maxItems ? sleep(this.pauseMs) : undefined));
      this.last = Promise.allSettled([result, paused]);
      this.next = { items, result };
    }
    this.next.items.push(item);
    return this.next.result;
  }
}
