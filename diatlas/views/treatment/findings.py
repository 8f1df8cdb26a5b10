"""What happened, in a sentence. None of it is advice."""

import numpy as np
import pandas as pd

from diatlas.models.group_tests import SIGNIFICANT
from diatlas.models.treatment.cohort import Case
from diatlas.models.treatment.decisions import NO_CHANGE, NONE
from diatlas.models.treatment.filters import Count
from diatlas.views.disclosure.small_groups import (
    FEW,
    is_small,
    nearest,
)
from diatlas.views.treatment.population import TargetSelection
from diatlas.views.wording import in_sentence, listed, number, percent


def overall_finding(selection: TargetSelection) -> str:
    rows = selection.repository.decisions.take(selection.measured)
    unchanged, controlled = rows["new_treatment"] == NO_CHANGE, rows["controlled"] == 1
    few = is_small(rows.groupby([unchanged, controlled])["patient_id"].nunique(), selection.limit).any()
    return shares_in_words(selection, np.nan if few else unchanged.mean(), controlled.mean())


def shares_in_words(selection: TargetSelection, unchanged: float, controlled: float) -> str:
    """How often treatment stayed as it was, and the next result was at target. NaN stands for too few."""
    opening = after_a_result(selection)
    if np.isnan([unchanged, controlled]).any():
        return f"{opening}, too few patients had each treatment and outcome to compare change with no change."
    return (
        f"{opening}, treatment was left unchanged {percent(100 * unchanged)} of the time, and "
        f"{percent(100 * controlled)} of the next results were at target."
    )


def after_a_result(selection: TargetSelection) -> str:
    return f"After {_a_result(selection)} above {selection.terms.threshold(selection.target)}"


def case_in_words(selection: TargetSelection, case: Case) -> str:
    """Describes the patient, as in "a 62-year-old on metformin with an HbA1c of 8.0% (64 mmol/mol)"."""
    age, value = case.values.get("age"), case.values.get(selection.target)
    years = "" if age is None else str(int(age))
    who = (
        f"{'an' if years.startswith('8') or years == '18' else 'a'} {years}-year-old"
        if years
        else "a patient"
    )
    result = (
        f"above {selection.terms.threshold(selection.target)}"
        if value is None
        else f"of {selection.terms.in_both_units(selection.target, value)}"
    )
    return f"{who} {on_treatment(selection, case.treatment)} with {_a_result(selection)} {result}"


def on_treatment(selection: TargetSelection, treatment: str) -> str:
    return (
        "on no treatment" if treatment == NONE else f"on {in_sentence(selection.terms.treatment(treatment))}"
    )


def size_in_words(count: Count, limit: int) -> str:
    if is_small(count.patients, limit):
        return f"{limit} or fewer patients"
    if not count.patients:
        return "no decisions"
    return "about {:,.0f} decisions of {:,.0f} patients".format(*nearest(count))


def options_in_words(table: pd.DataFrame, limit: int) -> str:
    """The share at target with no change, and the options that differ, from an `option_summary`."""
    words = []
    for row in table[(table["new_treatment"] == NO_CHANGE) & table["enough"]].to_dict("records"):
        if not np.isnan(row["controlled_share"]):
            share = percent(100 * row["controlled_share"])
            words.append(f"With no change, {share} of next results were at target.")
        elif row["withheld"] == FEW:
            words.append(
                f"With no change, {limit} or fewer of {row['patients']:,.0f} patients reached target."
            )
    compared = table.dropna(subset="adjusted_difference")
    clear = compared[compared["p_adjusted"] < SIGNIFICANT].sort_values("adjusted_difference", ascending=False)
    for word, rows in (
        ("more", clear[clear["adjusted_difference"] > 0]),
        ("less", clear[clear["adjusted_difference"] < 0]),
    ):
        if len(rows):
            points = (number(100 * each, 0, signed=True) for each in rows["adjusted_difference"])
            options = [
                f"{in_sentence(name)} ({gap} points)"
                for name, gap in zip(rows["option"], points, strict=True)
            ]
            words.append(f"After adjustment, target was reached {word} often with {listed(options)}.")
    if compared.empty:
        words.append("Too few comparable patients had any other option to compare it.")
    elif clear.empty:
        words.append("After adjustment, no option with enough patients differed clearly from no change.")
    return " ".join(words)


def _a_result(selection: TargetSelection) -> str:
    return (
        "an HbA1c"
        if selection.target == "hba1c"
        else f"a {in_sentence(selection.terms.label(selection.target))}"
    )
