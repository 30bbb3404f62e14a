/**
 * Sizes that may be known only at run time, and arithmetic on them.
 *
 * A size is traced back to where it entered the function, and equal expressions give the same value, so `===` proves
 * two sizes equal and most run-time broadcasts disappear. Only integer ops on `get_dimension_size` are emitted:
 * those are what a consumer's shape refinement folds.
 */

import { mhlo } from "@passmill/dialects";
import {
  constantOf,
  type Diagnostic,
  DYNAMIC,
  elementCount,
  i1,
  i32,
  type OpDefinition,
  type Operation,
  type Shape,
  Trait,
  type Type,
  tensorType,
  type Value,
} from "@passmill/ir";
import { unsupportedFor } from "../analysis/unknowns.ts";
import type { CoreBuilder } from "./builder-core.ts";
import { packedElement, sourceOfAxis } from "./size-sources.ts";

/** A number, or a `tensor<i32>` that depends only on shapes. A number here is never DYNAMIC: -1 means -1. */
export type Size = number | Value;

/** A static shape for sizes. */
export function shapeFor(sizes: readonly Size[]): Shape {
  return sizes.map((size) => (typeof size === "number" ? size : DYNAMIC));
}

export function allStatic(sizes: readonly Size[]): sizes is readonly number[] {
  return sizes.every((size) => typeof size === "number");
}

type Binary = OpDefinition<unknown, { lhs: Value; rhs: Value }>;
type Test = "EQ" | "NE" | "GE" | "GT" | "LE" | "LT";

const SIZE = tensorType([], i32);
export const TESTS: Readonly<Record<Test, (a: number, b: number) => boolean>> = {
  EQ: (a, b) => a === b,
  NE: (a, b) => a !== b,
  GE: (a, b) => a >= b,
  GT: (a, b) => a > b,
  LE: (a, b) => a <= b,
  LT: (a, b) => a < b,
};
/** The ops that shape refinement evaluates, when they work on integers. */
const REFINABLE = new Set<OpDefinition>([
  ...[
    mhlo.add,
    mhlo.subtract,
    mhlo.multiply,
    mhlo.divide,
    mhlo.remainder,
    mhlo.maximum,
    mhlo.minimum,
    mhlo.and,
    mhlo.or,
  ],
  ...[mhlo.compare, mhlo.select, mhlo.clamp, mhlo.sign, mhlo.convert],
  ...[mhlo.reshape, mhlo.slice, mhlo.concatenate, mhlo.broadcast_in_dim],
]);
const MAX_SIZES = 4096;
const MAX_BROADCAST_PARTS = 32;

export class Sizes {
  private readonly ofValue = new Map<Value, (Size | undefined)[]>();
  private readonly expressions = new Map<string, Value>();
  private readonly serials = new Map<Value, number>();
  private readonly broadcastFrom = new Map<Value, readonly Value[]>();
  private readonly fromShapes = new Set<Value>();

  /** Lets `from` give sizes that depend on data. Such HLO is valid, but XLA cannot run it. */
  acceptsData = false;

  /** Sizes that must be proved equal, each with the error to report if they cannot be. */
  readonly claims: { readonly sizes: readonly [Size, Size]; readonly error: Diagnostic }[] = [];
  /** Sizes that were broadcast against each other. */
  readonly broadcastPairs: (readonly [Size, Size])[] = [];

  /** Loops that keep their sizes only on what a proof takes for granted. A consumer that runs them notices if not. */
  readonly unprovenLoops: Operation[] = [];

  constructor(private readonly hlo: CoreBuilder) {}

  /** The size of one axis; a negative axis counts from the end. */
  of(x: Value, axis: number): Size {
    const shape = this.hlo.shape(x);
    let place = { value: x, axis: this.hlo.axis(axis, shape.length) };
    const visited: (typeof place)[] = [];
    let size: Size | undefined;
    while (size === undefined) {
      const known = this.hlo.shape(place.value)[place.axis];
      size = known === DYNAMIC ? this.ofValue.get(place.value)?.[place.axis] : known;
      if (size !== undefined) break;
      visited.push(place);
      const source = place.value.op && sourceOfAxis(place.value.op, place.value.index, place.axis);
      if (source) place = source;
      else size = this.measure(place.value, place.axis);
    }
    for (const { value, axis } of visited) {
      const sizes = this.ofValue.get(value) ?? [];
      sizes[axis] = size;
      this.ofValue.set(value, sizes);
    }
    return size;
  }

  all(x: Value): Size[] {
    return this.hlo.shape(x).map((size, axis) => (size === DYNAMIC ? this.of(x, axis) : size));
  }

  /** Notes the sizes that a new value was built with. */
  note(x: Value, sizes: readonly Size[]): Value {
    if (!allStatic(sizes)) this.ofValue.set(x, [...sizes]);
    return x;
  }

  /**
   * The elements of an integer operand that holds sizes, flattened. Refuses one that depends on a tensor's contents,
   * since no consumer could then fix the shapes. `why` is as for `requireConstant`.
   */
  from(operand: Value, why = "it sets the result's shape"): Size[] {
    const count = elementCount(operand.shape);
    if (this.acceptsData && count >= 0 && count <= MAX_SIZES)
      return Array.from({ length: count }, (_, i) => this.element(operand, i));
    const remedy = "Compute it from constants and shapes with integer arithmetic, or pad to a fixed size.";
    return (
      this.tryFrom(operand) ??
      unsupportedFor(
        this.hlo.unknowns.ofData(operand),
        "data-dependent-shape",
        `needs an operand that depends only on shapes, because ${why}`,
        remedy,
      )
    );
  }

  /** `from`, for lowerings that have another way to handle an operand that depends on data. */
  tryFrom(operand: Value): Size[] | undefined {
    const count = elementCount(operand.shape);
    if (count < 0 || count > MAX_SIZES) return undefined;
    const constant = constantOf(operand);
    if (constant) return constant.numbers();
    return this.dependsOnlyOnShapes(operand)
      ? Array.from({ length: count }, (_, i) => this.element(operand, i))
      : undefined;
  }

  /** A scalar tensor. */
  value(size: Size, element: Type = i32): Value {
    if (typeof size === "number") return this.hlo.scalar(size, element);
    return element === i32 ? size : this.hlo.rewriter.value(mhlo.convert, { operand: size }, tensorType([], element));
  }

  /** A tensor of rank 1. */
  vector(sizes: readonly Size[], element: Type = i32): Value {
    if (allStatic(sizes)) return this.hlo.vector(sizes, element);
    const { rewriter } = this.hlo;
    const joined = this.shared(`[${sizes.map((size) => this.key(size))}]`, () => {
      const inputs = sizes.map((size) =>
        typeof size === "number"
          ? this.hlo.vector([size])
          : rewriter.value(mhlo.reshape, { operand: size }, tensorType([1], i32)),
      );
      return inputs.length === 1 ? inputs[0] : rewriter.value(mhlo.concatenate, { inputs, dimension: 0 });
    });
    return element === i32
      ? joined
      : rewriter.value(mhlo.convert, { operand: joined }, tensorType([sizes.length], element));
  }

  add(a: Size, b: Size): Size {
    if (typeof a === "number") return typeof b === "number" ? a + b : this.add(b, a);
    if (typeof b !== "number") return this.binary(mhlo.add, a, b, (x, y) => x + y);
    const [base, offset] = withoutOffset(a);
    return offset + b === 0 ? base : this.binary(mhlo.add, base, offset + b, (x, y) => x + y);
  }

  sub(a: Size, b: Size): Size {
    if (typeof b === "number") return this.add(a, 0 - b);
    if (typeof a !== "number") {
      // (x + y) - x = y, which gives a slice's length back from its bounds.
      const [[x, m], [y, n]] = [withoutOffset(a), withoutOffset(b)];
      if (x === y) return m - n;
      const sum = mhlo.add.match(a.op);
      if (sum && (sum.lhs === b || sum.rhs === b)) return sum.lhs === b ? sum.rhs : sum.lhs;
    }
    return this.binary(mhlo.subtract, a, b, (x, y) => x - y);
  }

  mul(a: Size, b: Size): Size {
    return a === 1 ? b : b === 1 ? a : a === 0 || b === 0 ? 0 : this.binary(mhlo.multiply, a, b, (x, y) => x * y);
  }

  /** Rounds toward zero. */
  div(a: Size, b: Size): Size {
    if (b === 1) return a;
    // (x * c) / b = x * (c / b), which gives a reshape's -1 back as the batch that it is.
    const product = typeof a === "number" ? undefined : mhlo.multiply.match(a.op);
    const factor = product && constantOf(product.rhs)?.splatNumber();
    if (product && factor && typeof b === "number" && factor % b === 0) return this.mul(product.lhs, factor / b);
    return this.binary(mhlo.divide, a, b, (x, y) => (y === 0 ? 0 : Math.trunc(x / y) + 0));
  }

  /** For a dividend that is not negative. */
  ceilDiv(a: Size, b: Size): Size {
    return this.div(this.add(a, this.sub(b, 1)), b);
  }

  /** Has the dividend's sign. */
  rem(a: Size, b: Size): Size {
    return b === 1 ? 0 : this.binary(mhlo.remainder, a, b, (x, y) => (y === 0 ? x : (x % y) + 0));
  }

  min(a: Size, b: Size): Size {
    if (a === 0 && isNonNegative(b)) return 0;
    return a === b ? a : this.binary(mhlo.minimum, a, b, Math.min);
  }

  max(a: Size, b: Size): Size {
    return a === b || (b === 0 && isNonNegative(a)) ? a : this.binary(mhlo.maximum, a, b, Math.max);
  }

  product(sizes: readonly Size[]): Size {
    const fixed = sizes.reduce<number>((total, size) => (typeof size === "number" ? total * size : total), 1);
    return this.mul(
      sizes.reduce<Size>((total, size) => (typeof size === "number" ? total : this.mul(total, size)), 1),
      fixed,
    );
  }

  /** `a test b ? ifTrue : ifFalse`. */
  choose(a: Size, test: Test, b: Size, ifTrue: Size, ifFalse: Size): Size {
    if (ifTrue === ifFalse) return ifTrue;
    if (typeof a === "number" && typeof b === "number") return TESTS[test](a, b) ? ifTrue : ifFalse;
    const { rewriter } = this.hlo;
    return this.shared(`${test}(${[a, b, ifTrue, ifFalse].map((size) => this.key(size))})`, () => {
      const [lhs, rhs, on_true, on_false] = [a, b, ifTrue, ifFalse].map((size) => this.value(size));
      const pred = rewriter.value(mhlo.compare, { lhs, rhs, comparison_direction: test }, tensorType([], i1));
      return rewriter.value(mhlo.select, { pred, on_true, on_false }, SIZE);
    });
  }

  /** The size that two sizes broadcast to. A run-time size beside a fixed one other than 1 is either that or 1. */
  broadcast(a: Size, b: Size): Size {
    if (a === b || b === 1) return a;
    if (a === 1) return b;
    this.broadcastPairs.push([a, b]);
    if (typeof b === "number") return b;
    if (typeof a === "number") return a;
    // Broadcasting with a size that is already part of the result changes nothing.
    const [left, right] = [a, b].map((size) => this.broadcastFrom.get(size) ?? [size]);
    const added = right.filter((size) => !left.includes(size));
    if (!added.length) return a;
    if (left.every((size) => right.includes(size))) return b;
    const size = this.value(this.choose(a, "EQ", 1, b, a));
    if (left.length + added.length <= MAX_BROADCAST_PARTS) this.broadcastFrom.set(size, [...left, ...added]);
    return size;
  }

  private binary(definition: Binary, a: Size, b: Size, fold: (a: number, b: number) => number): Size {
    if (typeof a === "number" && typeof b === "number") return fold(a, b);
    const [lhs, rhs] = typeof a === "number" && definition.traits & Trait.Commutative ? [b, a] : [a, b];
    return this.shared(`${definition.name}(${this.key(lhs)},${this.key(rhs)})`, () =>
      this.hlo.rewriter.value(definition, { lhs: this.value(lhs), rhs: this.value(rhs) }, SIZE),
    );
  }

  private key(size: Size): string {
    if (typeof size === "number") return `${size}`;
    if (!this.serials.has(size)) this.serials.set(size, this.serials.size);
    return `%${this.serials.get(size)}`;
  }

  /** Lowering runs forward, so an earlier expression in the same block dominates the insertion point. */
  private shared(key: string, build: () => Value): Value {
    const known = this.expressions.get(key);
    if (known && known.block === this.hlo.rewriter.block) return known;
    const value = build();
    this.expressions.set(key, value);
    return value;
  }

  /** Placed right after the definition, where every user of `x` can see it. */
  private measure(x: Value, dimension: number): Value {
    const { rewriter } = this.hlo;
    const { block, anchor } = rewriter;
    rewriter.at(x.block, x.op ? x.op.next : x.block?.first);
    const size = rewriter.value(mhlo.get_dimension_size, { operand: x, dimension }, SIZE);
    rewriter.at(block, anchor);
    return size;
  }

  /** Whether a consumer can compute it once it knows the shapes. */
  dependsOnlyOnShapes(root: Value): boolean {
    const reached = new Set([root]);
    for (const value of reached) {
      const { op } = value;
      if (this.fromShapes.has(value) || mhlo.get_dimension_size.is(op) || constantOf(value)) continue;
      if (!op || !REFINABLE.has(op.definition) || op.operands.some(({ element }) => element.kind !== "integer"))
        return false;
      for (const operand of op.operands) reached.add(operand);
    }
    for (const value of reached) this.fromShapes.add(value);
    return true;
  }

  /** Element `index` of a small integer tensor, as a scalar of its type. It looks through the ops that packed it. */
  scalarAt(tensor: Value, index: number): Value {
    const [value, at] = packedElement(tensor, index);
    const constant = constantOf(value);
    if (constant) return this.hlo.scalar(constant.bigints()[at], tensor.element);
    return this.extract(value, at, tensor.element);
  }

  /** `scalarAt`, as a size. */
  element(tensor: Value, index: number): Size {
    const [value, at] = packedElement(tensor, index);
    const constant = constantOf(value);
    return constant ? (constant.splatNumber() ?? constant.numbers()[at]) : this.extract(value, at, i32);
  }

  private extract(value: Value, at: number, element: Type): Value {
    const type = tensorType([], element);
    if (value.type === type) return value;
    const { rewriter } = this.hlo;
    return this.shared(`${this.key(value)}[${at}]${element.text}`, () => {
      const count = elementCount(value.shape);
      let operand = value;
      if (count > 1) {
        if (value.shape?.length !== 1)
          operand = rewriter.value(mhlo.reshape, { operand }, tensorType([count], value.element));
        operand = rewriter.value(mhlo.slice, { operand, start_indices: [at], limit_indices: [at + 1], strides: [1] });
      }
      if (operand.shape?.length) operand = rewriter.value(mhlo.reshape, { operand }, tensorType([], value.element));
      return operand.type === type ? operand : rewriter.value(mhlo.convert, { operand }, type);
    });
  }
}

/** `x + c` as x and c. */
function withoutOffset(size: Value): [base: Value, offset: number] {
  const sum = mhlo.add.match(size.op);
  const offset = sum && constantOf(sum.rhs)?.splatNumber();
  return sum && offset !== undefined ? [sum.lhs, offset] : [size, 0];
}

const KEEP_SIGN: readonly OpDefinition[] = [mhlo.add, mhlo.multiply, mhlo.divide, mhlo.remainder, mhlo.minimum];

/** Whether a size provably cannot be a -1 for "the rest", or an index from the end. It looks `depth` ops back. */
export function isNonNegative(size: Size, depth = 4): boolean {
  if (typeof size === "number") return size >= 0;
  const { op } = size;
  if (mhlo.get_dimension_size.is(op) || (constantOf(size)?.splatNumber() ?? -1) >= 0) return true;
  if (!op || depth === 0) return false;
  const holds = (operand: Value): boolean => isNonNegative(operand, depth - 1);
  if (mhlo.maximum.is(op)) return op.operands.some(holds);
  return KEEP_SIGN.includes(op.definition) && op.operands.every(holds);
}
