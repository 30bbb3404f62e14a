"""Compares results with TensorFlow's, and carries both between the two interpreters."""

import io
import pickle
from pathlib import Path
from typing import NamedTuple

import numpy as np

from elements import is_inexact, widened
from precision import Sample


class Run(NamedTuple):
    inputs: list[np.ndarray]
    expected: list[Sample]


def difference(actual: np.ndarray, expected: Sample) -> str | None:
    """Why the result is wrong, if it is. Zeros of either sign are equal, and so are all NaNs."""
    data, slack = expected
    if actual.shape != data.shape or actual.dtype != data.dtype:
        return f"is {actual.dtype}{list(actual.shape)}, not {data.dtype}{list(data.shape)}"
    right = actual == data
    if is_inexact(data.dtype):
        with np.errstate(all="ignore"):
            right = right | (np.isnan(actual) & np.isnan(data))
            if slack is not None:
                right = right | (np.abs(widened(actual) - widened(data)) <= slack)
    if right.all():
        return None
    at = tuple(int(i) for i in np.argwhere(~right)[0])
    allowed = "" if slack is None else f" within {slack[at]:.1e}"
    return f"{list(at)} is {actual[at]}, not {data[at]}{allowed} ({(~right).sum()} of {data.size} differ)"


def _array(raw: bytes, dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    return np.frombuffer(raw, dtype).reshape(shape)


class _PortablePickler(pickle.Pickler):
    """The interpreters have different versions of NumPy, whose own pickles do not carry over."""

    def reducer_override(self, value):
        if isinstance(value, np.ndarray):
            return _array, (value.tobytes(), value.dtype.name, value.shape)
        return NotImplemented


def save_runs(path: Path, runs: list[Run]) -> None:
    stream = io.BytesIO()
    _PortablePickler(stream).dump(runs)
    path.write_bytes(stream.getvalue())


def load_runs(path: Path) -> list[Run]:
    return pickle.loads(path.read_bytes())
