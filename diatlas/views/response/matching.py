"""The new users as one group that the filter bar narrows, and each class's effect among those who match."""

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.history import rows_of
from diatlas.models.response.held_out import with_interval
from diatlas.models.response.subtypes import FEWEST_IN_CELL
from diatlas.views.groups import Groups, Population
from diatlas.views.response.findings import range_in_words
from diatlas.views.response.outcomes import outcome_of, result_of
from diatlas.views.view import View, per_run, run_of


class NewUsers(Population):
    """Those who started a class. `owner` is each start's position among them."""

    def __init__(self, view: View) -> None:
        patients, starts = run_of(view).table("patients"), result_of(view).starts
        rows, self.owner = np.unique(rows_of(patients, starts["patient_id"]), return_inverse=True)
        super().__init__(patients, rows, (), view.limit)


@per_run
def _population_of(view: View) -> NewUsers:
    return NewUsers(view)


def new_users(view: View) -> Groups[Population]:
    population = _population_of(view)
    return Groups(population, np.zeros(population.size, np.int8), ["Everyone"], si=view.si)


def start_rows(view: View) -> Array:
    """Per start: its patient's row in the records."""
    population = _population_of(view)
    return population.in_records.take(population.owner)


def matching_starts(view: View) -> Array:
    """Per start: whether its patient passes the page's filters."""
    own = view.groups if view.groups and isinstance(view.groups.population, NewUsers) else new_users(view)
    return own.passing.take(_population_of(view).owner)


def matching_averages(view: View) -> pd.DataFrame:
    """The doubly robust change in HbA1c on each class that has enough results, greatest fall first."""
    result = result_of(view)
    everyone = result.held_out()
    held = everyone[matching_starts(view)]
    estimates = zip(held.means(), held.standard_errors(everyone.variances()), strict=True)
    table = pd.DataFrame([with_interval(*each) for each in estimates])
    classes = pd.DataFrame(result.design.classes.items(), columns=["drug", "label"])
    table = classes.assign(patients=held.given.sum(axis=0)).join(table)
    enough = table[table["patients"] >= max(FEWEST_IN_CELL, view.limit + 1)]
    return outcome_of(view).shown(enough.sort_values("value"))


def matching_finding(view: View) -> str:
    if len(averages := matching_averages(view)) < 2:
        return "Too few of the matching patients have a result to compare the classes among them."
    return range_in_words(view, averages, "In the matching patients, the")
