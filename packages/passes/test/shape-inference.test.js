// Shape inference at scale: deep nests, long chains, and how it batches its calls.

import { editCount, parseModule, signatureOf, verify } from "@passmill/ir";
import { expect, test } from "vitest";
import { KnownValues } from "../src/analysis/constants.ts";
import { Program, pipelineOf, runPipeline } from "../src/index.ts";
import { specialize } from "../src/manager/specialize.ts";
import { Callees } from "../src/shape-inference/callees.ts";
import { inferFunction } from "../src/shape-inference/function.ts";
import { times } from "./module-parts.js";

const ANY = "tensor<*xf32>";
const INFER = pipelineOf("tf-shape-inference{specialize}");
const ZERO = '%zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>';

const resultsOf = (program) => signatureOf(program.symbols.function("main")).results.map(({ text }) => text);
const doubled = (x) => `"tf.ConcatV2"(${x}, ${x}, %zero) : (${ANY}, ${ANY}, tensor<i32>) -> ${ANY}`;
const START = `%x0 = "tf.Neg"(%a) : (tensor<1x3xf32>) -> ${ANY}`;
const main = (lines, result) =>
  `func.func @main(%a: tensor<1x3xf32>, %p: tensor<i1>) -> ${ANY} {\n${ZERO}\n${START}\n${lines}\nreturn ${result} : ${ANY}\n}\n`;

function infer(text) {
  const program = new Program(parseModule(text));
  runPipeline(program, INFER);
  expect([...program.diagnostics, ...verify(program.module)]).toEqual([]);
  return program;
}

test("200 nested region loops, each of which must widen", () => {
  let inner = "";
  for (let i = 200; i > 0; i--) {
    const condition = `^bb0(%c${i}: ${ANY}):\n"tf.Yield"(%p) : (tensor<i1>) -> ()`;
    const body = `^bb0(%x${i}: ${ANY}):\n${inner}\n%y${i} = ${doubled(`%x${i}`)}\n"tf.Yield"(%y${i}) : (${ANY}) -> ()`;
    inner = `%r${i} = "tf.WhileRegion"(%x0) ({${condition}}, {${body}}) {is_stateless = true} : (${ANY}) -> ${ANY}`;
  }
  expect(resultsOf(infer(main(inner, "%r1")))).toEqual(["tensor<?x3xf32>"]);
});

/** Level i passes on the values of all the levels around it, and adds one that grows. */
function nestedFunctions(depth) {
  const types = (count) => times(count, () => ANY).join(", ");
  const names = (count) => times(count, (k) => `%v${k}`);
  const parameters = (count) => names(count).map((name) => `${name}: ${ANY}`);
  const loop = (i, operands) =>
    `%r:${i} = "tf.While"(${operands}) {cond = @c${i}, body = @b${i}, is_stateless = true} : (${types(i)}) -> (${types(i)})`;
  const level = (i) => `
    func.func private @c${i}(${parameters(i)}) -> tensor<i1> {
      %p = "tf.Unknown"() : () -> tensor<i1>
      return %p : tensor<i1>
    }
    func.func private @b${i}(${parameters(i)}) -> (${types(i)}) {
      ${ZERO}
      %new = "tf.Const"() {value = dense<0.0> : tensor<1x3xf32>} : () -> ${ANY}
      ${i < depth ? loop(i + 1, [...names(i), "%new"]) : ""}
      %y = ${doubled(`%v${i - 1}`)}
      return ${[...names(i - 1), "%y"]} : ${types(i)}
    }`;
  return main(loop(1, "%x0"), "%r#0") + times(depth, (i) => level(i + 1)).join("");
}

test("nested functional loops do not double the work at each level", () => {
  const program = infer(nestedFunctions(30));
  expect(resultsOf(program)).toEqual(["tensor<?x3xf32>"]);
  expect(program.works.size).toBeLessThan(3000);
});

const call = (to, from, callee) => `${to} = "tf.PartitionedCall"(${from}) {f = @${callee}} : (${ANY}) -> ${ANY}`;
const negation = (name) =>
  `func.func private @${name}(%x: ${ANY}) -> ${ANY} {\n%y = "tf.Neg"(%x) : (${ANY}) -> ${ANY}\nreturn %y : ${ANY}\n}`;

/** How many requests each of the entry's yields holds. */
function batchesOf(text) {
  const program = new Program(parseModule(text));
  const callees = new Callees(program, true);
  const batches = [];
  specialize(program, function* (fn, key) {
    const steps = inferFunction(fn, key, callees, program);
    let step = steps.next();
    for (; !step.done; step = steps.next(yield step.value)) batches.push(step.value.length);
    return step.value;
  });
  return batches;
}

test("calls that do not depend on each other are asked for at once", () => {
  const pair = (i) => `${call(`%y${i}`, "%x0", `f${i}`)}\n${call(`%z${i}`, `%y${i}`, `f${i}`)}`;
  expect(batchesOf(main(times(50, pair).join("\n"), "%z0") + times(50, (i) => negation(`f${i}`)).join("\n"))).toEqual([
    50, 50,
  ]);
});

test("a long chain of calls is inferred, and a second run changes nothing", () => {
  const program = infer(
    main(times(5000, (i) => call(`%x${i + 1}`, `%x${i}`, "f")).join("\n"), "%x5000") + negation("f"),
  );
  expect([resultsOf(program), program.ownFunctions().length]).toEqual([["tensor<1x3xf32>"], 2]);
  const edits = editCount();
  runPipeline(program, INFER);
  expect(editCount()).toBe(edits);
});

test("a value at the end of a long chain of arithmetic is known", () => {
  const step = (i) => `%n${i + 1} = "tf.AddV2"(%n${i}, %n0) : (tensor<i32>, tensor<i32>) -> tensor<i32>`;
  const first = '%n0 = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>';
  const fn = parseModule(`func.func @main() {\n${first}\n${times(20_000, step).join("\n")}\nreturn\n}`).body.first;
  expect(new KnownValues().ints(fn.body.last.previous.result)).toEqual([20_001]);
});
