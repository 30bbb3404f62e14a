import { tf, tf_saved_model } from "@passmill/dialects";
import {
  type Attribute,
  type CallGraph,
  calleesOf,
  elementSize,
  hasBody,
  INLINE_BYTES,
  invalid,
  type Operation,
  Rewriter,
  signatureAttributes,
  unsupported,
  type Value,
} from "@passmill/ir";
import { isCall } from "../analysis/flow.ts";
import { eraseArguments } from "../calls/signatures.ts";
import { modulePass, option } from "../manager/pass.ts";
import type { Program } from "../manager/program.ts";
import { boundSymbol, SAFETENSORS_TYPES } from "./convention.ts";

const { global_tensor } = tf_saved_model;

export const freezeGlobalTensors = modulePass({
  name: "tf-saved-model-freeze-global-tensors",
  summary: "Replaces the reads of a SavedModel's immutable variables by constants.",
  options: {
    "allow-mutable-tensors": option.flag("leave mutable variables, in place of failing"),
    "only-read": option.flag(
      "freeze exactly the variables that exported functions read directly, and leave the others",
    ),
    "keep-weights": option.flag(
      "with only-read, leave the variables that can be arguments, but for small integer ones",
    ),
  },
  splits: (options) => options["only-read"],
  run(program, options) {
    if (program.team.member > 0) return;
    const bindings = new Map<string | undefined, Value[]>();
    for (const fn of program.ownFunctions().filter((it) => it.attributes.has("arg_attrs"))) {
      signatureAttributes(fn, "arg_attrs").forEach((attributes, i) => {
        const name = boundSymbol(attributes);
        if (name !== undefined) bindings.set(name, [...(bindings.get(name) ?? []), fn.body.arguments[i]]);
      });
    }
    const freezer = new Freezer(program);
    for (const variable of program.module.body.ops().filter((op) => global_tensor.is(op))) {
      const { sym_name, value, is_mutable } = global_tensor.view(variable);
      const handles = bindings.get(sym_name) ?? [];
      const isOnlyRead = handles.every(({ users }) => users.every((user) => tf.ReadVariableOp.is(user)));
      if (options["only-read"] ? !isOnlyRead : is_mutable && options["allow-mutable-tensors"]) continue;
      if (options["keep-weights"] && isWeight(value) && handles.some(({ useCount }) => useCount)) continue;
      program.attempt(options["only-read"] || is_mutable ? variable : program.module, () => {
        if (!options["only-read"] && is_mutable) invalid("is mutable, so it cannot be frozen");
        if (!options["only-read"] && !handles.length)
          invalid(`has a variable @${sym_name} that no function is bound to`);
        for (const handle of handles) freezer.freeze(handle, handle.useCount ? (value ?? noSavedValue()) : undefined);
        program.symbols.erase(variable);
        program.count("frozen");
      });
    }
    if (!program.hasErrors) freezer.dropHandles();
  },
});

/** A small tensor of integers may be a size, an axis or a flag, which lowerings need as a constant. */
function isWeight(value: Attribute | undefined): boolean {
  if (value?.kind !== "dense" || !SAFETENSORS_TYPES[value.element.text]) return false;
  return value.element.kind !== "integer" || value.count * elementSize(value.element) > INLINE_BYTES;
}

export function noSavedValue(): never {
  return unsupported("no-saved-value", "is a variable with no saved value", "Export the model with its variables.");
}

class Freezer {
  private readonly rewriter = new Rewriter();
  /** The places of the frozen handles among each function's arguments, and each call's operands. */
  private readonly frozen = new Map<Operation, Set<number>>();
  private callers: CallGraph | undefined;

  constructor(private readonly program: Program) {}

  freeze(bound: Value, value: Attribute | undefined): void {
    const handles = new Set([bound]);
    for (const handle of handles) {
      this.note(handle.block?.parent, handle.index);
      for (const user of [...handle.users]) {
        this.program.attempt(user, () => {
          if (value && tf.ReadVariableOp.is(user)) {
            const constant = this.rewriter.before(user).value(tf.Const, { value });
            this.rewriter.replace(user, [this.rewriter.cast("tf", constant, user.result.type)]);
            return;
          }
          const callee = this.onlyCallee(user);
          user.operands.forEach((operand, i) => {
            if (operand !== handle) return;
            this.note(user, i);
            handles.add(callee.body.arguments[i]);
          });
        });
      }
    }
  }

  dropHandles(): void {
    for (const [op, places] of this.frozen)
      if (!op.regions.length) op.setOperands(op.operands.filter((_, i) => !places.has(i)));
    for (const [op, places] of this.frozen) if (op.regions.length) eraseArguments(op, places);
  }

  /** A callee with other callers may be given other variables by them. */
  private onlyCallee(user: Operation): Operation {
    const [name] = isCall(user) ? calleesOf(user) : [];
    const callee = name === undefined ? undefined : this.program.symbols.function(name);
    this.callers ??= this.program.callGraph();
    if (callee && hasBody(callee) && this.callers.callers(name).length === 1) return callee;
    const remedy =
      "Run tf-guarantee-all-funcs-one-use or tf-resource-op-lifting first, or mark the variable as mutable.";
    return unsupported("variable-use", "uses an immutable variable in a way that is not a read", remedy);
  }

  private note(op: Operation | undefined, place: number): void {
    if (op) this.frozen.set(op, (this.frozen.get(op) ?? new Set<number>()).add(place));
  }
}
