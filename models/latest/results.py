"""Each patient's latest result of a test, and its recent slope."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from diatlas.models.analysis import Array
from diatlas.models.group_statistics import log_scale
from diatlas.models.latest.follow_up import Registration
from diatlas.models.lookup import DailyValues, daily_values
from diatlas.records.tables import DAYS_PER_YEAR, Records
from diatlas.records.vocabulary.terms import Variable

SLOPE_YEARS, FEWEST_RESULTS, SHORTEST_DAYS = 3, 3, 180
BORROWED_FREEDOM = 4
"""The usual scatter counts as so many of a patient's own residuals: three results can line up by chance."""
MOST_BANDS, FEWEST_IN_BAND = 100, 50


@dataclass(frozen=True, eq=False)
class Slopes:
    """Each patient's change in a year, or NaN. That of a skewed variable is a share of its value."""

    rate: Array
    direction: Array
    """1 or -1 where the 95% interval lies above or below zero, and 0 where it holds zero."""


@dataclass(frozen=True, eq=False)
class LatestResults:
    """One variable's latest `value` for each patient, and its `day`. Both are NaN without a result."""

    variable: Variable
    value: Array
    day: Array
    beyond: Array
    """1 where the laboratory gave only "over" the value, -1 for "under" it, and otherwise 0."""
    recent: DailyValues
    """The results of the last `SLOPE_YEARS` years, less those given only as a limit."""

    @cached_property
    def spread(self) -> float:
        """The interquartile range of the patients' latest values."""
        known = self.value[np.isfinite(self.value)]
        return float(np.ptp(np.quantile(known, [0.25, 0.75]))) if len(known) else 0.0

    @cached_property
    def slopes(self) -> Slopes:
        """Least-squares slopes, each judged by a t test whose variance is drawn towards the usual."""
        from scipy.special import stdtrit  # slow to import, and the server starts without it

        size, patient, day = len(self.value), self.recent.patient, self.recent.day
        values = log_scale(self.recent.value) if self.variable.skewed else self.recent.value
        count, first = np.bincount(patient, minlength=size), np.full(size, np.inf)
        np.minimum.at(first, patient, day)
        long_enough = np.bincount(patient, day - first[patient] >= SHORTEST_DAYS, size) > 0
        known = (count >= FEWEST_RESULTS) & long_enough

        middle, level = (np.bincount(patient, each, size) / count.clip(1) for each in (day, values))
        years, values = (day - middle[patient]) / DAYS_PER_YEAR, values - level[patient]
        spread = np.where(known, np.bincount(patient, years**2, size), np.nan)
        rate = np.bincount(patient, years * values, size) / spread
        squares, freedom = np.bincount(patient, (values - rate[patient] * years) ** 2, size), count - 2
        usual = np.full(size, np.nan)
        usual[known] = _usual_variance(level[known], squares[known], freedom[known])
        freedom = freedom + BORROWED_FREEDOM
        error = np.sqrt((squares + BORROWED_FREEDOM * usual) / freedom / spread)
        # The small term keeps rounding from giving a trend to a value that was copied forward.
        margin = stdtrit(np.arange(freedom.max(initial=0) + 1), 0.975)[freedom] * error + 1e-9
        direction = np.sign(rate) * (np.abs(rate) > margin)
        return Slopes(np.expm1(rate) if self.variable.skewed else rate, direction)


def _usual_variance(level: Array, squares: Array, freedom: Array) -> Array:
    """For each patient, the pooled residual variance of those at a similar level.

    Noise grows with the level, so everyone's would hide a falling eGFR of 25, and invent trends at 100.
    """
    bands = np.clip(len(level) // FEWEST_IN_BAND, 1, MOST_BANDS)
    band = np.searchsorted(np.sort(level), level) * bands // max(len(level), 1)
    return np.asarray(np.bincount(band, squares)[band] / np.bincount(band, freedom)[band])


def latest_results(records: Records, name: str, followed: Registration) -> LatestResults:
    """Results after a patient's death or exit, or after the extract's last day, do not count."""
    daily = daily_values(records, name)
    daily = daily[daily.day <= followed.end[daily.patient]]
    last = daily[np.flatnonzero(np.diff(daily.patient, append=-1))]
    (value, day), beyond = np.full((2, len(followed.end)), np.nan), np.zeros(len(followed.end), np.int8)
    value[last.patient], day[last.patient], beyond[last.patient] = last.value, last.day, last.side
    recent = daily[(daily.day > followed.months_ago(12 * SLOPE_YEARS)) & ~daily.censored]
    return LatestResults(records.vocabulary.variables[name], value, day, beyond, recent)
