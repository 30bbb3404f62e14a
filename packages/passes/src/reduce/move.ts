/** A move is a kind of edit. The edits of one trial go through one `Surgery`. */

import { tf } from "@passmill/dialects";
import {
  enclosing,
  type Operation,
  scalarCodec,
  setSignatureAttributes,
  signatureAttributes,
  signatureOf,
  Trait,
  updateSignature,
  type Value,
} from "@passmill/ir";
import { isEntry, type StandIn } from "./stand-ins.ts";

export type Edit = (surgery: Surgery) => void;

/**
 * The edits of one kind that a module allows, in its order. Any run of them may be made, from the last to the first.
 * They need not leave valid IR. `culprits` are the ops that descend from the one that the error is at.
 */
export type Move = (module: Operation, culprits: readonly Operation[]) => Edit[];

/** It puts the signatures right once, at the end, which keeps a batch of edits linear. */
export class Surgery {
  private readonly orphans = new Set<Value>();
  private readonly functions = new Set<Operation>();
  private readonly inputs = new Set<Value>();

  /** Erases the op. Where no value stands in for a result, such as for a control token, its users do without. */
  remove(op: Operation, standIn: StandIn): void {
    const fn = enclosing(op.parent, Trait.Function);
    for (const result of op.results) {
      if (!result.useCount) continue;
      const isOutput = fn && isEntry(fn) && result.users.every((user) => user === fn.body.last);
      const value = fn && !isOutput ? standIn(result, op, fn) : undefined;
      if (value) result.replaceUsesWith(value);
      else for (const user of [...result.users]) user.setOperands(user.operands.filter((it) => it !== result));
    }
    if (fn && isEntry(fn)) this.functions.add(fn);
    this.spare(op.operands);
    op.walk(({ operands }) => this.spare(operands));
    op.erase();
  }

  /** These become outputs if nothing else uses them, or the compiler would drop their ops before it fails on them. */
  spare(values: readonly Value[]): void {
    for (const value of values) this.orphans.add(value);
  }

  dropOperand(op: Operation, index: number): void {
    op.setOperands(op.operands.toSpliced(index, 1));
    if (op.has(Trait.Terminator) && op.parent?.has(Trait.Function)) this.functions.add(op.parent);
  }

  /** Of a function or a region. It must be unused by the end. */
  dropInput(owner: Operation, input: Value): void {
    if (owner.has(Trait.Function)) {
      this.functions.add(owner);
      this.inputs.add(input);
    } else input.argumentOf?.eraseArguments((it) => it === input);
  }

  finish(): void {
    const outputs = new Map<Operation, Value[]>([...this.functions].map((fn) => [fn, []]));
    for (const value of this.orphans) {
      const { op, useCount, type, element } = value;
      const isData = type.kind === "tensor" && (scalarCodec(element) || element === tf.stringType);
      if (op?.parent && isEntry(op.parent) && !useCount && isData && !op.has(Trait.Constant))
        outputs.get(op.parent)?.push(value);
    }
    for (const [fn, values] of outputs) {
      const { body } = fn;
      const results = signatureOf(fn).results.length;
      body.terminator.setOperands([...body.terminator.operands, ...values]);
      updateSignature(fn);
      const kept = signatureAttributes(fn, "arg_attrs").filter((_, i) => !this.inputs.has(body.arguments[i]));
      body.eraseArguments((input) => this.inputs.has(input));
      updateSignature(fn);
      setSignatureAttributes(fn, "arg_attrs", kept);
      if (results !== body.terminator.operands.length) fn.setAttribute("res_attrs", undefined);
    }
  }
}
