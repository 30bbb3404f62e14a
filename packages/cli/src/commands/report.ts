/** `passmill runs`, `report` and `compare`. */

import type { BatchSummary } from "@passmill/store";
import {
  type ChangeKind,
  compareReports,
  differenceOf,
  differenceSection,
  explain,
  hasVerdict,
  type Report,
} from "@passmill/triage";
import { CommandError, EXIT } from "../command-error.ts";
import { sectionText } from "../terminal/pages.ts";
import { print, printJson } from "../terminal/stdout.ts";
import { type Column, counted, printable, table } from "../terminal/text.ts";
import { AnswerFiles, type AnswerFlags, printAnswer } from "../triage/answer-files.ts";
import { findReport, openRuns, type Place, type RunSource } from "../triage/run-source.ts";

export interface RunsFlags extends Place {
  readonly label?: Readonly<Record<string, string>>;
  readonly limit: number;
  readonly json?: boolean;
}

export interface CompareFlags extends Place, AnswerFlags {
  readonly baseStore?: string;
  readonly baseServer?: string;
  readonly model?: string;
  readonly diffs: number;
  readonly failOn: readonly ChangeKind[];
}

const RUN_COLUMNS: readonly Column<BatchSummary>[] = [
  { title: "Run", cell: ({ id }) => id },
  { title: "Created", cell: ({ createdAt }) => createdAt },
  { title: "Status", cell: ({ status }) => status },
  { title: "Models", numeric: true, cell: ({ counts }) => `${counts.total}` },
  { title: "Failed", numeric: true, cell: ({ counts }) => `${counts.failed}` },
  {
    title: "Labels",
    cell: ({ labels }) =>
      printable(
        Object.entries(labels)
          .map((pair) => pair.join("="))
          .join(" "),
      ),
  },
];

export async function runs(flags: RunsFlags): Promise<void> {
  const source = openRuns(flags);
  const found: BatchSummary[] = [];
  for await (const run of source.runs({ labels: Object.entries(flags.label ?? {}), back: 0 })) {
    if (found.push(run) === flags.limit) break;
  }
  if (flags.json) await printJson({ runs: found });
  else
    await print(
      found.length ? table(RUN_COLUMNS, found) : `There are no ${flags.label ? "such " : ""}runs in ${source.name}.\n`,
    );
}

export async function report(run: string, flags: Place & AnswerFlags): Promise<void> {
  const files = new AnswerFiles(flags.report);
  const answer = await findReport(openRuns(flags), run);
  files.write(answer);
  await printAnswer(answer, flags);
}

/** Returns the exit status. */
export async function compare(earlier: string, later: string, flags: CompareFlags): Promise<number> {
  const files = new AnswerFiles(flags.report);
  const { baseStore, baseServer } = flags;
  const source = openRuns(flags);
  const base = baseStore || baseServer ? openRuns({ store: baseStore ?? "", server: baseServer }) : source;
  try {
    const after = await findReport(source, later);
    const before = await findReport(base, earlier, after.run.id);
    if (flags.model !== undefined) return await compareModel(flags.model, [base, before], [source, after], flags);
    const comparison = await explain(compareReports(before, after), [base.jobs, source.jobs], flags.diffs);
    files.write(comparison);
    await printAnswer(comparison, flags);
    const open = after.models.filter((model) => !hasVerdict(model)).length;
    if (open) throw new CommandError(`run ${after.run.id} has no verdict on ${counted(open, "model")}`);
    return flags.failOn.some((kind) => comparison.counts[kind]) ? EXIT.modelFailed : EXIT.success;
  } finally {
    await Promise.all([...new Set([base, source])].map((it) => it.close()));
  }
}

type Side = readonly [RunSource, Report];

async function compareModel(name: string, before: Side, after: Side, { json }: CompareFlags): Promise<number> {
  const placeOf = ([{ jobs }, { run, models }]: Side) => {
    const model = models.find((it) => it.name === name);
    if (!model) throw new CommandError(`run ${run.id} has no model '${name}'`);
    return { source: jobs, id: model.job };
  };
  const difference = { name, ...(await differenceOf(placeOf(before), placeOf(after))) };
  await (json ? printJson(difference) : print(sectionText(differenceSection(difference))));
  return EXIT.success;
}
