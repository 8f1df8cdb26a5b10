"""How a measure changes over time in each cluster, from observed values alone."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd

from diatlas.summaries.comparison import sorted_quartiles, stacked
from diatlas.summaries.measures import Measure, Series
from diatlas.summaries.population import Selection, letter
from diatlas.summaries.privacy import Summary, protect
from models.analysis import Array
from models.intervals import wilson

Clock = Literal["study", "duration"]
_KEYS = ("measure", "label", "statistic", "unit", "cluster", "years")


def courses(
    selection: Selection, measures: Iterable[Measure], clock: Clock, *, median: bool = False
) -> Summary:
    """A row per measure, drawn cluster and time. `years` is where the step, or the year of duration, begins.

    `low` and `high` are the quartiles of a median, and otherwise the 95% confidence interval.
    """
    parts = [_course(selection, measure, clock, median) for measure in measures]
    return protect(stacked(parts), selection.population.limit, keys=_KEYS)


def changes(summary: Summary) -> pd.DataFrame:
    """Of one measure, by cluster: its `first` and `last` drawn values, the `years` between them, and whether
    the change is `clear`, as their intervals do not overlap. The largest clear change comes first."""
    drawn = summary.table.dropna(subset="value")
    width = drawn["high"] - drawn["low"]
    # McGill's notch turns quartiles into an interval for their median.
    margin = (1.58 * width / np.sqrt(drawn["patients"])).where(drawn["statistic"] == "median", width / 2)
    clusters = drawn.assign(margin=margin).groupby("cluster")[["value", "years", "margin"]]
    first, last = clusters.first(), clusters.last()
    size = (last["value"] - first["value"]).abs()
    table = pd.DataFrame(
        {
            "first": first["value"],
            "last": last["value"],
            "years": last["years"] - first["years"],
            "clear": size > first["margin"] + last["margin"],
            "size": size,
        }
    )
    return table[table["years"] > 0].sort_values(["clear", "size"], ascending=False)


def _course(selection: Selection, measure: Measure, clock: Clock, median: bool) -> dict[str, Any]:
    population, unit = selection.population, measure.unit(si=selection.si)
    assert measure.series is not None
    if clock == "study":
        series, times, width = measure.series, population.result.design.steps, population.step_years
    else:
        series, times, width = population.by_duration(measure), population.duration_years, 1.0
    # The last `times` cells gather the patients who are not drawn.
    cells = (selection.groups * times)[series.patient] + series.time
    patients = np.bincount(cells, minlength=(selection.k + 1) * times)
    statistic = "share" if measure.statistic == "share" else "median" if median else "mean"
    cases = np.full(len(patients), np.nan)
    with np.errstate(invalid="ignore", divide="ignore"):
        if statistic == "share":
            cases = np.bincount(cells, series.value, len(patients))
            estimates = wilson(cases, patients)
        else:
            estimates = (_quartiles if median else _mean)(series, cells, patients)
    shown = (np.array(selection.clusters)[:, None] * times + np.arange(times)).ravel()
    low, value, high = unit.factor * estimates[:, shown] + unit.offset
    return {
        "measure": measure.name,
        "label": measure.label,
        "statistic": statistic,
        "unit": unit.symbol,
        "cluster": np.repeat([letter(cluster) for cluster in selection.clusters], times),
        "years": shown % times * width,
        "patients": patients[shown],
        "cases": cases[shown],
        "value": value,
        "low": low,
        "high": high,
    }


def _mean(series: Series, cells: Array, patients: Array) -> Array:
    from scipy.special import stdtrit  # slow to import, and the server starts without it

    mean = np.bincount(cells, series.value, len(patients)) / patients
    variance = np.bincount(cells, (series.value - mean[cells]) ** 2, len(patients)) / (patients - 1)
    margin = stdtrit(patients - 1, 0.975) * np.sqrt(variance / patients)
    return np.array([mean - margin, mean, mean + margin])


def _quartiles(series: Series, cells: Array, patients: Array) -> Array:
    # A stable sort of small integers is a radix sort, and keeps each cell's values in order.
    order = series.ascending[np.argsort(cells.astype(np.int16)[series.ascending], kind="stable")]
    quartiles, filled = np.full((3, len(patients)), np.nan), patients > 0
    starts = np.cumsum(patients) - patients
    quartiles[:, filled] = sorted_quartiles(series.value[order], starts[filled], patients[filled])
    return quartiles
