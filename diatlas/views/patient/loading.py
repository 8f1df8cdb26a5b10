"""Loads what the Patient page needs of a run, and keeps it between requests."""

import pandas as pd

from diatlas.models.trajectories.analysis import TRAJECTORIES
from diatlas.records.exposure import refill_intervals
from diatlas.views.latest.records import patients_of
from diatlas.views.pseudonyms import pseudonym
from diatlas.views.trajectories.match import Matcher
from diatlas.views.trajectories.population import population_of, selection_of
from diatlas.views.view import View, cached_on_disk, per_run, run_of


def directory_of(view: View) -> "pd.Series[str]":
    """Every id in the records, by its pseudonym."""
    # A run that is copied to another home has other pseudonyms there.
    return _directory(view, pseudonym(view.settings.home, ""))["patient_id"]


@cached_on_disk
def _directory(view: View, _example: str) -> pd.DataFrame:
    ids = patients_of(view)["patient_id"].astype("str")
    return ids.set_axis([pseudonym(view.settings.home, each) for each in ids.tolist()]).to_frame()


def other_k(view: View) -> int | None:
    """The number of trajectory clusters that the address asks for, or None if that is the run's own."""
    if "k" not in view.shared or not view.has(TRAJECTORIES):
        return None
    k = selection_of(view).k
    return None if k == population_of(view).result.design.k else k


@cached_on_disk
def refills_of(view: View) -> dict[str, int]:
    """The days that the run takes a prescription with no end to last, by drug class."""
    return refill_intervals(run_of(view).table("medications"), run_of(view).table("timeline"))


@per_run
def matcher_of(view: View) -> Matcher:
    """The run's matcher of patients with trajectory clusters."""
    return Matcher(population_of(view), run_of(view).settings(TRAJECTORIES))
