/** Comparisons, boolean algebra and selection. */

import {
  attr,
  boolAttr,
  compatibleShapes,
  DYNAMIC,
  defineOp,
  type Folded,
  i1,
  invalid,
  type Knowledge,
  meetShapes,
  type OpDefinition,
  type Operation,
  type PartialInts,
  type Rewriter,
  type Shape,
  shapeText,
  splatOf,
  Trait,
  tensorType,
  type Value,
} from "@passmill/ir";
import { absorbs, broadcastShapes, tryBroadcast } from "./broadcast.ts";
import { foldElements, type Kernel, zipInts } from "./element-folding.ts";
import { ANY_KIND, commonElement, elementAmong, Kind, NUMBER, REAL } from "./element-kinds.ts";
import { binary, type Elementwise, elementwise, unary } from "./elementwise-rules.ts";
import { commonShape } from "./operands.ts";
import { respell } from "./respell.ts";

function comparing(holds: (x: number | bigint, y: number | bigint) => boolean): Elementwise {
  return { int: holds, float: holds, result: () => i1 };
}

export const Less = binary(
  "Less",
  REAL,
  comparing((x, y) => x < y),
);
export const LessEqual = binary(
  "LessEqual",
  REAL,
  comparing((x, y) => x <= y),
);
export const Greater = binary(
  "Greater",
  REAL,
  comparing((x, y) => x > y),
);
export const GreaterEqual = binary(
  "GreaterEqual",
  REAL,
  comparing((x, y) => x >= y),
);

/** Whether two values broadcast whatever their unknown dimensions turn out to be. */
function alwaysBroadcast(x: Value, y: Value): boolean {
  const [a, b] = [x.shape, y.shape];
  if (x === y || a?.length === 0 || b?.length === 0) return true;
  if (!a || !b) return false;
  return a.every((size, i) => {
    const other = b[i + b.length - a.length] ?? 1;
    return size === 1 || other === 1 || (size === other && size !== DYNAMIC);
  });
}

/** Without `incompatible_shape_error`, operands that do not broadcast give one scalar: they are unequal. */
function equality(name: string, whenEqual: boolean) {
  const rules = elementwise(ANY_KIND, { ...comparing((x, y) => (x === y) === whenEqual), commutative: true });
  const clash = (x: Value, y: Value): boolean => Boolean(x.shape && y.shape && !tryBroadcast(x.shape, y.shape));
  return defineOp(name, {
    operands: ["x", "y"],
    attributes: { incompatible_shape_error: attr.bool.or(true) },
    ...rules,
    infer(view, op, known) {
      const { x, y, incompatible_shape_error } = view;
      if (incompatible_shape_error || alwaysBroadcast(x, y)) return rules.infer?.(view, op, known);
      return tensorType(clash(x, y) ? [] : undefined, i1);
    },
    fold: (view, op, known) =>
      clash(view.x, view.y) ? splatOf(tensorType([], i1), !whenEqual) : rules.fold?.(view, op, known),
    canonicalize({ x, y, incompatible_shape_error }, op) {
      if (incompatible_shape_error || !x.shape || !y.shape || !alwaysBroadcast(x, y)) return false;
      op.setAttribute("incompatible_shape_error", boolAttr(true));
      return true;
    },
  });
}

export const Equal = equality("tf.Equal", true);
export const NotEqual = equality("tf.NotEqual", false);

export const ApproximateEqual = defineOp("tf.ApproximateEqual", {
  operands: ["x", "y"],
  attributes: { tolerance: attr.float.or(Math.fround(1e-5)) },
  ...elementwise(NUMBER, { result: () => i1, commutative: true }),
});

export const IsNan = unary("IsNan", Kind.Float, { float: Number.isNaN, result: () => i1 });
export const IsInf = unary("IsInf", Kind.Float, { float: (x) => Math.abs(x) === Infinity, result: () => i1 });
export const IsFinite = unary("IsFinite", Kind.Float, { float: Number.isFinite, result: () => i1 });

type Comparison = OpDefinition<unknown, { x: Value; y: Value }>;
const OPPOSITES: readonly (readonly [Comparison, Comparison])[] = [
  [Equal, NotEqual],
  [Less, GreaterEqual],
  [Greater, LessEqual],
];

/** Floats have no opposite order: with a NaN, neither x < y nor x >= y. */
function negateComparison(op: Operation, rewriter: Rewriter): boolean {
  const inner = op.operands[0].op;
  const pair = OPPOSITES.find((pair) => pair.some((comparison) => comparison.is(inner)));
  if (!inner || !pair) return false;
  const [x, y] = inner.operands;
  const equality = Equal.match(inner) ?? NotEqual.match(inner);
  if (equality ? !equality.incompatible_shape_error : x.element.kind !== "integer") return false;
  return respell(op, rewriter, pair[0].is(inner) ? pair[1] : pair[0], { x, y });
}

export const LogicalNot = unary("LogicalNot", Kind.Bool, {
  int: (x) => !x,
  twice: "cancels",
  simplify: negateComparison,
});
export const LogicalAnd = binary("LogicalAnd", Kind.Bool, {
  int: (x, y) => x & y,
  neutral: 1,
  decisive: { operand: 0, result: 0 },
  commutative: true,
});
export const LogicalOr = binary("LogicalOr", Kind.Bool, {
  int: (x, y) => x | y,
  neutral: 0,
  decisive: { operand: 1, result: 1 },
  commutative: true,
});

const choose = <T>(condition: T, onTrue: T, onFalse: T): T => (condition ? onTrue : onFalse);
const CHOOSE: Kernel = { int: choose, float: choose };

function chooseInts(_: unknown, { operands }: Operation, known: Knowledge): PartialInts | undefined {
  return zipInts(operands, known, ([condition, onTrue, onFalse]) =>
    condition === undefined && onTrue !== onFalse ? undefined : choose(condition, onTrue, onFalse),
  );
}

/** The branch that a uniform condition picks, if it has the result's type. */
function chosen(op: Operation, known: Knowledge): Value | undefined {
  const [condition, onTrue, onFalse] = op.operands;
  const truth = known.constant(condition)?.splatNumber();
  const branch = truth === undefined ? undefined : truth ? onTrue : onFalse;
  return branch?.type === op.result.type ? branch : undefined;
}

/** The condition is a scalar, has the branches' shape, or is a vector that picks whole rows. */
function selectShape(condition: Shape | undefined, branches: Shape | undefined): Shape | undefined {
  if (!condition?.length) return branches;
  if (!branches) return condition.length > 1 ? condition : undefined;
  const full = condition.length === 1 ? branches.map((_, axis) => (axis ? DYNAMIC : condition[0])) : condition;
  if (!branches.length || !compatibleShapes(full, branches)) {
    invalid(`cannot select from ${shapeText(branches)} by a condition of shape ${shapeText(condition)}`);
  }
  return meetShapes(full, branches);
}

export const Select = defineOp("tf.Select", {
  operands: ["condition", "onTrue", "onFalse"],
  infer({ condition, onTrue, onFalse }) {
    elementAmong(condition, Kind.Bool, "its condition");
    const branches = [onTrue, onFalse];
    return tensorType(selectShape(condition.shape, commonShape(branches)), commonElement(branches, ANY_KIND));
  },
  fold({ condition, onTrue }, op, known): Folded | undefined {
    const [rank, branchRank] = [condition, onTrue].map((value) => known.constant(value)?.shape.length);
    const aligned = rank === 0 || rank === branchRank;
    return chosen(op, known) ?? (aligned ? foldElements(CHOOSE, op.operands, op.result.element, known) : undefined);
  },
  foldInts: chooseInts,
});

export const SelectV2 = defineOp("tf.SelectV2", {
  operands: ["condition", "onTrue", "onFalse"],
  traits: Trait.Elementwise,
  infer({ condition, onTrue, onFalse }) {
    elementAmong(condition, Kind.Bool, "its condition");
    const shape = broadcastShapes(condition.shape, broadcastShapes(onTrue.shape, onFalse.shape));
    return tensorType(shape, commonElement([onTrue, onFalse], ANY_KIND));
  },
  fold(_, op, known): Folded | undefined {
    const branch = chosen(op, known);
    if (branch && op.operands.every((other) => other === branch || absorbs(branch.shape, other.shape))) return branch;
    return foldElements(CHOOSE, op.operands, op.result.element, known);
  },
  foldInts: chooseInts,
});
