"""Patient-days: a patient and a day as one integer, so that one sorted search serves every patient."""

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.history import patient_rows

SPAN = 2**22
"""The days set aside for each patient: far more than any record or window."""


def patient_days(patients: Array, dates: "pd.Series[pd.Timestamp]") -> Array:
    """Encodes patients' row numbers and dates as patient-days. An unknown date sorts after all others."""
    days = dates.to_numpy("datetime64[D]")
    return np.asarray(
        patients.astype(np.int64) * SPAN
        + SPAN // 2
        + np.where(np.isnat(days), SPAN // 4, days.view(np.int64))
    )


def patient_days_of(table: pd.DataFrame, column: str = "date") -> Array:
    return patient_days(patient_rows(table), table[column])


def patient_days_from(days: Array) -> Array:
    """Patient-days from days since 1970, laid out as `[..., patient]`. NaN is later than any record."""
    whole = np.floor(np.nan_to_num(days, nan=SPAN // 4)).astype(np.int64)
    return np.asarray(np.arange(days.shape[-1]) * SPAN + SPAN // 2 + whole)


def days_of(when: Array) -> Array:
    """The days since 1970 of patient-days."""
    return np.asarray(when % SPAN - SPAN // 2)


def dates_of(when: Array) -> Array:
    return np.asarray(days_of(when).astype("datetime64[D]").astype("datetime64[s]"))


def count_between(events: Array, first: Array, last: Array) -> Array:
    """Counts the sorted `events` from `first` to `last`, both included."""
    return np.asarray(np.maximum(np.searchsorted(events, last, "right") - np.searchsorted(events, first), 0))


def any_between(events: Array, first: Array, last: Array) -> Array:
    """Whether any is from `first` to `last`, which takes one search where counting takes two."""
    return first_between(events, first, last) >= 0


def first_between(events: Array, first: Array, last: Array) -> Array:
    """The position of the earliest event from `first` to `last`, or -1."""
    at = np.searchsorted(events, first)
    return np.where((at < len(events)) & (np.append(events, 0).take(at) <= last), at, -1)


def last_between(events: Array, first: Array, last: Array) -> Array:
    at = np.searchsorted(events, last, "right") - 1
    return np.where(np.append(events, 0).take(at) >= first, at, -1)


def within(starts: Array, ends: Array, when: Array) -> Array:
    """Whether any of the spells, which may overlap, includes each moment."""
    begun, over = np.searchsorted(np.sort(starts), when, "right"), np.searchsorted(np.sort(ends), when)
    return np.asarray(begun > over)
