/** The inverse trigonometric and the hyperbolic functions. Complex ones follow Kahan, "Branch Cuts for Complex Elementary Functions". */

import { mhlo, tf } from "@passmill/dialects";
import type { OpDefinition, Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { expm1, type Formula, isComplex, log1p, lowerFormula, square, widened, withSignOf } from "./numerics.ts";

/** Beyond this, x^2 + 1 is x^2 even in f64, and x^2 is still far from overflowing f32. */
const LARGE = 2 ** 28;

const atan2: Formula = (hlo, y, x) => hlo.binary(mhlo.atan2, y, x);

/** `usual`, or log(2x) where x is large. */
function orLogOfTwice(hlo: Hlo, x: Value, usual: Value): Value {
  return hlo.select(hlo.compare(x, "GT", LARGE), hlo.add(hlo.log(x), Math.LN2), usual);
}

// asinh(a) = log1p(a + a^2 / (1 + sqrt(1 + a^2)))
const asinh: Formula = (hlo, x) => {
  const a = hlo.abs(x);
  const squared = square(hlo, a);
  const usual = log1p(hlo, hlo.add(a, hlo.div(squared, hlo.add(hlo.sqrt(hlo.add(squared, 1)), 1))));
  return withSignOf(hlo, x, orLogOfTwice(hlo, a, usual));
};

// acosh(x) = log1p(x - 1 + sqrt(x - 1) sqrt(x + 1))
const acosh: Formula = (hlo, x) => {
  const excess = hlo.sub(x, 1);
  return orLogOfTwice(hlo, x, log1p(hlo, hlo.add(excess, hlo.mul(hlo.sqrt(excess), hlo.sqrt(hlo.add(x, 1))))));
};

const atanh: Formula = (hlo, x) => hlo.mul(hlo.sub(log1p(hlo, x), log1p(hlo, hlo.neg(x))), 0.5);

/** sqrt(1 - x^2), without cancellation. */
const cathetus: Formula = (hlo, x) => hlo.sqrt(hlo.mul(hlo.sub(1, x), hlo.add(x, 1)));

// With a = e^(x/2) - 1 and b = e^(-x/2) - 1, sinh(x) = (a - b) (a + b + 2) / 2. Halves overflow only when it does.
const sinh: Formula = (hlo, x) => {
  const [a, b] = [0.5, -0.5].map((half) => expm1(hlo, hlo.mul(x, half)));
  return hlo.mul(hlo.mul(hlo.sub(a, b), 0.5), hlo.add(hlo.add(a, b), 2));
};

const cosh: Formula = (hlo, x) => {
  const root = hlo.exp(hlo.mul(x, 0.5));
  return hlo.add(hlo.mul(hlo.mul(root, 0.5), root), hlo.div(hlo.div(0.5, root), root));
};

/** sqrt(offset + z). On the branch cut the sign of a zero picks the side, which back ends' own roots overlook. */
function shiftedRoot(hlo: Hlo, offset: number, z: Value): Value {
  const root = hlo.sqrt(hlo.complex(hlo.add(hlo.real(z), offset), hlo.abs(hlo.imag(z))));
  return hlo.select(hlo.compare(hlo.imag(z), "LT", 0, true), hlo.conj(root), root);
}

const complexAsin: Formula = (hlo, z) => {
  const [minus, plus] = [shiftedRoot(hlo, 1, hlo.neg(z)), shiftedRoot(hlo, 1, z)];
  const real = atan2(hlo, hlo.real(z), hlo.real(hlo.mul(minus, plus)));
  return hlo.complex(real, asinh(hlo, hlo.imag(hlo.mul(hlo.conj(minus), plus))));
};

const complexAcos: Formula = (hlo, z) => {
  const [minus, plus] = [shiftedRoot(hlo, 1, hlo.neg(z)), shiftedRoot(hlo, 1, z)];
  const real = hlo.mul(atan2(hlo, hlo.real(minus), hlo.real(plus)), 2);
  return hlo.complex(real, asinh(hlo, hlo.imag(hlo.mul(hlo.conj(plus), minus))));
};

const complexAcosh: Formula = (hlo, z) => {
  const [minus, plus] = [shiftedRoot(hlo, -1, z), shiftedRoot(hlo, 1, z)];
  const real = asinh(hlo, hlo.real(hlo.mul(hlo.conj(minus), plus)));
  return hlo.complex(real, hlo.mul(atan2(hlo, hlo.imag(minus), hlo.real(plus)), 2));
};

/** z -> -i f(i z) */
function turned(f: Formula): Formula {
  return (hlo, z) => {
    const w = f(hlo, hlo.complex(hlo.neg(hlo.imag(z)), hlo.real(z)));
    return hlo.complex(hlo.imag(w), hlo.neg(hlo.real(w)));
  };
}

const FUNCTIONS: readonly (readonly [OpDefinition, real: Formula, complex: Formula])[] = [
  [tf.Asin, (hlo, x) => atan2(hlo, x, cathetus(hlo, x)), complexAsin],
  [tf.Acos, (hlo, x) => atan2(hlo, cathetus(hlo, x), x), complexAcos],
  [tf.Atan, (hlo, x) => hlo.binary(mhlo.atan2, x, 1), turned(atanh)],
  [tf.Sinh, sinh, sinh],
  [tf.Cosh, cosh, cosh],
  [tf.Asinh, asinh, turned(complexAsin)],
  [tf.Acosh, acosh, complexAcosh],
  [tf.Atanh, atanh, atanh],
];
for (const [definition, real, complex] of FUNCTIONS) {
  lowerFormula(definition, (hlo, x) => (isComplex(x) ? complex : widened(real))(hlo, x));
}
