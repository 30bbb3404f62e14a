import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  Cloner,
  FlatDecoder,
  FlatEncoder,
  IdSpace,
  pack,
  parseModule,
  printToString,
  unpack,
  verify,
} from "../src/index.ts";
import { Builder, parse, printAll, recipe, SEEDED } from "./arbitraries.js";

function afterEdits(check) {
  const property = fc.property(recipe, recipe, (first, second) => {
    const fn = new Builder(first).module().body.first;
    const editor = new Builder(second);
    const look = check(fn);
    for (let round = 0; round < 8; round++) {
      look();
      editor.some(() => editor.edit(fn));
    }
  });
  fc.assert(property, { ...SEEDED, numRuns: 80 });
}

test("use lists say what the operands say, after any edits", () => {
  afterEdits((fn) => () => {
    const users = new Map();
    fn.walk((op) => {
      for (const value of [...op.results, ...op.block.arguments]) users.set(value, users.get(value) ?? []);
      for (const value of op.operands) users.set(value, [...(users.get(value) ?? []), op]);
    });
    const wrong = [...users].filter(([value, ops]) => {
      const distinct = new Set(ops);
      return (
        value.useCount !== ops.length ||
        value.users.length !== distinct.size ||
        !value.users.every((op) => distinct.has(op))
      );
    });
    expect(wrong.length).toBe(0);
    expect(verify(fn)).toEqual([]);
  });
});

test("an op with many operands has each of them replaced, wherever it stands by then", () => {
  const count = 100;
  const place = fc.nat(count - 1);
  const property = fc.property(fc.array(fc.tuple(place, place), { size: "medium" }), (moves) => {
    const each = (text) => Array.from({ length: count }, (_, i) => text(i)).join(", ");
    const types = each(() => "i32");
    const text = `"wide.holder"() ({ ^bb0(${each((i) => `%a${i}: i32`)}):
      "wide.user"(${each((i) => `%a${i % 50}`)}) : (${types}) -> () }) : () -> ()`;
    const { body } = parseModule(text, { allowUnregistered: true }).body.first;
    let expected = [...body.terminator.operands];
    for (const [from, to] of moves.map((move) => move.map((i) => body.arguments[i]))) {
      from.replaceUsesWith(to);
      expected = expected.map((value) => (value === from ? to : value));
    }
    expect(body.terminator.operands.map(({ index }) => index)).toEqual(expected.map(({ index }) => index));
    for (const value of body.arguments) expect(value.users.length).toBe(Number(expected.includes(value)));
  });
  fc.assert(property, SEEDED);
});

test("a copy prints as its original, and shares no value with it", () => {
  const property = fc.property(recipe, (it) => {
    const module = new Builder(it).module();
    const text = printAll(module);
    const copy = new Cloner().op(module);
    module.erase();
    expect(verify(copy)).toEqual([]);
    expect(printAll(copy)).toBe(text);
  });
  fc.assert(property, SEEDED);
});

describe("the flat encoding", () => {
  test("carries a module to another thread, locations and weights included", () => {
    const property = fc.property(recipe, (it) => {
      const module = new Builder(it).module();
      expect(printAll(unpack(structuredClone(pack(module))))).toBe(printAll(module));
    });
    fc.assert(property, SEEDED);
  });

  test("gives back the state at each snapshot, from the changes alone", () => {
    afterEdits((fn) => {
      const [encoder, space] = [new FlatEncoder(true), new IdSpace()];
      const starts = [];
      return () => {
        const start = encoder.snapshot(fn, space);
        if (start !== undefined) starts.push(start);
        const source = (name) => [...encoder.sources].find((it) => it.name === name);
        expect(printAll(new FlatDecoder(encoder.finish(), source).decode(starts))).toBe(printAll(fn));
      };
    });
  });

  test("spends words on what changed, and keeps the other ops' names", () => {
    const module = parse(Array.from({ length: 1000 }, (_, i) => `%${i} = "x.op"() : () -> i1`).join("\n"));
    const [encoder, space] = [new FlatEncoder(false), new IdSpace()];
    const starts = [encoder.snapshot(module, space)];
    expect(encoder.snapshot(module, space)).toBeUndefined();
    module.body.ops()[500].erase();
    starts.push(encoder.snapshot(module, space));
    const flat = encoder.finish();
    expect(flat.words.length - starts[1]).toBeLessThan(30);
    const [before, after] = [[0], starts].map((it) =>
      printToString(new FlatDecoder(flat).decode(it), { stableNames: true }).split("\n"),
    );
    expect(after).toEqual(before.toSpliced(501, 1));
  });
});
