/** One job, on one thread or on a team: read, run the pipeline, print. */

import { type Diagnostic, DiagnosticError, type Operation, symbolName, UnscalableWeight, verify } from "@passmill/ir";
import { ALONE, canSplit, ENTRY, type PassHooks, Program, runPipeline, type Step } from "@passmill/passes";
import type { CompileOutcome, CompileTask } from "../compile-task.ts";
import { Recorder } from "../record/recorder.ts";
import type { Segment } from "../record/result.ts";
import { allottedProgram } from "./allotment.ts";
import { diagnose, diagnoseImport } from "./diagnosis.ts";
import { Input } from "./input.ts";
import { outcomeOf, type Share } from "./outcome.ts";
import { printFunctions } from "./output.ts";
import { reproducerOf } from "./reproducer.ts";
import { takeVariables } from "./safetensors.ts";
import { diagnosticsIn, stepsFor, verifiesEachPass, verifiesShapes } from "./steps.ts";
import { BrokenUp, breakUp, receive, type Seat, send } from "./team.ts";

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

class Job {
  readonly input: Input;
  readsFilters = false;
  readonly start = performance.now();
  readonly passMilliseconds: Record<string, number> = {};

  constructor(
    readonly task: CompileTask,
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
        const outcome = outcomeOf(this, program, [share]);
        return { ...outcome, reproducer: reproducerOf(this.input.read(), steps, share.failedStep) };
      }
      if (share.failedStep === undefined || this.task.options.pipeline !== undefined)
        return outcomeOf(this, program, [share]);
      const isError = ({ severity }: Diagnostic): boolean => severity === "error";
      const failure = { index: share.failedStep, errors: share.diagnostics.filter(isError) };
      const found = await diagnose(this.task, this.input, failure, program.symbols.function(ENTRY));
      return outcomeOf(this, program, [
        { ...share, diagnostics: [...found, ...share.diagnostics.filter((it) => !isError(it))] },
      ]);
    } catch (error) {
      const diagnostics = diagnosticsIn(error);
      if (!diagnostics) throw error;
      const share = { succeeded: false, diagnostics, opsBefore: 0, opsAfter: 0 };
      return outcomeOf(this, undefined, [{ ...share, journal: undefined, functions: [], variables: undefined }]);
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
      const program = allottedProgram(this.input, this.task.options.signature, seat);
      if (!program) return undefined;
      const share = this.runShare(program, steps, this.start);
      if (!share.succeeded) return undefined;
      if (program.team === ALONE) return outcomeOf(this, program, [share]);
      if (member === 0)
        return outcomeOf(
          this,
          program,
          ports.map((_, from) => (from ? receive<Share>(seat, from) : share)),
        );
      send(seat, 0, share);
      delivered = true;
      return undefined;
    } catch (error) {
      if (error instanceof BrokenUp || diagnosticsIn(error)) return undefined;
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
    const shapes = verifiesShapes(options, this.input.isGraph);
    const errors = verify(program.module, { shapes, elsewhere: (fn) => program.isElsewhere(symbolName(fn)) });
    if (errors.length) throw new DiagnosticError(errors);
    program.shed();
    const recorder = new Recorder(this.thread, options.record);
    recorder.read(program, performance.now() - readingFrom);
    const opsBefore = recorder.ops;
    const verifyEach = verifiesEachPass(options);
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
    const functions = succeeded && options.pipeline === undefined ? printFunctions(program) : [];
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
}
