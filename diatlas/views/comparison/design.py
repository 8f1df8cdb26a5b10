"""How a clustering's cohort was formed, in the run and in the fresh fit that validates it."""

from datetime import date

import pandas as pd
from numpy.typing import ArrayLike

from diatlas.analyses import ANALYSES
from diatlas.models.cgm.analysis import CGM
from diatlas.models.diagnosis.analysis import DIAGNOSIS
from diatlas.models.heterogeneity.analysis import HETEROGENEITY
from diatlas.models.trajectories.analysis import TRAJECTORIES
from diatlas.store.home import StoredRun
from diatlas.views.chart import Chart
from diatlas.views.disclosure.small_groups import protect_attrition
from diatlas.views.html.tables import attrition_table

_OWN_ZERO = {"onset": "each patient's onset", "first_measurement": "each patient's first measurement"}


def window_words(run: StoredRun, name: str) -> str:
    """The part of each patient's records that an analysis clustered."""
    if name == TRAJECTORIES.name:
        design = run.result(TRAJECTORIES, on_demand=True).design
        zero = _day(design.start) if design.start else _OWN_ZERO[design.time_zero]
        return f"{design.steps * design.step_months} months from {zero}"
    if name == HETEROGENEITY.name:
        start = run.settings(HETEROGENEITY).start
        return "each patient's first visit" + (f" from {_day(start)}" if start else "")
    if name == DIAGNOSIS.name:
        at_diagnosis = run.result(DIAGNOSIS).design.timing == "diagnosis"
        return f"the values nearest to {'diagnosis' if at_diagnosis else 'the first HOMA2 or C-peptide'}"
    return "the second day of wear" if run.settings(CGM).days == "second" else "the valid days of wear"


def _day(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def attrition_of(run: StoredRun, name: str, clustered: int | None) -> pd.DataFrame | None:
    """An analysis's attrition, down to those `clustered`, or else as far as it came before it was skipped."""
    if clustered is None:
        return run.attrition(ANALYSES[name])
    steps: pd.DataFrame = run.result(ANALYSES[name], on_demand=True).attrition
    if later := int(steps["remaining"].iloc[-1]) - clustered:  # Gower clusters are tested at one visit
        last = {"rule": "Seen at the first visit", "removed": later, "remaining": clustered, "note": ""}
        return pd.concat([steps, pd.DataFrame([last])], ignore_index=True)
    return steps


def attrition_chart(attrition: pd.DataFrame, sizes: ArrayLike, limit: int, whom: str) -> Chart:
    """`sizes` are those of the clusters in which the remaining patients were placed."""
    summary = protect_attrition(attrition.drop(columns="analysis").reset_index(drop=True), limit, sizes)
    return Chart(
        name="validation-attrition",
        title="Who was clustered afresh",
        denominator=f"The records that hold the {whom}",
        how="The run's rules apply in order, and each person is counted under the first one that they fail. "
        "A rule that removes only a few people shares a row with its neighbour. The validation says nothing "
        "of those who were removed.",
        summary=summary,
        body=attrition_table(summary.table),
    )
