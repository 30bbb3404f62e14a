// Breaks the types of small valid modules, and compiles what still parses.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import {
  DiagnosticError,
  functionType,
  hasBody,
  isPublic,
  parseModule,
  symbolName,
  Trait,
  typeAttr,
  typeFromText,
  typesOf,
  verify,
} from "@passmill/ir";
import fc from "fast-check";
import { compilePipeline, Program, runPipeline } from "../src/index.ts";
import { leftInvalid } from "../src/manager/pass-manager.ts";
import { FIXTURE_ROOT, FIXTURES } from "./fixture-files.js";

export const MODULES = FIXTURES.flatMap((name) =>
  readFileSync(join(FIXTURE_ROOT, name), "utf8").split("// -----"),
).filter((text) => text.includes('"tf.'));

const TYPES = [
  ...[
    "f32",
    "i32",
    "i1",
    "3xf32",
    "2xi32",
    "0xi64",
    "?xf32",
    "*xf32",
    "*xi32",
    "2x3xi32",
    "?x?x?x?xf32",
    "2xcomplex<f32>",
  ],
  ...["!tf_type.string", "!tf_type.resource", "!tf_type.variant", "2x!tf_type.resource<tensor<f32>>"],
  ...["!tf_type.resource<tensor<2xi32>>", "!tf_type.resource<tensor<f32>>", "!tf_type.variant<tensor<2xi32>>"],
].map((it) => `tensor<${it}>`);

export const mutation = fc.noBias(fc.record({ entry: fc.nat(), kind: fc.nat(3), where: fc.nat(), what: fc.nat() }));

/** Changes the module in place, since text would spell one value's type in several places. */
function mutate(module, { kind, where, what }) {
  const [ops, pick] = [[], (items, at) => items[at % items.length]];
  module.walk((op) => ops.push(op));
  const values = ops.flatMap((op) => [...op.results, ...op.regions.flatMap((it) => it.blocks[0]?.arguments ?? [])]);
  const users = ops.filter(({ operands }) => operands.length);
  if (!users.length) return;
  const [user, value] = [pick(users, where), pick(values, where)];
  if (kind === 0) {
    const earlier = values.filter(({ op, block }) => block === user.block && (!op || op.isBefore(user)));
    if (earlier.length) user.setOperand((where >> 8) % user.operands.length, pick(earlier, what));
    return;
  }
  const [old, type] = [value.type, typeFromText(pick(TYPES, what))];
  for (const other of kind === 1 ? values.filter((it) => it.type === old) : [value]) other.setType(type);
  for (const fn of ops.filter((op) => op.has(Trait.Function) && hasBody(op))) {
    const { arguments: args, last } = fn.body;
    fn.setAttribute("function_type", typeAttr(functionType(typesOf(args), typesOf(last.operands))));
  }
}

/** The diagnostics of a compile, or undefined if the changed module does not get as far as the passes. */
export function compileMutated(text, change) {
  let module;
  try {
    module = parseModule(text, { allowUnregistered: true });
  } catch (error) {
    if (error instanceof DiagnosticError) return undefined;
    throw error;
  }
  const entries = module.body.ops().filter((op) => op.has(Trait.Function) && isPublic(op));
  if (!entries.length) return undefined;
  mutate(module, change);
  if (verify(module).length) return undefined;
  const program = new Program(module);
  const signature = symbolName(entries[change.entry % entries.length]);
  runPipeline(program, compilePipeline({ target: "stablehlo", signature }));
  return [...program.diagnostics, ...(program.hasErrors ? [] : verify(module).map((it) => leftInvalid("compile", it)))];
}
