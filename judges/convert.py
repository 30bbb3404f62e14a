"""convert.py OUT_DIR MODEL...: writes what TensorFlow's converter makes of each SavedModel, or why it makes nothing."""

import sys
from pathlib import Path

from tensorflow.compiler.mlir.tensorflow_to_stablehlo.python import pywrap_tensorflow_to_stablehlo as converter

out, *models = map(Path, sys.argv[1:])
for model in models:
    try:
        suffix, content = "mlirbc", converter.savedmodel_to_stablehlo(str(model))
    except Exception as error:
        suffix, content = "refused", str(error).encode()
    (out / f"{model.name}.{suffix}").write_bytes(content)
