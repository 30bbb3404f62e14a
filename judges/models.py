"""Models that differ from the shared zoo's, as a table for its builder. `judges/check-models` builds and judges them."""

import shutil

import keras
import numpy as np
import tensorflow as tf
from export import Zoo, v1
from keras import layers

Spec = tf.TensorSpec
sample_with_one_size = Zoo.sample


def sample(zoo: Zoo, spec: Spec, batch: int) -> np.ndarray:
    """Each unknown axis gets a size of its own, so that two which are confused give a wrong result."""
    shape = [4 * batch + 5 + axis if axis and size is None else size for axis, size in enumerate(spec.shape)]
    return sample_with_one_size(zoo, Spec(shape, spec.dtype), batch)


Zoo.sample = sample
# These models are judged only as SavedModels, and TensorFlow's own importer cannot read all of them.
tf.mlir.experimental.convert_saved_model_v1 = lambda *_: ""


def weights(*shape: int) -> tf.Variable:
    return tf.Variable(tf.random.normal(shape, stddev=0.3))


def chain(x, *steps):
    for step in steps:
        x = step(x)
    return x


def stack(shape: list, steps, dtype="float32"):
    """A Keras model of the layers that `steps` makes, one after another, with an unknown batch."""

    def make(zoo: Zoo) -> None:
        x = keras.Input(shape, dtype=dtype)
        zoo.keras_model(keras.Model(x, chain(x, *steps())), Spec([None, *shape], dtype))

    return make


def application(name: str, size: int, batch: int | None, **options):
    def make(zoo: Zoo) -> None:
        build = getattr(keras.applications, name)
        model = build(weights=None, input_shape=(size, size, 3), classifier_activation=None, **options)
        zoo.keras_model(model, Spec([batch, size, size, 3]))

    return make


def mixed_precision(zoo: Zoo) -> None:
    keras.mixed_precision.set_global_policy("mixed_float16")
    to_float = lambda: layers.Activation("linear", dtype="float32")
    stack([16], lambda: [layers.Dense(16, "relu"), layers.LayerNormalization(), layers.Dense(4), to_float()])(zoo)
    keras.mixed_precision.set_global_policy("float32")


def loop_gradient(zoo: Zoo) -> None:
    w = weights(6, 6)

    def run(x):
        with tf.GradientTape() as tape:
            h = x[0]
            for i in tf.range(5):
                h = tf.tanh(h @ w + x[i])
            loss = tf.reduce_sum(h * h)
        gradient = tape.gradient(loss, w)
        w.assign_sub(0.1 * gradient)
        return {"loss": loss, "gradient": gradient}

    zoo.module(run, Spec([5, 3, 6]), tracked=[w])


def lstm_adam_step(zoo: Zoo) -> None:
    net = keras.Sequential([keras.Input([7, 4]), layers.LSTM(6), layers.Dense(2)])
    adam = keras.optimizers.Adam(0.01)
    adam.build(net.trainable_variables)

    def run(x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(keras.losses.huber(y, net(x)))
        adam.apply_gradients(zip(tape.gradient(loss, net.trainable_variables), net.trainable_variables))
        return {"loss": loss}

    zoo.module(run, Spec([3, 7, 4]), Spec([3, 2]), tracked=[v.value for v in net.variables + adam.variables])


def dynamic_batch_training(zoo: Zoo) -> None:
    a, b = weights(5, 4), weights(4)

    def run(x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(tf.sigmoid(x @ a + b) * b - y))
        for variable, gradient in zip((a, b), tape.gradient(loss, (a, b))):
            variable.assign_sub(0.5 * gradient)
        return {"loss": loss}

    zoo.module(run, Spec([None, 5]), Spec([None, 4]), tracked=[a, b])


def sliced_checkpoint(zoo: Zoo) -> None:
    root = tf.Module()
    root.w = weights(300, 40)
    root.run = tf.function(lambda x: {"y": x @ root.w}, input_signature=[Spec([None, 300])])
    path = zoo._path("models")
    tf.saved_model.save(root, str(path), signatures=root.run)
    shutil.rmtree(path / "variables")
    options = tf.train.CheckpointOptions(experimental_sharding_callback=tf.train.experimental.MaxShardSizePolicy(9000))
    tf.train.Checkpoint(root).write(str(path / "variables" / "variables"), options=options)
    zoo._record_saved_model()


def tf1_partitioned_counter(zoo: Zoo) -> None:
    def build():
        x = v1.placeholder(tf.float32, [None, 200], "x")
        w = v1.get_variable("w", [200, 4], partitioner=v1.fixed_size_partitioner(3), use_resource=False)
        calls = v1.assign_add(v1.Variable(1.0, use_resource=False, name="calls"), 1.0)
        return [x], [tf.multiply(x @ w.as_tensor() * v1.placeholder_with_default(2.0, []), calls, name="y")]

    zoo.graph(build, frozen=False)


def tf1_text_graph(zoo: Zoo) -> None:
    def build():
        x = v1.placeholder(tf.float32, [None, 4], "x")
        w = v1.Variable(tf.random.normal([4, 4]), use_resource=False)
        _, h = v1.while_loop(lambda i, _: i < 3, lambda i, h: (i + 1, tf.tanh(h @ w)), [0, x])
        return [x], [tf.identity(v1.map_fn(tf.cumsum, h), "y")]

    zoo.graph(build, frozen=True)
    binary = zoo._path("models", ".pb")
    binary.with_suffix(".pbtxt").write_text(str(v1.GraphDef.FromString(binary.read_bytes())))
    binary.unlink()


MODELS = {
    "xception": application("Xception", 71, None),
    "convnext": application("ConvNeXtTiny", 32, 1, include_preprocessing=False),
    "mobilenet": application("MobileNet", 64, None, alpha=0.25),
    "convolutions_three_unknown": stack(
        [None, None, 3],
        lambda: [
            layers.Conv2D(8, 3, 2, "same", activation="swish"),
            layers.SeparableConv2D(8, 3, padding="same"),
            layers.BatchNormalization(),
            layers.MaxPooling2D(2, padding="same"),
            layers.AveragePooling2D(2, 1, "same"),
            layers.Conv2DTranspose(4, 3, 2, "same"),
            layers.UpSampling2D(),
            layers.ZeroPadding2D(2),
            layers.Cropping2D(1),
        ],
    ),
    "attention_two_unknown": stack(
        [None],
        lambda: [
            layers.Embedding(100, 32),
            lambda x: x + layers.MultiHeadAttention(4, 8)(x, x, use_causal_mask=True),
            layers.LayerNormalization(),
            layers.Dense(32, "gelu"),
            layers.GlobalMaxPooling1D(),
        ],
        "int32",
    ),
    "recurrent_two_unknown": stack(
        [None, 6],
        lambda: [
            layers.Conv1D(8, 3, padding="causal", dilation_rate=2),
            layers.LSTM(8, return_sequences=True),
            layers.SimpleRNN(5, go_backwards=True, return_sequences=True),
            layers.GRU(4),
        ],
    ),
    "convolutional_lstm": stack(
        [4, 8, 8, 2],
        lambda: [
            layers.ConvLSTM2D(4, 3, padding="same", return_sequences=True),
            layers.Conv3D(3, 2, padding="same"),
            layers.MaxPooling3D(2),
            layers.TimeDistributed(layers.Flatten()),
            layers.PReLU(),
        ],
    ),
    "preprocessing": stack(
        [20, 24, 3],
        lambda: [
            layers.Rescaling(0.5, 1),
            layers.Resizing(12, 12),
            layers.CenterCrop(8, 8),
            layers.Normalization(mean=[0.1, 0.2, 0.3], variance=[1, 2, 3]),
            layers.UnitNormalization(),
            layers.Reshape((64, 3)),
            lambda x: layers.AdditiveAttention()([x, x]),
            layers.Dropout(0.5),
            layers.Activation("mish"),
        ],
    ),
    "mixed_precision": mixed_precision,
    "loop_gradient": loop_gradient,
    "lstm_adam_step": lstm_adam_step,
    "dynamic_batch_training": dynamic_batch_training,
    "sliced_checkpoint": sliced_checkpoint,
    "tf1_partitioned_counter": tf1_partitioned_counter,
    "tf1_text_graph": tf1_text_graph,
}
