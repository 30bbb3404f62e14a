// Runs a module of scalar tf ops, so that a test can compare what it computes before and after a pass.

import { calleesOf, constantOf, SymbolTable, Trait } from "@passmill/ir";

/** Each is called with its op as `this`. */
export const OPS = {
  "tf.Const"() {
    return constantOf(this.result).splatNumber();
  },
  "tf.Cast": (x) => x,
  "tf.NoOp": () => undefined,
  "tf.ToBool": (x) => +(x !== 0),
  "tf.AddV2": (x, y) => (x + y) | 0,
  "tf.Sub": (x, y) => (x - y) | 0,
  "tf.Mul": Math.imul,
  "tf.Neg": (x) => -x | 0,
  "tf.Less": (x, y) => +(x < y),
  "tf.ReadVariableOp": (variable) => variable.value,
  "tf.AssignVariableOp": (variable, value) => {
    variable.value = value;
  },
};

/** The results of @main. A variable is an object with a `value`. */
export function interpret(module, args, ops = OPS) {
  const symbols = new SymbolTable(module);
  const runBlock = (block, passed, values) => {
    for (const argument of block.arguments) values.set(argument, passed[argument.index]);
    for (let op = block.first; ; op = op.next) {
      const operands = op.operands.map((operand) => values.get(operand));
      if (op === block.last) return operands;
      const results = runOp(op, operands, values);
      for (const result of op.results) values.set(result, results[result.index]);
    }
  };
  const call = (name, passed) => runBlock(symbols.function(name).body, passed, new Map());
  const runOp = (op, operands, values) => {
    const body = (i, passed) =>
      op.regions.length ? runBlock(op.regions[i].entry, passed, values) : call(calleesOf(op)[i], passed);
    const kind = op.definition.flow?.kind;
    if (op.has(Trait.Identity)) return operands;
    if (kind === "call") return body(0, operands);
    if (kind === "branch") return body(operands[0] ? 0 : 1, operands.slice(1));
    if (kind !== "loop") return [ops[op.name].call(op, ...operands)];
    let carried = operands;
    while (body(0, carried)[0]) carried = body(1, carried);
    return carried;
  };
  return call("main", args);
}
