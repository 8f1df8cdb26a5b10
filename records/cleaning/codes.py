"""Finds what each row's code stands for, trying its other codes and its name in turn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from records.cleaning.ledger import Rows
from records.reader.cells import Array, Column, categorical, codes_of, narrowest, recode, texts_of
from records.vocabulary.codes import system_of

MatchT = TypeVar("MatchT")
COMMONEST = 50


@dataclass(frozen=True)
class Coded(Generic[MatchT]):
    """Each row's deciding code: the first that is recognised, or else the first that it has."""

    entry: Array
    """Each row's position in the lists below, or -1 where it has no code at all."""
    codes: list[str]
    systems: list[str | None]
    matches: list[MatchT]
    fallback: list[bool]
    """Whether this is not the row's first choice of code."""

    def per_row(self, per_entry: Any, missing: Any, dtype: Any = None) -> Array:
        return np.array([*per_entry, missing], dtype)[self.entry]

    def text(self, per_entry: list[str] | list[str | None]) -> pd.Categorical:
        codes, texts = pd.factorize(np.array(per_entry, object))
        if not len(texts):
            return categorical(np.full(len(self.entry), -1, np.int8), [])
        return categorical(self.per_row(codes, -1, narrowest(len(texts))), texts)


def look_up(
    rows: Rows, name: str, match: Callable[[str, str | None], MatchT], systems: Column | None = None
) -> Coded[MatchT]:
    """`match` is called once for each distinct code, and gives something false where it knows none."""
    coded: Coded[MatchT] = Coded(np.full(len(rows), -1, np.int32), [], [], [], [])
    left = rows.kept.copy()
    for column, system in ((name, "system"), ("code_2", "system_2"), ("code_3", "system_3"), ("name", "")):
        if not rows.has(column):
            continue
        stated = systems if column == name and systems is not None else recode(rows[system], system_of)
        texts, names = texts_of(rows[column]), [None, *texts_of(stated)]
        here, pairs = left & (codes_of(rows[column]) >= 0), codes_of(rows[column])
        if len(names) > 1:
            pairs = pairs.astype(np.int32) * len(names) + (codes_of(stated) + 1)
        entry, known = (
            np.full((len(texts) + 1) * len(names), -1, np.int32),
            np.zeros((len(texts) + 1) * len(names), bool),
        )
        known[pairs[here]] = True
        for pair in np.flatnonzero(known):
            code, its_system = texts[pair // len(names)], names[pair % len(names)]
            entry[pair], found = len(coded.codes), match(code, its_system)
            known[pair] = bool(found)
            coded.codes.append(code)
            coded.systems.append(its_system)
            coded.matches.append(found)
            coded.fallback.append(column != name)
        recognised = here & known[pairs]
        np.copyto(coded.entry, entry[pairs], where=recognised | (here & (coded.entry < 0)))
        left &= ~recognised
    rows.set_aside(coded.entry < 0, name, "no code")
    _tally(rows, coded, np.flatnonzero(left & rows.kept))
    return coded


def _tally(rows: Rows, coded: Coded[Any], unknown: Array) -> None:
    entries = coded.entry[unknown]
    counts = np.bincount(entries, minlength=len(coded.codes))
    example = np.zeros(len(counts), int)
    example[entries] = unknown
    for entry in np.argsort(-counts, kind="stable")[: min(COMMONEST, np.count_nonzero(counts))]:
        name = rows["name"].iloc[example[entry]] if rows.has("name") else ""
        label = name if isinstance(name, str) else ""
        rows.ledger.unrecognised.append(
            (rows.raw.kind, coded.codes[entry][:200], label[:200], int(counts[entry]))
        )
