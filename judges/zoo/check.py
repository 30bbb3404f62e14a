"""Compiles the zoo with the product, runs each result on XLA, and compares it with TensorFlow's."""

import argparse
import json
import shlex
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from xla_run import Program, mismatch

TOLERANCE = 5e-4
SAFETENSORS_TYPES = {"F16": "<f2", "F32": "<f4", "F64": "<f8", "I32": "<i4", "I64": "<i8", "BOOL": "?"}


def read_safetensors(path: Path) -> dict[str, np.ndarray]:
    data = path.read_bytes()
    (length,) = struct.unpack_from("<Q", data)
    header, body = json.loads(data[8 : 8 + length]), data[8 + length :]
    header.pop("__metadata__", None)
    return {
        name: np.frombuffer(body[slice(*t["data_offsets"])], SAFETENSORS_TYPES[t["dtype"]]).reshape(t["shape"])
        for name, t in header.items()
    }


def fault(output: Path, recorded: Path, target: str) -> str | None:
    program, runs = Program(output.read_text()), np.load(recorded)
    if foreign := program.dialects - {"builtin", "func", target}:
        return f"holds {', '.join(sorted(foreign))} ops"
    inputs, outputs = (sum(key.startswith(f"0.{side}.") for key in runs) for side in ("in", "out"))
    variables: list[np.ndarray] = []
    if len(program.input_types) > inputs:
        saved = read_safetensors(output.with_suffix(".safetensors"))
        variables = [saved[attrs["tf.resource_name"].value] for attrs in list(program.main.arg_attrs)[inputs:]]
    for call in (0, 1):
        results = program.run([runs[f"{call}.in.{i}"] for i in range(inputs)] + variables)
        for i in range(outputs):
            if why := mismatch(results[i], runs[f"{call}.out.{i}"], TOLERANCE):
                return f"call {call}, result {i}: {why}"
        updated = results[outputs:]
        variables[: len(updated)] = updated
    return None


def main() -> int:
    parser = argparse.ArgumentParser(prog="check", description=__doc__)
    parser.add_argument("names", nargs="*", help="models to check (default: all)")
    parser.add_argument("--zoo", type=Path, required=True)
    parser.add_argument("--from", dest="source", choices=["models", "mlir"], default="models")
    parser.add_argument("--target", choices=["stablehlo", "mhlo"], default="stablehlo")
    parser.add_argument("--tool", default="node_modules/.bin/passmill compile --no-cache")
    parser.add_argument("--out", type=Path, help="keep the outputs in this folder")
    args = parser.parse_args()
    tool = shlex.split(args.tool)
    if not shutil.which(tool[0]):
        print(f"zoo: {tool[0]} not found")
        return 1
    models = [p for p in sorted((args.zoo / args.source).iterdir()) if not args.names or p.stem in args.names]
    right = wrong = 0
    with tempfile.TemporaryDirectory() as scratch:
        out = args.out or Path(scratch)
        for model in models:
            (out / f"{model.stem}.mlir").unlink(missing_ok=True)
        command = [*tool, *models, "-o", out, "--target", args.target]
        subprocess.run(command, stdout=sys.stderr)
        for model in models:
            output = out / f"{model.stem}.mlir"
            if not output.exists():
                print(f"{model.stem:32} refused")
                continue
            try:
                why = fault(output, args.zoo / "runs" / f"{model.stem}.npz", args.target)
            except Exception as error:
                why = " ".join(str(error).split())[:300]
            print(f"{model.stem:32} {'ok' if why is None else 'WRONG: ' + why}", flush=True)
            right, wrong = right + (why is None), wrong + (why is not None)
    print(f"zoo: {right}/{len(models)} right, {wrong} wrong")
    return 0 if models and right == len(models) else 1


sys.exit(main())
