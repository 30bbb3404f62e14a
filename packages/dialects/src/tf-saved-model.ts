/** The tf_saved_model dialect: a SavedModel's variables, assets and initializers, and the attributes that export it. */

import {
  type Attribute,
  attr,
  blaming,
  compatibleShapes,
  type DictionaryAttr,
  defineDialect,
  defineOp,
  i64,
  invalid,
  isPublic,
  isStatic,
  type Operation,
  referencedSymbols,
  type SymbolTable,
  shapeOf,
  signatureAttributes,
  signatureOf,
  Trait,
  type Type,
  tensorType,
} from "@passmill/ir";
import { resourceOf, stringType } from "./tf/types.ts";
import { calleeNamed } from "./type-checks.ts";

const PREFIX = "tf_saved_model.";
export const SEMANTICS = "tf_saved_model.semantics";
const UNDER_CONSTRUCTION = "tf_saved_model.under_construction";
export const EXPORTED_NAMES = "tf_saved_model.exported_names";
const INITIALIZER_TYPE = "tf_saved_model.initializer_type";
export const INDEX_PATH = "tf_saved_model.index_path";
export const BOUND_INPUT = "tf_saved_model.bound_input";
/** Passmill's own, on an argument: the graph's tensor that it feeds, which `--inputs` and `--bind` may name it by. */
export const FED_TENSOR = "passmill.tensor";

defineDialect({
  name: "tf_saved_model",
  verifyAttributes(op, symbols) {
    if (op.has(Trait.Function)) verifyFunction(op, symbols);
    else {
      checkKnown(op.attributes, [SEMANTICS, UNDER_CONSTRUCTION], "a module");
      if (op.attributes.has(SEMANTICS)) verifyModule(op);
    }
  },
  verifyReferences(op, symbols) {
    if (op.parent === symbols.module || !symbols.module.attributes.has(SEMANTICS)) return;
    for (const name of referencedSymbols(op)) {
      const fn = symbols.function(name);
      if (fn && exportedNames(fn).length)
        invalid(`refers to @${name}, but an exported function is for outside callers only`);
    }
  },
});

export const global_tensor = defineOp("tf_saved_model.global_tensor", {
  attributes: { sym_name: attr.string, value: attr.any.optional, type: attr.type, is_mutable: attr.flag },
  results: 0,
  traits: Trait.Symbol,
  verify({ value, type, is_mutable }, op) {
    exportedNames(op);
    if (type.kind !== "tensor") invalid(`needs a tensor type, not ${type.text}`);
    if (!is_mutable && !isStatic(type.shape)) invalid(`is not mutable, so ${type.text} must be static`);
    const held = value && "type" in value ? value.type : undefined;
    if (held && !compatibleShapes(shapeOf(held), type.shape)) invalid(`is a ${type.text}, but holds a ${held.text}`);
  },
  effects: () => "unknown",
});

export const session_initializer = defineOp("tf_saved_model.session_initializer", {
  attributes: { initializers: attr.symbols },
  results: 0,
  verify({ initializers }, _, symbols) {
    for (const name of initializers) {
      const fn = calleeNamed(symbols, name, "names");
      if (signatureOf(fn).results.length) invalid(`names @${name}, but an initializer cannot return values`);
      const { length } = exportedNames(fn);
      if (length !== 1) invalid(`names @${name}, which must have one exported name, not ${length}`);
    }
  },
  effects: () => "unknown",
});

const asset = defineOp("tf_saved_model.asset", {
  attributes: { sym_name: attr.string, filename: attr.string },
  results: 0,
  traits: Trait.Symbol,
  effects: () => "unknown",
});

function checkKnown({ entries }: DictionaryAttr, known: readonly string[], place: string): void {
  const other = entries.find(([name]) => name.startsWith(PREFIX) && !known.includes(name));
  if (other) invalid(`has '${other[0]}', which means nothing on ${place}`);
}

function exportedNames({ attributes, parent }: Operation): readonly string[] {
  const names = attributes.get(EXPORTED_NAMES);
  if (!names) return [];
  if (!parent?.attributes.has(SEMANTICS)) invalid(`is exported, so its module needs '${SEMANTICS}'`);
  return attr.strings.decode(names) ?? invalid(`needs an array of strings as '${EXPORTED_NAMES}'`);
}

function verifyModule(module: Operation): void {
  const taken = new Set<string>();
  const claim = (what: string): void => {
    if (taken.has(what)) invalid(`repeats ${what}`);
    taken.add(what);
  };
  const ops = module.regions[0].blocks[0]?.ops() ?? [];
  for (const op of ops) {
    blaming(op, () => {
      const names = exportedNames(op);
      for (const name of names) claim(`the exported name "${name}"`);
      if (session_initializer.is(op)) claim("the module's session initializer");
      if (!op.has(Trait.Function)) return;
      if (isPublic(op) !== names.length > 0) {
        invalid(names.length ? "is exported, so it must be public" : "is not exported, so it must be private");
      }
      const kind = op.attributes.string(INITIALIZER_TYPE);
      if (kind !== undefined) claim(`the initializer type "${kind}"`);
    });
  }
}

function verifyFunction(fn: Operation, symbols: SymbolTable): void {
  checkKnown(fn.attributes, [EXPORTED_NAMES, INITIALIZER_TYPE], "a function");
  const kind = fn.attributes.get(INITIALIZER_TYPE);
  if (kind && !attr.oneOf("restore_op", "init_op").decode(kind)) {
    invalid(`needs "restore_op" or "init_op" as '${INITIALIZER_TYPE}', not ${kind.text}`);
  }
  const [args, results] = [signatureAttributes(fn, "arg_attrs"), signatureAttributes(fn, "res_attrs")];
  for (const attributes of args) checkKnown(attributes, [INDEX_PATH, BOUND_INPUT], "an argument");
  for (const attributes of results) checkKnown(attributes, [INDEX_PATH], "a result");
  for (const attributes of [...args, ...results]) checkIndexPath(attributes.get(INDEX_PATH));
  if (exportedNames(fn).length) {
    verifyInputs(fn, args, symbols);
    const bare = results.findIndex((attributes) => !attributes.has(INDEX_PATH));
    if (bare >= 0) invalid(`is exported, so result #${bare} needs '${INDEX_PATH}'`);
  } else if (
    fn.parent?.attributes.has(SEMANTICS) &&
    [...args, ...results].some((it) => it.has(INDEX_PATH) || it.has(BOUND_INPUT))
  ) {
    invalid("is not exported, so its arguments and results cannot have index paths or bindings");
  }
}

function checkIndexPath(path: Attribute | undefined): void {
  const isStep = (it: Attribute): boolean => it.kind === "string" || (it.kind === "integer" && it.type === i64);
  if (path && !(path.kind === "array" && path.elements.every(isStep))) {
    invalid(`needs an array of strings and 64-bit integers as '${INDEX_PATH}', not ${path.text}`);
  }
}

/** The caller's inputs come first, and then those that are bound to the module's variables and assets. */
function verifyInputs(fn: Operation, args: readonly DictionaryAttr[], symbols: SymbolTable): void {
  const { inputs } = signatureOf(fn);
  const isFinished = !fn.parent?.attributes.has(UNDER_CONSTRUCTION);
  const bound = new Set<string>();
  args.forEach((attributes, i) => {
    const binding = attributes.get(BOUND_INPUT);
    if (binding) {
      const name = attr.symbol.decode(binding) ?? invalid(`needs a symbol as '${BOUND_INPUT}', not ${binding.text}`);
      if (bound.has(name) && isFinished) invalid(`binds @${name} to two arguments`);
      bound.add(name);
      const type = boundType(symbols.lookup(name)) ?? invalid(`binds @${name}, which is no global tensor or asset`);
      if (inputs[i] !== type) invalid(`binds @${name} as ${inputs[i].text}, but it is a ${type.text}`);
    } else if (attributes.has(INDEX_PATH)) {
      if (bound.size) invalid(`has argument #${i}, which has an index path, after a bound input`);
    } else if (!attributes.has("tf.resource_name") || isFinished) {
      invalid(`is exported, so argument #${i} needs '${INDEX_PATH}' or '${BOUND_INPUT}'`);
    }
  });
}

function boundType(op: Operation | undefined): Type | undefined {
  if (asset.is(op)) return tensorType([], stringType);
  const type = global_tensor.is(op) ? op?.attributes.get("type") : undefined;
  return type?.kind === "type" ? tensorType([], resourceOf(type.value)) : undefined;
}
