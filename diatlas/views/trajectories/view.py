"""The trajectory clusters: their pages, their chapters, and what they add to the filter bar."""

import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.trajectories.analysis import TRAJECTORIES
from diatlas.records.vocabulary.terms import Variable
from diatlas.views.analysis import AnalysisView, Compared, Paper, Tables, by_id
from diatlas.views.facets import Facet
from diatlas.views.html.controls import link, menu, option, verdict_label
from diatlas.views.html.markup import Child, Tag, kept, tag
from diatlas.views.outlines import SELECTION
from diatlas.views.trajectories.clusters.tabs import PAGE as CLUSTERS
from diatlas.views.trajectories.evidence.tabs import PAGE as EVIDENCE
from diatlas.views.trajectories.findings import causes, explained
from diatlas.views.trajectories.latent.state import CARRIED
from diatlas.views.trajectories.latent.tabs import PAGE as LATENT
from diatlas.views.trajectories.manzini.chart import exports
from diatlas.views.trajectories.over_time.tabs import PAGE as OVER_TIME
from diatlas.views.trajectories.population import population_of, selection_of
from diatlas.views.trajectories.report import chapters
from diatlas.views.trajectories.standing.facets import standing_facets
from diatlas.views.view import View, run_of
from diatlas.views.wording import SLICES, capitalised


def _k_switch(view: View) -> Tag:
    selection = selection_of(view)
    verdicts = {k: each.verdict for k, each in selection.population.partitions.items()}
    fitted, shown = selection.population.result.design.k, selection.k

    def draw() -> Tag:
        options = (
            option(
                {"k": str(k)},
                [f"{k} clusters", tag("span.muted", " · chosen") if k == fitted else None],
                verdict_label(verdict),
                chosen=k == shown,
            )
            for k, verdict in verdicts.items()
        )
        return menu("Number of clusters", tag("span.chosen", f"{shown} clusters"), options, style="closes")

    return kept(draw, fitted, shown, *verdicts.items())


def _outlined(view: View, rows: Array) -> list[Facet]:
    """The selection on the map, with the filters that narrow it there, for another analysis's patients.

    Without a selection there are none, as they would leave out everyone who is not on the map."""
    if not view.has(TRAJECTORIES) or SELECTION not in view.shared:
        return []
    selection = selection_of(view).filtered(view.shared)
    if rows is selection.population.in_records:  # they have all those filters already
        return []
    at = selection.population.positions[rows]
    return [facet.of(at) for facet in selection.facets] if SELECTION in selection.chosen else []


def _caution(view: View) -> Child:
    selection = selection_of(view)
    if selection.artefacts:
        words = " ".join(causes(selection)) or f"{capitalised(explained(selection))}."
    elif selection.verdict == "none":
        words = f"The trajectory clusters are {SLICES}."
    else:
        return None
    return tag("p.notice", words, " ", link(view.link("evidence"), "See the evidence"))


def _compared(view: View, placed: Tables) -> Compared:
    """Returns what a new cohort is compared on: each variable's mean over the window."""
    from diatlas.models.trajectories.placing.assign import (
        window_means,  # slow to import, and no page needs it
    )

    population, patients = population_of(view), by_id(placed["trajectory_patients"])
    vocabulary = population.vocabulary
    model = population.restored(run_of(view).settings(TRAJECTORIES))
    own = window_means(model, model.series)
    variables = {
        name: vocabulary.variables.get(name)
        or Variable(name=name, label=vocabulary.label(name), kind="binary")
        for name in own.columns
    }
    # Like is compared with like, unless the new records lack something that the run's rules ask for.
    alike = patients[patients["eligible"]] if patients["eligible"].any() else patients
    return Compared(variables, own, by_id(placed["trajectory_means"]), alike["cluster"])


def _formed(view: View) -> "pd.Series[pd.Timestamp]":
    result = population_of(view).result
    return result.patients["time_zero"] + pd.DateOffset(
        months=result.design.steps * result.design.step_months
    )


VIEW = AnalysisView(
    analysis=TRAJECTORIES,
    chapters=chapters,
    paper=Paper(
        "Longitudinal deep learning clustering of Type 2 Diabetes Mellitus trajectories using routinely "
        "collected health records",
        "Manzini E, Vlacho B, Franch-Nadal J, et al.",
        "Journal of Biomedical Informatics 2022;135:104218",
        "10.1016/j.jbi.2022.104218",
    ),
    pages=[CLUSTERS, OVER_TIME, LATENT, EVIDENCE],
    menu="Course of disease",
    groups=selection_of,
    address_keys=("k", "cluster"),
    carried_controls=CARRIED,
    resets={"k": ("cluster", "pathways", "now")},
    offered_facets=lambda view, rows: [*_outlined(view, rows), *standing_facets(view, rows)],
    bar_controls=_k_switch,
    caution=_caution,
    overlap_column=0,
    compared=_compared,
    exports=exports,
    formed=_formed,
)
