"""Decides what an address shows a reader. Nothing in it is believed that is not on a list here."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import parse_qs

from diatlas.dashboard import states
from diatlas.dashboard.browsing.pages import navigation_of
from diatlas.dashboard.cards import draw_page, tab_buttons
from diatlas.dashboard.filters import facet_menu
from diatlas.dashboard.screen import cached_page
from diatlas.dashboard.stale_runs import is_gone
from diatlas.faults import log_fault
from diatlas.records.errors import InputError
from diatlas.settings import Settings
from diatlas.store.home import StoredRun
from diatlas.views.disclosure.gate import LEAST_LIMIT
from diatlas.views.disclosure.small_groups import ROUNDED_TO
from diatlas.views.html.controls import link
from diatlas.views.html.markup import Child, Tag, markup, tag
from diatlas.views.page import Page
from diatlas.views.registry import VIEWS
from diatlas.views.trajectories.browsing import cells_of
from diatlas.views.view import View, run_of


@dataclass(frozen=True)
class ReaderScreen:
    view: View
    navigation: Mapping[str, Sequence[Page]] = field(default_factory=dict)
    page: Page | None = None
    state: Tag | None = None
    """Stands in the page's place."""
    ignored: bool = False
    """The address asked for something that a reader does not get."""


def readers_run(settings: Settings, runs: Sequence[StoredRun]) -> StoredRun | None:
    """The one run that readers see. Two runs of nearly the same patients could be subtracted."""
    finished = (run for run in runs if run.has_ended())
    return next((run for run in finished if settings.reader_run in (None, run.name)), None)


def reader_screen(settings: Settings, runs: Sequence[StoredRun], path: str, search: str) -> ReaderScreen:
    asked = parse_qs(search.removeprefix("?"))
    settings = settings.model_copy(update={"small_cell": max(settings.small_cell, LEAST_LIMIT)})
    units = {"units": ["si"]} if asked.get("units") == ["si"] else {}
    if (run := readers_run(settings, runs)) is None:
        words = "This page will fill in by itself once an analyst has finished a run for readers."
        empty = states.state("empty", "There is nothing to browse yet", tag("p", words))
        return ReaderScreen(View(settings, units, {}), state=empty)
    view = View(settings, {"run": [run.name], **units}, {}, run)
    # A letter means another cluster in another run.
    foreign = asked.get("run", [run.name]) != [run.name] or is_gone(run.name, [run])
    try:
        screen = _of_run(view, path, asked | {"cluster": []} if foreign else asked)
    except Exception as error:
        return ReaderScreen(view, state=_problem(view, error))
    understood = screen.view.query
    ignored = foreign or any(set(each) != set(understood.get(key, ())) for key, each in asked.items())
    return replace(screen, ignored=ignored)


def _of_run(view: View, path: str, asked: Mapping[str, list[str]]) -> ReaderScreen:
    navigation = navigation_of(view, tuple(run_of(view).ended()), si=view.si)
    pages = [page for each in navigation.values() for page in each]
    if not pages:
        why = tag("p", "Its groups are too small to be shown, or its analyses could not be fitted.")
        return ReaderScreen(view, state=states.state("empty", "This run has nothing to browse", why))
    filterable = any(tab.filtered for page in pages for tab in page.tabs)
    chosen = cells_of(view).valid(asked) if filterable else {}
    view = replace(view, shared={**view.shared, **chosen})
    if (page := next((page for page in pages if path in ("", page.path)), None)) is None:
        words = "The link may lead to single patients, which your role does not show, or may be mistyped."
        start = link(view.link(""), "Go to the start", style="button")
        missing = states.state("empty", "There is no such page for readers", tag("p", words), start)
        return ReaderScreen(view, navigation, state=missing)
    tab = page.open_tab(replace(view, own=asked))
    own = {key: asked[key][:1] for key in tab.controls if key in asked}
    view = replace(view, own=own | ({"show": [tab.key]} if tab.key else {}))
    if tab.filtered:
        view = replace(view, groups=cells_of(view).selection(chosen, si=view.si))
    too_few = _too_few(view, page) if view.groups and not view.groups.clusters else None
    return ReaderScreen(view, navigation, page, too_few)


def _too_few(view: View, page: Page) -> Tag:
    """The same words for nobody as for a few."""
    words = tag("p", f"These filters leave no group of more than {view.limit} patients.")
    clear = link(view.unfiltered(page.path), "Clear the filters", style="button")
    return states.state("empty", "Too few patients to show", words, clear)


def _problem(view: View, error: Exception) -> Tag:
    """An error's own words could quote the records."""
    if not isinstance(error, InputError):
        log_fault(error)
    return states.problem(view, "This page could not be drawn", "An analyst can open it to see why.")


def draw_for_reader(screen: ReaderScreen) -> tuple[Tag | None, Any]:
    """The filter bar, and what goes under it."""
    view, page = screen.view, screen.page
    if page is None:
        return None, [markup(screen.state)]
    bar = _filter_bar(view, page) if view.groups else None
    if screen.state:
        above = tag(
            "div.above.alone", tag("p.eyebrow", page.title), tab_buttons(page, page.open_tab(view), view)
        )
        return bar, [markup(above, screen.state)]
    try:
        return bar, cached_page(page, view, screen.ignored, lambda: draw_page(page, view, _notices(screen)))
    except Exception as error:
        return bar, [markup(_problem(view, error))]


def _filter_bar(view: View, page: Page) -> Tag:
    assert view.groups is not None
    cells = cells_of(view)
    chosen = cells.valid(view.shared)
    shown = view.groups.rounded_patients.split()[0] if view.groups.clusters else "Few or none"
    return tag(
        "div.bar",
        (facet_menu(facet.group, [facet], chosen) for facet in cells.facets),
        link(view.unfiltered(page.path), "Clear", style="clear") if chosen else None,
        tag(
            "p.count", tag("strong", shown), f" of {cells.whole.rounded_patients}", role="status", key="count"
        ),
        role="group",
        aria_label="Filters",
    )


def _notices(screen: ReaderScreen) -> Iterator[Child]:
    view, page = screen.view, screen.page
    assert page is not None
    if screen.ignored:
        yield tag("p.notice", "Part of this link is not open to readers, and was left out.")
    if page.analysis and not page.gives_verdict and view.groups:
        yield VIEWS[page.analysis.name].caution(replace(view, groups=None))
    filters = view.shared.keys() - {"run", "units"}
    if filters and not view.groups:
        yield tag("p.notice", "No filter applies here. Yours are kept for the other pages.")
    elif filters - {"cluster"}:
        left_out = view.gate.count(cells_of(view).left_out())
        whom = (
            f"about {left_out:,.0f} patients in all, and some values of others"
            if left_out > 0
            else "some values"
        )
        yield tag("p.notice", f"To protect small groups, filters by sex or age leave out {whom}.")
    yield tag(
        "p.why-less",
        f"You are browsing groups only, in the run “{run_of(view).name}”. Counts are rounded to "
        f"{ROUNDED_TO}, and groups of {view.limit} or fewer are not shown.",
    )
