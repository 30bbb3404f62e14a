import { tf } from "@passmill/dialects";
import {
  attributeFromText,
  type DenseAttr,
  DiagnosticError,
  functionType,
  isStatic,
  meetTypes,
  type Operation,
  Rewriter,
  setSignature,
  setSignatureAttributes,
  signatureAttributes,
  signatureOf,
  stringAttr,
  tensorType,
  typesOf,
  type Value,
} from "@passmill/ir";
import { modulePass, option } from "../manager/pass.ts";
import { ENTRY, eraseArguments, inputNames, TENSOR } from "./convention.ts";
import { type Binding, badOption, parseBindings, parseInputs } from "./input-specs.ts";

export const fixInputs = modulePass({
  name: "passmill-fix-inputs",
  summary: "Gives inputs of @main a more exact shape, or a constant value.",
  options: { inputs: option.text("as --inputs"), bind: option.text("as --bind") },
  splits: () => true,
  run(program, options) {
    const fn = program.symbols.function(ENTRY);
    if (!fn || program.team.member > 0) return;
    const rewriter = new Rewriter().atStart(fn.body);
    rewriter.location = fn.location;
    for (const { name, shape } of parseInputs(options.inputs)) {
      const input = inputNamed(fn, name);
      const declared = input.type;
      const type = meetTypes(declared, tensorType(shape, input.element));
      if (!type)
        badOption(
          `the input '${name}' is a ${declared.text}, so it cannot have the shape [${shape}]`,
          "Give only sizes that it leaves unknown.",
        );
      if (type === declared) continue;
      input.setType(type);
      // Its users may need the type that they were declared with. Shape inference takes the cast away again.
      const cast = rewriter.cast("tf", input, declared);
      input.replaceUsesWith(cast, (user) => user !== cast.op);
    }
    const bound = new Set<number>();
    for (const binding of parseBindings(options.bind)) {
      const input = inputNamed(fn, binding.name);
      if (bound.has(input.index)) badOption(`--bind gives the input '${binding.name}' two values`, "Give it one.");
      const constant = tf.constant(rewriter.atStart(fn.body), constantFor(input, binding));
      input.replaceUsesWith(rewriter.cast("tf", constant, input.type));
      bound.add(input.index);
    }
    setSignature(fn, functionType(typesOf(fn.body.arguments), signatureOf(fn).results));
    if (bound.size) keepPositionalNames(fn);
    eraseArguments(fn, bound);
  },
});

/** A remedy must call an input what the user does, though the arguments before it are gone. */
function keepPositionalNames(fn: Operation): void {
  const named = signatureAttributes(fn, "arg_attrs").map((list, i) => {
    const names = inputNames(list, i);
    return names.length === 1 ? list.with(TENSOR, stringAttr(names[0])) : list;
  });
  setSignatureAttributes(fn, "arg_attrs", named);
}

function inputNamed(fn: Operation, name: string): Value {
  const names = signatureAttributes(fn, "arg_attrs").map(inputNames);
  const exact = names.findIndex(([first]) => first === name);
  const index =
    exact >= 0
      ? exact
      : names.findIndex((list) => list.some((it) => [it, `${it}:0`].includes(name) || it === `${name}:0`));
  if (index >= 0) return fn.body.arguments[index];
  return badOption(
    `the model has no input '${name}'`,
    `Its inputs are: ${names.flatMap((list) => list.slice(0, 1)).join(", ") || "none"}.`,
  );
}

/** One number fills an input whose shape is known. */
function constantFor({ type, shape, element }: Value, { name, value }: Binding): DenseAttr {
  const spelled = value.toLowerCase();
  const sizes: number[] = [];
  try {
    for (let level: unknown = JSON.parse(spelled); Array.isArray(level); level = level[0]) sizes.push(level.length);
    const own = tensorType(!sizes.length && isStatic(shape) ? shape : sizes, element);
    // MLIR's floats need their point.
    const literal = element.kind === "float" ? spelled.replace(/(?<![\d.e+])(?<!e-)(\d+)(?![\d.])/g, "$1.") : spelled;
    const constant = attributeFromText(`dense<${literal}> : ${own.text}`);
    if (constant.kind === "dense" && meetTypes(own, type)) return constant;
  } catch (error) {
    if (!(error instanceof SyntaxError || error instanceof DiagnosticError)) throw error;
  }
  return badOption(
    `${value} is not a value for the input '${name}', which is a ${type.text}`,
    "Write a number, true or false, or lists such as [[1,2],[3,4]].",
  );
}
