/** The quant dialect, and TensorFlow's fork of it. Their types, and their ops but `region`, are carried along. */

import { attr, defineDialect, defineOp, elementOf, invalid, Trait, type Type, typesOf, type Value } from "@passmill/ir";
import { checkConsistent } from "./type-checks.ts";

/** A spec is the value's element type, or a quantized type that expresses that type. */
function fits(spec: Type, { type }: Value): boolean {
  const element = elementOf(type);
  if (spec.kind === "tensor" || spec.kind === "vector") return false;
  const expressed = /^!quant\.(?:uniform|any)<\s*\w+(?:<[^>]*>)?\s*:\s*(\w+)|^!quant\.calibrated<\s*(\w+)/.exec(
    spec.text,
  );
  return expressed ? (expressed[1] ?? expressed[2]) === element.text : spec === element;
}

function checkSpecs(what: string, specs: readonly Type[], values: readonly Value[]): void {
  if (specs.length !== values.length) invalid(`has ${values.length} ${what}, but ${specs.length} specs for them`);
  specs.forEach((spec, i) => {
    if (!fits(spec, values[i])) invalid(`has the spec ${spec.text} for a ${values[i].type.text}`);
  });
}

function defineQuantDialect(dialect: string): void {
  defineDialect({ name: dialect, allowsUnknownOps: true });
  const terminator = defineOp(`${dialect}.return`, { operands: ["...values"], results: 0, traits: Trait.Terminator });
  defineOp(`${dialect}.region`, {
    operands: ["...inputs"],
    attributes: { input_specs: attr.types, output_specs: attr.types, logical_kernel: attr.string },
    results: "variadic",
    regions: 1,
    traits: Trait.SingleBlock | Trait.Isolated,
    verify({ inputs, input_specs, output_specs }, op) {
      if (!terminator.is(op.body.last)) invalid(`must end in '${terminator.name}'`);
      checkSpecs("operands", input_specs, inputs);
      checkSpecs("results", output_specs, op.results);
      checkConsistent("operands", typesOf(inputs), "its region takes", typesOf(op.body.arguments));
      checkConsistent("results", typesOf(op.results), "its region gives", typesOf(op.body.terminator.operands));
    },
  });
}

defineQuantDialect("quant");
defineQuantDialect("quantfork");
