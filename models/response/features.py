"""What is known of a patient on the day of a start, and the part that each feature plays."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.history import days, diagnosed_on, female, known_lists, known_onset
from diatlas.models.lookup import daily_values
from diatlas.models.response.settings import ResponseSettings
from diatlas.models.response.starts import lowering_spells, other_spells, value_before
from diatlas.records.errors import InputError
from diatlas.records.settings import Section
from diatlas.records.tables import DAYS_PER_YEAR, Records
from diatlas.records.vocabulary.terms import Unit, Variable, Vocabulary

Role = Literal["modifier", "background", "adjustment"]
"""A modifier may change a class's effect along a curve, or together with another modifier. A background
feature may change it by itself. An adjustment moves every class's result alike."""
CONDITIONS = ("cvd", "heart_failure", "ckd")
TAKING = "on_"
"""With a class's name, the feature of already taking it."""
_LEAST_KNOWN = 0.2
_FEWEST_WITH = 20


class StartFeature(Section):
    variable: Variable
    role: Role

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def numeric(self) -> bool:
        return self.variable.kind == "numeric"


def offered_features(vocabulary: Vocabulary, settings: ResponseSettings) -> list[StartFeature]:
    """Every feature that a run may use, with HbA1c first."""

    def years(name: str, label: str, most: int, *, skewed: bool = False) -> Variable:
        units = (Unit(symbol="years", decimals=0),)
        return Variable(name=name, label=label, units=units, plausible=(0, most), skewed=skewed)

    def flag(name: str, label: str) -> Variable:
        return Variable(name=name, label=label, kind="binary")

    named = dict.fromkeys(["hba1c", *settings.measurements])
    measured = [vocabulary.variables[name] for name in named if name in vocabulary.variables]
    if wrong := [each.name for each in measured if each.kind != "numeric"]:
        raise InputError(f"response.measurements takes only numeric variables, and {wrong[0]} is not one.")
    roles: dict[Role, list[Variable]] = {
        "modifier": [
            *(each for each in measured if each.name not in ("age", "duration")),
            years("age", "Age", 120),
            years("duration", "Duration of diabetes", 100, skewed=True),
            flag("female", "Female"),
        ],
        "background": [
            *(
                flag(TAKING + name, f"Already on: {vocabulary.label(name)}")
                for name in vocabulary.diabetes_drugs
            ),
            *(flag(name, vocabulary.label(name)) for name in CONDITIONS),
        ],
        "adjustment": [
            *(vocabulary.variables[name] for name in ("weight", "sbp", "acr") if name not in named),
            flag("replacing", "In place of another drug"),
            Variable(name="year", label="Calendar time"),
        ],
    }
    return [StartFeature(variable=each, role=role) for role, variables in roles.items() for each in variables]


def usable_features(
    offered: list[StartFeature], values: pd.DataFrame, classes: list[str]
) -> list[StartFeature]:
    """HbA1c, whether each class is taken already, and whatever else is recorded and varies often enough."""

    def usable(column: "pd.Series[float]") -> bool:
        unusual = column.count() - column.value_counts().to_numpy().max(initial=0)
        return bool(column.notna().mean() >= _LEAST_KNOWN and unusual >= _FEWEST_WITH)

    needed = ["hba1c", *(TAKING + name for name in classes)]
    return [each for each in offered if each.name in needed or usable(values[each.name])]


def already_taken(values: pd.DataFrame, classes: Iterable[str]) -> Array:
    """Whether each class is taken before the start, as `[row, class]`."""
    return np.asarray(values[[TAKING + name for name in classes]] == 1)


def feature_values(
    records: Records, occasions: pd.DataFrame, features: Sequence[StartFeature], settings: ResponseSettings
) -> pd.DataFrame:
    """The features of each occasion's `patient` on its `day`, from their own rows alone. Unknown is NaN."""
    patient, day = occasions["patient"].to_numpy(), occasions["day"].to_numpy()
    diagnosed, treated = (each[patient] for each in known_lists(records))
    others, rows = other_spells(occasions, lowering_spells(records)), np.arange(len(occasions))
    current = others[others["current"]]
    values = {
        "age": (day - days(records.patients["birth_date"])[patient]) / DAYS_PER_YEAR,
        "duration": np.maximum(day - known_onset(records)[patient], 0) / DAYS_PER_YEAR,
        "female": female(records.patients["sex"])[patient],
        "replacing": np.isin(rows, others.loc[others["replaced"], "occasion"]),
        "year": 1970 + day / DAYS_PER_YEAR,
    }
    for name in (each.name for each in features if each.name not in values):
        if name in CONDITIONS:
            values[name] = np.where(diagnosed, diagnosed_on(records, name)[patient] <= day, np.nan)
        elif name.removeprefix(TAKING) in records.vocabulary.drug_classes and name.startswith(TAKING):
            taking = current.loc[current["drug"] == name.removeprefix(TAKING), "occasion"]
            values[name] = np.where(treated, np.isin(rows, taking), np.nan)
        else:
            within = settings.baseline_days if name == "hba1c" else settings.lookback_days
            values[name] = value_before(daily_values(records, name), occasions, within)
    return pd.DataFrame({each.name: values[each.name] for each in features}, dtype=float)
