/** What `compile` prints on stdout at its end. */

import type { Job } from "@passmill/worker";
import { jobTable } from "../terminal/jobs.ts";
import { counted, duration } from "../terminal/text.ts";

export interface Compiled {
  readonly job: Job;
  /** The paths of the files that were written. */
  readonly files: readonly string[];
}

/** Of more models than this, the table keeps the failures and the slowest. */
const MAX_ROWS = 50;
const SLOWEST_ROWS = 10;

const succeeded = ({ status }: Job): boolean => status === "succeeded";
const timeOf = ({ compilation, cachedFrom }: Job): number => (cachedFrom ? 0 : (compilation?.milliseconds ?? 0));

export function summaryText(
  run: string | undefined,
  results: readonly Compiled[],
  output: string,
  milliseconds: number,
): string {
  const jobs = results.map(({ job }) => job);
  const good = jobs.filter(succeeded);
  const slowest = good.toSorted((a, b) => timeOf(b) - timeOf(a)).slice(0, SLOWEST_ROWS);
  const rows = jobs.length <= MAX_ROWS ? jobs : [...slowest, ...jobs.filter((job) => !succeeded(job))];
  const omitted = rows.length < jobs.length ? `... and ${jobs.length - rows.length} quicker ones that succeeded\n` : "";
  const failures = good.length < jobs.length ? `; ${jobs.length - good.length} did not compile` : "";
  const cached = good.filter(({ cachedFrom }) => cachedFrom).length;
  const hits = cached ? `, ${cached} from the cache` : "";
  const place = good.length ? ` to ${output}` : "";
  const total = `Compiled ${good.length} of ${counted(jobs.length, "model")}${place} in ${duration(milliseconds)}`;
  return `${jobTable(rows)}${omitted}\n${run ? `Run ${run}\n` : ""}${total}${hits}${failures}.\n`;
}

export function summaryJson(run: string | undefined, results: readonly Compiled[], milliseconds: number): object {
  const good = results.filter(({ job }) => succeeded(job)).length;
  const jobs = results.map(({ job, files }) => ({ ...job, files }));
  return { run, succeeded: good, failed: results.length - good, milliseconds: Math.round(milliseconds), jobs };
}
