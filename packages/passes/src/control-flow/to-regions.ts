/** Turns each functional If, Case and While into its region form, whose regions call the same functions. */

import { func, tf } from "@passmill/dialects";
import {
  calleesOf,
  type DictionaryAttr,
  type FunctionType,
  integerAttr,
  invalid,
  type OpDefinition,
  type Operation,
  type Region,
  Rewriter,
  type SymbolTable,
  signatureOf,
  stringAttr,
  typesOf,
  type Value,
} from "@passmill/ir";
import { functionPass, option } from "../manager/pass.ts";

export const functionalToRegions = functionPass({
  name: "tf-functional-control-flow-to-regions",
  summary: "Turns functional control flow into its region form.",
  options: { "allow-passthrough-args": option.flag("A loop's condition yields its arguments after the predicate.") },
  run(fn, program, options) {
    const converter = new Converter(program.symbols, options["allow-passthrough-args"]);
    fn.walk((op) => {
      if (!tf.If.is(op) && !tf.While.is(op) && !tf.Case.is(op) && !tf.GeneratorDataset.is(op)) return;
      if (program.attempt(op, () => converter.convert(op))) program.count("converted");
    });
  },
});

class Converter {
  private readonly rewriter = new Rewriter();

  constructor(
    private readonly symbols: SymbolTable,
    private readonly passesArguments: boolean,
  ) {}

  convert(op: Operation): void {
    const rewriter = this.rewriter.before(op);
    const callees = calleesOf(op);
    const [selector, ...passed] = op.operands;
    const attributes = tf.flowAttributes(op);
    const branches = (): Region[] => callees.map((callee) => this.calling(callee, passed));
    if (tf.While.is(op)) {
      const trips = integerAttr(tf.While.view(op).parallel_iterations);
      const regions = [this.condition(callees[0]), this.calling(callees[1])];
      this.replace(op, tf.WhileRegion, op.operands, attributes.with("parallel_iterations", trips), regions);
    } else if (tf.If.is(op)) {
      const [whenTrue, whenFalse] = callees.map((callee) => stringAttr(callee));
      const named = attributes.with("_then_func_name", whenTrue).with("_else_func_name", whenFalse);
      this.replace(op, tf.IfRegion, [tf.predicate(rewriter, selector)], named, branches());
    } else if (tf.Case.is(op)) this.replace(op, tf.CaseRegion, [selector], attributes, branches());
    else {
      const { init_func, next_func, finalize_func } = tf.GeneratorDataset.view(op);
      const regions = [init_func, next_func, finalize_func].map((callee) => this.calling(callee));
      const rest = op.attributes.without(["init_func", "next_func", "finalize_func"]);
      this.replace(op, tf.GeneratorDatasetRegion, op.operands, rest, regions);
    }
  }

  private replace(
    op: Operation,
    definition: OpDefinition,
    operands: readonly Value[],
    attributes: DictionaryAttr,
    regions: readonly Region[],
  ): void {
    const made = this.rewriter.createRaw(definition, [...operands], typesOf(op.results), attributes, regions);
    this.rewriter.replace(op, made.results);
  }

  /** A region that yields what the callee gives for `passed`, or else for the region's own arguments. */
  private calling(callee: string, passed?: readonly Value[]): Region {
    return this.rewriter.region(passed ? [] : this.signature(callee).inputs, (args) => {
      this.rewriter.create(tf.Yield, { values: this.call(callee, passed ?? args) });
    });
  }

  private condition(callee: string): Region {
    return this.rewriter.region(this.signature(callee).inputs, (args) => {
      const goesOn = tf.predicate(this.rewriter, this.call(callee, args)[0]);
      this.rewriter.create(tf.Yield, { values: this.passesArguments ? [goesOn, ...args] : [goesOn] });
    });
  }

  private call(callee: string, values: readonly Value[]): readonly Value[] {
    const { inputs, results } = this.signature(callee);
    const args = values.map((value, i) => this.rewriter.cast("tf", value, inputs[i]));
    return this.rewriter.create(func.call, { callee, args }, results).results;
  }

  private signature(callee: string): FunctionType {
    return signatureOf(this.symbols.function(callee) ?? invalid(`calls @${callee}, which is no function`));
  }
}
