"""Everything that a patient can be described by, as arrays that are quick to summarise."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.group_statistics import Statistic, log_scale
from diatlas.models.history import female
from diatlas.records.vocabulary.terms import Unit, Variable, Vocabulary

Role = Literal["patient", "measurement", "condition", "drug", "outcome"]
HEADINGS = {"patient": "Patients", "measurement": "Measurements", "condition": "Conditions", "drug": "Drugs"}
YEARS = Unit(symbol="years")
PERCENT = Unit(symbol="%", factor=100, decimals=0)
LONG = 200_000


class Spells(NamedTuple):
    """Where spells of consecutive times begin and end. They are far fewer than the times within them."""

    patient: Array
    code: Array
    """Twice the time at which a spell begins, or 1 more than twice the first time after its end."""


def _spells(patient: Array, time: Array) -> Spells:
    within = np.zeros((time.max(initial=0) + 3, patient.max(initial=0) + 1), bool)
    within[time + 1, patient] = True
    when, who = np.nonzero(within[1:] != within[:-1])
    return Spells(who.astype(np.int32), (2 * when + within[when, who]).astype(np.int16))


@dataclass(frozen=True)
class Series:
    """Observations in order of time, and then of value unless that is a yes or no.

    `patient` is a row number, and `time` a step or a year.
    """

    patient: Array
    time: Array
    value: Array

    @cached_property
    def patients(self) -> Array:
        """The patients with any observation."""
        return np.flatnonzero(np.bincount(self.patient))

    @cached_property
    def spells(self) -> tuple[Spells, Spells] | None:
        """For a series of yes and no: when each patient was observed, and when it was a yes."""
        if self.value.dtype != bool:
            return None
        return _spells(self.patient, self.time), _spells(self.patient[self.value], self.time[self.value])

    @cached_property
    def edges(self) -> list[int]:
        """Where each time's observations begin, and the last's end."""
        return [0, *(np.flatnonzero(np.diff(self.time)) + 1).tolist(), len(self.time)]

    def parts(self) -> list[slice]:
        """All of it, or each time apart where it is long: a part then stays in the processor's cache."""
        return [slice(*ends) for ends in pairwise(self.edges)] if len(self.time) > LONG else [slice(None)]


def ordered(patient: Array, time: Array, value: Array) -> Series:
    """The series of observations that come in any order."""
    order = np.arange(len(value)) if value.dtype == bool else value.argsort()
    order = order[time[order].argsort(kind="stable")]
    return Series(patient[order].astype(np.int32), time[order], value[order])


@dataclass(frozen=True, eq=False)
class Measure:
    """A variable, condition or drug that describes the patients.

    `overall` and `first` hold a value per patient, or NaN: the mean over the window (for a share, 1 if ever
    so) and the first in it. `series` holds only what was observed, never what was imputed.
    """

    name: str
    label: str
    role: Role
    statistic: Statistic
    overall: Array
    first: Array
    series: Series | None = None
    variable: Variable | None = None
    plain_unit: Unit = PERCENT

    def unit(self, *, si: bool) -> Unit:
        if self.variable and self.variable.levels:  # stored from 0, but read from 1
            return Unit(symbol=f"of {len(self.variable.levels)}", offset=1)
        unit = self.variable.unit(si=si) if self.variable else self.plain_unit
        if (
            self.variable and self.variable.declared and self._typical > 0
        ):  # three significant figures at most
            decimals = np.clip(2 - np.floor(np.log10(self._typical * unit.factor)), 0, unit.decimals)
            return unit.model_copy(update={"decimals": int(decimals)})
        return unit

    def heading(self, *, si: bool) -> str:
        """The label and unit, for a column or a scale of `shown` values."""
        symbol = "" if self.statistic == "share" else self.unit(si=si).symbol
        return f"{self.label} ({symbol})" if symbol else self.label

    def shown(self, *, si: bool, rows: Array | None = None) -> Array:
        """`overall` in the reader's units, for everyone or these `rows`. A share stays 1 or 0."""
        values = self.overall if rows is None else self.overall.take(rows)
        return values if self.statistic == "share" else self.unit(si=si).shown(values)

    @cached_property
    def _typical(self) -> float:
        return float(np.nanmedian(np.abs(self.overall)))


class Slope(Measure):
    """Each patient's change in a year. A skewed variable's is on a log scale, and read as a percentage."""

    def unit(self, *, si: bool) -> Unit:
        return yearly(super().unit(si=si), skewed=bool(self.variable and self.variable.skewed))


def change_symbol(unit: Unit) -> str:
    """The symbol of a difference, which for a percentage is in points."""
    return "points" if unit.symbol == "%" else unit.symbol


def yearly(level: Unit, *, skewed: bool) -> Unit:
    """The unit of a slope, from that of the values."""
    if skewed:
        return Unit(symbol="% a year", factor=100)
    symbol = change_symbol(level)
    return Unit(symbol=f"{symbol} a year".strip(), factor=level.factor, decimals=min(level.decimals + 1, 9))


def comparable(measure: Measure, values: Array) -> Array:
    """The values on the scale on which they are compared: a log scale for a skewed variable."""
    return log_scale(values) if measure.statistic == "median" else values


def slope_measure(measure: Measure, step_years: float, fewest: int) -> Slope:
    """Each patient's least-squares slope, where they have at least `fewest` measured steps."""
    series, size = measure.series, len(measure.overall)
    assert series is not None
    count = np.bincount(series.patient, minlength=size)
    time = series.time - (np.bincount(series.patient, series.time, size) / count.clip(1))[series.patient]
    rise = np.bincount(series.patient, time * comparable(measure, series.value), size)
    run = np.where(count >= fewest, np.bincount(series.patient, time**2, size), np.nan)
    slopes = rise / (run * step_years)
    name, label = f"slope.{measure.name}", f"{measure.label} slope"
    return Slope(name, label, "measurement", "mean", slopes, slopes, variable=measure.variable)


def patient_measures(patients: pd.DataFrame, limit: int) -> Iterator[Measure]:
    """Yields sex, age, age at diagnosis and duration, unless hardly anyone's is known."""
    known: list[tuple[str, str, Statistic, pd.Series[float]]] = [
        ("women", "Women", "share", pd.Series(female(patients["sex"]))),
        ("age", "Age", "mean", patients["age"]),
        ("age_at_onset", "Age at diagnosis", "mean", patients["age_at_onset"]),
        ("duration", "Disease duration", "mean", patients["duration"]),
    ]
    for name, label, statistic, column in known:
        if column.count() > limit:
            yield patient_measure(name, label, statistic, column.to_numpy(float, na_value=np.nan))


def patient_measure(name: str, label: str, statistic: Statistic, values: Array) -> Measure:
    # The prefix keeps these apart from a declared variable of the same name.
    unit = PERCENT if statistic == "share" else YEARS
    return Measure(f"patient.{name}", label, "patient", statistic, values, values, plain_unit=unit)


def panel_measures(
    panel: pd.DataFrame, features: pd.DataFrame, vocabulary: Vocabulary, patients: pd.DataFrame
) -> Iterator[Measure]:
    """A measure per feature that anyone has a record of."""
    step = panel["step"].to_numpy(np.int16)
    size = len(patients)
    owner = np.repeat(np.arange(size), patients["steps"].to_numpy(int))
    # Before someone enters the records, a drug or a diagnosis is unknown, not absent.
    entered = np.flatnonzero(step >= patients["entry"].to_numpy(int)[owner])
    entered = entered[step[entered].argsort(kind="stable")]
    followed = owner[entered].astype(np.int32), step[entered]
    for name, role in zip(features["name"], features["role"], strict=True):
        label = vocabulary.label(name)
        if role != "measurement":
            yield _measure(
                name, label, role, "share", Series(*followed, panel[name].to_numpy(bool)[entered]), size
            )
        elif len(rows := np.flatnonzero(panel[f"{name}_measured"].to_numpy(bool))):
            variable, values = vocabulary.variables[name], panel[name].to_numpy()[rows].astype(float)
            seen = owner[rows], step[rows]
            if variable.kind == "binary":
                yield _measure(name, label, role, "share", ordered(*seen, values >= 0.5), size)
            else:
                statistic: Statistic = "median" if variable.skewed else "mean"
                yield _measure(name, label, role, statistic, ordered(*seen, values), size, variable)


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
    first = np.full(patients, np.nan)
    for start, end in reversed(list(pairwise(series.edges))):
        first[series.patient[start:end]] = series.value[start:end]
    overall = np.ceil(mean) if statistic == "share" else mean
    return Measure(name, label, role, statistic, overall, first, series, variable)


def by_year_of_duration(measure: Measure, duration: Array, step_years: float, years: int) -> Series:
    """A value per patient and year since diagnosis, so that someone measured twice in a year counts once."""
    series = measure.series
    assert series is not None
    year = np.floor(duration[series.patient] + (series.time + 0.5) * step_years)
    rows = np.flatnonzero((year >= 0) & (year < years))
    size = len(duration)
    pairs = year[rows].astype(np.intp) * size + series.patient[rows]
    counts = np.bincount(pairs)
    seen = np.flatnonzero(counts)
    mean = np.bincount(pairs, series.value[rows])[seen] / counts[seen]
    time, patient = np.divmod(seen, size)
    return ordered(patient, time.astype(np.int16), mean > 0 if measure.statistic == "share" else mean)
