/** Conversions of value and of bits. */

import { mhlo, tf } from "@passmill/dialects";
import {
  type IntegerType,
  i1,
  integerType,
  isStatic,
  type Type,
  tensorType,
  unsupported,
  type Value,
} from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { lower } from "./lowering.ts";
import { isComplex, isNotANumber, widthOf } from "./numerics.ts";

const mantissaBits = (type: Type): number | undefined =>
  type.kind === "float" ? type.format?.mantissaBits : undefined;

/** Clears the bits that a narrower float has no room for, so that converting to it rounds toward zero. */
function truncated(hlo: Hlo, x: Value, to: Type): Value {
  const lost = (mantissaBits(x.element) ?? 0) - (mantissaBits(to) ?? Infinity);
  if (lost <= 0) return x;
  const bits = hlo.and(hlo.bitcast(x, integerType(widthOf(x.element))), -1n << BigInt(lost));
  return hlo.select(isNotANumber(hlo, x), x, hlo.bitcast(bits, x.element));
}

lower(tf.Cast, ({ x, Truncate }, hlo, { result: { element } }) => {
  if (x.element === element) return x;
  const part = tf.partOf(element);
  const convert = (value: Value): Value => hlo.convert(Truncate ? truncated(hlo, value, part) : value, part);
  if (element === i1) return hlo.compare(hlo.real(x), "NE", 0);
  if (element === part) return convert(hlo.real(x));
  if (!isComplex(x)) return hlo.complex(convert(x), 0);
  return Truncate ? hlo.complex(convert(hlo.real(x)), convert(hlo.imag(x))) : hlo.convert(x, element);
});

/** Shape refinement cannot follow a bitcast that changes the width, so dynamic shapes shift the pieces instead. */
function bitcastByShifts(hlo: Hlo, x: Value, to: Type): Value {
  const [source, target] = [x.element, to].map((type) => integerType(widthOf(type), "unsigned"));
  const bits = hlo.bitcast(x, source);
  const rank = hlo.rank(x);
  const offsets = (wide: IntegerType, narrow: IntegerType): Value =>
    hlo.vector(
      range(wide.width / narrow.width).map((i) => i * narrow.width),
      wide,
    );
  if (source.width < target.width) {
    const pieces = hlo.binary(mhlo.shift_left, hlo.convert(bits, target), offsets(target, source));
    return hlo.bitcast(hlo.reduce(pieces, [rank - 1], "sum"), to);
  }
  const copies = hlo.broadcastInDim(bits, [...hlo.sizes(x), source.width / target.width], range(rank));
  return hlo.bitcast(hlo.convert(hlo.binary(mhlo.shift_right_logical, copies, offsets(source, target)), target), to);
}

lower(tf.Bitcast, ({ x }, hlo, { result }) => {
  const { element } = result;
  const other = [x.element, element].find((type) => type === i1 || type.kind === "complex");
  if (other) {
    const remedy = "Take complex numbers apart with Real and Imag, and convert booleans with Cast.";
    unsupported("unsupported-type", `reinterprets the bits of ${other.text}, which HLO does not lay out`, remedy);
  }
  if (widthOf(x.element) === widthOf(element)) return hlo.bitcast(x, element);
  if (!isStatic(x.shape)) return bitcastByShifts(hlo, x, element);
  return hlo.rewriter.value(mhlo.bitcast_convert, { operand: x }, tensorType(result.shape, element));
});

lower(tf.ZerosLike, ({ x }, hlo) => hlo.like(x, 0));
lower(tf.OnesLike, ({ x }, hlo) => hlo.like(x, 1));
