/** The gamma function's family. Equation numbers are those of the NIST Digital Library of Mathematical Functions. */

import { mhlo, tf } from "@passmill/dialects";
import { f32, i1, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import {
  anywhere,
  chebyshev,
  epsilonOf,
  type Formula,
  isInfinite,
  isWhole,
  log1p,
  lowerFormula,
  polynomial,
  square,
  widened,
} from "./numerics.ts";
import { BERNOULLI, SCALED_LGAMMA } from "./series.ts";

/** The asymptotic series are used from here on. */
const LARGE = 7;
const MAX_ITERATIONS = 2000;

/** As many Bernoulli numbers as an asymptotic series needs at the precision of `x`. */
const bernoulliFor = (x: Value): readonly number[] => (x.element === f32 ? BERNOULLI.slice(0, 4) : BERNOULLI);

/** pi times the distance to the nearest integer, which is exact where pi x is not. */
const reducedAngle: Formula = (hlo, x) => hlo.mul(hlo.sub(x, hlo.unary(mhlo.round_nearest_even, x)), Math.PI);

const lgammaOfPositive: Formula = (hlo, x) => {
  const log = hlo.log(x);
  // 5.11.1
  const terms = bernoulliFor(x).map((b, k) => b / ((2 * k + 2) * (2 * k + 1)));
  const correction = hlo.add(
    hlo.div(polynomial(hlo, hlo.div(1, square(hlo, x)), terms), x),
    Math.log(2 * Math.PI) / 2 - 0.5,
  );
  const stirling = hlo.add(hlo.mul(hlo.sub(x, 0.5), hlo.sub(log, 1)), correction);
  // Below 1, lgamma(x) = lgamma(x + 1) - log(x). The zeros at 1 and 2 are factors, so they cost no precision.
  const isSmall = hlo.compare(x, "LT", 1);
  const y = hlo.select(isSmall, hlo.add(x, 1), x);
  const zeros = hlo.mul(hlo.sub(x, 1), hlo.select(isSmall, x, hlo.sub(x, 2)));
  const near = hlo.mul(hlo.div(zeros, y), chebyshev(hlo, hlo.sub(hlo.log(y), 1), SCALED_LGAMMA));
  return hlo.select(hlo.compare(x, "LT", LARGE), hlo.sub(near, hlo.min(log, 0)), stirling);
};

// 5.5.3: |gamma(-a)| = pi / (a |sin(pi a)| gamma(a))
const lgamma: Formula = (hlo, x) => {
  const a = hlo.abs(x);
  const direct = lgammaOfPositive(hlo, a);
  const logSine = hlo.log(hlo.abs(hlo.unary(mhlo.sine, reducedAngle(hlo, a))));
  const reflected = hlo.sub(hlo.sub(Math.log(Math.PI), logSine), hlo.add(hlo.log(a), direct));
  const isPole = hlo.and(hlo.compare(x, "LE", 0), isWhole(hlo, x));
  return hlo.select(isPole, Infinity, hlo.select(hlo.compare(x, "LT", 0), reflected, direct));
};

// 5.5.4 reflects, 5.5.2 moves the argument up, and 5.11.2 is the series.
const digamma: Formula = (hlo, x) => {
  const reflects = hlo.compare(x, "LE", 0);
  const start = hlo.select(reflects, hlo.sub(1, x), x);
  const y = hlo.add(start, LARGE);
  const inverseSquare = hlo.div(1, square(hlo, y));
  const series = hlo.mul(
    inverseSquare,
    polynomial(
      hlo,
      inverseSquare,
      bernoulliFor(x).map((b, k) => b / (2 * k + 2)),
    ),
  );
  const steps = range(LARGE).reduceRight(
    (sum, k) => hlo.add(sum, hlo.div(1, k ? hlo.add(start, k) : start)),
    hlo.add(series, hlo.div(0.5, y)),
  );
  const direct = hlo.sub(hlo.log(y), steps);
  const reflected = hlo.sub(direct, hlo.div(Math.PI, hlo.unary(mhlo.tan, reducedAngle(hlo, x))));
  return hlo.select(reflects, hlo.select(isWhole(hlo, x), Number.NaN, reflected), direct);
};

const isEven: Formula = (hlo, x) => hlo.compare(hlo.rem(x, 2), "EQ", 0);

// zeta(s, q) = sum (q + k)^-s: the first terms as they are, until q + k is large, and the rest by Euler-Maclaurin.
const zeta: Formula = (hlo, s, q) => {
  const isNegative = hlo.compare(q, "LE", 0);
  const isPole = hlo.and(isNegative, isWhole(hlo, q));
  const power = hlo.neg(s);
  const start = hlo.select(isPole, 1, q);
  const enough = LARGE + 3;
  const [, a, head] = hlo.while(
    [hlo.scalar(0), start, hlo.like(q, 0)],
    ([count, a]) => hlo.or(hlo.compare(count, "LT", enough), anywhere(hlo, hlo.compare(a, "LT", enough))),
    ([count, a, sum]) => [hlo.add(count, 1), hlo.add(a, 1), hlo.add(sum, hlo.pow(a, power))],
  );
  // The k-th correction is B(2k) s (s + 1) ... (s + 2k - 2) / ((2k)! a^(2k - 1)), here nested from the last.
  const inverseSquare = hlo.div(1, square(hlo, a));
  const weights = bernoulliFor(s).map((b, k) => range(2 * k + 2, 1).reduce((c, i) => c / i, b));
  const corrections = weights
    .slice(0, -1)
    .reduceRight(
      (inner, weight, k) =>
        hlo.add(hlo.mul(hlo.mul(inner, inverseSquare), hlo.mul(hlo.add(s, 2 * k + 1), hlo.add(s, 2 * k + 2))), weight),
      hlo.like(s, weights[weights.length - 1]),
    );
  const factor = hlo.add(hlo.add(hlo.div(a, hlo.sub(s, 1)), 0.5), hlo.mul(hlo.div(s, a), corrections));
  const last = hlo.pow(a, power);
  const sum = hlo.add(head, hlo.select(hlo.compare(last, "EQ", 0), 0, hlo.mul(last, factor)));
  const atPole = hlo.select(isEven(hlo, s), Infinity, hlo.like(s, Number.NaN));
  const regular = hlo.select(hlo.compare(s, "LT", 1), Number.NaN, hlo.select(isPole, atPole, sum));
  return hlo.select(hlo.compare(s, "EQ", 1), Infinity, regular);
};

// 25.11.12: polygamma(n, x) = (-1)^(n + 1) n! zeta(n + 1, x)
const polygamma: Formula = (hlo, n, x) => {
  const order = hlo.add(n, 1);
  const size = hlo.mul(hlo.exp(lgammaOfPositive(hlo, order)), zeta(hlo, order, x));
  const derivative = hlo.select(
    hlo.compare(n, "EQ", 0),
    digamma(hlo, x),
    hlo.select(isEven(hlo, n), hlo.neg(size), size),
  );
  return hlo.select(hlo.and(isWhole(hlo, n), hlo.compare(n, "GE", 0)), derivative, Number.NaN);
};

/**
 * first + a(1) / (b(1) + a(2) / (b(2) + ...)), by Lentz's method. `terms` gives a(n) and b(n) for each of the steps
 * that round n takes. Each element stops by itself once it has settled, or is not a number.
 */
function continuedFraction(
  hlo: Hlo,
  first: Value,
  terms: (round: Value) => readonly (readonly [a: Value, b: Value])[],
): Value {
  const nonZero = (x: Value): Value => hlo.select(hlo.compare(x, "EQ", 0), epsilonOf(first) ** 2, x);
  const start = nonZero(first);
  const results = hlo.while(
    [hlo.scalar(1, first.element), hlo.like(first, true, i1), start, start, hlo.like(first, 0)],
    ([round, moving]) => hlo.and(hlo.compare(round, "LE", MAX_ITERATIONS), anywhere(hlo, moving)),
    ([round, moving, value, upper, lower]) => {
      let [c, d] = [upper, lower];
      const ratios = terms(round).map(([a, b]) => {
        c = nonZero(hlo.add(b, hlo.div(a, c)));
        d = hlo.div(1, nonZero(hlo.add(b, hlo.mul(a, d))));
        return hlo.mul(c, d);
      });
      const changes = ratios.map((ratio) => hlo.compare(hlo.abs(hlo.sub(ratio, 1)), "GT", epsilonOf(first)));
      const next = hlo.select(
        moving,
        ratios.reduce((product, ratio) => hlo.mul(product, ratio), value),
        value,
      );
      return [
        hlo.add(round, 1),
        hlo.and(
          moving,
          changes.reduce((a, b) => hlo.or(a, b)),
        ),
        next,
        c,
        d,
      ];
    },
  );
  return results[2];
}

/** The regularized incomplete gamma function P, or its complement Q. The smaller of the two is computed. */
function incompleteGamma(isComplement: boolean): Formula {
  return (hlo, a, x) => {
    const isUpper = hlo.compare(x, "GT", hlo.max(a, 1));
    const one = hlo.like(x, 1);
    // 8.9.2 for Q and 8.9.1 for P, both as x^a e^-x / (gamma(a) fraction).
    const fraction = continuedFraction(hlo, hlo.select(isUpper, x, a), (n) => {
      const twice = hlo.add(hlo.add(n, n), a);
      const lowerOdd = hlo.mul(hlo.sub(hlo.sub(1, n), a), x);
      return [
        [hlo.select(isUpper, hlo.sub(n, a), lowerOdd), hlo.select(isUpper, one, hlo.sub(twice, 1))],
        [hlo.mul(n, hlo.select(isUpper, one, x)), hlo.select(isUpper, x, twice)],
      ];
    });
    const scale = hlo.exp(hlo.sub(hlo.sub(hlo.mul(a, hlo.log(x)), x), lgammaOfPositive(hlo, a)));
    const smaller = hlo.select(isInfinite(hlo, x), 0, hlo.div(scale, fraction));
    const [ifUpper, ifLower] = isComplement ? [smaller, hlo.sub(1, smaller)] : [hlo.sub(1, smaller), smaller];
    const isDefined = hlo.and(hlo.compare(a, "GT", 0), hlo.compare(x, "GE", 0));
    const value = hlo.select(isDefined, hlo.select(isUpper, ifUpper, ifLower), Number.NaN);
    return isComplement ? value : hlo.select(hlo.compare(x, "EQ", 0), 0, value);
  };
}

// 8.17.22, on the side of the mean where it converges quickly; 8.17.4 gives the other side.
const betainc: Formula = (hlo, p, q, z) => {
  const total = hlo.add(p, q);
  const flips = hlo.compare(z, "GT", hlo.div(hlo.add(p, 1), hlo.add(total, 2)));
  const [a, b, x] = [hlo.select(flips, q, p), hlo.select(flips, p, q), hlo.select(flips, hlo.sub(1, z), z)];
  const one = hlo.like(x, 1);
  const fraction = continuedFraction(hlo, one, (m) => {
    const before = hlo.sub(m, 1);
    const middle = hlo.add(hlo.add(m, before), a);
    const odd = hlo.div(hlo.mul(hlo.add(a, before), hlo.add(total, before)), hlo.sub(1, middle));
    const even = hlo.div(hlo.mul(m, hlo.sub(b, m)), hlo.add(middle, 1));
    return [odd, even].map((d) => [hlo.mul(d, hlo.div(x, middle)), one]);
  });
  const [logP, logQ, logTotal] = [p, q, total].map((value) => lgammaOfPositive(hlo, value));
  const powers = hlo.add(hlo.mul(p, hlo.log(z)), hlo.mul(q, log1p(hlo, hlo.neg(z))));
  const part = hlo.div(hlo.exp(hlo.add(powers, hlo.sub(logTotal, hlo.add(logP, logQ)))), hlo.mul(a, fraction));
  return hlo.select(hlo.compare(hlo.min(p, q), "GT", 0), hlo.select(flips, hlo.sub(1, part), part), Number.NaN);
};

lowerFormula(tf.Lgamma, widened(lgamma));
lowerFormula(tf.Digamma, widened(digamma));
lowerFormula(tf.Zeta, widened(zeta));
lowerFormula(tf.Polygamma, widened(polygamma));
lowerFormula(tf.Igamma, widened(incompleteGamma(false)));
lowerFormula(tf.Igammac, widened(incompleteGamma(true)));
lowerFormula(tf.Betainc, widened(betainc));
