"""Then and now: the fitted clusters, beside where their patients stand on their latest records."""

from dataclasses import replace
from functools import partial

import numpy as np

from diatlas.models.analysis import Array
from diatlas.models.trajectories.placing.standing import STANDINGS, SURE
from diatlas.views.chart import Chart
from diatlas.views.disclosure.flows import HOW_POOLED, Flows
from diatlas.views.disclosure.small_groups import is_small
from diatlas.views.figures.flows import flows_figure
from diatlas.views.figures.sankey import GREYS
from diatlas.views.figures.style import CLUSTER_COLOURS
from diatlas.views.html.controls import link
from diatlas.views.html.markup import Child, tag
from diatlas.views.latest.links import list_address
from diatlas.views.latest.records import followed_of
from diatlas.views.page import PageContent, Tab
from diatlas.views.trajectories.population import selection_of
from diatlas.views.trajectories.standing.loading import MOVED, STAYED, UNCLEAR, has_later_records, standing_of
from diatlas.views.view import View
from diatlas.views.wording import day_text, listed

_OTHER_ENDS = {"unclear": "Unclear", "died": "Died", "left": "Left"}
_NOT_PLACED = "Too few recent results"
_MOST = 2 / 3
_LEAST_FOR_SHARE = 100
"""In fewer patients, a whole percentage gives the count."""


def _ends(view: View) -> Array:
    """Each patient's node in the second column: a cluster, one of `_OTHER_ENDS`, or the last."""
    selection, standing = selection_of(view), standing_of(view)
    ends = np.full(len(STANDINGS), len(_OTHER_ENDS))
    ends[[STANDINGS.index(each) for each in _OTHER_ENDS]] = range(len(_OTHER_ENDS))
    now = np.where(np.isin(standing.cluster, selection.pool), selection.pool[:1] or -1, standing.cluster)
    return np.where(now >= 0, now, selection.k + ends[standing.kind])


def _flows(view: View) -> Flows:
    selection = selection_of(view)
    names = list(map(selection.full_name, range(selection.k)))
    paths = np.array([selection.pooled_labels, _ends(view)])[:, selection.shown]
    return Flows(paths, [names, [*names, *_OTHER_ENDS.values(), _NOT_PLACED]], view.limit)


def _placed(view: View) -> Array:
    """Per patient: whether they are shown, and were placed again."""
    return np.asarray(selection_of(view).shown & np.isin(standing_of(view).kind, [MOVED, UNCLEAR, STAYED]))


def moves_finding(view: View) -> str:
    """The share of those placed again who have moved. It is rounded, and fit for readers too."""
    kinds = standing_of(view).kind[_placed(view)]
    if len(kinds) <= view.limit:
        return "Too few of these patients can be placed again to say who has moved."
    moved = _some(int((kinds == MOVED).sum()), len(kinds), view.limit)
    last = day_text(followed_of(view).last_day)
    return f"By {last}, {moved} of the current patients with recent results had clearly moved cluster."


def _emptied_note(view: View) -> str:
    """Names the clusters that most patients have left, which is more often the passing of time than news."""
    selection, placed, kind = selection_of(view), _placed(view), standing_of(view).kind
    total, moved = (
        np.bincount(selection.pooled_labels[each], minlength=selection.k)
        for each in (placed, placed & (kind == MOVED))
    )
    emptied = np.flatnonzero((moved > view.limit) & (moved >= _MOST * total))
    if not len(emptied) or {"moved", "now"} & selection.filters.keys():
        return ""
    return (
        f"Most of those in {listed([selection.full_name(int(each)) for each in emptied])} have moved. A "
        "cluster that describes a change empties once the change has left the window, so these moves may "
        "show only that time has passed."
    )


def _opening(view: View) -> PageContent:
    if not has_later_records(view):
        last = day_text(followed_of(view).last_day)
        words = f"They end on {last}. To see who moves, fit a window that closes at least one step earlier."
        return PageContent("The records hold nothing later than the window.", [], tag("p.lead", words))
    kinds = standing_of(view).kind[_placed(view)]
    if len(kinds) <= view.limit:
        return PageContent(moves_finding(view))
    unclear = _some(int((kinds == UNCLEAR).sum()), len(kinds), view.limit)
    words = f"Another cluster fits {unclear} of them better, but too narrowly to tell a move from noise."
    movers: Child = link(list_address(view, "trajectories", {"moved": ["yes"]}), "List those who moved")
    lead = tag("p.lead", tag("span", words, " ", movers if MOVED in kinds else None))
    note = _emptied_note(view)
    return PageContent(moves_finding(view), [], [lead, tag("p.notice", note) if note else None])


def _some(patients: int, among: int, limit: int) -> str:
    """A share in words. It is rounded as the diagram's counts are, so it gives no small group away."""
    if patients in (0, among):
        return "all" if patients else "none"
    if is_small([patients, among - patients], limit).any():
        return "some" if among <= 2 * limit else "a few" if patients <= limit else "nearly all"
    step = 1 if among >= 5 * _LEAST_FOR_SHARE else 5 if among >= _LEAST_FOR_SHARE else 10
    return f"about {np.clip(step * round(100 * patients / among / step), 1, 99)}%"


MOVES = Tab("now", "Then and now", _opening)


def _release(view: View, chart: Chart) -> Chart | None:
    return _flows(view).released(replace(chart, how=f"{_emptied_note(view)} {chart.how}".strip()), "patients")


@MOVES.chart("moves", 65, _release)
def moves(view: View) -> Chart | None:
    if not has_later_records(view):
        return None
    flows, k = _flows(view), selection_of(view).k
    colours = [CLUSTER_COLOURS[:k], [*CLUSTER_COLOURS[:k], *[GREYS[0]] * (len(_OTHER_ENDS) + 1)]]
    heads = ["As fitted", f"On records to {day_text(followed_of(view).last_day)}"]
    return Chart(
        title="Where the patients stand on their latest records",
        units=flows.units,
        denominator=f"{flows.headcount} patients".capitalize(),
        how=(
            "Each window is moved on to the end of the patient's records, and placed by the fitted model, "
            f"which is not changed. A move counts only with a {SURE:.0%} probability that the two windows' "
            "clusters differ. Any other change of cluster is “Unclear”: noise alone causes many of those. A "
            f"cluster describes a course, so someone whose values level off may leave it. {HOW_POOLED}"
        ),
        summary=flows.summary,
        figure=partial(flows_figure, heads=heads, colours=colours, height=620),
    )
