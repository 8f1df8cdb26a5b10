"""Everything that a patient can be described by, as arrays that are quick to summarise."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from models.analysis import Array
from records.vocabulary.terms import Unit, Variable, Vocabulary

Role = Literal["patient", "measurement", "condition", "drug"]
Statistic = Literal["mean", "median", "share"]
YEARS = Unit(symbol="years")
PERCENT = Unit(symbol="%", factor=100, decimals=0)


@dataclass(frozen=True)
class Series:
    """Observations in order of patient and time. `patient` is a row number, `time` a step or a year."""

    patient: Array
    time: Array
    value: Array


@dataclass(frozen=True, eq=False)
class Measure:
    """`overall` and `first` hold a value per patient, or NaN: the mean over the window (for a share, 1 if
    ever so) and the first in it. `series` holds only what was observed, never what was imputed."""

    name: str
    label: str
    role: Role
    statistic: Statistic
    overall: Array
    first: Array
    series: Series | None = None
    variable: Variable | None = None
    plain_unit: Unit = field(default=PERCENT)

    def unit(self, *, si: bool) -> Unit:
        return self.variable.unit(si=si) if self.variable else self.plain_unit


def patient_measures(patients: pd.DataFrame) -> Iterator[Measure]:
    """What is known of each patient apart from the series; whatever the extract lacks is left out."""
    sex = patients["sex"]
    known: list[tuple[str, str, Statistic, pd.Series[float]]] = [
        ("age", "Age", "mean", patients["age"]),
        ("women", "Women", "share", (sex == "female").astype(float).where(sex.notna())),
        ("age_at_onset", "Age at diagnosis", "mean", patients["age_at_onset"]),
        ("duration", "Disease duration", "mean", patients["duration"]),
    ]
    for name, label, statistic, column in known:
        if column.notna().any():
            yield patient_measure(name, label, statistic, column.to_numpy(float, na_value=np.nan))


def patient_measure(name: str, label: str, statistic: Statistic, values: Array) -> Measure:
    # The prefix keeps these apart from a declared variable of the same name.
    unit = PERCENT if statistic == "share" else YEARS
    return Measure(f"patient.{name}", label, "patient", statistic, values, values, plain_unit=unit)


def panel_measures(
    panel: pd.DataFrame, features: pd.DataFrame, vocabulary: Vocabulary, owner: Array
) -> Iterator[Measure]:
    """A measure per feature, or per level of a nominal one. `owner` is each panel row's patient."""
    step = panel["step"].to_numpy(np.int16)
    patients = int(owner[-1]) + 1
    for name, role in zip(features["name"], features["role"], strict=True):
        label = vocabulary.label(name)
        if role != "measurement":
            yield _measure(
                name, label, role, "share", Series(owner, step, panel[name].to_numpy(bool)), patients
            )
            continue
        rows = np.flatnonzero(panel[f"{name}_measured"].to_numpy(bool))
        if not len(rows):
            continue
        variable, values = vocabulary.variables[name], panel[name].to_numpy(float)[rows]
        seen = owner[rows], step[rows]
        if variable.kind == "nominal":
            for position, level in enumerate(variable.levels):
                series = Series(*seen, np.rint(values) == position)
                yield _measure(f"{name}.{position}", f"{label}: {level}", role, "share", series, patients)
        elif variable.kind == "binary":
            yield _measure(name, label, role, "share", Series(*seen, values >= 0.5), patients)
        else:
            statistic: Statistic = "median" if variable.skewed else "mean"
            yield _measure(name, label, role, statistic, Series(*seen, values), patients, variable)


def _measure(
    name: str,
    label: str,
    role: Role,
    statistic: Statistic,
    series: Series,
    patients: int,
    variable: Variable | None = None,
) -> Measure:
    with np.errstate(invalid="ignore"):
        mean = np.bincount(series.patient, series.value, patients) / np.bincount(
            series.patient, None, patients
        )
    starts = np.flatnonzero(np.diff(series.patient, prepend=-1))
    first = np.full(patients, np.nan)
    first[series.patient[starts]] = series.value[starts]
    overall = np.ceil(mean) if statistic == "share" else mean
    return Measure(name, label, role, statistic, overall, first, series, variable)
