"""When each patient has an event, and until when the records would show it. Times are days."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.history import first_days
from diatlas.models.outcomes.coverage import last_day
from diatlas.models.outcomes.endpoints import CKD, EGFR, EventRule
from diatlas.models.outcomes.histories import Histories
from diatlas.models.patient_days import SPAN, days_of

_YEAR = 365  # the least for which a value keeps a patient in follow-up, and the most allowed for a repeat
_LONG_GAP = 0.9  # the share of the time between values that lies in gaps no longer than a long one
_KNOWN_BY_START = 0.9  # of a table's patients. With fewer, it is common to be covered and have no row yet.
_LOW_EGFR = EventRule(kind="measurement", term=EGFR, label="eGFR", mark=60, baseline_days=730)
_ROWS = {"condition": "diagnosis", "drug": "prescription"}
_ROUNDING = 1e-6  # so that a value at the mark stays at it through a change of unit


@dataclass(frozen=True)
class EventTimes:
    """Each array has a value per patient in the records."""

    free: Array
    """Whether they are known to be without it at the start."""
    day: Array
    """Of the first event, or NaN."""
    seen_until: Array
    silence: str
    """Why the records can say nothing of it, or empty."""
    seen_from: Array
    """The start, or the later day from which a first record is a new event."""
    uncovered: Array
    """Whether its table may not cover them."""
    notes: tuple[str, ...] = ()
    """Sentences on whom, and what time, these records made it leave out."""


def course_of(event: EventRule, histories: Histories, start: Array) -> EventTimes:
    """`start` is NaN for those who are not followed."""
    end, died = (histories.people[name].to_numpy() for name in ("end", "died"))
    if event.kind == "death":
        silence, nobody = "" if died.any() else "The records hold no deaths.", np.zeros(len(end), bool)
        return EventTimes(~nobody, np.where(died, end, np.nan), end, silence, start, nobody)
    return (_measured if event.kind == "measurement" else _coded)(event, histories, start)


def _coded(event: EventRule, histories: Histories, start: Array) -> EventTimes:
    design, row, first = histories.design, _ROWS[event.kind], histories.firsts[event.term].to_numpy()
    entry, end, any_row = (histories.people[name].to_numpy() for name in ("entry", "end", event.kind))
    opened, washout = np.fmax(entry, design.first_days.get(event.kind, -np.inf)), design.washouts[event.term]
    seen_from = np.maximum(start, opened + washout)
    seen_until = np.minimum(end, design.last_days.get(event.kind, np.inf))
    followed, free = seen_until > seen_from, ~(first <= seen_from)

    # Only an earlier row shows cover: to count a later one would choose patients by their events.
    known, listed = any_row <= seen_from, followed & ~np.isnan(any_row)
    expected = event.kind in design.routine and known[listed].sum() >= _KNOWN_BY_START * listed.sum()
    uncovered = followed & ~known & expected
    diseased = np.zeros(len(end), bool)
    if event.term == CKD:
        diseased = _last_passes(_LOW_EGFR, values_of(histories, EGFR), seen_from) == 1
    waits = f"a patient has {washout} days of such records" if washout else "the table of such records opens"
    delayed, cut_short = (seen_from > start) & (end > start), followed & (seen_until < end)
    notes = {
        f"Follow-up waits until {waits}, as an earlier {row} may not be new.": delayed,
        f"Those with no {row} of any kind by the start are left out: the table may lack them.": uncovered,
        f"Those whose last eGFR before the start was under {_LOW_EGFR.mark:g} are left out.": diseased & free,
        f"Follow-up stops early, with the last {row} of any kind.": cut_short,
    }
    silence = f"{event.label}: the records hold no such {row}." * bool(np.isnan(first).all())
    said = tuple(note for note, whom in notes.items() if whom.any())
    return EventTimes(free & ~diseased, first, seen_until, silence, seen_from, uncovered, said)


def values_of(histories: Histories, variable: str) -> pd.DataFrame:
    """A variable's `value` and `side` by `patient` and `day`, in that order."""
    rows = histories.values[histories.values["variable"] == variable]
    return rows[["value", "side"]].assign(patient=rows["when"] // SPAN, day=days_of(rows["when"].to_numpy()))


def _measured(event: EventRule, histories: Histories, start: Array) -> EventTimes:
    values = values_of(histories, event.term)
    entry, end = (histories.people[name].to_numpy() for name in ("entry", "end"))
    size, silence = len(end), f"{event.label}: the records hold no values." * values.empty
    values = values[values["day"] <= end[values["patient"]]]
    patient, day, value, side = (values[name].to_numpy() for name in ("patient", "day", "value", "side"))
    since = day - np.floor(start)[patient]
    if event.relative:
        exact = (since <= 0) & (since >= -event.baseline_days) & (side == 0)
        with np.errstate(invalid="ignore"):
            baseline = np.bincount(patient, value * exact, size) / np.bincount(patient, exact, size)
        free, passes = baseline > 0, _passes(event, value, side, event.mark * baseline[patient])
    else:
        free, passes = _last_passes(event, values, start) == 0, _passes(event, value, side, event.mark)
    first = _first_sustained(patient, day, passes & (since > 0), event.confirm_days, size)

    # The dead and the living get the same horizon, or else deaths would count where survival did not.
    usual_gap, long_gap = _gaps(patient, day)
    lapse, closed = max(_YEAR, long_gap), last_day(day.astype(float), entry, end)
    unconfirmed = max(event.confirm_days, min(usual_gap, _YEAR)) if event.confirm_days else 0
    horizon = min(closed, np.nanmax(end, initial=-np.inf)) - unconfirmed
    seen_until = np.minimum(np.minimum(end, horizon), lapse - first_days(patient, -day, size))
    note = f"Follow-up ends {lapse:,} days after a patient’s last value"
    if unconfirmed:
        note += f", and {unconfirmed:,} days before all values stop, which leaves time to confirm one"
    return EventTimes(free, first, seen_until, silence, start, np.zeros(size, bool), (f"{note}.",))


def _gaps(patient: Array, day: Array) -> tuple[int, int]:
    """The usual and the long gap between a patient's values. Each counts by its length, so bursts do not."""
    gaps = np.diff(day)[np.diff(patient) == 0]
    time = np.bincount(gaps, gaps, 1).cumsum()
    usual, long = np.searchsorted(time, time[-1] * np.array([0.5, _LONG_GAP]))
    return int(usual), int(long)


def _last_passes(event: EventRule, values: pd.DataFrame, start: Array) -> Array:
    """Whether each patient's last value at baseline passes the mark, as 1 or 0, or NaN if they have none."""
    recent = values[(np.floor(start)[values["patient"]] - values["day"]).between(0, event.baseline_days)]
    last, found = recent.drop_duplicates("patient", keep="last"), np.full(len(start), np.nan)
    found[last["patient"]] = _passes(event, last["value"].to_numpy(), last["side"].to_numpy(), event.mark)
    return found


def _passes(event: EventRule, value: Array, side: Array, mark: Array | float) -> Array:
    """Whether each result surely passes the mark. ">60" is never below anything, and "<15" is below 15."""
    margin = _ROUNDING * np.abs(mark)
    if event.upward:
        return np.asarray((side >= 0) & (value >= mark - margin))
    strict = (side == 0) & (not event.relative)
    return np.asarray((side <= 0) & np.where(strict, value < mark - margin, value <= mark + margin))


def _first_sustained(patient: Array, day: Array, passes: Array, confirm_days: int, patients: int) -> Array:
    """The first day of each patient's first unbroken run of passing values that lasts long enough."""
    continued = np.r_[False, passes[:-1] & (patient[1:] == patient[:-1])][: len(day)]
    began = day[np.maximum.accumulate(np.where(continued, 0, np.arange(len(day))))]
    confirmed = passes & (day - began >= confirm_days)
    return first_days(patient[confirmed], began[confirmed], patients)
