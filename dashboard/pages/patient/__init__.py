"""Patient: one person through every analysis, new patients, and two runs on the patients that they share."""

from dataclasses import replace

from diatlas.dashboard.pages.patient import cohort, form, person, runs, search
from diatlas.dashboard.states import without_run
from diatlas.views.html.markup import tag
from diatlas.views.page import Page, PageContent, Tab
from diatlas.views.view import View


def _in_this_run(view: View) -> PageContent:
    if view.run is None:
        return without_run(view)
    content = person.content(view)
    return replace(content, lead=[content.lead, tag("div.toolbar", search.box(view))])


def _has_run(view: View) -> bool:
    return view.run is not None


TABS = [
    Tab("", "In this run", _in_this_run, ("who", person.PART, "measure")),
    Tab("new", "Type a patient", form.opening, ("visits", "measure"), offered=_has_run),
    Tab("cohort", "Upload a cohort", cohort.content, ("upload", "analysis"), offered=_has_run),
    Tab("runs", "Compare runs", runs.content, ("other", "analysis"), offered=_has_run),
]
PAGE = Page("patient", "Patient", TABS, answer=form.answer)
