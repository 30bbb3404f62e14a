/**
 * Every blocker of a model whose pipeline has failed before legalization.
 *
 * A pass that fails leaves its functions in pieces, so the module is read again and taken as far as that pass. If the
 * later passes can do without it, they run, and legalization reports the rest. Otherwise the ops are judged by their
 * names and types alone. A job that succeeds never comes here.
 */

import { type Block, type Diagnostic, isStatic, locationText, type Operation, Trait, type Value } from "@passmill/ir";
import { tensorListOpsDecomposition } from "../carry/lists/decomposition.ts";
import { tensorArrayOpsDecomposition } from "../carry/stores/arrays.ts";
import { stackOpsDecomposition } from "../carry/stores/stacks.ts";
import { resourceOpLifting } from "../carry/variables/lifting.ts";
import { ENTRY } from "../entry/convention.ts";
import { freezeGlobalTensors } from "../entry/freeze.ts";
import { promoteResourcesToArgs } from "../entry/promote.ts";
import { UNKNOWN_CODES } from "../lower/builder-core.ts";
import { legalizeTf } from "../lower/legalize.ts";
import type { Pass } from "../manager/pass.ts";
import { type RunOptions, runPipeline } from "../manager/pass-manager.ts";
import type { Step } from "../manager/pipeline.ts";
import { Program } from "../manager/program.ts";
import { dropChecks } from "../simplify/drop-checks.ts";
import { symbolDce } from "../symbol-dce.ts";
import { decomposeResourceOps } from "../variable-updates/decompose.ts";
import { isStrings, refusalFor } from "./causes.ts";
import { portErrors } from "./ports.ts";
import { supportOf } from "./support.ts";

export interface Failure {
  /** The place of the step that failed. */
  readonly index: number;
  readonly errors: readonly Diagnostic[];
}

/** The passes that the rest can do without. In each chain, a pass needs those before it. */
const OPTIONAL: readonly (readonly Pass[])[] = [
  [decomposeResourceOps, resourceOpLifting, freezeGlobalTensors, promoteResourcesToArgs],
  [tensorArrayOpsDecomposition],
  [tensorListOpsDecomposition],
  [stackOpsDecomposition],
];

/** What legalization says of the handles, and of the ops on them, that a skipped pass has left. */
const LEFT_BEHIND: readonly string[] = ["not-decomposed", "unsupported-type"];
/** What a pass says when something that it needs is unknown, which an unsupported op before it may be the cause of. */
const FOLLOWING: readonly string[] = [
  ...UNKNOWN_CODES,
  ...["unknown-element-shape", "unbounded-list", "unknown-list", "list-escapes"],
  ...["unknown-variable", "variable-use", "variable-escapes"],
];

/** Runs the steps from the place `from`. Undefined if none fails. */
export function failureOf(
  program: Program,
  steps: readonly Step[],
  from = 0,
  options?: RunOptions,
): Failure | undefined {
  const failed = steps.findIndex((step, i) => i >= from && !runPipeline(program, [step], options));
  const errors = program.diagnostics.filter(({ severity }) => severity === "error");
  return failed < 0 ? undefined : { index: failed, errors };
}

/** `read` gives the job's module afresh, and `first` is how the standard pipeline, `pipeline`, failed on it. */
export function allBlockers(read: () => Operation, pipeline: readonly Step[], first: Failure): readonly Diagnostic[] {
  let steps = pipeline;
  const placeOf = (pass: Pass): number => steps.findIndex((step) => step.pass === pass);
  // Until unreachable functions are gone, there is no telling which ops count.
  if (first.index <= placeOf(symbolDce) || first.index >= placeOf(legalizeTf)) return first.errors;
  const found: Diagnostic[] = [];
  for (let failure = first; ; ) {
    const { index } = failure;
    const program = new Program(read());
    if (failureOf(program, steps.slice(0, index))) return first.errors;
    const survey = new Survey(program, index > placeOf(dropChecks));
    found.push(...failure.errors.filter((error) => !survey.explains(error)));

    const failed = steps[index].pass;
    const chain = OPTIONAL.find((passes) => passes.includes(failed));
    const skipped = chain?.slice(chain.indexOf(failed)) ?? [];
    steps = steps.slice(0, placeOf(legalizeTf) + 1).filter(({ pass }) => !skipped.includes(pass));
    const next = chain && failureOf(program, steps, index);
    if (next?.errors.every(({ fault }) => fault !== "internal")) {
      failure = next;
      if (next.index < placeOf(legalizeTf)) continue;
      found.push(...next.errors.filter(({ code }) => !LEFT_BEHIND.includes(code)));
    } else found.push(...survey.blockers);
    return found.length ? found : first.errors;
  }
}

/** The ops that nothing handles, and the places whose shapes or handles come from them. */
class Survey {
  readonly blockers: Diagnostic[] = [];
  private readonly tainted = new Set<Value>();
  private readonly places = new Set<string>();

  /** Until checks have been dropped, an op that makes strings may only be making a check's message. */
  constructor(
    program: Program,
    private readonly areChecksDropped: boolean,
  ) {
    const entry = program.symbols.function(ENTRY);
    for (const [value, error] of entry ? portErrors(entry) : []) {
      this.blockers.push(error);
      this.tainted.add(value);
    }
    for (const fn of program.ownFunctions()) for (const block of fn.regions[0].blocks) this.block(block);
  }

  /** Whether the error is only a consequence of one of the blockers. */
  explains({ code, location }: Diagnostic): boolean {
    return FOLLOWING.includes(code) && this.places.has(locationText(location));
  }

  /** Whether anything in it is tainted. */
  private block(block: Block): boolean {
    return block.ops().filter((op) => this.op(op)).length > 0;
  }

  private op(op: Operation): boolean {
    let isTainted = op.operands.some((operand) => this.tainted.has(operand));
    for (const block of op.regions.flatMap(({ blocks }) => blocks)) {
      if (isTainted) for (const argument of block.arguments) this.taint(argument);
      isTainted = this.block(block) || isTainted;
    }
    const mayBeMessage = !this.areChecksDropped && op.results.length > 0 && op.results.every(isStrings);
    if (!supportOf(op.definition) && !op.has(Trait.Terminator) && !mayBeMessage) {
      this.blockers.push(refusalFor(op).at(op));
      isTainted = true;
    }
    if (!isTainted) return false;
    this.places.add(locationText(op.location));
    for (const result of op.results) this.taint(result);
    return true;
  }

  /** Real numbers of a known shape are all that later passes would have needed of a value. */
  private taint(value: Value): void {
    if (value.element.kind !== "float" || !isStatic(value.shape)) this.tainted.add(value);
  }
}
