/** Turns control flow in region form into its functional form, with a function for each region. */

import { func, tf } from "@passmill/dialects";
import {
  type Attribute,
  arrayAttr,
  type Block,
  boolAttr,
  type DictionaryAttr,
  dictionaryAttr,
  integerAttr,
  type OpDefinition,
  type Operation,
  Rewriter,
  type SymbolTable,
  symbolAttr,
  typesOf,
  unsupported,
  type Value,
} from "@passmill/ir";
import { forwards } from "../analysis/forwarding.ts";
import { capturesOf, outline } from "../calls/outlining.ts";
import { modulePass } from "../manager/pass.ts";

const CONVERTERS = new Map<OpDefinition, (op: Operation, symbols: SymbolTable) => void>([
  [tf.IfRegion, convertBranch],
  [tf.CaseRegion, convertBranch],
  [tf.WhileRegion, convertLoop],
  [tf.GeneratorDatasetRegion, convertGenerator],
]);

export const regionsToFunctional = modulePass({
  name: "tf-region-control-flow-to-functional",
  summary: "Turns control flow in region form into its functional form.",
  options: {},
  run(program) {
    const convertInside = (parent: Operation): void => {
      for (const op of parent.regions.flatMap(({ blocks }) => blocks.flatMap((block) => block.ops()))) {
        convertInside(op);
        const convert = CONVERTERS.get(op.definition);
        if (!convert) continue;
        if (program.attempt(op, () => convert(op, program.symbols))) program.count("converted");
      }
    };
    for (const fn of program.ownFunctions()) convertInside(fn);
  },
});

interface PlainCall {
  readonly callee: string;
  /** As they were before the region's casts. */
  readonly args: readonly Value[];
}

/** The call, if a block does nothing but cast its arguments, call, and yield the call's results. */
function plainCallOf(block: Block): PlainCall | undefined {
  const ops = block.ops().slice(0, -1);
  const call = ops.pop();
  const view = func.call.match(call);
  if (
    !call ||
    !view ||
    !same(call.results, block.terminator.operands) ||
    !ops.every((op) => tf.Cast.is(op) && forwards(op))
  )
    return undefined;
  const uncast = (value: Value): Value => {
    let source = value;
    while (source.op?.block === block) source = source.op.operands[0];
    return source;
  };
  return { callee: view.callee, args: view.args.map(uncast) };
}

function same(a: readonly Value[], b: readonly Value[]): boolean {
  return a.length === b.length && a.every((value, i) => value === b[i]);
}

/** The callee that a block only hands its own arguments to. */
function forwardedCallee(block: Block): string | undefined {
  const call = plainCallOf(block);
  return call && same(call.args, block.arguments) ? call.callee : undefined;
}

function convertBranch(op: Operation, symbols: SymbolTable): void {
  const isIf = tf.IfRegion.is(op);
  const calls = op.regions.flatMap(({ entry }) => plainCallOf(entry) ?? []);
  const isPlain = calls.length === op.regions.length && calls.every(({ args }) => same(args, calls[0].args));
  const passed = isPlain ? calls[0].args : capturesOf(op);
  const callees = op.regions.map((region, i) => {
    const side = isIf ? ["then", "else"][i] : `branch${i}`;
    const name = op.attributes.string(`_${side}_func_name`) || `${op.name}_${side}`;
    return symbolAttr(isPlain ? calls[i].callee : outline(region, passed, name, symbols));
  });
  const test = isIf && tf.ToBool.is(op.operands[0].op) ? op.operands[0].op : undefined;
  const operands = [(test ?? op).operands[0], ...passed];
  const named: Record<string, Attribute> = isIf
    ? { then_branch: callees[0], else_branch: callees[1] }
    : { branches: arrayAttr(callees) };
  replace(op, isIf ? tf.If : tf.Case, operands, [], functionalAttributes(op, named));
  if (test?.isUnused) test.erase();
}

function convertLoop(op: Operation, symbols: SymbolTable): void {
  const [condition, body] = op.regions;
  const { terminator } = condition.entry;
  terminator.setOperands(terminator.operands.slice(0, 1));
  // A functional loop tests any tensor for truth.
  const [{ op: test, useCount }] = terminator.operands;
  if (test && tf.ToBool.is(test) && test === terminator.previous && useCount === 1) {
    if (func.call.is(test.previous) && test.operands[0].op === test.previous) {
      terminator.setOperands(test.operands);
      test.erase();
    }
  }
  let [cond, step] = [condition, body].map(({ entry }) => forwardedCallee(entry));
  const captures = cond && step ? [] : capturesOf(op);
  if (!cond || !step) {
    const last = body.entry.terminator;
    last.setOperands([...last.operands, ...captures]);
    cond = outline(condition, captures, `${op.name}_cond`, symbols);
    step = outline(body, captures, `${op.name}_body`, symbols);
  }
  const parallel_iterations = integerAttr(tf.WhileRegion.view(op).parallel_iterations);
  const attributes = functionalAttributes(op, { cond: symbolAttr(cond), body: symbolAttr(step), parallel_iterations });
  replace(op, tf.While, [...op.operands, ...captures], captures, attributes);
}

function convertGenerator(op: Operation, symbols: SymbolTable): void {
  if (capturesOf(op).length) {
    const cause = "uses values from outside its regions, which its functions would have no way to get";
    unsupported("captured-value", cause, "Pass them as operands.");
  }
  let attributes = op.attributes.filter((name) => op.definition.isProperty(name));
  for (const [index, part] of ["init", "next", "finalize"].entries()) {
    const region = op.regions[index];
    const callee = forwardedCallee(region.entry) ?? outline(region, [], `${op.name}_${part}`, symbols);
    attributes = attributes.with(`${part}_func`, symbolAttr(callee));
  }
  replace(op, tf.GeneratorDataset, op.operands, [], attributes);
}

/** XLA must be told to look for constants across the calls that the regions did not need. */
function functionalAttributes(op: Operation, own: Readonly<Record<string, Attribute>>): DictionaryAttr {
  const added = Object.entries({ ...own, _xla_propagate_compile_time_consts: boolAttr(true) });
  return tf.flowAttributes(op).merged(dictionaryAttr(added));
}

/** The new op has a result for each of `extra` too. */
function replace(
  op: Operation,
  definition: OpDefinition,
  operands: readonly Value[],
  extra: readonly Value[],
  attributes: DictionaryAttr,
): void {
  const rewriter = new Rewriter().before(op);
  const made = rewriter.createRaw(definition, [...operands], typesOf([...op.results, ...extra]), attributes);
  rewriter.replace(op, made.results.slice(0, op.results.length));
}
