"""A run's sensor wearers, and their subtypes."""

from dataclasses import replace
from functools import cache, cached_property
from typing import Literal

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array, rows_at
from diatlas.models.cgm.analysis import CGM
from diatlas.models.cgm.traces import LONGEST_STEP, Traces
from diatlas.models.history import patient_rows
from diatlas.store.home import StoredRun
from diatlas.views.groups import Groups, Population
from diatlas.views.marks import SENSOR
from diatlas.views.phenotypes import phenotype_measures
from diatlas.views.verdicts import judgements
from diatlas.views.view import View, per_run, run_of
from diatlas.views.wording import SUBTYPES


class Wearers(Population):
    """The people who are eligible for a subtype, and everyone's readings."""

    def __init__(self, run: StoredRun, limit: int) -> None:
        self._run, self.result = run, run.result(CGM)
        result, measures = self.result, phenotype_measures(self.result.phenotypes, run.vocabulary())
        super().__init__(run.table("patients"), patient_rows(result.patients), measures, limit)
        self.ks = [] if result.design.k is None else result.subtypes.candidates["k"].tolist()[1:]
        self.subtypes = cache(self._subtypes)  # every page's filter bar asks for them

    @cached_property
    def traces(self) -> Traces:
        return Traces(self._run.table("cgm"))

    def person(self, table: pd.DataFrame) -> Array:
        """Each row's position among the eligible people, or -1."""
        return pd.Index(patient_rows(self.result.patients)).get_indexer(pd.Index(patient_rows(table)))

    @cached_property
    def owner(self) -> Array:
        """For each reading, the person whose subtype it helped to form, or -1."""
        days = self.result.days
        return np.repeat(np.where(days["used"], self.person(days), -1).astype(np.int32), days["readings"])

    @cached_property
    def weight(self) -> Array:
        """For each reading, its share of its quarter of an hour, which is a profile's finest step."""
        begins = np.diff(self.traces.elapsed // LONGEST_STEP, prepend=-1) != 0
        begins[self.traces.recordings[:-1]] = True
        counts = np.diff(np.flatnonzero(begins), append=len(begins))
        return np.repeat((1 / counts).astype(np.float32), counts)

    @cached_property
    def recordings(self) -> pd.DataFrame:
        """Each recording's `patient_id`, `recording`, `first` and `last`, in order of patient and time.

        The index is the position among the recordings of `traces`.
        """
        bounds, clock = self.traces.recordings, self.traces.time.view("datetime64[s]")
        table = self.traces.owners(bounds).assign(first=clock[bounds[:-1]], last=clock[bounds[1:] - 1])
        return table.sort_values(["patient_id", "last"], kind="stable")

    def _subtypes(self, k: int) -> "Subtypes":
        stored = self.result.subtypes
        labels, clusters, tested = (
            each[each["k"] == k] for each in (stored.labels, stored.clusters, stored.candidates)
        )
        return Subtypes(
            self,
            labels["cluster"].to_numpy(),
            list(clusters["name"]),
            "Glucose subtypes",
            "subtype",
            "cluster.cgm",
            tested["verdict"].iloc[0],
            tested["reason"].iloc[0],
            cluster_verdicts=judgements(clusters),
            prefix=SENSOR,
        )


class Subtypes(Groups[Wearers]):
    """The glucose subtypes at one k, under a reader's filters."""

    def stored(self, name: Literal["labels", "clusters"]) -> pd.DataFrame:
        """The result's table of people or of subtypes, at this k."""
        table: pd.DataFrame = getattr(self.population.result.subtypes, name)
        return rows_at(table, self.k)

    @property
    def kind(self) -> str:
        """What they are, to follow their number in a sentence."""
        own = {each.verdict for each in self.cluster_verdicts.values()}
        if self.verdict != "none" and own & {"none", "artefact"}:
            return "clusters, only some of them subtypes"
        return "clusters, none of them a subtype" if "artefact" in own else SUBTYPES[self.verdict]

    @cached_property
    def mean_glucose(self) -> "pd.Series[float]":
        """The mean glucose of each subtype that is shown, in mg/dL."""
        return self.population.result.patients["mean"].groupby(self.shown_labels).mean()[self.clusters]


@per_run
def wearers_of(view: View) -> Wearers:
    return Wearers(run_of(view), view.limit)


def subtypes_of(view: View) -> Subtypes:
    """The subtypes in the number that the address asks for, in a run that has any."""
    if isinstance(view.groups, Subtypes):
        return view.groups
    wearers = wearers_of(view)
    k = view.choice("subtypes", [str(k) for k in (wearers.result.design.k, *wearers.ks)])
    return replace(wearers.subtypes(int(k)), si=view.si)
