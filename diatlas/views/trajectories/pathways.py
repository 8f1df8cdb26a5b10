"""Treatment pathways: the order in which patients began each class of glucose-lowering drug."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.group_statistics import sorted_quantiles
from diatlas.models.history import days
from diatlas.models.survival import incidence
from diatlas.records.tables import DAYS_PER_YEAR
from diatlas.views.disclosure.flows import Flows
from diatlas.views.disclosure.small_groups import (
    EVERYONE,
    GIVES_AWAY,
    NEARLY_ALL,
    Summary,
    is_small,
    nearest,
    protect,
)
from diatlas.views.trajectories.population import Selection, TrajectoryPopulation, population_of
from diatlas.views.view import View, cached_on_disk, run_of

LINES = ("First line", "Second line", "Third line")
STAGES = (*LINES, "Afterwards")
ENDS = ("Further lines", "No further change", "Follow-up ended", "Died")
OTHER = "Other treatments"
TOGETHER_DAYS = 30
"""Classes begun within this of a line's first are part of that line."""
REFILL_DAYS = 120
"""A drug that is taken when someone's records begin shows in them within this."""
SETTLED_DAYS = 365
MOST_CLASSES, MOST_COMBINATIONS = 8, 4
_MONTH = DAYS_PER_YEAR / 12


class Moves(NamedTuple):
    """Every patient's steps from one stage to the next, quickest first."""

    patient: Array
    stage: Array
    kind: Array
    """A number for the stage, the source and the target together."""
    months: Array
    onward: Array
    """Whether it led to another line."""
    died: Array


class Pathways:
    """The clustered patients' lines of treatment, from the records' `exposure` and `timeline`.

    Attributes:
        steps: a row per patient and a column per stage: a position in `names`, or -1 beyond their end.
        days: the same shape: when each line began, or follow-up ended.
        treated: whether they have a first line.
        new: whether their first line is known to be their first.
    """

    def __init__(
        self, population: TrajectoryPopulation, exposure: pd.DataFrame, timeline: pd.DataFrame
    ) -> None:
        drugs = population.vocabulary.drug_classes
        classes = population.vocabulary.diabetes_drugs
        ids = pd.Index(population.result.patients["patient_id"].astype(str))
        own = timeline.set_index(timeline["patient_id"].astype(str)).reindex(ids)
        patient = ids.get_indexer(exposure["patient_id"].cat.categories)[exposure["patient_id"].cat.codes]
        drug = pd.Index(classes).get_indexer(pd.Index(exposure["drug_class"]))
        counted = (patient >= 0) & (drug >= 0)
        begun = np.full((len(ids), max(len(classes), 1)), np.inf)
        np.minimum.at(begun, (patient[counted], drug[counted]), days(exposure["start"])[counted])

        entry, end = days(own["entry"]), days(own["end"])
        incident = own["onset_known"].eq(True).to_numpy() & (days(own["onset"]) >= entry)
        self.new = incident | (begun.min(axis=1) > entry + REFILL_DAYS)
        members, starts = _lines(begun, np.where(self.new, -np.inf, entry + REFILL_DAYS))
        lines = np.isfinite(starts).sum(axis=1)
        settled = end - starts[np.arange(len(ids)), lines - 1] >= SETTLED_DAYS
        reason = own["end_reason"].to_numpy()
        ending = np.select(
            [lines > len(LINES), reason == "death", settled & (reason == "extract")], [0, 3, 1], 2
        )

        codes, treatments = _treatments(members[:, : len(LINES)], [drugs[name].label for name in classes])
        self.names, self.treatments = [*treatments, OTHER, *ENDS], len(treatments) + 1
        stage, last = np.arange(len(STAGES)), np.minimum(lines, len(LINES))[:, None]
        ends = np.where((stage == last) & (last > 0), self.treatments + ending[:, None], -1)
        self.steps = np.where(stage < last, np.pad(codes, [(0, 0), (0, 1)]), ends)
        self.treated: Array = self.steps[:, 0] >= 0
        self.days = np.where(np.isfinite(starts), starts, end[:, None])
        self.kinds = len(LINES), len(self.names), len(self.names)

    @cached_property
    def moves(self) -> Moves:
        patient, stage = np.nonzero(self.steps[:, 1:] >= 0)
        months = np.diff(self.days, axis=1)[patient, stage] / _MONTH
        source, target = self.steps[patient, stage], self.steps[patient, stage + 1]
        kind = np.ravel_multi_index((stage, source, target), self.kinds)
        order = np.argsort(months)
        onward, died = target < self.treatments, target == len(self.names) - 1
        return Moves(*(each[order] for each in (patient, stage, kind, months, onward, died)))


@cached_on_disk
def pathways_of(view: View) -> Pathways:
    run = run_of(view)
    return Pathways(population_of(view), run.table("exposure"), run.table("timeline"))


def _lines(begun: Array, first_until: Array) -> tuple[Array, Array]:
    """By patient and stage: which classes are new in it, and its first day, or infinity."""
    members, starts = [], []
    for stage in range(len(STAGES)):
        starts.append(begun.min(axis=1))
        until = np.fmax(starts[-1] + TOGETHER_DAYS, -np.inf if stage else first_until)
        members.append(np.isfinite(begun) & (begun <= until[:, None]))
        begun = np.where(members[-1], np.inf, begun)
    return np.stack(members, axis=1), np.stack(starts, axis=1)


def _treatments(members: Array, labels: list[str]) -> tuple[Array, list[str]]:
    """A code for each line, and the names of the commonest. The next code is for all the others."""
    # Floats hold these sums exactly, and a study file may declare more classes than an integer has bits.
    keys = members @ 2.0 ** np.arange(members.shape[2])
    _, first, codes, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    examples, commonest = members.reshape(-1, members.shape[2])[first], np.argsort(-counts, kind="stable")
    classes = examples.sum(axis=1)[commonest]
    order = np.r_[commonest[classes == 1][:MOST_CLASSES], commonest[classes > 1][:MOST_COMBINATIONS]]
    rank = np.full(len(counts), len(order))
    rank[order] = np.arange(len(order))
    return rank[codes].reshape(keys.shape), [
        " + ".join(np.compress(each, labels)) for each in examples[order]
    ]


def pathway_flows(pathways: Pathways, among: Array, limit: int, *, rounded: bool = False) -> Flows:
    """A column per stage that anyone reaches. Those whose pathway has ended stay in its end."""
    steps = pathways.steps[among & pathways.treated].T
    steps = np.where(steps < 0, steps.max(axis=0), steps)[: max((steps >= 0).any(axis=1).sum(), 2)]
    return Flows(steps, [pathways.names] * len(steps), limit, rounded)


def with_months(flows: Summary, pathways: Pathways, among: Array, limit: int) -> Summary:
    """Adds the median `months` of each step that more than `limit` took."""
    moves, table = pathways.moves, flows.table
    taken = among[moves.patient]
    counts = np.bincount(moves.kind[taken], minlength=np.prod(pathways.kinds))
    months = np.where(counts > limit, _medians(moves.months[taken], moves.kind[taken], counts), np.nan)
    keys = table[["stage", "source_order", "target_order"]].to_numpy(int).T
    plain = table[["source", "target"]].isin(pathways.names).all(axis=1)
    return flows.assign(
        months=np.where(plain, months[np.ravel_multi_index(keys, pathways.kinds, "clip")], np.nan)
    )


def leaves_few_out(selection: Selection, among: Array) -> bool:
    """Whether an exact count of these patients would, beside a cluster's size, count a few others."""
    return bool(
        is_small(np.bincount(selection.shown_labels[selection.shown & ~among]), selection.limit).any()
    )


def pathway_reach(pathways: Pathways, selection: Selection, *, rounded: bool = False) -> Summary:
    """A row per cluster and line: the share of its `patients` who reached that line, and their median
    `months` from the line before. `half_months` counts those who did not, too."""
    moves, k, lines = pathways.moves, selection.k, len(LINES) - 1
    groups = selection.shown_labels
    taken = np.flatnonzero(moves.onward & (groups[moves.patient] < k))
    # Each move counts in its cluster's row, and again in the total's.
    stage = moves.stage[taken]
    rows = np.concatenate([groups[moves.patient[taken]] * lines + stage, k * lines + stage])
    cases = np.bincount(rows, minlength=(k + 1) * lines)
    months = _medians(np.tile(moves.months[taken], 2), rows, cases)
    sizes = np.bincount(groups, minlength=k)[:k]
    patients = np.append(sizes, sizes.sum()).repeat(lines)
    shown = (np.array([*selection.clusters, k])[:, None] * lines + np.arange(lines)).ravel()
    own = groups[moves.patient]
    waiting = (
        np.flatnonzero((moves.stage == line) & (own == cluster if cluster < k else own < k))
        for cluster, line in zip(*divmod(shown, lines), strict=True)
    )
    table = {
        "cluster": np.array([*selection.titles, EVERYONE], object).repeat(lines),
        "line": np.array(LINES[1:], object)[shown % lines],
        "patients": patients[shown],
        "cases": cases[shown],
        "value": (100 * cases / np.where(patients, patients, np.nan))[shown],
        "months": months[shown],
        "half_months": np.array([_half_time(moves, each, selection.limit) for each in waiting]),
    }
    summary = protect(table, selection.limit, keys=["cluster", "line"], totals={"cluster": "total"})
    # A median of many cannot be subtracted, so it stays beside a share that is withheld for others' sake.
    harmless = np.isin(summary.column("withheld"), ["", NEARLY_ALL, GIVES_AWAY])
    waits = {name: np.where(harmless, table[name], np.nan) for name in ("months", "half_months")}
    summary = summary.assign(**waits)
    if not rounded:
        return summary
    value = summary.column("value")
    counts = {name: nearest(summary.column(name)) for name in ("patients", "cases")}
    return summary.assign(**counts, value=np.where((value > 1) & (value < 99), value.round(), value))


def _half_time(moves: Moves, rows: Array, limit: int) -> float:
    """The months until half have begun another line, by Aalen-Johansen with death competing. NaN where
    that is not reached while more than `limit` are still followed."""
    if not len(rows):
        return np.nan
    months = moves.months[rows].round()
    curve = incidence(months, moves.onward[rows], moves.died[rows], np.arange(months.max() + 1))
    reached = (curve["incidence"].to_numpy() >= 0.5 - 1e-9) & (curve["at_risk"].to_numpy() > limit)
    return float(reached.argmax()) if reached.any() else np.nan


def _medians(ascending: Array, groups: Array, counts: Array) -> Array:
    medians: Array = sorted_quantiles(ascending[np.argsort(groups.astype(np.int16), kind="stable")], counts)[
        1
    ]
    return medians
