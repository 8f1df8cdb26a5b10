"""The Glucose page: its tabs, and the finding with which each opens."""

from diatlas.models.cgm.analysis import CGM
from diatlas.models.cgm.definitions import glucose_unit
from diatlas.models.clustering.validation import STABLE
from diatlas.views.cgm.metrics import subtype_metrics
from diatlas.views.cgm.patient import patient_content
from diatlas.views.cgm.population import Subtypes, subtypes_of, wearers_of
from diatlas.views.html.controls import picker, verdict_label
from diatlas.views.html.markup import Child, tag
from diatlas.views.page import Page, PageContent, Tab
from diatlas.views.sensitivity.tab import sensitivity_tab
from diatlas.views.table_one.statistics import profile
from diatlas.views.view import View
from diatlas.views.wording import SLICES, VERDICTS, counted, how_many_are, main_differences, number, percent


def _lead(subtypes: Subtypes) -> Child:
    """The verdict, and the choice of the number of subtypes."""
    result = subtypes.population.result
    verdicts = result.subtypes.candidates.set_index("k")["verdict"]
    options: dict[str, dict[str, str]] = {}
    for k in subtypes.population.ks:
        text = f"{k} · the elbow" if k == result.design.elbow else str(k)
        options.setdefault(VERDICTS[verdicts[k]], {})[str(k)] = text
    return [
        tag("p.lead", verdict_label(subtypes.verdict), tag("span", subtypes.reason)),
        tag("div.toolbar", picker("subtypes", "Number of subtypes", options, str(subtypes.k))),
    ]


def _days(view: View) -> PageContent:
    subtypes, unit = subtypes_of(view), glucose_unit(si=view.si)
    low, high = (
        number(unit.shown(mean), unit.decimals) for mean in subtypes.mean_glucose.agg(["min", "max"])
    )
    span, kind = f"mean glucose from {low} to {high} {unit.symbol}", subtypes.kind
    shown, whose = (
        f"The {subtypes.patients:,} patients shown",
        f"The daily glucose of {subtypes.everyone} patients",
    )
    if len(subtypes.clusters) == 1:
        finding = f"{shown} have a mean glucose of {low} {unit.symbol}."
    elif not subtypes.passing.all():
        finding = f"{shown} fall into {subtypes.present} {kind}, with {span}."
    elif kind == SLICES:
        finding = f"{whose} shows no distinct subtypes, and is cut here into {subtypes.k} slices with {span}."
    else:
        finding = f"{whose} falls into {subtypes.k} {kind}, with {span}."
    return PageContent(finding, lead=_lead(subtypes))


def _metrics(view: View) -> PageContent:
    subtypes = subtypes_of(view)
    medians = subtype_metrics(subtypes, ["tir"], "median").table["value"].agg(["min", "max"])
    span = " to ".join(dict.fromkeys(map(percent, medians)))
    return PageContent(f"Median time in range is {span} in the subtypes shown.", lead=_lead(subtypes))


def _people(view: View) -> PageContent:
    subtypes = subtypes_of(view)
    differ = main_differences(profile(subtypes, subtypes.population.measures.values()))
    shown = f"The {subtypes.patients:,} patients shown are in {counted(subtypes.present, 'subtype')}"
    finding = f"{shown}{differ}, leaving aside their sensor readings." if differ else f"{shown}."
    return PageContent(finding, lead=_lead(subtypes))


def _method(view: View) -> PageContent:
    subtypes = subtypes_of(view)
    factors = counted(len(subtypes.population.result.design.factors), "factor")
    stable = int((subtypes.stored("clusters")["jaccard"] >= STABLE).sum())
    holding = how_many_are(stable, subtypes.k)
    finding = f"The {subtypes.k} subtypes are formed from {factors}, and {holding} stable when resampled."
    return PageContent(finding, lead=_lead(subtypes))


def _has_subtypes(view: View) -> bool:
    return bool(wearers_of(view).ks)


def _has_phenotypes(view: View) -> bool:
    return _has_subtypes(view) and bool(wearers_of(view).measures)


DAYS = Tab("", "Subtypes", _days, ("subtypes", "curves"), offered=_has_subtypes)
ALL_METRICS = Tab("metrics", "Metrics", _metrics, ("subtypes",), offered=_has_subtypes)
PEOPLE = Tab("people", "Who they are", _people, ("subtypes",), offered=_has_phenotypes)
METHOD = Tab("method", "Method", _method, ("subtypes",), filtered=False, offered=_has_subtypes)
PERSON = Tab(
    "person",
    "One patient",
    patient_content,
    ("subtypes", "person", "recording", "period", "days"),
    filtered=False,
)
SENSITIVITY = sensitivity_tab(CGM, subtypes_of, offered=_has_subtypes)
PAGE = Page("glucose", "Glucose", [DAYS, ALL_METRICS, PEOPLE, METHOD, SENSITIVITY, PERSON], CGM)
