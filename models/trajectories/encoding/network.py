"""The autoencoder's weights, and its encoder, which gives every stored latent vector."""

from dataclasses import dataclass

import numpy as np

from diatlas.models.analysis import Array, State
from diatlas.models.trajectories.encoding.lstm import LstmPass
from diatlas.models.trajectories.series import followed_steps

LAYERS = 2
DIRECTIONS = ("forward", "backward")
PATIENTS_A_PASS = 128  # whose gates stay in the processor's cache


@dataclass(frozen=True)
class Architecture:
    channels: int
    encoder_units: int
    decoder_units: int
    """0 where the decoder has no weights."""
    latent_units: int

    def shapes(self) -> dict[str, tuple[int, int]]:
        """Each weight matrix's shape, with its bias as a last row. Gates are input, cell, forget, output."""
        shapes, width = {}, self.channels
        for layer in range(LAYERS):
            for direction in DIRECTIONS:
                shapes[f"{direction}{layer}"] = (width + self.encoder_units + 1, 4 * self.encoder_units)
            width = 2 * self.encoder_units
        shapes["latent"] = (LAYERS * width + 1, self.latent_units)
        if not self.decoder_units:
            return shapes
        width = self.latent_units
        for layer in range(LAYERS):
            shapes[f"decoder{layer}"] = (width + self.decoder_units + 1, 4 * self.decoder_units)
            width = self.decoder_units
        shapes["output"] = (width + self.latent_units + 1, self.channels)
        return shapes

    def initial(self, rng: np.random.Generator) -> Array:
        """Random starting weights, all in one vector."""
        matrices = []
        for name, (rows, columns) in self.shapes().items():
            matrix = rng.normal(0, (rows + columns) ** -0.5, (rows, columns))
            matrix[-1] = 0
            if name not in ("latent", "output"):
                matrix[-1, columns // 2 : 3 * columns // 4] = 1  # start by remembering
            matrices.append(matrix.ravel())
        return np.concatenate(matrices, dtype=np.float32)

    def unpack(self, vector: Array) -> State:
        shapes = self.shapes()
        parts = np.split(vector, np.cumsum([rows * columns for rows, columns in shapes.values()])[:-1])
        return {
            f"{name}_": part.reshape(shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)
        }


class EncoderPass:
    """Encodes a batch `series[patient, step, channel]` as `latent`, and can then give the gradient."""

    def __init__(self, weights: State, series: Array, lengths: Array) -> None:
        outputs, sums = series[:, : lengths.max()].transpose(1, 2, 0), []
        self._top, self._layers, followed = weights["latent_"], [], followed_steps(lengths, len(outputs)).T
        for layer in range(LAYERS):
            forward = LstmPass(weights[f"forward{layer}_"], outputs, followed)
            backward = LstmPass(weights[f"backward{layer}_"], outputs[::-1], followed[::-1])
            outputs = np.concatenate([forward.outputs, backward.outputs[::-1]], axis=1)
            self._layers.append((forward, backward))
            sums.append(outputs.sum(axis=0))
        self._steps, self._means = len(outputs), np.vstack(sums) / lengths.astype(np.float32)
        self.latent: Array = self._means.T @ self._top[:-1] + self._top[-1]

    def gradient(self, by_latent: Array) -> Array:
        """From a loss's gradient in `latent`, that in the weights, as one vector. No step may be padding."""
        parts = [np.vstack([self._means @ by_latent, by_latent.sum(axis=0)])]
        by_sums = (self._top[:-1] @ by_latent.T / self._steps).reshape(LAYERS, -1, len(by_latent))
        by_inputs = np.zeros((self._steps, 1, 1), np.float32)
        for (forward, backward), by_sum in zip(self._layers[::-1], by_sums[::-1], strict=True):
            by_outputs, units = by_inputs + by_sum, len(by_sum) // 2
            by_forward, ahead = forward.gradient(by_outputs[:, :units])
            by_backward, behind = backward.gradient(by_outputs[::-1, units:])
            parts, by_inputs = [by_forward, by_backward, *parts], ahead + behind[::-1]
        return np.concatenate([each.ravel() for each in parts])


def encode(weights: State, series: Array, lengths: Array) -> Array:
    passes = [slice(start, start + PATIENTS_A_PASS) for start in range(0, len(series), PATIENTS_A_PASS)]
    return np.concatenate([EncoderPass(weights, series[rows], lengths[rows]).latent for rows in passes])
