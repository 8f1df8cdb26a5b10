"""The autoencoder as published: from series to latent vectors, and the space clustered."""

from typing import Self

import numpy as np

from diatlas.models.analysis import Array, State
from diatlas.models.clustering.space import Space, SpaceLayout
from diatlas.models.clustering.standouts import Standouts
from diatlas.models.estimator import Estimator, nest, unnest
from diatlas.models.trajectories.encoding.course_encoder import MOST_TRAINING_PATIENTS
from diatlas.models.trajectories.encoding.inputs import PublishedInputs
from diatlas.models.trajectories.encoding.kernel import SubsetKernel
from diatlas.models.trajectories.encoding.network import Architecture, encode
from diatlas.models.trajectories.encoding.states import FlagStates
from diatlas.models.trajectories.encoding.training import Report, Watch, held_out_split, train
from diatlas.models.trajectories.series import TimeSeries
from diatlas.models.trajectories.settings import TrajectorySettings

BATCH, VALIDATION_BATCHES, RATE = 64, 3, 0.01
SPACE_PATIENTS = 2_000
# The space discounts this share of a latent unit's variance, as the network's own noise, and this multiple
# of the variance of its curvature. Directions that vary by less than LEAST_VARIANCE of that are dropped.
NOISE_SHARE, CURVATURE_WEIGHT, LEAST_VARIANCE = 0.07, 10, 0.1


class Autoencoder(Estimator):
    reads_imputed = True

    def __init__(
        self, settings: TrajectorySettings, discrete: tuple[bool, ...] = (), conditions: int = 0
    ) -> None:
        self.settings = settings
        self.discrete = discrete
        self.conditions = conditions

    def fit(
        self,
        series: TimeSeries,
        completed: Array,
        report: Report = lambda point: None,
        watch: Watch | None = None,
    ) -> Self:
        rng = np.random.default_rng(self.settings.seed)
        sample = rng.permutation(len(series))[:MOST_TRAINING_PATIENTS]
        series, completed = series[sample], completed[sample]
        inputs, states = PublishedInputs().fit(series, completed), FlagStates(self.discrete).fit(series)
        channels = inputs.transform(series, completed)
        self.restore(nest({"inputs": inputs.state(), "states": states.state()}))
        weights = self._train(channels, series.lengths, inputs.variable_, report, watch)
        self.restore(nest({"weights": weights}))
        self.continuous_ = np.isin(inputs.variable_, np.flatnonzero(~np.array(self.discrete)))
        self._fit_space(channels[:SPACE_PATIENTS] * self.continuous_, series.lengths[:SPACE_PATIENTS], rng)
        return self

    def draft(self, series: TimeSeries, completed: Array, weights: State) -> Array:
        """The latent vectors during `fit`, from the weights so far."""
        return encode(weights, self._channels(series, completed), series.lengths)

    def keep(self, view: Array) -> None:
        """Does nothing: no coordinate is optional."""

    def fit_latent(self, space: Space, found: Standouts) -> None:
        """Does nothing: the latent vectors are the network's own."""

    @property
    def layout(self) -> SpaceLayout:
        count = self.projection_.shape[1]
        return SpaceLayout(np.arange(count), np.ones(count), self._states().conditions(self.conditions))

    def space(self, series: TimeSeries, completed: Array, rng: np.random.Generator | None = None) -> Space:
        """The points that are tested for groups: latent vectors encoded without the flags, beside those."""
        latent = self._encode(self._channels(series, completed) * self.continuous_, series.lengths)
        coordinates = ((latent - self.centre_) @ self.projection_).astype(np.float32)
        return Space(coordinates, self._states().transform(series))

    def latent(self, series: TimeSeries, completed: Array, space: Space) -> Array:
        return self._encode(self._channels(series, completed), series.lengths)

    def _train(
        self, channels: Array, lengths: Array, variable: Array, report: Report, watch: Watch | None
    ) -> State:
        from diatlas.models.trajectories.encoding.objective import published_loss

        settings, network = self.settings, self.settings.network
        rng = np.random.default_rng(settings.seed)
        kernel = SubsetKernel(settings.subsets, seed=settings.seed).fit(channels, lengths, variable)
        sizes = Architecture(
            channels.shape[2], network.encoder_units, network.decoder_units, network.latent_units
        )

        def batch(rows: Array) -> tuple[Array, Array, Array, np.float32]:
            series, own = channels[rows], lengths[rows].astype(np.int32)
            return series, own, kernel.block(series, own), np.float32(network.kernel_weight)

        held_out, rest = held_out_split(len(channels), VALIDATION_BATCHES * BATCH, rng)
        return train(
            published_loss(sizes),
            sizes,
            lambda: batch(rng.choice(rest, min(BATCH, len(rest)), False)),
            [batch(rows) for rows in np.array_split(held_out, -(-len(held_out) // BATCH))],
            rate=RATE,
            steps=settings.training_steps,
            rng=rng,
            report=report,
            watch=watch,
        )

    def _states(self) -> FlagStates:
        return FlagStates(self.discrete).restore(unnest(self.state(), "states"))

    def _channels(self, series: TimeSeries, completed: Array) -> Array:
        return PublishedInputs().restore(unnest(self.state(), "inputs")).transform(series, completed)

    def _encode(self, channels: Array, lengths: Array) -> Array:
        return encode(unnest(self.state(), "weights"), channels, lengths)

    def _fit_space(self, channels: Array, lengths: Array, rng: np.random.Generator) -> None:
        """Learns a projection that discounts the directions in which the encoder is nonlinear.

        Those are skewed even where patients are not. They show as the distance between the encoding of two
        patients' mean and the mean of their encodings.
        """
        latent = self._encode(channels, lengths)
        self.centre_ = latent.mean(axis=0)
        first = np.lexsort((rng.random(len(lengths)), lengths))
        second = np.roll(first, 1)
        halfway = self._encode((channels[first] + channels[second]) / 2, lengths[first])
        curvature = halfway - (latent[first] + latent[second]) / 2
        noise = NOISE_SHARE * max(latent.var(axis=0).mean(), 1e-4) * np.eye(latent.shape[1])
        variances, axes = np.linalg.eigh(CURVATURE_WEIGHT * np.cov(curvature.T) + noise)
        whitening = axes / np.sqrt(variances)
        spreads, leading = np.linalg.eigh(np.cov((latent @ whitening).T))
        kept = max((spreads > LEAST_VARIANCE).sum(), 2)
        self.projection_ = whitening @ leading[:, ::-1][:, :kept]
