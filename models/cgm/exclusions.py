"""The clinical rules of the paper's cohort, judged on the days that form each person's subtype."""

import numpy as np

from diatlas.models.analysis import Array
from diatlas.models.attrition import Rule
from diatlas.models.history import days, patient_rows, spells
from diatlas.records.tables import Records

RECENT_DAYS = 91
"""The paper's three months."""


def paper_rules(records: Records, first: Array, last: Array) -> list[Rule]:
    """`first` is the day on which each patient's recording began, and `last` the last day that is used."""
    rows, since = records.diagnoses, first - RECENT_DAYS
    types = [name for name, condition in records.vocabulary.conditions.items() if condition.diabetes]
    diagnosed = rows["condition"].notna().any() and not rows["condition"].isin(types).all()

    def without(wording: str, condition: str, *, recent: bool = False, times: int = 1) -> Rule:
        own = rows.loc[rows["condition"] == condition, ["patient_id", "date"]].drop_duplicates()
        patient, day = patient_rows(own), days(own["date"])
        counted = (day <= last[patient]) & (day >= (since[patient] if recent else -np.inf))
        met = np.bincount(patient[counted], minlength=len(first)) < times
        return Rule(wording, met if diagnosed else None, "diagnoses besides diabetes")

    lately = f"in the {RECENT_DAYS} days before"
    return [
        Rule("In hospital", None, "table of admissions that Diatlas reads"),
        Rule(
            f"No glucose-lowering drug started or stopped {lately}",
            _unchanged(records, since, first),
            "glucose-lowering prescriptions",
        ),
        without(f"No ketoacidosis or hyperosmolar state {lately}", "hyperglycaemic_crisis", recent=True),
        without(f"No recurrent hypoglycaemia {lately}", "hypoglycaemia", recent=True, times=2),
        without("No history of cancer", "malignancy"),
        without("No history of a mental disorder", "psychological"),
    ]


def _unchanged(records: Records, since: Array, until: Array) -> Array | None:
    """Cover that begins or ends with the patient's records is no change. None without any prescriptions."""
    drugs = records.vocabulary.diabetes_drugs
    if not records.exposure["drug_class"].isin(drugs).any():
        return None
    unchanged, followed = np.ones(len(since), bool), days(records.timeline["end"])
    for drug in drugs:
        patient, start, end = spells(records, drug, RECENT_DAYS)
        supplied = end - records.timeline_settings.grace_days
        for day in (start, np.where(end < followed[patient], supplied, np.inf)):
            unchanged[patient[(day >= since[patient]) & (day < until[patient])]] = False
    return unchanged
