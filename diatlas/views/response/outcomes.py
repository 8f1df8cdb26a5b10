"""A run's result, and its outcomes in the reader's units."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from diatlas.models.response.analysis import RESPONSE
from diatlas.models.response.result import HBA1C, ResponseResult
from diatlas.views.disclosure.gate import Gate
from diatlas.views.measures import change_symbol
from diatlas.views.view import View, per_run, run_of
from diatlas.views.wording import in_sentence, interval, number

ESTIMATES = ["value", "low", "high"]
_SHOWN = ["crude", "predicted", *ESTIMATES]


@per_run
def result_of(view: View) -> ResponseResult:
    return run_of(view).result(RESPONSE)


@dataclass(frozen=True)
class OutcomeFormat:
    """How an outcome is named and written."""

    label: str
    unit: str
    factor: float
    decimals: int

    def shown(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table with its estimates in this unit."""
        scaled = {name: table[name] * self.factor for name in _SHOWN if name in table}
        return table.assign(**scaled).reset_index(drop=True)

    def interval(self, row: Mapping[Any, Any]) -> str:
        return interval(row["value"], row["low"], row["high"], self.decimals)

    def in_words(self, row: Mapping[Any, Any]) -> str:
        value, low, high = (number(row[name], self.decimals) for name in ESTIMATES)
        return f"{value} {self.unit} (95% interval {low} to {high})"


def outcome_of(view: View, name: str = HBA1C) -> OutcomeFormat:
    if (variable := result_of(view).design.outcomes[name]) is None:
        return OutcomeFormat("Stopped within six months", "%", 100, 0)
    unit = variable.unit(si=view.si)
    symbol = change_symbol(unit)
    decimals = 2 if symbol == "points" else 1
    return OutcomeFormat(
        f"Change in {in_sentence(variable.label)} at 12 months", symbol, unit.factor, decimals
    )


def imbalance(view: View, drug: str = "") -> pd.DataFrame:
    """By feature, `before` and `after` weighting: in one class, or the mean of all by their starts."""
    result = result_of(view)
    rows = result.balance[(result.balance["drug"] == drug) | (not drug)].dropna()
    starts = rows["drug"].map(result.starts["drug"].value_counts())
    shares = starts / starts.groupby(rows["feature"]).transform("sum")
    return rows[["before", "after"]].abs().mul(shares, axis=0).groupby(rows["feature"]).sum()


def denominator(view: View, gate: Gate | None = None) -> str:
    """The number of starts, which a `gate` rounds."""
    starts = result_of(view).averages.query("outcome == @HBA1C")["starts"].to_numpy()
    scope = ", whatever the filters" * is_filtered(view)
    return f"{pd.Series(gate.count(starts) if gate else starts).sum():,.0f} drug starts{scope}"


def is_filtered(view: View) -> bool:
    return bool(view.groups and view.groups.filters)
