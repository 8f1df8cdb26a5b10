"""From dated records to values at visits. Arrays are `[visit, patient]`, and dates are days."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from models.analysis import Array
from models.heterogeneity.features import PRESSURE
from models.heterogeneity.settings import HeterogeneitySettings
from records.tables import DAYS_PER_YEAR, Records


def days(dates: "pd.Series[pd.Timestamp]") -> Array:
    """Since 1970, or NaN."""
    return np.asarray((dates.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "D"))


def patient_rows(table: pd.DataFrame) -> Array:
    return np.asarray(table["patient_id"].cat.codes, np.intp)


def first_days(patient: Array, day: Array, patients: int) -> Array:
    first = np.full(patients, np.nan)
    np.fmin.at(first, patient, day)
    return first


def diagnosed_on(records: Records, condition: str) -> Array:
    rows = records.diagnoses[records.diagnoses["condition"] == condition]
    return first_days(patient_rows(rows), days(rows["date"]), len(records.patients))


def read_series(
    records: Records, names: Collection[str], settings: HeterogeneitySettings
) -> dict[str, pd.DataFrame]:
    """For each variable that has any: `patient`, `day`, `value` and `censored`, within follow-up."""
    table, timeline = records.measurements, records.timeline
    # Values from before a coded diabetes began are no baseline for it.
    incident = (timeline["onset_known"] & timeline["diabetes_type"].notna()).to_numpy(bool)
    earliest = np.where(incident, days(timeline["onset"]) - settings.window_days, -np.inf)
    if settings.start:
        earliest = np.maximum(earliest, np.datetime64(settings.start, "D").astype(float))
    latest = days(timeline["end"])

    def series(name: str) -> pd.DataFrame:
        if name == PRESSURE and name not in records.vocabulary.variables:
            both = _daily(series("sbp")).merge(_daily(series("dbp")), on=["patient", "day"])
            return both.assign(value=(both["value_x"] + 2 * both["value_y"]) / 3, censored=0)
        rows = table.loc[table["variable"] == name, ["patient_id", "date", "value", "censored"]]
        patient, day = patient_rows(rows), days(rows["date"])
        found = rows[["value", "censored"]].assign(patient=patient, day=day)
        return found[~((day < earliest[patient]) | (day > latest[patient]))]

    measurable = (name for name in names if name == PRESSURE or name in records.vocabulary.variables)
    return {name: found for name in measurable if len(found := series(name))}


def _daily(series: pd.DataFrame) -> pd.DataFrame:
    return series.groupby(["patient", "day"], as_index=False)[["value"]].median()


@dataclass(frozen=True)
class Matched:
    value: Array
    day: Array
    censored: Array


def match_visits(
    series: pd.DataFrame, time_zero: Array, settings: HeterogeneitySettings, *, numeric: bool
) -> Matched:
    """Each measurement can serve only its nearest visit, which takes the nearest day, or the earlier of two.
    Several values on that day give their median, or for categories the highest."""
    offsets = visit_offsets(settings)
    since = series["day"].to_numpy() - time_zero[series["patient"]]
    visit = np.searchsorted((offsets[1:] + offsets[:-1]) / 2, since)
    away = since - offsets[visit]
    near = series.assign(slot=visit * len(time_zero) + series["patient"], rank=2 * np.abs(away) + (away > 0))
    near = near[np.abs(away) <= settings.window_days]
    near = near[near["rank"] == near.groupby("slot")["rank"].transform("min")]
    chosen = (
        near.assign(censored=near["censored"] != 0)
        .groupby("slot")
        .agg({"value": "median" if numeric else "max", "day": "first", "censored": "max"})
    )
    grid = np.full((3, len(offsets) * len(time_zero)), np.nan)
    grid[:, chosen.index] = chosen.to_numpy(float).T
    value, day, censored = grid.reshape(3, len(offsets), -1)
    return Matched(value, day, censored == 1)


def visit_offsets(settings: HeterogeneitySettings) -> Array:
    return np.asarray(np.rint(np.array(settings.months) * DAYS_PER_YEAR / 12))


def spells(records: Records, drug: str, washout_days: int) -> tuple[Array, Array, Array]:
    """Patient, first day and last. Cover that begins soon after the records do was there all along."""
    rows = records.exposure[records.exposure["drug_class"] == drug]
    patient, start = patient_rows(rows), days(rows["start"])
    prevalent = start < days(records.timeline["entry"])[patient] + washout_days
    return (
        patient,
        np.where(prevalent & (np.diff(patient, prepend=-1) != 0), -np.inf, start),
        days(rows["end"]),
    )


def covered(cover: tuple[Array, Array, Array], first: Array, last: Array) -> Array:
    """Whether any spell overlaps the days from `first` to `last`."""
    patient, start, end = cover
    overlaps = (start <= last[:, patient]) & (end >= first[:, patient])
    return np.array([np.bincount(patient, each, first.shape[1]) > 0 for each in overlaps], bool).reshape(
        first.shape
    )


def circumstances(records: Records, due: Array, washout_days: int) -> dict[str, Array]:
    """Age, sex, conditions and drugs on each visit's day, as far as the extract has them."""
    sex = records.patients["sex"]
    found = {
        "age": (due - days(records.patients["birth_date"])) / DAYS_PER_YEAR,
        "sex": np.broadcast_to(np.where(sex.isna(), np.nan, sex == "female"), due.shape),
    }
    diagnosed, treated = (
        set(column.unique()) for column in (records.diagnoses["condition"], records.exposure["drug_class"])
    )
    for name, condition in records.vocabulary.conditions.items():
        if name in diagnosed and not condition.diabetes:
            found[name] = diagnosed_on(records, name) <= due
    for name in records.vocabulary.drug_classes:
        if name in treated:
            found[name] = covered(spells(records, name, washout_days), due, due)
    return found
