"""Writes models/, the tests' small SavedModels. Run it with TensorFlow 2.19, from this folder."""

import shutil
from pathlib import Path

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
shutil.rmtree("models", ignore_errors=True)
TABLE = np.arange(600, dtype=np.float32).reshape(150, 4)


def counter(path):
    """Two signatures, weights, a written variable, a variable that neither uses, and a loop."""
    root = tf.Module()
    root.table = tf.Variable(TABLE, name="table")
    root.calls = tf.Variable(7, name="calls")
    root.unused = tf.Variable(TABLE + 1, name="unused")

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32, "rows"), tf.TensorSpec([], tf.float32, "gain")])
    def run(rows, gain):
        y = tf.gather(root.table, rows)
        for _ in tf.range(3):
            y = y * gain
        return {"y": y, "calls": root.calls.assign_add(1)}

    negate = tf.function(lambda x: {"y": -x}, input_signature=[tf.TensorSpec([2], tf.float32, "x")])
    tf.saved_model.save(root, path, signatures={"serving_default": run, "negate": negate})
    return root


def sharded(path):
    """The same model, with its variables cut into slices over several files."""
    root = counter(path)
    shutil.rmtree(f"{path}/variables")
    options = tf.train.CheckpointOptions(experimental_sharding_callback=tf.train.experimental.MaxShardSizePolicy(1000))
    tf.train.Checkpoint(root).write(f"{path}/variables/variables", options=options)


def references(path):
    """TensorFlow 1, in text form: a partitioned reference variable, a written one, and a placeholder's default."""
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [150, 4], "x")
        table = v1.get_variable(
            "table", [150, 4], initializer=v1.zeros_initializer(), partitioner=v1.fixed_size_partitioner(2), use_resource=False
        )
        total = v1.Variable(2.0, use_resource=False, name="total")
        y = (x + table.as_tensor()) * v1.placeholder_with_default(3.0, [], "gain") + v1.assign_add(total, 1.0)
        session.run(v1.global_variables_initializer())
        session.run([v1.assign(part, values) for part, values in zip(table, np.split(TABLE, 2))])
        builder = v1.saved_model.Builder(path)
        signature = v1.saved_model.predict_signature_def({"x": x}, {"y": y})
        builder.add_meta_graph_and_variables(session, ["serve", "cpu"], {"serving_default": signature}, strip_default_attrs=True)
        builder.save(as_text=True)


counter("models/counter")
sharded("models/sharded")
references("models/references/12")
for path in Path("models").rglob("fingerprint.pb"):
    path.unlink()
