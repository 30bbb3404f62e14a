"""Stateless random numbers, from a key and a counter or from a seed."""

from elements import INDICES
from precision import JUMPS, Precision
from recipe import recipe

PHILOX = 1


def _state(b):
    shape = b.sizes(b.shape(0, 3), b.choice(INDICES))
    return shape, b.fresh([1], "uint64", hide=False), b.fresh([2], "uint64", hide=False), b.const(PHILOX)


@recipe("StatelessRandomUniformV2 StatelessRandomUniformFullIntV2", JUMPS, 0.7)
@recipe("StatelessRandomNormalV2", Precision("tensor", False, 5), 0.5)
def sample(b, op):
    return b.op(op, *_state(b), dtype=b.dtype(op))


@recipe("StatelessRandomUniformIntV2", JUMPS, 0.7)
def bounded(b, op):
    dtype = b.choice(INDICES)
    return b.op(op, *_state(b), b.given(b.between(-9, 3), dtype), b.given(b.choice([4, 100, 2**31 - 1]), dtype))


@recipe("StatelessRandomGetKeyCounter", JUMPS, 0.5)
def key_and_counter(b, op):
    return b.ops(op, b.fresh([2], b.choice(INDICES), hide=False))


@recipe("StatelessRandomUniform", JUMPS, 0.5)
def from_seed(b, op):
    return b.op(op, b.sizes(b.shape(0, 3)), b.fresh([2], b.choice(INDICES), hide=False), dtype=b.dtype(op))
