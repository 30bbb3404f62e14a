"""Random tf.functions over variables, as a table for the zoo's builder: `judges/check-models --table fuzz/variables.py`.

Each reads and writes a few variables in branches, loops and calls, some of which get one variable twice. Every number is
a small whole one, so every branch is taken as in TensorFlow. SEEDS=FIRST:END chooses the programs.
"""

import os
import random
from collections.abc import Callable

import tensorflow as tf
from export import Zoo

MAX_DEPTH = 3
# From the variables' handles and a vector to a new vector.
Statement = Callable[[list, tf.Tensor], tf.Tensor]
ops = tf.raw_ops


def read(handle) -> tf.Tensor:
    return tf.ensure_shape(ops.ReadVariableOp(resource=handle, dtype=tf.int32), [3])


def write(rng: random.Random) -> Callable:
    return rng.choice([
        lambda v, x: ops.AssignVariableOp(resource=v, value=x),
        lambda v, x: ops.AssignAddVariableOp(resource=v, value=x),
        lambda v, x: ops.AssignSubVariableOp(resource=v, value=x),
        lambda v, x: ops.ResourceScatterAdd(resource=v, indices=x % 3, updates=x),
        lambda v, x: ops.ResourceScatterMax(resource=v, indices=x[:2] % 3, updates=x[1:]),
        lambda v, x: ops.ResourceScatterUpdate(resource=v, indices=x[:1] % 3, updates=x[2:]),
        lambda v, x: ops.ResourceScatterNdSub(ref=v, indices=x[:, None] % 3, updates=x),
        lambda v, x: ops.ResourceStridedSliceAssign(ref=v, begin=[1], end=[3], strides=[1], value=x[:2]),
    ])  # fmt: skip


def access(rng: random.Random) -> Statement:
    which, put = rng.randrange(3), write(rng)

    def written(vs, x):
        put(vs[which], x)
        return x + 1

    def swapped(vs, x):
        old = read(vs[which])
        with tf.control_dependencies([old]):
            put(vs[which], x)
        return old % 101

    return rng.choice([
        written,
        written,
        swapped,
        lambda vs, x: (3 * x + read(vs[which])) % 101,
        lambda vs, x: (x + ops.ResourceGather(resource=vs[which], indices=x % 3, dtype=tf.int32)) % 101,
    ])  # fmt: skip


def branch(rng: random.Random, depth: int) -> Statement:
    bodies, which = [block(rng, depth) for _ in range(rng.choice([2, 2, 3]))], rng.randrange(4)

    def run(vs, x):
        index = tf.reduce_sum(read(vs[which]) if which < 3 else x) % len(bodies)
        calls = [lambda body=body: body(vs, x) for body in bodies]
        return tf.cond(index > 0, *calls) if len(bodies) == 2 else tf.switch_case(index, calls)

    return run


def loop(rng: random.Random, depth: int) -> Statement:
    """Its condition may use the variables too, and it may gather its rows in a list."""
    body, test, fixed = block(rng, depth), rng.choice([None, None, access(rng)]), rng.choice([None, 0, 1, 2])
    gathers = fixed and rng.random() < 0.5

    def run(vs, x):
        count = x[0] % 3 if fixed is None else fixed

        def condition(i, y, *_):
            return (i < count) & (test(vs, y)[0] % 5 > 0) if test else i < count

        def step(i, y, *rows):
            y = body(vs, y)
            return [i + 1, y, *(it.write(i, y) for it in rows)]

        rows = [tf.TensorArray(tf.int32, fixed, element_shape=[3])] if gathers else []
        _, y, *rows = tf.while_loop(condition, step, [0, x, *rows], parallel_iterations=1)
        return y + tf.reduce_sum(rows[0].stack(), 0) if rows else y

    return run


def call(rng: random.Random, depth: int) -> Statement:
    """One function, called with the variables in several orders, and with repeats."""
    callee = tf.function(block(rng, depth), autograph=False)
    orders = [rng.choices(range(3), k=3) for _ in range(rng.randint(1, 2))]
    # A new tensor for each argument hides from TensorFlow that two are one variable.
    return in_turn([lambda vs, x, it=it: callee([tf.identity(vs[i]) for i in it], x) for it in orders])


def in_turn(statements: list[Statement]) -> Statement:
    """TensorFlow orders the uses of one handle, but not those of two handles to one variable."""

    def run(vs, x):
        graph = tf.compat.v1.get_default_graph()
        earlier = []
        for statement in statements:
            start = len(graph.get_operations())
            with tf.control_dependencies(earlier):
                x = tf.ensure_shape(statement(vs, x), [3])
            earlier = [op for op in graph.get_operations()[start:] if op.type != "Placeholder"]
        with tf.control_dependencies(earlier):
            return tf.identity(x)

    return run


def block(rng: random.Random, depth: int) -> Statement:
    def statement() -> Statement:
        is_nested = depth < MAX_DEPTH and rng.random() < 0.6 - 0.15 * depth
        return rng.choice([branch, loop, call])(rng, depth + 1) if is_nested else access(rng)

    return in_turn([statement() for _ in range(rng.randint(1, 3) + (depth == 0))])


def model(seed: int) -> Callable[[Zoo], None]:
    def make(zoo: Zoo) -> None:
        rng = random.Random(seed)
        variables = [tf.Variable([rng.randrange(50) for _ in range(3)]) for _ in range(3)]
        body = block(rng, 0)

        @tf.autograph.experimental.do_not_convert
        def run(x):
            handles = [variable.handle for variable in variables]
            y = body(handles, x)
            with tf.control_dependencies([y]):
                return {"y": y, "state": tf.stack([read(handle) for handle in handles])}

        zoo.module(run, tf.TensorSpec([3], tf.int32), tracked=variables)

    return make


tf.mlir.experimental.convert_saved_model_v1 = lambda *_: ""
MODELS = {f"variables_{seed}": model(seed) for seed in range(*map(int, os.environ.get("SEEDS", "0:20").split(":")))}
