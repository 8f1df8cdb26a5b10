"""The patients who started insulin, and their four predicted subgroups."""

from typing import cast

import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.group_statistics import Statistic
from diatlas.models.history import rows_of
from diatlas.models.insulin.analysis import INSULIN
from diatlas.models.insulin.result import GROUPS, InsulinResult
from diatlas.models.insulin.variables import CONDITIONS, DRUGS
from diatlas.records.vocabulary.terms import Variable
from diatlas.views.groups import Groups, Population
from diatlas.views.marks import INSULIN_RESPONSE
from diatlas.views.measures import Measure, Role, patient_measure
from diatlas.views.view import View, per_run, run_of


class Starters(Population):
    """Those who were judged at either horizon. `patients` is the records' table."""

    def __init__(self, result: InsulinResult, patients: pd.DataFrame, limit: int) -> None:
        self.result, self.baselines = result, result.baselines.set_index("patient_id")
        ids = result.starters["patient_id"]
        own = self.baselines.loc[ids]
        measures = {each.name: _measure(each, own[each.name].to_numpy()) for each in result.design.variables}
        filters = (each for name, each in measures.items() if name in ("age", "female", *DRUGS, *CONDITIONS))
        super().__init__(patients, rows_of(patients, ids), (), limit, filters)
        self.measures = measures
        responded = result.predictions.pivot(index="patient_id", columns="months", values="responded")
        self.outcomes = {months: responded[months][ids].to_numpy(float) for months in result.design.horizons}

    def subgroups(self, *, si: bool = False) -> Groups["Starters"]:
        labels = self.result.starters["group"].to_numpy()
        title, key = "Insulin-response groups", "cluster.insulin"
        return Groups(self, labels, GROUPS, title, "subgroup", key, si=si, prefix=INSULIN_RESPONSE)


def _measure(variable: Variable, values: Array) -> Measure:
    if variable.name == "age":
        return patient_measure("age", "Age", "mean", values)
    if variable.name == "female":
        return patient_measure("women", "Women", "share", values)
    if variable.kind == "numeric":
        statistic: Statistic = "median" if variable.skewed else "mean"
        return Measure(
            variable.name, variable.label, "measurement", statistic, values, values, variable=variable
        )
    role: Role = "drug" if variable.name in DRUGS else "patient"
    if variable.name in (*CONDITIONS, "albuminuria"):
        role = "condition"
    return Measure(variable.name, variable.label, role, "share", values, values)


@per_run
def starters_of(view: View) -> Starters:
    run = run_of(view)
    return Starters(run.result(INSULIN), run.table("patients"), view.limit)


def predicted_subgroups(view: View) -> Groups[Starters] | None:
    """The subgroups, unfiltered. They need both horizons."""
    starters = starters_of(view)
    return starters.subgroups(si=view.si) if len(starters.result.design.horizons) > 1 else None


def subgroups_of(view: View) -> Groups[Starters]:
    """The subgroups, under the view's filters where it has any."""
    return cast(Groups[Starters], view.groups or starters_of(view).subgroups(si=view.si))
