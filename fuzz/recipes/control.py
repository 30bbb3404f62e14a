"""Calls, branches, loops and tensor lists. Their bodies are random programs, which are followed here op by op."""

from precision import JUMPS, Unfit
from recipe import recipe

MAX_DEPTH = 2


def _carried(b):
    if b.depth >= MAX_DEPTH:
        raise Unfit
    return [b.operand("Identity") for _ in range(b.between(1, 2))]


def _transformed(b, *values):
    """Random ops on the values. For each, the last result that has its shape and type."""
    b.pool += values
    b.grow(b.between(1, 3))
    results = [next(it for it in reversed(b.pool) if it.is_like(value)) for value in values]
    return [b.op("ReverseV2", it, b.ints(b.axes(it.rank))) if it in values and b.chance(0.7) else it for it in results]


def _types(values):
    return [value.dtype for value in values]


@recipe("PartitionedCall")
def call(b, op):
    def body(inner, *arguments):
        inner.pool += arguments
        return inner.grow(2)[-2:] or list(arguments)

    values = _carried(b)
    callee = b.function(values, body)
    return b.node(op, [values], {"f": callee, "Tout": _types(callee.results)}, callee)


def _choose(b, op, condition, values, then, otherwise):
    attrs = {"then_branch": then, "else_branch": otherwise, "Tout": _types(values)}
    return b.node(op, [condition, values], attrs, lambda it: (then if it[0].data else otherwise)(it[1:]))


@recipe("If StatelessIf")
def branch(b, op):
    values = _carried(b)
    condition = b.operand("Identity", 0, 0, ["bool", "int32"])
    then, otherwise = (b.function(values, _transformed) for _ in range(2))
    return _choose(b, op, condition, values, then, otherwise)


@recipe("BranchOnShape", weight=0.7)
def branch_on_shape(b, _):
    """Its branches may give different shapes, so only the sizes of the input decide the result's."""
    x = _carried(b)[0]
    size = b.op("Size", x)
    condition = b.op("Less", size, b.const(b.between(1, 12)))
    then = b.function(
        [x], lambda inner, it: [inner.op("Tile", it, inner.const([inner.between(1, 2) for _ in x.shape]))]
    )
    otherwise = b.function([x], _transformed)
    return _choose(b, "If", condition, [x], then, otherwise)


@recipe("Case")
def case(b, op):
    values = _carried(b)
    branches = [b.function(values, _transformed) for _ in range(b.between(1, 3))]

    def evaluate(samples):
        index = int(samples[0].data)
        return branches[index if 0 <= index < len(branches) else -1](samples[1:])

    return b.node(op, [b.indices([], 4, "int32", -1), values], {"branches": branches, "Tout": _types(values)}, evaluate)


def _repeat(b, op, count, values, step):
    """`for i in range(count): values = step(builder, i, *values)`"""
    state = [b.const(0), count, *values]
    condition = b.function(state, lambda inner, i, limit, *_: [inner.op("Less", i, limit)])
    body = b.function(
        state, lambda inner, i, limit, *rest: [inner.op("AddV2", i, inner.const(1)), limit, *step(inner, i, *rest)]
    )

    def evaluate(samples):
        while condition(samples)[0].data:
            samples = body(samples)
        return samples

    return b.node(op, [state], {"cond": condition, "body": body}, evaluate)[2:]


@recipe("While StatelessWhile")
def loop(b, op):
    return _repeat(b, op, b.given(b.between(0, 3)), _carried(b), lambda inner, _, *values: _transformed(inner, *values))


@recipe("TensorListReserve", JUMPS, 1.5)
def map_rows(b, op):
    x = _carried(b)[0]
    if not x.rank or not x.least[0]:
        raise Unfit
    element, kind = b.sizes(x.shape[1:]), {"element_dtype": x.dtype}
    count = b.scalar_size(x.shape[0])
    lists = [b.op("TensorListFromTensor", x, element), b.op(op, element, count, **kind)]

    def step(inner, i, source, target):
        row = inner.op("TensorListGetItem", source, i, inner.const(-1), **kind)
        return [source, inner.op("TensorListSetItem", target, i, *_transformed(inner, row))]

    return b.op("TensorListStack", _repeat(b, "While", count, lists, step)[1], element, **kind)


@recipe("TensorListFromTensor TensorListSetItem TensorListGather TensorListPushBack TensorListPopBack", JUMPS, 0.7)
def edit_list(b, op):
    x = b.operand("TensorListStack", 1, 4)
    element, kind = b.sizes(x.shape[1:]), {"element_dtype": x.dtype}
    items = b.op("TensorListFromTensor", x, element)
    results = []
    if op == "TensorListGather":
        return b.op(op, items, b.indices([b.size()], x.least[0], "int32"), element, **kind)
    if op == "TensorListSetItem":
        items = b.op(op, items, b.indices([], x.least[0], "int32"), b.fresh(x.shape[1:], x.dtype))
    elif op == "TensorListPushBack":
        items = b.op(op, items, b.fresh(x.shape[1:], x.dtype))
    elif op == "TensorListPopBack":
        items, *results = b.ops(op, items, element, **kind)
    return [*results, b.op("TensorListLength", items), b.op("TensorListStack", items, element, **kind)]
