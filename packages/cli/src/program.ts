/** The commands and their flags. Each command's code is loaded only when it runs. */

import { OPTION_SPECS } from "@passmill/worker/options";
import { CommanderError, Option } from "commander";
import { EXIT } from "./command-error.ts";
import {
  byteSize,
  compileOptionFlags,
  compileOptionsOf,
  integer,
  jobMemoryFlag,
  jobTimeoutFlag,
  jsonFlag,
  keepFlag,
  label,
  leaseFlag,
  pluginFlag,
  redisFlag,
  SettableCommand,
  serverFlag,
  storeFlag,
  threadsFlag,
  timeLimitFlag,
} from "./flags.ts";
import { addReviewFlags, addTriageCommands } from "./triage/flags.ts";
import { COMPILER } from "./version.ts";

/** Returns the exit status. */
export async function run(args: readonly string[]): Promise<number> {
  let status: number = EXIT.success;
  const program = new SettableCommand("passmill")
    .description("Compiles TensorFlow models to StableHLO and MHLO, and keeps what every pass did.")
    .version(COMPILER)
    .configureOutput({ outputError: (text, write) => write(`passmill: ${text}`) })
    .exitOverride();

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
      status = await (await import("./commands/compile.ts")).compile(inputs, flags, compileOptionsOf(compile));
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
      status = await (await import("./commands/reduce.ts")).reduce(model, flags, compileOptionsOf(reduce));
    });

  program
    .command("inspect")
    .description("list a model's signatures, inputs, outputs, variables and ops, and whether each op is supported")
    .argument("<model>", "a SavedModel folder, or a .pb, .pbtxt or .mlir file")
    .option(OPTION_SPECS.tags.flag, OPTION_SPECS.tags.help)
    .addOption(jsonFlag("print JSON"))
    .action(async (model, flags) => {
      status = await (await import("./commands/inspect.ts")).inspect(model, flags);
    });

  program
    .command("ops")
    .description("list the TensorFlow ops that are supported, and how")
    .addOption(jsonFlag("print JSON"))
    .addOption(new Option("--markdown", "print the page docs/ops.md").conflicts("json"))
    .action(async (flags) => (await import("./commands/ops.ts")).ops(flags));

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
      status = await (await batches()).attach(id, flags);
    });
  batchCommand("cancel", "cancel a batch's unfinished jobs").action(async (id, flags) =>
    (await batches()).cancel(id, flags),
  );
  batchCommand("retry", "run a batch's failed and cancelled jobs again, and print the new batch's id").action(
    async (id, flags) => (await batches()).retry(id, flags),
  );

  addTriageCommands(program, (result) => {
    status = result;
  });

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

  // Listed here for the help. It reads its own flags, as tf-opt does, so main.ts runs it.
  program.command("opt").description("run passes on MLIR text, as tf-opt and mlir-opt do");

  program
    .command("serve")
    .description("run a farm: the REST API, the dashboard, a worker and Redis")
    .option("--port <port>", "the port, or 0 for any free one", integer(0, 65535), 7878)
    .option("--host <address>", "where to listen; any but loopback needs PASSMILL_TOKEN", "127.0.0.1")
    .option("--rate-limit <n>", "requests a minute, for each token or address", integer(1, 1e9), 120_000)
    .addOption(storeFlag())
    .addOption(redisFlag("use this Redis in place of a private one"))
    .addOption(keepFlag("remove jobs that are older than this, every hour (default: keep them all)"))
    .option("--no-worker", "leave the compiling to `passmill worker` processes")
    .addOption(threadsFlag())
    .addOption(jobTimeoutFlag("30m"))
    .addOption(jobMemoryFlag())
    .addOption(pluginFlag())
    .addOption(leaseFlag())
    .addOption(
      new Option("--max-upload <size>", "the largest model to accept")
        .argParser(byteSize)
        .default(byteSize("16G"), "16G"),
    )
    .addOption(jsonFlag("log JSON lines"))
    .action(async (flags) => (await import("./commands/serve.ts")).serve(flags));

  program
    .command("view")
    .description("show a store's runs in the dashboard, with no farm")
    .option("--port <port>", "the port, or 0 for any free one", integer(0, 65535), 7879)
    .addOption(storeFlag())
    .addOption(jsonFlag("log JSON lines"))
    .action(async (flags) => (await import("./commands/view.ts")).view(flags));

  program
    .command("worker")
    .description("compile a farm's jobs")
    .addOption(redisFlag("the farm's Redis").makeOptionMandatory())
    .addOption(storeFlag())
    .addOption(threadsFlag())
    .addOption(jobTimeoutFlag("30m"))
    .addOption(jobMemoryFlag())
    .addOption(pluginFlag())
    .addOption(leaseFlag())
    .option("--heartbeat <file>", "a file to write each second that Redis answers, for a health check")
    .addOption(jsonFlag("log JSON lines"))
    .action(async (flags) => (await import("./commands/worker.ts")).worker(flags));

  program
    .command("gc")
    .description("remove old jobs from a store, and the blobs that only they need")
    .addOption(storeFlag())
    .addOption(keepFlag("keep jobs that finished within this time", "30d"))
    .option("--dry-run", "only say what would be removed")
    .addOption(jsonFlag("print JSON"))
    .action(async (flags) => (await import("./commands/gc.ts")).gc(flags));

  try {
    await program.parseAsync(args, { from: "user" });
    return status;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.success : EXIT.usageOrInfrastructure;
    const message = error instanceof Error ? (process.env.PASSMILL_DEBUG ? error.stack : error.message) : error;
    console.error(`passmill: error: ${message}`);
    return EXIT.usageOrInfrastructure;
  }
}
