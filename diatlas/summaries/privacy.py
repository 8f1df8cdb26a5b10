"""The small-group rule. Every summary passes through `protect` before it is drawn or downloaded."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from models.analysis import Array

Mask = NDArray[np.bool_]
EVERYONE = "all"
SMALL_GROUP = "small group"
FEW = "few have it"
NEARLY_ALL = "few lack it"
GIVES_AWAY = "would give another away"


@dataclass(frozen=True)
class Summary:
    """A table that is safe to show. Its `withheld` column says why a row is blank, and is otherwise empty."""

    table: pd.DataFrame
    limit: int

    @property
    def withholds(self) -> bool:
        return "withheld" in self.table and bool((self.table["withheld"] != "").any())


def is_small(patients: ArrayLike, limit: int) -> Mask:
    """A group of nobody gives nobody away, so it is not small."""
    counts = np.asarray(patients, dtype=float)
    return (counts > 0) & (counts <= limit)


def protect(
    table: pd.DataFrame, limit: int, *, keys: Collection[str], totals: Collection[str] = ()
) -> Summary:
    """Blanks the rows that describe `limit` patients or fewer.

    Args:
        table: `patients` counts those whom a row describes. Where the row is a share, `cases` counts those
            who have the thing; too few with it, or too few without, blank the share but not `patients`.
        limit: the largest group that is withheld.
        keys: the columns that name a row. They are never blanked.
        totals: the keys in which a row named `EVERYONE` is the total of the others. A row that subtraction
            would give away takes another with it.
    """
    patients = table["patients"].to_numpy(float)
    cases = table["cases"].to_numpy(float) if "cases" in table else np.full(len(table), np.nan)
    small, few, nearly_all = (is_small(counts, limit) for counts in (patients, cases, patients - cases))
    blank = small | few | nearly_all
    if blank.any() and totals:
        codes = {key: pd.factorize(table[key].to_numpy(), use_na_sentinel=False)[0] for key in keys}
        sums = [
            (_sets([codes[key] for key in keys if key != total]), (table[total] == EVERYONE).to_numpy())
            for total in totals
        ]
        uncounted, blank = (_beyond_subtraction(hidden, patients > 0, sums) for hidden in (small, blank))
        blank |= uncounted
    else:
        uncounted = small
    reason = np.select(
        [small, uncounted, few, nearly_all, blank], [SMALL_GROUP, GIVES_AWAY, FEW, NEARLY_ALL, GIVES_AWAY], ""
    )
    columns: dict[Any, Any] = {
        name: column if name in keys else _blanked(column, uncounted if name == "patients" else blank)
        for name, column in table.items()
    }
    return Summary(pd.DataFrame(columns | {"withheld": reason}), limit)


def _blanked(column: "pd.Series[Any]", rows: Mask) -> "pd.Series[Any]":
    return column.mask(rows) if rows.any() else column


def _sets(codes: list[Array]) -> Array:
    """A number for each row, shared by those that agree in every code."""
    numbers: Array = np.unique(np.array(codes), axis=1, return_inverse=True)[1]
    return numbers


def _beyond_subtraction(hidden: Mask, filled: Mask, sums: list[tuple[Array, Mask]]) -> Mask:
    """Hides more, until no sum has just one row hidden: the other of two parts, or else the total."""
    before = None
    while before != hidden.sum():
        before = hidden.sum()
        for sets, is_total in sums:
            alone = np.bincount(sets, hidden)[sets] == 1
            parts = filled & ~is_total
            by_parts = (np.bincount(sets, parts)[sets] == 2) | (
                np.bincount(sets, hidden & is_total)[sets] > 0
            )
            summed = np.bincount(sets, is_total)[sets] > 0
            hidden = hidden | (alone & summed & np.where(by_parts, parts, is_total))
    return hidden


def protect_attrition(attrition: pd.DataFrame, limit: int) -> Summary:
    """Joins a rule that removes too few people to the next that removes any, or else to the one before.
    Blanking its count would not do, since the numbers remaining give it away."""
    removed, rows, row, pooled = attrition["removed"].to_numpy(), [], 0, 0
    for count in removed:
        pooled += count
        rows.append(row)
        if not is_small(pooled, limit):
            row, pooled = row + 1, 0
    if pooled:
        removing = [earlier for earlier, count in zip(rows, removed, strict=True) if count and earlier < row]
        rows = [min(each, removing[-1] if removing else 0) for each in rows]
    joined = attrition.groupby(np.array(rows)).agg(
        rule=("rule", "; ".join),
        removed=("removed", "sum"),
        remaining=("remaining", "last"),
        note=("note", lambda notes: " ".join(filter(None, notes))),
    )
    small = is_small(joined[["removed", "remaining"]], limit)
    joined[["removed", "remaining"]] = joined[["removed", "remaining"]].mask(small)
    withheld = small.any(axis=1) | (np.bincount(rows) > 1)
    return Summary(joined.assign(withheld=np.where(withheld, SMALL_GROUP, "")), limit)


def without_groups(table: pd.DataFrame) -> Summary:
    """For a table whose rows are no groups of patients: a model's scores, or the points of a map."""
    return Summary(table, 0)
