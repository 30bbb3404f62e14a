/**
 * The command line. A command's code is loaded only when it runs, by an import of `./commands/NAME.ts`: scripts/build.js
 * knows those by that spelling, and leaves them out of the bundle of `compile`.
 */

import { CommanderError } from "commander";
import { EXIT } from "./command-error.ts";
import { type ExitWith, SettableCommand } from "./flags.ts";
import { addModelCommands } from "./model-commands.ts";
import { addBatchCommands, addRunCommands } from "./run-commands.ts";
import { addServiceCommands } from "./service-commands.ts";
import { COMPILER } from "./version.ts";

/** Returns the exit status. */
export async function run(args: readonly string[]): Promise<number> {
  let status: number = EXIT.success;
  const exitWith: ExitWith = (given) => {
    status = given;
  };
  const program = new SettableCommand("passmill")
    .description("Compiles TensorFlow models to StableHLO and MHLO, and keeps what every pass did.")
    .version(COMPILER)
    .configureOutput({ outputError: (text, write) => write(`passmill: ${text}`) })
    .exitOverride();

  addModelCommands(program, exitWith);
  addBatchCommands(program, exitWith);
  addRunCommands(program, exitWith);
  // Listed here for the help. It reads its own flags, as tf-opt does, so main.ts runs it.
  program.command("opt").description("run passes on MLIR text, as tf-opt and mlir-opt do");
  addServiceCommands(program);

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
