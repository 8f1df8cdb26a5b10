"""Gives every row of a sensor table its whole time and its patient, before the table is cleaned."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from diatlas.records.cleaning.date_spellings import SPREADSHEET_1990, take_apart
from diatlas.records.cleaning.ids import NOTHING
from diatlas.records.errors import InputError
from diatlas.records.raw import RawTable
from diatlas.records.reader.cells import Column, arrow_texts, as_text, categorical, codes_of, recode, spread
from diatlas.records.reader.shortening import EXACT

FEWEST_IN_SERIES = 6
BARE_CLOCK = r"\d\d?[:.]\d\d([:.]\d\d[.,\d]*)?( ?[A-Za-z+-].*)?"
NO_DAY = r"(1899-12-3[01]|(1900|1904|1960)-01-01|1582-10-14)[ T]?"
"""The day that a spreadsheet, a database, Stata, SAS or SPSS gives to a time without one."""
_UNIX_TIME = r"^(1\d{9}(\d{3}){0,3}|[2-9]\d{9}(\d{3})?)([.,]\d+)?$"
"""Seconds since 1970, or thousandths of them or finer. As `yyyymmddhhmm` has 12 or 14 digits, it is none."""


def completed(raw: RawTable) -> RawTable:
    """The table with one column of whole times, and an id in every row that belongs to someone.

    Raises:
        InputError: where its ids only number the readings.
    """
    rows, warnings = raw.rows, raw.warnings
    if "time" not in rows or "patient_id" not in rows:
        return raw
    given = rows["time"], rows["patient_id"]
    time, ids = map(as_text, given)
    if "reading_date" in rows:
        time = with_date(as_text(rows["reading_date"]), time)
    time = unix_times_spelt(time)
    if (carried := carried_down(ids, time)) is not None:
        ids = carried
        warnings += (f"{raw.file} gives each id only once. It is taken for the rows below it too.",)
    if numbers_the_rows(ids, time, rows.get("time" + EXACT)):
        raise InputError(
            f"{raw.file}, column {raw.headers.get('patient_id', 'patient_id')}: every reading of one "
            "series has an id of its own, so these are not patients' ids. Put the patient's id in this "
            "column, or keep only the time and the glucose."
        )
    if time is given[0] and ids is given[1]:
        return raw
    return replace(raw, rows=rows.assign(time=time, patient_id=ids), warnings=warnings)


def with_date(date: Column, time: Column) -> Column:
    """Each time that is only a clock time, joined to its row's date."""
    clocks = pc.replace_substring_regex(arrow_texts(time), f"^{NO_DAY}", "")
    bare = pc.match_substring_regex(clocks, f"^({BARE_CLOCK})?$")
    if not pc.any(bare).as_py():
        return time
    # A workbook gives a day as its midnight, or as a count of days.
    date = recode(date, _spreadsheet_day)
    days = pc.replace_substring_regex(arrow_texts(date), r"[ T](00?:00(:00(\.0+)?)?|12:00(:00)? AM)$", "")
    width = len(days) + 1
    codes, pairs = pd.factorize((codes_of(time).astype(np.int64) + 1) * width + codes_of(date) + 1)
    clock, day = (pa.array(each - 1, mask=each == 0) for each in np.divmod(pairs, width))
    joined = pc.binary_join_element_wise(days.take(day), clocks.take(clock), " ")
    texts = pc.if_else(bare.take(clock), joined, arrow_texts(time).take(clock))
    return _column(texts, codes, time)


def unix_times_spelt(time: Column) -> Column:
    """Each count of seconds since 1970 as the UTC time that it stands for."""
    texts = arrow_texts(time)
    if pc.all(pc.match_substring(texts, ":")).as_py():  # which is quicker to see
        return time
    counted = pc.match_substring_regex(texts, _UNIX_TIME)
    if not pc.any(counted).as_py():
        return time
    seconds = pc.if_else(counted, pc.utf8_slice_codeunits(texts, 0, 10), None).cast(pa.int64())
    spelt = pc.binary_join_element_wise(seconds.cast(pa.timestamp("s")).cast(pa.string()), "Z", "")
    return _column(pc.coalesce(spelt, texts), codes_of(time), time)


def numbers_the_rows(ids: Column, time: Column, exact: Column | None = None) -> bool:
    """Whether no id recurs, while the clock times step on as one sensor's do."""
    codes = codes_of(ids)
    if len(ids.cat.categories) < FEWEST_IN_SERIES or np.bincount(codes + 1)[1:].max() > 1:
        return False
    seconds = spread(take_apart(arrow_texts(time)).seconds, time, 0)
    seconds = seconds + (0 if exact is None else np.nan_to_num(exact.to_numpy()))
    minutes = np.rint(np.abs(np.diff(seconds[codes >= 0])) / 60)
    if len(minutes) + 1 < FEWEST_IN_SERIES:
        return False
    return bool(1 <= np.median(minutes) <= 15 and np.mean(minutes == np.median(minutes)) > 0.7)


def carried_down(ids: Column, time: Column) -> Column | None:
    """Where each id heads a run of blanks. R's cgmanalysis puts the first and last times under the id."""
    if 2 * np.count_nonzero(codes_of(ids) < 0) < len(ids) - 6 and not ids.cat.categories.isin(NOTHING).any():
        return None
    texts = ids.cat.categories
    no_id = np.asarray(texts.isin(NOTHING) | texts.str.fullmatch(r"[\d./-]{6,10}([ T]\d\d?:\d\d.*)"))
    timed = spread(time.cat.categories.str.contains(r"\d"), time, False, bool)  # not a row of units or totals
    codes = np.where(spread(no_id, ids, True), -1, codes_of(ids))[timed]
    heads = np.flatnonzero(codes >= 0)
    lengths = np.diff(heads, append=len(codes))
    if not len(heads) or heads[0] or lengths.min() < 2 or len(np.unique(codes[heads])) < len(heads):
        return None
    carried = np.full(len(ids), -1)
    carried[timed] = codes[heads].repeat(lengths)
    return pd.Series(categorical(carried, texts), ids.index)


def _spreadsheet_day(text: str) -> str:
    """Counts from 1990 to 2036 as dates."""
    counted = re.fullmatch(r"(\d{5})(\.0+)?", text)
    is_day = counted and SPREADSHEET_1990 <= int(counted[1]) < 50_000
    return str(np.datetime64("1899-12-30") + int(text[:5])) if is_day else text


def _column(texts: pa.Array, codes: np.ndarray, like: Column) -> Column:
    distinct = as_text(pd.Series(pd.array(texts, dtype="str"))).array
    return pd.Series(distinct.take(codes, allow_fill=True), like.index)
