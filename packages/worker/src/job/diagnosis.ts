/** What a failed job tells its user: every blocker, and the flags that cut them off if there are any. */

import { type Diagnostic, DiagnosticError, nodeName, type Operation, UNKNOWN_LOCATION, verify } from "@passmill/ir";
import {
  allBlockers,
  type Cut,
  commandText,
  compilePipeline,
  type Failure,
  failureOf,
  findCut,
  inputText,
  namingCustomOps,
  Program,
  parseInputs,
  withoutCut,
} from "@passmill/passes";
import type { CompileTask } from "../compile-task.ts";
import type { Input } from "./input.ts";
import { withNeededSizes } from "./needed-sizes.ts";
import { errorsWith } from "./trial.ts";

const MAX_TRIALS = 4;

/** For a job whose standard pipeline ended with `failure`, and left `entry` as its @main. */
export async function diagnose(
  task: CompileTask,
  input: Input,
  failure: Failure,
  entry: Operation | undefined,
): Promise<Diagnostic[]> {
  const blockers = await blockersAfter(task, () => input.read(), failure);
  const errors = entry ? await withNeededSizes(task, entry, blockers) : blockers;
  // What another flag mends needs no cut.
  const obstacles = errors.filter(({ flags }) => !flags);
  const mayCut = input.isGraph && obstacles.length > 0 && obstacles.every(({ fault }) => fault === "unsupported");
  const cut = mayCut ? findCut(input.read(), compilePipeline(task.options), obstacles) : undefined;
  const note = cut && (await offer(task, cut));
  return note ? [...errors, note] : errors.map(withoutCut);
}

async function blockersAfter(task: CompileTask, read: () => Operation, failure: Failure): Promise<Diagnostic[]> {
  const { isTensorFlowOp } = await import("@passmill/importer");
  return allBlockers(read, compilePipeline(task.options), failure).map((it) => namingCustomOps(it, isTensorFlowOp));
}

/** What the passes say of the gaps that the importer has left. */
const OF_GAPS: readonly string[] = ["missing-function", "unknown-variable", "variable-use", "variable-escapes"];

/** For a graph that the importer refused with `first`: all that it refuses, and what the passes refuse in the rest. */
export async function diagnoseImport(
  task: CompileTask,
  input: Input,
  first: readonly Diagnostic[],
): Promise<readonly Diagnostic[]> {
  const findings: Diagnostic[] = [];
  let program: Program;
  try {
    program = new Program(input.read(findings));
  } catch (error) {
    if (error instanceof DiagnosticError) return [...findings, ...error.diagnostics];
    throw error;
  }
  if (!findings.length) return first;
  const nodes = new Set(findings.map(({ location }) => nodeName(location)));
  // Passes rely on a module that verifies.
  const broken = verify(program.module, { shapes: false }).filter(({ location }) => !nodes.has(nodeName(location)));
  const isWorthRunning = task.options.pipeline === undefined && !broken.length;
  const failure = isWorthRunning ? failureOf(program, compilePipeline(task.options)) : undefined;
  const later = failure ? await blockersAfter(task, () => input.read([]), failure) : [];
  const isOwn = ({ fault, code, location }: Diagnostic): boolean =>
    fault === "unsupported" && !OF_GAPS.includes(code) && !nodes.has(nodeName(location));
  return [...findings, ...later.filter(isOwn).map(withoutCut)];
}

/** The note that gives the cut's flags, if a trial shows that the model compiles with them. */
async function offer(task: CompileTask, cut: Cut): Promise<Diagnostic | undefined> {
  const { options } = task;
  const isKept = (name: string): boolean =>
    cut.keptInputs.flat().some((kept) => kept.replace(/:0$/, "") === name.replace(/:0$/, ""));
  const given = parseInputs(options.inputs ?? "").filter(({ name }) => isKept(name));
  const outputs = cut.outputs.join(",");
  const inputs = new Map([...given, ...cut.inputs].map((input) => [input.name.replace(/:0$/, ""), input]));
  const bindings: string[] = [];
  const inputsText = (): string => [...inputs.values()].map(inputText).join(",");
  // The rest may need sizes or values. The examples in its remedies stand in for those.
  let examples = 0;
  for (; ; examples++) {
    const bind = [options.bind ?? "", ...bindings].join(",");
    const left = await errorsWith(task, { ...options, inputs: inputsText(), outputs, bind });
    if (!left.length) break;
    if (examples === MAX_TRIALS || left.some(({ flags }) => !flags)) return undefined;
    const [flag, value] = left[0].flags ?? [];
    if (flag === "--bind") bindings.push(value);
    else for (const input of parseInputs(value)) inputs.set(input.name.replace(/:0$/, ""), input);
  }
  const flags = [
    ...(inputs.size ? ["--inputs", inputsText()] : []),
    ...["--outputs", outputs],
    ...bindings.flatMap((binding) => ["--bind", binding]),
  ];
  const rest = examples
    ? "the rest compiles, but check these shapes and values: some are examples"
    : "the rest compiles";
  const instead = options.inputs || options.outputs ? ", in place of the --inputs and --outputs that you gave" : "";
  return {
    severity: "note",
    code: "cut",
    message: `the blockers lie only at the graph's ends; with those cut off, ${rest}`,
    remedy: `Do that part outside the model, and pass${instead}: ${commandText(flags)}`,
    flags,
    location: UNKNOWN_LOCATION,
  };
}
