/** Why an op cannot be lowered whatever its operands' shapes and values are. */

import { tf } from "@passmill/dialects";
import { type Diagnostic, type Operation, Refusal, registeredOp, unsupported, type Value } from "@passmill/ir";
import { commandText } from "../entry/input-specs.ts";
import { CUT, sizedByData } from "./sized-by-data.ts";
import { supportOf } from "./support.ts";

const STRINGS_REMEDY = `Work on strings outside the model, so that it takes and gives only numbers: ${CUT}.`;

/** What TensorFlow's unsupported ops have in common, by their names. The first that matches counts. */
const FAMILIES: readonly { names: RegExp; code: string; cause: string; remedy: string }[] = [
  {
    names: /^tf\.XlaCallModule$/,
    code: "xla-call-module",
    cause: "embeds a StableHLO module as MLIR bytecode, which Passmill does not read",
    remedy: "Export StableHLO from where that module was made, such as with jax.export.",
  },
  {
    names: /^tf\.(Anonymous)?(Mutable)?(Dense)?HashTable|^tf\.(LookupTable|InitializeTable)/,
    code: "hash-table",
    cause: "uses a lookup table that is not a constant one from integers to numbers, and HLO has no form for it",
    remedy: `Look the keys up outside the model and ${CUT}.`,
  },
  {
    names: /^tf\.((De|En)code(?!Base64)|Parse|ReadFile|WriteFile|AudioSpectrogram|Mfcc)/,
    code: "host-op",
    cause: "decodes, encodes or prepares data, which TensorFlow does only on the host, and has no lowering to HLO",
    remedy: `Do this step outside the model: ${CUT}.`,
  },
  {
    names: /^tf\.(Eager)?PyFunc/,
    code: "python-function",
    cause: "calls Python code, which is not in the model's files",
    remedy: `Write that function with TensorFlow ops, or ${CUT}.`,
  },
  {
    names: /^tf\.\w*(Dataset|Iterator|Queue|Reader)/,
    code: "input-pipeline",
    cause: "is part of an input pipeline, which runs on the host",
    remedy: "Feed the tensors that the pipeline gives with --inputs.",
  },
];

const SELECTIONS = /^tf\.(Where$|Unique|ListDiff|SparseFillEmptyRows$|NonMaxSuppression|RaggedRange|RaggedGather)/;

export function isStrings({ element }: Value): boolean {
  return tf.withoutRef(element) === tf.stringType;
}

export function touchesStrings({ operands, results }: Operation): boolean {
  return operands.some(isStrings) || results.some(isStrings);
}

/** For an op that legalization has met, and has no way to lower. */
export function refusalFor(op: Operation): Refusal {
  const refusal = (code: string, cause: string, remedy: string): Refusal =>
    new Refusal(code, "unsupported", cause, remedy);
  const support = supportOf(op.definition);
  const family =
    support && support.how !== "decomposed" ? undefined : FAMILIES.find(({ names }) => names.test(op.name));
  if (family) return refusal(family.code, family.cause, family.remedy);
  if (touchesStrings(op)) return refusal("strings", "works on strings, which HLO has no type for", STRINGS_REMEDY);
  if (SELECTIONS.test(op.name)) return sizedByData();
  if (support?.how === "folded") {
    const cause = "can only be computed at compile time, and its operands are not constants that allow that";
    return refusal("not-constant", cause, `Compute its operands from constants and fixed shapes only, or ${CUT}.`);
  }
  if (support?.how === "decomposed") {
    const cause = `is supported through ${support.pass}, but not with these operands or in this place`;
    return refusal("not-decomposed", cause, `Give its operands fixed shapes and constant settings, or ${CUT}.`);
  }
  return refusal(
    "no-lowering",
    "has no lowering to HLO",
    `Replace it with ops that \`passmill ops\` lists, or ${CUT}.`,
  );
}

/** `cause` names a type that is not a tensor of numbers. */
export function refuseType(cause: string): never {
  const remedy = "Keep this part out of the compiled model: cut the graph where its values are numbers.";
  return unsupported("unsupported-type", `${cause}, which HLO has no type for`, remedy);
}

/** Whether the op's strings only pass through it, so that the blocker is where they come from or go to. */
export function onlyMovesStrings(op: Operation): boolean {
  return op.results.some(isStrings) && supportOf(op.definition) !== undefined;
}

/** The error for one of the entry's inputs or outputs. */
export function stringsAt(port: string, { location }: Pick<Diagnostic, "location">): Diagnostic {
  const message = `${port} holds strings, which HLO has no type for`;
  return { severity: "error", code: "strings", fault: "unsupported", message, remedy: STRINGS_REMEDY, location };
}

/** Restates an error at an op that is not TensorFlow's own. Only the importer knows which those are. */
export function namingCustomOps(diagnostic: Diagnostic, isTensorFlowOp: (name: string) => boolean): Diagnostic {
  const { op, fault, location, flags } = diagnostic;
  if (fault !== "unsupported" || !op?.startsWith("tf.") || registeredOp(op) || isTensorFlowOp(op.slice(3)))
    return diagnostic;
  const cause = "is a custom op, or is newer than Passmill: the model's files do not say what it computes";
  const remedy = `Write it with standard TensorFlow ops and export the model again, or give it a lowering with --plugin, or ${CUT}.`;
  const error = new Refusal("custom-op", "unsupported", cause, remedy).at({ name: op, location });
  return flags ? { ...error, flags, remedy: `${remedy} It does not run with: ${commandText(flags)}` } : error;
}

/** For a model that has no cut: the error, with that way out taken from its remedy. */
export function withoutCut(error: Diagnostic): Diagnostic {
  const remedy = error.remedy?.replace(new RegExp(`(: |, or | and )${CUT}`), "");
  return remedy === error.remedy ? error : { ...error, remedy };
}
