"""One outcome in the groups that are shown: curves, rates and hazard ratios, under the small-group rule."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.outcomes.endpoints import DEATH
from diatlas.models.outcomes.estimates import GROUPS, HazardModel, hazard_model
from diatlas.models.outcomes.follow_up import FollowUp
from diatlas.models.survival import incidence, log_rank
from diatlas.store.run_cache import NO_RUN_CACHE
from diatlas.views.disclosure.small_groups import Summary, is_small, protect
from diatlas.views.disclosure.ties import singled_out
from diatlas.views.groups import Groups, Population, per_selection

NOBODY = "nobody at risk"


@dataclass(frozen=True)
class Curves:
    summary: Summary
    patients: int
    """In the groups that are drawn; 0 where there is nothing to draw."""


@per_selection
def shown_groups(groups: Groups[Population]) -> Array:
    """Each patient's group as it is shown, or -1."""
    return np.where(groups.shown, groups.shown_labels, -1)


@per_selection
def followed(groups: Groups[Population], follow_up: FollowUp, outcome: str) -> pd.DataFrame:
    """A row per patient who is shown and at risk of an outcome, with their `group`."""
    table = follow_up.of(outcome)[["years", "event", "competing_death"]]
    return table.assign(group=groups.shown_labels[table.index])[groups.shown[table.index]]


@per_selection
def difference(groups: Groups[Population], follow_up: FollowUp, outcome: str) -> float:
    """The log-rank p-value, among all groups that are shown. It is NaN unless one has events to show."""
    leaving, events, _ = follow_up.tallies(outcome, shown_groups(groups))[1]
    return log_rank(leaving, events)[1] if (events.sum(axis=1) > groups.limit).any() else np.nan


@per_selection
def curves(groups: Groups[Population], follow_up: FollowUp, outcome: str) -> Curves:
    """Each group's curve, read off by month so that no date shows. It stops where too few remain."""
    table, limit = followed(groups, follow_up, outcome), groups.limit
    years, event, competing, group = (table[name].to_numpy() for name in table)
    months = np.arange(years.max(initial=0) * 12 + 1) / 12
    parts = []
    for cluster in groups.clusters:
        own = np.flatnonzero(group == cluster)
        curve = incidence(years[own], event[own], competing[own], months)
        curve = curve[(curve["at_risk"] > limit) | (curve["time"] == 0)].rename(columns={"time": "years"})
        curve = curve if len(own) else curve.assign(incidence=np.nan, low=np.nan, high=np.nan)
        parts.append(curve.assign(cluster=cluster, patients=len(own), events=event[own].sum()))
    points = pd.concat(parts)
    shown = _with_enough_events(as_survival(points) if outcome == DEATH else points, groups).table
    shown["withheld"] = shown["withheld"].mask(shown["patients"] == 0, NOBODY)
    # A withheld curve leaves one row, since its length would tell when its patients left.
    shown = shown[(shown["withheld"] == "") | ~shown.index.duplicated()]
    drawn = shown.index[shown["withheld"] == ""]
    # Groups with no events, drawn alone, would pass for a cohort with none.
    totals = points[points["cluster"].isin(drawn)].drop_duplicates("cluster")
    return Curves(Summary(shown, limit), int(totals["patients"].sum()) if totals["events"].any() else 0)


def as_survival(points: pd.DataFrame) -> pd.DataFrame:
    turned = points.assign(incidence=1 - points["incidence"], low=1 - points["high"], high=1 - points["low"])
    return turned.rename(columns={"incidence": "survival"})


@per_selection
def _model(groups: Groups[Population], follow_up: FollowUp, outcome: str) -> HazardModel:
    table = followed(groups, follow_up, outcome)
    # With the rates, ratios to a group with few events would give its rate away.
    enough = np.bincount(table["group"], table["event"], groups.k) > groups.limit
    reference = int((groups.sizes * enough).argmax()) if enough.any() else None
    labels = shown_groups(groups)
    # A large run keeps those of everyone, which are the slowest and the most asked for.
    run_cache = NO_RUN_CACHE if groups.filters else groups.population.run_cache
    run_cache = run_cache.under(outcome, reference, zlib.crc32(labels.data))
    return run_cache.keep(hazard_model, follow_up, labels, outcome, reference)


@per_selection
def hazard_ratios(groups: Groups[Population], follow_up: FollowUp, outcome: str) -> Summary:
    table = _model(groups, follow_up, outcome).groups.drop(columns=["person_years", "rate"])
    table = table.assign(reference=table["reference"] == table["cluster"])
    return _with_enough_events(table, groups, "outcome", "reference")


def proportional_p(groups: Groups[Population], follow_up: FollowUp, outcome: str) -> float:
    """The p-value for the groups' hazard ratios being the same at all times, or NaN."""
    tests = _model(groups, follow_up, outcome).tests
    return float(next(iter(tests["p"][tests["term"] == GROUPS]), np.nan))


@per_selection
def rates(groups: Groups[Population], follow_up: FollowUp, outcome: str) -> Summary:
    columns = ["outcome", "cluster", "patients", "events", "person_years", "rate"]
    table = _model(groups, follow_up, outcome).groups[columns].rename(columns={"events": "cases"})
    # Where nearly all were followed to the same day, the person-years tell when the others left.
    people = followed(groups, follow_up, outcome)
    years, group = people["years"].to_numpy(), people["group"].to_numpy()
    singled = [singled_out(years, np.flatnonzero(group == each), groups.limit) for each in table["cluster"]]
    tied = is_small(singled, groups.limit)
    table["person_years"] = table["person_years"].mask(tied)
    table["rate"] = table["rate"].mask(tied, table["rate"].round(3))  # or it would give them back
    return protect(
        named(table, groups.letter, groups.name), groups.limit, keys=["cluster", "name", "outcome"]
    )


def counted_in(summary: Summary, column: str) -> str:
    """The total of a column, in words. It counts only what the summary shows."""
    counts = summary.table[column]
    return "over " * int(counts.isna().any()) + f"{counts.sum():,.0f}"


def named(table: pd.DataFrame, mark: Callable[[Any], str], name: Callable[[Any], str]) -> pd.DataFrame:
    """A table with its groups' marks and names in place of their numbers, which become its index."""
    numbers: Iterable[int] = table["cluster"].tolist()
    words = {"cluster": [*map(mark, numbers)], "name": [*map(name, numbers)]}
    rest = table.drop(columns=["cluster", "name"], errors="ignore").reset_index(drop=True)
    return pd.DataFrame(words, dtype="str").join(rest).set_axis(list(numbers))


def _with_enough_events(table: pd.DataFrame, groups: Groups[Population], *keys: str) -> Summary:
    """Withholds a group with few `events`. One with few survivors can stay, since the count is dropped."""
    few = table["events"].where(table["events"] <= groups.limit)
    marked = named(table.drop(columns="events").assign(cases=few), groups.letter, groups.name)
    summary = protect(marked, groups.limit, keys=["cluster", "name", *keys])
    return Summary(summary.table.drop(columns="cases"), summary.limit)
