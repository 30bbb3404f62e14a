"""The last stage, with TensorFlow: lists each failing program, and asks whether TensorFlow agrees with itself."""

import os

os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=0 --xla_allow_excess_precision=false"

import numpy as np
import tensorflow as tf

from comparison import difference
from graph import Function, Node, Value, needed
from graph_def import graph_def_of
from isolation import serve
from program import listing, program_of


def disagreement(main: Function, result: Value, run: int, fed: tuple[str, ...]) -> str | None:
    """How TensorFlow's XLA kernels differ from its CPU kernels on this result. If they cannot run it, they do not."""
    nodes = needed(main.nodes, [result])
    arguments = [node.results[0] for node in nodes if node.op in fed]
    # XLA rejects a placeholder even when a feed has taken its place.
    unused = {
        it.node: Node(it.node.name, "Const", [], {"value": it.samples[run].data, "dtype": it.dtype}, None)
        for it in arguments
    }
    graph = graph_def_of(Function("main", [], [unused.get(node, node) for node in nodes], [result]))

    @tf.function(jit_compile=True, autograph=False)
    def compiled(*inputs):
        feeds = {value.node.name: tensor for value, tensor in zip(arguments, inputs)}
        return tf.graph_util.import_graph_def(graph, feeds, ["output00:0"])[0]

    try:
        actual = np.asarray(compiled(*(tf.constant(value.samples[run].data) for value in arguments)).numpy())
    except (tf.errors.OpError, ValueError):
        return None
    return difference(actual, result.samples[run])


def arbitrate(request: dict, task: dict) -> dict:
    main = program_of(task["seed"], request["only"])
    if not task.get("wrong"):
        return {"listing": listing(main, main.results, task.get("run", 0))}
    answers = []
    for wrong in task["wrong"]:
        result, run = main.results[wrong["result"]], wrong["run"]
        answer = {"op": result.node.op, "how": wrong["how"], "listing": listing(main, [result], run)}
        if result.node.is_exact:
            return answer
        # XLA rewrites ops on constants, but TensorFlow folds those that have only constants with its CPU kernels.
        disputed = disagreement(main, result, run, ("Placeholder",)) or disagreement(
            main, result, run, ("Placeholder", "Const")
        )
        if not disputed:
            return answer
        answers.append(answer | {"disputed": disputed})
    return answers[0]


serve(arbitrate)
