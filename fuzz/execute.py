"""The third stage, with jaxlib: verifies each compiled program, runs it on XLA and compares the results."""

import os
import re
from pathlib import Path

# The programs are tiny, so only compile time counts. Excess precision would skip the roundings of narrow floats.
os.environ.setdefault(
    "XLA_FLAGS",
    "--xla_backend_optimization_level=0 --xla_cpu_parallel_codegen_split_count=1 --xla_allow_excess_precision=false"
    " --xla_cpu_use_fusion_emitters=false --xla_llvm_disable_expensive_passes=true",
)

import jax
import numpy as np
from jax._src import compiler, xla_bridge
from jax._src.interpreters import mlir
from jaxlib import xla_client
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import mhlo, stablehlo
from jaxlib.mlir.passmanager import PassManager

from comparison import difference, load_runs
from isolation import serve

jax.config.update("jax_enable_x64", True)
stablehlo.register_stablehlo_passes()
mhlo.register_mhlo_passes()


def run_on_xla(text: str, target: str, inputs: list[np.ndarray]) -> list[np.ndarray]:
    with mlir.make_ir_context(), ir.Location.unknown():
        module = ir.Module.parse(text)
        declared = ir.SymbolTable(module.operation)["main"].type.inputs
        passes = ["hlo-legalize-to-stablehlo"] if target == "mhlo" else []
        if re.search(r"tensor<[\dx]*\?", text):
            types = [ir.RankedTensorType.get(x.shape, it.element_type) for x, it in zip(inputs, declared, strict=True)]
            if types:
                passes.append(f"stablehlo-refine-arguments{{types='{','.join(map(str, types))}'}}")
            passes += ["stablehlo-refine-shapes", "func.func(stablehlo-canonicalize-dynamism)"]
        PassManager.parse(f"builtin.module({','.join(passes)})").run(module.operation)
        backend = xla_bridge.get_backend("cpu")
        devices = xla_client.DeviceList(tuple(backend.local_devices()[:1]))
        executable = backend.compile_and_load(
            mlir.module_to_bytecode(module), devices, compiler.get_compile_options(1, 1)
        )
    return [np.asarray(result) for result in executable.execute([jax.device_put(x) for x in inputs])]


def execute(_request: dict, task: dict) -> dict:
    text = Path(task["compiled"]).read_text()
    wrong = []
    for run, (inputs, expected) in enumerate(load_runs(Path(task["runs"]))):
        try:
            pairs = list(zip(run_on_xla(text, task["target"], inputs), expected, strict=True))
        except Exception as error:
            return {"error": " ".join(str(error).split())[:400], "run": run}
        differences = (difference(*pair) for pair in pairs)
        wrong += [{"run": run, "result": i, "how": how} for i, how in enumerate(differences) if how]
    return {"wrong": wrong}


serve(execute)
