"""The small-group rule. Every summary passes through `protect` before it is drawn or downloaded."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

SMALL_GROUP = "small group"
FEW = "few have it"
NEARLY_ALL = "few lack it"


@dataclass(frozen=True)
class Summary:
    """A table that is safe to show. Its `withheld` column says why a row is blank, and is otherwise empty."""

    table: pd.DataFrame
    limit: int

    @property
    def withholds(self) -> bool:
        return "withheld" in self.table and bool((self.table["withheld"] != "").any())


def is_small(patients: ArrayLike, limit: int) -> NDArray[np.bool_]:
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
        totals: where rows add up to a total that is also shown, the columns that name such a set of rows.
            If one is too small, all are blanked, since subtraction would give it away.
    """
    patients = table["patients"].to_numpy(float)
    cases = table["cases"].to_numpy(float) if "cases" in table else np.full(len(table), np.nan)
    small, few, nearly_all = (is_small(counts, limit) for counts in (patients, cases, patients - cases))
    reason = np.select([small, few, nearly_all], [SMALL_GROUP, FEW, NEARLY_ALL], "")
    if totals:
        sets = table.groupby(list(totals), sort=False, dropna=False).ngroup().to_numpy()
        exposed = np.isin(sets, sets[reason != ""]) & (reason == "") & (patients > 0)
        small = small | np.isin(sets, sets[small]) & (patients > 0)
        reason = np.where(exposed | small, SMALL_GROUP, reason)
    columns: dict[str, Any] = {
        name: column if name in keys else column.mask(small if name == "patients" else reason != "")
        for name, column in table.items()
        if isinstance(name, str)
    }
    return Summary(pd.DataFrame(columns | {"withheld": reason}), limit)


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
