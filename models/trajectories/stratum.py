"""Clusters one set of patients (everyone, or one sex), and tests the clusters."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np
from sklearn.metrics import adjusted_rand_score

from models.analysis import Array, State
from models.clustering.algorithms import ALGORITHMS, Partitions
from models.clustering.separation import gaps
from models.clustering.trust import bootstrap_jaccard, bootstrap_rows
from models.estimator import nest
from models.trajectories.autoencoder import Autoencoder
from models.trajectories.imputation import Imputer
from models.trajectories.null import simulate_null
from models.trajectories.series import Series
from models.trajectories.settings import TrajectorySettings
from models.trajectories.short_series import long_enough, place_short_series
from models.trajectories.training import Report

MOST_TESTED = 4_000
NULL_COHORTS = 3


@dataclass(frozen=True)
class Stratum:
    name: str
    rows: Array
    """Among the eligible patients."""
    series: Series
    completed: Array
    imputer: Imputer
    discrete: tuple[bool, ...]
    settings: TrajectorySettings
    max_k: int

    def using(self, **changes: object) -> "Stratum":
        return replace(self, settings=self.settings.model_copy(update=changes))

    @property
    def forming(self) -> Array:
        """The patients who form the clusters. As published, that is everyone."""
        return (
            np.arange(len(self.rows))
            if self.settings.method == "published"
            else long_enough(self.series.lengths)
        )

    def embed(self, report: Report) -> tuple[Autoencoder, Array]:
        autoencoder = Autoencoder(self.settings, self.discrete).fit(self.series, self.completed, report)
        return autoencoder, autoencoder.transform(self.series, self.completed)

    def partition(self, autoencoder: Autoencoder, latent: Array) -> Partitions:
        algorithm = self.settings.algorithm
        points = autoencoder.space(latent) if algorithm == "mixture" else latent
        return ALGORITHMS[algorithm](points, self.max_k, self.settings.seed)

    def label(self, autoencoder: Autoencoder, latent: Array) -> tuple[Partitions, dict[int, Array], State]:
        """Everyone's cluster and confidence, by k."""

        def embed(series: Series) -> Array:
            return autoencoder.space(autoencoder.transform(series, self.imputer.transform(series)))

        partitions = self.partition(autoencoder, latent[self.forming])
        return place_short_series(self.series, autoencoder.space(latent), self.forming, partitions, embed)


@dataclass(frozen=True)
class Clustering:
    """Dictionaries are by k."""

    latent: Array
    space: Array
    labels: Partitions
    confidence: dict[int, Array]
    gaps: dict[int, Array]
    """Per cluster."""
    separation: dict[int, float]
    null: dict[int, Array]
    """The separation in each simulated cohort."""
    jaccard: dict[int, Array]
    """Per cluster."""
    agreement: dict[int, float]
    state: State


def _separation(space: Array, partitions: Partitions) -> tuple[dict[int, Array], dict[int, float]]:
    """Each cluster's gap, and their mean over patients."""
    found = {k: gaps(space, labels, k, 1.0) for k, labels in partitions.items()}
    return found, {k: float(found[k][labels].mean()) for k, labels in partitions.items()}


def _null(stratum: Stratum, size: int, report: Report, tick: Callable[[], None]) -> dict[int, Array]:
    """One encoder learns a pool of simulated patients; cohorts of the real size are drawn from the pool."""
    seed = stratum.settings.seed
    rng = np.random.default_rng(seed)
    real = stratum.series[rng.permutation(stratum.forming)[: 3 * MOST_TESTED]]
    series = simulate_null(real, stratum.discrete, NULL_COHORTS * size, seed)
    simulated = replace(stratum, series=series, completed=stratum.imputer.transform(series))
    autoencoder, latent = simulated.embed(report)
    found = []
    for _ in range(stratum.settings.resamples):
        cohort = latent[rng.choice(len(latent), size, replace=False)]
        found.append(_separation(autoencoder.space(cohort), stratum.partition(autoencoder, cohort))[1])
        tick()
    return {k: np.array([separation[k] for separation in found]) for k in found[0]}


def cluster_stratum(stratum: Stratum, pool: Executor, report: Report, tick: Callable[[], None]) -> Clustering:
    """`report` follows the encoder that is kept. `tick` marks each resample, and each check of the others."""
    settings, forming = stratum.settings, stratum.forming
    tested = np.random.default_rng(settings.seed).permutation(forming)[:MOST_TESTED]

    def independent() -> Partitions:
        twin = stratum.using(seed=settings.seed + 1)
        autoencoder, latent = twin.embed(lambda point: tick())
        return twin.partition(autoencoder, latent[forming])

    null = pool.submit(_null, stratum, len(tested), lambda point: tick(), tick)
    twin = pool.submit(independent)
    autoencoder, latent = stratum.embed(report)
    labels, confidence, discriminants = stratum.label(autoencoder, latent)
    space, own = autoencoder.space(latent), {k: labels[k][tested] for k in labels}

    def recluster(rows: Array) -> Partitions:
        tick()
        return stratum.partition(autoencoder, latent[tested[rows]])

    jaccard = bootstrap_jaccard(
        own, recluster, bootstrap_rows(len(tested), settings.resamples, settings.seed)
    )
    return Clustering(
        latent,
        space,
        labels,
        confidence,
        *_separation(space[tested], own),
        null=null.result(),
        jaccard={k: found.mean(axis=1) for k, found in jaccard.items()},
        agreement={k: adjusted_rand_score(labels[k][forming], other) for k, other in twin.result().items()},
        state=nest({"autoencoder": autoencoder.state(), "clusters": discriminants}),
    )
