/** One job, on one thread or on a team: read, run the pipeline, print. */

import {
  type ByteSource,
  type Diagnostic,
  DiagnosticError,
  isPublic,
  type Operation,
  symbolName,
  UnscalableWeight,
  verify,
} from "@passmill/ir";
import {
  ALONE,
  canSplit,
  compilePipeline,
  ENTRY,
  type PassHooks,
  PipelineError,
  Program,
  pipelineOf,
  runPipeline,
  type Step,
} from "@passmill/passes";
import type { CompileOptions, CompileOutcome, CompileTask } from "../compile-task.ts";
import { packContainer } from "../record/container.ts";
import { JOURNAL, type JournalHeader } from "../record/journal-format.ts";
import { Recorder } from "../record/recorder.ts";
import { packResult, type Segment } from "../record/result.ts";
import { diagnose, diagnoseImport } from "./diagnosis.ts";
import { Input } from "./input.ts";
import {
  assemble,
  Checksums,
  checkScales,
  type PrintedFunctions,
  print,
  printFunctions,
  writeFiles,
} from "./output.ts";
import { partition } from "./partition.ts";
import { inReadingOrder } from "./reading-order.ts";
import { reproducerOf } from "./reproducer.ts";
import { takeVariables } from "./safetensors.ts";
import { BrokenUp, breakUp, exchange, receive, type Seat, send } from "./team.ts";

/** What one member has to show when the pipeline has run. */
interface Share {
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

/** Member 0, or a thread on its own, returns the outcome. `thread` is this thread's number in the stats. */
export async function compile(task: CompileTask, thread: number, seat?: Seat): Promise<CompileOutcome | undefined> {
  const job = new Job(task, thread);
  try {
    await job.input.open(!seat?.member);
    const together = seat && job.runTogether(seat);
    return together ?? (seat?.member ? undefined : await job.runAlone());
  } catch (error) {
    if (!(error instanceof UnscalableWeight)) throw error;
    // Such weights are rare, so they cost a second run, and other models are spared reading their filters twice.
    job.readsFilters = true;
    return seat?.member ? undefined : await job.runAlone();
  } finally {
    job.input.files.close();
  }
}

export function stepsFor(options: CompileOptions, readsFilters = false): Step[] {
  return options.pipeline === undefined ? compilePipeline({ ...options, readsFilters }) : pipelineOf(options.pipeline);
}

/** Undefined unless the error is about the input or the options. */
export function diagnosticsIn(error: unknown): readonly Diagnostic[] | undefined {
  if (error instanceof DiagnosticError) return error.diagnostics;
  return error instanceof PipelineError ? [error.diagnostic] : undefined;
}

class Job {
  readonly input: Input;
  readsFilters = false;
  private readonly start = performance.now();
  private readonly passMilliseconds: Record<string, number> = {};

  constructor(
    private readonly task: CompileTask,
    private readonly thread: number,
  ) {
    this.input = new Input(task);
  }

  async runAlone(): Promise<CompileOutcome> {
    try {
      const start = performance.now();
      const steps = stepsFor(this.task.options, this.readsFilters);
      const program = new Program(await this.read(), ALONE);
      const share = this.runShare(program, steps, start);
      if (share.failedStep !== undefined && share.diagnostics.some(({ fault }) => fault === "internal")) {
        const outcome = this.conclude(program, [share]);
        return { ...outcome, reproducer: reproducerOf(this.input.read(), steps, share.failedStep) };
      }
      if (share.failedStep === undefined || this.task.options.pipeline !== undefined)
        return this.conclude(program, [share]);
      const isError = ({ severity }: Diagnostic): boolean => severity === "error";
      const failure = { index: share.failedStep, errors: share.diagnostics.filter(isError) };
      const found = await diagnose(this.task, this.input, failure, program.symbols.function(ENTRY));
      return this.conclude(program, [
        { ...share, diagnostics: [...found, ...share.diagnostics.filter((it) => !isError(it))] },
      ]);
    } catch (error) {
      const diagnostics = diagnosticsIn(error);
      if (!diagnostics) throw error;
      const share = { succeeded: false, diagnostics, opsBefore: 0, opsAfter: 0 };
      return this.conclude(undefined, [{ ...share, journal: undefined, functions: [], variables: undefined }]);
    }
  }

  /**
   * Undefined unless this is member 0 and all went well. A job that fails on a team is run again alone, so that its
   * diagnostics and its journal do not depend on which member got how far.
   */
  runTogether(seat: Seat): CompileOutcome | undefined {
    const { member, ports } = seat;
    let delivered = false;
    try {
      const steps = stepsFor(this.task.options);
      // A team does not keep the functions in their order, as `opt` does.
      if (this.task.options.pipeline !== undefined || !canSplit(steps)) return undefined;
      const [module, bodies] = this.input.skim();
      const outlines = bodies.map(({ fn, size, references }) => {
        const name = symbolName(fn);
        return {
          name,
          size,
          references,
          isPinned: isPublic(fn) || name === ENTRY || name === this.task.options.signature,
        };
      });
      const owners = partition(outlines, ports.length);
      if (!owners && member > 0) return undefined;
      const elsewhere = outlines.map(({ name }) => name).filter((name) => (owners?.get(name) ?? 0) !== member);
      for (const { fn, load } of bodies) if ((owners?.get(symbolName(fn)) ?? 0) === member) load();
      const input = (name: string): ByteSource => this.input.files.open(name);
      const team = owners
        ? { member, size: ports.length, exchange: <T>(it: T): T[] => exchange(seat, it), input }
        : ALONE;
      const program = new Program(module, team, elsewhere);
      const share = this.runShare(program, steps, this.start);
      if (!share.succeeded) return undefined;
      if (!owners) return this.conclude(program, [share]);
      if (member === 0)
        return this.conclude(
          program,
          ports.map((_, from) => (from ? receive<Share>(seat, from) : share)),
        );
      send(seat, 0, share);
      delivered = true;
      return undefined;
    } catch (error) {
      if (error instanceof BrokenUp || error instanceof DiagnosticError || error instanceof PipelineError)
        return undefined;
      throw error;
    } finally {
      if (!delivered) breakUp(seat);
    }
  }

  private async read(): Promise<Operation> {
    try {
      return this.input.read();
    } catch (error) {
      if (!(error instanceof DiagnosticError) || !this.input.isGraph) throw error;
      throw new DiagnosticError(await diagnoseImport(this.task, this.input, error.diagnostics));
    }
  }

  private runShare(program: Program, steps: readonly Step[], readingFrom: number): Share {
    const { options } = this.task;
    // Shape inference checks only the ops whose types it refines. In an imported graph that is all of them.
    const isCustom = options.pipeline !== undefined;
    const shapes = isCustom || !this.input.isGraph;
    const errors = verify(program.module, { shapes, elsewhere: (fn) => program.isElsewhere(symbolName(fn)) });
    if (errors.length) throw new DiagnosticError(errors);
    program.shed();
    const recorder = new Recorder(this.thread, options.record);
    recorder.read(program, performance.now() - readingFrom);
    const opsBefore = recorder.ops;
    const verifyEach = isCustom || process.env.PASSMILL_DEBUG !== undefined;
    let lastStep = 0;
    const progress: PassHooks = {
      after: ({ index, step: { pass }, milliseconds }) => {
        lastStep = index;
        this.passMilliseconds[pass.name] =
          Math.round(100 * ((this.passMilliseconds[pass.name] ?? 0) + milliseconds)) / 100;
      },
    };
    let succeeded = runPipeline(program, steps, { hooks: [recorder, progress], verifyEach });
    const failedStep = succeeded ? undefined : lastStep;
    let variables: Segment[] | undefined;
    const entry = program.symbols.function(ENTRY);
    if (succeeded && entry && program.team.member === 0) {
      succeeded = program.attempt(entry, () => {
        variables = takeVariables(entry);
      });
    }
    const functions = succeeded && !isCustom ? printFunctions(program) : [];
    return {
      succeeded,
      failedStep,
      diagnostics: program.diagnostics,
      opsBefore,
      opsAfter: recorder.ops,
      journal: recorder.finish(),
      functions,
      variables,
    };
  }

  private conclude(program: Program | undefined, shares: readonly Share[]): CompileOutcome {
    const { path, outputStem, options } = this.task;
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
      else if (!this.readsFilters) checkScales(files, path);
      result = packResult(files);
    }
    const parts = shares.flatMap((share) => share.journal ?? []);
    const diagnostics = inReadingOrder([...this.input.notes, ...shares.flatMap((share) => share.diagnostics)]);
    return {
      succeeded,
      diagnostics: diagnostics.map((diagnostic) => this.input.explain(diagnostic)),
      milliseconds: performance.now() - this.start,
      passMilliseconds: this.passMilliseconds,
      threads: shares.length,
      opsBefore: shares.reduce((sum, share) => sum + share.opsBefore, 0),
      opsAfter: shares.reduce((sum, share) => sum + share.opsAfter, 0),
      journal: parts.length ? packContainer<JournalHeader>(JOURNAL, { recorded: options.record }, parts) : undefined,
      result,
      checksums: checksums?.values,
    };
  }
}
