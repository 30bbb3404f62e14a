/** Each compile option, once. The command's flags, the REST API's parameters and a manifest's keys are made from this table. */

import type { CompileOptions } from "./compile-task.ts";

export interface OptionSpec<Value = unknown> {
  /** As Commander spells it. */
  readonly flag: string;
  /** Worded for the flag and the parameter alike. */
  readonly help: string;
  /** For a `--no-` flag, which says the opposite of the parameter. */
  readonly flagHelp?: string;
  readonly type: "string" | "boolean";
  readonly choices?: readonly string[];
  /** The flag may be given again, which adds to its list. A manifest may write the list as one. */
  readonly repeats?: boolean;
  readonly fallback?: Value;
}

/** As a user writes it, without the name of its value. */
export const flagName = ({ flag }: OptionSpec): string => flag.split(" ")[0];

export const DEFAULT_OPTIONS: CompileOptions = { target: "stablehlo", record: true };

export const OPTION_SPECS: { readonly [Name in keyof Required<CompileOptions>]: OptionSpec<CompileOptions[Name]> } = {
  target: {
    flag: "--target <dialect>",
    help: "the dialect to write",
    type: "string",
    choices: ["stablehlo", "mhlo"],
    fallback: DEFAULT_OPTIONS.target,
  },
  signature: {
    flag: "--signature <name>",
    help: "the signature or function to compile (default: serving_default, else main, else the only public function)",
    type: "string",
  },
  tags: {
    flag: "--tags <tags>",
    help: "the tags of the SavedModel's graph, with commas between (default: serve)",
    type: "string",
    repeats: true,
  },
  inputs: {
    flag: "--inputs <inputs>",
    help: "fix inputs' shapes, or cut the graph at tensors, as in x:0[1,28,28,3],y:0; -1 leaves a size unknown",
    type: "string",
    repeats: true,
  },
  outputs: {
    flag: "--outputs <outputs>",
    help: "the outputs or tensors to compute, as in y:0,z:0",
    type: "string",
    repeats: true,
  },
  bind: {
    flag: "--bind <name=value>",
    help: "make inputs constant, as in training=false,size=[2,3]",
    type: "string",
    repeats: true,
  },
  weights: {
    flag: "--weights <place>",
    help: "external puts weights in NAME.safetensors, as trailing arguments of @main (default: inline)",
    type: "string",
    choices: ["inline", "external"],
  },
  pipeline: {
    flag: "--pass-pipeline <pipeline>",
    help: "a textual pass pipeline to run in place of the standard one",
    type: "string",
  },
  record: {
    flag: "--no-record",
    help: "whether to keep each pass's IR, for diffs; its stats are always kept",
    flagHelp: "keep each pass's stats, but not its IR and diff",
    type: "boolean",
    fallback: DEFAULT_OPTIONS.record,
  },
  cache: {
    flag: "--no-cache",
    help: "whether to take the result of an identical job, and to keep this one's (default: true)",
    flagHelp: "neither read nor fill the result cache, and so hash no weights unless they are to be uploaded",
    type: "boolean",
  },
};
