/** How a run is named: by its id, as `latest`, or by labels as in `branch=main,os=linux`. `~N` then goes N runs back. */

import { BATCH_ID, type BatchSummary } from "@passmill/store";

export interface Selector {
  readonly id?: string;
  readonly labels: readonly (readonly [key: string, value: string])[];
  readonly back: number;
}

export function parseSelector(text: string): Selector | undefined {
  if (BATCH_ID.test(text)) return { id: text, labels: [], back: 0 };
  const [, base, back = "0"] = /^(.*?)(?:~(\d+))?$/s.exec(text) ?? [];
  if (base === "latest") return { labels: [], back: Number(back) };
  if (!/^[\w./-]+=/.test(base)) return undefined;
  const labels = base.split(/,(?=[\w./-]+=)/).map((pair) => {
    const equals = pair.indexOf("=");
    return [pair.slice(0, equals), pair.slice(equals + 1)] as const;
  });
  return { labels, back: Number(back) };
}

export function hasLabels({ labels }: Pick<BatchSummary, "labels">, selector: Selector): boolean {
  return selector.labels.every(([key, value]) => labels[key] === value);
}

/**
 * The id of the run that is meant, of `runs`, newest first. Labels pass over what would make a poor baseline: a run that
 * is unfinished or was cancelled, and a retry, which has its zoo's labels and only its failures.
 */
export async function selectRun(
  runs: AsyncIterable<BatchSummary>,
  selector: Selector,
  except?: string,
): Promise<string | undefined> {
  if (selector.id) return selector.id;
  let { back } = selector;
  for await (const run of runs) {
    const isWhole = (run.status === "succeeded" || run.status === "failed") && !run.retryOf;
    if (selector.labels.length && !(isWhole && hasLabels(run, selector) && run.id !== except)) continue;
    if (back-- === 0) return run.id;
  }
  return undefined;
}
