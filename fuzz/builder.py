"""What recipes build programs with. Each op is run as it is added, so recipes see the true shapes."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

import kernels
from elements import ALL, INDICES, draw
from graph import Function, Node, Value, needed
from precision import MOVES, Precision, Sample, Unfit, apply
from recipe import PRECISIONS, Recipe

MAX_RANK = 5
MAX_ELEMENTS = 3000


class Builder:
    """A size is a number, or an array with one entry for each run. Sizes that differ are unknown to the compiler."""

    def __init__(self, rng: np.random.Generator, runs: int, recipes: list[Recipe], outer: "Builder | None" = None):
        self.rng, self.runs, self.recipes = rng, runs, recipes
        self.depth = outer.depth + 1 if outer else 0
        self.names = outer.names if outer else itertools.count()
        self.constant_share = outer.constant_share if outer else self.choice([0, 0.2, 0.2, 0.5, 1])
        self.empty_share = outer.empty_share if outer else self.choice([0.02] * 7 + [0.25])
        self.nodes: list[Node] = []
        self.pool: list[Value] = []
        self.precision = MOVES

    def chance(self, probability: float = 0.5) -> bool:
        return bool(self.rng.random() < probability)

    def between(self, low: int, high: int) -> int:
        if high < low:
            raise Unfit
        return int(self.rng.integers(low, high + 1))

    def choice(self, options: Sequence):
        return options[self.between(0, len(options) - 1)]

    def shuffled(self, items: Sequence) -> list:
        return [items[i] for i in self.rng.permutation(len(items))]

    def flags(self, *names: str) -> dict[str, bool]:
        return {name: self.chance() for name in names}

    def signed(self, axis: int, rank: int) -> int:
        """The axis, at times counted from the end."""
        return axis - rank if self.chance(0.4) else axis

    def axis(self, rank: int) -> int:
        return self.signed(self.between(0, rank - 1), rank)

    def axes(self, rank: int) -> list[int]:
        return [self.signed(axis, rank) for axis in self.shuffled(range(rank))[: self.between(0, rank)]]

    def size(self, low: int = 0, high: int = 4) -> np.ndarray:
        def one() -> int:
            return 0 if low == 0 and self.chance(self.empty_share) else self.between(max(low, 1), high)

        varies = self.depth == 0 and self.chance(0.35)
        return np.array([one() for _ in range(self.runs)] if varies else [one()] * self.runs)

    def shape(self, low: int = 0, high: int = MAX_RANK) -> list[np.ndarray]:
        rank = min(self.between(low, high), self.between(low + 1, high + 1))
        longest = [0, 200, 30][rank] if rank < 3 and self.chance(0.08) else [6, 6, 6, 4, 4, 3][rank]
        return [self.size(high=longest) for _ in range(rank)]

    def dtype(self, op: str, among: Sequence[str] = ALL) -> str:
        types = [name for name in kernels.types_of(op) if name in among]
        return self.choice(types + 2 * [name for name in types if name in ("float32", "int32")])

    def const(self, data, dtype: str = "int32") -> Value:
        sample = Sample(np.array(data, dtype))
        return self.node("Const", [], {"value": sample.data, "dtype": dtype}, lambda _: [sample])[0]

    def ints(self, data) -> Value:
        return self.const(data, self.choice(INDICES))

    def given(self, data, dtype: str = "int32") -> Value:
        """These elements, as a constant or as an input."""
        array = np.array(data, dtype)
        return (
            self.const(array, dtype) if self.chance() else self.fresh(array.shape, dtype, lambda *_: array, hide=False)
        )

    def fresh(self, shape: Sequence, dtype: str, elements: Callable | None = None, hide: bool = True) -> Value:
        """A new input or constant. `elements` takes the shape and the number of a run."""
        shapes = [self._in_run(shape, run) for run in range(self.runs)]
        if max(np.prod(it) for it in shapes) > MAX_ELEMENTS or min(min(it, default=0) for it in shapes) < 0:
            raise Unfit
        extreme, finite = self.precision.rounding != "tensor", self.precision.finite
        elements = elements or (lambda shape, _: draw(self.rng, shape, dtype, extreme, finite))
        arrays = [np.asarray(elements(it, run)).astype(dtype) for run, it in enumerate(shapes)]
        if len(set(shapes)) == 1 and (self.depth or self.chance(self.constant_share)):
            return self.const(arrays[0], dtype)
        if self.depth:
            raise Unfit
        share = 0.08 if hide and self.runs > 1 else 0
        declared = [None if len(set(sizes)) > 1 or self.chance(share) else sizes[0] for sizes in zip(*shapes)]
        return self._placeholder([Sample(array) for array in arrays], {"dtype": dtype, "shape": declared})

    def uniform(self, shape: Sequence, dtype: str, low: float, high: float) -> Value:
        return self.fresh(shape, dtype, lambda shape, _: self.rng.uniform(low, high, shape))

    def indices(self, shape: Sequence, limit: int, dtype: str | None = None, low: int = 0) -> Value:
        if limit <= low:
            raise Unfit
        return self.fresh(shape, dtype or self.choice(INDICES), lambda shape, _: self.rng.integers(low, limit, shape))

    def sizes(self, shape: Sequence, dtype: str = "int32") -> Value:
        """A vector of these sizes, which is the shape of some input if they vary."""
        if len({self._in_run(shape, run) for run in range(self.runs)}) == 1:
            return self.const(self._in_run(shape, 0), dtype)
        return self.op("Shape", self.fresh(shape, "bool"), out_type=dtype)

    def scalar_size(self, size, dtype: str = "int32") -> Value:
        return self.op("Squeeze", self.sizes([size], dtype))

    def operand(self, op: str, low: int = 0, high: int = MAX_RANK, among: Sequence[str] = ALL) -> Value:
        """Mostly an earlier result, with a rank from `low` to `high` and a type that the op takes."""
        types = [name for name in kernels.types_of(op) if name in among]
        return self._earlier(lambda it: low <= it.rank <= high and it.dtype in types, 0.85) or self.fresh(
            self.shape(low, high), self.dtype(op, among)
        )

    def like(self, x: Value) -> Value:
        return self._earlier(x.is_like, 0.3) or self.fresh(x.shape, x.dtype)

    def broadcastable(self, shape: list) -> list:
        """A shape that broadcasts with this one, either way. An unknown size may be 1 in just one run."""

        def partner(size: np.ndarray):
            if (size == 1).all():
                return self.size()
            if self.depth == 0 and self.chance(0.15):
                return np.where(self.rng.random(self.runs) < 0.5, 1, size)
            return 1 if self.chance(0.25) else size

        if self.chance(0.1) and len(shape) < MAX_RANK:
            return [self.size(), *map(partner, shape)]
        return [partner(size) for size in shape[self.choice([0, self.between(0, len(shape))]) :]]

    def partner(self, x: Value) -> Value:
        return self.like(x) if self.chance(0.4) else self.fresh(self.broadcastable(x.shape), x.dtype)

    def op(self, op: str, *operands, **attrs) -> Value:
        return self.ops(op, *operands, **attrs)[0]

    def ops(self, op: str, *operands, kernel: Callable = kernels.run, exact: bool = False, **attrs) -> list[Value]:
        """An `exact` op must round as its CPU kernel does, whatever TensorFlow's own XLA path gives."""
        precision = PRECISIONS.get(op, MOVES)
        if exact:
            precision = Precision(continuous=False, finite=True, defined=precision.defined)

        def on_arrays(arrays: list) -> list:
            rest = iter(arrays)
            grouped = [[next(rest) for _ in it] if isinstance(it, list) else next(rest) for it in operands]
            if precision.defined and not precision.defined(*grouped, **attrs):
                raise Unfit
            return kernel(op, grouped, attrs)

        results = self.node(op, list(operands), attrs, lambda samples: apply(on_arrays, samples, precision))
        results[0].node.is_exact = exact
        return results

    def node(self, op: str, operands: list, attrs: dict, evaluate: Callable) -> list[Value]:
        node = Node(f"n{next(self.names):03}", op, operands, attrs, evaluate)
        runs = [evaluate([value.samples[run] for value in node.inputs]) for run in range(self.runs)]
        for index, samples in enumerate(zip(*runs)):
            shapes = [tuple(sample.data.shape) for sample in samples]
            if len(set(map(len, shapes))) > 1 or max(np.prod(shape) for shape in shapes) > MAX_ELEMENTS:
                raise Unfit
            node.results.append(Value(node, index, list(samples)))
        self.nodes.append(node)
        return node.results

    def grow(self, steps: int) -> list[Value]:
        """Follows that many recipes, and returns their results. One that does not fit leaves nothing behind."""
        weights = np.array([recipe.weight for recipe in self.recipes])
        results = []
        for _ in range(steps):
            recipe = self.recipes[self.rng.choice(len(weights), p=weights / weights.sum())]
            op = self.choice(recipe.ops)
            for _ in range(4):
                self.precision = PRECISIONS[op]
                try:
                    made = recipe.build(self, op)
                except Unfit:
                    continue
                made = made if isinstance(made, list) else [made]
                self.pool += made
                results += made
                break
        return results

    def function(self, values: list[Value], build: Callable[..., list[Value]]) -> Function:
        """`build` takes a builder and the function's arguments, which are like `values`."""
        inner = Builder(self.rng, self.runs, self.recipes, self)
        arguments = [inner._placeholder(value.samples, {}) for value in values]
        results = build(inner, *arguments)
        return Function(f"f{next(self.names)}", arguments, needed(inner.nodes, results), results)

    def _placeholder(self, samples: list[Sample], attrs: dict) -> Value:
        node = Node(f"n{next(self.names):03}", "Placeholder", [], attrs, None)
        node.results.append(Value(node, 0, samples))
        self.nodes.append(node)
        return node.results[0]

    def _earlier(self, fits: Callable[[Value], bool], probability: float) -> Value | None:
        found = [it for it in self.pool if fits(it) and (self.precision.continuous or it.samples[0].slack is None)]
        return self.choice(found[-3:]) if found and self.chance(probability) else None

    def _in_run(self, shape: Sequence, run: int) -> tuple[int, ...]:
        return tuple(int(size[run] if np.ndim(size) else size) for size in shape)
