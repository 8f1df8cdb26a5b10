"""Each person's clinical values and drugs at about the time of their recording."""

from dataclasses import replace

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.cgm.result import INCREMENT
from diatlas.models.history import female, has_rows, patient_rows, years_between
from diatlas.models.lookup import LookupRule, daily_values, values_at
from diatlas.models.patient_days import SPAN, patient_days_of
from diatlas.records.tables import Records

CONDITIONS = ("hypertension", "cvd", "ckd", "neuropathy", "retinopathy")
VARIABLES = (
    *("bmi", "sbp", "dbp", "hba1c", "fasting_glucose", "c_peptide", "c_peptide_2h", INCREMENT),
    *("homa2_b", "homa2_s", "homa2_ir", "hdl", "ldl", "triglycerides", "egfr"),
)


def phenotypes(records: Records, days: pd.DataFrame, within: int) -> pd.DataFrame:
    """The clinical values of each patient in `days`: sex, age, duration, variables, drugs, conditions.

    Unknown is NaN, and a column that is known for nobody is left out.
    """
    worn = pd.DataFrame({"patient": patient_rows(days), "date": days["date"]})
    period = worn.groupby("patient")["date"].agg(["min", "max"])
    people, timeline = records.patients.iloc[period.index], records.timeline.iloc[period.index]
    first, reach = period["min"].to_numpy(), pd.Timedelta(days=within)
    duration = years_between(timeline["onset"].where(timeline["onset_known"]), first)
    columns = {
        "female": female(people["sex"]),
        "age": years_between(people["birth_date"], first),
        "duration": np.where(duration >= 0, duration, np.nan),
    }
    of_wearers = records.measurements[
        has_rows(days, len(records.patients))[patient_rows(records.measurements)]
    ]
    columns |= _nearest(replace(records, measurements=of_wearers), patient_days_of(days), within)
    return pd.DataFrame(columns | _drugs(records, period, reach) | _conditions(records, period)).dropna(
        axis=1, how="all"
    )


def _nearest(records: Records, worn: Array, within: int) -> dict[str, Array]:
    """For each patient, each variable's value nearest to any of the patient-days `worn`."""
    declared = [v.name for v in records.vocabulary.variables.values() if v.declared and v.kind == "numeric"]
    series = {name: daily_values(records, name) for name in (*VARIABLES, *declared)}
    stimulated, fasting = series["c_peptide_2h"].paired(series["c_peptide"])  # of one and the same meal test
    series[INCREMENT] = replace(stimulated, value=stimulated.value - fasting.value)
    patient, columns = worn // SPAN, {}
    for name, daily in series.items():
        found = daily.find(worn, LookupRule(within, within))
        nearest_first = np.lexsort((found, np.abs(values_at(daily.when, found) - worn), patient))
        best = nearest_first[np.diff(patient[nearest_first], prepend=-1) != 0]
        columns[name] = values_at(daily.value, found[best])
    return columns


def _drugs(records: Records, period: pd.DataFrame, reach: pd.Timedelta) -> dict[str, Array]:
    """Whether each drug class covered the recording, or was given in it or just before, even in hospital."""
    given, cover = (
        each[np.isin(patient_rows(each), period.index)] for each in (records.medications, records.exposure)
    )
    spells = pd.concat([cover, given.assign(start=given["date"], end=given["date"] + reach)])
    own = period.reindex(patient_rows(spells))
    spells = spells[(spells["start"] <= own["max"].to_numpy()) & (spells["end"] >= own["min"].to_numpy())]
    size, end = len(records.patients), records.timeline["end"].to_numpy()[period.index]
    described = has_rows(given, size) | has_rows(records.measurements, size)
    known = described[period.index] & (end + reach >= period["min"]).to_numpy()
    taking = {
        name: period.index.isin(patient_rows(spells)[spells["drug_class"] == name])
        for name in records.vocabulary.diabetes_drugs
    }
    return {name: np.where(known, taken, np.nan) for name, taken in taking.items() if taken.any()}


def _conditions(records: Records, period: pd.DataFrame) -> dict[str, Array]:
    """Whether each condition was diagnosed by the end of the recording."""
    rows = records.diagnoses
    known = has_rows(rows, len(records.patients))[period.index]
    rows = rows[rows["date"].to_numpy() <= period["max"].reindex(patient_rows(rows)).to_numpy()]
    having = {name: period.index.isin(patient_rows(rows)[rows["condition"] == name]) for name in CONDITIONS}
    return {name: np.where(known, has, np.nan) for name, has in having.items() if has.any()}
