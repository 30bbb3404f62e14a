/** What the definitions of elementwise ops share. */

import {
  defineOp,
  isStatic,
  type Operation,
  type OpRules,
  type Rewriter,
  splatOf,
  Trait,
  type Type,
  tensorType,
} from "@passmill/ir";
import { absorbs, broadcastShapes } from "./broadcast.ts";
import { foldElements, foldPartial, isSplatOf, type Kernel } from "./element-folding.ts";
import { commonElement } from "./element-kinds.ts";
import { commonShape } from "./operands.ts";

export interface Elementwise extends Kernel {
  /** The result's element type, if it is not the operands'. */
  readonly result?: (element: Type) => Type;
  /** The operands have one shape, and are not broadcast. */
  readonly sameShape?: boolean;
  readonly commutative?: boolean;
  /** f(x, neutral) = x, and the other way round too if it commutes. */
  readonly neutral?: number;
  /** "cancels": f(f(x)) = x. "repeats": f(f(x)) = f(x). */
  readonly twice?: "cancels" | "repeats";
  /** f(x, operand) = result for every x, and the other way round too if it commutes. */
  readonly decisive?: { readonly operand: number; readonly result: number };
  /** Its `canonicalize` rule. */
  readonly simplify?: (op: Operation, rewriter: Rewriter) => boolean;
  /** Its `reround` rule. */
  readonly reround?: (op: Operation, rewriter: Rewriter) => boolean;
}

/** The traits and rules of an op whose operands all hold one element type among `kinds`. */
export function elementwise(kinds: number, spec: Elementwise = {}): OpRules<unknown> & { traits: number } {
  const { result = (element: Type): Type => element, neutral, commutative, twice, decisive, simplify, reround } = spec;
  const folds = spec.int || spec.float;
  return {
    traits: Trait.Elementwise | (commutative ? Trait.Commutative : 0),
    canonicalize: simplify && ((_, op, rewriter) => simplify(op, rewriter)),
    reround: reround && ((_, op, rewriter) => reround(op, rewriter)),
    infer(_, { operands }) {
      const element = result(commonElement(operands, kinds));
      if (spec.sameShape) return tensorType(commonShape(operands), element);
      let shape = operands[0].shape;
      for (let i = 1; i < operands.length; i++) shape = broadcastShapes(shape, operands[i].shape);
      return tensorType(shape, element);
    },
    fold(_, op, known) {
      const { operands } = op;
      const [x, y] = operands;
      const { type, element } = op.result;
      const folded = folds && foldElements(spec, operands, element, known);
      if (folded) return folded;
      if (twice && x.op?.definition === op.definition) {
        const same = twice === "cancels" ? x.op.operands[0] : x;
        return same.type === type ? same : undefined;
      }
      if (decisive && type.kind === "tensor" && isStatic(type.shape)) {
        const isDecided = (commutative ? operands : [y]).some((operand) => isSplatOf(operand, decisive.operand, known));
        if (isDecided) return splatOf(type, decisive.result);
      }
      if (neutral === undefined) return undefined;
      if (x.type === type && isSplatOf(y, neutral, known) && absorbs(x.shape, y.shape)) return x;
      if (commutative && y.type === type && isSplatOf(x, neutral, known) && absorbs(y.shape, x.shape)) return y;
      return undefined;
    },
    foldInts: spec.int && ((_, op, known) => foldPartial(spec, op.operands, op.result.element, known)),
  };
}

export function unary(name: string, kinds: number, spec?: Elementwise) {
  return defineOp(`tf.${name}`, { operands: ["x"], ...elementwise(kinds, spec) });
}

export function binary(name: string, kinds: number, spec?: Elementwise) {
  return defineOp(`tf.${name}`, { operands: ["x", "y"], ...elementwise(kinds, spec) });
}
