/** Elementary and special functions. */

import { CONSTANTS, constantOf, defineOp, type Operation, type Rewriter } from "@passmill/ir";
import { AddV2 } from "./arithmetic.ts";
import { absorbs } from "./broadcast.ts";
import { isSplatOf, type Kernel } from "./element-folding.ts";
import { INEXACT, Kind } from "./element-kinds.ts";
import { binary, elementwise, unary } from "./elementwise-rules.ts";
import { respell } from "./respell.ts";

const { Float } = Kind;

// log(x + 1) = log1p(x)
function toLog1p(op: Operation, rewriter: Rewriter): boolean {
  const sum = AddV2.match(op.operands[0].op);
  if (sum?.x.element.kind !== "float" || !isSplatOf(sum.y, 1, CONSTANTS)) return false;
  return (
    constantOf(sum.y)?.count === 1 && absorbs(sum.x.shape, sum.y.shape) && respell(op, rewriter, Log1p, { x: sum.x })
  );
}

/**
 * Windows, mel filters and position encodings are built from these functions of constants. Back ends differ in their
 * last bit, and folding gives the nearest.
 */
function nearest(f: (x: number) => number): Kernel {
  return { float: (x) => (Number.isFinite(f(x)) ? f(x) : undefined) };
}

export const Exp = unary("Exp", INEXACT, nearest(Math.exp));
export const Expm1 = unary("Expm1", INEXACT);
export const Log = unary("Log", INEXACT, { ...nearest(Math.log), reround: toLog1p });
export const Log1p = unary("Log1p", INEXACT, nearest(Math.log1p));
export const Sin = unary("Sin", INEXACT, nearest(Math.sin));
export const Cos = unary("Cos", INEXACT, nearest(Math.cos));
export const Tan = unary("Tan", INEXACT);
export const Asin = unary("Asin", INEXACT);
export const Acos = unary("Acos", INEXACT);
export const Atan = unary("Atan", INEXACT);
export const Sinh = unary("Sinh", INEXACT);
export const Cosh = unary("Cosh", INEXACT);
export const Tanh = unary("Tanh", INEXACT);
export const Asinh = unary("Asinh", INEXACT);
export const Acosh = unary("Acosh", INEXACT);
export const Atanh = unary("Atanh", INEXACT);
export const Atan2 = binary("Atan2", Float);

export const Erf = unary("Erf", Float);
export const Erfc = unary("Erfc", Float);
export const Erfinv = unary("Erfinv", Float);
export const Ndtri = unary("Ndtri", Float);
export const Lgamma = unary("Lgamma", Float);
export const Digamma = unary("Digamma", Float);
export const BesselI0e = unary("BesselI0e", Float);
export const BesselI1e = unary("BesselI1e", Float);
export const BesselI0 = unary("BesselI0", Float);
export const BesselI1 = unary("BesselI1", Float);
export const Igamma = binary("Igamma", Float);
export const Igammac = binary("Igammac", Float);
export const Zeta = binary("Zeta", Float);
export const Polygamma = binary("Polygamma", Float);
export const Betainc = defineOp("tf.Betainc", { operands: ["a", "b", "x"], ...elementwise(Float) });
