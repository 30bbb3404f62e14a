/** The commands that take models, and their flags. */

import { OPTION_SPECS } from "@passmill/worker/options";
import { type Command, Option } from "commander";
import {
  addReviewFlags,
  compileOptionFlags,
  compileOptionsOf,
  type ExitWith,
  jobMemoryFlag,
  jobTimeoutFlag,
  jsonFlag,
  label,
  pluginFlag,
  serverFlag,
  storeFlag,
  threadsFlag,
  timeLimitFlag,
} from "./flags.ts";

export function addModelCommands(program: Command, exitWith: ExitWith): void {
  const compile = program
    .command("compile")
    .description("compile models, here or on a farm")
    .argument("<input...>", "a model, a folder to search for models, or a manifest (.yaml or .json)")
    .option(
      "-o, --output <dir>",
      "where to write NAME.mlir, and NAME.safetensors for written variables or external weights",
    );
  for (const flag of compileOptionFlags()) compile.addOption(flag);
  addReviewFlags(compile)
    .addOption(threadsFlag())
    .addOption(jobTimeoutFlag())
    .addOption(jobMemoryFlag())
    .addOption(pluginFlag())
    .addOption(storeFlag())
    .addOption(serverFlag("compile on this farm, with its threads and its store"))
    .addOption(
      new Option("--detach", "with --server, print the batch's id and leave it to `attach`").conflicts([
        "output",
        "report",
        "expect",
        "update",
        "subset",
      ]),
    )
    .option("--label <key=value>", "label the run, as in branch=main; may be repeated", label)
    .addOption(
      new Option("--priority <level>", "with --server, the batch's (default: normal)").choices([
        "high",
        "normal",
        "low",
      ]),
    )
    .addOption(jsonFlag("print the jobs as JSON in place of the table"))
    .addHelpText(
      "after",
      "\nExit status: 0 if all compiled, 1 if a model failed or is not as --expect says, 2 for usage or infrastructure.",
    )
    .action(async (inputs, flags) => {
      exitWith(await (await import("./commands/compile.ts")).compile(inputs, flags, compileOptionsOf(compile)));
    });

  const reduce = program
    .command("reduce")
    .description("shrink a failing model to a small .mlir file with the same error and no weights, for a bug report")
    .argument("<model>", "a SavedModel folder, or a .pb, .pbtxt or .mlir file")
    .option("-o, --output <file>", "where to write it, or - for stdout (default: NAME.reduced.mlir)")
    .option("--blocker <which>", "of several errors, the one to keep: its number, code, op or node");
  // A switch of `compile` changes no outcome. It is taken so that a command line can be reused.
  for (const flag of compileOptionFlags()) reduce.addOption(flag.hideHelp(flag.negate));
  reduce
    .addOption(pluginFlag())
    .addOption(timeLimitFlag())
    .addOption(jobMemoryFlag())
    .addOption(jsonFlag("print JSON"))
    .addHelpText("after", "\nExit status: 0 if a file was written, 1 if there is nothing to reduce, 2 for usage.")
    .action(async (model, flags) => {
      exitWith(await (await import("./commands/reduce.ts")).reduce(model, flags, compileOptionsOf(reduce)));
    });

  program
    .command("inspect")
    .description("list a model's signatures, inputs, outputs, variables and ops, and whether each op is supported")
    .argument("<model>", "a SavedModel folder, or a .pb, .pbtxt or .mlir file")
    .option(OPTION_SPECS.tags.flag, OPTION_SPECS.tags.help)
    .addOption(jsonFlag("print JSON"))
    .action(async (model, flags) => {
      exitWith(await (await import("./commands/inspect.ts")).inspect(model, flags));
    });

  program
    .command("ops")
    .description("list the TensorFlow ops that are supported, and how")
    .addOption(jsonFlag("print JSON"))
    .addOption(new Option("--markdown", "print the page docs/ops.md").conflicts("json"))
    .action(async (flags) => (await import("./commands/ops.ts")).ops(flags));
}
