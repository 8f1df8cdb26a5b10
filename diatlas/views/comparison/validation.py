"""Tests a run's clusters against those that a new cohort has when it is clustered afresh."""

from typing import Any

import numpy as np
import pandas as pd

from diatlas.analyses import ANALYSES
from diatlas.models.analysis import stack_tables
from diatlas.models.outcomes.analysis import OUTCOMES
from diatlas.models.outcomes.follow_up import FollowUp, follow
from diatlas.models.outcomes.histories import Histories, read_histories
from diatlas.models.parallel import ready_for_threads
from diatlas.models.replication.agreement import GROUPS, replicate
from diatlas.models.replication.prognosis import Followed, outcome_tables
from diatlas.models.studied import studied
from diatlas.models.trajectories.analysis import TRAJECTORIES
from diatlas.records.errors import InputError
from diatlas.records.threads import side_by_side
from diatlas.store.home import StoredRun
from diatlas.store.placing import clusterer_of
from diatlas.store.progress import Tracker
from diatlas.store.refitting import NOT_IN_RUN
from diatlas.views.comparison.design import attrition_of, window_words
from diatlas.views.grouping import Grouping
from diatlas.views.groups import Groups, Population
from diatlas.views.registry import groupings
from diatlas.views.view import View

SUMMARY = {
    **dict.fromkeys(["status", "reason"], "str"),
    **dict.fromkeys(["patients", "clusters", "fresh_clusters", "groups", "replicated"], "Int64"),
    "adjusted_rand": "float",
    **dict.fromkeys(["window", "run_window"], "str"),
}


def validation_tables(run: StoredRun, fresh: StoredRun, tracker: Tracker) -> dict[str, pd.DataFrame]:
    """The tables of `diatlas validate`, with a `summary`. Nothing is withheld from them."""
    own, new = (groupings(View.of(each, 0)) for each in (run, fresh))
    histories, unfollowed = _histories(run, fresh)
    rows: dict[str, dict[str, Any]] = {}
    parts: dict[str, dict[str, pd.DataFrame]] = {}

    def test(name: str) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
        tracker.set(
            part=ANALYSES[name].title, stage="Comparing with cohorts that have no groups", seconds_left=None
        )
        return _validate(name, run, own[name], fresh, new[name], histories)

    names = [name for name in fresh.manifest.analyses if name in new]
    patients = max(run.manifest.patients, fresh.manifest.patients)
    with ready_for_threads("sklearn"):
        tested = dict(zip(names, side_by_side(test, names, patients), strict=True))
    for name in fresh.manifest.analyses:
        outcome = fresh.status(ANALYSES[name])
        clustered = len(new[name].groups.labels_by_id) if name in new else None
        if (attrition := attrition_of(fresh, name, clustered)) is not None:
            parts.setdefault("attrition", {})[name] = attrition
        if name not in new:
            status = "failed" if outcome.status == "failed" else "skipped"
            rows[name] = {"status": status, "reason": outcome.reason or " ".join(outcome.notes)}
            continue
        rows[name], tables = tested[name]
        for key, table in tables.items():
            parts.setdefault(key, {})[name] = table
    if all(row["status"] == "skipped" for row in rows.values()):
        reasons = (f"{ANALYSES[name].title}: {row['reason']}" for name, row in rows.items())
        raise InputError("\n".join(["These patients cannot be clustered afresh.", *reasons]))
    summary = pd.DataFrame.from_dict(rows, "index").reindex(columns=list(SUMMARY)).astype(SUMMARY)
    unrepeated = fresh.table("restrictions").get(NOT_IN_RUN, pd.Series(dtype=bool))
    summary = summary.assign(
        no_outcomes=pd.array([unfollowed] * len(summary), "str"),
        own_patients=int((~unrepeated).sum()),
        synthetic=run.manifest.synthetic or fresh.manifest.synthetic,
    )
    stacked = {f"validation_{key}": stack_tables(tables, "analysis") for key, tables in parts.items()}
    return {"summary": summary.reset_index(names="analysis"), **stacked}


def _validate(
    name: str, run: StoredRun, own: Grouping, fresh: StoredRun, new: Grouping, histories: list[Histories]
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    from sklearn.metrics import adjusted_rand_score  # slow to import

    labels, found, verdicts = own.groups.labels_by_id, new.groups.labels_by_id, _verdicts(new.groups)
    frozen, afresh = (clusterer_of(each, ANALYSES[name]) for each in (run, fresh))
    tested = replicate(frozen, labels.to_numpy(), own.groups.k, afresh, found.to_numpy(), verdicts)
    placed = tested.placed
    clusters = pd.DataFrame(
        {
            "cluster": range(own.groups.k),
            "name": own.groups.names,
            "verdict": _verdicts(own.groups),
            "main_body": main_bodies(own.groups),
            "run_patients": own.groups.own_sizes,
        }
    ).join(tested.clusters)
    bodies = np.flatnonzero(main_bodies(new.groups)).astype(str)
    after = list(clusters).index("counterpart_verdict") + 1
    clusters.insert(after, "counterpart_main_body", clusters["counterpart"].isin(bodies))
    patients = pd.DataFrame({"patient_id": found.index, "cluster": placed, "fresh_cluster": found.to_numpy()})
    overlap = patients[placed >= 0].groupby(["cluster", "fresh_cluster"]).size().reset_index(name="patients")
    overlap.insert(1, "name", np.array(own.groups.names)[overlap["cluster"]])
    overlap.insert(3, "fresh_name", np.array(new.groups.names)[overlap["fresh_cluster"]])
    row = {
        "status": "done",
        "patients": len(patients),
        "clusters": own.groups.k,
        "fresh_clusters": new.groups.k,
        "groups": (clusters["verdict"].isin(GROUPS) | clusters["replicates"]).sum(),
        "replicated": clusters["replicates"].sum(),
        "adjusted_rand": adjusted_rand_score(placed, found),
        "window": window_words(fresh, name),
        "run_window": window_words(run, name),
    }
    tables = {"clusters": clusters, "overlap": overlap, "patients": patients}
    if not histories:
        return row, tables
    return row, tables | outcome_tables(
        Followed(_follow(histories[0], own), labels.to_numpy(), tested.run_points),
        Followed(_follow(histories[1], new), placed, tested.new_points),
    )


def _histories(run: StoredRun, fresh: StoredRun) -> tuple[list[Histories], str | None]:
    """What the run's outcomes are followed from, in it and in the new cohort, or else why they cannot be."""
    settings = run.settings(OUTCOMES).with_conditions(run.settings(TRAJECTORIES).conditions)

    def histories(of: StoredRun) -> Histories:
        stored = of.state(OUTCOMES) == "done"
        return of.result(OUTCOMES) if stored else read_histories(studied(of.records()), settings)

    try:
        return [histories(run), histories(fresh)], None
    except InputError as error:  # as where the new cohort lacks a covariate's column
        return [], str(error)


def _follow(histories: Histories, grouping: Grouping) -> FollowUp:
    grouped = grouping.groups.labels >= 0
    return follow(
        histories, grouping.groups.population.in_records[grouped], grouping.formed.to_numpy()[grouped]
    )


def main_bodies(groups: Groups[Population]) -> list[bool]:
    judged = groups.cluster_verdicts
    return [at in judged and bool(judged[at].main_body) for at in range(groups.k)]


def _verdicts(groups: Groups[Population]) -> list[str]:
    """Each cluster's verdict. A run of format 1 has only one for them all."""
    judged = groups.cluster_verdicts
    return [
        judged[at].verdict if at in judged else "none" if judged else groups.verdict for at in range(groups.k)
    ]
