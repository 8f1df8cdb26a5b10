"""Reads the measurements from which visits take their values, and says when visits fall."""

from collections.abc import Collection

import numpy as np

from diatlas.models.analysis import Array
from diatlas.models.heterogeneity.features import PRESSURE
from diatlas.models.heterogeneity.settings import HeterogeneitySettings
from diatlas.models.history import days
from diatlas.models.lookup import DailyValues, followed_values
from diatlas.records.tables import DAYS_PER_YEAR, Records


def read_series(
    records: Records, names: Collection[str], settings: HeterogeneitySettings
) -> dict[str, DailyValues]:
    """The daily values within follow-up, for each of these variables that has any."""
    timeline = records.timeline
    # Values from before a coded diabetes began are no baseline for it.
    incident = (timeline["onset_known"] & timeline["diabetes_type"].notna()).to_numpy(bool)
    earliest = np.where(incident, days(timeline["onset"]) - settings.window_days, -np.inf)
    if settings.start:
        earliest = np.maximum(earliest, np.datetime64(settings.start, "D").astype(float))

    def series(name: str) -> DailyValues:
        if name == PRESSURE and name not in records.vocabulary.variables:
            systolic, diastolic = series("sbp").paired(series("dbp"))
            mean = (systolic.value + 2 * diastolic.value) / 3
            return DailyValues(systolic.when, mean, np.zeros(len(mean), np.int8))
        daily = followed_values(records, name)
        return daily[~(daily.day < earliest[daily.patient])]

    measurable = (name for name in names if name == PRESSURE or name in records.vocabulary.variables)
    return {name: found for name in measurable if len(found := series(name))}


def visit_offsets(settings: HeterogeneitySettings) -> Array:
    return np.asarray(np.rint(np.array(settings.months) * DAYS_PER_YEAR / 12))
