/** What a failed job tells its user: every blocker, and the flags that cut them off if there are any. */

import { type Diagnostic, type Operation, UNKNOWN_LOCATION } from "@passmill/ir";
import {
  allBlockers,
  type Cut,
  commandText,
  compilePipeline,
  type Failure,
  findCut,
  inputText,
  namingCustomOps,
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
  const steps = compilePipeline(task.options);
  const { isTensorFlowOp } = await import("@passmill/importer");
  const blockers = allBlockers(() => input.read(), steps, failure).map((it) => namingCustomOps(it, isTensorFlowOp));
  const errors = entry ? await withNeededSizes(task, entry, blockers) : blockers;
  // What another flag mends needs no cut.
  const obstacles = errors.filter(({ flags }) => !flags);
  const mayCut = input.isGraph && obstacles.length > 0 && obstacles.every(({ fault }) => fault === "unsupported");
  const cut = mayCut ? findCut(input.read(), steps, obstacles) : undefined;
  const note = cut && (await offer(task, cut));
  return note ? [...errors, note] : errors.map(withoutCut);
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
