"""The zoo: real architectures with seeded weights."""

import keras
import tensorflow as tf
from export import Zoo, v1
from keras import layers

Spec = tf.TensorSpec


def application(name: str, size: int = 224, batch: int | None = 1, **options):
    def make(zoo: Zoo) -> None:
        model = getattr(keras.applications, name)(
            weights=None, input_shape=(size, size, 3), classifier_activation=None, **options
        )
        zoo.keras_model(model, Spec([batch, size, size, 3]))

    return make


def weights(*shape: int, scale: float = 0.3) -> tf.Variable:
    return tf.Variable(tf.random.normal(shape, stddev=scale))


def encoder_block(x, heads: int, causal: bool = False, mask=None):
    width = x.shape[-1]
    attention = layers.MultiHeadAttention(heads, width // heads)
    x = layers.LayerNormalization()(x + attention(x, x, attention_mask=mask, use_causal_mask=causal))
    hidden = layers.Dense(4 * width, activation="gelu")(x)
    return layers.LayerNormalization()(x + layers.Dense(width)(hidden))


def bert(depth: int, width: int, batch: int | None):
    def make(zoo: Zoo) -> None:
        tokens, mask = keras.Input([64], dtype="int32"), keras.Input([64], dtype="int32")
        x = layers.Embedding(8000, width)(tokens)
        visible = keras.ops.expand_dims(mask > 10, 1)
        for _ in range(depth):
            x = encoder_block(x, 4, mask=visible)
        model = keras.Model([tokens, mask], [x, layers.Dense(2, "tanh")(x[:, 0])])
        zoo.keras_model(model, Spec([batch, 64], tf.int32), Spec([batch, 64], tf.int32))

    return make


def unet(zoo: Zoo) -> None:
    x = image = keras.Input([64, 64, 3])
    skips = []
    for filters in (16, 32, 64):
        skips.append(layers.Conv2D(filters, 3, padding="same", activation="leaky_relu")(x))
        x = layers.MaxPooling2D()(skips[-1])
    x = layers.Conv2D(64, 3, padding="same", dilation_rate=2)(x)
    for up in (
        layers.Conv2DTranspose(32, 3, 2, "same"),
        layers.UpSampling2D(interpolation="bilinear"),
        layers.UpSampling2D(),
    ):
        x = layers.Conv2D(16, 3, padding="same")(layers.Concatenate()([up(x), skips.pop()]))
        x = layers.Activation("elu")(layers.GroupNormalization(4)(x))
    zoo.keras_model(keras.Model(image, layers.Conv2D(4, 1, activation="softmax")(x)), Spec([1, 64, 64, 3]))


def recurrent(batch: int | None):
    def make(zoo: Zoo) -> None:
        tokens = keras.Input([20], dtype="int32")
        x = layers.Embedding(100, 32, mask_zero=True)(tokens)
        x = layers.Bidirectional(layers.LSTM(48, return_sequences=True))(x)
        zoo.keras_model(keras.Model(tokens, layers.Dense(5)(layers.GRU(32)(x))), Spec([batch, 20], tf.int32))

    return make


def recommender(zoo: Zoo) -> None:
    dense, sparse = keras.Input([13]), keras.Input([8], dtype="int64")
    fields = [layers.Embedding(5000, 16)(sparse[:, i]) for i in range(8)]
    fields = keras.ops.stack([layers.Dense(16, "relu")(dense), *fields], axis=1)
    pairs = layers.Flatten()(keras.ops.triu(keras.ops.einsum("bik,bjk->bij", fields, fields), 1))
    score = layers.Dense(1, "sigmoid")(layers.Dense(64, "relu")(layers.Concatenate()([dense, pairs])))
    zoo.keras_model(keras.Model([dense, sparse], score), Spec([None, 13]), Spec([None, 8], tf.int64))


def keyword_spotter(zoo: Zoo) -> None:
    kernel, head = weights(5, 40, 32, scale=0.05), weights(32, 12)

    def run(audio):
        power = tf.abs(tf.signal.stft(audio, 256, 128))
        mel = tf.math.log(power @ tf.signal.linear_to_mel_weight_matrix(40, 129) + 1e-2)
        return tf.reduce_max(tf.nn.relu(tf.nn.conv1d(mel, kernel, 2, "SAME")), 1) @ head

    zoo.module(run, Spec([1, 8000]), tracked=[kernel, head])


def greedy_decoder(zoo: Zoo) -> None:
    """A while loop with a key-value cache, a TensorArray and a stop that depends on the data."""
    embed, qkv, out = weights(100, 32), weights(32, 96), weights(32, 100)

    def run(first):
        token, cache = first, tf.zeros([16, 2, 32])
        scores = tf.TensorArray(tf.float32, 16, element_shape=[100])
        scores = scores.unstack(tf.zeros([16, 100]))
        for step in tf.range(16):
            q, k, v = tf.split(tf.gather(embed, token)[None] @ qkv, 3, 1)
            cache = tf.tensor_scatter_nd_update(cache, [[step]], [tf.concat([k, v], 0)])
            logits = tf.matmul(q, cache[:, 0], transpose_b=True)
            attention = tf.nn.softmax(tf.where(tf.range(16) <= step, logits, -1e9))
            row = (attention @ cache[:, 1] @ out)[0]
            scores, token = scores.write(step, row), tf.argmax(row, output_type=tf.int32)
            if token == 7:
                break
        return {"scores": scores.stack(), "last": token}

    zoo.module(run, Spec([], tf.int32), tracked=[embed, qkv, out])


def nested_control_flow(zoo: Zoo) -> None:
    """Tensor lists and a written variable cross partitioned calls, branches and loops."""
    mix, calls = weights(8, 8), tf.Variable(0.0)

    @tf.function
    def push(rows, i, x):
        calls.assign_add(1.0)
        return rows.write(i, tf.cond(tf.reduce_sum(x) > 0, lambda: tf.tanh(x), lambda: x * calls / 9))

    def run(x, choice):
        rows = tf.TensorArray(tf.float32, 6, element_shape=[8])
        for i in tf.range(6):
            invariant = tf.linalg.matvec(tf.sin(mix), x[0])
            branches = [lambda: x[i] + invariant, lambda: x[i] * invariant, lambda: -x[i]]
            rows = push(rows, i, tf.switch_case((choice + i) % 4, branches))
        running = tf.scan(lambda total, row: 0.5 * total + row, rows.stack())
        return {"running": running, "sorted": tf.map_fn(tf.sort, running), "calls": calls + 0}

    zoo.module(run, Spec([6, 8]), Spec([], tf.int32), tracked=[mix, calls])


def training_step(zoo: Zoo) -> None:
    """Gradients and an optimizer: every variable is read and written."""
    kernel, head = weights(3, 3, 1, 8), weights(8 * 7 * 7, 10, scale=0.05)
    momenta = [tf.Variable(tf.zeros_like(w)) for w in (kernel, head)]

    def run(images, labels):
        with tf.GradientTape() as tape:
            x = tf.nn.max_pool2d(tf.sigmoid(tf.nn.conv2d(images, kernel, 2, "SAME")), 2, 2, "VALID")
            logits = tf.reshape(tf.nn.relu(x), [16, -1]) @ head
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels % 10, logits))
        for w, m, g in zip((kernel, head), momenta, tape.gradient(loss, (kernel, head))):
            tf.raw_ops.ResourceApplyKerasMomentum(var=w.handle, accum=m.handle, lr=0.1, grad=g, momentum=0.9)
        return {"loss": loss, "logits": logits}

    zoo.module(run, Spec([16, 28, 28, 1]), Spec([16], tf.int32), tracked=[kernel, head, momenta])


def many_functions(zoo: Zoo) -> None:
    """128 experts, each a function of its own with a loop: the case for per-function parallelism."""
    tables = [[weights(8, 8) for _ in range(2)] for _ in range(128)]

    def expert(a, b, gain):
        def run(x):
            for layer in range(12):
                x = tf.nn.gelu(x @ a * (gain + layer / 50)) + tf.nn.softmax(x @ b)
                mean, variance = tf.nn.moments(x, [1], keepdims=True)
                x = (x - mean) * tf.math.rsqrt(variance + 1.0)
            return tf.scan(lambda total, row: tf.tanh(total + row), x)

        return tf.function(run)

    experts = [expert(a, b, 0.5 + i / 256) for i, (a, b) in enumerate(tables)]
    zoo.module(lambda x: tf.stack([run(x) for run in experts]), Spec([4, 8]), tracked=tables)


def tf1_convnet(zoo: Zoo) -> None:
    def build():
        image = v1.placeholder(tf.float32, [None, 28, 28, 1], "image")
        variable = lambda *shape: v1.Variable(tf.random.normal(shape, 0.1, 0.2), use_resource=False)
        x = tf.nn.conv2d(image, variable(5, 5, 1, 8), 1, "SAME")
        x, _, _ = v1.nn.fused_batch_norm(x, *(tf.abs(variable(8)) for _ in range(4)), is_training=False)
        x = tf.nn.lrn(tf.nn.avg_pool2d(tf.nn.relu6(x), 3, 2, "SAME"))
        return [image], [tf.matmul(tf.reshape(x, [-1, 14 * 14 * 8]), variable(14 * 14 * 8, 10), name="logits")]

    zoo.graph(build, frozen=False)


def tf1_frozen_rnn(zoo: Zoo) -> None:
    """Enter, Switch, Merge and Exit frames, with TensorArrayV3 ops inside."""

    def build():
        steps = v1.placeholder(tf.float32, [10, 2, 8], "steps")
        kernel = v1.Variable(tf.random.normal([16, 8], stddev=0.3), use_resource=False)

        def cell(state, x):
            state = tf.concat([state, x], 1) @ kernel
            return v1.cond(tf.reduce_mean(x) > 0, lambda: tf.tanh(state), lambda: tf.sigmoid(state))

        return [steps], [tf.identity(tf.scan(cell, steps, tf.zeros([2, 8])), "states")]

    zoo.graph(build, frozen=True)


MODELS = {
    "mobilenet_v2": application("MobileNetV2"),
    "mobilenet_v3_dynamic": application("MobileNetV3Small", 96, None, include_preprocessing=False, dropout_rate=0),
    "resnet50": application("ResNet50"),
    "densenet121": application("DenseNet121", 96),
    "efficientnet_v2": application("EfficientNetV2B0", 96, include_preprocessing=False),
    "inception_v3": application("InceptionV3", 139),
    "unet": unet,
    "bert_small": bert(12, 256, 1),
    "bert_tiny_dynamic": bert(2, 64, None),
    "lstm_gru": recurrent(2),
    "lstm_gru_dynamic": recurrent(None),
    "recommender_dynamic": recommender,
    "keyword_spotter": keyword_spotter,
    "greedy_decoder": greedy_decoder,
    "nested_control_flow": nested_control_flow,
    "training_step": training_step,
    "many_functions": many_functions,
    "tf1_convnet_dynamic": tf1_convnet,
    "tf1_frozen_rnn": tf1_frozen_rnn,
}
