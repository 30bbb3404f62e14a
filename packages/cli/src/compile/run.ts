/** Takes models through a backend into the output folder, with progress and a summary. */

import { constants } from "node:os";
import type { Run } from "@passmill/triage/answers";
import { INFRASTRUCTURE_FAULT, type Job } from "@passmill/worker";
import { CommandError, EXIT } from "../command-error.ts";
import { stopSignal } from "../signals.ts";
import { print, printJson } from "../terminal/stdout.ts";
import type { Review, ReviewFlags } from "../triage/review.ts";
import type { Backend } from "./backend.ts";
import { largestFirst, type Model } from "./inputs.ts";
import { OutputFolder } from "./output-folder.ts";
import { startProgress } from "./progress.ts";
import { type Compiled, summaryJson, summaryText } from "./summary.ts";

/** A compile that has none of these flags loads none of their code. */
export async function reviewFor(flags: ReviewFlags, inputs: readonly string[]): Promise<Review | undefined> {
  const isAsked = flags.report || flags.expect !== undefined || flags.update || flags.subset;
  return isAsked ? (await import("../triage/review.ts")).prepareReview(flags, inputs) : undefined;
}

/** Closes the backend, and returns the exit status. */
export async function compileInto<M extends Model>(
  models: readonly M[],
  backend: Backend<M>,
  flags: { readonly output: string; readonly json?: boolean; readonly review?: Review },
): Promise<number> {
  let folder: OutputFolder | undefined;
  let results: Compiled[] | NodeJS.Signals;
  let run: Run | undefined;
  try {
    folder = new OutputFolder(flags.output, models);
    results = await compileAll(models, backend, folder);
    if (typeof results !== "string") run = await backend.conclude(results.map(({ job }) => job));
  } finally {
    await backend.close();
    folder?.discardDrafts();
  }
  if (typeof results === "string") process.exit(128 + constants.signals[results]);

  const milliseconds = performance.now();
  const verdict = flags.review?.(
    run,
    results.map(({ job }) => job),
  );
  if (flags.json) await printJson({ gate: verdict?.gate, ...summaryJson(run?.id, results, milliseconds) });
  else await print(summaryText(run?.id, results, flags.output, milliseconds) + (verdict?.text ?? ""));
  return (
    verdict?.status ?? results.reduce<number>((worst, { job }) => Math.max(worst, exitStatusOf(job)), EXIT.success)
  );
}

/** The results in the order of `models`, or the signal that interrupted them. */
async function compileAll<M extends Model>(models: readonly M[], backend: Backend<M>, folder: OutputFolder) {
  const interrupted = stopSignal();
  const starting = startProgress(models.length);
  let stopped = false;
  const compileOne = async (model: M): Promise<Compiled> => {
    const job = await backend.compile(model, folder.draftStem(model));
    // Only a thread knows the passes, so this mistake in the command comes back as a job's diagnostic.
    const mistake = job.diagnostics.find(({ code }) => code === "bad-pipeline");
    if (mistake) throw new CommandError(`--pass-pipeline: ${mistake.message}`);
    const progress = await starting;
    if (stopped) return { job, files: [] };
    const extensions = job.outputs.map(({ extension }) => extension);
    const files = folder.publish(model, extensions);
    progress.finished(job);
    return { job, files };
  };
  const runs = new Map(largestFirst(models).map((model) => [model, compileOne(model)]));
  try {
    return await Promise.race([Promise.all(models.flatMap((model) => runs.get(model) ?? [])), interrupted]);
  } finally {
    stopped = true;
    (await starting).stop();
  }
}

function exitStatusOf({ status, diagnostics }: Job): number {
  if (status === "succeeded") return EXIT.success;
  return diagnostics.some(({ code }) => code === INFRASTRUCTURE_FAULT) ? EXIT.usageOrInfrastructure : EXIT.modelFailed;
}
