/**
 * The floats whose last bit can decide a whole step: those that reach a floor, a cast to an integer, a comparison or
 * the like, through arithmetic, control flow and calls. A convolution or a matrix product ends the trail, since its
 * order of summation is the back end's choice anyway.
 */

import { mhlo, tf } from "@passmill/dialects";
import { calleesOf, i1, type OpDefinition, type Operation, symbolName, Trait, type Value } from "@passmill/ir";
import type { Program } from "../manager/program.ts";
import { MEASURES } from "./constants.ts";
import { isCall } from "./flow.ts";
import { ownerOf } from "./nesting.ts";

/** How a value reaches steps. Combine with `|`. */
export const Reach = {
  /** A step that compares, as in `Less` or `ArgMax`. */
  Comparison: 1,
  /** A step to a whole number, as in `Floor` or `Cast`. */
  Whole: 2,
  /** It is an operand of arithmetic on the way, and is not only moved there. */
  Arithmetic: 4,
} as const;

/** The steps that give floats. Any op that makes something else of floats is a step too, unless it only measures. */
export const FLOAT_STEPS = new Set<OpDefinition>([
  ...[tf.Floor, tf.Ceil, tf.Round, tf.Rint, tf.Sign, tf.FloorDiv, tf.TruncateDiv, tf.FloorMod, tf.TruncateMod, tf.Mod],
  ...[tf.FakeQuantWithMinMaxArgs, tf.FakeQuantWithMinMaxVars, tf.FakeQuantWithMinMaxVarsPerChannel],
  ...[tf.QuantizeAndDequantize, tf.QuantizeAndDequantizeV3, tf.QuantizeAndDequantizeV4],
  ...[mhlo.floor, mhlo.ceil, mhlo.round_nearest_afz, mhlo.round_nearest_even, mhlo.sign, mhlo.remainder],
]);

export const CONTRACTIONS = new Set<OpDefinition>([
  ...[tf.Conv2D, tf.Conv3D, tf.DepthwiseConv2dNative, tf.Conv2DBackpropInput, tf.Conv3DBackpropInputV2],
  ...[tf.MatMul, tf.BatchMatMulV2, tf.Einsum],
  ...[mhlo.convolution, mhlo.dynamic_conv, mhlo.dot, mhlo.dot_general, mhlo.fft],
]);
/** The ops that a consumer merges with the ones that give their operands. */
const ARITHMETIC = new Set<OpDefinition>([mhlo.add, mhlo.subtract, mhlo.multiply, mhlo.divide]);

const isFloat = ({ element }: Value): boolean => element.kind === "float";

/** The `Reach` of its operands, or 0 if it is no step. */
function stepOf({ definition, operands, results }: Operation): number {
  const last = results.at(-1);
  if (!last?.useCount || definition.flow) return 0;
  if (isFloat(last)) return FLOAT_STEPS.has(definition) ? Reach.Whole : 0;
  if (!operands.some(isFloat) || MEASURES.has(definition) || definition.traits & Trait.Identity) return 0;
  return (mhlo.convert.is(last.op) || tf.Cast.is(last.op)) && last.element !== i1 ? Reach.Whole : Reach.Comparison;
}

/** An argument or a result of a function, where the trail goes on in another. */
type Crossing = readonly [fn: string, side: "argument" | "result", index: number, reach: number];

/** *Collective.* The `Reach` of each such value in this member's functions. */
export function decisiveValues(program: Program): ReadonlyMap<Value, number> {
  const trail = new Trail();
  for (const fn of program.ownFunctions()) {
    fn.walk((op) => {
      const step = stepOf(op);
      if (step) for (const operand of op.operands) trail.mark(operand, step);
      else if (isCall(op)) trail.addCall(op);
    });
  }
  for (;;) {
    const crossings = program.team.exchange(trail.follow()).flat();
    if (!crossings.length) return trail.reaches;
    for (const [name, side, index, reach] of crossings) {
      const fn = program.symbols.function(name);
      const ends =
        side === "argument" ? (trail.calls.get(name) ?? []) : (fn?.regions[0].blocks ?? []).map((it) => it.terminator);
      for (const { operands } of ends) trail.mark(operands[index], reach);
    }
  }
}

class Trail {
  readonly reaches = new Map<Value, number>();
  readonly calls = new Map<string, Operation[]>();
  private readonly open: [Value, number][] = [];
  private readonly crossed = new Set<string>();
  private crossings: Crossing[] = [];

  addCall(call: Operation): void {
    const [callee] = calleesOf(call);
    if (!this.calls.get(callee)?.push(call)) this.calls.set(callee, [call]);
  }

  mark(value: Value | undefined, reach: number): void {
    if (!value || !isFloat(value)) return;
    const known = this.reaches.get(value) ?? 0;
    if ((known | reach) === known) return;
    this.reaches.set(value, known | reach);
    this.open.push([value, reach]);
  }

  /** Follows all that is marked to its sources, and gives the crossings that are new. */
  follow(): Crossing[] {
    this.crossings = [];
    for (let next = this.open.pop(); next; next = this.open.pop()) this.markSources(...next);
    return this.crossings;
  }

  private markSources(value: Value, reach: number): void {
    const { op, index } = value;
    const owner = ownerOf(value);
    if (!owner) return;
    const { definition, operands, regions } = owner;
    const flow = definition.flow?.kind;
    if (owner.has(Trait.Function)) this.cross([symbolName(owner), "argument", index, reach]);
    else if (flow === "call") this.cross([calleesOf(owner)[0], "result", index, reach]);
    else if (flow) {
      if (flow === "loop") this.mark(operands[index], reach);
      for (const { entry } of flow === "loop" ? regions.slice(1) : regions)
        this.mark(entry.terminator.operands[index], reach);
    } else if (op && !CONTRACTIONS.has(definition) && !FLOAT_STEPS.has(definition)) {
      const isArithmetic = ARITHMETIC.has(definition) || regions.some(({ entry }) => mhlo.add.is(entry.first));
      for (const operand of operands) this.mark(operand, isArithmetic ? reach | Reach.Arithmetic : reach);
    }
  }

  private cross(crossing: Crossing): void {
    const key = JSON.stringify(crossing);
    if (!this.crossed.has(key)) this.crossings.push(crossing);
    this.crossed.add(key);
  }
}
