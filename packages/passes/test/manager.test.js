import { calleesOf, parseModule, setCallees, stringAttr, symbolName } from "@passmill/ir";
import { describe, expect, test } from "vitest";
import { compilePipeline, PipelineError, Program, pipelineOf, runPipeline } from "../src/index.ts";
import { modulePass } from "../src/manager/pass.ts";
import { specialize } from "../src/manager/specialize.ts";
import { addPass } from "../src/registry.ts";

describe("a textual pipeline", () => {
  test("is flattened, with its options and the depth of each module", () => {
    const steps = pipelineOf(
      "builtin.module(func.func(cse, canonicalize), inline{selective small-size=3}, builtin.module(cse))",
    );
    expect(steps.map(({ pass, depth }) => [pass.name, depth])).toEqual([
      ["cse", 0],
      ["canonicalize", 0],
      ["inline", 0],
      ["cse", 1],
    ]);
    expect(steps[2].options).toMatchObject({ selective: true, "small-size": 3, dynamic: false });
  });

  test.each([
    ["nope", "no pass named 'nope'"],
    ["cse{x=1}", "no option 'x'"],
    ["inline{small-size=big}", "'big' is not a value"],
    ["func.func(inline)", "runs on a module"],
    ["builtin.module(cse", "lacks a closing )"],
    ["cse)", "unbalanced"],
    ["tf.If(cse)", "cannot be nested under 'tf.If'"],
  ])("%s is refused", (text, cause) => {
    expect(() => pipelineOf(text)).toThrow(PipelineError);
    expect(() => pipelineOf(text)).toThrow(cause);
  });
});

test("a pass that throws fails the job as an internal error, and no later pass runs", () => {
  const ran = [];
  const step = (name, run) => ({
    pass: modulePass({ name, summary: "", options: {}, run }),
    options: {},
    text: name,
    depth: 0,
  });
  const program = new Program(parseModule(""));
  const steps = [step("broken", () => null.field), step("later", () => ran.push("later"))];
  expect(runPipeline(program, steps)).toBe(false);
  expect(program.diagnostics).toMatchObject([{ fault: "internal", message: expect.stringMatching(/^broken failed/) }]);
  expect(ran).toEqual([]);
});

test("a pass that is added after a compile runs in the next one", () => {
  const names = () => compilePipeline({ target: "mhlo" }).map(({ pass }) => pass.name);
  expect(names()).not.toContain("late");
  addPass(modulePass({ name: "late", summary: "", options: {}, run() {} }), "after-lowering");
  expect(names()).toContain("late");
});

describe("specialize", () => {
  const call = (callee, key) => `call @${callee}() {test.key = "${key}"} : () -> ()`;
  const fn = (name, ...ops) =>
    `func.func ${name === "main" ? "" : "private"} @${name}() {\n${ops.join("\n")}\nreturn\n}\n`;

  /** Marks each function with its key, which is that of the call after its caller's. The summary is its height. */
  function run(text) {
    const program = new Program(parseModule(text));
    let height;
    specialize(program, function* (fn, key = "") {
      fn.setAttribute("test.key", stringAttr(key));
      const calls = fn.body.ops().filter((op) => op.definition.flow);
      const answers = yield calls.map((op) => ({
        callee: calleesOf(op)[0],
        key: key + op.attributes.string("test.key"),
      }));
      for (const [i, answer] of answers.entries()) if (answer) setCallees(calls[i], [answer.name]);
      height = 1 + Math.max(0, ...answers.map((answer) => answer?.summary ?? 0));
      return height;
    });
    const keys = program.symbols
      .functions()
      .map((it) => `${symbolName(it).replace(/\.\w+$/, "*")}:${it.attributes.string("test.key")}`);
    return { keys: keys.sort(), height };
  }

  test("rewrites a function with one use in place, and copies a shared one for each key", () => {
    const text =
      fn("main", call("once", "a"), call("shared", "b"), call("shared", "c"), call("shared", "b")) +
      fn("once") +
      fn("shared", call("inner", "d")) +
      fn("inner");
    expect(run(text).keys).toEqual(["inner*:bd", "inner*:cd", "main:", "once:a", "shared*:b", "shared*:c"]);
  });

  test("visits a recursive function, and one that nobody calls, with no key", () => {
    const text = fn("main", call("loop", "a")) + fn("loop", call("loop", "b")) + fn("unused");
    expect(run(text).keys).toEqual(["loop:", "main:", "unused:"]);
  });

  test("takes no stack for a deep chain", () => {
    const chain = Array.from({ length: 20_000 }, (_, i) => fn(i ? `f${i}` : "main", call(`f${i + 1}`, "")));
    expect(run(chain.join("") + fn("f20000")).height).toBe(20_001);
  });
});
