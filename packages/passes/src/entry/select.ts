import { tf_saved_model } from "@passmill/dialects";
import {
  type CallGraph,
  type DictionaryAttr,
  hasBody,
  isPublic,
  type Operation,
  Refusal,
  renameReferences,
  setPublic,
  setSignatureAttributes,
  signatureAttributes,
  stringAttr,
  stringToBytes,
  symbolName,
  unsupported,
  updateSignature,
} from "@passmill/ir";
import { filterAttributes, reorderArguments } from "../calls/signatures.ts";
import { modulePass, option } from "../manager/pass.ts";
import type { Program } from "../manager/program.ts";
import { boundSymbol, ENTRY, exportedNames, isSavedModelAttribute, NAME, signatureName } from "./convention.ts";

export const selectEntry = modulePass({
  name: "passmill-select-entry",
  summary: "Makes one function the public @main, with its inputs and outputs sorted by name, and the rest private.",
  options: { signature: option.text("the exported name or function; default serving_default, main or the only one") },
  splits: () => true,
  run(program, { signature }) {
    const graph = program.callGraph();
    const renames = program.gather(
      program.team.member === 0 ? makeEntry(program, signature, graph) : new Map<string, string>(),
    );
    if (!renames.size) return;
    const oldNames = new Map([...renames].map(([from, to]) => [to, from]));
    // Other functions that call the entry are not reached from it. They go, since its argument order has changed.
    const reached = graph.reachableFrom([oldNames.get(ENTRY) ?? ENTRY]);
    for (const fn of program.ownFunctions()) {
      const name = oldNames.get(symbolName(fn)) ?? symbolName(fn);
      if (!reached.has(name)) program.symbols.erase(fn);
      else if (graph.callees(name).some((callee) => renames.has(callee))) {
        fn.walk((op) => renameReferences(op, (callee) => renames.get(callee)));
      }
    }
  },
});

/** On member 0, which owns every function that could be the entry. Returns the new names, or none if it refuses. */
function makeEntry(program: Program, signature: string, graph: CallGraph): Map<string, string> {
  const { symbols, module } = program;
  const renames = new Map<string, string>();
  const initializers = module.body.ops().filter((op) => tf_saved_model.session_initializer.is(op));
  const initializing = initializerNames(module);
  const entry = choose(program, signature, initializing);
  if (!entry) return renames;
  const name = symbolName(entry);
  const isFit = program.attempt(entry, () => {
    if (graph.reachableFrom(graph.callees(name)).has(name)) refuseRecursion();
    if (entry.regions[0].blocks.length > 1) {
      unsupported("unstructured-control-flow", "has more than one block", "Write its branches as tf.If and tf.While.");
    }
    requireSavedValues(
      entry,
      initializing.flatMap((initializer) => symbols.function(initializer) ?? []),
    );
  });
  if (!isFit) return renames;
  for (const op of initializers) op.erase();
  for (const fn of program.ownFunctions()) if (fn !== entry) hide(fn);
  setPublic(entry, true);
  sortByName(entry);
  const namesake = symbols.lookup(ENTRY);
  if (namesake && namesake !== entry) {
    symbols.rename(namesake, symbols.freeName(ENTRY));
    renames.set(ENTRY, symbolName(namesake));
  }
  if (name !== ENTRY) symbols.rename(entry, ENTRY);
  return renames.set(name, ENTRY);
}

export function refuseRecursion(): never {
  return unsupported("recursion", "calls itself, which HLO cannot express", "Write the recursion as a loop.");
}

/** The functions that TensorFlow runs when it loads the model. They are public, but are not signatures. */
export function initializerNames(module: Operation): string[] {
  return module.body.ops().flatMap((op) => tf_saved_model.session_initializer.match(op)?.initializers ?? []);
}

function choose(program: Program, signature: string, initializing: readonly string[]): Operation | undefined {
  const defined = program.symbols.functions().filter((fn) => program.isDefined(symbolName(fn)));
  const offered = defined.filter((fn) => isPublic(fn) && !initializing.includes(symbolName(fn)));
  const named = (name: string): Operation | undefined =>
    offered.find((fn) => exportedNames(fn).includes(name)) ?? defined.find((fn) => symbolName(fn) === name);
  const entry = signature
    ? named(signature)
    : (named("serving_default") ?? named(ENTRY) ?? (offered.length === 1 ? offered[0] : undefined));
  if (entry && hasBody(entry)) return entry;
  const names = offered.flatMap((fn) => (exportedNames(fn).length ? exportedNames(fn) : [symbolName(fn)]));
  const cause = signature
    ? `has no signature '${signature}'`
    : `has ${offered.length} public functions, and none is @main`;
  const remedy = names.length
    ? `Pass --signature with one of: ${names.join(", ")}.`
    : "Add a public function, such as @main.";
  program.report({
    ...new Refusal("no-entry", "input", cause, remedy).at(program.module),
    message: `the module ${cause}`,
  });
  return undefined;
}

/** Initializers are not compiled, which is right only if they leave the entry's variables as they were saved. */
function requireSavedValues(entry: Operation, initializers: readonly Operation[]): void {
  const bound = new Set(signatureAttributes(entry, "arg_attrs").map(boundSymbol));
  for (const initializer of initializers.filter(hasBody)) {
    signatureAttributes(initializer, "arg_attrs").forEach((attributes, i) => {
      const variable = boundSymbol(attributes);
      if (variable === undefined || !bound.has(variable) || !initializer.body.arguments[i].useCount) return;
      const cause = `uses @${variable}, which the initializer @${symbolName(initializer)} may change first`;
      unsupported("initializer", cause, "Run the initializer, and save the model again without it.");
    });
  }
}

function hide(fn: Operation): void {
  if (fn.attributes.has(tf_saved_model.EXPORTED_NAMES)) filterAttributes(fn, (name) => !isSavedModelAttribute(name));
  setPublic(fn, false);
}

/** The new order of a list: by name if all of its unbound entries have one, with the bound ones last. */
function orderOf(lists: readonly DictionaryAttr[]): number[] {
  const places = lists.map((_, i) => i);
  const free = places.filter((i) => boundSymbol(lists[i]) === undefined);
  const keys = lists.map((list) => stringToBytes(signatureName(list) ?? ""));
  if (free.every((i) => signatureName(lists[i]) !== undefined)) free.sort((a, b) => Buffer.compare(keys[a], keys[b]));
  return [...free, ...places.filter((i) => boundSymbol(lists[i]) !== undefined)];
}

function sortByName(fn: Operation): void {
  const [inputs, outputs] = (["arg_attrs", "res_attrs"] as const).map((side) =>
    signatureAttributes(fn, side).map((list) => {
      const name = signatureName(list);
      return name === undefined ? list : list.with(NAME, stringAttr(name));
    }),
  );
  setSignatureAttributes(fn, "arg_attrs", inputs);
  reorderArguments(fn, orderOf(inputs));
  const { terminator } = fn.body;
  const order = orderOf(outputs);
  if (order.some((from, to) => from !== to)) terminator.setOperands(order.map((from) => terminator.operands[from]));
  updateSignature(fn);
  setSignatureAttributes(
    fn,
    "res_attrs",
    order.map((from) => outputs[from]),
  );
}
