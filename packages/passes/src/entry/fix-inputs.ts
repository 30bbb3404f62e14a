import { tf } from "@passmill/dialects";
import {
  attributeFromText,
  type DenseAttr,
  DiagnosticError,
  DYNAMIC,
  functionType,
  hasBody,
  isStatic,
  meetTypes,
  type Operation,
  Rewriter,
  type Shape,
  setSignature,
  setSignatureAttributes,
  signatureAttributes,
  signatureOf,
  stringAttr,
  tensorType,
  typesOf,
  type Value,
} from "@passmill/ir";
import { eraseArguments } from "../calls/signatures.ts";
import { modulePass, option } from "../manager/pass.ts";
import type { Program } from "../manager/program.ts";
import { hasLooseTypes } from "../simplify/typed-rewriter.ts";
import { ENTRY, inputNames, TENSOR } from "./convention.ts";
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
    for (const { name, shape } of parseInputs(options.inputs)) fixShape(inputNamed(fn, name), name, shape, rewriter);
    const bound = new Set<number>();
    for (const binding of parseBindings(options.bind)) {
      const input = inputNamed(fn, binding.name);
      if (bound.has(input.index)) badOption(`--bind gives the input '${binding.name}' two values`, "Give it one.");
      const constant = tf.constant(rewriter.atStart(fn.body), constantFor(input, binding));
      input.replaceUsesWith(rewriter.cast("tf", constant, input.type));
      bound.add(input.index);
    }
    declareInputs(fn);
    if (bound.size) keepPositionalNames(fn);
    eraseArguments(fn, bound);
  },
});

/** For TensorFlow's spelling of the shapes of all of @main's arguments, as in `1,?,3::4`, where the second is a scalar. */
export function fixArgumentShapes(program: Program, spelled: string): void {
  const fn = program.symbols.function(ENTRY);
  if (!fn || !hasBody(fn)) return;
  const shapes = spelled.split(":");
  if (
    shapes.length !== fn.body.arguments.length ||
    !shapes.every((it) => /^((\d{1,15}|\?)(,(\d{1,15}|\?))*)?$/.test(it))
  ) {
    badOption(`'${spelled}' is not a shape for each argument of @${ENTRY}`, "Write one for each, as in 1,?,3::4.");
  }
  const rewriter = new Rewriter().atStart(fn.body);
  rewriter.location = fn.location;
  for (const input of fn.body.arguments) {
    const shape = (shapes[input.index].match(/[^,]+/g) ?? []).map((size) => (size === "?" ? DYNAMIC : Number(size)));
    const cast = fixShape(input, `#${input.index}`, shape, rewriter);
    cast?.replaceUsesWith(input, hasLooseTypes);
    if (cast?.op?.isUnused) rewriter.erase(cast.op);
  }
  declareInputs(fn);
}

/** Returns the cast that stands for the input now, if its type has changed. */
function fixShape(input: Value, name: string, shape: Shape | undefined, rewriter: Rewriter): Value | undefined {
  const declared = input.type;
  const type = meetTypes(declared, tensorType(shape, input.element));
  if (!type)
    badOption(
      `the input '${name}' is a ${declared.text}, so it cannot have the shape [${shape}]`,
      "Give only sizes that it leaves unknown.",
    );
  if (type === declared) return undefined;
  input.setType(type);
  // Its users may need the type that they were declared with. Shape inference takes the cast away again.
  const cast = rewriter.cast("tf", input, declared);
  input.replaceUsesWith(cast, (user) => user !== cast.op);
  return cast;
}

function declareInputs(fn: Operation): void {
  setSignature(fn, functionType(typesOf(fn.body.arguments), signatureOf(fn).results));
}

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
