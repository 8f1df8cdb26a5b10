"""Each cluster beside the others: the numbers of the cards, Table 1 and the profile."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from diatlas.summaries.measures import Measure
from diatlas.summaries.population import Selection, letter
from diatlas.summaries.privacy import EVERYONE, Summary, protect
from models.analysis import Array

SEXES = {"women": 1.0, "men": 0.0}
_KEYS = ("measure", "label", "role", "statistic", "unit", "sex", "cluster")


def profile(selection: Selection, measures: Iterable[Measure]) -> Summary:
    """Over the whole window: a row per measure and drawn cluster, and one for all of them together."""
    return _summary(selection, [_compare(selection, measure, measure.overall) for measure in measures])


def baseline(selection: Selection) -> Summary:
    """Table 1: who the patients are, also by sex, and their first measured values."""
    population = selection.population
    women = population.measures.get("patient.women")
    sexes = {sex: women.overall == code for sex, code in SEXES.items()} if women else {}
    sexes = {sex: among for sex, among in sexes.items() if among[selection.groups < selection.k].any()}
    everybody = np.zeros(population.size)
    size = Measure("patients", "Patients", "patient", "count", everybody, everybody)
    parts = []
    for measure in [size, *population.with_role("patient", "measurement")]:
        if measure is women:
            continue
        parts.append(_compare(selection, measure, measure.first))
        if measure.role == "patient" and len(sexes) > 1:
            for sex, among in sexes.items():
                parts.append(_compare(selection, measure, np.where(among, measure.first, np.nan), sex))
    return _summary(selection, parts)


def _summary(selection: Selection, parts: list[dict[str, Any]]) -> Summary:
    rows = len(selection.clusters) + 1
    table = pd.DataFrame(
        {name: np.concatenate([np.broadcast_to(part[name], rows) for part in parts]) for name in parts[0]}
    )
    return protect(table, selection.population.limit, keys=_KEYS, totals=("sex", "cluster"))


def _compare(selection: Selection, measure: Measure, values: Array, sex: str = EVERYONE) -> dict[str, Any]:
    k, unit = selection.k, measure.unit(si=selection.si)
    known = np.flatnonzero(~np.isnan(values) & (selection.groups < k))
    groups, values = selection.groups[known], values[known]
    columns = {name: np.full(k + 1, np.nan) for name in ("cases", "value", "sd", "q1", "q3", "difference")}
    patients, mean, variance, columns["difference"] = _moments(
        groups, _comparable(measure, values), k, measure
    )
    if measure.statistic == "median":
        for group in [*np.flatnonzero(patients[:k]), *([k] if len(values) else [])]:
            among = np.sort(values if group == k else values[groups == group])
            quartiles = sorted_quartiles(among, np.array([0]), np.array([len(among)]))[:, 0]
            columns["q1"][group], columns["value"][group], columns["q3"][group] = (
                unit.factor * quartiles + unit.offset
            )
    elif measure.statistic == "count":
        columns["value"] = patients
    else:
        columns["value"] = unit.factor * mean + unit.offset
        if measure.statistic == "share":
            columns["cases"] = np.rint(np.nan_to_num(mean) * patients)
        else:
            columns["sd"] = unit.factor * np.sqrt(variance)
    shown = [*selection.clusters, k]
    return {
        "measure": measure.name,
        "label": measure.label,
        "role": measure.role,
        "statistic": measure.statistic,
        "unit": "" if measure.statistic == "count" else unit.symbol,
        "sex": sex,
        "cluster": [*map(letter, selection.clusters), EVERYONE],
        "patients": patients[shown],
    } | {name: column[shown] for name, column in columns.items()}


def _comparable(measure: Measure, values: Array) -> Array:
    """Skewed variables are compared on a log scale, where a zero counts as the least value above it."""
    positive = values[values > 0] if measure.statistic == "median" else values[:0]
    return np.log(np.maximum(values, positive.min())) if len(positive) else values


def _moments(groups: Array, values: Array, k: int, measure: Measure) -> tuple[Array, Array, Array, Array]:
    """Count, mean, variance and standardised difference from the rest, per cluster and then for all."""
    centre = values[0] if len(values) else 0.0  # keeps the squares small, and a constant's variance at zero
    centred = values - centre
    sums = np.array([np.bincount(groups, weights, k) for weights in (None, centred, centred**2)], dtype=float)
    total = sums.sum(axis=1, keepdims=True)
    own = np.hstack([sums, total])
    count, first, second = np.stack([own, total - own], axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = first / count
        variance = np.maximum(second - first * mean, 0) / (count - (measure.statistic != "share"))
        difference = (mean[0] - mean[1]) / np.sqrt(variance.mean(axis=0))
    return count[0], mean[0] + centre, variance[0], difference


def sorted_quartiles(values: Array, starts: Array, counts: Array) -> Array:
    """The three quartiles of each sorted, non-empty stretch of `values`, as NumPy interpolates them."""
    position = starts + np.array([[0.25], [0.5], [0.75]]) * (counts - 1)
    below, above = values[np.floor(position).astype(int)], values[np.ceil(position).astype(int)]
    quartiles: Array = below + (above - below) * (position % 1)
    return quartiles
