/** The `passmill` command. Each subcommand is loaded only when it is asked for, to keep start-up short. */

import { Command } from "commander";

const program = new Command("passmill").description("Compiles TensorFlow models to StableHLO and MHLO.");

if (process.argv[2] === "opt") {
  const { opt } = await import("./commands/opt.ts");
  process.exitCode = opt(process.argv.slice(3));
} else {
  program.command("opt").description("run passes on MLIR text, as tf-opt and mlir-opt do");
  await program.parseAsync();
}
