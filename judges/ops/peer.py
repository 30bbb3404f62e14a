"""peer.py compile FILE... -o DIR: writes what TensorFlow's converter makes of each module, as MLIR bytecode."""

import argparse
import sys
from pathlib import Path

from pool import isolated_map
from tensorflow.compiler.mlir.tensorflow_to_stablehlo.python import pywrap_tensorflow_to_stablehlo as converter

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("command", choices=["compile"])
parser.add_argument("files", type=Path, nargs="+")
parser.add_argument("-o", type=Path, required=True)
parser.add_argument("--target", choices=["stablehlo"])
parser.add_argument("--no-cache", action="store_true")
args = parser.parse_args()


def convert(file: Path) -> str | None:
    """Why it is refused, if it is."""
    try:
        (args.o / file.name).write_bytes(converter.tensorflow_module_to_stablehlo(file.read_text()))
    except Exception as error:
        return " ".join(str(error).split())
    return None


for file, why in zip(args.files, isolated_map(convert, args.files, str)):
    if why:
        print(f"{file}: {why}", file=sys.stderr)
