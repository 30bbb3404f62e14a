/** From what each member has made to the job's outcome and its files. */

import type { Diagnostic } from "@passmill/ir";
import type { Program } from "@passmill/passes";
import type { CompileOutcome, CompileTask } from "../compile-task.ts";
import { packContainer } from "../record/container.ts";
import { JOURNAL, type JournalHeader } from "../record/journal-format.ts";
import { packResult, type Segment } from "../record/result.ts";
import type { Input } from "./input.ts";
import { assemble, Checksums, checkScales, type PrintedFunctions, print, writeFiles } from "./output.ts";
import { inReadingOrder } from "./reading-order.ts";

/** What one member has to show when the pipeline has run. */
export interface Share {
  readonly succeeded: boolean;
  /** The place of the step that failed, if one did. */
  readonly failedStep?: number;
  readonly diagnostics: readonly Diagnostic[];
  readonly opsBefore: number;
  readonly opsAfter: number;
  readonly journal: Uint8Array | undefined;
  readonly functions: PrintedFunctions;
  readonly variables: Segment[] | undefined;
}

interface Attempt {
  readonly task: CompileTask;
  readonly input: Input;
  readonly readsFilters: boolean;
  readonly start: number;
  readonly passMilliseconds: Readonly<Record<string, number>>;
}

/** There is no `program` if the input could not be read. */
export function outcomeOf(job: Attempt, program: Program | undefined, shares: readonly Share[]): CompileOutcome {
  const { path, outputStem, options } = job.task;
  const [{ succeeded, variables }] = shares;
  let result: Uint8Array | undefined;
  // A job that stays clear of the cache hashes no weights at all.
  const checksums = options.cache === false ? undefined : new Checksums();
  if (program && succeeded) {
    const functions = shares.flatMap((share) => share.functions);
    const text = options.pipeline === undefined ? assemble(program, functions) : print(program.module, 0);
    const files = new Map([[".mlir", text]]);
    if (variables) files.set(".safetensors", variables);
    if (outputStem !== undefined) writeFiles(files, outputStem, path, checksums);
    else if (checksums) checksums.addFiles(files, path);
    else if (!job.readsFilters) checkScales(files, path);
    result = packResult(files);
  }
  const parts = shares.flatMap((share) => share.journal ?? []);
  const diagnostics = inReadingOrder([...job.input.notes, ...shares.flatMap((share) => share.diagnostics)]);
  return {
    succeeded,
    diagnostics: diagnostics.map((diagnostic) => job.input.explain(diagnostic)),
    milliseconds: performance.now() - job.start,
    passMilliseconds: job.passMilliseconds,
    threads: shares.length,
    opsBefore: shares.reduce((sum, share) => sum + share.opsBefore, 0),
    opsAfter: shares.reduce((sum, share) => sum + share.opsAfter, 0),
    journal: parts.length ? packContainer<JournalHeader>(JOURNAL, { recorded: options.record }, parts) : undefined,
    result,
    checksums: checksums?.values,
  };
}
