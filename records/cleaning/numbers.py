"""Numbers, and yes and no, as people write them."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from records.cleaning.ledger import Rows, used
from records.reader.cells import Array, Column, arrow_texts, categorical, narrowest, spread, texts_of

_YES = {"1", "1.0", "y", "yes", "t", "true", "x", "present", "positive", "ja", "si", "sí", "oui"}
_NO = {"0", "0.0", "n", "no", "f", "false", "absent", "negative", "none", "nee", "nein", "non"}
_MISSING = {"na", "n/a", "#n/a", "nan", "nat", "null", "\\n", "none", "unknown", "missing", ".", "-", "?", "/", "___"}
_SIGNS = {"<": -1, "<=": -1, "≤": -1, "-1": -1, ">": 1, ">=": 1, "≥": 1}

_PLAIN = r"^-?\d+(\.\d+)?$"
_NUMBER = re.compile(r"(?P<sign>[<>]=?|[≤≥]|=)?\s*(?P<digits>[-+]?[.,]?\d(?:[\d.,'’ ]*\d)?\.?)(?P<power>[eE][-+]?\d+)?\s*(?P<rest>.*)")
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


def read_numbers(rows: Rows, name: str, which: Array | None = None) -> Numbers:
    """Only the rows in `which` are looked at. What is not a number comes back as NaN."""
    column, which = rows[name], rows.kept if which is None else which & rows.kept
    texts, wanted = arrow_texts(column), used(column, which)
    plain = pc.match_substring_regex(texts, _PLAIN)
    value = pc.if_else(plain, texts, None).cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    others = np.flatnonzero(wanted & ~np.asarray(plain))
    cells = {at: _NUMBER.fullmatch(_normal(text)) for at, text in zip(others, texts.take(others).to_pylist(), strict=True)}
    found = {at: cell for at, cell in cells.items() if cell}

    marks = {_own_mark(cell["digits"]) for cell in found.values()} - {None}
    either = wanted & np.asarray(pc.match_substring_regex(texts, _EITHER))
    if (wanted & np.asarray(plain) & np.asarray(pc.match_substring(texts, ".")) & ~either).any():
        marks.add(".")
    mark = rows.settings.decimal or (marks.pop() if len(marks) == 1 else None)
    if mark == ",":
        value[either] *= 1000

    censored, suffix = np.zeros(len(texts), np.int8), np.full(len(texts), "", object)
    respelt, unclear = either & (mark == ","), np.zeros(len(texts), bool)
    for at, cell in found.items():
        digits = cell["digits"]
        own = _own_mark(digits) or mark or ("." if "," not in digits else None)
        if own and _WITH_MARK[own].fullmatch(digits):
            value[at] = float(re.sub(rf"[^-\d{own}]", "", digits).replace(",", ".") + (cell["power"] or ""))
            censored[at], suffix[at] = _SIGNS.get(cell["sign"], 0), cell["rest"]
            respelt[at] = bool(re.search(r"[,'’ ]", digits))
        unclear[at] = not own and bool(re.match(_EITHER, digits))
    value[np.isinf(value)] = np.nan

    if respelt.any():
        rows.convert(spread(respelt, column, False) & which, name, "a decimal comma or grouped thousands")
    if unclear.any():
        text = "Some numbers have a comma before three digits. Which is the decimal mark?"
        choices = {".": "A point: 1,234 is over a thousand", ",": "A comma: 1,234 is just over one"}
        rows.ask(name, spread(unclear, column, False) & which, ("decimal",), choices, kind="decimal", text=text)
    codes, suffixes = pd.factorize(np.where(suffix == "", None, suffix))
    return Numbers(
        spread(value, column, np.nan),
        spread(censored, column, 0),
        pd.Series(categorical(spread(codes, column, -1, narrowest(len(suffixes))), suffixes)),
    )


def read_plain_numbers(rows: Rows, name: str) -> Array:
    """For ages and lengths of time, where anything but a bare number is missing."""
    numbers = read_numbers(rows, name)
    value = np.where(numbers.suffix.isna() & (numbers.censored == 0), numbers.value, np.nan)
    rows.note(np.isnan(value) & is_filled(rows[name]), name, "not a number; taken as missing")
    return value


def read_censoring(rows: Rows, numbers: Numbers) -> Array:
    """From the `censored` column, or else from a sign in the value's own cell."""
    if not rows.has("censored"):
        return numbers.censored
    signs = _SIGNS | {"below": -1, "left": -1, "low": -1, "above": 1, "right": 1, "high": 1} | dict.fromkeys(_YES, 1)
    stated = [signs.get(text.casefold().removesuffix(".0"), 0) for text in texts_of(rows["censored"])]
    return np.where(numbers.censored, numbers.censored, spread(stated, rows["censored"], 0, np.int8))


def yes_or_no(column: Column) -> Array:
    """1, 0 or NaN."""
    answers = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)
    return spread([answers.get(text.casefold(), np.nan) for text in texts_of(column)], column, np.nan, float)


def is_filled(column: Column) -> Array:
    """Neither blank nor one of the usual ways to write "missing"."""
    return spread(~np.asarray(pc.is_in(pc.utf8_lower(arrow_texts(column)), pa.array(_MISSING))), column, False)


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text[:80]).replace("−", "-")


def _own_mark(digits: str) -> str | None:
    """The decimal mark, where only one makes a number of these digits."""
    fitting = [mark for mark, shape in _WITH_MARK.items() if shape.fullmatch(digits)]
    return fitting[0] if len(fitting) == 1 else None
