"""What was known of a patient at each decision, and nothing later. Unknown is NaN."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.history import female, years_between
from diatlas.models.lookup import ANY_TIME, LookupRule, daily_values, values_at
from diatlas.models.patient_days import (
    SPAN,
    count_between,
    days_of,
    last_between,
    patient_days,
    patient_days_of,
    within,
)
from diatlas.models.treatment.settings import THRESHOLDS, Flag, TreatmentSettings
from diatlas.records.errors import InputError, nearest
from diatlas.records.tables import DAYS_PER_YEAR, Records

TREND_DAYS = 730
FLAG, DRUG, COUNT, TREND = "flag.", "drug.", "count.", "trend."
"""Prefixes, which no name in a vocabulary can have."""
YEAR, EARLY = "calendar.year", "calendar.early"
"""Features that only adjust the comparisons. `EARLY` marks the time in which no drug counts as started."""


def check_flags(records: Records, settings: TreatmentSettings) -> None:
    numbers = ["age", "duration", *records.vocabulary.variables]
    for name, flag in settings.flags.items():
        known = numbers if flag.variable else list(records.vocabulary.conditions)
        for term in [flag.variable] if flag.variable else [*flag.chronic, *flag.temporary]:
            if term not in known:
                raise InputError(f"treatment.flags.{name}: {term} is unknown.{nearest(term, known)}")


def describe(records: Records, decisions: pd.DataFrame, settings: TreatmentSettings) -> pd.DataFrame:
    """The features at each decision, a row each. A feature that is never known is left out."""
    when = patient_days_of(decisions)
    patient, timeline = when // SPAN, records.timeline

    def years_since(dates: "pd.Series[pd.Timestamp]") -> Array:
        return years_between(dates.take(patient), decisions["date"].to_numpy())

    found = {
        "age": np.floor(years_since(records.patients["birth_date"]) + 1 / DAYS_PER_YEAR),
        "sex": female(records.patients["sex"])[patient],
        "duration": years_since(timeline["onset"].where(timeline["onset_known"])),
        **_measurements(records, when),
        **_conditions(records, when, settings),
        **_counts(records, when, settings.count_days),
        YEAR: 1970 + days_of(when) / DAYS_PER_YEAR,
        EARLY: when
        <= patient_days(patient, timeline["entry"].take(patient)) + records.timeline_settings.prevalent_days,
    }
    for target in decisions["target"].unique():
        found[target] = np.where(decisions["target"] == target, decisions["value"], found[target])
    found |= {FLAG + name: evaluate_flag(flag, found) for name, flag in settings.flags.items()}
    treatments = decisions["active_treatment"].astype("category").cat
    taken = treatments.categories.to_series().str.get_dummies("+").drop(columns="none", errors="ignore")
    found |= {f"{DRUG}{name}": column.to_numpy()[treatments.codes] for name, column in taken.items()}
    columns = {name: np.asarray(column, np.float32) for name, column in found.items()}
    return pd.DataFrame({name: column for name, column in columns.items() if not np.isnan(column).all()})


def evaluate_flag(flag: Flag, known: Mapping[str, Array]) -> Array:
    """Whether a flag is raised: 1 or 0, or NaN where what it depends on is unknown."""
    if flag.variable is None:
        conditions = [known[name] for name in (*flag.chronic, *flag.temporary) if name in known]
        return np.asarray(np.max(conditions or [np.array(np.nan)], axis=0))
    value = np.asarray(known.get(flag.variable, np.nan), np.float32)
    beyond = value > np.float32(flag.above) if flag.above is not None else value < np.float32(flag.below)
    return np.where(np.isnan(value), np.nan, beyond)


def _measurements(records: Records, when: Array) -> dict[str, Array]:
    """The latest value of each measurement up to the day of the test, and the targets' trends."""
    counts, found = records.measurements["variable"].value_counts(sort=False), {}
    for name in counts.index[counts > 0]:
        variable, daily = records.vocabulary.variables[name], daily_values(records, name)
        latest = daily.find(when, LookupRule(ANY_TIME, 0, "latest"))
        value = values_at(daily.value, latest).astype(np.float32)
        if variable.kind == "nominal":
            for position, level in enumerate(variable.levels[1:], 1):
                found[f"{variable.name}={level}"] = np.where(latest < 0, np.nan, value == position)
        else:
            found[variable.name] = value
        if name in THRESHOLDS:
            previous = last_between(daily.when, when - TREND_DAYS, daily.when[latest] - 1)
            found[TREND + variable.name] = value - values_at(daily.value, previous)
    return found


def _conditions(records: Records, when: Array, settings: TreatmentSettings) -> dict[str, Array]:
    """Whether each recorded condition is present at each test. With no known codes, there are none."""
    diagnoses, found = records.diagnoses, {}
    temporary = {name for flag in settings.flags.values() for name in flag.temporary}
    flagged = temporary | {name for flag in settings.flags.values() for name in flag.chronic}
    for name, rows in diagnoses.groupby("condition", observed=True):
        term = records.vocabulary.conditions[str(name)]
        if not term.diabetes and (name in flagged or not term.flag_only):
            start = patient_days_of(rows)
            end = (start // SPAN + 1) * SPAN - 1
            if name in temporary:
                stated = rows["end_date"] > rows["date"]
                end = np.where(stated, patient_days_of(rows, "end_date"), start + settings.temporary_days)
            found[str(name)] = within(start, end, when)
    # A flag's grouping repeats other conditions: a stroke would count twice.
    groupings = {name for name, condition in records.vocabulary.conditions.items() if condition.flag_only}
    if chronic := [has for name, has in found.items() if name not in temporary | groupings]:
        found[f"{COUNT}chronic"] = np.array(chronic).sum(axis=0, dtype=np.int8)
    return found


def _counts(records: Records, when: Array, days: int) -> dict[str, Array]:
    """Counts events up to the day before each test, so that the decision's own prescriptions are left out."""
    first = np.maximum(when - days, patient_days(when // SPAN, records.timeline["onset"].take(when // SPAN)))
    measured = records.measurements.loc[~records.measurements["derived"], ["patient_id", "date"]]
    tables = {"prescriptions": records.medications, "tests": measured, "diagnoses": records.diagnoses}
    events = {name: patient_days_of(table) for name, table in tables.items() if len(table)}
    for name in events.keys() - {"tests"}:  # a code has a row for each thing that it stands for
        events[name] = events[name][~tables[name].duplicated(["patient_id", "date", "code"])]
    # A stable sort merely merges runs that are in order already.
    events["contacts"] = _distinct(np.sort(np.concatenate([*map(_distinct, events.values())]), kind="stable"))
    return {COUNT + name: count_between(each, first, when - 1) for name, each in events.items()}


def _distinct(ordered: Array) -> Array:
    return np.asarray(ordered[np.diff(ordered, prepend=-1) != 0])
