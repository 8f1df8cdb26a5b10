"""How a measure changes over time in each cluster, from observed values alone."""

import math
from collections.abc import Mapping, Sequence
from itertools import compress, groupby
from typing import Any, NamedTuple

import numpy as np

from diatlas.models.analysis import Array
from diatlas.models.group_statistics import sorted_quantiles
from diatlas.models.intervals import wilson
from diatlas.views.disclosure.small_groups import EVERYONE, Summary, protect
from diatlas.views.disclosure.ties import singled_out_in_many
from diatlas.views.groups import Groups
from diatlas.views.measures import Measure, Series, Spells
from diatlas.views.trajectories.population import Clock, TrajectoryPopulation

KEYS = ("measure", "label", "statistic", "unit", "cluster", "years")


@np.errstate(invalid="ignore", divide="ignore")
def courses(
    selection: Groups[TrajectoryPopulation],
    measures: Sequence[Measure],
    clock: Clock,
    *,
    median: bool = False,
    together: bool = False,
) -> Summary:
    """A row per measure, drawn cluster and time. `years` is where the step, or the year of duration, begins.

    `low` and `high` are the quartiles of a median, and otherwise the 95% confidence interval.
    `together` pools the drawn clusters into one, named `EVERYONE`.
    """
    population = selection.population
    times, width = (
        (population.duration_years, 1.0)
        if clock == "duration"
        else (population.result.design.steps, population.step_years)
    )
    clusters, groups = dict(zip(selection.clusters, selection.titles, strict=True)), selection.shown_labels
    if together:
        clusters, groups = {0: EVERYONE}, np.where(groups < selection.k, 0, groups)
    shown = (np.array(list(clusters))[:, None] * times + np.arange(times)).ravel()
    statistics = [
        "share" if each.statistic == "share" else "median" if median else "mean" for each in measures
    ]
    units, shares = [each.unit(si=selection.si) for each in measures], np.equal(statistics, "share")
    series = [population.series(each, clock) for each in measures]
    # For each measure and cell: patients, cases, those singled out, and the low, middle and high estimates.
    numbers = np.empty((6, len(measures), selection.k * times))
    if shares.any():
        numbers[:, shares] = _shares([*compress(series, shares)], groups, selection.k, times)
    for at in np.flatnonzero(~shares):
        numbers[:, at] = _estimate(series[at], groups, selection.k, times, selection.limit, median=median)
    factor, offset = np.array([(unit.factor, unit.offset) for unit in units]).T[..., None]
    numbers[3:] = factor * numbers[3:] + offset
    patients, cases, singled, low, value, high = numbers.take(shown, axis=2).reshape(6, -1)
    names = [
        (each.name, each.label, statistic, unit.symbol)
        for each, statistic, unit in zip(measures, statistics, units, strict=True)
    ]
    table = dict(zip(KEYS, np.array(names, object).T.repeat(len(shown), axis=1), strict=False)) | {
        "cluster": np.array([*clusters.values()] * len(names), object).repeat(times),
        "years": np.tile(shown % times * width, len(names)),
        **{"patients": patients.astype(int), "cases": cases, "value": value, "low": low, "high": high},
        "singled_out": singled,
    }
    return protect(table, selection.limit, keys=KEYS)


class Change(NamedTuple):
    """A cluster's first and last drawn values. The change is `clear` if their intervals do not overlap."""

    cluster: str
    first: float
    last: float
    years: float
    clear: bool


def changes(summary: Summary) -> list[Change]:
    """Each cluster's change in one measure, the largest clear one first."""
    found = []
    drawn = (row for row in summary.rows if not math.isnan(row["value"]))
    for cluster, (first, *later) in groupby(drawn, lambda row: row["cluster"]):
        for last in later[-1:]:
            clear = abs(last["value"] - first["value"]) > _margin(first) + _margin(last)
            found.append(
                Change(cluster, first["value"], last["value"], last["years"] - first["years"], clear)
            )
    return sorted(found, key=lambda change: (change.clear, abs(change.last - change.first)), reverse=True)


def _margin(row: Mapping[str, Any]) -> float:
    # McGill's notch turns quartiles into an interval for their median.
    factor = 1.58 / math.sqrt(row["patients"]) if row["statistic"] == "median" else 0.5
    return float(factor * (row["high"] - row["low"]))


def _firsts(groups: Array, k: int, width: int) -> Array:
    """Each patient's first cell, where a group has `width`. Those who are not drawn are in the group `k`."""
    return np.asarray(groups.astype(np.int16 if (k + 1) * width < 2**15 else int) * width)


def _shares(every: Sequence[Series], groups: Array, k: int, times: int) -> Array:
    """The numbers of `courses` for series of yes and no, as `[number, series, cell]`."""
    width = 2 * (times + 1)
    firsts = _firsts(groups, k, width)

    def count(spells: Spells) -> Array:
        return np.bincount(firsts.take(spells.patient) + spells.code, minlength=(k + 1) * width)

    counts, seen = [], None
    for series in every:
        assert series.spells is not None
        observed, yes = series.spells
        # Conditions and drugs are known for the same patients and times.
        if seen is None or not all(map(np.array_equal, observed, seen)):
            seen, followed = observed, count(observed)
        counts.append((followed, count(yes)))
    begun, ended = (
        np.array(counts).reshape(len(every), 2, k + 1, -1, 2)[:, :, :k, :times].transpose(4, 1, 0, 2, 3)
    )
    patients, cases = (begun - ended).cumsum(axis=-1).reshape(2, len(every), -1)
    return np.array([patients, cases, np.full(cases.shape, np.nan), *wilson(cases, patients)])


def _estimate(series: Series, groups: Array, k: int, times: int, limit: int, *, median: bool) -> Array:
    """The numbers of `courses` for a series of values, as `[number, cell]`."""
    size, firsts = k * times, _firsts(groups, k, times)
    patients, singled, estimates = np.zeros(size, int), np.zeros(size), np.full((3, size), np.nan)
    for part in series.parts():
        cells, values = firsts.take(series.patient[part]) + series.time[part], series.value[part]
        if not (drawn := cells < size).all():
            rows = np.flatnonzero(drawn)
            cells, values = cells.take(rows), values.take(rows)
        wide = cells.astype(np.intp)
        own = np.bincount(wide, minlength=size)
        # A stable sort of small integers is a radix sort, and keeps each cell's values in order.
        found = (
            sorted_quantiles(values.take(cells.argsort(kind="stable")), own)
            if median
            else _mean(values, wide, own)
        )
        patients += own
        singled += singled_out_in_many(values, wide, own, limit)
        estimates = np.where(own > 0, found, estimates)
    if median:
        singled[estimates[0] == estimates[2]] = np.nan
    return np.array([patients, np.full(size, np.nan), singled, *estimates])


def _mean(values: Array, cells: Array, patients: Array) -> Array:
    from scipy.special import stdtrit  # slow to import, and the server starts without it

    mean = np.bincount(cells, values, len(patients)) / patients
    variance = np.bincount(cells, (values - mean.take(cells)) ** 2, len(patients)) / (patients - 1)
    margin = stdtrit(patients - 1, 0.975) * np.sqrt(variance / patients)
    return np.array([mean - margin, mean, mean + margin])
