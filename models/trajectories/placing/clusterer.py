"""A run's trajectory clusters, as functions of patients' series."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from diatlas.models.analysis import DECLINED, Array
from diatlas.models.clustering.algorithms import ALGORITHMS
from diatlas.models.clustering.path import cluster_path
from diatlas.models.clustering.standouts import find_standouts
from diatlas.models.clustering.validation import overlaps
from diatlas.models.ordering import canonical_order
from diatlas.models.replication.clusterer import Clusterer
from diatlas.models.trajectories.encoding.format_1 import Format1Encoder
from diatlas.models.trajectories.null import simulate_null
from diatlas.models.trajectories.placing.assign import window_means
from diatlas.models.trajectories.placing.extent import Extent, group_by_extent
from diatlas.models.trajectories.placing.restored import RestoredModel, StratumModel
from diatlas.models.trajectories.result import TrajectoryResult
from diatlas.models.trajectories.series import TimeSeries
from diatlas.models.trajectories.settings import TrajectorySettings
from diatlas.records.tables import Records
from diatlas.records.vocabulary.terms import Vocabulary


class TrajectoryClusterer(Clusterer[TimeSeries]):
    null_cohorts = 19

    def __init__(
        self, result: TrajectoryResult, settings: TrajectorySettings, vocabulary: Vocabulary
    ) -> None:
        self.model, self.k = RestoredModel(result, settings, vocabulary), result.design.k
        self.own, self.flags = self.model.series, (*self.model.conditions, *self.model.drugs)

    def place(self, cohort: TimeSeries, *, admitted: bool = True) -> Array:
        """Unless they are `admitted` by the run's rules, each patient is placed by how much is known."""
        # A variable that nobody has is unknown, and so are conditions, or drugs, if nobody has any.
        variables = np.asarray(np.isfinite(cohort.values).any(axis=(0, 1)))
        lists = np.split(cohort.flags.any(axis=(0, 1)), [len(self.model.conditions)])
        flags = np.concatenate([np.full(len(each), each.any()) for each in lists])
        whole = Extent(0, int(self.own.lengths.max()), 0, tuple(variables.tolist()), tuple(flags.tolist()))
        admitted, labels = admitted and not whole.has_gaps, np.full(len(cohort), DECLINED)
        for stratum, rows in self.model.batches(cohort):
            known = (np.tile(each, (len(rows), 1)) for each in (variables, flags))
            extents = {whole: np.arange(len(rows))} if admitted else group_by_extent(cohort[rows], *known)
            for extent, own in extents.items():
                labels[rows[own]] = stratum.place(
                    cohort[rows[own]], extent, self.k, admitted=admitted
                ).cluster
        return labels

    def cluster(self, cohort: TimeSeries, rng: np.random.Generator) -> Array:
        """Searches anew with the encoder that was trained, as the fit's own null does."""
        labels, stratum_of = np.zeros(len(cohort), int), self.model.stratum(cohort)
        for stratum in self.model.strata:
            rows = np.flatnonzero(stratum_of == stratum.number)
            found = self._partition(stratum, cohort[rows], rng)
            if len(self.model.strata) > 1:  # the sexes' clusters are paired as the fit's were
                found = overlaps(found, self.place(cohort[rows]), self.k).argmax(axis=1)[found]
            labels[rows] = found
        return labels

    def adopt(self, cohort: TimeSeries, source: Self) -> TimeSeries:
        def laid_out(values: Array, names: tuple[str, ...], wanted: tuple[str, ...], blank: float) -> Array:
            spare = (0, 0), (0, max(self.model.steps - values.shape[1], 0)), (0, 1)
            padded = np.pad(values[:, : self.model.steps], spare, constant_values=blank)
            return padded[:, :, pd.Index(names).get_indexer(pd.Index(wanted))]

        lengths = np.minimum(cohort.lengths, self.model.steps)
        return replace(
            cohort,
            values=laid_out(cohort.values, source.model.variables, self.model.variables, np.nan),
            flags=laid_out(cohort.flags, source.flags, self.flags, False),
            lengths=lengths,
            entry=np.minimum(cohort.entry, lengths - 1),
        )

    def simulate(self, size: int, copies: int, rng: np.random.Generator) -> TimeSeries:
        models = self.own[canonical_order(self.own.values, self.own.flags)[:size]]
        pool = simulate_null(models, self.model.discrete, size * copies, int(rng.integers(2**31)))
        # Diagnoses and drugs can form groups by themselves, so they too must lose their pattern.
        return replace(pool, flags=_shuffled(pool.flags, pool, rng))

    def among(self, cohort: TimeSeries, rows: Array) -> TimeSeries:
        return cohort[rows]

    def points(self, cohort: TimeSeries) -> Array:
        parts = {stratum.number: stratum.space(cohort[np.arange(1)]) for stratum in self.model.strata}
        edges = np.cumsum([0, *(each.joined().shape[1] for each in parts.values())])
        points = np.full((len(cohort), edges[-1]), np.nan, np.float32)
        for stratum, rows in self.model.batches(cohort):  # strata share no coordinates
            points[rows, edges[stratum.number] : edges[stratum.number + 1]] = stratum.space(
                cohort[rows]
            ).joined()
        return points

    def place_shuffled(
        self,
        new: pd.DataFrame,
        records: Records,
        placed: Mapping[str, pd.DataFrame],
        rng: np.random.Generator,
    ) -> tuple[pd.DataFrame, Array]:
        patients, model = placed["trajectory_patients"], self.model
        drawn = pd.Index(patients["patient_id"].astype("str")).get_indexer(new.index)
        rows = np.sort(drawn)
        series = model.read_series(records, rows, patients["time_zero"].to_numpy()[rows])
        series = series[np.searchsorted(rows, drawn)]
        series = replace(
            series, values=_shuffled(series.values, series, rng), flags=_shuffled(series.flags, series, rng)
        )
        series = series[np.flatnonzero(np.isfinite(series.values).any(axis=(1, 2)))]
        return window_means(model, series), self.place(series, admitted=bool(patients["eligible"].any()))

    def _partition(self, stratum: StratumModel, cohort: TimeSeries, rng: np.random.Generator) -> Array:
        seed = int(rng.integers(2**31))
        if stratum.algorithm != "mixture":
            return ALGORITHMS[stratum.algorithm](stratum.embed(cohort)[0], self.k, seed)[self.k]
        assert not isinstance(stratum.encoder, Format1Encoder), "a fresh fit is never of format 1"
        space, layout = stratum.encoder.space(*stratum.prepare(cohort), rng), stratum.encoder.layout
        found = find_standouts(space, layout, self.model.result.candidates["needed"].max(), self.k, seed)
        return np.asarray(cluster_path(space, layout, found, self.k, seed)[self.k].argmax(axis=0))


def _shuffled(values: Array, series: TimeSeries, rng: np.random.Generator) -> Array:
    """Moves each feature's whole series to another patient who was followed as long."""
    places, moved = np.argsort(series.lengths, kind="stable"), np.empty_like(values)
    for feature in range(values.shape[2]):
        moved[places, :, feature] = values[np.lexsort((rng.random(len(values)), series.lengths)), :, feature]
    return moved
