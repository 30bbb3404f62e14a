/** Reductions of one tensor, and those that find the place of an extreme. */

import { type HloOps, tf } from "@passmill/dialects";
import { i32, i64, type Operation, type Scalar, tensorType, type Value, type ViewOf } from "@passmill/ir";
import { limitsOf } from "../lower/builder.ts";
import type { Binary, Tf } from "./builder.ts";
import { classOf, NUMBERS, REALS, requireClass } from "./elements.ts";
import { combinerOf, formula, formulasOf } from "./formulas.ts";
import { isAll, isIota } from "./producers.ts";
import { leave, type Rules, rankedShape } from "./rules.ts";

type Reduce = ViewOf<HloOps["reduce"]>;

interface Monoid {
  readonly reduce: typeof tf.Sum;
  /** Set if combining with a value twice is the same as once. */
  readonly combine?: Binary;
  readonly identity: Scalar;
}

function monoidOf(name: string | undefined, x: Value): Monoid {
  if (classOf(x) === "bool") {
    if (name === "or" || name === "maximum" || name === "add")
      return { reduce: tf.Any, combine: tf.LogicalOr, identity: false };
    if (name === "and" || name === "minimum" || name === "multiply")
      return { reduce: tf.All, combine: tf.LogicalAnd, identity: true };
  }
  requireClass(x, NUMBERS);
  if (name === "add") return { reduce: tf.Sum, identity: 0 };
  if (name === "multiply") return { reduce: tf.Prod, identity: 1 };
  requireClass(x, REALS);
  const [lowest, highest] = limitsOf(x.element);
  if (name === "maximum") return { reduce: tf.Max, combine: tf.Maximum, identity: lowest };
  if (name === "minimum") return { reduce: tf.Min, combine: tf.Minimum, identity: highest };
  return leave("has a reducer that TensorFlow has no reduction for");
}

/** A back end takes the initial value in as many times as it likes, so that number must not matter. */
function reduced(hlo: HloOps, b: Tf, monoid: Monoid, input: Value, initial: Value, axes: readonly number[]): Value {
  const value = b.op(monoid.reduce, { input, reduction_indices: b.ints(axes, i32) });
  if (isAll(hlo, initial, monoid.identity)) return value;
  if (!monoid.combine)
    leave(`starts from a value that may not be ${monoid.identity}, so its result depends on the back end`);
  return b.binary(monoid.combine, value, initial);
}

/** The reducers over (value, index) pairs that keep the first extreme, in which NaN wins. */
function extremeFormulas(direction: "G" | "L", isFloat: boolean): string[] {
  const [a, i, c, j] = ["0", "1", "2", "3"];
  const [beats, ties] = [formula(`${direction}T`, a, c), formula("EQ", a, c)];
  const picking = (wins: string): string[] => [
    formula("select", wins, a, c),
    formula("select", formula("or", wins, formula("and", ties, formula("LT", i, j))), i, j),
  ];
  const withNan = picking(formula("or", beats, formula("NE", a, a)));
  const holds = formula(`${direction}E`, a, c);
  const byMinimum = [
    formula("select", holds, a, c),
    formula("select", ties, formula("minimum", i, j), formula("select", holds, i, j)),
  ];
  return (isFloat ? [withNan] : [withNan, picking(beats), byMinimum]).map(String);
}

function extreme(hlo: HloOps, { inputs, init_values, dimensions }: Reduce, b: Tf, op: Operation): Value[] {
  const [[x, places], [initial, initialPlace], [axis]] = [inputs, init_values, dimensions];
  const isFloat = classOf(x) === "float";
  const reducer = String(formulasOf(op.body));
  const isMax = extremeFormulas("G", isFloat).includes(reducer);
  if (!isMax && !extremeFormulas("L", isFloat).includes(reducer)) leave("reduces pairs, but not to the first extreme");
  if (dimensions.length !== 1 || !isIota(hlo, places, axis) || !isAll(hlo, initialPlace, 0)) {
    leave("finds an extreme, but its indices do not count from 0 along one axis");
  }
  const size = rankedShape(x)[axis];
  if (size < 1 || (places.element !== i32 && places.element !== i64)) {
    leave("finds an extreme along an axis that may be empty, or with indices other than i32 and i64");
  }
  const monoid = monoidOf(isMax ? "maximum" : "minimum", x);
  const isNeutral = isAll(hlo, initial, monoid.identity);
  if (isFloat && !isNeutral) leave("finds an extreme from an initial value that is not infinite");

  const type = tensorType(rankedShape(x).toSpliced(axis, 1), places.element);
  const first = (input: Value, definition = tf.ArgMax): Value =>
    b.op(
      definition,
      { input: classOf(input) === "bool" ? b.cast(input, i32) : input, dimension: b.scalar(axis) },
      type,
    );
  const best = reduced(hlo, b, monoid, x, initial, dimensions);
  const place = first(x, isMax ? tf.ArgMax : tf.ArgMin);
  // ArgMax and ArgMin leave open what NaN does.
  if (isFloat) return [best, b.select(b.unary(tf.IsNan, best), first(b.unary(tf.IsNan, x)), place)];
  return [best, isNeutral ? place : b.select(b.binary(tf.NotEqual, best, initial), place, 0)];
}

export function addReductions(rules: Rules, hlo: HloOps): void {
  rules.add(hlo.reduce, (view, b, op) => {
    const { inputs, init_values, dimensions } = view;
    if (inputs.some((input, i) => input.element !== op.results[i].element)) leave("reduces in a wider type");
    if (inputs.length === 2) return extreme(hlo, view, b, op);
    return reduced(hlo, b, monoidOf(combinerOf(op.body), inputs[0]), inputs[0], init_values[0], dimensions);
  });
}
