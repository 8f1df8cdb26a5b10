"""The line that says where one patient stands on their latest records."""

import numpy as np

from diatlas.models.trajectories.placing.standing import STANDINGS
from diatlas.views.groups import letter
from diatlas.views.html.markup import Child, tag
from diatlas.views.trajectories.population import selection_of
from diatlas.views.trajectories.standing.loading import has_later_records, standing_of
from diatlas.views.view import View

_NOTHING_LATER = "Their records hold nothing later than the window."
_UNPLACED = {
    "too few results": "They have too few recent results to be placed again.",
    "nothing later": _NOTHING_LATER,
}


def standing_line(view: View, row: int) -> Child:
    """For the patient in this row of the trajectories' population. The dead, and leavers, have none."""
    if not has_later_records(view):
        return tag("p.lead", _NOTHING_LATER)
    standing = standing_of(view, np.array([row]))
    own, kind = standing.table.iloc[0], STANDINGS[standing.kind[0]]
    if (now := own["latest_cluster"]) < 0:
        return tag("p.lead", _UNPLACED[kind]) if kind in _UNPLACED else None
    cluster = f"cluster {letter(now)}, “{selection_of(view).names[now]}”"
    chance = f"{np.clip(np.floor(100 * own['chance_moved']), 1, 99):.0f}%"
    words = {
        "stayed": f"they are still in cluster {letter(now)}",
        "moved": f"they have moved to {cluster}",
        "unclear": f"{cluster}, fits better, but a move is only {chance} likely, so it may be noise",
    }
    return tag("p.lead", f"On their latest records, from {own['latest_time_zero']:%B %Y}, {words[kind]}.")
