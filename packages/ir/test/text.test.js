import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  defineOp,
  MAX_NESTING,
  parseModule,
  parseModuleLazily,
  printToString,
  referencesIn,
  Source,
  Trait,
  verify,
} from "../src/index.ts";
import { Builder, errorOf, parse, printAll, problems, recipe, SEEDED } from "./arbitraries.js";

const inFunction = (body) => `"test.func"() <{function_type = () -> (), sym_name = "f"}> ({\n${body}\n}) : () -> ()`;

test("random IR is valid, and reads back as it was printed", () => {
  const property = fc.property(recipe, (it) => {
    const module = new Builder(it).module();
    const read = parse(printAll(module));
    expect(verify(read)).toEqual([]);
    expect(printAll(read)).toBe(printAll(module));
  });
  fc.assert(property, SEEDED);
});

test("bodies that are parsed later, in any order, give the same module", () => {
  const property = fc.property(recipe, (it) => {
    const text = printAll(new Builder(it).module());
    const [module, bodies] = parseModuleLazily(Source.fromText(text), { allowUnregistered: true });
    expect(bodies.map(({ fn }) => fn.regions[0].blocks.length)).toEqual(module.body.ops().map(() => 0));
    for (const { fn, references, load } of bodies.toReversed()) {
      load();
      expect(references).toEqual(expect.arrayContaining(referencesIn(fn)));
    }
    expect(printAll(module)).toBe(text);
  });
  fc.assert(property, SEEDED);
});

test("a body that is skimmed still refers to the symbols that it names through an alias", () => {
  const text = `#callees = [@g]\n${inFunction('"x.call"() {to = #callees, other = @h} : () -> () // @i }')}`;
  const [, [body]] = parseModuleLazily(Source.fromText(text), { allowUnregistered: true });
  expect(body.references.toSorted()).toEqual(["g", "h"]);
});

test("properties stay apart from attributes, and values are named in order", () => {
  const module = parse(`
    %a, %b:2 = "x.op"() <{p = 1}> {q} : () -> (i1, i8, i16)
    "x.use"(%b#1, %a) ({ ^entry(%c: f32 loc("c")): }, {}) : (i16, i1) -> ()`);
  expect(printToString(module)).toBe(`module {
  %0:3 = "x.op"() <{p = 1 : i64}> {q} : () -> (i1, i8, i16)
  "x.use"(%0#2, %0#0) ({
  ^bb0(%arg0: f32):
  }, {
  }) : (i16, i1) -> ()
}
`);
});

test("names inside an isolated op do not hide those around it", () => {
  defineOp("test.isolated", { regions: 1, traits: Trait.Isolated | Trait.NoTerminator });
  const text = inFunction(
    '^bb0(%a: i1):\n%x = "test.isolated"() ({ ^bb0(%a: i1): %x = "x.op"(%a) : (i1) -> i1 }) : () -> i1',
  );
  expect(printToString(parse(text))).toMatch(/%0 = "test.isolated".*\n *\^bb0\(%arg1: i1\):\n *%1 = "x.op"\(%arg1\)/);
});

test("a byte order mark and Windows line ends change nothing", () => {
  const text = `// note\n${inFunction('%0 = "x.op"() {a = #x.y<1,\n2>} : () -> i1\n"x.op"(%0) : (i1) -> ()')}\n`;
  expect(printToString(parse(`\ufeff${text.replaceAll("\n", "\r\n")}`))).toBe(printToString(parse(text)));
});

test("a lone carriage return ends a comment", () => {
  const text = `// note\n${inFunction('%0 = "x.op"() : () -> i1 // one\n"x.op"(%0) : (i1) -> ()')}\n`;
  expect(printToString(parse(text.replaceAll("\n", "\r")))).toBe(printToString(parse(text)));
});

describe("errors", () => {
  test.each([
    ['"x.op"(%a) : (i1) -> ()', "1:8: the value %a is not defined"],
    ['%a = "x.op"() : () -> i1\n%a = "x.op"() : () -> i1', "2:1: the value %a is defined twice"],
    ['%a = "x.op"() : () -> i1\n"x.op"(%a) : (i8) -> ()', "2:8: %a is used as i8, but its type is i1"],
    ['"x.op"(%a#1) : (i1) -> ()\n%a = "x.op"() : () -> i1', "1:8: %a has 1 results, so there is no #1"],
    ['%a:2 = "x.op"() : () -> i1', "1:1: the op has 1 results, but 2 are named"],
    ['"x.op"() ({ "x.br"()[^b] : () -> () }) : () -> ()', "1:22: the block ^b is not defined"],
    ['"x.op"() ({ ^b: ^b: }) : () -> ()', "1:17: the block ^b is defined twice"],
    ['"x.op"() <{a}> {a} : () -> ()', "1:19: 'a' is given both as a property and as an attribute"],
    ['"x.op"()\n\n"x.op"', "1:9: expected ':' and the op's type"],
    ["module {", "1:9: expected '}', but the text ends"],
    ["x.op", "1:1: no op is spelled 'x.op'"],
    ["version https://git-lfs.github.com/spec/v1", "1:1: this is a Git LFS pointer, not MLIR text"],
  ])("%j", (text, error) => {
    expect(errorOf(() => parse(text))).toBe(error);
  });

  test("an unknown dialect must be allowed", () => {
    expect(errorOf(() => parseModule('"x.op"() : () -> ()'))).toBe("1:1: 'x.op' is of an unknown dialect");
  });

  test.each(['"x.op"() ({', "module {", "[", "{a = ", "tuple<", "(", "fused["])(
    "endless nesting of %s is refused",
    (opening) => {
      const prefix = /op|module/.test(opening) ? "" : opening === "fused[" ? "#a = loc(" : "#a = ";
      expect(errorOf(() => parse(prefix + opening.repeat(100_000)))).toMatch(/nesting is deeper/);
    },
  );

  test("the deepest nesting that is allowed is verified and printed", () => {
    const depth = MAX_NESTING - 1;
    const module = parse(`${'"x.op"() ({'.repeat(depth)}${"}) : () -> ()".repeat(depth)}`);
    expect(verify(module)).toEqual([]);
    expect(printToString(module).split("\n")).toHaveLength(2 * depth + 3);
  });
});

describe("dominance", () => {
  test("a value must be defined before its use, but not in a graph region", () => {
    const body = '"x.use"(%a) : (i1) -> ()\n%a = "x.op"() : () -> i1';
    expect(problems(body)).toEqual([]);
    expect(problems(inFunction(body))).toEqual(["2: 'x.use' op uses operand #0 before it is defined"]);
  });

  test("nothing branches to the entry block", () => {
    expect(problems(inFunction('^a: "x.br"()[^a] : () -> ()'))).toEqual(["2: 'x.br' op branches to the entry block"]);
  });

  test("a block may use another's value exactly when every path to it goes through that one", () => {
    const graph = fc.array(fc.array(fc.integer({ min: 1, max: 5 }), { maxLength: 3 }), { minLength: 6, maxLength: 6 });
    const property = fc.property(graph, fc.nat(5), fc.nat(5), (successors, home, user) => {
      const reached = new Set(home === 0 ? [] : [0]);
      for (const block of reached) for (const next of successors[block]) if (next !== home) reached.add(next);
      const blocks = successors.map((targets, i) => {
        const labels = targets.length ? `[${targets.map((it) => `^b${it}`)}]` : "";
        const use = i === user ? `"x.use"(%v${home}) : (i1) -> ()` : "";
        return `^b${i}(%v${i}: i1): ${use} "x.br"()${labels} : () -> ()`;
      });
      expect(problems(inFunction(blocks.join("\n")))).toHaveLength(reached.has(user) ? 1 : 0);
    });
    fc.assert(property, { ...SEEDED, numRuns: 500 });
  });
});
