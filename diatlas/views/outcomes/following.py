"""From a grouping to its patients' follow-up, and from an address to its grouping and outcome."""

from collections.abc import Callable
from dataclasses import fields
from functools import cache

from diatlas.models.analysis import Array
from diatlas.models.outcomes.analysis import OUTCOMES
from diatlas.models.outcomes.follow_up import FollowUp, follow
from diatlas.views.grouping import Grouping
from diatlas.views.groups import Groups, Population
from diatlas.views.view import View, per_run, run_of


class FollowedPopulation(Population):
    """Patients whom their own analysis has followed, to weigh the evidence for its clusters."""

    @property
    def follow_up(self) -> FollowUp:
        raise NotImplementedError

    @property
    def clinical(self) -> Array:
        """The plain clinical variables that were known when follow-up began, in a row per patient."""
        raise NotImplementedError


def all_groupings(view: View) -> dict[str, Grouping]:
    from diatlas.views.registry import groupings  # which imports this package

    return groupings(view) if view.run else {}


def followed_groupings(view: View) -> dict[str, Grouping]:
    """The groupings whose patients can be followed in this run."""
    return {
        key: each
        for key, each in all_groupings(view).items()
        if isinstance(each.groups.population, FollowedPopulation) or view.has(OUTCOMES)
    }


def follow_up_of(view: View, groups: Groups[Population]) -> FollowUp | None:
    """In the order of the population. It is None in a run that has followed only other groupings."""
    if isinstance(groups.population, FollowedPopulation):
        return groups.population.follow_up
    return _follower(view)(groups.key) if view.has(OUTCOMES) else None


@per_run
def _follower(view: View) -> Callable[[str], FollowUp]:
    histories = run_of(view).result(OUTCOMES)

    @cache
    def follow_grouping(key: str) -> FollowUp:
        (grouping,) = (each for each in all_groupings(view).values() if each.groups.key == key)
        return follow(histories, grouping.groups.population.in_records, grouping.formed.to_numpy())

    return follow_grouping


def chosen_groups(view: View) -> Groups[Population] | None:
    """The groups of the page, or else of the grouping that the address names."""
    if view.groups or not (offered := followed_groupings(view)):
        return view.groups
    if (grouping := offered[view.choice("grouping", offered)]) not in view.derived:
        # Some analyses keep small groups apart for their own pages. Here all are pooled alike.
        own = {
            each.name: getattr(grouping.groups, each.name) for each in fields(Groups) if each.name != "pools"
        }
        view.derived[grouping] = Groups(**own)
    pooled: Groups[Population] = view.derived[grouping]
    return pooled


def chosen(view: View) -> tuple[Groups[Population], FollowUp] | None:
    """The chosen groups and their follow-up, where there is any outcome to show."""
    groups = chosen_groups(view)
    follow_up = groups and follow_up_of(view, groups)
    return (groups, follow_up) if groups and groups.clusters and follow_up and follow_up.tables else None


def chosen_outcome(view: View, follow_up: FollowUp) -> str:
    return view.choice("outcome", follow_up.labels)
