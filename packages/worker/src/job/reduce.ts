/** `passmill reduce`, on a pool thread: reads the model, chooses a blocker, and spells the small module that has it. */

import {
  type Diagnostic,
  DiagnosticError,
  nodeName,
  type Operation,
  parseModule,
  printToString,
  UNKNOWN_LOCATION,
  verify,
} from "@passmill/ir";
import { allBlockers, commandText, ENTRY, failureOf, namingCustomOps, Program } from "@passmill/passes";
import {
  causeOf,
  copyOf,
  countOps,
  type Oracle,
  reduce,
  type Setting,
  tagOps,
  untagged,
} from "@passmill/passes/reduce";
import type { CompileOptions } from "../compile-task.ts";
import { DEFAULT_OPTIONS, flagName, OPTION_SPECS } from "../option-specs.ts";
import type { ReduceOutcome, ReduceTask } from "../reduce-task.ts";
import { Input, PARSING } from "./input.ts";
import { inReadingOrder } from "./reading-order.ts";
import { takeVariables } from "./safetensors.ts";
import { diagnosticsIn, stepsFor, verifiesEachPass, verifiesShapes } from "./steps.ts";

/** These are about the command, and no smaller model would say more of them. */
const OF_FLAGS: readonly string[] = ["no-entry", "bad-option"];

export async function reduceModel(task: ReduceTask): Promise<ReduceOutcome> {
  const input = new Input(task);
  try {
    await input.open(true);
    const { isTensorFlowOp } = await import("@passmill/importer");
    return reduceModule(task, input, isTensorFlowOp);
  } catch (error) {
    const diagnostics = diagnosticsIn(error);
    if (!diagnostics) throw error;
    return { status: "unread", diagnostics: inReadingOrder(diagnostics).map((it) => input.explain(it)) };
  } finally {
    input.files.close();
  }
}

function reduceModule(task: ReduceTask, input: Input, isTensorFlowOp: (name: string) => boolean): ReduceOutcome {
  const deadline = performance.now() + 1000 * task.seconds;
  const settings = optionsToTry(task.options).map((options): Setting & { options: CompileOptions } => ({
    options,
    oracle: oracleFor(options, isTensorFlowOp),
    steps: options.pipeline === undefined ? stepsFor(options) : [],
  }));
  const module = input.read();
  const locations = tagOps(module);
  const errors = oracleFor(task.options, isTensorFlowOp, input.isGraph)(() => copyOf(module));
  if (!errors.length) return { status: "compiles" };
  const asSaid = (error: Diagnostic): Diagnostic => {
    const location = untagged(error.location, locations);
    return input.explain({ ...error, location, node: nodeName(location) });
  };
  if (errors.every(({ code }) => OF_FLAGS.includes(code))) return { status: "unread", diagnostics: errors.map(asSaid) };

  const causes = errors.map(causeOf);
  const distinct = [...new Set(causes)];
  const firsts = distinct.map((cause) => errors[causes.indexOf(cause)]);
  const blockers = firsts.map(asSaid);
  const target = task.blocker === undefined ? mostTelling(firsts) : choose(task.blocker, firsts, errors, asSaid);
  if (!target) return { status: "no-such-blocker", blockers };

  const opsBefore = countOps(module);
  const reduction = reduce(module, target, settings, () => performance.now() > deadline);
  const { setting, kept, trials, isMinimal } = reduction;
  // A custom syntax may not be able to spell an op that breaks its rules.
  const body = printToString(reduction.module, { generic: !reduction.isValid });
  const found = setting.oracle(() => parseModule(body, PARSING)).find((it) => causeOf(it) === reduction.cause);
  if (!found) throw new Error("the reduced module does not fail the same way once it is printed. Please report this");
  const flags = flagsOf(setting.options);
  const header = [
    `passmill compile FILE -o out ${commandText(flags)}`,
    `${found.code}: ${found.message.split("\n")[0]}`,
  ];
  return {
    status: "reduced",
    text: `${header.map((line) => `// ${line.replace(/\p{Cc}/gu, " ").trim()}\n`).join("")}${body}`,
    flags,
    blockers,
    blocker: distinct.indexOf(causeOf(target)) + 1,
    opsBefore,
    opsAfter: countOps(reduction.module),
    kept,
    trials,
    isMinimal,
  };
}

/** A crash before a refusal, and an op before the inputs and outputs that it explains. */
function mostTelling(errors: readonly Diagnostic[]): Diagnostic {
  return errors.find(({ fault }) => fault === "internal") ?? errors.find(({ op }) => op) ?? errors[0];
}

function choose(
  wanted: string,
  firsts: readonly Diagnostic[],
  errors: readonly Diagnostic[],
  asSaid: (error: Diagnostic) => Diagnostic,
): Diagnostic | undefined {
  if (/^\d+$/.test(wanted)) return firsts[Number(wanted) - 1];
  const named = errors.filter((error) => {
    const { code, op, node } = asSaid(error);
    return [code, op, op?.replace(/^\w+\./, ""), node].includes(wanted);
  });
  return mostTelling(named);
}

/** The given options, and then those that need fewer flags, the fewest first. */
function optionsToTry(given: CompileOptions): CompileOptions[] {
  const { target, weights, pipeline, signature, inputs, bind } = given;
  const full = { ...DEFAULT_OPTIONS, target, weights, pipeline, signature, inputs, bind };
  if (pipeline !== undefined) return [{ ...DEFAULT_OPTIONS, pipeline }];
  const fewer = [DEFAULT_OPTIONS, { ...DEFAULT_OPTIONS, target, weights }];
  return [full, ...fewer.filter((options) => flagsOf(options).length < flagsOf(full).length)];
}

function flagsOf(options: CompileOptions): string[] {
  const values = new Map(Object.entries(options));
  return Object.entries(OPTION_SPECS).flatMap(([name, spec]) => {
    const value = values.get(name);
    return typeof value === "string" && value !== spec.fallback ? [flagName(spec), value] : [];
  });
}

/** The errors of a job, short of the remedies that take trials to find. */
function oracleFor(options: CompileOptions, isTensorFlowOp: (name: string) => boolean, isGraph = false): Oracle {
  const steps = stepsFor(options);
  const isCustom = options.pipeline !== undefined;
  const errorsOf = (read: () => Operation): readonly Diagnostic[] => {
    const program = new Program(read());
    const broken = verify(program.module, { shapes: verifiesShapes(options, isGraph) });
    if (broken.length) return broken;
    const failure = failureOf(program, steps, 0, { verifyEach: verifiesEachPass(options) });
    if (failure && (isCustom || failure.errors.some(({ fault }) => fault === "internal"))) return failure.errors;
    if (failure) return allBlockers(read, steps, failure).map((it) => namingCustomOps(it, isTensorFlowOp));
    const entry = program.symbols.function(ENTRY);
    if (entry) program.attempt(entry, () => takeVariables(entry));
    return program.diagnostics.filter(({ severity }) => severity === "error");
  };
  return (read) => {
    try {
      return errorsOf(read);
    } catch (error) {
      if (error instanceof DiagnosticError) return error.diagnostics;
      const message = error instanceof Error ? error.message : String(error);
      return [{ severity: "error", code: "internal", fault: "internal", message, location: UNKNOWN_LOCATION }];
    }
  };
}
