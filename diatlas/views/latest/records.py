"""A run's latest records. Each part is read when it is first needed, and then kept."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from diatlas.models.history import days, female, patient_rows
from diatlas.models.latest.drugs import LatestDrugs, latest_drugs
from diatlas.models.latest.follow_up import Registration
from diatlas.models.latest.results import LatestResults, latest_results
from diatlas.records.tables import DAYS_PER_YEAR, Records
from diatlas.records.vocabulary.terms import DrugClass, Variable
from diatlas.store.run_cache import RunCache
from diatlas.store.standing import followed_in
from diatlas.views.facets import Facet, Levels, Span
from diatlas.views.groups import Groups, Population
from diatlas.views.measures import Measure, Role, patient_measure
from diatlas.views.view import View, cached_on_disk, per_run, run_of

AT_THE_END, EVER = "at the end of their records", "At any time in the records"

LAST_DAY = "The last day is where the tests and prescriptions end, unless timeline.extract_end sets it."


@cached_on_disk
def patients_of(view: View) -> pd.DataFrame:
    return run_of(view).table("patients")


@cached_on_disk
def followed_of(view: View) -> Registration:
    return followed_in(run_of(view))


@cached_on_disk
def tested_variables(view: View) -> dict[str, Variable]:
    """The variables that anyone has a result of, HbA1c first."""
    run = run_of(view)
    recorded = run.distinct("measurements", "variable")
    return {name: each for name, each in run.vocabulary().variables.items() if name in recorded}


@cached_on_disk
def prescribed_classes(view: View) -> dict[str, DrugClass]:
    run = run_of(view)
    recorded = run.distinct("exposure", "drug_class") - {"lifestyle"}
    return {name: each for name, each in run.vocabulary().drug_classes.items() if name in recorded}


@cached_on_disk
def results_of(view: View) -> dict[str, LatestResults]:
    """By variable. All are made at once, so that the table of measurements need not stay in memory."""
    records = run_of(view).some_records("measurements")
    return {name: latest_results(records, name, followed_of(view)) for name in tested_variables(view)}


@cached_on_disk
def drugs_of(view: View) -> LatestDrugs:
    return latest_drugs(run_of(view).some_records("exposure", "medications"), followed_of(view))


class Everyone(Population):
    """All the patients in the records, whether or not any analysis took them."""

    def __init__(self, view: View) -> None:
        patients, (personal, flags) = patients_of(view), _measures(view)
        self.sex, self.age = patients["sex"], personal[1].overall
        known = [each for each in personal if np.isfinite(each.overall).sum() > view.limit]
        run_cache = RunCache.of(run_of(view)).under("everyone")
        super().__init__(
            patients, np.arange(len(patients)), [*known, *flags], view.limit, run_cache=run_cache
        )
        self.facets = [_dated(facet) for facet in self.facets]


@cached_on_disk
def _measures(view: View) -> tuple[list[Measure], list[Measure]]:
    """Sex, age and duration; and the conditions and drugs."""
    records = run_of(view).some_records("diagnoses", "exposure")
    patients, timeline, end = records.patients, records.timeline, followed_of(view).end
    duration = (end - days(timeline["onset"].where(timeline["onset_known"]))) / DAYS_PER_YEAR
    personal = [
        patient_measure("women", "Women", "share", female(patients["sex"])),
        patient_measure("age", "Age", "mean", (end - days(patients["birth_date"])) / DAYS_PER_YEAR),
        patient_measure("duration", "Disease duration", "mean", duration),
    ]
    return personal, list(_flags(records))


def _flags(records: Records) -> Iterator[Measure]:
    terms = records.vocabulary
    conditions = [name for name, each in terms.conditions.items() if not (each.diabetes or each.flag_only)]
    kinds: list[tuple[Role, pd.DataFrame, str, list[str]]] = [
        ("condition", records.diagnoses, "condition", conditions),
        ("drug", records.exposure, "drug_class", list(terms.drug_classes)),
    ]
    for role, table, column, names in kinds:
        patient = patient_rows(table)
        for name in names:
            ever = np.zeros(len(records.patients), np.float32)
            ever[patient[table[column] == name]] = 1
            if ever.any():
                yield Measure(name, terms.label(name), role, "share", ever, ever)


def _dated(facet: Facet) -> Facet:
    """Says which time a filter goes by, since an analysis's own go by its start or its window."""
    if isinstance(facet, Span) and facet.unit:
        return replace(facet, when=AT_THE_END)
    return replace(facet, when=EVER) if isinstance(facet, Levels) and facet.key.startswith("has.") else facet


@per_run
def everyone_of(view: View) -> Everyone:
    return Everyone(view)


def everyone(view: View) -> Groups[Everyone]:
    """Everyone as one group, which the filter bar narrows."""
    population = everyone_of(view)
    return Groups(population, np.zeros(population.size, np.int8), ["Everyone"], "The records", si=view.si)
