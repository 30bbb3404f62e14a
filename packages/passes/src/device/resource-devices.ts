/** Spreads the device of each resource to the places where its handle goes. */

import { tf } from "@passmill/dialects";
import {
  calleesOf,
  hasBody,
  invalid,
  type Operation,
  setSignatureAttributes,
  signatureAttributes,
  stringAttr,
  type Value,
} from "@passmill/ir";
import { Aliases, type Origin } from "../analysis/aliases.ts";
import { summarizeEffects } from "../analysis/effects.ts";
import { passedOperands } from "../analysis/flow.ts";
import { modulePass } from "../manager/pass.ts";
import type { Program } from "../manager/program.ts";

const ARGUMENT_DEVICE = "tf.device";

export const resourceDeviceInference = modulePass({
  name: "tf-resource-device-inference",
  summary: "Gives the device of each resource to the identities of its handle and to the arguments that receive it.",
  options: {},
  run(program) {
    const summaries = summarizeEffects(program);
    const callersFirst = program.callGraph().components().flat().reverse();
    // A function comes up again only when one of its arguments has gained a device.
    const pending = new Set(callersFirst.flatMap((name) => program.symbols.function(name) ?? []));
    for (const fn of pending) {
      pending.delete(fn);
      if (hasBody(fn)) spreadDevices(fn, new Aliases(fn, summaries), program, pending);
      if (program.hasErrors) return;
    }
  },
});

function spreadDevices(fn: Operation, aliases: Aliases, program: Program, pending: Set<Operation>): void {
  const devices = new Map<Origin | undefined, string>();
  const originOf = (value: Value) => (tf.isResource(value.type) ? aliases.originOf(value) : undefined);
  const record = (handle: Value, device: string | undefined): void => {
    const origin = originOf(handle);
    if (!origin || !device) return;
    const known = devices.get(origin) ?? device;
    if (known !== device) invalid(`places a resource on "${device}" that is on "${known}" already`);
    devices.set(origin, device);
  };
  program.attempt(fn, () => {
    const lists = signatureAttributes(fn, "arg_attrs");
    for (const argument of fn.body.arguments) record(argument, lists[argument.index].string(ARGUMENT_DEVICE));
  });
  fn.walk((op) => {
    if (tf.VarHandleOp.is(op)) program.attempt(op, () => record(op.result, op.attributes.string("device")));
  });
  if (!devices.size) return;
  fn.walk((op) => {
    const device = tf.Identity.is(op) && !op.attributes.string("device") && devices.get(originOf(op.result));
    if (device) op.setAttribute("device", stringAttr(device));
    for (const name of calleesOf(op)) {
      const passed = passedOperands(op).map((operand) => devices.get(originOf(operand)));
      const callee = program.symbols.function(name);
      program.attempt(op, () => {
        if (callee && placeArguments(callee, name, passed)) pending.add(callee);
      });
    }
  });
}

/** Says whether any argument gained a device. */
function placeArguments(callee: Operation, name: string, devices: readonly (string | undefined)[]): boolean {
  const old = signatureAttributes(callee, "arg_attrs");
  const lists = old.map((list, i) => {
    const [known, device] = [list.string(ARGUMENT_DEVICE), devices[i]];
    if (!device || known === device) return list;
    if (known) invalid(`passes a resource on "${device}" as argument ${i} of @${name}, which is on "${known}"`);
    return list.with(ARGUMENT_DEVICE, stringAttr(device));
  });
  if (lists.every((list, i) => list === old[i])) return false;
  setSignatureAttributes(callee, "arg_attrs", lists);
  return true;
}
