"""A run's patients at their visits, and the part of them that a reader has selected."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.heterogeneity.analysis import HETEROGENEITY
from diatlas.models.heterogeneity.panel import VisitPanel
from diatlas.models.heterogeneity.result import HeterogeneityResult
from diatlas.records.vocabulary.terms import Vocabulary
from diatlas.views.disclosure.small_groups import count_by_cluster
from diatlas.views.groups import Groups, Population
from diatlas.views.heterogeneity.terms import VisitTerms, name_clusters
from diatlas.views.marks import GOWER
from diatlas.views.measures import Measure, Role, patient_measures
from diatlas.views.verdicts import judgements
from diatlas.views.view import View, per_run, run_of

SELECTIONS_IN_MEMORY = 16
AT_EACH_VISIT = "Those seen at each visit"


class VisitPopulation(VisitPanel, Population):
    """The patients who were followed, with their values and clusters at each visit."""

    def __init__(
        self, result: HeterogeneityResult, vocabulary: Vocabulary, patients: pd.DataFrame, limit: int
    ) -> None:
        VisitPanel.__init__(self, result)
        self.terms = VisitTerms(result.design.features, vocabulary)
        self.visit_names = [_visit_name(months) for months in result.design.months]
        every_visit = {str(k): f"{k} at every visit" for k in result.candidates["k"].unique()}
        self.k_options = {"0": "As the data choose"} | every_visit
        rows = np.flatnonzero(result.cohort["excluded"].isna())
        own = patients.iloc[rows]
        people = result.patients.assign(
            sex=own["sex"].to_numpy(), age=result.values["age"].to_numpy()[: self.size]
        )
        measures = [*patient_measures(people, limit), *self._flags(vocabulary)]
        Population.__init__(self, patients, rows, measures, limit)
        self.names = cache(self._names)
        self.selection = cache(self._selection)  # every page's filter bar asks for one

    def _flags(self, vocabulary: Vocabulary) -> Iterator[Measure]:
        """Yields the conditions and drugs. Each counts if it is present at any visit."""
        roles: dict[str, Role] = dict.fromkeys(vocabulary.conditions, "condition")
        roles |= dict.fromkeys(vocabulary.drug_classes, "drug")
        for name, role in roles.items():
            if name in self.result.values and self.result.values[name].dtype == bool:
                ever = self.grid(self.result.values[name]).any(axis=0).astype(float)
                yield Measure(name, vocabulary.label(name), role, "share", ever, ever)

    def _names(self, k: int | None) -> list[dict[int, str]]:
        """The clusters' names at each visit. They describe everyone, whatever the filters."""
        found: list[dict[int, str]] = [{}]
        for visit, labels in enumerate(self.labels(k)):
            found.append(name_clusters(self, self.terms, visit, labels, found[-1]))
        return found[1:]

    def candidate(self, k: int | None, visit: int) -> "pd.Series[Any]":
        """The evidence for `k` clusters at a visit, or else for the visit's own number."""
        table = self.result.candidates
        return table[(table["visit"] == visit) & (table["k"] == (k or self.result.design.k[visit]))].iloc[0]

    def _selection(self, k: int | None = None) -> "VisitSelection":
        """Everyone, in `k` clusters at every visit, or else in each visit's own number."""
        names, tested = self.names(k)[0], self.candidate(k, 0)
        return VisitSelection(
            self,
            self.labels(k)[0],
            [names[each] for each in sorted(names)],
            "Gower clusters",
            "cluster at the first visit",
            "cluster.heterogeneity",
            tested["verdict"],
            tested["reason"],
            cluster_verdicts=judgements(self.verdicts(0, k)),
            prefix=GOWER,
            fixed_k=k,
        )

    def interval_name(self, since: int, visit: int) -> str:
        return f"{self.visit_names[since]} to {self.visit_names[visit].lower()}"


def _visit_name(months: float) -> str:
    return "Baseline" if not months else f"Month {months:g}" if months % 12 else f"Year {months / 12:g}"


@dataclass(frozen=True, eq=False)
class VisitSelection(Groups[VisitPopulation]):
    """The patients who pass the filters, at every visit. Its own groups are the first visit's clusters."""

    fixed_k: int | None = None
    """The number of clusters at every visit, or None for each visit's own."""
    pools: bool = False

    @cached_property
    def small(self) -> Array:
        """Marks no cluster as small: its patients count in the distances, and at later visits."""
        return np.zeros(self.k, bool)

    @cached_property
    def tables(self) -> dict[object, Any]:
        """The results under `per_selection`. They outlast the request, as distances are slow to compute."""
        return _tables(self.population, self.fixed_k, self.passing.tobytes(), self.si)

    @cached_property
    def visit_labels(self) -> Array:
        """Everyone's cluster, as `[visit, patient]`."""
        return self.population.labels(self.fixed_k)

    @property
    def names_at(self) -> list[dict[int, str]]:
        """The clusters' names at each visit."""
        return self.population.names(self.fixed_k)

    @cached_property
    def verdicts(self) -> list[str]:
        """The verdict at each visit."""
        return [self.population.candidate(self.fixed_k, visit)["verdict"] for visit in self.population.visits]

    def seen(self, *visits: int) -> Array:
        """Per patient: whether they pass the filters and were seen at all these visits."""
        return np.asarray(self.passing & self.population.seen[list(visits)].all(axis=0))

    def headcount(self, visit: int) -> str:
        """How many were seen at a visit, in words that give none of its clusters away."""
        return count_by_cluster(self.visit_labels[visit][self.seen(visit)], self.limit)

    @property
    def denominator(self) -> str:
        """Whom a chart of all visits describes."""
        return AT_EACH_VISIT if self.population.intervals else f"{self.headcount(0)} patients"


@lru_cache(SELECTIONS_IN_MEMORY)
def _tables(*_key: object) -> dict[object, Any]:
    return {}


@per_run
def population_of(view: View) -> VisitPopulation:
    run = run_of(view)
    return VisitPopulation(run.result(HETEROGENEITY), run.vocabulary(), run.table("patients"), view.limit)


def selection_of(view: View) -> VisitSelection:
    """The patients in the address's number of clusters: filtered on their own page, and whole elsewhere."""
    if isinstance(view.groups, VisitSelection):
        return view.groups
    population = population_of(view)
    k = int(view.choice("clusters", population.k_options)) or None
    return replace(population.selection(k), si=view.si)
