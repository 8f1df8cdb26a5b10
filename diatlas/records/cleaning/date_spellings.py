"""The ways to write a date, taken apart a column at a time."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diatlas.records.reader.cells import Array
from diatlas.records.tables import NO_DATE

SPREADSHEET_1990 = 32_874
"""The days that a spreadsheet has counted by 1990. SAS and R count any recent day with a smaller number."""
_ORDERS = {"day_first": (2, 1, 0), "month_first": (2, 0, 1), "year_first": (0, 1, 2)}
"""Where the year, the month and the day stand."""
_MONTHS = (
    *("jan|ene|gen", "feb|fev", "mar|mrt|mrz|maa", "apr|abr|avr", "may|mai|mei|maj|mag", "jun|juin|giu"),
    *("jul|juil|lug", "aug|ago|aou", "sep|set", "oct|okt|ott|out", "nov", "dec|dez|dic|des"),
)
_ZONE = (
    r" ?(?P<zone>z|utc|[a-z]{1,4}t)? ?(?:(?P<sign>[+-])(?P<ahead>\d\d?)(?::?(?P<ahead_minutes>\d\d))?"
    r"(?:\[[\w/+-]+\]| \([\w ]+\))?)?"  # Java and JavaScript add the zone's name
)
_CLOCK = (
    r"(?:(?:t|[ ,:]+)(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,]\d+)?)?"
    rf" ?(?:(?P<half>[ap])\.?m\.?)?{_ZONE}|z|[+-]\d\d:\d\d)?$"
)
_PACKED_CLOCK = rf"(?:t?(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)?{_ZONE}|\.0)?$"
_WEEKDAY, _NAME = r"^(?:[a-z]+,? )?", r"(?P<name>[a-z]{3,})"
_DAY, _YEAR, _FULL_YEAR = (
    r"(?P<c>\d\d?)(?:st|nd|rd|th)?",
    r"(?P<a>\d{4}|\d\d)",
    r"(?P<a>(?:1[89]|2[0-2])\d\d)",
)
_ISO_TIME = b"0000-00-00 00:00:00"
_SHAPE = bytes.maketrans(b"123456789t", b"000000000 ")
_SPELLINGS = (
    r"^(?P<a>\d{1,4})(?P<mark>[-/. ]) ?(?P<b>\d\d?)[-/. ] ?(?P<c>\d{4}|\d\d?)\.?" + _CLOCK,
    "^" + _FULL_YEAR + r"(?P<b>\d\d)(?P<c>\d\d)" + _PACKED_CLOCK,
    f"{_WEEKDAY}{_DAY}[-/. ]*{_NAME}[-/., ]*{_YEAR}{_CLOCK}",
    f"{_WEEKDAY}{_NAME}[-/. ]+{_DAY}[-/., ]+{_YEAR}{_CLOCK}",
    f"^{_FULL_YEAR}[-/. ]+{_NAME}[-/. ]+{_DAY}{_CLOCK}",
    rf"^{_FULL_YEAR}(?:[-/](?P<b>\d\d?)|\.0)?$",
    rf"^(?:(?P<b>\d\d?)|{_NAME})[-/. ]{_FULL_YEAR}$",
)


@dataclass(frozen=True)
class SpeltDates:
    """Each distinct text of a column, taken apart."""

    parts: Array
    """Three numbers: year, month and day, or as written where `unordered`. -1 stands for none."""
    seconds: Array
    unordered: Array
    dashed: Array
    count: Array
    """Where the text is a bare number, which may count days."""
    offset: Array
    """The minutes by which the time is ahead of UTC, or NaN where it does not say. `dates` leaves it out."""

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

    def likely_dates(self) -> Array:
        """The whole dates, in the order that fits most. Day and month may yet be the wrong way round."""
        dates = min(map(self.dates, ("day_first", "month_first")), key=lambda each: np.isnat(each).sum())
        return np.where(self.parts[2] < 0, NO_DATE, dates)

    def short_years(self, order: str) -> Array:
        year = np.where(self.unordered, self.parts[_ORDERS[order][0]], self.parts[0])
        return np.asarray((year >= 0) & (year < 100))


def take_apart(texts: pa.Array) -> SpeltDates:
    size = len(texts)
    spelt = SpeltDates(
        np.full((3, size), -1),
        np.zeros(size, int),
        np.zeros(size, bool),
        np.zeros(size, bool),
        np.full(size, np.nan),
        np.full(size, np.nan, np.float32),
    )
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pa.array(
            [re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", t)) for t in texts.to_pylist()],
            pa.string(),
        )
    texts = pc.ascii_lower(texts)
    if not len(left := _take_iso_times(texts, spelt)):
        return spelt
    for pattern in _SPELLINGS:
        if not len(left):
            break
        found = pc.extract_regex(texts.take(left), pattern)
        fits = np.asarray(found.is_valid())
        at, left, found = left[fits], left[~fits], found.filter(fits)
        fields = {field.name: found.field(field.name) for field in found.type}
        a, b, c, hour, minute, second = (
            _integers(fields.get(n), len(at)) for n in ("a", "b", "c", "hour", "minute", "second")
        )
        if "name" in fields:
            named = [np.asarray(pc.match_substring_regex(fields["name"], f"^({month})")) for month in _MONTHS]
            b = np.where(b >= 0, b, np.select(named, range(1, 13), 0))
        if "half" in fields:
            half = fields["half"]
            hour = np.where(
                np.asarray(pc.equal(half, "")), hour, hour % 12 + 12 * np.asarray(pc.equal(half, "p"))
            )
        spelt.parts[:, at], spelt.seconds[at] = (a, b, c), _clock(hour, minute, second)
        if "zone" in fields:
            spelt.offset[at] = _offsets(fields, len(at))
        if "mark" in fields:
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


def _take_iso_times(texts: pa.Array, into: SpeltDates) -> Array:
    """Reads each `2015-03-04t10:20:30` by the places of its digits, and returns the other texts' positions.

    Most sensors write this, and every reading has its own. Extracting by a pattern takes ten times as long.
    """
    fits = np.array(pc.equal(pc.binary_length(texts), 19).fill_null(False))
    if fits.any():
        packed = texts.filter(fits).cast(pa.binary(19)).buffers()[1].to_pybytes()[: 19 * fits.sum()]
        letters = np.frombuffer(packed, np.uint8).reshape(-1, 19)
        if (shapes := packed.translate(_SHAPE)) != _ISO_TIME * len(letters):
            fits[fits.copy()] = shaped = np.frombuffer(shapes, "S19") == _ISO_TIME
            letters = letters[shaped]
        digits = letters.T.astype(np.int32, "C") - ord("0")
        century, year, month, day, hour, minute, second = (
            10 * digits[at] + digits[at + 1] for at in (0, 2, 5, 8, 11, 14, 17)
        )
        rows = slice(None) if fits.all() else fits
        into.parts[:, rows], into.dashed[rows] = (100 * century + year, month, day), True
        into.seconds[rows] = _clock(hour, minute, second)
    return np.flatnonzero(~fits)


def _clock(hour: Array, minute: Array, second: Array) -> Array:
    """Seconds since midnight, or -1 for no time of day. A part that is -1 was not given."""
    clock = 3600 * hour.clip(0) + 60 * minute.clip(0) + second.clip(0)
    return np.where((clock <= 86400) & (minute < 60), clock, -1)


def _offsets(fields: dict[str, pa.Array], size: int) -> Array:
    """Other zones' names, such as CET, are the wearer's own. BST is known because it takes turns with GMT."""
    hours, minutes = (_integers(fields[name], size) for name in ("ahead", "ahead_minutes"))
    sign = np.where(np.asarray(pc.equal(fields["sign"], "-")), -1, 1)
    utc, summer = (
        np.asarray(pc.match_substring_regex(fields["zone"], p)) for p in ("^(z|utc|gmt)$", "^bst$")
    )
    return np.select([hours >= 0, utc, summer], [sign * (60 * hours + minutes.clip(0)), 0, 60], np.nan)


def _integers(texts: pa.Array | None, size: int) -> Array:
    if texts is None:
        return np.full(size, -1)
    return np.asarray(pc.if_else(pc.equal(texts, ""), "-1", texts).cast(pa.int64()))
