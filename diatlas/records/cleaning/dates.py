"""Dates in any common spelling. Their order is decided once for each file, and never guessed."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from diatlas.records.cleaning.date_spellings import SPREADSHEET_1990, SpeltDates, take_apart
from diatlas.records.cleaning.ledger import Rows
from diatlas.records.cleaning.numbers import is_filled, read_plain_numbers
from diatlas.records.cleaning.placeholders import placeholder_dates, without_placeholders
from diatlas.records.reader.cells import Array, Column, arrow_texts, spread
from diatlas.records.reader.shortening import EXACT
from diatlas.records.tables import DAY, DAYS_PER_YEAR, NO_DATE

DATE_COLUMNS = (
    *("date", "time", "end_date", "follow_up_date", "age_date"),
    *("birth_date", "entry_date", "death_date", "exit_date", "onset_date", "covered_from", "covered_to"),
)

_DAY_ZERO = date(2000, 1, 1)
_DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": DAYS_PER_YEAR / 12, "years": DAYS_PER_YEAR}
_EPOCHS = {"spreadsheet": "1899-12-30", "sas": "1960-01-01", "unix": "1970-01-01"}


class Calendar:
    """How one file writes its dates, judged from all of its date columns."""

    def __init__(self, tables: Sequence[Rows]) -> None:
        # The tables cut from one wide file share their dates' categories, which are taken apart only once.
        self._spelt: dict[int, SpeltDates] = {}
        columns = [(rows, name) for rows in tables for name in DATE_COLUMNS if rows.has(name)]
        settings = tables[0].settings
        self._order = settings.date_order or tables[0].raw.date_order or self._evident_order(columns)
        self._epoch = _EPOCHS.get(
            settings.date_numbers or self._evident_epoch(columns), _EPOCHS["spreadsheet"]
        )

    def read(self, rows: Rows, name: str, *, clock: bool = False) -> Array:
        """A column's dates, as whole days unless `clock`. What is no date comes back missing."""
        if not rows.has(name):
            return np.full(len(rows), NO_DATE)
        if rows.settings.date_numbers == "offset" and name != "birth_date":
            return day_zero(rows) + read_lengths(rows, name, clock=clock)
        column, spelt = rows[name], self._parts(rows[name])
        dates, counted = spelt.dates(self._order), ~np.isnan(spelt.count)
        seconds = np.round(spelt.count[counted] * 86400).astype(int)
        # A 0 is how an empty date cell is often exported.
        dates[counted] = np.where(seconds != 0, np.datetime64(self._epoch, "s") + seconds, NO_DATE)
        # Databases write "never" and "not known" as the ends of their calendars.
        days = dates.astype("datetime64[D]")
        placeholder = (days >= np.datetime64("2999-01-01")) | (days == np.datetime64("1899-12-30"))
        if name == "birth_date":
            # 25 may be 1925 or 2025.
            unclear = spelt.short_years(self._order) & (days >= np.datetime64("2000-01-01"))
            dates[unclear & (days < np.datetime64(f"{date.today().year + 2}-01-01"))] = NO_DATE
        else:
            placeholder |= days <= np.datetime64("1900-01-01")
        if not clock:
            placeholder |= placeholder_dates(days, column, rows["patient_id"], births=name == "birth_date")
        dates[placeholder] = NO_DATE
        read = ~np.isnat(dates)
        for these, reason in (
            (spelt.unordered, f"a date read {self._order.replace('_', ' ')}"),
            (counted, f"a count of days from {self._epoch}"),
            ((spelt.parts[2] < 0) & ~counted, "a year or a month alone; taken as its middle"),
        ):
            if (these & read).any():
                rows.convert(spread(these & read, column, False), name, reason)
        dates = spread(dates if clock else dates.astype(days.dtype).astype(NO_DATE.dtype), column, NO_DATE)
        if rows.has(name + EXACT):
            dates += np.nan_to_num(rows.raw.rows[name + EXACT].to_numpy()).astype(int)
        return dates

    def offsets(self, rows: Rows, name: str) -> Array:
        """The minutes by which each time is ahead of UTC, or NaN where its cell does not say."""
        return spread(self._parts(rows[name]).offset, rows[name], np.nan)

    def read_optional(self, rows: Rows, name: str) -> Array:
        dates = self.read(rows, name)
        if rows.has(name):
            rows.note(np.isnat(dates) & is_filled(rows[name]), name, "not a usable date; taken as missing")
        return dates

    def latest(self, rows: Rows, name: str, dates: Array) -> Array:
        """For the `dates` that were given only as a year or a month, its last day."""
        spelt, latest = self._parts(rows[name]), np.full(len(rows), NO_DATE)
        for part, period in ((2, "M"), (1, "Y")):
            vague = spread((spelt.parts[part] < 0) & np.isnan(spelt.count), rows[name], False)
            latest[vague] = (dates[vague].astype(f"datetime64[{period}]") + 1).astype(NO_DATE.dtype) - DAY
        return latest

    def when(self, rows: Rows, name: str, *, clock: bool = False) -> Array:
        """Each row's date: its own, or else from its offset, or else the study file's for the whole table."""
        if rows.has(name) or not (rows.has("offset") or rows.settings.day_zero):
            return self.read(rows, name, clock=clock)
        zero = day_zero(rows)
        return zero + read_lengths(rows, "offset", clock=clock) if rows.has("offset") else zero

    def _parts(self, column: Column) -> SpeltDates:
        if id(column.cat.categories) not in self._spelt:
            self._spelt[id(column.cat.categories)] = take_apart(arrow_texts(column))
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
        if any(rows.raw.kind == "cgm" for rows, _ in columns) and not behind.any():
            # Only in the right order does a sensor run on through midnight.
            steady = (np.diff(np.sort(readings), axis=1) <= np.timedelta64(30, "m")).sum(axis=1)
            if np.count_nonzero(steady == steady.max()) == 1:
                return orders[int(steady.argmax())]
        rows, name = next((rows, name) for rows, name in columns if self._parts(rows[name]).unordered.any())
        if rows.settings.usual_date_order and not behind.any():
            return rows.settings.usual_date_order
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
        if counts and not any(np.nanmedian(count) >= SPREADSHEET_1990 for _, _, count in counts):
            rows, name, count = counts[0]
            text = "The dates are numbers. From when do they count days?"
            choices = {
                "spreadsheet": "1900, as in a spreadsheet",
                "sas": "1960, as in SAS or Stata",
                "unix": "1970, as in R",
                "offset": "Each patient's own start",
            }
            which = spread(~np.isnan(count), rows[name], False)
            rows.ask(name, which, ("date_numbers",), choices, kind="date_numbers", text=text, blocking=True)
        return "spreadsheet"


def day_zero(rows: Rows) -> Array:
    return np.full(len(rows), np.datetime64(rows.settings.day_zero or _DAY_ZERO, "s"))


def read_lengths(rows: Rows, name: str, *, clock: bool = False) -> Array:
    """Lengths of time, in the table's `time_unit`."""
    lengths = read_plain_numbers(rows, name)
    lengths = without_placeholders(rows, name, lengths) if name == "follow_up" else lengths
    return as_time(lengths * _DAYS_IN[rows.settings.time_unit], clock=clock)


def as_time(days: Array, *, clock: bool = False) -> Array:
    """Days as a length of time. Centuries are missing."""
    days = np.where(np.abs(days) < 200 * DAYS_PER_YEAR, days, np.nan)
    return np.asarray((days if clock else np.round(days)) * DAY)
