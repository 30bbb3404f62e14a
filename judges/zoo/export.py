"""Saves a model as users would, with seeded inputs and TensorFlow's own results beside it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

Arrays = dict[str, np.ndarray]
v1 = tf.compat.v1


@dataclass
class Zoo:
    """Layout: models/NAME (SavedModel), models/NAME.pb (GraphDef), mlir/NAME.mlir, runs/NAME.npz."""

    root: Path
    name: str
    rng: np.random.Generator

    def sample(self, spec: tf.TensorSpec, batch: int) -> np.ndarray:
        shape = [batch if d is None else d for d in spec.shape]
        if spec.dtype.is_integer:
            return self.rng.integers(0, 100, shape).astype(spec.dtype.as_numpy_dtype)
        return self.rng.normal(size=shape).astype(spec.dtype.as_numpy_dtype)

    def keras_model(self, model: keras.Model, *specs: tf.TensorSpec) -> None:
        self._make_weights_matter(model, specs)
        signature = [specs[0] if len(specs) == 1 else list(specs)]
        model.export(str(self._path("models")), input_signature=signature, verbose=False)
        self._record_saved_model()

    def module(self, function: Callable, *specs: tf.TensorSpec, tracked: object = None) -> None:
        root = tf.Module()
        root.tracked = tracked
        root.run = tf.function(function, input_signature=specs)
        tf.saved_model.save(root, str(self._path("models")), signatures=root.run)
        self._record_saved_model()

    def graph(self, build: Callable[[], tuple[list, list]], frozen: bool) -> None:
        """A TensorFlow 1 model: Switch and Merge control flow, reference variables."""
        v1.disable_control_flow_v2()
        with tf.Graph().as_default() as graph, v1.Session() as session:
            inputs, outputs = build()
            session.run(v1.global_variables_initializer())
            inputs, outputs = ({t.op.name: t for t in ts} for ts in (inputs, outputs))
            if frozen:
                proto = v1.graph_util.convert_variables_to_constants(
                    session, graph.as_graph_def(), list(outputs)
                )
                self._path("models", ".pb").write_bytes(proto.SerializeToString())
            else:
                v1.saved_model.simple_save(session, str(self._path("models")), inputs, outputs)
            self._record(inputs, lambda x: session.run(outputs, {inputs[k]: x[k] for k in x}))
        v1.enable_control_flow_v2()

    def _make_weights_matter(self, model: keras.Model, specs: tuple[tf.TensorSpec, ...]) -> None:
        """Fresh models have zero biases and a signal that dies out, which would hide wrong lowerings."""
        for weight in model.trainable_weights:
            if len(weight.shape) == 1:
                weight.assign_add(self.rng.normal(0, 0.1, weight.shape).astype(weight.dtype))
        layers = model._flatten_layers()
        norms = [x for x in layers if isinstance(x, keras.layers.BatchNormalization)]
        for norm in norms:
            norm.momentum = 0.0
        if norms:
            batch = [self.sample(tf.TensorSpec([None, *s.shape[1:]], s.dtype), 8) for s in specs]
            model(batch[0] if len(batch) == 1 else batch, training=True)

    def _record_saved_model(self) -> None:
        path = str(self._path("models"))
        loaded = tf.saved_model.load(path)
        function = loaded.signatures["serving_default"]
        specs = function.structured_input_signature[1]
        self._record(specs, lambda x: function(**{k: tf.constant(v) for k, v in x.items()}))
        self._path("mlir", ".mlir").write_text(
            tf.mlir.experimental.convert_saved_model_v1(
                path, "serving_default", "serve", True, False, True, False
            )
        )

    def _record(self, specs: dict, run: Callable[[Arrays], dict]) -> None:
        """Two calls in a row: dynamic dimensions take two sizes, and written variables carry over."""
        arrays: Arrays = {}
        for call, batch in enumerate((2, 3)):
            inputs = {name: self.sample(specs[name], batch) for name in sorted(specs)}
            outputs = run(inputs)
            arrays |= {f"{call}.in.{i}": x for i, x in enumerate(inputs.values())}
            arrays |= {f"{call}.out.{i}": np.asarray(outputs[k]) for i, k in enumerate(sorted(outputs))}
        np.savez(self._path("runs", ".npz"), **arrays)

    def _path(self, folder: str, suffix: str = "") -> Path:
        (self.root / folder).mkdir(parents=True, exist_ok=True)
        return self.root / folder / f"{self.name}{suffix}"
