/** The commands that answer questions about runs, and their flags. */

import { CHANGE_KINDS, type ChangeKind, DEFAULT_DIFFS, REPORT_FORMATS } from "@passmill/triage/answers";
import { type Command, InvalidArgumentError, Option } from "commander";
import { httpUrl, integer, jsonFlag, label, serverFlag, storeFlag } from "../flags.ts";

const RUN = "an id, `latest`, or labels such as branch=main; ~N goes N runs back";

const reportFlag = () =>
  new Option(
    "--report <file>",
    "also write a report to this .html, .md, .xml, .json or .txt file; may be repeated",
  ).argParser((path, earlier: readonly string[] = []) => [...earlier, path]);

/** For the commands that end with a run. */
export function addReviewFlags(command: Command): Command {
  return command
    .addOption(reportFlag())
    .option("--expect <file>", "fail only if the outcomes are not those in this YAML file")
    .option("--update", "with --expect, write the outcomes to the file")
    .option("--subset", "with --expect, ignore the file's models that are not in this run");
}

function changeKinds(text: string): ChangeKind[] {
  if (text === "none") return [];
  return text.split(",").map((word) => {
    const kind = CHANGE_KINDS.find((it) => it === word);
    if (!kind) throw new InvalidArgumentError(`Expected none, or some of ${CHANGE_KINDS.join(",")}.`);
    return kind;
  });
}

export function addTriageCommands(program: Command, exitWith: (status: number) => void): void {
  const commands = () => import("../commands/report.ts");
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
}
