/** Builds TensorFlow arithmetic on variables. A plain number takes the variables' element type. */

import { tf } from "@passmill/dialects";
import {
  DYNAMIC,
  i32,
  i64,
  type OpDefinition,
  type Rewriter,
  splatOf,
  type Type,
  tensorType,
  type Value,
} from "@passmill/ir";

type Term = Value | number;

export class Formulas {
  /** `element` is what a variable holds if its handle does not say. */
  constructor(
    readonly rewriter: Rewriter,
    readonly element: Type,
  ) {}

  read(resource: Value): Value {
    const type = tf.subtypeOf(resource.type) ?? tensorType(undefined, this.element);
    return this.rewriter.value(tf.ReadVariableOp, { resource }, type);
  }

  /** Gives `value` back. */
  write(resource: Value, value: Value): Value {
    this.rewriter.create(tf.AssignVariableOp, { resource, value });
    return value;
  }

  apply(definition: OpDefinition, ...terms: Term[]): Value {
    const { rewriter, element } = this;
    const operands = terms.map((term) =>
      typeof term === "number" ? tf.constant(rewriter, splatOf(tensorType([], element), term)) : term,
    );
    return rewriter.createRaw(definition, operands, undefined).result;
  }

  cast(x: Value, element: Type): Value {
    return this.rewriter.value(tf.Cast, { x }, tensorType(x.shape, element));
  }

  sizes(input: Value): Value {
    return this.rewriter.value(tf.Shape, { input }, tensorType([input.shape?.length ?? DYNAMIC], i32));
  }

  add(x: Term, y: Term): Value {
    return this.apply(tf.AddV2, x, y);
  }
  sub(x: Term, y: Term): Value {
    return this.apply(tf.Sub, x, y);
  }
  mul(x: Term, y: Term): Value {
    return this.apply(tf.Mul, x, y);
  }
  div(x: Term, y: Term): Value {
    return this.apply(tf.Div, x, y);
  }
  square(x: Value): Value {
    return this.apply(tf.Square, x);
  }
  sqrt(x: Value): Value {
    return this.apply(tf.Sqrt, x);
  }
}

/** Formulas on a variable's rows that `indices` name, as if they were all of it. */
export class RowFormulas extends Formulas {
  constructor(
    rewriter: Rewriter,
    element: Type,
    private readonly indices: Value,
  ) {
    super(rewriter, element);
  }

  override read(resource: Value): Value {
    return gather(this.rewriter, super.read(resource), this.indices);
  }

  override write(resource: Value, updates: Value): Value {
    const indices = asPoints(this.rewriter, this.indices);
    super.write(
      resource,
      this.rewriter.value(tf.TensorScatterUpdate, { tensor: super.read(resource), indices, updates }),
    );
    return updates;
  }
}

/** A new value, with the type of the result that it is to replace. */
export function declaredAs(value: Value, type: Type): Value {
  if (!tf.castCompatible(value.type, type)) tf.misdeclared(type, value.type);
  value.setType(type);
  return value;
}

/** Gathers along the first axis after `batch_dims`. */
export function gather(rewriter: Rewriter, params: Value, indices: Value, batch_dims = 0, type?: Type): Value {
  const axis = tf.scalarConstant(rewriter, batch_dims, i64);
  // TensorFlow reads a gather with any result type. Legalization refuses a wrong one.
  return rewriter.value(tf.GatherV2, { params, indices, axis, batch_dims }, type);
}

/** Row numbers as points with one coordinate. */
export function asPoints(rewriter: Rewriter, rows: Value): Value {
  return rewriter.value(tf.ExpandDims, { input: rows, dim: tf.scalarConstant(rewriter, -1) });
}
