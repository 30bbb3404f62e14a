"""The first stage, with TensorFlow: writes each seed's GraphDef, inputs and expected results."""

from pathlib import Path

from comparison import Run, save_runs
from graph import functions_of
from graph_def import graph_def_of
from isolation import serve
from program import program_of


def generate(request: dict, task: dict) -> dict:
    main = program_of(task["seed"], request["only"])
    Path(task["graph"]).write_bytes(graph_def_of(main).SerializeToString(deterministic=True))
    runs = [
        Run([value.samples[run].data for value in main.arguments], [value.samples[run] for value in main.results])
        for run in range(len(main.results[0].samples))
    ]
    save_runs(Path(task["runs"]), runs)
    nodes = [node for function in [main, *functions_of(main.nodes)] for node in function.nodes]
    return {
        "ops": [node.op for node in nodes if node.op not in ("Const", "Placeholder")],
        "isDynamic": any(None in value.node.attrs["shape"] for value in main.arguments),
    }


serve(generate)
