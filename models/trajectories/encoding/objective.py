"""The published K-AE's loss and its gradient: the only module that imports TensorFlow."""

import os
from contextlib import suppress
from functools import cache
from typing import Any

from diatlas.models.trajectories.encoding.network import LAYERS, Architecture

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import tensorflow as tf

# One thread an operation gives the same sums on any number of cores; whole networks run side by side instead.
with suppress(RuntimeError):  # the caller has already started TensorFlow
    tf.config.threading.set_intra_op_parallelism_threads(1)

Tensor = Any
Weights = dict[str, Tensor]


def _lstm(weights: Tensor, inputs: Tensor) -> Tensor:
    """Runs one LSTM layer as a single fused operation, which spares tracing and dispatching every step."""
    units = weights.shape[1] // 4
    rest, unused = tf.zeros((tf.shape(inputs)[1], units)), tf.zeros(units)
    # Not BlockLSTMV2: TensorFlow gives it this operation's gradient, whose gates are in another order.
    return tf.raw_ops.BlockLSTM(
        seq_len_max=tf.cast(tf.shape(inputs)[0], tf.int64),
        x=inputs,
        cs_prev=rest,
        h_prev=rest,
        w=weights[:-1],
        b=weights[-1],
        wci=unused,
        wcf=unused,
        wco=unused,
        forget_bias=0,
        cell_clip=-1,
    ).h


def _dense(weights: Tensor, inputs: Tensor) -> Tensor:
    return tf.tensordot(inputs, weights[:-1], 1) + weights[-1]


def _shares(lengths: Tensor, steps: Tensor) -> Tensor:
    """Weights that average over each patient's own steps, as `[step, patient, 1]`."""
    return tf.transpose(tf.sequence_mask(lengths, steps, tf.float32) / tf.cast(lengths[:, None], tf.float32))[
        ..., None
    ]


def encode(weights: Weights, series: Tensor, lengths: Tensor) -> Tensor:
    """Encodes `series[step, patient, channel]` as latent vectors."""

    def reverse(values: Tensor) -> Tensor:
        return tf.reverse_sequence(values, lengths, seq_axis=0, batch_axis=1)

    shares, summaries = _shares(lengths, tf.shape(series)[0]), []
    for layer in range(LAYERS):
        backward = reverse(_lstm(weights[f"backward{layer}"], reverse(series)))
        series = tf.concat([_lstm(weights[f"forward{layer}"], series), backward], axis=2)
        summaries.append(tf.reduce_sum(series * shares, axis=0))
    return _dense(weights["latent"], tf.concat(summaries, axis=1))


def _decode(weights: Weights, latent: Tensor, steps: Tensor) -> Tensor:
    outputs = repeated = tf.tile(latent[None], [steps, 1, 1])
    for layer in range(LAYERS):
        outputs = _lstm(weights[f"decoder{layer}"], outputs)
    return _dense(weights["output"], tf.concat([outputs, repeated], axis=2))


def _misalignment(latent: Tensor, kernel: Tensor) -> Tensor:
    products = tf.matmul(latent, latent, transpose_b=True)
    gap = tf.math.l2_normalize(products) - tf.math.l2_normalize(kernel)
    return tf.sqrt(tf.reduce_sum(tf.square(gap)) + 1e-12)


@cache
def published_loss(architecture: Architecture) -> Any:
    """A graph of the paper's Equation 1 and its gradient. It holds no state, so threads can share it."""
    shapes = architecture.shapes()

    def graph(vector: Tensor, series: Tensor, lengths: Tensor, kernel: Tensor, weight: Tensor) -> Tensor:
        series = tf.transpose(series, [1, 0, 2])
        with tf.GradientTape() as tape:
            tape.watch(vector)
            parts = tf.split(vector, [rows * columns for rows, columns in shapes.values()])
            weights = {name: tf.reshape(part, shapes[name]) for name, part in zip(shapes, parts, strict=True)}
            steps, latent = tf.shape(series)[0], encode(weights, series, lengths)
            errors = tf.square(_decode(weights, latent, steps) - series) * _shares(lengths, steps)
            loss = tf.reduce_mean(tf.reduce_sum(errors, axis=0)) + weight * _misalignment(latent, kernel)
        return loss, tape.gradient(loss, vector)

    return tf.function(graph, autograph=False).get_concrete_function(
        tf.TensorSpec([None]),
        tf.TensorSpec([None, None, architecture.channels]),
        tf.TensorSpec([None], tf.int32),
        tf.TensorSpec([None, None]),
        tf.TensorSpec([]),
    )
