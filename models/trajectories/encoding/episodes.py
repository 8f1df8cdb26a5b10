"""The default kernelized autoencoder, which learns the size of a passing change, whenever it comes.

Levels, slopes and bends have exact estimates. A rise that comes back has none, because its time is unknown
and one wild result can pass for it. So the encoder is trained to denoise: episodes of random size, time and
length are added to the cohort's own series, with their real noise and gaps. The decoder is told when each one
was, and the alignment kernel discounts timing, so the code holds only its size.
"""

from functools import partial
from typing import Self

import numpy as np

from diatlas.models.analysis import Array, State
from diatlas.models.estimator import Estimator, nest, unnest
from diatlas.models.trajectories.encoding.kernel import gak_matrix
from diatlas.models.trajectories.encoding.network import Architecture, EncoderPass, encode
from diatlas.models.trajectories.encoding.training import Report, Watch, held_out_split, train
from diatlas.models.trajectories.settings import TrajectorySettings

BATCH, ALIGNED = 128, 32
VALIDATION_BATCHES = 6
RATE = 0.02
SIZE = 4.0
"""The SD of the changes that are added, in SDs of the residuals."""
WIDTHS = (0.06, 0.16)  # as shares of the window
LASTING_SHARE = 0.3  # of the series also get a change that lasts, which the encoder must not report
BANDWIDTH = 3.0
CODE_SCALE = 4.0  # a mean over steps is small, and its weights would take long to grow
MOST_REFERENCES = 5_000
# In SDs of the real series' codes. Larger codes are drawn in, which gathers episodes of different sizes.
LINEAR_RANGE = 3.0


def _channels(residuals: Array) -> Array:
    """Each series about its own mean, with wild values drawn in, and whether each step was measured."""
    measured, values = np.isfinite(residuals), np.nan_to_num(residuals)
    mean = values.sum(axis=1, keepdims=True) / np.maximum(measured.sum(axis=1, keepdims=True), 1)
    return np.stack([2 * np.arcsinh((values - mean) * measured / SIZE), measured - 0.5], axis=2, dtype="f4")


def _batch(residuals: Array, rng: np.random.Generator) -> tuple[Array, Array, Array, Array]:
    """Series with episodes added, those episodes, their shapes at size 1, and the kernel among the first."""
    count, steps = residuals.shape
    time = (np.arange(steps) + 0.5) / steps
    passing, lasting = (time - rng.uniform(0.08, 0.92, (2, count, 1))) / rng.uniform(*WIDTHS, (2, count, 1))
    shape = np.exp(-0.5 * passing**2)
    episode = rng.normal(size=(count, 1)) * shape
    change = rng.normal(size=(count, 1)) * (rng.random((count, 1)) < LASTING_SHARE) * np.tanh(lasting) / 2
    kernel = gak_matrix(episode[:ALIGNED, :, None], np.full(len(episode[:ALIGNED]), steps), BANDWIDTH)
    return _channels(residuals + SIZE * (episode + change)), episode.astype("f4"), shape.astype("f4"), kernel


def episode_loss(
    architecture: Architecture,
    vector: Array,
    series: Array,
    episodes: Array,
    shapes: Array,
    kernel: Array,
    weight: np.float32,
) -> tuple[np.float32, Array]:
    """The paper's two terms and their gradient. The decoder scales an episode's known shape by the code.

    This network is so small that TensorFlow would take longer to load than it takes to train.
    """
    encoded = EncoderPass(architecture.unpack(vector), series, np.full(len(series), series.shape[1]))
    code, energy = CODE_SCALE * encoded.latent[:, 0], np.vdot(shapes, shapes)
    errors = code[:, None] * shapes - episodes
    by_code = 2 * (errors * shapes).sum(axis=1) / energy
    # Centred, because a signed code's products are negative where the kernel's are only small.
    kernel = kernel - kernel.mean(axis=0)
    kernel -= kernel.mean(axis=1, keepdims=True)
    aligned = code[: len(kernel)] - code[: len(kernel)].mean()
    pull, size = kernel @ aligned / max(np.linalg.norm(kernel), 1e-6), max(aligned @ aligned, 1e-6)
    cosine = aligned @ pull / size
    misalignment = np.sqrt(max(2 - 2 * cosine, np.float32(1e-6)))
    by_code[: len(kernel)] -= 2 * weight * (pull - cosine * aligned) / (size * misalignment)
    loss = np.vdot(errors, errors) / energy + weight * misalignment
    return loss, encoded.gradient(CODE_SCALE * by_code[:, None])


class EpisodeEncoder(Estimator):
    """Scores `residuals[series, step]`, standardised and NaN where unmeasured, from any variable."""

    def __init__(self, settings: TrajectorySettings) -> None:
        self.settings = settings

    def fit(self, residuals: Array, report: Report = lambda point: None, watch: Watch | None = None) -> Self:
        network, rng = self.settings.network, np.random.default_rng(self.settings.seed)
        architecture = Architecture(2, max(network.encoder_units // 2, 2), 0, 1)
        graph, weight = partial(episode_loss, architecture), np.float32(network.kernel_weight)
        held_out, rest = held_out_split(len(residuals), VALIDATION_BATCHES * BATCH, rng)

        def batch(rows: Array) -> tuple[Array | np.float32, ...]:
            return *_batch(residuals[rng.choice(rows, BATCH)], rng), weight

        weights = train(
            graph,
            architecture,
            lambda: batch(rest),
            [batch(held_out) for _ in range(VALIDATION_BATCHES)],
            rate=RATE,
            steps=self.settings.training_steps,
            rng=rng,
            report=report,
            watch=watch,
        )
        self.restore(nest({"weights": weights}))
        low, self.centre_, high = np.quantile(
            self._sizes(residuals[rest[:MOST_REFERENCES]]), [0.16, 0.5, 0.84]
        )
        self.range_ = LINEAR_RANGE * max((high - low) / 2, 1e-3)
        return self

    def drafted(self, weights: State) -> Self:
        """Takes the weights of a training under way. Its scores then have no particular centre or scale."""
        self.centre_, self.range_ = 0.0, SIZE
        return self.restore(nest({"weights": weights}))

    def transform(self, residuals: Array) -> Array:
        return np.asarray(np.arcsinh((self._sizes(residuals) - self.centre_) / self.range_))

    def _sizes(self, residuals: Array) -> Array:
        weights = unnest(self.state(), "weights")
        return encode(weights, _channels(residuals), np.full(len(residuals), residuals.shape[1]))[:, 0]
