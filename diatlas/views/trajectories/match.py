"""How one patient matches the trajectory clusters: a run's own patient, or a new one."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.trajectories.placing.extent import Extent, group_by_extent
from diatlas.models.trajectories.series import TimeSeries
from diatlas.models.trajectories.settings import TrajectorySettings
from diatlas.records.errors import InputError
from diatlas.records.tables import DAYS_PER_YEAR, Records
from diatlas.views.groups import letter
from diatlas.views.table_one.statistics import profile
from diatlas.views.trajectories.courses import courses
from diatlas.views.trajectories.examples import example_rows
from diatlas.views.trajectories.latent.space import NEIGHBOURS
from diatlas.views.trajectories.population import TrajectoryPopulation
from diatlas.views.wording import NOTHING, number, quantity, share

if TYPE_CHECKING:
    from diatlas.models.trajectories.placing.restored import RestoredModel

DRIVERS = 8


@dataclass(frozen=True)
class Match:
    """One patient's cluster, with its grounds and their nearest patients."""

    cluster: int
    probabilities: Array
    """Of each cluster."""
    time_zero: pd.Timestamp
    series: TimeSeries
    """Theirs alone."""
    extent: Extent
    pulls: Array
    """Towards the cluster, in log odds: of each variable, then each condition and drug."""
    neighbours: Array
    """Rows of the run's patients, nearest first."""
    distances: Array

    @property
    def likeliest_other(self) -> int:
        """The likeliest of the other clusters. Near a border it may be likelier than their own."""
        return int(
            np.where(np.arange(len(self.probabilities)) == self.cluster, -1, self.probabilities).argmax()
        )


class Matcher:
    """Matches patients with a run's clusters. It is built once per run, and shared by all readers."""

    def __init__(self, population: TrajectoryPopulation, settings: TrajectorySettings) -> None:
        self.population, self.settings = population, settings
        self.ids = pd.Index(population.ids.astype("str"))
        kept = population.run_cache.under(population.limit)
        self.bands = lru_cache(8)(lambda k, si: kept.under(k, si).keep(self._bands, k, si))
        self.examples = lru_cache(8)(lambda k: kept.under(k).keep(self._examples, k))
        self.shares = lru_cache(8)(lambda k: kept.under(k).keep(self._flag_shares, k))

    @cached_property
    def restored(self) -> "RestoredModel":
        return self.population.restored(self.settings)

    def own(self, row: int, k: int) -> Match:
        """Matches the run's own patient in this row, who keeps the cluster that the fit gave."""
        restored, cluster = self.restored, int(self.population.partitions[k].labels[row])
        series = restored.series[np.array([row])]
        model, length = restored.strata[restored.stratum(series)[0]], int(series.lengths[0])
        extent = Extent(0, length, 0, (True,) * len(restored.variables), (True,) * series.flags.shape[2])
        rule = model.stored_discriminant(length, k)
        assert rule is not None
        return Match(
            cluster,
            rule.predict_proba(model.space(series))[0],
            self.population.result.patients["time_zero"].iloc[row],
            series,
            extent,
            model.drivers(series, extent, rule, cluster),
            *self.population.space.nearest(row, NEIGHBOURS),
        )

    def new(self, records: Records, listed: tuple[bool, bool], k: int) -> Match:
        """Matches the one patient in the records. Raises `InputError` if they are declined."""
        from diatlas.models.trajectories.placing.new_patients import read_new_patients

        new = read_new_patients(self.restored, records, listed)
        if new.reason[0]:
            raise InputError(f"This patient is not placed. {new.reason[0]}")
        model = self.restored.strata[self.restored.stratum(new.series)[0]]
        (extent,) = group_by_extent(new.series, new.variables, new.flags)
        placed = model.place(new.series, extent, k, admitted=new.complete[0])
        cluster = int(placed.cluster[0])
        distances = np.linalg.norm(model.classifier(extent, k).space.joined() - placed.space.joined(), axis=1)
        nearest = np.argsort(distances)[:NEIGHBOURS]
        return Match(
            cluster,
            placed.probabilities[0],
            pd.Timestamp(new.time_zero[0]),
            new.series,
            extent,
            model.drivers(new.series, extent, model.rule(extent, k), cluster),
            model.references[nearest],
            distances[nearest],
        )

    def _examples(self, k: int) -> dict[int, int]:
        return example_rows(self.restored, self.population.partitions[k])

    def _bands(self, k: int, si: bool) -> pd.DataFrame:
        """Every cluster's quartiles of every measurement, step by step."""
        measures = [each for each in self.population.with_role("measurement") if each.statistic != "share"]
        selection = self.population.clusters(k, si=si).apart()
        if not measures or not selection.clusters:
            return pd.DataFrame(columns=["measure", "cluster", "years", "value", "low", "high"])
        return courses(selection, measures, "study", median=True).table

    def _flag_shares(self, k: int) -> dict[tuple[str, str], str]:
        flags = self.population.with_role("condition", "drug")
        rows = profile(self.population.clusters(k).apart(), flags).table.to_dict("records") if flags else []
        return {(row["measure"], row["cluster"]): share(row, self.population.limit) for row in rows}

    def band(self, match: Match, k: int, *, si: bool) -> pd.DataFrame:
        """Their cluster's rows of `bands`, dated at the middle of each of their own steps."""
        table = self.bands(k, si)
        table = table[table["cluster"] == letter(match.cluster)].dropna(subset="value")
        days = (table["years"].astype(float) + self.population.step_years / 2) * DAYS_PER_YEAR
        return table.assign(date=match.time_zero + pd.to_timedelta(days.round(), unit="D"))

    def drivers(self, match: Match, k: int, *, si: bool) -> pd.DataFrame:
        """What is known of them, strongest first: `label`, their `own` course, the `usual`, the `pull`."""
        restored, population, band = self.restored, self.population, self.band(match, k, si=si)
        series, rows = match.extent.mask(match.series), []
        for name, values, pull in zip(restored.variables, series.values[0].T, match.pulls, strict=False):
            if len(steps := np.flatnonzero(np.isfinite(values))):
                unit = population.measures[name].unit(si=si)
                typical = band[band["measure"] == name].set_index("years")["value"]
                courses = (
                    unit.shown(values[steps]),
                    typical.reindex(steps * population.step_years),
                )
                words = (_course(np.asarray(each, float), unit.decimals, unit.symbol) for each in courses)
                rows.append((population.vocabulary.label(name), *words, pull))
        flags = series.flags_since_entry[0, : match.extent.length].T
        pulls = match.pulls[len(restored.variables) :]
        names = restored.conditions + restored.drugs
        for name, known, had, pull in zip(names, match.extent.flags, flags, pulls, strict=True):
            if known:
                own = "From the start" if had[0] else "New" if had.any() else "No"
                usual = self.shares(k).get((name, letter(match.cluster)), NOTHING)
                rows.append((population.vocabulary.label(name), own, usual, pull))
        table = pd.DataFrame(rows, columns=["label", "own", "usual", "pull"])
        return table.sort_values("pull", key=np.abs, ascending=False, ignore_index=True)


def _course(values: Array, decimals: int, unit: str) -> str:
    """The first value and the last."""
    known = values[np.isfinite(values)]
    ends = [number(each, decimals) for each in known[[0, -1]][: len(known)]] if len(known) else []
    return quantity(" → ".join(ends), unit) if ends else NOTHING
