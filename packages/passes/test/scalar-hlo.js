// Lowers one TensorFlow op on scalars, and runs the MHLO that it gives. Integers are BigInts, and booleans 0n or 1n.

import { constantOf, roundFloat, roundHalfToEven, Source } from "@passmill/ir";
import { pipelineOf, transform } from "../src/index.ts";

const isInt = (x) => typeof x === "bigint";
const TESTS = {
  EQ: (a, b) => a === b,
  NE: (a, b) => a !== b,
  LT: (a, b) => a < b,
  LE: (a, b) => a <= b,
  GT: (a, b) => a > b,
  GE: (a, b) => a >= b,
};
const maximum = (a, b) => (isInt(a) ? [a, b][Number(a < b)] : Math.max(a, b));
const minimum = (a, b) => (isInt(a) ? [a, b][Number(a > b)] : Math.min(a, b));
const OPS = {
  add: (a, b) => a + b,
  subtract: (a, b) => a - b,
  multiply: (a, b) => a * b,
  divide: (a, b) => a / b,
  remainder: (a, b) => a % b,
  // As XLA does, it reads six bits of an integer exponent.
  power: (a, b) => (isInt(a) ? a ** (b & 63n) : a ** b),
  maximum,
  minimum,
  clamp: (low, x, high) => minimum(maximum(x, low), high),
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  not: (a) => ~a,
  shift_left: (a, b) => a << b,
  shift_right_arithmetic: (a, b) => a >> b,
  shift_right_logical: (a, b) => a >> b,
  select: (condition, a, b) => (condition ? a : b),
  convert: (a) => a,
  negate: (a) => -a,
  abs: (a) => (isInt(a) ? maximum(a, -a) : Math.abs(a)),
  sign: (a) => (isInt(a) ? BigInt(Math.sign(Number(a))) : Math.sign(a)),
  round_nearest_even: (a) => (a < 0 ? -roundHalfToEven(-a) : roundHalfToEven(a)),
  is_finite: Number.isFinite,
  floor: Math.floor,
  ceil: Math.ceil,
  sqrt: Math.sqrt,
  exponential: Math.exp,
  exponential_minus_one: Math.expm1,
  log: Math.log,
  log_plus_one: Math.log1p,
  sine: Math.sin,
  tan: Math.tan,
  tanh: Math.tanh,
  atan2: Math.atan2,
};

function held(value, element) {
  if (element.kind === "float") return roundFloat(Number(value), element.format);
  const wrap = element.signedness === "unsigned" || element.width === 1 ? BigInt.asUintN : BigInt.asIntN;
  return wrap(element.width, BigInt(typeof value === "number" ? Math.trunc(value) : value));
}

export function scalarOf(dense) {
  return (dense.element.kind === "float" ? dense.numbers() : dense.bigints())[0];
}

function runBlock(block, args, values) {
  for (const argument of block.arguments) values.set(argument, held(args[argument.index], argument.element));
  for (let op = block.first; op !== block.last; op = op.next) {
    let results = op.operands.map((operand) => values.get(operand));
    const name = op.name.replace("mhlo.", "");
    if (name === "constant") results = [scalarOf(constantOf(op.result))];
    else if (name === "compare") results = [TESTS[op.definition.view(op).comparison_direction](...results)];
    else if (name !== "while") results = [OPS[name](...results)];
    else
      while (runBlock(op.regions[0].entry, results, values)[0])
        results = runBlock(op.regions[1].entry, results, values);
    for (const result of op.results) values.set(result, held(results[result.index], result.element));
  }
  return block.last.operands.map((operand) => values.get(operand));
}

/** The function that `pipeline` makes of one op. Each operand is an argument, or the constant with that literal. */
export function transformed(pipeline, name, operand, result, literals) {
  const [from, to] = [`tensor<${operand}>`, `tensor<${result}>`];
  const names = literals.map((_, i) => `%x${i}`);
  const parameters = names.filter((_, i) => literals[i] === undefined).map((x) => `${x}: ${from}`);
  const constants = literals.flatMap((literal, i) =>
    literal === undefined ? [] : `%x${i} = "tf.Const"() {value = dense<${literal}> : ${from}} : () -> ${from}`,
  );
  const text = `func.func @main(${parameters}) -> ${to} {
    ${constants.join("\n")}
    %y = "tf.${name}"(${names}) : (${names.map(() => from)}) -> ${to}
    return %y : ${to}
  }`;
  const { module, diagnostics } = transform(Source.fromText(text, "op.mlir"), pipelineOf(pipeline), {
    verifyEach: true,
  });
  if (!module) throw new Error(diagnostics[0].message);
  return module.body.first;
}

/** The op's lowering, as a function of its operands. */
export function lowered(name, arity, operand, result = operand) {
  const { body } = transformed("xla-legalize-tf{complete}", name, operand, result, new Array(arity).fill(undefined));
  return (...args) => runBlock(body, args, new Map())[0];
}
