"""What stands in a page's place when it has nothing to show."""

import pandas as pd

from diatlas.views.disclosure.small_groups import protect_attrition
from diatlas.views.html.controls import link
from diatlas.views.html.markup import Child, Tag, tag
from diatlas.views.html.tables import attrition_table
from diatlas.views.page import PageContent
from diatlas.views.view import View


def state(kind: str, title: str, *children: Child) -> Tag:
    return tag(f"section.state.{kind}", tag("h1", title), *children, role="status")


def loading() -> Tag:
    bars = [
        tag("i.line"),
        tag("i.line.short"),
        tag("div", (tag("i.block") for _ in range(3))),
        tag("i.block"),
    ]
    return tag("div.skeleton", bars, role="status", aria_label="Loading")


def no_runs(view: View) -> Tag:
    words = "Add your records, or fit the synthetic demo, and the pages will fill in."
    return state("empty", "There is no run yet", tag("p", words), _to_data(view))


def without_run(view: View) -> PageContent:
    """As `no_runs`, for a page that is drawn all the same."""
    data = link(view.link("data"), "Data and runs")
    words = tag("span", "Add your records, or fit the synthetic demo, in ", data, ".")
    return PageContent("There is no run yet.", [], tag("p.lead", words))


def skipped(view: View, reason: str | None, attrition: pd.DataFrame | None) -> Tag:
    steps = None if attrition is None else attrition_table(protect_attrition(attrition, view.limit).table)
    return state("skipped", "This analysis was skipped", tag("p", reason), steps, _to_data(view))


def failed(view: View, reason: str | None) -> Tag:
    return state("failed", "The fit did not finish", tag("p", reason), _to_data(view))


def deleted(view: View, name: str, *, replaced: bool) -> Tag:
    """Says that the run on show has gone, and offers the one that has `replaced` it, or else the others."""
    title = f"The run “{name}” has been deleted"
    if not replaced:
        return state("empty", title, tag("p", "Its pages and downloads have gone with it."), _to_data(view))
    words = "Another run now has its name, and may have other patients and clusters."
    return state("empty", title, tag("p", words), link(view.link(""), "Open the new run", style="button"))


def too_few(view: View, path: str) -> Tag:
    assert view.groups is not None
    if view.groups.passing.any():
        title = "Too few patients to show"
        few = (
            f"These filters leave no {view.groups.noun} with more than"
            if view.groups.filters
            else f"No {view.groups.noun} has more than"
        )
        words = f"{few} {view.limit} patients, and smaller groups are never drawn."
    else:
        title, words = "No patient matches these filters", "Loosen a filter, or clear them all."
    address = view.unfiltered(path)
    clear = link(address, "Clear the filters", style="button") if view.groups.chosen else None
    return state("empty", title, tag("p", words), clear)


def problem(view: View, title: str, words: str) -> Tag:
    return state("failed", title, tag("p", words), link(view.link("", {}), "Go to the start", style="button"))


def _to_data(view: View) -> Tag:
    return link(view.link("data"), "Open Data and runs", style="button")
