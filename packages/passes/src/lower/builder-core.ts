/** The first layer of the builder that lowerings use: constants, and what a lowering may require. See builder.ts. */

import { mhlo } from "@passmill/dialects";
import {
  type Block,
  constantOf,
  type DenseAttr,
  DYNAMIC,
  denseOf,
  i32,
  invalid,
  type Rewriter,
  type Scalar,
  type Shape,
  splatOf,
  type Type,
  tensorType,
  type Value,
} from "@passmill/ir";
import { Unknowns, unsupportedFor } from "../analysis/unknowns.ts";

/** Refusals that say something is unknown, which an earlier blocker may be the cause of. */
export const UNKNOWN_CODES: readonly string[] = [
  "unknown-rank",
  "unknown-dimension",
  "not-constant",
  "data-dependent-shape",
];

const FIX_SHAPES = "Give the model's inputs a fixed shape.";
/** No list of axes or sizes is longer, and expanding a larger splat would only waste memory. */
const MAX_REQUIRED_INTS = 1 << 20;

export class CoreBuilder {
  /** Explains, for a refusal, why something is not known. */
  readonly unknowns = new Unknowns();
  /**
   * Whether to follow TensorFlow's lowering where its result is as good: to spell out default attributes, and to leave
   * to the back end what TensorFlow documents as defined by the implementation.
   */
  asTensorFlow = false;
  private readonly constants = new Map<string, Value>();
  private readonly splats = new Map<Type, Map<Scalar, Value>>();

  /** Constants are shared, and stand at the start of `entry`. */
  constructor(
    readonly rewriter: Rewriter,
    private readonly entry: Block,
  ) {}

  constant(value: DenseAttr): Value {
    // The text of weights in memory is their hash, which costs more than sharing saves.
    const key = value.handle ? undefined : value.text;
    let result = key === undefined ? undefined : this.constants.get(key);
    if (!result) {
      const { rewriter } = this;
      const { block, anchor } = rewriter;
      result = rewriter.atStart(this.entry).value(mhlo.constant, { value }, value.type);
      rewriter.at(block, anchor);
      if (key !== undefined) this.constants.set(key, result);
    }
    return result;
  }

  /** A constant of a static shape whose elements are all `value`. For a run-time shape, use `fill` or `like`. */
  splat(shape: Shape, value: Scalar, element: Type): Value {
    const type = tensorType(shape, element);
    // A Map takes -0 for 0.
    if (Object.is(value, -0)) return this.constant(splatOf(type, value));
    const known = this.splats.get(type) ?? new Map<Scalar, Value>();
    const result = known.get(value) ?? this.constant(splatOf(type, value));
    this.splats.set(type, known.set(value, result));
    return result;
  }

  scalar(value: Scalar, element: Type = i32): Value {
    return this.splat([], value, element);
  }

  /** A constant of rank 1. */
  vector(values: readonly Scalar[], element: Type = i32): Value {
    return this.constant(denseOf(tensorType([values.length], element), values));
  }

  /** `why` says what needs it, as in "k sets the result's shape". */
  requireConstant(value: Value, why: string): DenseAttr {
    const remedy = "Compute it from constants and fixed shapes only.";
    return (
      constantOf(value) ??
      unsupportedFor(this.unknowns.ofValue(value), "not-constant", `needs a constant operand, because ${why}`, remedy)
    );
  }

  /** The elements of a constant, flattened. */
  requireInts(value: Value, why: string): number[] {
    const constant = this.requireConstant(value, why);
    return constant.count <= MAX_REQUIRED_INTS
      ? constant.numbers()
      : invalid(`has ${constant.count} entries where ${why}`);
  }

  /** The one element of a constant. */
  requireInt(value: Value, why: string): number {
    const ints = this.requireInts(value, why);
    return ints.length === 1 ? ints[0] : invalid(`needs one number where ${why}, but has ${ints.length}`);
  }

  /** The static shape, with DYNAMIC for run-time sizes. Refuses an unknown rank. */
  shape(x: Value): Shape {
    return (
      x.shape ??
      unsupportedFor(
        this.unknowns.ofShape(x),
        "unknown-rank",
        `has an operand of unknown rank, ${x.type.text}`,
        FIX_SHAPES,
      )
    );
  }

  rank(x: Value): number {
    return this.shape(x).length;
  }

  /** Whether its type shows that it has no elements. */
  isEmpty(x: Value): boolean {
    return this.shape(x).includes(0);
  }

  /** Counts a negative axis from the end. */
  axis(axis: number, rank: number): number {
    if (axis < -rank || axis >= rank) invalid(`has the axis ${axis}, which is out of range for rank ${rank}`);
    return axis < 0 ? axis + rank : axis;
  }

  /** The axis that a constant operand names, among `rank` of them. */
  requireAxis(value: Value, rank: number): number {
    return this.axis(this.requireInt(value, "it names an axis"), rank);
  }

  /** `requireAxis`, for an operand that lists several. */
  requireAxes(value: Value, rank: number): number[] {
    return this.requireInts(value, "it lists axes").map((axis) => this.axis(axis, rank));
  }

  /** A size that the HLO op takes as an attribute. `why` is as for `requireConstant`. */
  staticSize(x: Value, axis: number, why: string): number {
    const shape = this.shape(x);
    const size = shape[this.axis(axis, shape.length)];
    if (size !== DYNAMIC) return size;
    return unsupportedFor(
      this.unknowns.ofDimension(x, this.axis(axis, shape.length)),
      "unknown-dimension",
      `needs dimension ${axis} of ${x.type.text} to be known, because ${why}`,
      FIX_SHAPES,
    );
  }
}
