"""What the first cells of a column hold: dates, numbers, codes, units or names that are known."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from diatlas.records.cleaning.date_spellings import take_apart
from diatlas.records.cleaning.ledger import preview
from diatlas.records.cleaning.numbers import bare_numbers, is_filled, yes_or_no
from diatlas.records.cleaning.sexes import sexes_of
from diatlas.records.reader.cells import Array, as_text, spread, texts_of
from diatlas.records.vocabulary.codes import SHAPES
from diatlas.records.vocabulary.matching import Matchers
from diatlas.records.vocabulary.units import unit_key, unit_positions

FIRST_ROWS = 2000
_MOST = 0.8
_COMMONEST = 60
"""Only so many of a column's texts are looked up."""


class Contents:
    """One column's first cells. Most properties say whether most of the filled ones are of some kind."""

    def __init__(self, header: str, cells: list[str], matchers: Matchers, rows: int = 0) -> None:
        """`rows` counts those of the table's first rows that are not empty."""
        self._header, self._matchers = header, matchers
        self._column = as_text(pd.Series(cells, dtype="str"))
        self._filled = self._column[is_filled(self._column)].cat.remove_unused_categories()
        self._counts = Counter(map(str, self._filled.tolist()))
        self.distinct, self.empty = len(self._counts), not self._counts
        self.complete = len(self._filled) > _MOST * rows
        self.unique = self.distinct == len(self._filled)

    def share(self, test: Callable[[str], object]) -> float:
        commonest = self._counts.most_common(_COMMONEST)
        return sum(count for text, count in commonest if test(text)) / max(1, sum(n for _, n in commonest))

    def match(self, pattern: str) -> bool:
        return self.share(re.compile(pattern).fullmatch) > _MOST

    @cached_property
    def days(self) -> Array:
        """Each row's date, where it is a whole one. Its day and month may be the wrong way round."""
        spelt = take_apart(pa.array(texts_of(self._column), pa.string()))
        return spread(spelt.likely_dates(), self._column, "NaT", "M8[s]")

    @cached_property
    def dates(self) -> bool:
        return bool(np.count_nonzero(~np.isnat(self.days)) > 0.6 * len(self._filled))

    @property
    def rough_dates(self) -> bool:
        """Dates, or what a header may show to be dates: years, months or counts of days."""
        return self.dates or self.match(r"-?\d{4,5}([.,]\d+)?|\d{4}-\d\d?|\d\d?[-/.]\d{4}")

    @property
    def births(self) -> bool:
        return self.dates and self.complete and bool(self.middle_day < np.datetime64("1985"))

    @property
    def middle_day(self) -> np.datetime64:
        days = np.sort(self.days[~np.isnat(self.days)])
        return np.datetime64(days[len(days) // 2] if len(days) else "NaT", "s")

    @property
    def times(self) -> bool:
        return self.match(r"(.*[ T])?\d\d?:\d\d.*")

    @property
    def minutes_apart(self) -> bool:
        """Whether these are times that follow one another as a sensor's do."""
        if not self.dates:
            return self.times and self.distinct > 3
        steps = np.diff(np.unique(self.days[~np.isnat(self.days)]))
        return bool(np.count_nonzero(steps <= np.timedelta64(30, "m")) > len(self._filled) / 20 + 1)

    @property
    def numbers(self) -> bool:
        return self.share(re.compile(r"[<>=≤≥ ]*-?\d+([.,/]\d+)?").fullmatch) > 0.5 and not self.dates

    @cached_property
    def values(self) -> Array:
        """The filled cells as numbers, or NaN."""
        return bare_numbers(self._filled)

    def between(self, low: float, high: float) -> bool:
        values = self.values
        return bool(np.count_nonzero((values >= low) & (values <= high)) > _MOST * len(values))

    @property
    def ids(self) -> bool:
        return not self.dates and not self.match(r"-?\d+[.,]\d*[1-9]")

    @property
    def yes_or_no(self) -> bool:
        return not self.empty and not np.isnan(yes_or_no(self._filled)).any()

    @cached_property
    def sexes(self) -> bool:
        """Both sexes, in words or letters."""
        known = sexes_of(self._counts, self._header)
        return len(set(known.values())) == 2 and self.share(known.get) > _MOST

    @cached_property
    def units(self) -> bool:
        variables = self._matchers.vocabulary.variables.values()
        # One letter could be a sex or a flag as well as metres.
        known = {key for each in variables for key in unit_positions(each) if len(key) > 2 or key == "%"}
        return self.share(lambda text: unit_key(text) in known) > 1 / 3

    @cached_property
    def tests(self) -> bool:
        return self.share(self._matchers.variable) > 0.1

    @cached_property
    def drug_codes(self) -> bool:
        return self.match(r"[A-Z]\d\d[A-Z]{1,2}(\d\d)?")

    @cached_property
    def drug_names(self) -> bool:
        return self.share(lambda text: not re.match(r".?\d", text) and self._matchers.drugs(text)) > 0.1

    @cached_property
    def diagnosis_codes(self) -> bool:
        def is_known(code: str) -> object:
            return self._matchers.conditions(code, "icd10") or self._matchers.conditions(code, "icpc")

        return self.match(SHAPES["icd10"].pattern) and self.share(is_known) > 0.02

    @cached_property
    def diagnosis_names(self) -> bool:
        return self.share(lambda text: not re.match(r".?\d", text) and self._matchers.conditions(text)) > 0.1

    def lasts_from(self, start: "Contents") -> bool:
        """Whether these dates come from a week to two years after the others of their rows, as ends do."""
        days = (self.days - start.days) / np.timedelta64(1, "D")
        return bool(np.count_nonzero((days >= 7) & (days <= 730)) > 0.5 * np.count_nonzero(~np.isnan(days)))

    @property
    def preview(self) -> tuple[str, ...]:
        return preview(self._counts)
