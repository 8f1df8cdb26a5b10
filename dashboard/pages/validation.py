"""Validation: whether a run's clusters are found again in its held-out patients, or in an uploaded cohort."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from diatlas.analyses import ANALYSES
from diatlas.dashboard.pages.data.forms import form, refresh_marker, submit
from diatlas.dashboard.pages.data.waiting import upload_title
from diatlas.dashboard.states import without_run
from diatlas.records.errors import InputError
from diatlas.store.home import Home
from diatlas.store.placed_uploads import is_placed
from diatlas.store.refitting import clusterings, holds_out
from diatlas.store.status import JobStatus
from diatlas.store.uploads import open_upload, uploads
from diatlas.store.validating import Validation
from diatlas.views.comparison.validated import METHOD, Validated, validated
from diatlas.views.comparison.words import window_sentence
from diatlas.views.html.controls import link, panel, picker, progress_bar, switch
from diatlas.views.html.markup import Child, markup, tag
from diatlas.views.page import Page, PageContent, Tab
from diatlas.views.patient.loading import other_k
from diatlas.views.view import View, run_of

Show = Callable[[View, Validated], PageContent]


def _content(show: Show, view: View) -> PageContent:
    """What `show` makes of the chosen validation, or else the state that it is in."""
    if view.run is None:
        return without_run(view)
    if not clusterings(view.run):
        words = "Validation needs an analysis that has finished, and has put its patients in clusters."
        return PageContent("This run has no clusters to validate.", [], tag("p.lead", words))
    cohorts = _cohorts(view)
    if (key := view.own.get("upload", [""])[0]) and key not in cohorts:
        back = link(view.link("validation"), "Back to this run's cohorts")
        gone = "That upload is gone, or has not been placed with this run."
        return PageContent(gone if view.analyst else "Only analysts see uploads.", [], tag("p.lead", back))
    if not cohorts:
        return PageContent(
            "This run has not been tested on other patients.", [_ways(view)], tag("p.lead", METHOD)
        )
    key = view.choice("upload", cohorts)
    try:
        validation = Validation(view.run, open_upload(Home(view.settings.home), key) if key else None)
    except InputError as error:  # it was discarded this moment
        return PageContent(str(error))
    chooser = picker("upload", "Cohort", {"": cohorts}, key) if len(cohorts) > 1 else None
    status, found = validation.job.status(), validated(view, validation)
    if not found or (status and status.active):
        return _unfinished(view, validation, status, chooser)
    return _finished(show, view, found, chooser)


def _cohorts(view: View) -> dict[str, str]:
    """Those on which the run can be validated, by upload. The held-out patients' key is empty."""
    run, found = run_of(view), uploads(Home(view.settings.home)) if view.analyst else []
    placed = {each.id: upload_title(each) for each in found if is_placed(each, run)}
    return {"": "Held-out patients", **placed} if holds_out(run) else placed


def _ways(view: View) -> Any:
    upload = view.link("patient", {**view.keeping("run", "units"), "show": ["cohort"]})
    another = (
        link(upload, "Upload and place its records") if view.analyst else "An analyst can upload its records"
    )
    ways: list[Child] = [
        [tag("strong", "Another cohort. "), another, ", and it can be tested here."],
        [
            tag("strong", "A held-out site, period or half. "),
            "Name it under ",
            tag("code", "[held_out]"),
            " in the study file, as in ",
            tag("code", "share = 0.5"),
            ", and fit a new run. Those patients take no part in it.",
        ],
    ]
    return panel("ways", "Two ways to test it", "", (tag("p", each) for each in ways))


def _unfinished(view: View, validation: Validation, status: JobStatus | None, chooser: Child) -> PageContent:
    run, upload = validation.run, validation.upload

    def button(route: str, label: str, style: str = "") -> Child:
        about = {"run": run.name, "stamp": run.manifest.id, "upload": upload and upload.id}
        return form(route, submit(label, style), **about) if view.analyst else None

    whom = "the uploaded cohort" if upload else "the held-out patients"
    controls = [markup(tag("div.controls", chooser))] * bool(chooser)
    if status and status.active:
        parts = progress_bar(status.fraction, "Validating"), button("cancel_validation", "Cancel", "quiet")
        progress = panel(
            "validating", status.doing, "This carries on if you close the tab.", parts, refresh_marker()
        )
        return PageContent(f"Testing the clusters on {whom}…", [*controls, progress], tag("p.lead", METHOD))
    start = button("validate", "Validate") or tag("p", "An analyst can start it.")
    if status and status.state in ("failed", "interrupted"):
        why = panel("stopped", "Why", "", tag("p.reason", status.reason), start)
        return PageContent(f"The clusters could not be tested on {whom}.", [*controls, why])
    caption = "It takes about as long as a fit, and the run does not change."
    return PageContent(
        f"The clusters have not yet been tested on {whom}.",
        [*controls, panel("validate", "Cluster them afresh", caption, start)],
        tag("p.lead", METHOD),
    )


def _finished(show: Show, view: View, found: Mapping[str, Validated], chooser: Child) -> PageContent:
    options = {name: ANALYSES[name].title for name in found}
    own = found[name := view.choice("analysis", options)]
    analyses = switch("analysis", "Analysis", options, name) if len(options) > 1 else None
    controls = [markup(tag("div.controls", chooser, analyses))] * bool(chooser or analyses)
    if own.summary["status"] != "done":
        reason = tag("p.lead", own.summary["reason"])
        blocks = [*controls, *filter(None, [own.attrition()])]
        return PageContent("These patients could not be clustered afresh.", blocks, reason)
    notices = {
        "Some of the upload's patients took part in the run, and are left out.": own.summary["own_patients"],
        "The uploaded cohort is synthetic.": own.summary["synthetic"] and not run_of(view).manifest.synthetic,
        "The test is of the run's own number of clusters.": name == "trajectories" and other_k(view),
    }
    content = show(view, own)
    lead = [content.lead, *(tag("p.notice", words) for words, applies in notices.items() if applies)]
    return replace(content, blocks=[*controls, *content.blocks], lead=lead)


def _replication(_: View, found: Validated) -> PageContent:
    charts = filter(None, [found.replication(), found.crossing()])
    return PageContent(
        found.finding, list(charts), tag("p.lead", f"{METHOD} {window_sentence(found.summary)}")
    )


def _included(_: View, found: Validated) -> PageContent:
    return PageContent(window_sentence(found.summary), list(filter(None, [found.attrition()])))


def _outcomes(view: View, found: Validated) -> PageContent:
    if not found.outcomes:
        reasons = dict.fromkeys(row["reason"] for row in found.endpoints.values())
        why = " ".join(reasons) or found.summary["no_outcomes"]
        return PageContent(f"No outcome can be followed in the {found.whom}.", [], tag("p.lead", why))
    outcome = view.choice("outcome", found.outcomes)
    risks = replace(
        found.risks(outcome), controls=picker("outcome", "Outcome", {"": found.outcomes}, outcome)
    )
    return PageContent(found.prediction(outcome), list(filter(None, [risks, found.concordance(outcome)])))


TABS = [
    Tab("", "Replication", partial(_content, _replication), ("upload", "analysis")),
    Tab("outcomes", "Outcomes", partial(_content, _outcomes), ("upload", "analysis", "outcome")),
    Tab("included", "Who was included", partial(_content, _included), ("upload", "analysis")),
]
PAGE = Page("validation", "Validation", TABS)
