import { parseModule } from "@passmill/ir";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Effects, summarizeEffects } from "../src/analysis/effects.ts";
import { Ordering } from "../src/analysis/ordering.ts";
import { Program } from "../src/index.ts";

const R = "tensor<!tf_type.resource<tensor<f32>>>";
const F = "tensor<f32>";
const B = "tensor<i1>";
const variable = (name) => `"tf.VarHandleOp"() {shared_name = "${name}"} : () -> ${R}`;

/** The analysis of @main, its top-level ops, and the values that it returns. */
function analyse(text) {
  const program = new Program(parseModule(text));
  const main = program.symbols.function("main");
  const effects = new Effects(main, summarizeEffects(program));
  return { effects, aliases: effects.aliases, ops: main.body.ops(), returned: main.body.terminator.operands };
}

const mayAlias = (aliases, a, b) =>
  aliases.originsOf(a).some((first) => aliases.originsOf(b).some((second) => aliases.mayOverlap(first, second)));

test("handles are traced through identities, callees and loops", () => {
  const { aliases, returned } = analyse(`
    func.func private @go(%a: ${R}, %b: ${R}, %c: ${R}) -> ${B} { %p = "tf.Go"() : () -> ${B}
      return %p : ${B} }
    func.func private @swap(%a: ${R}, %b: ${R}, %c: ${R}) -> (${R}, ${R}, ${R}) { return %b, %a, %c : ${R}, ${R}, ${R} }
    func.func @main() -> (${R}, ${R}, ${R}, ${R}, ${R}) {
      %a = ${variable("a")}
      %b = ${variable("b")}
      %c = ${variable("c")}
      %same = ${variable("c")}
      %i = "tf.Identity"(%same) : (${R}) -> ${R}
      %s:3 = call @swap(%a, %b, %c) : (${R}, ${R}, ${R}) -> (${R}, ${R}, ${R})
      %w:3 = "tf.While"(%a, %b, %c) {cond = @go, body = @swap, is_stateless = false} : (${R}, ${R}, ${R}) -> (${R}, ${R}, ${R})
      return %b, %i, %s#0, %w#0, %w#2 : ${R}, ${R}, ${R}, ${R}, ${R}
    }`);
  const [b, c, swapped, either, kept] = returned;
  expect([aliases.mustAlias(swapped, b), aliases.mustAlias(kept, c), mayAlias(aliases, either, b)]).not.toContain(
    false,
  );
  expect([aliases.mustAlias(either, b), mayAlias(aliases, either, c), mayAlias(aliases, b, c)]).not.toContain(true);
});

test("arguments may be one resource unless their ids differ", () => {
  const id = (n) => `${R} {tf._resource_arg_unique_id = ${n}}`;
  const { aliases, returned } = analyse(`
    func.func @main(%a: ${id(0)}, %b: ${id(1)}, %c: ${id(0)}, %d: ${R}) -> (${R}, ${R}, ${R}, ${R}) {
      return %a, %b, %c, %d : ${R}, ${R}, ${R}, ${R}
    }`);
  const [a, b, c, d] = returned;
  expect([mayAlias(aliases, a, b), aliases.mustAlias(a, c), mayAlias(aliases, a, d)]).toEqual([false, true, true]);
});

test("a call has the effects of its callees, on what it passes", () => {
  const { effects, ops } = analyse(`
    func.func private @set(%v: ${R}, %x: ${F}) { "tf.AssignVariableOp"(%v, %x) : (${R}, ${F}) -> ()
      return }
    func.func private @outer(%x: ${F}, %v: ${R}) { call @set(%v, %x) : (${R}, ${F}) -> ()
      return }
    func.func private @forever() { call @forever() : () -> ()
      return }
    func.func @main(%x: ${F}) {
      %a = ${variable("a")}
      %b = ${variable("b")}
      call @outer(%x, %a) : (${F}, ${R}) -> ()
      %0 = "tf.ReadVariableOp"(%a) : (${R}) -> ${F}
      %1 = "tf.ReadVariableOp"(%b) : (${R}) -> ${F}
      call @forever() : () -> ()
      "tf.Mystery"() : () -> ()
      "tf.Mystery"() {is_stateless = true} : () -> ()
      return
    }`);
  const [call, readA, readB] = ops.slice(2).map((op) => effects.of(op));
  expect([effects.mayDisturb(call, readA), effects.mayDisturb(call, readB)]).toEqual([true, false]);
  expect(ops.map((op) => +effects.isRemovable(op)).join("")).toBe("110110010");
});

test("an op waits, directly or not, for exactly the earlier ones that its conflicts lead to", () => {
  const access = fc.record({ kind: fc.constantFrom("read", "write", "read", "write", "any"), on: fc.nat(3) });
  const UNKNOWN = 3;
  const conflict = (a, b) =>
    [a.kind, b.kind].includes("any") ||
    ([a.kind, b.kind].includes("write") && (a.on === b.on || [a.on, b.on].includes(UNKNOWN)));
  const spell = ({ kind, on }, i) =>
    ({
      read: `%r${i} = "tf.ReadVariableOp"(%v${on}) : (${R}) -> ${F}`,
      write: `"tf.AssignVariableOp"(%v${on}, %x) : (${R}, ${F}) -> ()`,
      any: `"tf.Mystery"() : () -> ()`,
    })[kind];
  const closure = (count, direct) => {
    const ancestors = [];
    for (let i = 0; i < count; i++) ancestors.push(new Set(direct(i).flatMap((j) => [j, ...ancestors[j]])));
    return ancestors;
  };
  const isOrdered = (accesses) => {
    const { effects, ops } = analyse(`func.func @main(%x: ${F}) {
      ${[0, 1, 2].map((i) => `%v${i} = ${variable(i)}`).join("\n")}
      %v${UNKNOWN} = "tf.Mystery"() {is_stateless = true} : () -> ${R}
      ${accesses.map(spell).join("\n")}
      return }`);
    const ordering = new Ordering(ops[0].block, effects);
    const own = ops.slice(UNKNOWN + 1);
    const conflicts = (i) => accesses.flatMap((other, j) => (j < i && conflict(other, accesses[i]) ? [j] : []));
    const edges = (i) => ordering.predecessors(own[i]).map((op) => own.indexOf(op));
    const ancestors = closure(accesses.length, conflicts);
    expect(closure(accesses.length, edges)).toEqual(ancestors);
    const needless = (i) => edges(i).filter((j) => edges(i).some((k) => ancestors[k].has(j)));
    expect(accesses.flatMap((_, i) => needless(i))).toEqual([]);
  };
  fc.assert(fc.property(fc.array(access, { maxLength: 16, size: "max" }), isOrdered), { seed: 7, numRuns: 300 });
});
