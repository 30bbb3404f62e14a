/** Where runs are kept: a store or a farm. */

import { type BatchSummary, openStore } from "@passmill/store";
import { hasLabels, parseSelector, type Report, type Selector, StoreRuns, selectRun } from "@passmill/triage";
import { type CompileStore, JobReader, type JobSource } from "@passmill/worker";
import { CommandError } from "../command-error.ts";
import { clientOf } from "../farm/client.ts";

export interface Place {
  readonly store: string;
  readonly server?: string;
}

export interface RunSource {
  readonly name: string;
  readonly jobs: JobSource;
  /** Those that have the selector's labels, newest first. */
  runs(selector: Selector): AsyncIterable<BatchSummary>;
  report(id: string): Promise<Report>;
  close(): Promise<void>;
}

const PAGE_SIZE = 10;

function farmSource(url: string): RunSource {
  const client = clientOf(url);
  return {
    name: url,
    jobs: client,
    async *runs(selector) {
      let cursor: string | undefined;
      do {
        const page = await client.batches({ label: selector.labels[0]?.join("="), limit: PAGE_SIZE, cursor });
        yield* page.batches.filter((batch) => hasLabels(batch, selector));
        cursor = page.next;
      } while (cursor);
    },
    report: (id) => client.report(id),
    close: async () => {},
  };
}

function storeSource(location: string): RunSource {
  const store: CompileStore = openStore(location);
  const [reader, runs] = [new JobReader(store), new StoreRuns(store)];
  return {
    name: location,
    jobs: reader,
    async *runs(selector) {
      for await (const batch of store.batches.all()) {
        if (hasLabels(batch, selector)) yield (await store.batches.stateOf(batch)).summary;
      }
    },
    report: (id) => runs.report(id),
    close: () => reader.close(),
  };
}

export const openRuns = ({ store, server }: Place): RunSource => (server ? farmSource(server) : storeSource(store));

/** The report of the run that `text` names. Labels never select the run `except`. */
export async function findReport(source: RunSource, text: string, except?: string): Promise<Report> {
  const selector = parseSelector(text);
  if (!selector)
    throw new CommandError(`'${text}' names no run: give an id, \`latest\`, or labels such as branch=main`);
  const id = await selectRun(source.runs(selector), selector, except);
  if (id) return source.report(id);
  const kind = selector.labels.length ? `${except ? "other " : ""}finished run` : "run";
  throw new CommandError(`${source.name} has no ${kind} '${text}'; \`passmill runs\` lists them`);
}
