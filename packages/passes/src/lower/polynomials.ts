/** Polynomials with whole coefficients, as a normal form for sizes. */

/** From a product of variables, sorted and joined by "*", to its coefficient, which is never 0. "" is the constant. */
export type Polynomial = ReadonlyMap<string, number>;

export function term(coefficient: number, product = ""): Polynomial {
  return new Map(coefficient ? [[product, coefficient]] : []);
}

export function variablesIn(product: string): string[] {
  return product ? product.split("*") : [];
}

/** a + factor b */
export function plus(a: Polynomial, b: Polynomial, factor = 1): Polynomial {
  const sum = new Map(a);
  for (const [product, coefficient] of b) {
    const total = (sum.get(product) ?? 0) + factor * coefficient;
    if (total) sum.set(product, total);
    else sum.delete(product);
  }
  return sum;
}

export function minus(a: Polynomial, b: Polynomial): Polynomial {
  return plus(a, b, -1);
}

export function times(a: Polynomial, b: Polynomial): Polynomial {
  return [...a].reduce((sum, [left, factor]) => {
    const join = (right: string): string => [...variablesIn(left), ...variablesIn(right)].sort().join("*");
    return plus(sum, new Map([...b].map(([right, coefficient]) => [join(right), coefficient])), factor);
  }, term(0));
}

export function asNumber(a: Polynomial): number | undefined {
  return a.size === 0 ? 0 : a.size === 1 ? a.get("") : undefined;
}

/** Equal polynomials have equal keys. */
export function keyOf(a: Polynomial): string {
  return [...a].sort().join("+");
}

/** a / b, if that leaves no remainder. */
export function quotient(a: Polynomial, b: Polynomial): Polynomial | undefined {
  if (!b.size) return undefined;
  const [divisor, factor] = leading(b);
  let [result, rest] = [term(0), a];
  while (rest.size) {
    const [product, coefficient] = leading(rest);
    const left = variablesIn(product);
    for (const variable of variablesIn(divisor)) {
      if (!left.includes(variable)) return undefined;
      left.splice(left.indexOf(variable), 1);
    }
    if (coefficient % factor) return undefined;
    const next = term(coefficient / factor, left.join("*"));
    [result, rest] = [plus(result, next), minus(rest, times(next, b))];
  }
  return result;
}

/** By degree and then by name, an order that multiplication keeps. */
function leading(a: Polynomial): [string, number] {
  return [...a].reduce((best, it) => {
    const excess = variablesIn(it[0]).length - variablesIn(best[0]).length;
    return excess > 0 || (excess === 0 && it[0] < best[0]) ? it : best;
  });
}
