"""The kernelized autoencoder as one fitted step: from series to latent vectors, and on to the space clustered."""

from typing import Self

import numpy as np

from models.analysis import Array
from models.estimator import Estimator, nest, unnest
from models.trajectories.inputs import PublishedInputs, ReliabilityInputs
from models.trajectories.kernel import SubsetKernel
from models.trajectories.network import encode
from models.trajectories.series import Series
from models.trajectories.settings import TrajectorySettings
from models.trajectories.training import Report, train

MOST_TRAINING_PATIENTS = 30_000
BLUR_PATIENTS = 2_000
# At tslearn's bandwidth most pairs look equally unlike, and aligning to that bends the latent space.
KERNEL_WIDTH = 3.0
# Differences under this share of a latent unit's variance are the network's own ripples.
RIPPLE = 0.07
BEND = 10
PATIENTS_A_DIMENSION = 20


class Autoencoder(Estimator):
    def __init__(
        self, settings: TrajectorySettings = TrajectorySettings(), discrete: tuple[bool, ...] = ()
    ) -> None:  # noqa: B008
        self.settings = settings
        self.discrete = discrete

    def fit(self, series: Series, completed: Array, report: Report = lambda point: None) -> Self:
        settings, published = self.settings, self.settings.method == "published"
        rng = np.random.default_rng(settings.seed)
        sample = rng.permutation(len(series))[:MOST_TRAINING_PATIENTS]
        series, completed = series[sample], completed[sample]
        inputs = self._inputs().fit(series, completed)
        channels = inputs.transform(series, completed)
        kernel = SubsetKernel(settings.subsets, width=1 if published else KERNEL_WIDTH, seed=settings.seed)
        weights = train(
            channels,
            series.lengths,
            kernel.fit(channels, series.lengths, inputs.variable_),
            network=settings.network,
            centred=not published,
            steps=settings.training_steps,
            seed=settings.seed,
            report=report,
        )
        vars(self).update(
            nest({"inputs": inputs.state(), "weights": {f"{n}_": w for n, w in weights.items()}})
        )
        self._fit_space(channels[:BLUR_PATIENTS], series.lengths[:BLUR_PATIENTS], inputs.blur_, rng)
        return self

    def transform(self, series: Series, completed: Array) -> Array:
        inputs = self._inputs().restore(unnest(self.state(), "inputs"))
        return self._encode(inputs.transform(series, completed), series.lengths)

    def space(self, latent: Array) -> Array:
        """The latent space's leading directions, in units of what is too fine or too coarse to cluster on."""
        return np.asarray((latent - self.centre_) @ self.projection_, np.float32)

    def _inputs(self) -> ReliabilityInputs | PublishedInputs:
        return PublishedInputs() if self.settings.method == "published" else ReliabilityInputs(self.discrete)

    def _encode(self, channels: Array, lengths: Array) -> Array:
        weights = {name.removesuffix("_"): matrix for name, matrix in unnest(self.state(), "weights").items()}
        return encode(weights, channels, lengths)

    def _fit_space(self, channels: Array, lengths: Array, blur: Array, rng: np.random.Generator) -> None:
        """Blurs the flags, in level and in timing, and watches how far that moves patients."""
        latent = self._encode(channels, lengths)
        self.centre_ = latent.mean(axis=0)
        rows = np.arange(BLUR_PATIENTS) % len(channels)
        walk = rng.normal(size=channels[rows].shape).cumsum(axis=1) * (2 / channels.shape[1]) ** 0.5
        noise = (walk - walk.mean(axis=1, keepdims=True) + rng.normal(size=walk[:, :1].shape)) * blur
        nudge = 0.3  # small enough for the network to answer in proportion
        moves = (
            self._encode((channels[rows] + nudge * noise).astype(np.float32), lengths[rows]) - latent[rows]
        ) / nudge
        ripple = RIPPLE * max(latent.var(axis=0).mean(), 1e-12) * np.eye(latent.shape[1])
        partner = rng.permutation(rows)
        both = lengths[rows] == lengths[partner]
        a, b = rows[both], partner[both]
        bends = self._encode((channels[a] + channels[b]) / 2, lengths[a]) - (latent[a] + latent[b]) / 2
        variances, axes = np.linalg.eigh(moves.T @ moves / len(moves) + BEND * np.cov(bends.T) + ripple)
        whitening = axes / np.sqrt(variances)
        leading = np.linalg.eigh(np.cov((latent @ whitening).T))[1][:, ::-1]
        self.projection_ = whitening @ leading[:, : max(len(latent) // PATIENTS_A_DIMENSION, 2)]
