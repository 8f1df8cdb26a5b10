"""Numbers and dates that stand for "missing", such as 999 and 1970-01-01.

Each of them can also be a real value, so the rest of its column decides. A placeholder is shared by far more
patients than the values around it, or lies far from all the others.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from diatlas.records.cleaning.ledger import Rows
from diatlas.records.cleaning.numbers import bare_numbers
from diatlas.records.raw import Cause
from diatlas.records.reader.cells import Array, Column, codes_of, narrowest, spread
from diatlas.records.tables import DAY
from diatlas.records.threads import rowwise

Verdict = Literal["missing", "doubtful", "real"]
PLACEHOLDER = "a placeholder for a missing value"

_NINES = [9 * int("1" * digits) for digits in range(2, 10)]
_USUAL = {
    *(sign * (nines + part) for nines in _NINES for part in (0, 0.9, 0.99) for sign in (1, -1)),
    *(nines - less for nines in _NINES[1:] for less in (1, 2)),
    *(sign * digit * ones for digit in (6, 7, 8) for ones in (111, 1111, 11111) for sign in (1, -1)),
    *(888.8, 777.7, -1, -7, -8, -9, -77, -88, -98),
}
_RARE = {66, 77, 88, 97, 98, 77.7, 88.8, 9.9, 9.99}
"""Codes in some surveys, but far more often real: they need more evidence."""
_CODES = np.array(sorted(_USUAL | _RARE))
_WHOLE_PARTS = np.isin(np.arange(1001), np.abs(_CODES).clip(max=1000).astype(int))
_NEAR = 0.15
"""A value's neighbours lie within this share of it."""

_DATES = np.array(
    """1800-01-01 1840-12-31 1858-11-17 1899-12-31 1900-01-01 1901-01-01 1904-01-01 1911-11-11 1959-12-31
    1960-01-01 1969-12-31 1970-01-01 2049-12-31 2050-01-01 2050-12-31 2079-06-06 2099-01-01 2099-12-31
    2100-01-01 2100-12-31 2199-12-31 2200-01-01 2222-02-22 2262-04-11""".split(),  # noqa: SIM905
    "datetime64[D]",
)
"""The first and last days of the calendars that databases and statistical programs use."""
_LIVING_BIRTHS = np.datetime64("1912-01-01"), np.datetime64("2049-01-01")
_NEAR_DAYS = 3653 * DAY
_UNSET_CLOCK = np.arange("1970-01-02", "1970-02-01", dtype="datetime64[D]")
"""Where a clock that was never set runs on to, and where seconds that are taken for thousandths fall."""


def find_placeholders(
    rows: Rows,
    column: str,
    at: Array,
    values: Array,
    term: str,
    units: Sequence[Column] = (),
    *,
    skewed: bool = False,
) -> Array:
    """Which of the rows `at` hold a code for "missing". A doubtful number is kept, and asked about.

    Args:
        values: those rows' numbers, as they were written.
        term: their variable, as the study file's `placeholders` names it.
        units: the columns that state units. Values are compared only with those in the same unit.
    """
    stated = rows.settings.placeholders.get(term, {})
    answers = {float(code): answer for code, answer in stated.items()}
    found = np.isin(values, [code for code, answer in answers.items() if answer == "missing"])
    for group, compared in _by_unit(
        values, [codes_of(each)[at] for each in units if len(each.cat.categories)]
    ):
        own = slice(None) if compared.all() else compared
        patients = codes_of(rows["patient_id"]).take(at[own])
        for code, verdict in judge_numbers(values[own], patients, skewed=skewed).items():
            these = group & (values == code)
            if verdict == "missing" and code not in answers:
                found |= these
            elif code not in answers:
                text = (
                    f"{code:.12g} stands out from the other values, and is kept. Is it a code for “missing”?"
                )
                choices = {"missing": "A code for missing", "real": "A real value"}
                key = ("placeholders", term, f"{code:.12g}")
                rows.ask(column, at[these], key, choices, kind="value", text=text)
    return found


def without_placeholders(rows: Rows, column: str, values: Array) -> Array:
    """A column's numbers, with NaN for its codes. The rows themselves are kept."""
    at = np.flatnonzero(rows.kept & ~np.isnan(values))
    codes = at[find_placeholders(rows, column, at, values[at], column)]
    rows.note(codes, column, f"{PLACEHOLDER}; taken as missing")
    values[codes] = np.nan
    return values


def set_aside_companions(parts: Sequence[tuple[Rows, pd.DataFrame]]) -> None:
    """Sets aside a weight of 99, say, that is the rule at the visits whose other values are placeholders.

    Args:
        parts: the tables of measurements, each with its rows' `patient_id`, `date` and `variable`.
    """

    def visits(frame: pd.DataFrame) -> Array:
        """One number for each row's patient and day, with the patient in its upper bits."""
        days = frame["date"].to_numpy().view(np.int64) + (1 << 35)
        return np.asarray((frame["patient_id"].to_numpy(np.int64) << 36) + days)

    empty = [
        visits(frame.iloc[at])
        for rows, frame in parts
        for _, _, cause, at in rows.rows_set_aside()
        if cause is Cause.PLACEHOLDER
    ]
    for rows, frame in parts if empty else ():
        known = np.concatenate(empty)
        concerned = np.append(np.bincount(known >> 36) > 0, False)
        at = np.flatnonzero(rowwise(partial(concerned.take, mode="clip"), frame["patient_id"].to_numpy()))
        at = at[rows.kept[at]]
        at = at[pd.Series(visits(frame.iloc[at])).isin(known)]
        cells = frame.iloc[at].assign(at=at, number=bare_numbers(rows["value"].iloc[at]))
        for name, own in cells.groupby("variable", observed=True):
            stated = [float(code) for code in rows.settings.placeholders.get(str(name), {})]
            codes = own[own["number"].isin(_USUAL.difference(stated))]
            if codes["patient_id"].nunique() >= 2 and len(codes) > len(own) / 2:
                rows.set_aside(
                    codes["at"].to_numpy(),
                    "value",
                    f"{PLACEHOLDER}, like others of its visit",
                    Cause.PLACEHOLDER,
                )


def _are_codes(values: Array) -> Array:
    """As `np.isin(values, _CODES)`. Its whole part rules most values out, which is several times quicker."""
    found = _WHOLE_PARTS.take(np.fmin(np.abs(values), len(_WHOLE_PARTS) - 1).astype(np.intp))
    at = np.flatnonzero(found)
    found[at] = pd.Series(values[at], copy=False).isin(_CODES)
    return np.asarray(found)


def _by_unit(values: Array, units: Sequence[Array]) -> Iterator[tuple[Array, Array]]:
    """Each unit's rows that hold a possible code, with the rows to compare them with."""
    is_code = rowwise(_are_codes, values)
    if not is_code.any():
        return
    unit = np.zeros(len(values), np.int8)
    for codes in units:
        width = int(codes.max()) + 2
        unit = unit.astype(narrowest((int(unit.max()) + 1) * width)) * width + codes + 1
    for each in pd.unique(unit[is_code]):
        group = unit == each
        # Codes often come without the unit that the real values have.
        yield group, group | (each == 0 and is_code[group].all())


def judge_numbers(values: Array, patients: Array, *, skewed: bool = False) -> dict[float, Verdict]:
    """The possible codes among the values that are not plainly real."""

    def verdicts(numbers: Column) -> dict[float, Verdict]:
        counts = numbers.value_counts().sort_index()
        is_code = counts.index.isin(_CODES)
        others = counts.index.to_numpy(float)[~is_code], counts.to_numpy()[~is_code]
        judged = {
            code: _judge_number(code, count, *others, skewed=skewed)
            for code, count in zip(counts.index[is_code], counts[is_code], strict=True)
        }
        return {code: verdict for code, verdict in judged.items() if verdict != "real"}

    if not verdicts(pd.Series(values, copy=False)):
        return {}
    # One patient's value may be carried from visit to visit, so what stands out is counted again by patient.
    return verdicts(pd.DataFrame({"value": values, "patient": patients}).drop_duplicates()["value"])


def _judge_number(code: float, count: int, others: Array, counts: Array, *, skewed: bool) -> Verdict:
    """`others` are the column's other distinct values, sorted, and `counts` how often each occurs."""
    usual, total = code in _USUAL, counts.sum()
    if not usual and len(others) < 10:
        return "real"
    if code < 0 and total >= 5 and others[0] >= 0:
        return "missing"
    distance = _distance_above(code, others, counts, skewed=skewed) if usual else 0
    if distance > 5 and (code >= 2 * others[-1] or total >= 30):
        return "missing"

    reach = max(_NEAR * abs(code), 5 if code < 0 else 0)
    # People round to fives, so those values say nothing of how common a 99 should be.
    near = counts[(np.abs(others - code) <= reach) & ((others % 5 != 0) | (not usual))]
    commonest = near.max(initial=0)
    if count < 2.5 * commonest:
        return "real"
    from scipy.special import bdtrc  # slow to import, and most columns never get here

    # The chance that a value near the code is the code itself: from its digits, or from heaps beside it.
    slots = 2 * reach * 10 ** len(f"{code:.12g}".partition(".")[2])
    share = max(1.25 / slots, 1.5 * (commonest - 1) / (near.sum() + 1.5 * commonest + 1))
    chance = bdtrc(count - 1, count + near.sum(), share)
    at_edge = min(counts[others < code].sum(), counts[others > code].sum()) <= 0.05 * total
    if chance < (1e-4 if usual and at_edge else 1e-6 if usual or at_edge else 1e-9):
        return "missing"
    return "doubtful" if (usual and chance < 5e-4) or (distance > 2 and code > 100) else "real"


def _distance_above(code: float, others: Array, counts: Array, *, skewed: bool) -> float:
    """In robust standard deviations on a log scale. 0 unless there is a gap between it and all the others."""
    logs, counts = np.log(others[others > 0]), counts[others > 0]
    if counts.sum() < 3 or code < (1 + _NEAR) * others[-1]:
        return 0.0
    low, middle, high = np.quantile(logs, [0.25, 0.5, 0.75], weights=counts, method="inverted_cdf")
    return float((np.log(code) - middle) / max((high - low) / 1.349, 0.8 if skewed else 0.13))


def placeholder_dates(days: Array, column: Column, patients: Column, *, births: bool) -> Array:
    """For each of a column's distinct dates, whether it stands for "not known".

    It does where nothing else lies within ten years of it, or where too many patients share it.
    """
    codes = _DATES if births else np.append(_DATES, _UNSET_CLOCK)
    found = np.isin(days, codes)
    if not found.any():
        return found
    table = pd.DataFrame({"day": spread(days, column, np.datetime64("NaT")), "patient": codes_of(patients)})
    counts = table.drop_duplicates()["day"].value_counts()
    dates, sizes = counts.index.to_numpy(), counts.to_numpy()
    ordinary = ~np.isin(dates, codes)
    for day in np.unique(days[found]):
        near = sizes[ordinary & (np.abs(dates - day) <= _NEAR_DAYS)]
        # Anyone may have been born on 1 January 1970, and many registers give all births as 1 January.
        may_be_alone = births and _LIVING_BIRTHS[0] <= day <= _LIVING_BIRTHS[1]
        # A crowd in mid-January is of dates that were given by the month.
        crowded = (
            day in _DATES
            and ordinary.sum() >= 5
            and sizes[dates == day].sum() > max(2, 3 * near.max(initial=0) - 1)
        )
        found[days == day] = crowded or not (len(near) or may_be_alone)
    return found
