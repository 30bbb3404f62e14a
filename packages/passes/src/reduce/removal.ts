/** Moves that take ops, functions, operands and attributes away. */

import {
  type Attribute,
  CallGraph,
  type DictionaryAttr,
  enclosing,
  hasBody,
  isPublic,
  type Operation,
  referencedSymbols,
  referencesIn,
  renameReferences,
  SymbolTable,
  setPublic,
  setSignatureAttributes,
  signatureAttributes,
  stringAttr,
  symbolName,
  Trait,
} from "@passmill/ir";
import { opsIn } from "../analysis/nesting.ts";
import { ENTRY } from "../entry/convention.ts";
import type { Move } from "./move.ts";
import { isEntry, type StandIn } from "./stand-ins.ts";

const isRoot = (op: Operation): boolean => !op.has(Trait.Symbol) || (op.has(Trait.Function) && isPublic(op));

export function dropUnreached(module: Operation): void {
  const ops = module.body.ops();
  const graph = new CallGraph(new Map(ops.map((op) => [symbolName(op), referencesIn(op)])));
  const roots = ops.filter(isRoot).flatMap((op) => [symbolName(op), ...referencesIn(op)]);
  const reached = graph.reachableFrom([...roots, ...referencedSymbols(module)]);
  for (const op of ops) if (!reached.has(symbolName(op))) op.erase();
}

/** The op that the error is at is left out once it is known, so that the first trial keeps it and nothing else. */
export const removeOps =
  (standIn: StandIn, wanted: (op: Operation) => boolean = () => true): Move =>
  (module, culprits) =>
    opsIn(
      module,
      (op) =>
        !op.has(Trait.Terminator) &&
        enclosing(op.parent, Trait.Function) &&
        !(culprits.length === 1 && op.contains(culprits[0])) &&
        wanted(op),
    ).map((op) => (surgery) => surgery.remove(op, standIn));

export const removeSymbols: Move = (module) => module.body.ops().map((op) => () => op.erase());

/** Makes a callee the entry, in place of all that leads to it. */
export const promoteCallee: Move = (module, culprits) => {
  const symbols = new SymbolTable(module);
  const callees = symbols.functions().filter((fn) => !isPublic(fn) && hasBody(fn));
  const hosts = callees.filter((fn) => culprits.some((op) => fn.contains(op)));
  let isDone = false;
  return [...callees.filter((fn) => !hosts.includes(fn)), ...hosts].map((fn) => () => {
    if (isDone) return;
    isDone = true;
    for (const other of symbols.functions()) if (isPublic(other)) symbols.erase(other);
    setPublic(fn, true);
  });
};

export const removeOutputs: Move = (module) =>
  opsIn(module, isEntry).flatMap((fn) => {
    const { terminator } = fn.body;
    return terminator.operands.map((_, index) => (surgery) => surgery.dropOperand(terminator, index));
  });

export const removeInputs: Move = (module) =>
  opsIn(module, isEntry).flatMap((fn) =>
    fn.body.arguments.filter(({ useCount }) => !useCount).map((input) => (surgery) => surgery.dropInput(fn, input)),
  );

/** One of a concatenation's parts, say, or a control dependency. */
export const removeOperands: Move = (module) =>
  opsIn(
    module,
    ({ definition, operands }) =>
      operands.length > 1 &&
      !(definition.traits & Trait.Terminator) &&
      definition.spec?.operands?.some((name) => name.startsWith("...")),
  ).flatMap((op) => op.operands.map((_, index) => (surgery) => surgery.dropOperand(op, index)));

export const removeAttributes: Move = (module) =>
  [module, ...opsIn(module, ({ attributes }) => attributes.size)].flatMap((op) =>
    op.attributes.entries
      .filter(([name, value]) => !isRequired(op, name, value))
      .map(
        ([name]) =>
          (): void =>
            op.setAttribute(name, undefined),
      ),
  );

function isRequired({ definition }: Operation, name: string, value: Attribute): boolean {
  // Of an op that Passmill does not know, any number may be a trained one. Its types tell which form of it was met.
  if (!definition.isRegistered) return value.kind === "type";
  const codec = definition.spec?.attributes?.[name];
  return codec ? !codec.isOptional || name === "sym_visibility" : definition.isProperty(name);
}

/** All at once, since a SavedModel's attributes require each other. Those that bind an argument to a variable stay. */
export function removeAnnotations(module: Operation): void {
  const refers = (list: DictionaryAttr, name: string): boolean => list.filter((it) => it === name).symbols.length > 0;
  for (const op of [module, ...opsIn(module, ({ definition }) => definition.isRegistered)]) {
    const { attributes, definition } = op;
    op.setAttributes(attributes.filter((name) => definition.isProperty(name) || refers(attributes, name)));
    if (!op.has(Trait.Function)) continue;
    for (const side of ["arg_attrs", "res_attrs"] as const) {
      const lists = signatureAttributes(op, side).map((list) => list.filter((name) => refers(list, name)));
      setSignatureAttributes(op, side, lists);
    }
  }
}

/** The names of layers and variables say more of a model than a report needs to. */
export function renameSymbols(module: Operation): void {
  const symbols = module.body.ops().filter((op) => op.has(Trait.Symbol));
  const entries = symbols.filter(isEntry);
  const nameOf = (op: Operation, i: number): string => {
    if (entries.length === 1 ? op === entries[0] : symbolName(op) === ENTRY) return ENTRY;
    return `${op.has(Trait.Function) ? "f" : "v"}${i}`;
  };
  const names = new Map(symbols.map((op, i) => [symbolName(op), nameOf(op, i)]));
  for (const op of symbols) op.setAttribute("sym_name", stringAttr(names.get(symbolName(op)) ?? ""));
  module.walk((op) => renameReferences(op, (name) => names.get(name)));
}
