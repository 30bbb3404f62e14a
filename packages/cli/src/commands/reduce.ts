/** `passmill reduce`. */

import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { type Diagnostic, renderDiagnostic } from "@passmill/ir/diagnostics";
import { type CompileOptions, CompilePool, type Reduced, type ReduceOutcome } from "@passmill/worker";
import { CommandError, EXIT } from "../command-error.ts";
import { identityAt } from "../compile/inputs.ts";
import { findOrders } from "../compile/orders.ts";
import { print, printJson } from "../terminal/stdout.ts";
import { counted, duration, printable } from "../terminal/text.ts";

export interface ReduceFlags {
  readonly output?: string;
  readonly blocker?: string;
  readonly plugin?: readonly string[];
  /** In milliseconds. */
  readonly timeLimit: number;
  readonly jobMemory: number;
  readonly json?: boolean;
}

const STDOUT = "-";

/** Returns the exit status. */
export async function reduce(model: string, flags: ReduceFlags, given: Partial<CompileOptions>): Promise<number> {
  const orders = await findOrders([model], [], given);
  if (orders.length !== 1) throw new CommandError(`${model} holds ${orders.length} models: name one of them`);
  const [{ path, name, identity, options }] = orders;
  const { output = `${basename(name)}.reduced.mlir`, blocker, json } = flags;
  if (output === STDOUT && json) throw new CommandError("--json takes stdout: give -o a file");
  if (identityAt(output) === identity) throw new CommandError(`${output} is the input: give -o another file`);
  if (statSync(output, { throwIfNoEntry: false })?.isDirectory())
    throw new CommandError(`-o takes a file, and ${output} is a folder`);

  const start = performance.now();
  const plugins = flags.plugin && (await import("../plugins.ts")).loadPlugins(flags.plugin);
  const pool = new CompilePool(1, { plugins, heapBytes: flags.jobMemory });
  const task = { path, label: path, options, blocker, seconds: flags.timeLimit / 1000 };
  const outcome = await pool.reduce(task).finally(() => pool.close());
  const milliseconds = Math.round(performance.now() - start);
  if (outcome.status !== "reduced") {
    if (json) await printJson(outcome);
    else process.stderr.write(whyNot(outcome, path));
    return outcome.status === "no-such-blocker" ? EXIT.usageOrInfrastructure : EXIT.modelFailed;
  }

  const { text, ...facts } = outcome;
  if (output === STDOUT) await print(text);
  else {
    mkdirSync(dirname(output), { recursive: true });
    writeFileSync(output, text);
  }
  if (json) await printJson({ ...facts, file: output, milliseconds });
  else process.stderr.write(summary(outcome, path, output, milliseconds));
  return EXIT.success;
}

function whyNot(outcome: Exclude<ReduceOutcome, Reduced>, path: string): string {
  switch (outcome.status) {
    case "compiles":
      return `${printable(path)} compiles with these options, so there is no failure to reduce.\n`;
    case "unread": {
      const errors = outcome.diagnostics.map((it) => `${renderDiagnostic(it, path)}\n`).join("");
      return `${errors}That is about the file or the flags, and comes before there is a module to shrink. Nothing was written.\n`;
    }
    case "no-such-blocker":
      return `passmill: error: --blocker takes the number, code, op or node of one of these:\n${listOf(outcome.blockers)}`;
  }
}

function listOf(blockers: readonly Diagnostic[], chosen?: number): string {
  const line = ({ code, message }: Diagnostic, i: number): string =>
    `${i + 1 === chosen ? ">" : " "} ${i + 1}. ${code}: ${printable(message)}\n`;
  return blockers.map(line).join("");
}

function summary(outcome: Reduced, path: string, output: string, milliseconds: number): string {
  const { blockers, blocker, opsBefore, opsAfter, kept, flags, trials, isMinimal } = outcome;
  const place = output === STDOUT ? "" : ` Wrote ${printable(output)}.`;
  const lines = [
    blockers.length > 1
      ? `The model has ${blockers.length} kinds of blocker; --blocker N chooses another:\n${listOf(blockers, blocker)}`
      : `${renderDiagnostic({ ...blockers[0], remedy: undefined }, path)}\n`,
    `Reduced ${counted(opsBefore, "op")} to ${opsAfter} in ${duration(milliseconds)} and ${counted(trials, "trial")}.${place}`,
    isMinimal ? "" : "The time ran out. A longer --time-limit, or reducing this file again, may make it smaller.",
    flags.length ? "It fails with the flags on its first line." : "",
    kept.length
      ? `The failure needs these values of the model. Check them before you share the file:${kept.map((it) => `\n  ${printable(it)}`).join("")}`
      : "None of the model's values is in it.",
  ];
  return `${lines.filter(Boolean).join("\n")}\n`;
}
