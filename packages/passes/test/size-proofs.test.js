// Sizes that must agree are proved equal, or the model is refused.

import { Block, f32, parseModule, Rewriter, tensorType } from "@passmill/ir";
import fc from "fast-check";
import { expect, test } from "vitest";
import { compilePipeline, Program, runPipeline } from "../src/index.ts";
import { Hlo } from "../src/lower/builder.ts";
import { SizeProver } from "../src/lower/size-proofs.ts";
import { constant } from "./module-parts.js";

const NUMBERS = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => Math.trunc(a / b),
  rem: (a, b) => a % b,
  min: Math.min,
  max: Math.max,
  choose: (a, b) => (a < b ? b : 2),
};
const { expression } = fc.letrec((tie) => ({
  expression: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom("n", "m", "n", 1, 2, 3),
    ...Array(3).fill(fc.tuple(fc.constantFrom(...Object.keys(NUMBERS)), tie("expression"), tie("expression"))),
  ),
}));

function evaluate(tree, leaves, ops) {
  if (!Array.isArray(tree)) return leaves[tree] ?? tree;
  return ops[tree[0]](evaluate(tree[1], leaves, ops), evaluate(tree[2], leaves, ops));
}

test("sizes that are proved equal, or unequal, are so for all small inputs", () => {
  const block = new Block([tensorType([-1, -1], f32)]);
  const hlo = new Hlo(new Rewriter().atEnd(block), block);
  const [n, m] = hlo.sizes(block.arguments[0]);
  const ops = Object.fromEntries(Object.keys(NUMBERS).map((name) => [name, (a, b) => hlo.size[name](a, b)]));
  ops.choose = (a, b) => hlo.size.choose(a, "LT", b, b, 2);
  const points = [1, 2, 3, 4, 7].flatMap((n) => [1, 2, 5, 6].map((m) => ({ n, m })));
  const defined = Object.fromEntries(
    Object.entries(NUMBERS).map(([name, f]) => [name, (a, b) => (Number.isFinite(a + b) ? f(a, b) + 0 : Number.NaN)]),
  );
  const sizes = fc
    .sample(expression, { seed: 5, numRuns: 400 })
    .map((tree) => ({ tree, values: points.map((point) => evaluate(tree, point, defined)) }))
    .filter(({ values }) => values.every(Number.isFinite))
    .map((it) => ({ ...it, size: evaluate(it.tree, { n, m }, ops) }));
  const prover = new SizeProver(hlo);
  const pairs = sizes.flatMap((a, i) => sizes.slice(0, i).map((b) => [a, b])).filter(([a, b]) => a.size !== b.size);
  const agreements = ([a, b]) => a.values.filter((value, i) => value === b.values[i]).length;
  const equal = pairs.filter(([a, b]) => prover.areEqual(a.size, b.size));
  const unequal = pairs.filter(([a, b]) => prover.differ(a.size, b.size));
  expect(Math.min(equal.length, unequal.length)).toBeGreaterThan(100);
  expect(equal.filter((pair) => agreements(pair) < points.length)).toEqual([]);
  expect(unequal.filter((pair) => agreements(pair) > 0)).toEqual([]);
});

const M = "tensor<?x?xf32>";
const I = "tensor<i32>";
const V = "tensor<2xi32>";
const LIST = `tensor<!tf_type.variant<${M}>>`;

function errorsOf(lines) {
  const text = `func.func @main(%x: ${M}, %y: ${M}, %p: tensor<i1>) -> ${M} {
    ${[0, 1, 2].map((it) => constant(`c${it}`, it, I)).join("\n")}
    ${constant("swap", "[1, 0]", V)} ${constant("zeros", 0, V)} ${constant("twos", 2, V)} ${constant("open", -1, V)}
    ${lines}
    return %r : ${M}
  }`;
  const program = new Program(parseModule(text));
  runPipeline(program, compilePipeline({ target: "stablehlo" }), { verifyEach: true });
  return program.diagnostics.map(({ code, message }) => `${code}: ${message.replace(/^.* op /, "")}`);
}

const sum = (a) => `"tf.AddV2"(${a}, %y) : (${M}, ${M}) -> ${M}`;
const changes = (...axes) =>
  axes.map((axis) => `data-dependent-shape: may change dimension ${axis} of its value #0 from one trip to the next`);

test.each([
  ["adds another input", `%b = ${sum("%a")}`, []],
  ["transposes", `%b = "tf.Transpose"(%a, %swap) : (${M}, ${V}) -> ${M}`, changes(0, 1)],
  ["takes an unrelated input", `%b = "tf.Sin"(%y) : (${M}) -> ${M}`, changes(0, 1)],
  ["multiplies by a matrix that need not be square", `%b = "tf.MatMul"(%a, %y) : (${M}, ${M}) -> ${M}`, changes(1)],
  ["squares", `%b = "tf.MatMul"(%a, %a) : (${M}, ${M}) -> ${M}`, []],
  [
    "halves and doubles, which changes odd sizes",
    `%h = "tf.StridedSlice"(%a, %zeros, %zeros, %twos) {end_mask = 3 : i64} : (${M}, ${V}, ${V}, ${V}) -> ${M}
    %b = "tf.Tile"(%h, %twos) : (${M}, ${V}) -> ${M}`,
    changes(0, 1),
  ],
])("a loop that %s", (_, body, expected) => {
  const loop = `%r = "tf.WhileRegion"(%x) ({
    ^bb0(%a: ${M}): "tf.Yield"(%p) : (tensor<i1>) -> () }, {
    ^bb0(%a: ${M}): ${body}
      "tf.Yield"(%b) : (${M}) -> () }) {is_stateless = true, shape_invariant} : (${M}) -> ${M}`;
  expect(errorsOf(loop)).toEqual(expected);
});

test.each([
  ["an input and a sum with it", sum("%x"), []],
  [
    "two unrelated inputs",
    `"tf.Sin"(%y) : (${M}) -> ${M}`,
    [0, 1].map((axis) => `ragged-elements: may give a list elements that differ in dimension ${axis}`),
  ],
])("a list of %s", (_, second, expected) => {
  const lines = `%z = ${second}
    %l0 = "tf.TensorListReserve"(%open, %c2) : (${V}, ${I}) -> ${LIST}
    %l1 = "tf.TensorListSetItem"(%l0, %c0, %x) : (${LIST}, ${I}, ${M}) -> ${LIST}
    %l2 = "tf.TensorListSetItem"(%l1, %c1, %z) : (${LIST}, ${I}, ${M}) -> ${LIST}
    %r = "tf.TensorListGetItem"(%l2, %c1, %open) : (${LIST}, ${I}, ${V}) -> ${M}`;
  expect(errorsOf(lines)).toEqual(expected);
});
