"""Tells a sensor's readings from other glucose values by their times, and one wearer's from many."""

import numpy as np
import pandas as pd

from diatlas.records.cleaning.date_spellings import SPREADSHEET_1990, take_apart
from diatlas.records.cleaning.sensor_columns import FEWEST_IN_SERIES, unix_times_spelt
from diatlas.records.reader.cells import Array, Column, arrow_texts, codes_of, spread

_LONGEST_STEP = 20
"""In minutes. Sensors read every 1 to 15."""
_SPREADSHEET_DAYS = (SPREADSHEET_1990, 60_000)


def minutes_of(time: Column) -> Array:
    """Each time as a count of minutes, or NaN. An open order of day and month leaves a day's steps alone."""
    time = unix_times_spelt(time)
    spelt = take_apart(arrow_texts(time))
    dates = spelt.likely_dates()
    minutes = np.where(np.isnat(dates), np.nan, dates.view(np.int64) / 60)
    counted = (spelt.count >= _SPREADSHEET_DAYS[0]) & (spelt.count < _SPREADSHEET_DAYS[1])
    return spread(np.where(counted, spelt.count * 1440, minutes), time, np.nan, float)


def groups_of(column: Column) -> Array:
    """A number for each row's cell. A blank one continues the cell above."""
    codes = codes_of(column)
    return np.asarray(codes[np.maximum.accumulate(np.where(codes >= 0, np.arange(len(codes)), 0))])


def is_series(minutes: Array, person: Array, *, said: bool = False, fewest: int = FEWEST_IN_SERIES) -> bool:
    """Whether most values lie in long runs of short steps. A meter's repeats and a tolerance test do not.

    Args:
        said: the table says that they are a sensor's, so that they may be few, or hourly.
        fewest: the shortest run that counts, however small the table.
    """
    steps = _steps(minutes, person)
    steps = steps[steps != 0]
    if not len(steps):
        return False

    def in_runs(longest_step: int, shortest_run: float) -> bool:
        runs = np.diff(np.flatnonzero(steps > longest_step), append=len(steps))
        return bool(2 * runs[runs >= shortest_run].sum() >= len(steps))

    if said:
        return in_runs(65, min(3, len(steps)))
    each = len(steps) / int(np.isinf(steps).sum())
    return in_runs(_LONGEST_STEP, min(max(0.75 * each, fewest), 12)) or in_runs(35, 24)


def count_wearers(minutes: Array, column: Column) -> int:
    """How many series a column parts the readings into, or 1.

    Parted by person, no series is broken. Parted by a trend, a day or an activity, it is at every change.
    """
    groups = groups_of(column)
    count = len(np.unique(groups))
    if not 1 < count <= len(groups) / FEWEST_IN_SERIES:
        return 1
    apart, together = _steps(minutes, groups), _steps(minutes, np.zeros(len(groups), int))
    short = apart[(apart > 0) & (apart <= _LONGEST_STEP)]
    if not len(short):
        return 1
    usual = np.bincount(short.astype(int)).argmax()
    steady, before = int((apart == usual).sum()), int((together == usual).sum())
    return count if steady >= max(before - (count - 1) // 4, len(apart) / 3) else 1


def most_at_once(minutes: Array, column: Column) -> int:
    """The most cells of a column whose first and last times enclose one moment."""
    spans = pd.Series(minutes).groupby(groups_of(column)).agg(["min", "max"]).dropna()
    starts, ends = np.sort(spans["min"]), np.sort(spans["max"])
    return int((np.arange(1, len(starts) + 1) - np.searchsorted(ends, starts)).max(initial=0))


def numbers_rows(ids: Column) -> bool:
    return bool(ids.count() >= FEWEST_IN_SERIES and ids.nunique() == ids.count() > len(ids) / 2)


def is_smooth(glucose: Array) -> bool:
    """Whether each value is near the last, as one person's are and those of a queue of patients are not."""
    values = glucose[glucose > 0]
    return len(values) > 1 and bool(np.median(np.abs(np.diff(np.log(values)))) < 0.1)


def _steps(minutes: Array, groups: Array) -> Array:
    """Whole minutes since the reading before, in order of group and time; infinite at a group's first."""
    timed = ~np.isnan(minutes)
    order = np.lexsort((minutes[timed], groups[timed]))
    minutes, groups = minutes[timed][order], groups[timed][order]
    steps = np.rint(np.diff(minutes, prepend=-np.inf))
    steps[1:][np.diff(groups) != 0] = np.inf
    return np.asarray(steps)
