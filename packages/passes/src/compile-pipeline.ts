/** The pipeline of `passmill compile`. */

import type { HloName } from "@passmill/dialects";
import { fixInputs } from "./entry/fix-inputs.ts";
import { selectEntry } from "./entry/select.ts";
import type { Pass } from "./manager/pass.ts";
import type { Step } from "./manager/pipeline.ts";
import { passesAt, pipelineOf } from "./registry.ts";

export interface PipelineOptions {
  readonly target: HloName;
  readonly signature?: string;
  readonly inputs?: string;
  readonly bind?: string;
  readonly weights?: "inline" | "external";
  /** Whether a filter is read before factors are folded into it. If not, printing may throw `UnscalableWeight`. */
  readonly readsFilters?: boolean;
}

/** A long range is smaller as an iota than as a constant, and a last bit may decide a floor. */
const CANONICALIZE = "canonicalize{remove-identities keep-rounding max-range=4096}";

const stagesFor = (isExternal: boolean, readsFilters: boolean): readonly string[] => [
  // Drop what the entry does not reach, so that nothing in it can fail the job.
  "symbol-dce",
  "tf-executor-graph-pruning{prune-main}",
  "tf-executor-structure-control-flow",
  "tf-executor-to-functional-conversion",

  // In region form a loop's fixed point stays within one function.
  "tf-functional-control-flow-to-regions",
  "inline{selective}",
  // An assertion sits in a branch, and its strings can die with it only once that is in their function.
  "tf-drop-checks",
  "tf-shape-inference{specialize}",

  // Variables become values: plain reads and writes first, those only in @main, and then constants or arguments.
  "tf-device-decompose-resource-ops",
  "tf-resource-op-lifting{everywhere}",
  `tf-saved-model-freeze-global-tensors{only-read${isExternal ? " keep-weights" : ""}}`,
  "tf-promote-resources-to-args{saved}",

  // A frozen variable may be a size. Lists need their sizes folded, and XLA refines no shape across a call.
  "tf-shape-inference{specialize}",
  CANONICALIZE,
  "inline{selective dynamic}",
  "tf-shape-inference{specialize}",
  "tf-tensor-list-ops-decomposition{exact}",
  "tf-tensor-array-ops-decomposition{exact}",
  "tf-stack-ops-decomposition{exact}",

  // Only now is every value a plain tensor, and every op free to be folded, moved or merged.
  "tf-shape-inference{specialize}",
  CANONICALIZE,
  // External weights keep the values that the model saved, so that a caller can swap them.
  ...(isExternal ? [] : [`passmill-fold-into-filters${readsFilters ? "" : "{unread}"}`]),
  "tf-hoist-loop-invariant{safe}",
  "prune-signatures",
  "symbol-dce",

  ...passesAt("before-lowering"),
  "passmill-outline-expansions",
  "xla-legalize-tf{complete}",
  ...passesAt("after-lowering"),
  "cse",
  // Last, so that it sees the arithmetic inside lowerings too.
  "passmill-pin-roundings",
  // A constant that is still there is needed by no lowering, so it is free to become an argument.
  ...(isExternal ? ["passmill-externalize-weights"] : []),
];

const parsed = new Map<string, readonly Step[]>();

export function compilePipeline(options: PipelineOptions): Step[] {
  const { target, signature = "", inputs = "", bind = "", weights = "inline", readsFilters = false } = options;
  const respell = target === "stablehlo" ? "hlo-legalize-to-stablehlo" : "stablehlo-legalize-to-hlo";
  const text = [...stagesFor(weights === "external", readsFilters), respell, `passmill-finish{target=${target}}`].join(
    ",",
  );
  const stages = parsed.get(text) ?? pipelineOf(text);
  parsed.set(text, stages);
  const fix = inputs || bind ? [stepOf(fixInputs, { inputs, bind })] : [];
  return [stepOf(selectEntry, { signature }), ...fix, ...stages];
}

/** These options are the user's text, so they are set as values and never parsed as part of a pipeline. */
function stepOf(pass: Pass, options: Readonly<Record<string, string>>): Step {
  const given = Object.entries(options).flatMap(([name, value]) => (value ? [`${name}=${JSON.stringify(value)}`] : []));
  return { pass, options, text: given.length ? `${pass.name}{${given.join(" ")}}` : pass.name, depth: 0 };
}
