"""The page of the subtypes at diagnosis: its tabs, and the finding with which each opens."""

from diatlas.models.clustering.validation import STABLE
from diatlas.models.diagnosis.analysis import DIAGNOSIS
from diatlas.views.diagnosis.findings import finding, late_caution
from diatlas.views.diagnosis.population import DiagnosisSubtypes, subtypes_of
from diatlas.views.html.controls import verdict_label
from diatlas.views.html.markup import Child, tag
from diatlas.views.page import Page, PageContent, Tab
from diatlas.views.sensitivity.tab import sensitivity_tab
from diatlas.views.table_one.statistics import profile
from diatlas.views.view import View
from diatlas.views.wording import counted, how_many_are, main_differences


def _lead(subtypes: DiagnosisSubtypes) -> Child:
    caution = late_caution(subtypes.population)
    return [
        tag("p.lead", verdict_label(subtypes.verdict), tag("span", subtypes.reason)),
        tag("p.notice", caution) if caution else None,
    ]


def _subtypes(view: View) -> PageContent:
    subtypes = subtypes_of(view)
    whom = f"{'the whole fit of ' * bool(subtypes.filters)}{subtypes.everyone} patients"
    return PageContent(finding(subtypes, whom), lead=_lead(subtypes))


def _people(view: View) -> PageContent:
    subtypes = subtypes_of(view)
    population = subtypes.population
    others = [
        each for each in population.with_role("patient", "measurement") if each not in population.inputs
    ]
    differ = main_differences(profile(subtypes, others)) if others else ""
    shown = f"The {subtypes.patients:,} patients shown are in {counted(subtypes.present, 'cluster')}"
    return PageContent(
        shown + (f"{differ}, besides what formed them." if differ else "."), lead=_lead(subtypes)
    )


def _method(view: View) -> PageContent:
    subtypes = subtypes_of(view)
    population = subtypes.population
    stable, k = int((population.result.clusters["jaccard"] >= STABLE).sum()), len(population.method.subtypes)
    holding = how_many_are(stable, k)
    cuts = f"{population.method.author}’s method cuts any cohort into {k} clusters"
    return PageContent(f"{cuts}, and here {holding} stable when resampled.", lead=_lead(subtypes))


SUBTYPES = Tab("", "Subtypes", _subtypes)
PEOPLE = Tab("people", "Who they are", _people)
METHOD = Tab("method", "Method", _method, filtered=False)
PAGE = Page(
    "diagnosis",
    "At diagnosis",
    [SUBTYPES, PEOPLE, METHOD, sensitivity_tab(DIAGNOSIS, subtypes_of)],
    DIAGNOSIS,
)
