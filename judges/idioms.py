"""Small models that each hold an idiom, as a table for the zoo's builder: `judges/check-models --table judges/idioms.py`."""

import runpy

import keras
import numpy as np
import tensorflow as tf
from export import Zoo, v1
from keras import layers

# That table gives each unknown axis a size of its own.
runpy.run_path("judges/models.py")
# The graph optimizer divides by multiplying too. The reference is the kernels.
tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})

Spec = tf.TensorSpec
ops = tf.raw_ops


def specs_of(shapes) -> list[Spec]:
    return [it if isinstance(it, Spec) else Spec(it) for it in shapes]


def function(run, *shapes):
    def named(*inputs):
        return {f"y{i:02}": y for i, y in enumerate(tf.nest.flatten(run(*inputs)))}

    return lambda zoo: zoo.module(named, *specs_of(shapes))


def network(build, *shapes):
    def make(zoo: Zoo) -> None:
        specs = specs_of(shapes)
        inputs = [keras.Input(spec.shape[1:], dtype=spec.dtype.name) for spec in specs]
        zoo.keras_model(keras.Model(inputs if len(inputs) > 1 else inputs[0], build(*inputs)), *specs)

    return make


def constant(*shape: int) -> tf.Tensor:
    return tf.constant(np.random.randn(*shape) * 0.5, tf.float32)


def whole_steps(counts):
    """Each result is off by one on XLA unless the rounding before it is kept."""
    x = tf.cast(counts, tf.float32)
    rows = tf.repeat(x[..., None], 41, -1)
    carried = tf.while_loop(lambda i, _: i < 2, lambda i, _: (i + 1, x * 47 / 47), [0, x])[1]
    floats = [
        x * 41 // 41,
        tf.truncatediv(x * -55, 55),
        x / 255 * 255,
        x * 0.1 * 10,
        x + 0.3 - 0.3,
        x * 0.1 - 3 > 0,
        x * 7 / tf.sqrt(x * 0 + 49),
        tf.reduce_mean(rows, -1),
        tf.reshape(rows, [-1, 41]) @ tf.ones([41, 1]) / 41,
        carried,
    ]
    return [tf.cast(y, tf.int32) for y in floats] + [tf.histogram_fixed_width(x, [0.0, 98.0], 2)]


def pixel_edges(x):
    pixels = tf.cast(x, tf.float32)
    size = tf.shape(x)[1:3]
    resized = [tf.image.resize(pixels, size * k // 7, "nearest") for k in (2, 3, 41)]
    crops = [tf.image.crop_and_resize(pixels, [[0, 0, 1.0, 1]], [0], [k, k], "nearest") for k in (7, 12, 42)]
    return [tf.cast(y, tf.int32) for y in resized + crops]


def quantized(x):
    """The halves are ties in some of the ranges."""
    x = tf.concat([x, tf.round(x * 8) / 16], 0)
    results = []
    for dtype in (tf.quint8, tf.qint8, tf.qint16, tf.quint16):
        for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED"):
            for low, high in ((tf.reduce_min(x) * 0.7, tf.reduce_max(x)), (-16.0, 15.875)):
                levels, *ends = tf.quantization.quantize(x, low, high, dtype, mode)
                plain = {"quint8": tf.uint8, "qint8": tf.int8, "qint16": tf.int16, "quint16": tf.uint16}[dtype.name]
                results += [tf.bitcast(levels, plain), tf.stack(ends), tf.quantization.dequantize(levels, *ends, mode)]
    options = {"mode": "SCALED", "axis": 1, "narrow_range": True}
    ranges = [-1.0, -2, 0, 1], [1.0, 2, 3, 15.875]
    by_channel = tf.quantization.quantize(x, *ranges, tf.qint8, round_mode="HALF_TO_EVEN", **options)
    return [*results, tf.quantization.dequantize(*by_channel, **options)]


def tf1_quantized_graph(zoo: Zoo) -> None:
    def build():
        x = v1.placeholder(tf.float32, [None, 6, 6, 2], "x")
        w = tf.quantization.fake_quant_with_min_max_vars_per_channel(constant(3, 3, 2, 4), [-2.0] * 4, [2.0] * 4)
        h = tf.quantization.fake_quant_with_min_max_vars(tf.nn.relu6(tf.nn.atrous_conv2d(x, w, 2, "SAME")), 0.0, 6.0)
        head = tf.constant(np.arange(16, dtype="u1").reshape(4, 4) * 9, tf.quint8)
        y = tf.reduce_mean(h, [1, 2]) @ tf.quantization.dequantize(head, -1.0, 1.5, "MIN_FIRST")
        return [x], [tf.identity(y, "y")]

    zoo.graph(build, frozen=True)


def fused_cells(x):
    h = tf.tanh(x[0] @ constant(3, 4))
    state = {"cs_prev": 2 * h, "h_prev": h, "w": constant(7, 16), "b": constant(16)}
    state |= {name: constant(4) for name in ("wci", "wcf", "wco")}
    steps = tf.shape(x, tf.int64)[0]
    cut = ops.BlockLSTM(seq_len_max=steps - 1, x=x, cell_clip=0.8, use_peephole=True, **state)
    gru = {"w_ru": constant(7, 8), "w_c": constant(7, 4), "b_ru": constant(8), "b_c": constant(4)}
    return [
        cut.cs,
        cut.h,
        *ops.BlockLSTMV2(seq_len_max=steps, x=x, **state),
        *ops.LSTMBlockCell(x=x[1], forget_bias=0.5, **state),
        *ops.GRUBlockCell(x=x[1], h_prev=h, **gru),
    ]


def sparse_products(x):
    a = tf.SparseTensor([[0, 1], [0, 3], [2, 3]], x[1:, 0], [3, 4])
    return tf.sparse.sparse_dense_matmul(a, x), tf.sparse.sparse_dense_matmul(a, tf.transpose(x[:3]), True, True)


def reshaping_loop(x):
    """Its sizes come back after each trip, but only through arithmetic."""

    def step(i, x):
        size = tf.shape(x)
        h = tf.nn.avg_pool2d(tf.nn.conv2d(x, constant(3, 3, 2, 2), 1, "SAME"), 2, 2, "SAME")
        h = tf.reshape(tf.image.resize(h, size[1:3]), [size[0], -1, 2])
        h = tf.concat([h[:, 1:], h[:, :1] * 0.5], 1)
        return i + 1, tf.reshape(h, [size[0], -1, size[2], 2])

    return tf.while_loop(lambda i, _: i < 2, step, [0, x])[1]


def detection_head(x):
    size = tf.shape(x)
    grid = tf.cast(tf.stack(tf.meshgrid(tf.range(size[2]), tf.range(size[1])), -1), tf.float32)
    offsets, extents, scores = tf.split(x, [2, 2, 3], -1)
    centres, halves = (tf.sigmoid(offsets) + grid) / 16, tf.exp(extents) * 0.1
    boxes = tf.reshape(tf.concat([centres - halves, centres + halves], -1), [size[0], -1, 1, 4])
    scores = tf.reshape(tf.sigmoid(scores), [size[0], -1, 3])
    return tuple(tf.image.combined_non_max_suppression(boxes, scores, 4, 6, 0.4, 0.3))


def masked_bidirectional(tokens):
    x = layers.Embedding(4, 5, mask_zero=True)(tokens % 4)
    return layers.Bidirectional(layers.GRU(3))(layers.Bidirectional(layers.LSTM(4, return_sequences=True))(x))


def given_state(x, h, c):
    """Three inputs' batches have to be found equal."""
    rows = layers.LSTM(4, return_sequences=True)(x, initial_state=[h, c])
    return layers.GroupQueryAttention(2, 2, 1)(rows, rows, use_causal_mask=True)


def categories(tokens):
    return [layers.CategoryEncoding(100, mode)(tokens) for mode in ("multi_hot", "count")]


def static_tables(zoo: Zoo) -> None:
    keys = np.random.permutation(120)[:60] - 10
    fill = tf.lookup.KeyValueTensorInitializer
    floats = tf.lookup.StaticHashTable(fill(keys, np.random.randn(60).astype("f4")), -1.5)
    many = np.arange(80, -3000, -2, "i4")
    ints = tf.lookup.StaticHashTable(fill(many, -many), 7)

    def run(x):
        return {"floats": floats[tf.cast(x, tf.int64)], "rows": tf.map_fn(ints.lookup, x), "one": ints[x[0, 0]]}

    zoo.module(run, Spec([None, None], tf.int32), tracked=[floats, ints])


def embedded_ids(ids):
    return layers.Embedding(30, 2)(layers.IntegerLookup(vocabulary=list(range(59, 2, -2)))(ids))


def long_search(x):
    rows = np.sort(np.random.randint(3, 90, (2, 1500), "i4"))
    return [tf.searchsorted(rows, x, side) for side in ("left", "right")]


MODELS = {
    "long_search": function(long_search, Spec([2, None], tf.int32)),
    "static_tables": static_tables,
    "embedded_ids": network(embedded_ids, Spec([None, 3], tf.int64)),
    "whole_steps": function(whole_steps, Spec([None, 50], tf.int32)),
    "pixel_edges": function(pixel_edges, Spec([1, None, None, 1], tf.int32)),
    "quantized": function(quantized, [None, 4]),
    "tf1_quantized_graph": tf1_quantized_graph,
    "fused_cells": function(fused_cells, [None, None, 3]),
    "sparse_products": function(sparse_products, [4, None]),
    "reshaping_loop": function(reshaping_loop, [None, None, None, 2]),
    "detection_head": function(detection_head, [None, None, None, 7]),
    "masked_bidirectional": network(masked_bidirectional, Spec([None, None], tf.int32)),
    "given_state": network(given_state, [None, None, 3], [None, 4], [None, 4]),
    "categories": network(categories, Spec([None, 3], tf.int32)),
}
