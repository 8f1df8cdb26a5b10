"""The view of each registered analysis, and the step from an address to an analysis's filtered groups."""

import pkgutil
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module

import pandas as pd

from diatlas.analyses import ANALYSES
from diatlas.views.analysis import AnalysisView
from diatlas.views.declared import declared_groupings
from diatlas.views.facets import Query, in_words
from diatlas.views.grouping import Grouping
from diatlas.views.groups import Groups, Population
from diatlas.views.latest.records import everyone
from diatlas.views.lending import lent_facets
from diatlas.views.page import Page
from diatlas.views.view import View, run_of

FILTER_KEYS = ("sex", "age", "duration", "group", "cluster", "status", "changed", "moved", "now")
FILTER_PREFIXES = ("has.", "column.", "cluster.", "latest.", "slope.", "tested.", "taking.")


def import_views(name: str) -> None:
    """Imports every module of a package of `diatlas.views`, so that a new chart needs only its own file."""
    package = import_module(f"diatlas.views.{name}")
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        import_module(module.name)


def _view_of(name: str) -> AnalysisView:
    import_views(name)
    found: AnalysisView = import_module(f"diatlas.views.{name}.view").VIEW
    return found


VIEWS = {name: _view_of(name) for name in ANALYSES}
CARRIED = [key for each in VIEWS.values() for key in each.carried_controls]
RESETS = {key: stale for each in VIEWS.values() for key, stale in each.resets.items()}


def groupings(view: View) -> dict[str, Grouping]:
    """Every way in which the run puts its patients in several groups, by key.

    They are unfiltered, and in the number that the address chooses.
    """
    names = tuple(name for name, each in VIEWS.items() if each.formed and view.has(each.analysis))
    key = groupings, run_of(view).path, view.limit, view.link(""), names
    if key not in view.derived:
        view.derived[key] = _groupings(replace(view, own=view.shared, groups=None, derived={}), names)
    return dict(view.derived[key])


def _groupings(chosen: View, names: tuple[str, ...]) -> dict[str, Grouping]:
    fitted = {
        name: Grouping(groups, partial(formed, chosen))
        for name in names
        if (formed := VIEWS[name].formed) and (groups := VIEWS[name].groups(chosen)) and groups.k > 1
    }
    return fitted | declared_groupings(chosen, [each.groups for each in fitted.values()])


def formed_clusters(view: View) -> dict[str, tuple[Groups[Population], "pd.Series[pd.Timestamp]"]]:
    """The groupings that say when they were formed, each with those days."""
    return {
        key: (each.groups, each.formed) for key, each in groupings(view).items() if each.formed.notna().any()
    }


def is_filter(key: str) -> bool:
    return key in FILTER_KEYS or key.startswith(FILTER_PREFIXES)


def is_shared(key: str) -> bool:
    """Whether a key of the address is for every page, and no one page's control."""
    own = (key for each in VIEWS.values() for key in each.address_keys)
    return key in ("run", "units", *own) or is_filter(key)


def with_groups(view: View, name: str, page: Page) -> View:
    """The view with an analysis's groups under its filters, less what in the address applies to none.

    Without the `name` of an analysis, the groups are everyone in the records.
    """
    named = {"run": [run_of(view).name]}
    if (groups := VIEWS[name].groups(view) if name else everyone(view)) is None:
        return replace(view, shared={**view.shared, **named})
    others = [each for key, each in VIEWS.items() if key != name and not each.borrows_groups]
    rows = groups.population.in_records
    offered = [facet for each in VIEWS.values() for facet in each.offered_facets(view, rows)]
    more = lent_facets(view, groups, filtering_groups(view), offered)
    groups = replace(groups, asked=view.shared, more_facets=more, unapplied=page.unapplied)
    groups = groups.beside_fit() if page.shows_fit else groups
    filters, waiting = dict(groups.chosen), {}
    for key, values, words in _waiting(view, groups.chosen, others):
        filters[key], waiting[key] = [*filters.get(key, ()), *values], words
    keys = (key for each in others for key in each.address_keys if not is_filter(key))
    shared = {**named, **view.keeping("units", *CARRIED, *keys), **groups.address, **filters}
    return replace(view, shared=shared, groups=groups, waiting=waiting)


def filtering_groups(view: View) -> list[Groups[Population]]:
    """The groupings, and any other analysis's groups that the address filters by."""
    found, chosen = groupings(view), replace(view, own=view.shared, groups=None)
    asked = (
        each.groups(chosen)
        for name, each in VIEWS.items()
        if name not in found and f"cluster.{name}" in view.shared and view.has(each.analysis)
    )
    return [*(each.groups for each in found.values()), *filter(None, asked)]


def _waiting(view: View, applied: Query, others: list[AnalysisView]) -> Iterator[tuple[str, list[str], str]]:
    """The key, values and words of each filter that only another of the run's analyses can apply."""
    left = {
        key: spare
        for key, values in view.shared.items()
        if is_filter(key) and (spare := [value for value in values if value not in applied.get(key, ())])
    }
    for each in others:
        # Its carried controls, such as its number of clusters, decide what its filters mean.
        if left and view.has(each.analysis) and (groups := each.groups(replace(view, own=view.shared))):
            for facet in groups.facets:
                if values := facet.valid(left.get(facet.key, ())):
                    del left[facet.key]
                    whose = f"{groups.title}: {', '.join(values)}"
                    yield facet.key, values, whose if facet.key == groups.key else in_words(facet, values)
