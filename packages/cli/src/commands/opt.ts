/** `passmill opt`: tf-opt's and mlir-opt's command line. */

import { closeSync, openSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { DiagnosticError, FileSink, FileSource, printTo, renderDiagnostic, Source } from "@passmill/ir";
import { PipelineError, pipelineOf, transform } from "@passmill/passes";
import { bundlePlugins, PluginError } from "@passmill/worker/plugin-bundle";
import { installPlugins } from "@passmill/worker/plugin-install";
import { unmetExpectations } from "./opt-expectations.ts";
import { type OptFlags, optHelp, parseOptFlags, passList, pluginsIn, UsageError } from "./opt-flags.ts";
import { discard, PartCollector } from "./opt-heap.ts";
import { irPrinting, PassReport } from "./opt-hooks.ts";

const stderr = new FileSink(2);
const say = (text: string): void => stderr.bytes(Buffer.from(`${text}\n`));

/** Returns the exit status: 0, 1 if any part of the input failed, or 2 for a mistake in the command. */
export function opt(args: readonly string[]): number {
  try {
    installPlugins(bundlePlugins(pluginsIn(args)));
    const flags = parseOptFlags(args);
    if (flags.has("help") || flags.has("list-passes")) {
      new FileSink(1).text(flags.has("help") ? optHelp() : passList());
      return 0;
    }
    return withOutput(flags.output, (sink) => run(flags, sink)) ? 0 : 1;
  } catch (error) {
    if (error instanceof DiagnosticError) {
      say(error.message);
      return 1;
    }
    const isSystem = error instanceof Error && "syscall" in error;
    if (isSystem && "code" in error && error.code === "EPIPE") return 0;
    if (!(isSystem || error instanceof UsageError || error instanceof PipelineError || error instanceof PluginError))
      throw error;
    say(`passmill opt: error: ${error.message}`);
    return 2;
  }
}

function run(flags: OptFlags, sink: FileSink): boolean {
  const steps = pipelineOf(flags.pipeline);
  const file = new FileSource(flags.input);
  const name = flags.input === "-" ? "<stdin>" : flags.input;
  const isFile = flags.input !== "-" && statSync(flags.input).isFile();
  const input = isFile ? file : readFileSync(flags.input === "-" ? 0 : flags.input);
  const printing = {
    generic: flags.has("mlir-print-op-generic"),
    locations: flags.has("mlir-print-debuginfo"),
    elideAbove: flags.elideAbove,
  };
  const report = new PassReport();
  const hooks = [report, irPrinting(flags, stderr, printing)];
  const options = { allowUnregistered: flags.has("allow-unregistered-dialect"), hooks, verifyEach: true };
  const collector = new PartCollector();
  let parts = 0;
  let succeeded = true;
  const runPart = (source: Source): void => {
    const { module, diagnostics } = transform(source, steps, options);
    const checks = flags.has("verify-diagnostics");
    const shown = checks ? unmetExpectations(source, diagnostics) : diagnostics;
    for (const diagnostic of shown) say(renderDiagnostic(diagnostic, name));
    succeeded &&= checks ? shown.length === 0 : module !== undefined;
    if (parts++) sink.text("// -----\n");
    if (!module) return;
    printTo(sink, module, printing);
    discard(module);
  };
  for (const source of Source.parts(input, name, { splits: flags.has("split-input-file"), overwrites: true })) {
    collector.before(source.length);
    runPart(source);
  }
  file.close();
  if (flags.has("mlir-timing")) say(report.timing());
  if (flags.has("mlir-pass-statistics")) say(report.statistics());
  return succeeded;
}

/** A regular file is replaced only once all went well, since the input's weights may be read from that very file. */
function withOutput(path: string, write: (sink: FileSink) => boolean): boolean {
  if (path === "-") return write(new FileSink(1));
  const isSpecial = statSync(path, { throwIfNoEntry: false })?.isFile() === false;
  const draft = isSpecial ? path : `${path}.${process.pid}.tmp`;
  const descriptor = openSync(draft, "w");
  try {
    const succeeded = write(new FileSink(descriptor));
    if (succeeded && !isSpecial) {
      // A rename over a file makes ext4 write the new one to disk first.
      rmSync(path, { force: true });
      renameSync(draft, path);
    }
    return succeeded;
  } finally {
    closeSync(descriptor);
    if (!isSpecial) rmSync(draft, { force: true });
  }
}
