/** What `--report` and `--expect` do once a run has ended. */

import {
  briefly,
  findingOf,
  type Gate,
  gateHeadline,
  gateOf,
  gateSection,
  hasVerdict,
  type Run,
  reportOf,
} from "@passmill/triage";
import type { Job } from "@passmill/worker";
import { CommandError, EXIT } from "../command-error.ts";
import { sectionText, toned } from "../terminal/pages.ts";
import { counted } from "../terminal/text.ts";
import { AnswerFiles, requireNotInput } from "./answer-files.ts";
import { ExpectationsFile } from "./expectations-file.ts";

export interface ReviewFlags {
  readonly report?: readonly string[];
  readonly expect?: string;
  readonly update?: boolean;
  readonly subset?: boolean;
}

interface Verdict {
  /** As it was before any update. */
  readonly gate: Gate;
  readonly text: string;
  readonly status: number;
}

/** Gives a verdict only with `--expect`. There is no `run` if a farm would take none of the models. */
export type Review = (run: Run | undefined, jobs: readonly Job[]) => Verdict | undefined;

/** Checks the flags and reads their file, so that a mistake in them costs no compile. `inputs` must not be replaced. */
export function prepareReview(
  { report, expect, update = false, subset = false }: ReviewFlags,
  inputs: readonly string[],
): Review {
  if (expect === undefined && (update || subset)) throw new CommandError("--update and --subset go with --expect");
  if (expect !== undefined && update) requireNotInput("--expect", expect, inputs);
  const files = new AnswerFiles(report, inputs);
  const file = expect === undefined ? undefined : new ExpectationsFile(expect, update);
  return (run, jobs) => {
    const answer = reportOf(
      run ?? { id: "none", createdAt: new Date().toISOString(), labels: {} },
      jobs.map(findingOf),
    );
    const gate = file && gateOf(answer.models, file.expectations, subset);
    files.write({ ...answer, gate: update ? undefined : gate });
    if (!file || !gate) return undefined;

    const isFirstUpdate = update && file.expectations.size === 0;
    const table = gate.surprises.length && !isFirstUpdate ? sectionText(briefly([gateSection(gate)])[0]) : "";
    const ending = (status: number, line: string): Verdict => ({
      gate,
      status,
      text: `\n${table && `${table}\n`}${toned(status ? "bad" : "good", line)}\n`,
    });
    const open = answer.models.filter((model) => !hasVerdict(model)).length;
    if (open) {
      const kept = update ? `, so ${file.path} is left as it was` : "";
      return ending(EXIT.usageOrInfrastructure, `There is no verdict on ${counted(open, "model")}${kept}.`);
    }
    if (update)
      return ending(
        EXIT.success,
        file.update(answer.models, subset) ? `Updated ${file.path}.` : `${file.path} is up to date.`,
      );
    const advice = gate.surprises.length ? ` To accept the changes into ${file.path}, add --update.` : "";
    return ending(gate.passed ? EXIT.success : EXIT.modelFailed, gateHeadline(gate) + advice);
  };
}
