"""A run's patients, placed again when that is first needed."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.trajectories.analysis import TRAJECTORIES
from diatlas.models.trajectories.placing.standing import STANDINGS, LatestWindows, steps_later
from diatlas.store.standing import windows_in
from diatlas.views.latest.records import followed_of
from diatlas.views.trajectories.population import population_of, selection_of
from diatlas.views.view import View, cached_on_disk, per_run, run_of

if TYPE_CHECKING:
    from diatlas.models.trajectories.placing.restored import RestoredModel

MOVED, UNCLEAR, STAYED = map(STANDINGS.index, ("moved", "unclear", "stayed"))


@dataclass(frozen=True, eq=False)
class Standing:
    """A table of `latest_standings` without its ids, and with some columns as arrays."""

    table: pd.DataFrame

    @cached_property
    def kind(self) -> Array:
        """Each patient's position in `STANDINGS`."""
        return np.asarray(self.table["standing"].cat.codes)

    @cached_property
    def cluster(self) -> Array:
        """Their cluster now, or -1 where that is unclear or they were not placed."""
        return np.where(self.kind == UNCLEAR, -1, self.table["latest_cluster"].to_numpy(np.int8))


def has_later_records(view: View) -> bool:
    """Whether any clustered patient's records go on after their window."""
    return view.has(TRAJECTORIES) and _goes_on(view)


@cached_on_disk
def _goes_on(view: View) -> bool:
    population = population_of(view)
    return bool(steps_later(population.result, followed_of(view).end[population.in_records]).any())


@per_run
def _restored(view: View) -> "RestoredModel":
    return population_of(view).restored(run_of(view).settings(TRAJECTORIES))


@cached_on_disk
def _windows(view: View) -> LatestWindows:
    return windows_in(run_of(view), _restored(view), followed_of(view))


def _placed(view: View, ks: list[int], rows: Array | None = None) -> dict[int, Standing]:
    from diatlas.models.trajectories.placing.placing_again import latest_standings  # slow to import

    tables = latest_standings(_restored(view), _windows(view), ks, rows)
    return {k: Standing(table.drop(columns="patient_id")) for k, table in tables.items()}


@per_run
def _everyone(view: View) -> dict[int, Standing]:
    """Everyone's standing, at each k that has been asked for."""
    return {}


def standing_of(view: View, rows: Array | None = None) -> Standing:
    """At the address's number of clusters: of the trajectories' population, or only of these `rows` of it."""
    known, k, population = _everyone(view), selection_of(view).k, population_of(view)
    if population.run_cache.keeps and not known:  # no reader could wait for a large run's to be placed
        known.update(population.run_cache.keep(_placed, view, [*population.partitions]))
    if k not in known and rows is None:
        known.update(_placed(view, [k]))
    if rows is None:
        return known[k]
    return Standing(known[k].table.iloc[rows]) if k in known else _placed(view, [k], rows)[k]
