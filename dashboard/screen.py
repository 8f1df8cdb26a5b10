"""Decides what an address shows: a page, or the reason why there is none."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import parse_qs

import orjson
from flask import current_app, request

from diatlas.analyses import ANALYSES
from diatlas.dashboard import states
from diatlas.dashboard.audit import audit, audited
from diatlas.dashboard.cache import page_cache
from diatlas.dashboard.cards import draw_page, tab_buttons
from diatlas.dashboard.filters import filter_bar, hindsight_notice
from diatlas.dashboard.fitting import fitting
from diatlas.dashboard.roles import AnalystsOnlyError, current_user, is_analyst, refuse_readers
from diatlas.dashboard.stale_runs import is_gone
from diatlas.dashboard.verbatim import verbatim
from diatlas.faults import explain, log_fault
from diatlas.models.analysis import Analysis
from diatlas.models.trajectories.analysis import TRAJECTORIES
from diatlas.records.errors import InputError
from diatlas.settings import Settings
from diatlas.store import jobs
from diatlas.store.home import Home, StoredRun, UnreadableRunError
from diatlas.views.html.markup import Child, Tag, markup, tag
from diatlas.views.page import Page, Tab
from diatlas.views.registry import CARRIED, VIEWS, is_filter, is_shared, with_groups
from diatlas.views.view import View, run_of


@dataclass(frozen=True)
class Screen:
    view: View
    state: Tag | None = None
    """Stands in the page's place."""
    waiting: bool = False
    """A fit is under way, so the browser should ask again."""
    ignored: bool = False
    """Part of the address does not apply to the run."""


def read_view(settings: Settings, search: str, controls: Collection[str]) -> View:
    """The parts of an address that have a meaning, for whoever is asking. `resolve` checks them."""
    refuse_readers()
    query = parse_qs(search.removeprefix("?"))
    shared = {key: values for key, values in query.items() if is_shared(key) or key in CARRIED}
    if shared.get("units") != ["si"]:
        shared.pop("units", None)
    own = {key: query[key][:1] for key in controls if key in query}
    return View(settings, shared, own, analyst=is_analyst(), audit=audit)


def resolve(page: Page, view: View, runs: list[StoredRun]) -> Screen:
    """Finds the run, and whether the page can be drawn from it."""
    if any(key in view.own for key in page.runless):
        return Screen(view)
    name = view.shared.get("run", [None])[0]
    run = next((run for run in runs if run.name == name), None)
    damaged = name and not run and name in Home(view.settings.home).names()
    deleted = bool(name and not damaged and is_gone(name, runs))
    if page.runless and name and (deleted or not run):  # its links to other pages must not name that run
        return resolve(page, replace(view, shared=view.keeping("units"), own={}), runs)
    if name and deleted:  # the filters and the patient were that run's too
        view = replace(view, shared=view.keeping("run", "units"), own={})
        return Screen(view, states.deleted(view, name, replaced=run is not None))
    try:
        view = replace(view, run=run if name else _default_run(page, runs))
        if page.analysis:
            return _of_analysis(page, page.analysis, view) if view.run else _unfinished(view, name)
        if name and not run:
            return _unfinished(view, name)
        if page.narrowed and view.run:
            checked = page.narrowed(view)
            return Screen(checked, ignored=_drops(view, checked))
    except Exception as error:
        return Screen(view, _problem(view, "This run cannot be opened", error))
    if view.run and not page.runless:  # or the address would pass to whichever run is the newest
        view = replace(view, shared={"run": [view.run.name], **view.shared})
    return Screen(view)


def requested_search() -> str:
    """The query of this request's own address."""
    return request.query_string.decode(errors="replace")


def screen_at(page: Page, search: str | None = None, tab: Tab | None = None) -> Screen:
    """The screen of a page at this query, by default the request's. `tab` overrules the query's."""
    settings = current_app.config["SETTINGS"]
    view = read_view(settings, requested_search() if search is None else search, page.controls)
    return resolve(page, view.showing(tab.key) if tab else view, Home(settings.home).runs())


def _of_analysis(page: Page, analysis: Analysis[Any, Any], view: View) -> Screen:
    run = run_of(view)
    state = run.state(analysis)
    if state == "pending":
        return _unfinished(view, run.name)
    if state != "done" and any(map(view.has, page.stand_ins)):
        return Screen(replace(view, shared={**view.shared, "run": [run.name]}))
    if state == "skipped":
        return Screen(view, states.skipped(view, run.status(analysis).reason, run.attrition(analysis)))
    if state == "failed":
        return Screen(view, states.failed(view, run.status(analysis).reason))
    tab = page.open_tab(view)
    if tab.key:  # so that resetting a control, which may have chosen the tab, does not leave it
        view = view.showing(tab.key)
    if not tab.filtered:
        return Screen(replace(view, shared={**view.shared, "run": [run.name]}))
    checked = with_groups(view, analysis.name, page)
    drawable = checked.groups is None or checked.groups.patients > view.limit
    too_few = None if drawable else states.too_few(checked, page.path)
    return Screen(checked, too_few, ignored=_drops(view, checked))


def _drops(asked: View, checked: View) -> bool:
    return any(set(values) != set(checked.shared.get(key, ())) for key, values in asked.shared.items())


def _problem(view: View, title: str, error: Exception) -> Tag:
    if isinstance(error, AnalystsOnlyError):
        return states.problem(view, "This is for analysts", error.description)
    if not isinstance(error, InputError | OSError):
        log_fault(error)
    return states.problem(view, title, explain(error))


def draw(page: Page, screen: Screen) -> tuple[Tag | None, Any]:
    """The filter bar, and what goes under it. A page is JSON already, which Dash passes on as it is."""
    view = screen.view
    bar = filter_bar(page, view, view.groups) if view.groups else None
    if screen.state:
        # Where too few patients match, another tab may still have something to show.
        tabs = tab_buttons(page, page.open_tab(view), view) if view.groups else None
        return bar, [
            markup(tag("div.above.alone", tag("p.eyebrow", page.title), tabs) if tabs else None, screen.state)
        ]
    try:
        return bar, cached_page(
            page, view, screen.ignored, lambda: draw_page(page, view, _notices(page, screen))
        )
    except Exception as error:
        return bar, [markup(_problem(view, "This page could not be drawn", error))]


def cached_page(page: Page, view: View, ignored: bool, draw: Callable[[], object]) -> orjson.Fragment:
    """A page from the cache of the user's role, or else as `draw` gives it."""
    key: list[object] | None = None
    if page.analysis and (run := view.run):
        # A page may say more once another analysis has ended.
        key = [run.manifest.id, run.ended(), page.path, view.query, ignored, current_user().role]
    if key and (cached := page_cache().get(key)):
        return verbatim(cached)
    text = orjson.dumps(draw(), default=lambda part: part.to_plotly_json(), option=orjson.OPT_SERIALIZE_NUMPY)
    if key and not audited():
        page_cache().put(key, text)
    return verbatim(text)


def _default_run(page: Page, runs: list[StoredRun]) -> StoredRun | None:
    """The newest run that has something to show, or else the newest."""
    for run in runs:
        with suppress(UnreadableRunError):
            if run.state(page.analysis or next(iter(ANALYSES.values()))) == "done":
                return run
    return runs[0] if runs else None


def _unfinished(view: View, name: str | None) -> Screen:
    home = Home(view.settings.home)
    known = [job for job in jobs.statuses(home) if name in (None, job.name)]
    if active := [job for job in known if job.active]:
        synthetic = view.run.manifest.synthetic if view.run else False
        # Only trajectories give a preview.
        coming = not view.run or view.run.status(TRAJECTORIES).status == "pending"
        shown = fitting(active[0], view.gate, synthetic=synthetic, clustering=coming)
        return Screen(view, shown, waiting=True)
    # Asking again costs little, and shows a fit that is started or resumed elsewhere.
    if view.run or (known and known[-1].state != "done"):
        job = known[-1] if known else None
        ending = "cancelled" if job and job.state == "cancelled" else "interrupted"
        reason = (job and job.reason) or f"It was {ending}. It can be started again from Data and runs."
        return Screen(view, states.failed(view, reason), waiting=True)
    if name is not None:
        home.open(name)  # raises the reason why it is not among the runs
    return Screen(view, states.no_runs(view), waiting=True)


def _notices(page: Page, screen: Screen) -> Iterator[Child]:
    view, groups = screen.view, screen.view.groups
    if screen.ignored:
        yield tag("p.notice", "Part of this link does not apply to this run, and was left out.")
    if page.analysis is None:
        return
    if groups is None:
        if any(map(is_filter, view.shared)):
            yield tag("p.notice", "No filter applies here. Yours are kept for the other pages.")
        return
    if view.waiting:
        words = "; ".join(view.waiting.values())
        yield tag("p.notice", f"Not applied here, and kept for the other pages: {words}.")
    yield hindsight_notice(groups)
    if not page.gives_verdict:
        yield VIEWS[page.analysis.name].caution(view)
    patients = "matching patients" if groups.filters else "patients"
    if groups.pool:
        few = f"{groups.noun.capitalize()}s with {view.limit} or fewer {patients} are pooled"
        yield tag(
            "p.notice", f"{few}, with the next smallest if they are still too few. A plus marks the pool."
        )
    if small := int(groups.small.sum()):
        which = f"One {groups.noun} has" if small == 1 else f"{small} {groups.noun}s have"
        yield tag("p.notice", f"{which} {view.limit} or fewer {patients}, too few to show.")
