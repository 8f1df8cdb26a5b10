"""Finds a patient's value of a measurement at a date. Every analysis does so here, by its own rule."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from diatlas.models.analysis import Array
from diatlas.models.history import days
from diatlas.models.patient_days import SPAN, days_of, patient_days_of
from diatlas.records.tables import Records

ANY_TIME = SPAN // 8
"""A number of days that is longer than any patient's records."""
DAYS_AFTER = 7
"""A result dated this soon after a drug's start was in effect taken at it."""


@dataclass(frozen=True)
class LookupRule:
    """Which day's value stands for a date: one from `before` days earlier to `after` days later."""

    before: int
    after: int
    pick: Literal["nearest", "latest"] = "nearest"
    """Of two days that are equally near, the earlier is taken."""
    once: bool = False
    """Whether a day may serve only the nearest of the patient's dates, or the earlier of two."""


@dataclass(frozen=True)
class DailyValues:
    """One variable's values: one for each patient and day on which it was measured, in order."""

    when: Array
    """As patient-days."""
    value: Array
    side: Array
    """1 where the laboratory gave only "over" a value, -1 for "under" one, and otherwise 0."""

    def __len__(self) -> int:
        return len(self.when)

    def __getitem__(self, rows: Array) -> "DailyValues":
        return DailyValues(self.when[rows], self.value[rows], self.side[rows])

    @property
    def censored(self) -> Array:
        return np.asarray(self.side != 0)

    @property
    def patient(self) -> Array:
        return self.when // SPAN

    @property
    def day(self) -> Array:
        """Days since 1970."""
        return days_of(self.when).astype(float)

    def find(self, dates: Array, rule: LookupRule) -> Array:
        """The position of the value at each of `dates`, which are patient-days, or -1 where there is none."""
        first, last = dates - rule.before, dates + rule.after
        if rule.once:
            order = np.argsort(dates, axis=None, kind="stable")
            halfway = (dates.flat[order[:-1]] + dates.flat[order[1:]]) // 2
            last.flat[order[:-1]] = np.minimum(last.flat[order[:-1]], halfway)
            first.flat[order[1:]] = np.maximum(first.flat[order[1:]], halfway + 1)
        # Only the two days on either side of the ideal one can win.
        ideal = last if rule.pick == "latest" else dates
        following = np.searchsorted(self.when, ideal, "right")
        padded = np.r_[-np.inf, self.when, np.inf]
        earlier, later = padded[following], padded[following + 1]
        has_earlier = earlier >= first
        takes_later = (later <= last) & ~(has_earlier & (ideal - earlier <= later - ideal))
        return np.where(takes_later, following, np.where(has_earlier, following - 1, -1))

    def at(self, dates: Array, rule: LookupRule) -> "FoundValues":
        """The values that `find` finds."""
        found = self.find(dates, rule)
        return FoundValues(
            values_at(self.value, found), values_at(self.day, found), values_at(self.censored, found) == 1
        )

    def paired(self, other: "DailyValues") -> tuple["DailyValues", "DailyValues"]:
        """These values and the other's, on the days that have both."""
        _, ours, theirs = np.intersect1d(self.when, other.when, assume_unique=True, return_indices=True)
        return self[ours], other[theirs]


@dataclass(frozen=True)
class FoundValues:
    """The value at each date that was asked for, and the day of its measurement. Both are NaN if none."""

    value: Array
    day: Array
    censored: Array


def daily_values(records: Records, name: str) -> DailyValues:
    """Reduces a variable's results to one a day: their median or, for categories, the highest.

    Unlike the mean, the median of three results ignores a mistyped one. A day is censored if any result is.
    """
    table, variable = records.measurements, records.vocabulary.variables.get(name)
    rows = np.flatnonzero(table["variable"] == name)
    own = table[["patient_id", "date", "value", "censored"]].take(rows)
    when, values = patient_days_of(own), own["value"].to_numpy(float, copy=True)
    side = own["censored"].to_numpy(np.int8)
    if (when[1:] != when[:-1]).all():
        return DailyValues(when, values, side)
    starts = np.flatnonzero(np.diff(when, prepend=-1))
    counts = np.diff(starts, append=len(when))
    shared = np.flatnonzero(np.repeat(counts > 1, counts))
    values[shared] = values[shared[np.lexsort((values[shared], when[shared]))]]
    if variable and variable.kind == "numeric":
        daily = (values[starts + (counts - 1) // 2] + values[starts + counts // 2]) / 2
    else:
        daily = values[starts + counts - 1]
    under, over = np.minimum.reduceat(side, starts), np.maximum.reduceat(side, starts)
    return DailyValues(when[starts], daily, np.where(over > 0, over, under))


def followed_values(records: Records, name: str) -> DailyValues:
    """A variable's daily values, up to the end of each patient's follow-up."""
    daily = daily_values(records, name)
    return daily[~(daily.day > days(records.timeline["end"])[daily.patient])]


def values_at(values: Array, positions: Array) -> Array:
    """The values at these positions, with NaN for a position of -1."""
    return np.asarray(np.append(values, np.nan)[positions])
