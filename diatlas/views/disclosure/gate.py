"""The one way by which a number about patients enters the report.

The report takes only a `Released` table, which comes from a `Gate`. A column that is not declared is dropped.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from diatlas.models.analysis import Array
from diatlas.models.intervals import wilson
from diatlas.views.disclosure.small_groups import (
    EVERYONE,
    FEW,
    NEARLY_ALL,
    ROUNDED_TO,
    SMALL_GROUP,
    Summary,
    nearest,
)

LEAST_LIMIT = 7
COUNTS = [
    "patients",
    "source_patients",
    "target_patients",
    "cases",
    "at_risk",
    "decisions",
    "controlled",
    "responders",
    "others",
    "removed",
    "remaining",
]
_LOOSEST_TOTAL = 0.02  # the share of a total that its redacted cells may hide
_COUNTED = re.compile(r"\b\d+(,\d{3})*(?= (patient|people|person|decision|event|starter))")


@dataclass(frozen=True)
class Released(Summary):
    """A table that is fit for the public. Figures and sentences are made from it, and it is embedded.

    Chapters may cut and join such tables, so each one is checked again as it is made.
    """

    def __post_init__(self) -> None:
        table = self.table
        counts = np.array([table[name].to_numpy(float) for name in COUNTS if name in table])
        unsafe = (counts > 0) & ((counts % ROUNDED_TO != 0) | (counts <= LEAST_LIMIT))
        if unsafe.any() or "patient_id" in table or any(each.kind == "M" for each in table.dtypes):
            raise ValueError("A table for the report holds an unrounded count, an id or a date.")

    def shown(self) -> "Released":
        """Without the groups that are redacted, whose very names say that someone is in them."""
        return Released(self.table.dropna(subset="patients"), self.limit)


@dataclass(frozen=True)
class Gate:
    limit: int = LEAST_LIMIT

    def count(self, counts: ArrayLike) -> Array:
        """Rounded, or NaN where redacted. None is redacted too, as it says something of everyone."""
        return np.where(np.asarray(counts, dtype=float) > self.limit, nearest(counts), np.nan)

    def groups(
        self,
        table: pd.DataFrame,
        keys: Collection[str],
        *,
        counts: Collection[str] = (),
        estimates: Collection[str] = (),
        percentiles: Mapping[str, float] | None = None,
        total: str | None = None,
    ) -> Released:
        """For a table whose rows are groups, each of `patients`.

        A row with `cases` is a share. Its `value`, `low` and `high` are computed afresh, in per cent, from
        the rounded numbers with and without the thing, and it keeps no estimate.

        Args:
            table: it may have been through `protect`, whose reasons are kept.
            keys: the columns that name a row. They are kept as they are, so they must hold no data.
            counts: further counts.
            estimates: means, ratios and their intervals.
            percentiles: columns, each with its rank. One is kept where more than `limit` lie beyond it.
            total: the key in which the row `EVERYONE` is the sum of the others.
        """
        table = table.reset_index(drop=True)
        patients, cases = (
            table[name].to_numpy(float) if name in table else np.full(len(table), np.nan)
            for name in ("patients", "cases")
        )
        earlier = np.full(len(table), "")
        if "withheld" in table:
            earlier = table["withheld"].to_numpy(object, na_value="").astype(str)
        reason = np.select(
            [patients <= self.limit, earlier != "", cases <= self.limit, patients - cases <= self.limit],
            [SMALL_GROUP, earlier, FEW, NEARLY_ALL],
            np.where(np.isnan(patients), SMALL_GROUP, ""),
        )
        shown, share = reason == "", ~np.isnan(cases)
        found: dict[str, Any] = {name: table[name] for name in keys} | {
            "patients": np.where(
                shown & share, nearest(cases) + nearest(patients - cases), self.count(patients)
            ),
            "cases": np.where(shown, nearest(cases), np.nan),
            "withheld": reason,
        }
        for name in counts:
            found[name] = np.where(patients > self.limit, self.count(table[name]), np.nan)
        for name, rank in (dict.fromkeys(estimates, np.nan) | dict(percentiles or {})).items():
            extreme = patients * min(rank, 100 - rank) / 100 <= self.limit
            found[name] = np.where(shown & ~share & ~extreme, significant(table[name]), np.nan)
        safe = pd.DataFrame(found)
        if total:
            safe = self._summed(safe, [key for key in keys if key != total], safe[total] == EVERYONE)
        if "cases" in table:
            safe = _with_shares(safe)
        columns = [
            *safe.columns.drop(["withheld"] if "cases" in table else ["withheld", "cases"]),
            "withheld",
        ]
        return Released(safe[columns], self.limit)

    def _summed(self, safe: pd.DataFrame, others: list[str], is_total: "pd.Series[bool]") -> pd.DataFrame:
        """A redacted share counts as none or all. Where that could mislead, the total share is withheld."""
        bounded = safe["withheld"].isin([FEW, NEARLY_ALL])
        cases = safe["cases"].mask(safe["withheld"] == NEARLY_ALL, safe["patients"])
        doubt = safe["patients"].mask(safe["cases"].notna(), 0).mask(bounded, self.limit)
        sets = safe.groupby(others, dropna=False).ngroup()
        patients, cases, doubt = (
            each.mask(is_total).groupby(sets).transform("sum") for each in (safe["patients"], cases, doubt)
        )
        share = is_total & ~bounded & (bounded | safe["cases"].notna()).groupby(sets).transform("any")
        sound = (doubt <= _LOOSEST_TOTAL * patients) & cases.between(0, patients, inclusive="neither")
        reason = safe["withheld"].mask(share, np.where(sound, "", SMALL_GROUP))
        return safe.assign(
            patients=safe["patients"].mask(is_total, patients.where(patients > 0)),
            cases=safe["cases"].mask(share, cases.where(sound)),
            withheld=reason.mask(is_total & (patients == 0), SMALL_GROUP),
        )

    def scores(self, table: pd.DataFrame, keys: Collection[str], scores: Collection[str]) -> Released:
        """For a table whose rows are no groups of patients, such as a model's scores."""
        safe = table[list(keys)].assign(**{name: significant(table[name]) for name in scores})
        return Released(safe.reset_index(drop=True), self.limit)

    def attrition(self, table: pd.DataFrame, remaining: float) -> Released:
        """Each step is rounded, and added to the released number who remain at the end."""
        removed = self.count(table["removed"])
        later = np.nan_to_num(removed)[::-1].cumsum()[::-1] - np.nan_to_num(removed)
        safe = table[["rule", "note"]].assign(
            removed=removed,
            remaining=self.count(np.nan_to_num(remaining) + later),
            withheld=np.where(np.isnan(removed), SMALL_GROUP, ""),
        )
        return Released(safe.reset_index(drop=True), self.limit)

    def steps(self, *counts: Array) -> list[int]:
        """The positions at which a curve may move: where each of some running counts has grown by more than
        `limit` since the last."""
        found: list[int] = []
        before = np.zeros(len(counts))
        for at, now in enumerate(np.column_stack(counts)):
            if (now - before > self.limit).all():
                found.append(at)
                before = now
        return found

    def notes(self, notes: Iterable[str]) -> list[str]:
        """A fit's own sentences, with any count of people rounded."""

        def rounded(match: re.Match[str]) -> str:
            count = self.count(int(match[0].replace(",", "")))
            return f"{self.limit} or fewer" if np.isnan(count) else f"{count:,.0f}"

        return [_COUNTED.sub(rounded, note) for note in notes]


def _with_shares(safe: pd.DataFrame) -> pd.DataFrame:
    shares = np.divide(*_steps(100 * wilson(safe["cases"].to_numpy(), safe["patients"].to_numpy())))
    others = safe.reindex(columns=["low", "value", "high"]).to_numpy(float).T
    return safe.assign(**dict(zip(("low", "value", "high"), np.fmax(shares, others), strict=True)))


def _steps(numbers: Array) -> tuple[Array, Array]:
    """Three figures, but at least one decimal: as a whole number, and what to divide it by."""
    with np.errstate(all="ignore"):
        scale = 10 ** np.clip(2 - np.floor(np.log10(np.abs(numbers))), 1, 6)
    return np.round(numbers * scale), scale


@np.errstate(invalid="ignore")
def significant(values: Any) -> Array:
    """Rounds estimates to three figures, but at least one decimal.

    A figure that ends in 5 moves a tenth of a step towards the true value, so that printing it with fewer
    decimals gives what the page prints: 7.147 is 7.149 and then 7.1, and never 7.15 and then 7.2.
    """
    numbers = np.asarray(values, dtype=float)
    steps, scale = _steps(numbers)
    tie = np.any([(steps % 10**at == 10**at / 2) & (10**at <= scale) for at in range(1, 7)], axis=0)
    rounded: Array = (10 * steps + np.where(tie, np.sign(numbers - steps / scale), 0)) / (10 * scale)
    return rounded
