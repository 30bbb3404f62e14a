import { tf, tf_saved_model } from "@passmill/dialects";
import {
  type DictionaryAttr,
  integerAttr,
  invalid,
  meetTypes,
  NO_ATTRIBUTES,
  type Operation,
  Rewriter,
  setSignatureAttributes,
  signatureAttributes,
  stringAttr,
  type Type,
  unsupported,
  updateSignature,
  type Value,
} from "@passmill/ir";
import { filterAttributes } from "../calls/signatures.ts";
import { liftVariables } from "../carry/variables/lifting.ts";
import { modulePass, option } from "../manager/pass.ts";
import type { Program } from "../manager/program.ts";
import {
  ALIASING_OUTPUT,
  boundSymbol,
  ENTRY,
  INITIAL_VALUE,
  isSavedModelAttribute,
  RESOURCE_NAME,
} from "./convention.ts";
import { noSavedValue } from "./freeze.ts";

export const promoteResourcesToArgs = modulePass({
  name: "tf-promote-resources-to-args",
  summary: "Turns the variables that @main reads and writes into its arguments and results.",
  options: {
    saved: option.flag(
      "every variable is an argument, a SavedModel's carry their saved values, and the module stops being one",
    ),
    functions: option.text("without `saved`, the functions to do this to, with commas between", ENTRY),
  },
  splits: ({ saved }) => saved,
  run(program, { saved, functions }) {
    if (program.team.member > 0) return;
    for (const name of saved ? [ENTRY] : functions.split(",")) {
      const fn = program.symbols.function(name);
      if (!fn) continue;
      if (!saved && fn.regions[0].blocks.length === 1) liftVariables(program, "everywhere", fn);
      if (!saved && program.hasErrors) return;
      program.attempt(fn, () => program.work(fn, () => promote(fn, program, saved)));
    }
    const entry = program.symbols.function(ENTRY);
    if (entry && saved && !program.hasErrors) dropSavedModel(entry, program);
  },
});

function dropSavedModel(entry: Operation, { module, symbols }: Program): void {
  filterAttributes(entry, (name) => !isSavedModelAttribute(name));
  module.setAttributes(module.attributes.filter((name) => !isSavedModelAttribute(name)));
  for (const op of module.body.ops()) if (op.definition.dialect === "tf_saved_model") symbols.erase(op);
}

interface Variable {
  readonly argument: Value;
  readonly type: Type;
  /** Whether it was a VarHandleOp, and so is an argument only if its first value is needed. */
  readonly isAdded: boolean;
  attributes: DictionaryAttr;
  isRead: boolean;
  written: Value | undefined;
}

function promote(fn: Operation, program: Program, saved: boolean): void {
  const { blocks } = fn.regions[0];
  if (blocks.length !== 1) invalid(`needs one block, but has ${blocks.length}`);
  const { body } = fn;
  const [inputs, outputs] = [signatureAttributes(fn, "arg_attrs"), signatureAttributes(fn, "res_attrs")];
  const declared = body.arguments.length;
  addArgumentsForHandles(fn, inputs, program, saved);
  const variables = new Map<Value, Variable>();
  for (const argument of body.arguments) {
    const { index, users } = argument;
    if (!tf.isResource(argument.type)) continue;
    const others = users.filter(
      (user) => user.block !== body || !(tf.ReadVariableOp.is(user) || tf.AssignVariableOp.is(user)),
    );
    if (others.length) {
      const names = [...new Set(others.map(({ name }) => name))].join(", ");
      unsupported(
        "variable-use",
        `passes the resource in argument ${index} to ${names}`,
        "Only variables that are read and assigned can be compiled.",
      );
    }
    if (!saved && boundSymbol(inputs[index]) !== undefined) {
      const cause = `has argument ${index} bound to a variable of its SavedModel, which must stay a resource`;
      unsupported("variable-use", cause, "Use the pass's option `saved`, or freeze the variables first.");
    }
    const type = tf.subtypeOf(argument.type) ?? invalid(`does not say what the resource in argument ${index} holds`);
    const attributes = saved ? withSavedValue(inputs[index], program) : inputs[index];
    variables.set(argument, {
      argument,
      type,
      isAdded: index >= declared,
      attributes,
      isRead: false,
      written: undefined,
    });
  }
  if (!variables.size || program.hasErrors) return;
  for (const { argument, type } of variables.values()) argument.setType(type);
  forwardValues(fn, variables, program, saved);

  const { terminator } = body;
  const results = [...terminator.operands];
  const dropped = new Set<number>();
  for (const { argument, isAdded, attributes, isRead, written } of variables.values()) {
    const isKept = isRead || !isAdded || (saved && written !== undefined);
    if (!isKept) dropped.add(argument.index);
    inputs[argument.index] = written ? attributes.with(ALIASING_OUTPUT, integerAttr(results.length)) : attributes;
    if (!written) continue;
    results.push(written);
    outputs.push(isKept && !saved ? NO_ATTRIBUTES : attributes.filter((name) => name === RESOURCE_NAME));
    program.count("written");
  }
  terminator.setOperands(results);
  body.eraseArguments(({ index }) => dropped.has(index));
  updateSignature(fn);
  setSignatureAttributes(
    fn,
    "arg_attrs",
    inputs.filter((_, i) => !dropped.has(i)),
  );
  setSignatureAttributes(fn, "res_attrs", outputs);
}

/** One argument for each name that VarHandleOps ask for. */
function addArgumentsForHandles(fn: Operation, inputs: DictionaryAttr[], program: Program, saved: boolean): void {
  const byName = new Map<string, Value>();
  for (const op of fn.body.ops()) {
    const handle = tf.VarHandleOp.match(op);
    if (!handle || op.attributes.get("_is_initialized")?.text === "false") continue;
    const { container, shared_name } = handle;
    const name = container ? `${container}/${shared_name}` : shared_name;
    program.attempt(op, () => {
      let argument = name ? byName.get(name) : undefined;
      if (!argument) {
        argument = fn.body.addArgument(op.result.type);
        inputs.push(NO_ATTRIBUTES.with(RESOURCE_NAME, stringAttr(name)));
        byName.set(name, argument);
        if (saved && op.result.useCount) {
          const message = `the variable '${name}' has no saved value, so the caller must pass one as an argument of @${ENTRY}`;
          program.report({ severity: "warning", code: "no-saved-value", message, location: op.location, op: op.name });
        }
      }
      new Rewriter().replace(op, [argument]);
    });
  }
}

function withSavedValue(attributes: DictionaryAttr, program: Program): DictionaryAttr {
  const name = boundSymbol(attributes);
  if (name === undefined) return attributes;
  const value = tf_saved_model.global_tensor.match(program.symbols.lookup(name))?.value ?? noSavedValue();
  return attributes.with(RESOURCE_NAME, stringAttr(name)).with(INITIAL_VALUE, value);
}

/** Gives each read the value that was last assigned, or else the argument. */
function forwardValues(fn: Operation, variables: ReadonlyMap<Value, Variable>, program: Program, saved: boolean): void {
  const rewriter = new Rewriter();
  for (const op of fn.body.ops()) {
    const variable = variables.get(op.operands[0]);
    if (!variable) continue;
    const { argument, type, written } = variable;
    if (tf.AssignVariableOp.is(op)) {
      variable.written = op.operands[1];
      // The result is fed back as the argument, so the two must agree.
      if (saved && !meetTypes(variable.written.type, type)) {
        const cause = `assigns a ${variable.written.type.text} to a variable of ${type.text}`;
        program.attempt(op, () => unsupported("data-dependent-shape", cause, "Keep each variable's shape fixed."));
      }
      rewriter.erase(op);
    } else if (tf.ReadVariableOp.is(op)) {
      variable.isRead ||= !written;
      const value = written ?? argument;
      rewriter.before(op).replace(op, [rewriter.cast("tf", value, op.result.type)]);
    }
  }
}
