"""What was true of each patient on given days. Dates are days, and `due` is `[occasion, patient]`."""

from typing import Any

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.records.tables import DAYS_PER_YEAR, Records


def days(dates: "pd.Series[pd.Timestamp]") -> Array:
    """Converts dates to days since 1970, with NaN where a date is missing."""
    return np.asarray((dates.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "D"))


def patient_rows(table: pd.DataFrame) -> Array:
    """For each row of a table of the records, its patient's row in `Records.patients`."""
    return np.asarray(table["patient_id"].array.codes, np.intp)


def rows_of(patients: pd.DataFrame, ids: "pd.Series[str]") -> Array:
    """Each id's row in `Records.patients`."""
    return np.asarray(pd.Index(patients["patient_id"]).get_indexer(pd.Index(ids.astype("str"))))


def years_between(earlier: "pd.Series[pd.Timestamp]", later: Array) -> Array:
    return np.asarray((later - earlier.to_numpy()) / np.timedelta64(1, "D") / DAYS_PER_YEAR)


def known_onset(records: Records) -> Array:
    """The day on which each patient's diabetes began. NaN where it was already there when records began."""
    return np.where(records.timeline["onset_known"], days(records.timeline["onset"]), np.nan)


def has_rows(table: pd.DataFrame, patients: int) -> Array:
    return np.bincount(patient_rows(table), minlength=patients) > 0


def known_lists(records: Records) -> tuple[Array, Array]:
    """Whether each new patient's conditions, and drugs, are known: whether they have a recognised row."""
    conditions, drugs = records.diagnoses["condition"], records.medications["drug_class"]
    size = len(records.patients)
    return (
        has_rows(records.diagnoses.loc[conditions.notna(), ["patient_id"]], size),
        has_rows(records.medications.loc[drugs.notna(), ["patient_id"]], size),
    )


def female(sex: "pd.Series[Any]") -> Array:
    """1 for a woman, 0 for a man, and NaN where sex is not recorded."""
    return np.where(sex.isna(), np.nan, sex.isin(["female"]))


def first_days(patient: Array, day: Array, patients: int) -> Array:
    first = np.full(patients, np.nan)
    np.fmin.at(first, patient, day)
    return first


def diagnosed_on(records: Records, condition: str) -> Array:
    rows = records.diagnoses[records.diagnoses["condition"] == condition]
    return first_days(patient_rows(rows), days(rows["date"]), len(records.patients))


def spells(records: Records, drug: str, washout_days: int) -> tuple[Array, Array, Array]:
    """The patient, first day and last day of each spell of cover by a drug class.

    A first spell that begins within `washout_days` of the records is taken to have always been there.
    """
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


def covariates_at(records: Records, due: Array, washout_days: int) -> dict[str, Array]:
    """Age, sex, conditions and drugs on each day, as far as the extract has them."""
    found = {
        "age": (due - days(records.patients["birth_date"])) / DAYS_PER_YEAR,
        "sex": np.broadcast_to(female(records.patients["sex"]), due.shape),
    }
    diagnosed, treated = (
        set(column.unique()) for column in (records.diagnoses["condition"], records.exposure["drug_class"])
    )
    for name, condition in records.vocabulary.conditions.items():
        if name in diagnosed and not (condition.diabetes or condition.flag_only):
            found[name] = diagnosed_on(records, name) <= due
    for name in records.vocabulary.drug_classes:
        if name in treated:
            found[name] = covered(spells(records, name, washout_days), due, due)
    return found
