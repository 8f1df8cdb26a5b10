"""One set of patients that is clustered by itself: everyone, or one sex."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from diatlas.models.analysis import Array, State
from diatlas.models.clustering.algorithms import ALGORITHMS
from diatlas.models.clustering.discriminant import Discriminant
from diatlas.models.clustering.path import cluster_path
from diatlas.models.clustering.space import Partitions, Space
from diatlas.models.clustering.standouts import Standouts, find_standouts
from diatlas.models.trajectories.encoding.encoders import Encoder, in_space, latent_vectors, new_encoder
from diatlas.models.trajectories.encoding.training import Report
from diatlas.models.trajectories.imputation import Imputer
from diatlas.models.trajectories.series import TimeSeries
from diatlas.models.trajectories.settings import TrajectorySettings
from diatlas.models.trajectories.short_series import forming_rows, place_short_series

MOST_SEARCHED = 5_000


@dataclass(frozen=True)
class Embedding:
    encoder: Encoder
    latent: Array
    space: Space
    drawn: Space
    """The points of the stratum's `searched` patients, with what they lack drawn at random."""
    found: Standouts
    """The groups among those."""


@dataclass(frozen=True)
class Stratum:
    name: str
    rows: Array
    """The stratum's positions among the eligible patients, in a random order that their ids do not affect."""
    series: TimeSeries
    completed: Array
    imputer: Imputer
    discrete: tuple[bool, ...]
    conditions: int
    """How many of the flags, from the first, are conditions."""
    settings: TrajectorySettings
    max_k: int

    def using(self, **changes: object) -> "Stratum":
        return replace(self, settings=self.settings.model_copy(update=changes))

    def among(self, rows: Array) -> "Stratum":
        return replace(self, rows=self.rows[rows], series=self.series[rows], completed=self.completed[rows])

    @property
    def forming(self) -> Array:
        return forming_rows(self.series.lengths, self.settings.method)

    @property
    def searched(self) -> Array:
        """The rows in which groups are sought, and tested."""
        return self.forming[:MOST_SEARCHED]

    def fit_encoder(self, report: Report, watch: Callable[[Encoder, State], None] | None = None) -> Encoder:
        """`watch` receives the unfinished encoder, and its weights at each check."""
        encoder = new_encoder(self.settings, self.discrete, self.conditions)
        return encoder.fit(self.series, self.completed, report, partial(watch, encoder) if watch else None)

    def space_of(self, encoder: Encoder, series: TimeSeries, rng: np.random.Generator | None = None) -> Space:
        """The points of other series, such as simulated or shortened ones."""
        return encoder.space(
            series, self.imputer.transform(series) if encoder.reads_imputed else series.values, rng
        )

    def embed(self, encoder: Encoder, needed: float = 1.0) -> Embedding:
        """Encodes everyone, and finds the groups that have more evidence than `needed`."""
        rows, seed = self.searched, self.settings.seed
        drawn = encoder.space(self.series[rows], self.completed[rows], np.random.default_rng(seed))
        found = find_standouts(drawn, encoder.layout, needed, self.max_k, seed)
        encoder.keep(found.view)
        space = in_space(encoder, self.series, self.completed)
        encoder.fit_latent(space[rows], found)
        return Embedding(
            encoder, latent_vectors(encoder, self.series, self.completed, space), space, drawn, found
        )

    def partition(self, embedding: Embedding) -> Partitions:
        """Clusters the forming patients for every k, as labels or as probabilities `[cluster, point]`."""
        settings, forming = self.settings, self.forming
        if settings.algorithm != "mixture":
            return ALGORITHMS[settings.algorithm](embedding.latent[forming], self.max_k, settings.seed)
        path = cluster_path(
            embedding.drawn, embedding.encoder.layout, embedding.found, self.max_k, settings.seed
        )
        if len(forming) <= MOST_SEARCHED:
            return path
        searched, everyone = embedding.space[self.searched], embedding.space[forming]
        return {
            k: Discriminant(k).fit(searched, members).predict_proba(everyone).T for k, members in path.items()
        }

    def label(self, embedding: Embedding) -> tuple[Partitions, dict[int, Array], State]:
        """Everyone's cluster and confidence by k, and the discriminants that place further patients."""
        return place_short_series(
            self.series,
            embedding.space,
            self.forming,
            self.partition(embedding),
            lambda series: self.space_of(embedding.encoder, series),
            keep_shares=self.settings.algorithm != "mixture" or embedding.found.main_body() is None,
        )
