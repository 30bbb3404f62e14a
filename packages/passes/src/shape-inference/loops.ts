/** The types of a loop's values: the most exact that hold before every trip. */

import { tf } from "@passmill/dialects";
import {
  calleesOf,
  type Diagnostic,
  DiagnosticError,
  DYNAMIC,
  elementOf,
  invalid,
  joinShapes,
  type Operation,
  Refusal,
  shapeOf,
  type Type,
  tensorType,
  typeFromText,
  typesOf,
} from "@passmill/ir";
import { NO_FACT } from "../analysis/constants.ts";
import { originalOf } from "../analysis/forwarding.ts";
import { type Described, describe, type Inferring } from "./protocol.ts";
import { cover, isHandle, refined, vaguest } from "./refinements.ts";
import type { Context, Sweep } from "./sweep.ts";

const CONDITION = 0;
const BODY = 1;

/**
 * A callee is inferred afresh for each trial of each loop around it, which could double the work at every level. So
 * in a function under this many loops that had to widen, loops start with unknown sizes, and then with unknown ranks.
 */
const MAX_WIDENED = 2;

export function* inferLoop(op: Operation, sweep: Sweep, context: Context): Inferring {
  const { values, callees } = sweep;
  const entry = describe(op.operands, values.known);
  // `KnownValues` sees for itself what a region loop leaves alone.
  const body = calleesOf(op).at(BODY);
  const facts = entry.facts.map((fact, i) => (body !== undefined && callees.keeps(body, i) ? fact : NO_FACT));
  let types: readonly Type[];
  if (changesValuesInCondition(op, sweep)) {
    types = entry.types.map(vaguest);
    yield* run(op, BODY, { types, facts }, sweep, context);
  } else if (callees.specializes) types = yield* fixedPoint(op, { types: entry.types, facts }, sweep, context);
  else {
    types = statedTypes(op, sweep);
    requireKept(op, types, yield* run(op, BODY, { types, facts }, sweep, context));
  }
  const widened = context.widened + (sweep.loopTypes.has(op) ? 1 : 0);
  yield* run(op, CONDITION, { types, facts }, sweep, { ...context, widened });
  sweep.conclude(op, { types, facts }, "the loop carries");
}

/** Starts from the operands' types, and widens until the body gives no type that they do not cover. */
function* fixedPoint(op: Operation, entry: Described, sweep: Sweep, context: Context): Inferring<readonly Type[]> {
  const { values, loopTypes } = sweep;
  const before = loopTypes.get(op);
  let types = entry.types.map((type, i) => (before ? cover(type, before[i]) : type));
  if (sweep.inherited >= MAX_WIDENED) types = types.map((type) => blurred(type, sweep.inherited > MAX_WIDENED));
  let firstErrors: readonly Diagnostic[] | undefined;
  for (let again = context.again; ; again = true) {
    const widened = context.widened + (loopTypes.has(op) ? 1 : 0);
    values.errors.delete(op);
    const given = yield* run(op, BODY, { types, facts: entry.facts }, sweep, { again, tentative: true, widened });
    const wider = types.map((type, i) => (given ? cover(type, given[i]) : vaguest(type)));
    if (wider.every((type, i) => type === types[i])) {
      // A rule that fails gives no type, and widening for that would hide the failure behind an unknown rank.
      if (types.some((type, i) => !shapeOf(type) && shapeOf(entry.types[i]))) values.report(op, firstErrors ?? []);
      if (given) values.attempt(op, () => checkDeclared(op, given, sweep));
      return types;
    }
    firstErrors ??= [...values.errors].flatMap(([at, errors]) => (op.contains(at) ? errors : []));
    types = wider;
    loopTypes.set(op, types);
  }
}

function blurred(type: Type, dropsRank: boolean): Type {
  if (type.kind !== "tensor" || isHandle(type)) return type;
  return dropsRank
    ? vaguest(type)
    : tensorType(
        type.shape?.map(() => DYNAMIC),
        type.element,
      );
}

/** A declared type wins over a wider one, so it must not contradict what the body gives. */
function checkDeclared(op: Operation, given: readonly Type[], sweep: Sweep): void {
  const body = sweep.answers.get(op)?.get(calleesOf(op)[BODY])?.summary;
  const inputs = body ? body.inputs.map(typeFromText) : typesOf(op.regions[BODY].entry.arguments);
  given.forEach((type, i) => {
    const declared = [inputs[i], op.results[i].type].find((it) => !refined(it, type) && !tf.castCompatible(it, type));
    if (declared) invalid(`declares value #${i} as ${declared.text}, but its body makes it ${type.text}`);
  });
}

/** As TensorFlow has it: a value keeps its shape, or with `shape_invariant`, what its result's declared shape shares. */
function statedTypes(op: Operation, { values }: Sweep): Type[] {
  if (!op.attributes.has("shape_invariant")) return typesOf(op.operands);
  return op.operands.map(({ type }, i) =>
    tensorType(joinShapes(shapeOf(type), shapeOf(values.declaredType(op.results[i]))), elementOf(type)),
  );
}

/** The body was refined in place for the stated types, so there is no going back if it does not keep them. */
function requireKept(op: Operation, stated: readonly Type[], given: readonly Type[] = []): void {
  const index = given.findIndex((type, i) => !tf.castCompatible(type, stated[i]) && !isHandle(type));
  if (index < 0) return;
  const cause = `takes value #${index} as ${stated[index].text}, but its body makes it ${given[index].text}`;
  const remedy = "Give the loop `shape_invariant`, and result types that hold on every trip.";
  throw new DiagnosticError([new Refusal("invalid-op", "input", cause, remedy).at(op)]);
}

/** A condition region may pass values on to the body, after the predicate. */
function changesValuesInCondition(op: Operation, { callees }: Sweep): boolean {
  const block = op.regions.at(CONDITION)?.entry;
  const passed = block?.terminator.operands.slice(1) ?? [];
  return passed.some((value, i) => originalOf(value, callees.passedThrough) !== block?.arguments[i]);
}

/** Infers the condition or the body for these arguments, and gives the types that it yields. */
function* run(
  op: Operation,
  index: number,
  args: Described,
  sweep: Sweep,
  context: Context,
): Inferring<readonly Type[] | undefined> {
  const { values } = sweep;
  if (!op.regions.length) return (yield* sweep.ask(op, [calleesOf(op)[index]], () => args, context))[0]?.types;
  const block = op.regions[index].entry;
  for (const argument of block.arguments) {
    values.reset(argument);
    values.attempt(op, () => values.refine(argument, args.types[argument.index], "the loop carries"));
  }
  yield* sweep.block(block, context);
  return typesOf(block.terminator.operands);
}
