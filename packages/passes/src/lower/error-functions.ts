/** The error function, its inverses, and the modified Bessel functions. Their coefficients are in series.ts. */

import { mhlo, tf } from "@passmill/dialects";
import { f32, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { chebyshev, type Formula, lowerFormula, polynomial, square, widened, withSignOf } from "./numerics.ts";
import { ERF_F32, ERFC_F32, ERFINV_CENTRE, ERFINV_TAIL, SCALED_ERFC, SCALED_I0, SCALED_I1 } from "./series.ts";

/** (x - middle) / (x + middle), in a form that is 1 at infinity. */
function ontoUnitInterval(hlo: Hlo, x: Value, middle: number): Value {
  return hlo.sub(1, hlo.div(2 * middle, hlo.add(x, middle)));
}

/** erfc(|x|). */
const erfcOfSize: Formula = (hlo, x) => {
  const a = hlo.abs(x);
  const growth = square(hlo, x);
  if (x.element === f32) {
    const t = hlo.div(3, hlo.add(a, 3));
    return hlo.div(hlo.mul(t, polynomial(hlo, t, ERFC_F32)), hlo.exp(growth));
  }
  const scaled = hlo.div(chebyshev(hlo, ontoUnitInterval(hlo, a, 4), SCALED_ERFC), hlo.add(a, 0.5));
  return hlo.mul(scaled, hlo.exp(hlo.neg(growth)));
};

const erfc: Formula = (hlo, x) => {
  const tail = erfcOfSize(hlo, x);
  return hlo.select(hlo.compare(x, "LT", 0), hlo.sub(2, tail), tail);
};

const erf: Formula = (hlo, x) => {
  const squared = square(hlo, x);
  if (x.element === f32) return hlo.unary(mhlo.tanh, hlo.mul(x, polynomial(hlo, squared, ERF_F32)));
  // Near zero 1 - erfc cancels, and Taylor's series is short: 2 / sqrt(pi) sum (-1)^k x^(2k + 1) / (k! (2k + 1)).
  const taylor = range(12).map((k) => range(k, 1).reduce((c, i) => -c / i, 2 / Math.sqrt(Math.PI) / (2 * k + 1)));
  const far = withSignOf(hlo, x, hlo.sub(1, erfcOfSize(hlo, x)));
  return hlo.select(hlo.compare(squared, "LT", 0.25), hlo.mul(x, polynomial(hlo, squared, taylor)), far);
};

/** erfinv(x), given w = -log(1 - x^2), which keeps what x loses near 1. The split is Giles's, in "Approximating the erfinv function". */
const erfinvFrom: Formula = (hlo, x, w) => {
  const centre = chebyshev(hlo, hlo.sub(hlo.mul(w, 0.25), 1), ERFINV_CENTRE);
  const u = hlo.min(hlo.div(hlo.sub(hlo.log(w), 4.375), 2.375), 1);
  return hlo.mul(x, hlo.select(hlo.compare(w, "LT", 8), centre, hlo.mul(hlo.sqrt(w), chebyshev(hlo, u, ERFINV_TAIL))));
};

export const erfinv: Formula = (hlo, x) => erfinvFrom(hlo, x, hlo.neg(hlo.log(hlo.mul(hlo.sub(1, x), hlo.add(x, 1)))));

// ndtri(p) = sqrt(2) erfinv(2p - 1), and 1 - (2p - 1)^2 = 4p (1 - p).
const ndtri: Formula = (hlo, p) => {
  const w = hlo.neg(hlo.log(hlo.mul(hlo.mul(p, 4), hlo.sub(1, p))));
  return hlo.mul(erfinvFrom(hlo, hlo.sub(hlo.add(p, p), 1), w), Math.SQRT2);
};

lowerFormula(tf.Erf, widened(erf));
lowerFormula(tf.Erfc, widened(erfc));
lowerFormula(tf.Erfinv, widened(erfinv));
lowerFormula(tf.Ndtri, widened(ndtri));

function scaledBessel(hlo: Hlo, x: Value, series: readonly number[]): Value {
  const a = hlo.abs(x);
  return hlo.div(chebyshev(hlo, ontoUnitInterval(hlo, a, 6), series), hlo.sqrt(hlo.add(a, 1)));
}

const besselI0e: Formula = (hlo, x) => scaledBessel(hlo, x, SCALED_I0);

// x / (|x| + 1) = 1 / (sign(x) + 1 / x), which is also right at infinity
const besselI1e: Formula = (hlo, x) =>
  hlo.div(scaledBessel(hlo, x, SCALED_I1), hlo.add(hlo.unary(mhlo.sign, x), hlo.div(1, x)));

const unscaled =
  (scaled: Formula): Formula =>
  (hlo, x) =>
    hlo.mul(scaled(hlo, x), hlo.exp(hlo.abs(x)));

lowerFormula(tf.BesselI0e, widened(besselI0e));
lowerFormula(tf.BesselI1e, widened(besselI1e));
lowerFormula(tf.BesselI0, widened(unscaled(besselI0e)));
lowerFormula(tf.BesselI1, widened(unscaled(besselI1e)));
