"""A run's patients with a subtype at diagnosis."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from diatlas.models.diagnosis.analysis import DIAGNOSIS
from diatlas.models.diagnosis.published import AGE, LABELS, METHODS, SAID, Subtype
from diatlas.models.diagnosis.result import DiagnosisResult
from diatlas.models.history import rows_of
from diatlas.records.vocabulary.terms import Vocabulary
from diatlas.store.home import StoredRun
from diatlas.views.groups import Groups, Population
from diatlas.views.marks import AT_DIAGNOSIS
from diatlas.views.measures import Measure, patient_measure
from diatlas.views.phenotypes import phenotype_measures
from diatlas.views.verdicts import judgements
from diatlas.views.view import View, per_run, run_of


class Subtyped(Population):
    """The eligible patients. Their `inputs` are the measures that formed the clusters."""

    def __init__(self, run: StoredRun, limit: int) -> None:
        self.result = result = run.result(DIAGNOSIS)
        self.settings = run.settings(DIAGNOSIS)
        self.method, patients = METHODS[result.design.method], run.table("patients")
        self.inputs = list(_inputs(result, run.vocabulary()))
        known = result.patients[["female"]].join(result.phenotypes).dropna(axis=1, how="all")
        measures = [*self.inputs, *phenotype_measures(known, run.vocabulary())]
        super().__init__(patients, rows_of(patients, result.patients["patient_id"]), measures, limit)

    @cached_property
    def published(self) -> list[Subtype | None]:
        """Each cluster's published subtype, if it is one."""
        known = {each.code: each for each in (*self.method.subtypes, SAID)}
        return [known.get(code) for code in self.result.clusters["subtype"]]

    @property
    def unseen(self) -> list[Subtype]:
        """The published subtypes whose pattern no cluster shows."""
        return [each for each in self.method.subtypes if each not in self.published]


class DiagnosisSubtypes(Groups[Subtyped]):
    """The subtypes at diagnosis, under a reader's filters."""


@per_run
def population_of(view: View) -> Subtyped:
    return Subtyped(run_of(view), view.limit)


def subtypes_of(view: View) -> DiagnosisSubtypes:
    """Filtered on their own page, and whole anywhere else."""
    if isinstance(view.groups, DiagnosisSubtypes):
        return view.groups
    return replace(_subtypes(view), si=view.si)


@per_run
def _subtypes(view: View) -> DiagnosisSubtypes:
    population = population_of(view)
    result = population.result
    return DiagnosisSubtypes(
        population,
        result.patients["cluster"].to_numpy(),
        list(result.clusters["name"]),
        f"{population.method.author}’s subtypes",
        "subtype",
        "cluster.diagnosis",
        result.design.verdict,
        result.design.reason,
        prefix=AT_DIAGNOSIS,
        cluster_verdicts=judgements(result.clusters.dropna(subset="verdict")),
    )


def _inputs(result: DiagnosisResult, vocabulary: Vocabulary) -> Iterator[Measure]:
    label = "Age at diagnosis" if result.design.method == "ahlqvist" else "Age"
    yield patient_measure(AGE, label, "median", result.patients[AGE].to_numpy())
    for name in METHODS[result.design.method].measured:
        values, variable = result.patients[name].to_numpy(), vocabulary.variables[name]
        yield Measure(name, LABELS[name], "measurement", "median", values, values, variable=variable)
