// Carrying variables, stacks and lists through control flow keeps what random programs compute, on any team.

import { constantOf, printToString } from "@passmill/ir";
import fc from "fast-check";
import { expect, test } from "vitest";
import { run, runOnTeam } from "./pipelines.js";
import { programs, withFunctions } from "./random-programs.js";
import { interpret, OPS } from "./scalar-interpreter.js";

const SETTINGS = { seed: 11, numRuns: Number(process.env.PROPERTY_RUNS ?? 40) };
const REGIONS = "tf-functional-control-flow-to-regions";
const LIFT = "tf-resource-op-lifting{everywhere}";
const I = "tensor<i32>";
const R = "tensor<!tf_type.resource<tensor<i32>>>";

/** The program as a callee that is given two handles, or the first one twice. */
function called(program, isShared, parameters, prologue = "") {
  const callee = withFunctions(program).replace("@main", "private @program");
  const types = `(tensor<i1>, ${R}, ${R}, ${I}, ${I}) -> (${I}, ${I})`;
  return `${callee}
    func.func @main(%p: tensor<i1>, ${parameters} %a: ${I}, %b: ${I}) -> (${I}, ${I}) {
      ${prologue}
      %r:2 = func.call @program(%p, %v0, ${isShared ? "%v0" : "%v1"}, %a, %b) : ${types}
      return %r#0, %r#1 : ${I}, ${I}
    }`;
}

const withVariables = (program, isShared) => called(program, isShared, `%v0: ${R}, %v1: ${R},`);

function behaviour(module) {
  return [0, 1].map((flag) => {
    const variables = [{ value: 2 }, { value: 11 }];
    return { results: interpret(module, [flag, ...variables, 2, 11]), variables };
  });
}

test.each([LIFT, `${REGIONS},${LIFT}`, `${REGIONS}{allow-passthrough-args},inline,${LIFT}`])(
  "%s keeps the meaning, and leaves variables only at the top",
  (pipeline) => {
    const lifts = (program, isShared) => {
      const text = withVariables(program, isShared);
      const module = run(text, `${pipeline},symbol-dce`);
      expect(behaviour(module)).toEqual(behaviour(run(text, "")));
      module.walk((op) => {
        if (op.name.includes("Variable")) expect(op.parent.attributes.string("sym_name")).toBe("main");
      });
      expect(printToString(module).match(/VariableOp/g)?.length ?? 0).toBeLessThanOrEqual(isShared ? 2 : 4);
    };
    fc.assert(fc.property(programs, fc.boolean(), lifts), SETTINGS);
  },
);

/** Each variable as a stack of all that was assigned to it, so that reading it is a look at the top. */
function withStacks(program, isShared, size) {
  const push = (name, stack, value) => `${name} = "tf.StackPushV2"(${stack}, ${value}) : (${R}, ${I}) -> ${I}`;
  const stacks = ["%a", "%b"].map(
    (value, i) => `%v${i} = "tf.StackV2"(%size) {elem_type = i32} : (${I}) -> ${R}\n${push(`%s${i}`, `%v${i}`, value)}`,
  );
  const prologue = [`%size = "tf.Const"() {value = dense<${size}> : ${I}} : () -> ${I}`, ...stacks].join("\n");
  return called(program, isShared, "", prologue)
    .replace(/"tf.AssignVariableOp"\((%\w+), (\S+)\).*/g, (_, stack, value, at) => push(`%w${at}`, stack, value))
    .replace(
      /(%\w+):1 = "tf.ReadVariableOp"\((%\w+)\).*/g,
      (_, name, stack, at) => `%t${at} = "tf.StackPopV2"(${stack}) : (${R}) -> ${I}\n${push(name, stack, `%t${at}`)}`,
    );
}

function within(buffer, first, count) {
  expect(first >= 0 && first + count <= buffer.length, `${count} from ${first} of ${buffer.length}`).toBe(true);
}

const onVectors = (name) => (x, y) => (Array.isArray(x) ? [OPS[name](x[0], y[0])] : OPS[name](x, y));

/** Vectors are arrays. An access out of bounds fails, where XLA would clamp it. */
const BUFFER_OPS = {
  ...OPS,
  "tf.Const"() {
    const numbers = constantOf(this.result).numbers();
    return this.result.shape.length ? numbers : numbers[0];
  },
  "tf.AddV2": onVectors("tf.AddV2"),
  "tf.Sub": onVectors("tf.Sub"),
  "tf.Reshape": (x, shape) => (shape.length ? [x].flat() : [x].flat()[0]),
  "tf.BroadcastTo": (x, [length]) => new Array(length).fill(x),
  "tf.ConcatV2": (x, y) => [...x, ...y],
  "tf.MlirLocalVarOp": () => ({}),
  "tf.Slice"(buffer, [first], [count]) {
    within(buffer, first, count);
    return buffer.slice(first, first + count);
  },
  "tf.XlaDynamicUpdateSlice"(buffer, [value], [index]) {
    within(buffer, index, 1);
    return buffer.with(index, value);
  },
};

test.each([
  ["tf-stack-ops-decomposition", 1000],
  [`${REGIONS},inline,tf-stack-ops-decomposition{exact}`, -1],
  [`${REGIONS},inline{selective small-size=0},tf-stack-ops-decomposition{exact}`, 1000],
])("%s keeps the meaning of stacks of size %i", (pipeline, size) => {
  const decomposes = (program, isShared) => {
    const module = run(withStacks(program, isShared, size), pipeline);
    const expected = behaviour(run(withVariables(program, isShared), "")).map(({ results }) => results);
    expect([0, 1].map((flag) => interpret(module, [flag, 2, 11], BUFFER_OPS))).toEqual(expected);
    if (pipeline.includes("exact")) expect(printToString(module)).not.toContain("tf_type");
  };
  fc.assert(fc.property(programs, fc.boolean(), decomposes), SETTINGS);
});

test("a team carries as one thread does", () => {
  const pipeline = `${REGIONS},inline{selective small-size=0},${LIFT},tf-stack-ops-decomposition{exact}`;
  const agrees = (program, isShared) => {
    for (const text of [withVariables(program, isShared), withStacks(program, isShared, 1000)]) {
      expect(runOnTeam(text, pipeline, 2)).toEqual(runOnTeam(text, pipeline, 1));
    }
  };
  fc.assert(fc.property(programs, fc.boolean(), agrees), { ...SETTINGS, numRuns: SETTINGS.numRuns / 10 });
}, 30_000);

test("a deep chain of calls takes no stack, and each callee is specialised once", () => {
  const depth = 2000;
  const functions = Array.from({ length: depth }, (_, i) => {
    const call = `func.call @f${i + 1}(%v, %x) : (${R}, ${I}) -> ()\n`;
    const body = i + 1 < depth ? call + call : `"tf.AssignVariableOp"(%v, %x) : (${R}, ${I}) -> ()\n`;
    return `func.func ${i ? `private @f${i}` : "@main"}(%v: ${R}, %x: ${I}) {\n${body}return\n}`;
  });
  const module = run(functions.join("\n"), LIFT);
  expect(module.body.ops().length).toBe(depth);
  expect(printToString(module).match(/tf\.AssignVariableOp/g).length).toBe(1);
}, 30_000);
