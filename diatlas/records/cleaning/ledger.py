"""The account of every row: each is kept or set aside, and nothing is changed without a note."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from diatlas.records.quality import Question
from diatlas.records.raw import Cause, RawTable
from diatlas.records.reader.cells import (
    Array,
    Column,
    as_text,
    codes_of,
    constant,
    header_key,
    recode,
    spread,
    texts_of,
)
from diatlas.records.reader.table import TOO_MANY_CELLS
from diatlas.records.study import TableSettings

Outcome = Literal["set aside", "converted", "noted"]
Columns = dict[str, Any]
"""A tidy table's columns by name, each with a cell for every raw row, kept or not."""
EXAMPLES = 5


@dataclass
class Ledger:
    """What is not about single rows."""

    questions: dict[tuple[str, ...], Question] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    columns: list[tuple[str, str, str]] = field(default_factory=list)
    """File, header and what it is read as."""
    unrecognised: list[tuple[str, str, str, int]] = field(default_factory=list)
    """Table, code, name and rows."""

    def ask(self, question: Question) -> None:
        self.questions.setdefault(question.key, question)

    def propose(self, question: Question) -> None:
        """Asks a question that has a proposal, or gives the proposal to the one that is asked already."""
        asked = self.questions.get(question.key, question)
        if asked.proposed is None and question.proposed in asked.choices:
            asked = asked.model_copy(update={"proposed": question.proposed})
        self.questions[question.key] = asked

    def open_questions(self) -> tuple[Question, ...]:
        return tuple(
            sorted(
                self.questions.values(),
                key=lambda each: (not each.blocking, not each.holds_fit, -each.rows, each.file, each.key),
            )
        )


def replaced(column: Column, header: str, settings: TableSettings) -> Column:
    """The column with the study file's `values` in place."""
    for name, values in settings.values.items():
        if header_key(name) == header_key(header):
            changes = {old.strip().casefold(): new for old, new in values.items()}
            # A column of codes with gaps is often saved as decimals.
            changes = {f"{old}.0": new for old, new in changes.items() if old.isdigit()} | changes
            return recode(column, {text: changes.get(text.casefold(), text) for text in texts_of(column)})
    return column


def preview(cells: Iterable[Any]) -> tuple[str, ...]:
    """The first few distinct cells, kept short."""
    distinct: dict[str, None] = {}
    for cell in cells:
        text = cell if isinstance(cell, str) else "(blank)"
        distinct[text if len(text) <= 60 else text[:59] + "…"] = None
        if len(distinct) == EXAMPLES:
            break
    return tuple(distinct)


class Rows:
    """A raw table that is being cleaned. Wherever a method takes `which`, that is a mask or positions.

    Attributes:
        kept: the rows not yet set aside.
        converted_units: the rows whose value came in another unit.
        counted: false for rows made from part of another row, which is counted already.
    """

    def __init__(
        self, raw: RawTable, settings: TableSettings, ledger: Ledger, *, counted: bool = True
    ) -> None:
        self.raw, self.settings, self.ledger, self.counted = raw, settings, ledger, counted
        self.kept = np.ones(len(raw.rows), bool)
        self.converted_units = np.zeros(len(raw.rows), bool)
        self._columns: dict[str, Column] = {}
        self._entries: list[tuple[Outcome, str, str, Array]] = []
        self._causes: dict[str, Cause] = {}
        if self.has("set_aside"):
            causes = {TOO_MANY_CELLS: Cause.UNUSABLE, **raw.causes}
            for code, reason in enumerate(texts_of(self["set_aside"])):
                cause = causes.get(reason, Cause.WITHDRAWN)
                self.set_aside(codes_of(self["set_aside"]) == code, "", reason, cause)

    def __len__(self) -> int:
        return len(self.kept)

    def __getitem__(self, name: str) -> Column:
        """A column as text. One that the table lacks is all missing."""
        if name not in self._columns:
            given = as_text(self.raw.rows[name]) if self.has(name) else self._missing
            self._columns[name] = column = replaced(given, self.header(name), self.settings)
            if column is not given:
                before = spread(column.cat.categories.get_indexer(given.cat.categories), given, -1)
                changed = (before != codes_of(column)) | (column.isna() != given.isna()).to_numpy()
                self.convert(changed, name, "replaced as the study file says")
        return self._columns[name]

    @cached_property
    def _missing(self) -> Column:
        return constant(None, self.raw.rows.index)

    def __setitem__(self, name: str, column: Column) -> None:
        self._columns[name] = column

    def has(self, name: str) -> bool:
        return name in self.raw.rows

    def header(self, name: str) -> str:
        return self.raw.headers.get(name, name)

    def set_aside(self, which: Array, name: str, reason: str, cause: Cause = Cause.UNUSABLE) -> None:
        self._causes[reason] = cause
        self.kept[self._enter("set aside", which, name, reason)] = False

    def convert(self, which: Array, name: str, reason: str) -> None:
        self._enter("converted", which, name, reason)

    def note(self, which: Array, name: str, reason: str) -> None:
        self._enter("noted", which, name, reason)

    def ask(
        self, name: str, which: Array, key: tuple[str, ...], choices: Mapping[str, str], **fields: Any
    ) -> None:
        """Asks about some rows. `key` lies within this table's section, unless it starts with `/`."""
        if len(positions := self._positions(which)):
            path = key[1:] if key[0] == "/" else ("tables", self.raw.file, *key)
            place = {
                "file": self.raw.file,
                "column": self.header(name),
                "preview": self._examples(name, positions),
                "rows": len(positions),
            }
            self.ledger.ask(Question(key=path, choices=dict(choices), **place, **fields))

    def ask_about_values(
        self,
        name: str,
        at: Array,
        choices: Iterable[str],
        meaning: str,
        likely: Mapping[str, str] | None = None,
    ) -> None:
        """Asks what the commonest cells of these rows stand for. `likely` holds the proposals, by cell."""
        cells = self[name].iloc[at]
        counts = cells.value_counts().head(EXAMPLES)
        for cell in counts.index[counts > 0]:
            key, text = (
                ("values", self.header(name), cell),
                f"“{cell}” is not {meaning}. Does it stand for one?",
            )
            options = {choice: choice for choice in choices} | {"": "Missing"}
            self.ask(
                name,
                at[(cells == cell).to_numpy()],
                key,
                options,
                kind="value",
                text=text,
                proposed=(likely or {}).get(cell),
            )

    def notes(self) -> list[dict[str, Any]]:
        notes = []
        for outcome, name, reason, entered in sorted(
            self._entries, key=lambda entry: (entry[3][0], entry[2])
        ):
            positions = entered[self.kept[entered]] if outcome == "converted" else entered
            if len(positions):
                notes.append(
                    {
                        "file": self.raw.file,
                        "table": self.raw.kind,
                        "column": self.header(name) if self.has(name) else "",
                        "outcome": outcome if self.counted else "noted",
                        "reason": reason,
                        "rows": len(positions),
                        "row_numbers": self._row_numbers(positions),
                        "examples": " | ".join(self._examples(name, positions)),
                    }
                )
        return notes

    def rows_set_aside(self) -> list[tuple[str, str, Cause, Array]]:
        """Each column, reason and cause for which rows were set aside, with their positions."""
        return [
            (name, reason, self._causes[reason], at)
            for outcome, name, reason, at in self._entries
            if outcome == "set aside"
        ]

    def counts(self) -> dict[str, Any]:
        converted = np.zeros(len(self), bool)
        for outcome, _, _, positions in self._entries:
            converted[positions if outcome == "converted" else []] = True
        kept = np.count_nonzero(self.kept)
        counts = {"read": len(self), "kept": kept, "converted": np.count_nonzero(converted & self.kept)}
        return {"file": self.raw.file, "table": self.raw.kind, **counts, "set_aside": len(self) - kept}

    def _positions(self, which: Array) -> Array:
        positions = np.flatnonzero(which) if which.dtype == bool else which
        return positions[self.kept[positions]]

    def _enter(self, outcome: Outcome, which: Array, name: str, reason: str) -> Array:
        positions = self._positions(which)
        if len(positions):
            self._entries.append((outcome, name, reason, positions))
        return positions

    def _examples(self, name: str, positions: Array) -> tuple[str, ...]:
        return preview(as_text(self.raw.rows[name].iloc[positions[:1000]])) if self.has(name) else ()

    def _row_numbers(self, positions: Array) -> str:
        first = positions[: 2 * EXAMPLES]
        numbers = [str(number) for number in self.raw.rows.index[first]]
        if self.has("file"):
            numbers = [
                f"{file}:{n}" for file, n in zip(self.raw.rows["file"].iloc[first], numbers, strict=True)
            ]
        return ", ".join(numbers) + (", …" if len(positions) > len(first) else "")


def used(column: Column, which: Array) -> Array:
    """For each distinct text, whether one of these rows has it."""
    seen = np.zeros(len(column.cat.categories) + 1, bool)
    seen[np.where(which, codes_of(column), -1)] = True
    return seen[:-1]


def concat(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """One below another, with categoricals still categorical."""
    if len(frames) == 1:
        return frames[0]
    return pd.DataFrame(
        {
            name: pd.api.types.union_categoricals([frame[name] for frame in frames])
            if isinstance(dtype, pd.CategoricalDtype)
            else np.concatenate([frame[name].to_numpy() for frame in frames])
            for name, dtype in frames[0].dtypes.items()
        },
        copy=False,
    )
