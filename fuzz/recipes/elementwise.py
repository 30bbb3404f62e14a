"""Arithmetic, special functions, activations and their gradients, comparisons and casts."""

from dataclasses import replace

import numpy as np

from elements import ALL, COMPLEX, FLOATS, INTEGERS, SIGNED, is_inexact, widened
from precision import APPROXIMATES, JUMPS, MOVES, ROUNDS, SUMS, Precision, has_no_nan
from recipe import recipe

REALS = FLOATS + INTEGERS
SPECIAL = Precision("element", factor=30, floor=0.5)


def _is_off_the_cuts(*operands, **_) -> bool:
    """Branch cuts lie on the axes, where the sign of a zero picks the side. Far out, complex functions overflow."""
    return all(((x.real != 0) & (x.imag != 0) & (abs(x) < 20)).all() for x in operands if x.dtype.name in COMPLEX)


def _divides(x, y) -> bool:
    """The least integer over -1 traps. XLA may multiply by a float's reciprocal, and flushes a subnormal one."""
    if is_inexact(y.dtype):
        return not (np.isfinite(y) & (abs(widened(y)) > 1e37)).any()
    return x.dtype.name not in SIGNED or not ((x == np.iinfo(x.dtype).min).any() and (y == -1).any())


def _converts(x, DstT, **_) -> bool:
    """C++ leaves a float undefined as an integer that cannot hold it."""
    if not is_inexact(x.dtype) or DstT not in INTEGERS:
        return True
    whole, limits = np.trunc(widened(x).real), np.iinfo(DstT)
    return bool(((whole >= limits.min) & (whole < limits.max)).all())


@recipe("Neg Relu Relu6 Conj Identity Snapshot StopGradient ZerosLike OnesLike", MOVES)
@recipe("Floor Ceil Rint IsNan IsInf IsFinite Invert PopulationCount LogicalNot", JUMPS, 1.5)
@recipe("Sign", replace(ROUNDS, continuous=False))
@recipe("Abs Square Reciprocal Inv Softsign", ROUNDS)
@recipe("Sqrt Rsqrt Exp", Precision("element", factor=2, defined=_is_off_the_cuts), 2)
@recipe("Expm1 Log1p Tanh Sinh Asinh Atanh Asin Atan Erf", Precision("element", factor=4, defined=_is_off_the_cuts))
@recipe(
    "Log Sin Cos Tan Cosh Acos Acosh Sigmoid Softplus Elu Selu Erfc", replace(APPROXIMATES, defined=_is_off_the_cuts)
)
@recipe("Lgamma Digamma Erfinv Ndtri BesselI0 BesselI1 BesselI0e BesselI1e", replace(APPROXIMATES, factor=8))
def unary(b, op):
    return b.op(op, b.operand(op))


@recipe("Maximum Minimum", MOVES, 2)
@recipe("Add AddV2 Sub Mul", ROUNDS, 3)
@recipe("SquaredDifference", ROUNDS)
@recipe("Div RealDiv", replace(ROUNDS, defined=_divides), 2)
@recipe("DivNoNan MulNoNan Xdivy", replace(ROUNDS, continuous=False, defined=_divides))
@recipe("Pow Xlogy Xlog1py Atan2", Precision("element", False, 6, defined=_is_off_the_cuts))
@recipe("FloorDiv TruncateDiv FloorMod TruncateMod Mod", replace(ROUNDS, continuous=False, defined=_divides), 1.5)
@recipe("Less LessEqual Greater GreaterEqual Equal NotEqual LogicalAnd LogicalOr", JUMPS)
@recipe("BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift NextAfter", JUMPS)
def binary(b, op):
    x = b.operand(op)
    return b.op(op, *b.shuffled([x, b.partner(x)]))


@recipe("Igamma Igammac Zeta Polygamma Betainc", SPECIAL, 0.3)
def special(b, op):
    shape, dtype = b.shape(0, 2), b.dtype(op)
    if b.chance():
        # Halves and whole numbers hit the poles and the edges of the domain.
        halves = [b.fresh(shape, dtype, lambda shape, _: b.rng.integers(-3, 8, shape) / 2) for _ in range(3)]
        return b.op(op, *halves[: 3 if op == "Betainc" else 2])
    first = (
        b.indices(shape, 5, dtype) if op == "Polygamma" else b.uniform(shape, dtype, 1.1 if op == "Zeta" else 0.1, 8)
    )
    if op == "Betainc":
        return b.op(op, first, b.uniform(shape, dtype, 0.1, 8), b.uniform(shape, dtype, 0, 1))
    return b.op(op, first, b.uniform(b.broadcastable(first.shape), dtype, 0.1, 9))


# The CPU multiplies by a mask, which XLA turns into a selection: they differ on infinite gradients.
@recipe("ReluGrad Relu6Grad", replace(JUMPS, defined=lambda dy, _: np.isfinite(dy).all()))
@recipe("EluGrad SeluGrad", replace(SUMS, continuous=False))
@recipe("SigmoidGrad TanhGrad SqrtGrad RsqrtGrad ReciprocalGrad SoftplusGrad SoftsignGrad", SUMS)
def gradient(b, op):
    x = b.operand(op)
    return b.op(op, *b.shuffled([x, b.like(x)]))


@recipe("LeakyRelu LeakyReluGrad", replace(ROUNDS, continuous=False, single=True))
def leaky(b, op):
    x = b.operand(op)
    return b.op(op, x, *([b.like(x)] if op == "LeakyReluGrad" else []), alpha=b.choice([0.2, 0.0, 1.5, -0.5]))


@recipe("Cast", replace(MOVES, defined=_converts), 8)
def cast(b, op):
    x, to = b.operand("Identity"), b.choice(ALL)
    # The CPU truncates to a complex type wrongly, and to bfloat16 only from float32.
    can_truncate = to not in COMPLEX and (to != "bfloat16" or x.dtype == "float32")
    return b.op(op, x, DstT=to, Truncate=can_truncate and b.chance(0.2))


# The CPU kernel gives 0 for every integer.
@recipe("Round", JUMPS)
def round_to_even(b, op):
    return b.op(op, b.operand(op, among=FLOATS))


@recipe("ApproximateEqual", JUMPS, 0.5)
def nearly_equal(b, op):
    x = b.operand(op)
    return b.op(op, x, b.like(x), tolerance=b.choice([0.5, 1.0]))


@recipe("Bitcast", JUMPS)
def bitcast(b, op):
    x = b.operand(op, among=INTEGERS)
    return b.op(op, x, type=b.choice(INTEGERS))


@recipe("Real Imag", MOVES)
@recipe("ComplexAbs Angle", replace(ROUNDS, continuous=False))
def part(b, op):
    x = b.operand(op, among=COMPLEX)
    return b.op(op, x, Tout="float32" if x.dtype == "complex64" else "float64")


@recipe("Complex")
def complex_number(b, op):
    x = b.operand(op)
    return b.op(op, x, b.partner(x), Tout="complex64" if x.dtype == "float32" else "complex128")


@recipe("Select SelectV2", weight=2)
def select(b, op):
    x = b.operand(op)
    if op == "SelectV2":
        return b.op(op, b.fresh(b.broadcastable(x.shape), "bool"), *b.shuffled([x, b.partner(x)]))
    return b.op(op, b.fresh(b.choice([[], x.shape[:1], x.shape]), "bool"), x, b.like(x))


@recipe("ClipByValue", replace(MOVES, defined=lambda _, *bounds: has_no_nan(*bounds)))
def clip(b, op):
    x = b.operand(op, among=REALS)
    return b.op(op, x, *(b.like(x) if b.chance() else b.fresh([], x.dtype) for _ in range(2)))


@recipe("AddN", SUMS)
def add_n(b, op):
    x = b.operand(op)
    return b.op(op, [x] + [b.like(x) for _ in range(b.between(0, 3))])


@recipe("Bucketize", JUMPS)
def bucketize(b, op):
    return b.op(op, b.operand(op), boundaries=sorted(b.between(-6, 6) / 2 for _ in range(b.between(1, 4))))
