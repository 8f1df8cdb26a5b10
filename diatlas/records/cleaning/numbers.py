"""Numbers, and yes and no, as people write them."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from diatlas.records.cleaning.ledger import Rows, used
from diatlas.records.reader.cells import Array, Column, arrow_texts, categorical, narrowest, spread, texts_of
from diatlas.records.reader.shortening import EXACT
from diatlas.records.vocabulary.standard import languages

_YES = {
    "1",
    "1.0",
    "y",
    "yes",
    "t",
    "true",
    "x",
    "present",
    "positive",
    *languages()["answers"]["yes"].split(),
}
_NO = {
    "0",
    "0.0",
    "n",
    "no",
    "f",
    "false",
    "absent",
    "negative",
    "none",
    *languages()["answers"]["no"].split(),
}
_YES_LETTERS = {"j", "s", "o"}
"""Of ja, sí and oui, in a column that holds nothing else but N."""
_MISSING = {
    "na",
    "n/a",
    "#n/a",
    "nan",
    "nat",
    "null",
    "\\n",
    "none",
    "unknown",
    "missing",
    "not done",
    "not measured",
    "not recorded",
    "not available",
    "not known",
    "not performed",
    "not tested",
    ".",
    "-",
    "?",
    "/",
    "___",
    *languages()["answers"]["unknown"].split(),
}
_MISSING_TEXTS = pa.array(_MISSING)
_SIGNS = {"<": -1, "<=": -1, "≤": -1, "-1": -1, ">": 1, ">=": 1, "≥": 1}
_FLAGS = {"", "*", "!", "h", "l", "hh", "ll", "(h)", "(l)", "high", "low"}
"""What a laboratory prints after an abnormal result."""

_PLAIN = r"^-?\d+(\.\d+)?$"
_NUMBER = re.compile(
    r"(?P<sign>[<>]=?|[≤≥]|=)?\s*(?P<digits>[-+]?[.,]?\d(?:(?:[\d., ]|['’](?=\d{3}))*\d)?\.?)"
    r"(?P<power>[eE][-+]?\d+)?\s*(?P<rest>.*)"
)
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
"""A thousand and more, or a number with three decimals."""
_WITH_MARK = {
    mark: re.compile(rf"[-+]?(\d*|[1-9]\d{{0,2}}([{other}'’ ]\d{{3}})+)([{mark}]\d*)?")
    for mark, other in ((".", ","), (",", "."))
}


@dataclass(frozen=True)
class Numbers:
    value: Array
    censored: Array
    suffix: Column
    """What follows the number in its cell, which may be a unit."""


class Spelt:
    """What each of a column's distinct texts says. `wanted` are those that matter, and that are evidence."""

    def __init__(self, texts: pa.Array, wanted: Array, decimal: str | None) -> None:
        plain = np.asarray(pc.match_substring_regex(texts, _PLAIN))
        self.value = np.array(pc.if_else(plain, texts, None).cast(pa.float64()), float)
        others = np.flatnonzero(wanted & ~plain)
        cells = zip(others.tolist(), texts.take(others).to_pylist(), strict=True)
        found = {at: cell for at, text in cells if (cell := _NUMBER.fullmatch(_normal(text)))}

        either = wanted & plain & np.asarray(pc.match_substring_regex(texts, _EITHER))
        marks = {_own_mark(cell["digits"]) for cell in found.values()} - {None}
        if (wanted & plain & ~either & np.asarray(pc.match_substring(texts, "."))).any():
            marks.add(".")
        mark = decimal or (marks.pop() if len(marks) == 1 else None)
        self.respelt = either & (mark == ",")
        self.value[self.respelt] = np.round(self.value[self.respelt] * 1000)

        self.censored, self.suffix = np.zeros(len(texts), np.int8), np.full(len(texts), None)
        self.unclear = np.zeros(len(texts), bool)
        for at, cell in found.items():
            self._read(at, cell, mark)
        self.value[np.isinf(self.value)] = np.nan

    def _read(self, at: int, cell: re.Match[str], column_mark: str | None) -> None:
        digits = cell["digits"]
        mark = _own_mark(digits) or column_mark or ("." if "," not in digits else None)
        self.unclear[at] = not mark and bool(re.match(_EITHER, digits))
        if mark and _WITH_MARK[mark].fullmatch(digits):
            self.value[at] = float(
                re.sub(rf"[^-\d{mark}]", "", digits).replace(",", ".") + (cell["power"] or "")
            )
            self.censored[at] = _SIGNS.get(cell["sign"], 0)
            self.suffix[at] = None if cell["rest"].casefold() in _FLAGS else cell["rest"]
            self.respelt[at] = bool(re.search(r"[,'’ ]", digits))


def read_numbers(rows: Rows, name: str, which: Array | None = None) -> Numbers:
    """Only the rows in `which` are looked at. What is not a number comes back as NaN."""
    column, which = rows[name], rows.kept if which is None else which & rows.kept
    spelt = Spelt(arrow_texts(column), used(column, which), rows.settings.decimal)
    if spelt.respelt.any():
        rows.convert(
            spread(spelt.respelt, column, False) & which, name, "a decimal comma or grouped thousands"
        )
    if spelt.unclear.any():
        text = "Some numbers have a comma before three digits, and are set aside. Which is the decimal mark?"
        choices = {".": "A point: 1,234 is over a thousand", ",": "A comma: 1,234 is just over one"}
        rows.ask(
            name,
            spread(spelt.unclear, column, False) & which,
            ("decimal",),
            choices,
            kind="decimal",
            text=text,
        )
    codes, suffixes = pd.factorize(spelt.suffix)
    value = spread(spelt.value, column, np.nan)
    if rows.has(name + EXACT):
        exact = rows.raw.rows[name + EXACT].to_numpy()
        np.copyto(value, exact, where=~np.isnan(exact))
    return Numbers(
        value,
        spread(spelt.censored, column, 0),
        pd.Series(categorical(spread(codes, column, -1, narrowest(len(suffixes))), suffixes), copy=False),
    )


def read_plain_numbers(rows: Rows, name: str) -> Array:
    """For ages and lengths of time, where anything but a bare number is missing."""
    numbers = read_numbers(rows, name)
    value = np.where(numbers.suffix.isna() & (numbers.censored == 0), numbers.value, np.nan)
    rows.note(np.isnan(value) & is_filled(rows[name]), name, "not a number; taken as missing")
    return value


def bare_numbers(column: Column) -> Array:
    """The cells that are only a number, and NaN for the others. Nothing is reported."""
    texts = column.cat.categories.str.replace(",", ".").to_numpy()
    return spread(pd.to_numeric(texts, errors="coerce"), column, np.nan, float)


def read_censoring(rows: Rows, numbers: Numbers) -> Array:
    """From the `censored` column, or else from a sign in the value's own cell."""
    if not rows.has("censored"):
        return numbers.censored
    signs = (
        _SIGNS
        | {"below": -1, "left": -1, "low": -1, "above": 1, "right": 1, "high": 1}
        | dict.fromkeys(_YES, 1)
    )
    stated = [signs.get(text.casefold().removesuffix(".0"), 0) for text in texts_of(rows["censored"])]
    return np.where(numbers.censored, numbers.censored, spread(stated, rows["censored"], 0, np.int8))


def yes_or_no(column: Column) -> Array:
    """1, 0 or NaN."""
    answers = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)
    if len(column.cat.categories) < 5:
        letters = {text.casefold() for text in texts_of(column)} - _MISSING
        if len(yes := letters - {"n"}) == 1 and "n" in letters:
            answers |= dict.fromkeys(yes & _YES_LETTERS, 1.0)
    return spread([answers.get(text.casefold(), np.nan) for text in texts_of(column)], column, np.nan, float)


def is_filled(column: Column) -> Array:
    """Neither blank nor one of the usual ways to write "missing"."""
    return spread(~np.asarray(pc.is_in(pc.utf8_lower(arrow_texts(column)), _MISSING_TEXTS)), column, False)


def _normal(text: str) -> str:
    # Full-width digits become plain ones, but 10³ must not become 103.
    return unicodedata.normalize("NFKC", re.sub("(?=[¹²³⁴-⁹])", "^", text[:80])).replace("−", "-")


def _own_mark(digits: str) -> str | None:
    """The decimal mark, where only one makes a number of these digits."""
    fitting = [mark for mark, shape in _WITH_MARK.items() if shape.fullmatch(digits)]
    return fitting[0] if len(fitting) == 1 else None
