"""The starts that came after another analysis's clusters were formed, and their response by cluster."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from diatlas.models.group_tests import SIGNIFICANT
from diatlas.models.response.held_out import with_interval
from diatlas.models.response.subtypes import FEWEST_IN_CELL, SubtypeResponse, subtype_response
from diatlas.views.disclosure.gate import Gate, Released
from diatlas.views.disclosure.small_groups import Summary, protect
from diatlas.views.groups import Groups, Population
from diatlas.views.response.matching import matching_starts, start_rows
from diatlas.views.response.outcomes import ESTIMATES, outcome_of, result_of
from diatlas.views.view import View
from diatlas.views.wording import in_sentence, p_text

_KEYS = ["cluster", "drug", "label"]


@dataclass(frozen=True)
class BySubtype:
    """`found` is None where too few starts came after the clusters."""

    groups: Groups[Population]
    found: SubtypeResponse | None


def clusterings(view: View) -> dict[str, tuple[Groups[Population], "pd.Series[pd.Timestamp]"]]:
    from diatlas.views.registry import formed_clusters  # which imports this package

    return formed_clusters(view)


def by_subtype(view: View) -> BySubtype:
    """For the clusters that the address chooses."""
    offered = clusterings(view)
    own = within(view, *offered[view.choice("by", offered)])
    return own if own.found and not np.isnan(own.found.p) else BySubtype(own.groups, None)


def within(view: View, groups: Groups[Population], formed: "pd.Series[pd.Timestamp]") -> BySubtype:
    """For the patients whom these groups show, from the day on which each one's group was `formed`."""
    result = result_of(view)
    at = groups.population.positions[start_rows(view)]
    later = (at >= 0) & groups.shown[at] & (result.starts["date"].to_numpy() > formed.to_numpy()[at])
    later &= matching_starts(view)
    held = result.held_out()[later]
    if (held.given.sum(axis=0) >= 2 * FEWEST_IN_CELL).sum() < 2:
        return BySubtype(groups, None)
    choices = result.starts["fold"].to_numpy(), result.positions("best"), result.positions("usual")
    labels = groups.shown_labels[at[later]]
    return BySubtype(groups, subtype_response(held, labels, groups.k, *(each[later] for each in choices)))


def class_by_cluster(view: View, own: BySubtype) -> Summary | None:
    """The adjusted change in HbA1c, in a row for each cluster and class that has enough starts."""
    if (found := own.found) is None:
        return None
    classes = list(result_of(view).design.classes.items())
    rows = [
        {"cluster": own.groups.letter(cluster), "drug": classes[at][0], "label": classes[at][1]}
        | {"patients": found.starts[cluster, at]}
        | with_interval(found.means[cluster, at], found.errors[cluster, at])
        for cluster, at in np.argwhere(~np.isnan(found.means) & (found.starts > view.limit))
    ]
    return protect(outcome_of(view).shown(pd.DataFrame(rows)), view.limit, keys=_KEYS) if rows else None


def released_classes(gate: Gate, classes: Summary) -> Released:
    return gate.groups(classes.table, _KEYS, estimates=ESTIMATES).shown()


def subtype_finding(view: View) -> str:
    """The test of interaction, and whether the clusters choose better than the patient’s values."""
    own = by_subtype(view)
    clusters = in_sentence(own.groups.title)
    if own.found is None:
        return f"Too few starts came after the {clusters} were formed to compare classes within them."
    p = f"p {'' if own.found.p < 0.001 else '= '}{p_text(own.found.p).replace('<', '< ')}"
    differed = "differed" if own.found.p < SIGNIFICANT else "did not clearly differ"
    edge = own.found.gains["subtypes_over_features"]
    did = "better" if edge["low"] > 0 else "worse" if edge["high"] < 0 else "no better"
    return (
        f"The classes’ relative effects {differed} between the {clusters} ({p}). "
        f"As a guide to choosing a class, the cluster did {did} than the patient’s own values."
    )
