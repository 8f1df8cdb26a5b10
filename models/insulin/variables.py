"""The paper's 24 baseline variables, and their values on a given day."""

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.history import covariates_at, days
from diatlas.models.lookup import ANY_TIME, DAYS_AFTER, LookupRule, followed_values
from diatlas.models.patient_days import patient_days_from
from diatlas.records.tables import DAYS_PER_YEAR, Records
from diatlas.records.vocabulary.terms import Unit, Variable, Vocabulary

MEASURED = ("hba1c", "total_cholesterol", "triglycerides", "hdl", "ldl", "sbp", "acr", "egfr", "bmi")
FLAGS = {
    "albuminuria": "Albuminuria",
    "smoker": "Current smoker",
    "female": "Female",
    "longstanding": "Diabetes for 2 years or more",
}
DRUGS = ("metformin", "sulfonylurea", "alpha_glucosidase", "thiazolidinedione", "dpp4", "glinide")
CONDITIONS = ("cvd", "pvd", "malignancy", "psychological")
HIGH_ACR, LONGSTANDING_YEARS = 30, 2


def paper_variables(vocabulary: Vocabulary) -> list[Variable]:
    """The paper's variables, with HbA1c first and those that are never missing last."""
    age = Variable(name="age", label="Age", units=(Unit(symbol="years", decimals=0),), plausible=(0, 120))
    labels = FLAGS | {name: vocabulary.label(name) for name in (*DRUGS, *CONDITIONS)}
    return [
        *(vocabulary.variables[name] for name in MEASURED),
        age,
        *(Variable(name=name, label=label, kind="binary") for name, label in labels.items()),
    ]


def albuminuria(acr: Array) -> Array:
    return np.where(np.isnan(acr), np.nan, acr >= HIGH_ACR)


def smoking_level(records: Records, day: Array) -> Array:
    """Each patient's last recorded level of smoking by their `day`, or NaN."""
    rule = LookupRule(ANY_TIME, DAYS_AFTER, "latest")
    return followed_values(records, "smoking").at(patient_days_from(day), rule).value


def baseline_values(records: Records, day: Array, baseline_days: int, lookback_days: int) -> pd.DataFrame:
    """Each patient's variables on their `day`, a column each, in canonical units. Unknown is NaN."""

    def last(name: str, within: int) -> Array:
        rule = LookupRule(within, DAYS_AFTER, "latest")
        return followed_values(records, name).at(patient_days_from(day), rule).value

    values = {name: last(name, baseline_days if name == "hba1c" else lookback_days) for name in MEASURED}
    # The day before, so that a drug begun with the insulin is no baseline for it.
    day_before = {name: each[0] for name, each in covariates_at(records, day[None] - 1, 0).items()}
    smoking, levels = smoking_level(records, day), records.vocabulary.variables["smoking"].levels
    coded = (
        np.where(day_before["tobacco"], 1, 0 if np.isnan(smoking).all() else np.nan)
        if "tobacco" in day_before
        else np.nan
    )
    years = (day - days(records.timeline["onset"])) / DAYS_PER_YEAR
    recent = np.where(records.timeline["onset_known"], 0, np.nan)
    values |= {
        "age": day_before["age"],
        "albuminuria": albuminuria(values["acr"]),
        "smoker": np.where(
            np.isnan(smoking), coded, np.isin(smoking, np.flatnonzero(np.array(levels) == "current"))
        ),
        "female": day_before["sex"],
        "longstanding": np.where(years >= LONGSTANDING_YEARS, 1, recent),
    }
    # Where no drug or no diagnosis is recognised at all, each is unknown, not absent.
    for names, known in (
        (DRUGS, len(records.exposure)),
        (CONDITIONS, records.diagnoses["condition"].count()),
    ):
        values |= {name: day_before.get(name, np.full(len(day), 0 if known else np.nan)) for name in names}
    return pd.DataFrame(values, dtype=float)
