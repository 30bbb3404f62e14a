/**
 * HLO has no op for a special function such as erfc, so each use lowers to dozens. A model that has many uses of one
 * gets it once, as a function. Consumers inline calls, so this changes the module's size and not what runs.
 */

import { func } from "@passmill/dialects";
import {
  Block,
  constantOf,
  functionType,
  isStatic,
  type OpDefinition,
  type Operation,
  opNamed,
  Region,
  Rewriter,
  refusalOf,
  Trait,
  type Type,
  tensorType,
  typeFromText,
  typesOf,
} from "@passmill/ir";
import { modulePass, option } from "../manager/pass.ts";
import { digestOf } from "../manager/specialize.ts";
import "./all-lowerings.ts";
import { Hlo } from "./builder.ts";
import { loweringOf } from "./lowering.ts";

export const outlineExpansions = modulePass({
  name: "passmill-outline-expansions",
  summary: "Puts an elementwise op that lowers to many ops, and is used many times, in a function of its own.",
  options: {
    "min-ops": option.integer("the fewest HLO ops that one use must lower to", 20),
    "min-uses": option.integer("the fewest uses with the same type", 4),
  },
  splits: () => true,
  run(program, options) {
    const sizes = new Map<OpDefinition, Map<Type, number>>();
    const uses = new Map<Operation, Map<string, Operation[]>>();
    const totals = new Map<string, number>();
    const counted = program.summarize((fn) => {
      const found = new Map<string, Operation[]>();
      fn.walk((op) => {
        if (!isCandidate(op)) return;
        const known = sizes.get(op.definition) ?? new Map<Type, number>();
        const { element } = op.operands[0];
        const size = known.get(element) ?? expansionSize(op);
        sizes.set(op.definition, known.set(element, size));
        if (size < options["min-ops"]) return;
        const key = JSON.stringify([op.name, op.operands[0].type.text]);
        if (!found.get(key)?.push(op)) found.set(key, [op]);
      });
      uses.set(fn, found);
      return [...found].map(([key, ops]) => [key, ops.length] as const);
    });
    for (const [key, count] of [...counted.values()].flat()) totals.set(key, (totals.get(key) ?? 0) + count);

    const rewriter = new Rewriter();
    const names = new Map<string, string>();
    for (const key of [...totals.keys()].filter((it) => (totals.get(it) ?? 0) >= options["min-uses"]).sort()) {
      const [name, type]: string[] = JSON.parse(key);
      names.set(key, program.symbols.freeName(`${name.replace("tf.", "")}.${digestOf(key)}`));
      if (program.team.member === 0)
        program.symbols.insert(functionOf(opNamed(name), typeFromText(type), names.get(key) ?? ""));
    }
    for (const [fn, found] of uses) {
      program.work(fn, () => {
        for (const [key, ops] of found) {
          const callee = names.get(key);
          if (callee === undefined) continue;
          for (const op of ops)
            rewriter
              .before(op)
              .replace(op, rewriter.create(func.call, { callee, args: op.operands }, typesOf(op.results)).results);
          program.count("outlined", ops.length);
        }
      });
    }
  },
});

/** A function of one static tensor to another of its type, with no attributes that could matter. */
function isCandidate(op: Operation): boolean {
  const { operands, results, definition } = op;
  if (operands.length !== 1 || results.length !== 1 || !op.has(Trait.Elementwise) || definition.attributeNames.length)
    return false;
  return (
    operands[0].type === results[0].type &&
    isStatic(operands[0].shape) &&
    !constantOf(operands[0]) &&
    loweringOf(definition) !== undefined
  );
}

function functionOf(definition: OpDefinition, type: Type, sym_name: string): Operation {
  const body = new Block([type]);
  const rewriter = new Rewriter().atEnd(body);
  rewriter.create(func.Return, { values: rewriter.createRaw(definition, [...body.arguments], [type]).results });
  const input = { sym_name, function_type: functionType([type], [type]), sym_visibility: "private" } as const;
  return rewriter.atEnd(new Block()).create(func.func, input, [], [new Region(body)]);
}

/** How many ops it lowers to on a scalar, whichever use a thread meets first. 0 if it is refused, so that it stays. */
function expansionSize({ definition, result }: Operation): number {
  const { body } = functionOf(definition, tensorType([], result.element), "");
  const [op] = body.ops();
  const refusal = refusalOf(() => loweringOf(definition)?.(op, new Hlo(new Rewriter().before(op), body)));
  return refusal ? 0 : body.ops().filter((it) => !it.has(Trait.Constant)).length;
}
