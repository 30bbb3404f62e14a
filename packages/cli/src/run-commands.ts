/** The commands about runs that were made or are under way, and their flags. */

import { CHANGE_KINDS, type ChangeKind, DEFAULT_DIFFS, REPORT_FORMATS } from "@passmill/triage/answers";
import { type Command, InvalidArgumentError, Option } from "commander";
import {
  addReviewFlags,
  type ExitWith,
  httpUrl,
  integer,
  jsonFlag,
  label,
  reportFlag,
  serverFlag,
  storeFlag,
} from "./flags.ts";

const RUN = "an id, `latest`, or labels such as branch=main; ~N goes N runs back";

function changeKinds(text: string): ChangeKind[] {
  if (text === "none") return [];
  return text.split(",").map((word) => {
    const kind = CHANGE_KINDS.find((it) => it === word);
    if (!kind) throw new InvalidArgumentError(`Expected none, or some of ${CHANGE_KINDS.join(",")}.`);
    return kind;
  });
}

export function addBatchCommands(program: Command, exitWith: ExitWith): void {
  const batchCommand = (name: string, description: string) =>
    program
      .command(name)
      .description(description)
      .argument("<batch>", "a batch's id")
      .addOption(serverFlag("the farm").makeOptionMandatory())
      .addOption(jsonFlag("print JSON"));
  const batches = () => import("./commands/batches.ts");
  addReviewFlags(batchCommand("attach", "wait for a batch on a farm, and download its outputs"))
    .requiredOption("-o, --output <dir>", "where to write them")
    .action(async (id, flags) => {
      exitWith(await (await batches()).attach(id, flags));
    });
  batchCommand("cancel", "cancel a batch's unfinished jobs").action(async (id, flags) =>
    (await batches()).cancel(id, flags),
  );
  batchCommand("retry", "run a batch's failed and cancelled jobs again, and print the new batch's id").action(
    async (id, flags) => (await batches()).retry(id, flags),
  );
}

export function addRunCommands(program: Command, exitWith: ExitWith): void {
  const commands = () => import("./commands/report.ts");
  const command = (name: string, description: string) =>
    program
      .command(name)
      .description(description)
      .addOption(storeFlag())
      .addOption(serverFlag("ask this farm in place of the store"))
      .addOption(jsonFlag("print JSON"));
  const answering = (name: string, description: string) =>
    command(name, description)
      .addOption(
        new Option("--format <format>", "what to print")
          .choices(["table", ...REPORT_FORMATS])
          .default("table")
          .conflicts("json"),
      )
      .addOption(reportFlag());

  command("runs", "list the latest runs")
    .option("--label <key=value>", "only those with this label; may be repeated", label)
    .option("--limit <n>", "how many", integer(1, 1e6), 20)
    .action(async (flags) => (await commands()).runs(flags));

  answering("report", "show a run's funnel, causes of failure, ranked blockers and times")
    .argument("[run]", RUN, "latest")
    .action(async (run, flags) => (await commands()).report(run, flags));

  answering("compare", "show what broke, was fixed or changed between two runs, and at which pass")
    .argument("<before>", RUN)
    .argument("[after]", "the same", "latest")
    .option("--base-store <dir>", "look for the first run in this store")
    .addOption(
      new Option("--base-server <url>", "look for the first run on this farm")
        .argParser(httpUrl)
        .conflicts("baseStore"),
    )
    .option("--diffs <n>", "for how many models to find the first pass that differs", integer(0, 1e6), DEFAULT_DIFFS)
    .addOption(
      new Option("--model <name>", "show only this model, with its whole diff").conflicts([
        "format",
        "report",
        "failOn",
        "diffs",
      ]),
    )
    .addOption(
      new Option("--fail-on <kinds>", `the changes that give status 1: none, or some of ${CHANGE_KINDS.join(", ")}`)
        .argParser(changeKinds)
        .default(["broke"], "broke"),
    )
    .action(async (before, after, flags) => exitWith(await (await commands()).compare(before, after, flags)));

  program
    .command("show")
    .description("show a job's stats or what a pass changed, or list jobs")
    .argument("[job]", "a job's id, or a model's name for its latest job (default: list the latest jobs)")
    .option("--pass <n>", "show this pass's stats and diff, by number or name")
    .option("--function <name>", "with --pass, only this function")
    .option("--ir", "with --pass, print the IR after the pass in place of the diff")
    .addOption(
      new Option("--output [file]", "print one of the job's outputs again")
        .choices(["mlir", "safetensors", "reproducer"])
        .preset("mlir")
        .conflicts(["pass", "json"]),
    )
    .addOption(storeFlag())
    .addOption(serverFlag("ask this farm in place of the store"))
    .addOption(jsonFlag("print JSON"))
    .action(async (job, flags) => (await import("./commands/show.ts")).show(job, flags));
}
