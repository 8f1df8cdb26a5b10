"""Dates in any common spelling. Their order is decided once for each file, and never guessed."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from records.cleaning.ledger import Rows
from records.cleaning.numbers import is_filled, read_plain_numbers
from records.reader.cells import Array, Column, arrow_texts, spread
from records.tables import DAYS_PER_YEAR

NO_DATE = np.datetime64("NaT", "s")
DAY = np.timedelta64(86400, "s")
DAY_ZERO = date(2000, 1, 1)
"""Where offsets start, unless the study file says."""
DATE_COLUMNS = (
    "date", "time", "end_date", "birth_date", "entry_date", "death_date", "exit_date", "follow_up_date", "age_date",
)  # fmt: skip

_DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": DAYS_PER_YEAR / 12, "years": DAYS_PER_YEAR}
_EPOCHS = {"spreadsheet": "1899-12-30", "sas": "1960-01-01", "unix": "1970-01-01"}
_ORDERS = {"day_first": (2, 1, 0), "month_first": (2, 0, 1), "year_first": (0, 1, 2)}
"""Where the year, the month and the day stand."""
_MONTHS = "jan|ene feb|fev mar|mrt|maa apr|abr|avr may|mai|mei jun|juin jul|juil aug|ago|aou sep oct|okt nov dec|dez|dic"
_CLOCK = (
    r"(?:(?:t|[ ,:]+)(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,]\d+)?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?:z|utc|gmt|[a-z]{1,3}[sd]?t)? ?(?:[+-]\d\d(?::?\d\d)?)?|z|[+-]\d\d:\d\d)?$"
)
_SPELLINGS = {
    "numeric": r"^(?P<a>\d{1,4})(?P<mark>[-/. ]) ?(?P<b>\d\d?)[-/. ] ?(?P<c>\d{4}|\d\d?)\.?" + _CLOCK,
    "packed": r"^(?P<a>(?:1[89]|2[0-2])\d\d)(?P<b>[01]\d)(?P<c>[0-3]\d)(?:t?(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)?)?$",
    "day_and_name": r"^(?:[a-z]+,? )?(?P<c>\d\d?)(?:st|nd|rd|th)?[-/. ]*(?P<name>[a-z]{3,})[-/., ]*(?P<a>\d{4}|\d\d)" + _CLOCK,
    "name_and_day": r"^(?:[a-z]+,? )?(?P<name>[a-z]{3,})[-/. ]+(?P<c>\d\d?)(?:st|nd|rd|th)?[-/., ]+(?P<a>\d{4}|\d\d)" + _CLOCK,
    "year_and_name": r"^(?P<a>\d{4})[-/. ]+(?P<name>[a-z]{3,})[-/. ]+(?P<c>\d\d?)" + _CLOCK,
    "month": r"^(?P<a>\d{4})[-/](?P<b>\d\d?)$",
    "month_then_year": r"^(?:(?P<b>\d\d?)|(?P<name>[a-z]{3,}))[-/. ](?P<a>\d{4})$",
    "year": r"^(?P<a>(?:1[89]|2[0-2])\d\d)(?:\.0)?$",
}  # fmt: skip


@dataclass(frozen=True)
class _Spelt:
    """Each distinct text of a column, taken apart."""

    parts: Array
    """Three numbers: year, month and day, or as written where `unordered`. -1 stands for none."""
    seconds: Array
    unordered: Array
    dashed: Array
    count: Array
    """Where the text is a bare number, which may count days."""

    def dates(self, order: str) -> Array:
        year, month, day = np.where(self.unordered, self.parts[list(_ORDERS[order])], self.parts)
        short = self.short_years(order)
        year = np.where(short, year + np.where(year <= date.today().year % 100 + 1, 2000, 1900), year)
        # The middle of a year or a month is the nearest, on average, to the true day.
        month, day = np.where(month < 0, 7, month), np.where(month < 0, 1, np.where(day < 0, 15, day))
        first = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
        days = first.astype("datetime64[D]") + (day - 1)
        sound = (
            (year >= 1800)
            & (month >= 1)
            & (month <= 12)
            & (day >= 1)
            & (days < first + 1)
            & (self.seconds >= 0)
        )
        return np.where(sound, days.astype("datetime64[s]") + self.seconds, NO_DATE)

    def short_years(self, order: str) -> Array:
        year = np.where(self.unordered, self.parts[_ORDERS[order][0]], self.parts[0])
        return (year >= 0) & (year < 100)


def _take_apart(texts: pa.Array) -> _Spelt:
    size = len(texts)
    spelt = _Spelt(
        np.full((3, size), -1),
        np.zeros(size, int),
        np.zeros(size, bool),
        np.zeros(size, bool),
        np.full(size, np.nan),
    )
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pa.array(
            [re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", t)) for t in texts.to_pylist()],
            pa.string(),
        )
    texts, left = pc.ascii_lower(texts), np.arange(size)
    for spelling, pattern in _SPELLINGS.items():
        found = pc.extract_regex(texts.take(left), pattern)
        fits = np.asarray(found.is_valid())
        at, left, found = left[fits], left[~fits], found.filter(fits)
        fields = {field.name: found.field(field.name) for field in found.type}
        a, b, c, hour, minute, second = (
            _integers(fields.get(n), len(at)) for n in ("a", "b", "c", "hour", "minute", "second")
        )
        if "name" in fields:
            named = [
                np.asarray(pc.match_substring_regex(fields["name"], f"^({month})"))
                for month in _MONTHS.split()
            ]
            b = np.where(b >= 0, b, np.select(named, range(1, 13), 0))
        if "half" in fields:
            half = fields["half"]
            hour = np.where(
                np.asarray(pc.equal(half, "")), hour, hour % 12 + 12 * np.asarray(pc.equal(half, "p"))
            )
        clock = 3600 * hour.clip(0) + 60 * minute.clip(0) + second.clip(0)
        spelt.parts[:, at], spelt.seconds[at] = (
            (a, b, c),
            np.where((clock <= 86400) & (minute < 60), clock, -1),
        )
        if spelling == "numeric":
            spelt.unordered[at] = np.asarray(pc.utf8_length(fields["a"])) <= 2
            spelt.dashed[at] = np.asarray(pc.equal(fields["mark"], "-"))
    bare = pc.if_else(pc.match_substring_regex(texts, r"^-?\d{1,5}([.,]\d+)?$"), texts, None)
    spelt.count[:] = pc.replace_substring(bare, ",", ".").cast(pa.float64()).to_numpy(zero_copy_only=False)
    # Four digits are a year, unless most of the column's numbers cannot be.
    is_year = ~np.isnan(spelt.count) & (spelt.parts[0] >= 0)
    if np.count_nonzero(~np.isnan(spelt.count) & ~is_year) * 2 <= np.count_nonzero(
        np.asarray(texts.is_valid())
    ):
        spelt.count[:] = np.nan
    return spelt


def _integers(texts: pa.Array | None, size: int) -> Array:
    if texts is None:
        return np.full(size, -1)
    return np.asarray(pc.if_else(pc.equal(texts, ""), "-1", texts).cast(pa.int64()))


class Calendar:
    """How one file writes its dates, judged from all of its date columns."""

    def __init__(self, tables: Sequence[Rows]) -> None:
        # The tables cut from one wide file share their dates' categories, which are taken apart only once.
        self._spelt: dict[int, _Spelt] = {}
        columns = [(rows, name) for rows in tables for name in DATE_COLUMNS if rows.has(name)]
        settings = tables[0].settings
        self._order = settings.date_order or self._evident_order(columns)
        self._epoch = settings.date_numbers or self._evident_epoch(columns)

    def read(self, rows: Rows, name: str, *, clock: bool = False) -> Array:
        """A column's dates, as whole days unless `clock`. What is no date comes back missing."""
        if not rows.has(name):
            return np.full(len(rows), NO_DATE)
        column, spelt = rows[name], self._parts(rows[name])
        dates, counted = spelt.dates(self._order), ~np.isnan(spelt.count)
        seconds = np.round(spelt.count[counted] * 86400).astype(int)
        # A 0 is how an empty date cell is often exported.
        dates[counted] = np.where(seconds != 0, np.datetime64(_EPOCHS[self._epoch], "s") + seconds, NO_DATE)
        # Databases write "never" and "not known" as the ends of their calendars.
        days = dates.astype("datetime64[D]")
        placeholder = (days >= np.datetime64("2999-01-01")) | (days == np.datetime64("1899-12-30"))
        if name == "birth_date":
            # 25 may be 1925 or 2025.
            unclear = spelt.short_years(self._order) & (days >= np.datetime64("2000-01-01"))
            dates[unclear & (days < np.datetime64(f"{date.today().year + 2}-01-01"))] = NO_DATE
        else:
            placeholder |= days <= np.datetime64("1900-01-01")
        dates[placeholder] = NO_DATE
        read = ~np.isnat(dates)
        for these, reason in (
            (spelt.unordered, f"a date read {self._order.replace('_', ' ')}"),
            (counted, f"a count of days from {_EPOCHS[self._epoch]}"),
            ((spelt.parts[2] < 0) & ~counted, "a year or a month alone; taken as its middle"),
        ):
            if (these & read).any():
                rows.convert(spread(these & read, column, False), name, reason)
        return spread(
            dates if clock else dates.astype("datetime64[D]").astype(NO_DATE.dtype), column, NO_DATE
        )

    def read_optional(self, rows: Rows, name: str) -> Array:
        dates = self.read(rows, name)
        if rows.has(name):
            rows.note(np.isnat(dates) & is_filled(rows[name]), name, "not a usable date; taken as missing")
        return dates

    def when(self, rows: Rows, name: str, *, clock: bool = False) -> Array:
        """Each row's date: its own, or else from its offset, or else the study file's for the whole table."""
        if rows.has(name) or not (rows.has("offset") or rows.settings.day_zero):
            return self.read(rows, name, clock=clock)
        zero = np.full(len(rows), np.datetime64(rows.settings.day_zero or DAY_ZERO, "s"))
        return zero + read_lengths(rows, "offset", clock=clock) if rows.has("offset") else zero

    def _parts(self, column: Column) -> _Spelt:
        if id(column.cat.categories) not in self._spelt:
            self._spelt[id(column.cat.categories)] = _take_apart(arrow_texts(column))
        return self._spelt[id(column.cat.categories)]

    def _evident_order(self, columns: Sequence[tuple[Rows, str]]) -> str:
        spelt = [each for each in (self._parts(rows[name]) for rows, name in columns) if each.unordered.any()]
        if not spelt:
            return "day_first"
        orders = ["day_first", "month_first"]
        if all((each.dashed & (each.parts[2] < 100))[each.unordered].all() for each in spelt):
            orders.append("year_first")
        readings = np.array(
            [np.concatenate([each.dates(o)[each.unordered] for each in spelt]) for o in orders]
        )
        fits = ~np.isnat(readings)
        best = int(fits.sum(axis=1).argmax())
        same = (readings.view(int) == readings[best].view(int)).all(axis=1)
        # One slip among many dates that fit only the other order is a slip. Anything closer is unclear.
        ahead, behind = (fits[best] & ~fits).sum(axis=1), (fits & ~fits[best]).sum(axis=1)
        if (same | (ahead > 20 * behind)).all():
            return orders[best]
        rows, name = next((rows, name) for rows, name in columns if self._parts(rows[name]).unordered.any())
        problem = (
            "Some dates fit only one order, and some only another"
            if behind.any()
            else "Every date fits more than one order"
        )
        labels = {
            "day_first": "Day, month, year",
            "month_first": "Month, day, year",
            "year_first": "Year, month, day",
        }
        which = spread(self._parts(rows[name]).unordered, rows[name], False)
        choices = {order: labels[order] for order in orders}
        text = f"{problem}. Does the day or the month come first?"
        rows.ask(name, which, ("date_order",), choices, kind="date_order", text=text, blocking=True)
        return orders[best]

    def _evident_epoch(self, columns: Sequence[tuple[Rows, str]]) -> str:
        counts = [(rows, name, self._parts(rows[name]).count) for rows, name in columns]
        counts = [(rows, name, count) for rows, name, count in counts if np.nan_to_num(count).any()]
        # From 1990 in a spreadsheet. Counted from 1960 or 1970, the same numbers would lie beyond 2050.
        if counts and not any(np.nanmedian(count) >= 32874 for _, _, count in counts):
            rows, name, count = counts[0]
            text = "The dates are numbers. From when do they count days? (If from each patient's own start, read the column as offset.)"
            choices = {
                "spreadsheet": "1900, as in a spreadsheet",
                "sas": "1960, as in SAS or Stata",
                "unix": "1970, as in R",
            }
            which = spread(~np.isnan(count), rows[name], False)
            rows.ask(name, which, ("date_numbers",), choices, kind="date_numbers", text=text, blocking=True)
        return "spreadsheet"


def read_lengths(rows: Rows, name: str, *, clock: bool = False) -> Array:
    """Lengths of time, in the table's `time_unit`."""
    return as_time(read_plain_numbers(rows, name) * _DAYS_IN[rows.settings.time_unit], clock=clock)


def as_time(days: Array, *, clock: bool = False) -> Array:
    """Days as a length of time. Centuries are missing."""
    days = np.where(np.abs(days) < 200 * DAYS_PER_YEAR, days, np.nan)
    return np.round(days * 86400 if clock else np.round(days) * 86400).astype("timedelta64[s]")
