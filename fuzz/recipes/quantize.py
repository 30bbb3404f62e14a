"""Fake quantization, and its gradients."""

from dataclasses import replace

import numpy as np

import kernels
from precision import Precision, Unfit
from recipe import recipe

SNAPS = Precision("tensor", continuous=False, finite=True)


def _away_from_ties(op, operands, attrs):
    """Which way a tie falls depends on whether the machine fuses a multiplication with an addition."""
    x, *rest = operands
    results = kernels.run(op, operands, attrs)
    if op.endswith("Gradient"):
        return results
    if any(
        (kernels.run(op, [np.asarray(x + nudge, x.dtype), *rest], attrs)[0] != results[0]).any()
        for nudge in (-4e-6, 4e-6)
    ):
        raise Unfit
    return results


def _grid(b):
    return {"num_bits": b.between(2, 10), "narrow_range": b.chance()}


@recipe("FakeQuantWithMinMaxArgs FakeQuantWithMinMaxArgsGradient", SNAPS)
def fixed_range(b, op):
    x, low = b.operand(op), b.choice([-6.0, -1.0, 0.0, float(b.rng.uniform(-3, 1))])
    high = low + b.choice([2.0, 6.0, float(b.rng.uniform(0.5, 6))])
    return b.op(
        op, *([b.like(x)] if op.endswith("Gradient") else []), x, min=low, max=high, kernel=_away_from_ties, **_grid(b)
    )


@recipe("FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel", SNAPS)
@recipe("FakeQuantWithMinMaxVarsGradient FakeQuantWithMinMaxVarsPerChannelGradient", SNAPS, 0.5)
def given_range(b, op):
    x = b.operand(op, 1, 4)
    shape = x.shape[-1:] if "PerChannel" in op else []
    bounds = [b.uniform(shape, "float32", -3, 0.4), b.uniform(shape, "float32", 0.5, 4)]
    return b.ops(op, *([b.like(x)] if op.endswith("Gradient") else []), x, *bounds, kernel=_away_from_ties, **_grid(b))


def _has_a_scale(x, *_, signed_input, range_given, **__) -> bool:
    """Unsigned levels cannot span a range that is all negative."""
    return signed_input or range_given or bool((x >= 0).all())


@recipe("QuantizeAndDequantizeV2 QuantizeAndDequantizeV4", replace(SNAPS, defined=_has_a_scale))
def round_trip(b, op):
    x = b.operand(op, among=["float32", "float64"])
    axis = b.between(-1, x.rank - 1)
    shape = [] if axis < 0 else [x.shape[axis]]
    attrs = _grid(b) | b.flags("signed_input", "range_given") | {"round_mode": b.choice(["HALF_TO_EVEN", "HALF_UP"])}
    return b.op(op, x, b.uniform(shape, x.dtype, -3, 0), b.uniform(shape, x.dtype, 0.5, 4), axis=axis, **attrs)
