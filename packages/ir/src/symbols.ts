/** Symbols: the named ops of a module, the references to them, and what all functions have in common. */

import {
  type Attribute,
  arrayAttr,
  type DictionaryAttr,
  mapAttributes,
  NO_ATTRIBUTES,
  stringAttr,
  symbolAttr,
  typeAttr,
} from "./attributes.ts";
import { Trait } from "./definition.ts";
import { invalid } from "./diagnostics.ts";
import type { Operation } from "./operation.ts";
import { type FunctionType, functionType } from "./types.ts";
import { typesOf } from "./value.ts";

export function symbolName(op: Operation): string {
  return op.attributes.string("sym_name") ?? "";
}

export function isPublic(op: Operation): boolean {
  return (op.attributes.string("sym_visibility") ?? "public") === "public";
}

export function setPublic(op: Operation, visible: boolean): void {
  if (visible !== isPublic(op)) op.setAttribute("sym_visibility", visible ? undefined : stringAttr("private"));
}

/** The symbols directly in a module. Add, remove and rename them through it, so that it stays true. */
export class SymbolTable {
  private readonly byName = new Map<string, Operation>();
  private readonly suffixes = new Map<string, number>();

  constructor(readonly module: Operation) {
    for (let op = module.regions[0]?.blocks[0]?.first; op; op = op.next) {
      const name = op.attributes.string("sym_name");
      if (name !== undefined && !this.byName.has(name)) this.byName.set(name, op);
    }
  }

  lookup(name: string): Operation | undefined {
    return this.byName.get(name);
  }

  /** The function of this name, with or without a body. */
  function(name: string): Operation | undefined {
    const op = this.byName.get(name);
    return op?.has(Trait.Function) ? op : undefined;
  }

  /** The functions, in the module's order. */
  functions(): Operation[] {
    return this.module.body.ops().filter((op) => op.has(Trait.Function));
  }

  /** `name` if it is free, else `name_0`, `name_1` and so on. */
  freeName(name: string): string {
    let candidate = name;
    for (let suffix = this.suffixes.get(name) ?? 0; this.byName.has(candidate); this.suffixes.set(name, ++suffix)) {
      candidate = `${name}_${suffix}`;
    }
    return candidate;
  }

  /** Adds `op` after `anchor` or at the end, renamed if its name is taken. Returns its name. */
  insert(op: Operation, anchor?: Operation): string {
    const name = this.freeName(symbolName(op));
    if (name !== symbolName(op)) op.setAttribute("sym_name", stringAttr(name));
    this.module.body.insert(op, anchor?.next);
    this.byName.set(name, op);
    return name;
  }

  erase(op: Operation): void {
    this.byName.delete(symbolName(op));
    op.erase();
  }

  /** Renames the symbol, but not the references to it: see `renameReferences`. */
  rename(op: Operation, name: string): void {
    this.byName.delete(symbolName(op));
    op.setAttribute("sym_name", stringAttr(name));
    this.byName.set(name, op);
  }
}

/** The symbols that the op's own attributes name. */
export function referencedSymbols(op: Operation): readonly string[] {
  return op.attributes.symbols;
}

/** Points the op's own references at new names. `rename` returns undefined to leave one. */
export function renameReferences(op: Operation, rename: (name: string) => string | undefined): void {
  const replace = (leaf: Attribute): Attribute => {
    if (leaf.kind !== "symbol") return leaf;
    const name = rename(leaf.name) ?? leaf.name;
    return name === leaf.name ? leaf : symbolAttr(name, leaf.nested);
  };
  op.setAttributes(mapAttributes(op.attributes, replace));
}

/** The callees of an op with a `flow`, in the flow's order. Empty in region form. */
export function calleesOf(op: Operation): string[] {
  return (op.definition.flow?.callees ?? []).flatMap((name) => {
    const attribute = op.attributes.get(name);
    const list = attribute?.kind === "array" ? attribute.elements : [attribute];
    return list.flatMap((element) => (element?.kind === "symbol" ? [element.name] : []));
  });
}

/** The counterpart of `calleesOf`. */
export function setCallees(op: Operation, callees: readonly string[]): void {
  let next = 0;
  const rename = (old: Attribute): Attribute => {
    const name = callees[next++];
    return old.kind === "symbol" && old.name === name ? old : symbolAttr(name);
  };
  for (const name of op.definition.flow?.callees ?? []) {
    const attribute = op.attributes.get(name);
    if (!attribute) continue;
    const renamed = attribute.kind === "array" ? arrayAttr(attribute.elements.map(rename)) : rename(attribute);
    if (renamed.text !== attribute.text) op.setAttribute(name, renamed);
  }
}

export function hasBody(fn: Operation): boolean {
  return fn.regions[0].blocks.length > 0;
}

export function signatureOf(fn: Operation): FunctionType {
  const attribute = fn.attributes.get("function_type");
  if (attribute?.kind === "type" && attribute.value.kind === "function") return attribute.value;
  invalid(`relies on @${symbolName(fn)}, which has no function type`);
}

export function setSignature(fn: Operation, type: FunctionType): void {
  if (signatureOf(fn) !== type) fn.setAttribute("function_type", typeAttr(type));
}

/** Makes the signature of a function of one block say what its arguments and its return do. */
export function updateSignature(fn: Operation): void {
  setSignature(fn, functionType(typesOf(fn.body.arguments), typesOf(fn.body.terminator.operands)));
}

export type SignatureSide = "arg_attrs" | "res_attrs";

/** One dictionary for each argument or result that the signature has now. */
export function signatureAttributes(fn: Operation, side: SignatureSide): DictionaryAttr[] {
  const { inputs, results } = signatureOf(fn);
  const list = fn.attributes.get(side);
  const given = list?.kind === "array" ? list.elements : [];
  const { length } = side === "arg_attrs" ? inputs : results;
  const dictionaries = new Array<DictionaryAttr>(length).fill(NO_ATTRIBUTES);
  for (let i = 0; i < length && i < given.length; i++) {
    const element = given[i];
    if (element.kind === "dictionary") dictionaries[i] = element;
  }
  return dictionaries;
}

export function setSignatureAttributes(fn: Operation, side: SignatureSide, list: readonly DictionaryAttr[]): void {
  fn.setAttribute(side, list.some((dictionary) => dictionary.size) ? arrayAttr(list) : undefined);
}

/** The nearest op around `op`, itself included, with one of these traits. */
export function enclosing(op: Operation | undefined, traits: number): Operation | undefined {
  let current = op;
  while (current && !current.has(traits)) current = current.parent;
  return current;
}
