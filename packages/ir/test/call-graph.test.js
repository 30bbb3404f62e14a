import fc from "fast-check";
import { expect, test } from "vitest";
import { CallGraph, referencesIn, SymbolTable } from "../src/index.ts";
import { parse, SEEDED } from "./arbitraries.js";

test("groups are the symbols that reach each other, with callees first", () => {
  const edges = fc.array(fc.array(fc.nat(6).map(String), { maxLength: 3 }), { minLength: 7, maxLength: 7 });
  const property = fc.property(edges, (lists) => {
    const graph = new CallGraph(new Map(Object.entries(lists)));
    const place = new Map(graph.components().flatMap((group, i) => group.map((name) => [name, i])));
    const reaches = (from, to) => graph.reachableFrom(graph.callees(from)).has(to);
    expect(graph.components().flat().sort()).toEqual(Object.keys(lists));
    for (const a of place.keys()) {
      expect(graph.recursive().has(a)).toBe(reaches(a, a));
      for (const b of place.keys()) {
        if (a !== b) expect(place.get(a) === place.get(b)).toBe(reaches(a, b) && reaches(b, a));
        if (reaches(a, b)) expect(place.get(b)).toBeLessThanOrEqual(place.get(a));
      }
    }
  });
  fc.assert(property, SEEDED);
});

test("a long chain of calls needs no deep stack", () => {
  const graph = new CallGraph(new Map(Array.from({ length: 50_000 }, (_, i) => [`f${i}`, [`f${i + 1}`]])));
  expect(graph.components()[0]).toEqual(["f49999"]);
  expect(graph.callers("f7")).toEqual(["f6"]);
});

test("references are found at any depth, once for each", () => {
  const module = parse(
    '"x.f"() ({ "x.op"() {a = [{b = @g}], c = @g::@inner, d = "@h"} : () -> () }) {e = @i} : () -> ()',
  );
  expect(referencesIn(module.body.first)).toEqual(["i", "g", "g"]);
});

test("a symbol whose name is taken gets a free one", () => {
  const named = (name) => `"x.f"() {sym_name = "${name}"} : () -> ()`;
  const symbols = new SymbolTable(parse(named("f") + named("f_0")));
  const op = parse(named("f")).body.first;
  expect(symbols.insert(op)).toBe("f_1");
  expect(symbols.lookup("f_1")).toBe(op);
});
