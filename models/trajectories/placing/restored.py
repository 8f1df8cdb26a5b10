"""A stored fit, restored in NumPy alone: it places a series among the clusters, and says why."""

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, cast

import numpy as np
from scipy.special import logsumexp

from diatlas.models.analysis import Array
from diatlas.models.clustering.discriminant import Discriminant
from diatlas.models.clustering.space import Space
from diatlas.models.estimator import unnest
from diatlas.models.novelty import NoveltyDetector
from diatlas.models.recognition import KnownPatients
from diatlas.models.trajectories.encoding.encoders import stored_encoder
from diatlas.models.trajectories.grid import StepGrid
from diatlas.models.trajectories.imputation import Imputer
from diatlas.models.trajectories.placing.extent import Extent
from diatlas.models.trajectories.result import TrajectoryResult, memberships
from diatlas.models.trajectories.scaling import Scaler
from diatlas.models.trajectories.series import TimeSeries, measured_mean, recorded_series
from diatlas.models.trajectories.settings import TrajectorySettings
from diatlas.models.trajectories.short_series import forming_rows
from diatlas.records.tables import Records
from diatlas.records.vocabulary.terms import Vocabulary

MOST_REFERENCES, DONORS = 1_200, 32
MOST_FOR_BORDERS = 20_000


@dataclass(frozen=True)
class Placement:
    cluster: Array
    probabilities: Array
    """The probability that a full history would fall in each cluster, as `[patient, cluster]`."""
    space: Space
    latent: Array | None
    """The latent vectors, or None where they would treat what is unknown as absent."""


class RestoredModel:
    """A run's fitted steps, and its patients' recorded `series` in the order of `result.patients`.

    What it derives from all of those patients goes through `keep(function, *arguments)`, which may store it.
    """

    def __init__(
        self,
        result: TrajectoryResult,
        settings: TrajectorySettings,
        vocabulary: Vocabulary,
        keep: Callable[..., Any] = operator.call,
    ) -> None:
        self.result, self.settings, self._keep = result, settings, keep
        self.variables, self.conditions, self.drugs = result.modelled()
        self.discrete = tuple(vocabulary.variables[name].kind != "numeric" for name in self.variables)
        self.scaler = Scaler().restore(unnest(result.model, "scaler"))
        self.imputer = Imputer().restore(unnest(result.model, "imputer"))
        self.series: TimeSeries = keep(recorded_series, result)
        self.steps: int = self.series.values.shape[1]
        names = ["all"] if unnest(result.model, "all") else ["women", "men"]
        self.strata = [StratumModel(self, name, number) for number, name in enumerate(names)]

    def stratum(self, series: TimeSeries) -> Array:
        """Each patient's position in `strata`, or -1 where strata go by sex and theirs is unknown."""
        if len(self.strata) == 1:
            return np.zeros(len(series), int)
        return np.asarray(np.nan_to_num(1 - series.female, nan=-1), int)

    def batches(self, series: TimeSeries) -> Iterator[tuple["StratumModel", Array]]:
        """Splits the rows into batches of one stratum each. Those who are in none are left out."""
        stratum = self.stratum(series)
        for model in self.strata:
            for rows in series.batches():
                if len(own := rows[stratum[rows] == model.number]):
                    yield model, own

    def read_series(self, records: Records, rows: Array, zero: Array) -> TimeSeries:
        """The series of these rows of the records, from each one's time `zero`, laid out as the run's."""
        grid = StepGrid(records, rows, zero, self.settings, self.steps)
        return grid.series(grid.measurements(self.variables), self.conditions, self.drugs)

    def labels(self, k: int) -> Array:
        return self._memberships[k][0]

    @cached_property
    def _memberships(self) -> dict[int, tuple[Array, Array]]:
        return dict(self._keep(memberships, self.result))

    def level_and_spread(self, series: TimeSeries) -> Array:
        """Each variable's standardised mean and SD, for finding extremes that the encoder would clip."""
        scaled = self.scaler.transform(series)[:, :, ~np.array(self.discrete)]
        level = measured_mean(scaled)
        spread = np.sqrt(measured_mean((scaled - level[:, None]) ** 2))
        return np.column_stack([level, np.where(np.isfinite(scaled).sum(axis=1) > 1, spread, np.nan)])

    @cached_property
    def novelty(self) -> NoveltyDetector:
        return cast(NoveltyDetector, self._keep(self._find_usual))

    def _find_usual(self) -> NoveltyDetector:
        batches = [self.level_and_spread(self.series[rows]) for rows in self.series.batches()]
        return NoveltyDetector(np.concatenate(batches))

    @cached_property
    def steps_until_measured(self) -> Array:
        """How many measured steps each of the run's patients took to get each variable, or infinity."""
        return np.asarray(self._keep(self._count_steps))

    def _count_steps(self) -> Array:
        measured = np.isfinite(self.series.values)
        so_far = measured.any(axis=2).cumsum(axis=1, dtype=np.float32)
        return np.where(measured.any(axis=1), np.take_along_axis(so_far, measured.argmax(axis=1), 1), np.inf)

    @cached_property
    def known(self) -> KnownPatients:
        return cast(KnownPatients, self._keep(self._know))

    def _know(self) -> KnownPatients:
        return KnownPatients(self.series.values)

    @cached_property
    def known_by_first(self) -> KnownPatients:
        """The run's patients, told apart by the first variable alone."""
        return cast(KnownPatients, self._keep(self._know_by_first))

    def _know_by_first(self) -> KnownPatients:
        return KnownPatients(self.series.values[:, :, :1])


@dataclass(frozen=True)
class ExtentClassifier:
    """A discriminant fitted to the run's reference patients, cut down to one extent."""

    discriminant: Discriminant
    space: Space
    """The reference patients' points."""


class StratumModel:
    """One stratum's encoder and clusters. It takes series as they were recorded."""

    def __init__(self, restored: RestoredModel, name: str, number: int) -> None:
        self.restored, self.number, self.state = restored, number, unnest(restored.result.model, name)
        self.encoder = stored_encoder(
            self.state, restored.settings, restored.discrete, len(restored.conditions)
        )
        # A search may have chosen another algorithm than the settings name, and one for each sex.
        self.algorithm = restored.result.design.algorithm.split(" and ")[-number]
        self.classifier = lru_cache(64)(self._fit_classifier)
        self._borders = lru_cache(None)(self._find_borders)

    @cached_property
    def forming(self) -> Array:
        own = np.flatnonzero(self.restored.stratum(self.restored.series) == self.number)
        rows = self.state.get("rows", own)  # format 1 took them in the order of their ids
        return np.asarray(
            rows[forming_rows(self.restored.series.lengths[rows], self.restored.settings.method)]
        )

    @cached_property
    def shortest(self) -> int:
        """The least length among those who formed the clusters."""
        return int(self.restored.series.lengths[self.forming].min())

    @cached_property
    def references(self) -> Array:
        """The rows of the run's patients to whom classifiers are fitted: some of those followed longest."""
        lengths = self.restored.series.lengths[self.forming]
        rows = self.forming[lengths >= np.median(lengths)]
        return np.asarray(rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_REFERENCES), dtype=int)])

    def prepare(self, series: TimeSeries) -> tuple[TimeSeries, Array]:
        """Standardises series, and returns them with their imputed values if the encoder reads those."""
        scaled = replace(series, values=self.restored.scaler.transform(series))
        return scaled, self.restored.imputer.transform(
            scaled
        ) if self.encoder.reads_imputed else scaled.values

    def space(self, series: TimeSeries) -> Space:
        return self.encoder.space(*self.prepare(series))

    def embed(self, series: TimeSeries) -> tuple[Array, Space]:
        prepared = self.prepare(series)
        space = self.encoder.space(*prepared)
        return self.encoder.latent(*prepared, space), space

    def stored_discriminant(self, length: int, k: int) -> Discriminant | None:
        """The discriminant that placed the run's patients of this length, if there were any."""
        whole = length >= self.shortest
        state = unnest(self.state, f"clusters.k{k}" if whole else f"clusters.k{k}.length{length}")
        if "weights_" not in state:
            return None
        order = self.restored.result.model[f"order.k{k}"][self.number]
        own = ("weights_", "offsets_", "fair_offsets_")
        return Discriminant(k).restore({name: state.get(name, np.zeros(k))[..., order] for name in own})

    def rule(self, extent: Extent, k: int) -> Discriminant:
        """The discriminant whose probabilities hold for histories of this extent."""
        # Only the longest, and those too short to form the clusters, had a rule made for their length.
        own = extent.length == self.restored.series.lengths.max() or extent.length < self.shortest
        plain = own and not (extent.has_gaps or extent.first)
        return (self.stored_discriminant(extent.length, k) if plain else None) or self.classifier(
            extent, k
        ).discriminant

    def place(self, series: TimeSeries, extent: Extent, k: int, *, admitted: bool) -> Placement:
        """Assigns series of one extent to clusters.

        A history with no gaps, or one that the run would have `admitted`, is placed as the run placed its
        own, so that a new cohort's shares can be compared with the run's. Any other joins its likeliest
        cluster.
        """
        return next(self.place_at_each(series, extent, [k], admitted=admitted))

    def place_at_each(
        self, series: TimeSeries, extent: Extent, ks: Iterable[int], *, admitted: bool
    ) -> Iterator[Placement]:
        """As `place`, at several numbers of clusters. It encodes the series only once."""
        if extent.has_gaps and not admitted:
            known = self.space(extent.mask(series))
            for k in ks:
                probabilities = self.rule(extent, k).predict_proba(known)
                yield Placement(probabilities.argmax(axis=1), probabilities, known, None)
            return
        own = series if admitted else extent.mask(series)
        latent, space = self.embed(own)
        whole = not (extent.has_gaps or extent.first) and extent.length >= series.lengths.max()
        known = space if whole or not admitted else self.space(extent.mask(series))
        for k in ks:
            probabilities = self.rule(extent, k).predict_proba(known)
            cluster = probabilities.argmax(axis=1)
            for length in np.unique(own.lengths):
                rows = own.lengths == length
                if self.algorithm != "mixture" and length >= self.shortest:
                    cluster[rows] = self._nearest(latent[rows], k)
                elif fitted := self.stored_discriminant(length, k):
                    scores = fitted.decision_function(space[rows]) + fitted.state()["fair_offsets_"]
                    cluster[rows] = scores.argmax(axis=1)
            yield Placement(cluster, probabilities, known, latent)

    @cached_property
    def latent(self) -> Array:
        """The latent vectors of those who formed the clusters, in this stratum's own columns."""
        width = self.embed(self.restored.series[self.forming[:1]])[0].shape[1]
        columns = self.restored.result.latent.iloc[self.forming, 1:].to_numpy(np.float32)
        return columns[:, -width:] if self.number else columns[:, :width]

    def _nearest(self, latent: Array, k: int) -> Array:
        """Assigns latent vectors to the clusters of k-means, CLARA or Ward's tree."""
        from diatlas.models.clustering.algorithms import assign_to_tree, tree_rows  # slow to import

        if self.algorithm == "hierarchical":
            rows = tree_rows(len(self.forming), self.restored.settings.seed)
            return assign_to_tree(latent, self.latent[rows], self.restored.labels(k)[self.forming[rows]])
        return np.asarray(self._borders(k).predict(latent.astype(float)))

    def _find_borders(self, k: int) -> Any:
        """Recovers the linear borders between means or medoids from the labels, by logistic regression."""
        from sklearn.linear_model import LogisticRegression

        rows = slice(None, None, len(self.forming) // MOST_FOR_BORDERS + 1)
        model = LogisticRegression(C=1e6 / self.latent.var(), solver="newton-cholesky", tol=1e-7)
        return model.fit(self.latent[rows].astype(float), self.restored.labels(k)[self.forming[rows]])

    def drivers(self, patient: TimeSeries, extent: Extent, rule: Discriminant, cluster: int) -> Array:
        """Each feature's importance: the fall in the cluster's log odds when others' values replace it."""
        patient = extent.mask(patient)
        donors = extent.simulate(self.restored.series[np.resize(self.references, DONORS)])
        variables, features = len(extent.variables), len(extent.variables + extent.flags)
        copies = patient[np.zeros(features * DONORS + 1, int)]
        for feature, rows in enumerate(np.arange(features * DONORS).reshape(features, DONORS)):
            if feature >= variables:
                copies.flags[rows, :, feature - variables] = donors.flags_since_entry[
                    :, :, feature - variables
                ]
            elif np.isfinite(patient.values[:, :, feature]).any():
                copies.values[rows, :, feature] = donors.values[:, :, feature]
        scores = rule.decision_function(self.space(extent.mask(copies)))
        odds = scores[:, cluster] - logsumexp(np.delete(scores, cluster, axis=1), axis=1)
        return np.asarray(odds[-1] - odds[:-1].reshape(features, DONORS).mean(axis=1))

    def _fit_classifier(self, extent: Extent, k: int) -> ExtentClassifier:
        space = self.space(extent.simulate(self.restored.series[self.references]))
        return ExtentClassifier(
            Discriminant(k).fit_tempered(space, self.restored.labels(k)[self.references]), space
        )
