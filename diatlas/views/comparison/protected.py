"""The comparisons of `diatlas assign` and `diatlas compare`, for one analysis, with small groups withheld."""

import numpy as np
import pandas as pd

from diatlas.models.intervals import wilson
from diatlas.views.disclosure.flows import Flows
from diatlas.views.disclosure.small_groups import (
    SMALL_GROUP,
    Summary,
    is_small,
    protect,
)
from diatlas.views.marks import mark
from diatlas.views.registry import VIEWS
from diatlas.views.view import View

COHORTS = ("run", "new")
CORRELATIONS = ("profile_correlation", "shuffled_correlation")


def _marked(table: pd.DataFrame, prefix: str) -> pd.DataFrame:
    return table.assign(cluster=[mark(prefix, each) for each in table["cluster"]]).reset_index(drop=True)


def mark_prefix(view: View, analysis: str) -> str:
    """That of the marks of an analysis's clusters, which are the same in every run."""
    groups = VIEWS[analysis].groups(view)
    return groups.mark_prefix if groups else ""


def cohort_shares(shares: pd.DataFrame, limit: int, prefix: str = "") -> Summary:
    """A row per cohort and cluster, in per cent. A withheld cluster enters no total."""
    parts = []
    for cohort in COHORTS:
        patients = shares[f"{cohort}_patients"].to_numpy()
        with np.errstate(invalid="ignore", divide="ignore"):
            low, value, high = 100 * wilson(patients, patients[~is_small(patients, limit)].sum())
        own = shares.reindex(columns=["cluster", "name", *CORRELATIONS * (cohort == "new")])
        parts.append(own.assign(cohort=cohort, patients=patients, value=value, low=low, high=high))
    return protect(_marked(pd.concat(parts), prefix), limit, keys=["cohort", "cluster", "name"])


def cohort_profiles(profiles: pd.DataFrame, limit: int, prefix: str = "") -> Summary:
    """A row per cluster and feature, which is blank where either cohort's group or share is small, or its
    mean would single out a few."""
    small = np.zeros(len(profiles), bool)
    for cohort in COHORTS:
        patients = profiles[f"{cohort}_patients"]
        cases = (patients * profiles[f"{cohort}_mean"]).round().where(profiles["kind"] == "binary")
        singled = profiles.get(f"{cohort}_singled_out", patients)  # comparisons stored earlier lack it
        small |= is_small([patients, cases, patients - cases, singled], limit).any(axis=0)
    table = _marked(profiles[["cluster", "name", "feature", "label"]], prefix)
    for name in (f"{cohort}_standardised" for cohort in COHORTS):
        table[name] = np.where(small, np.nan, profiles[name])
    return Summary(table.assign(withheld=np.where(small, SMALL_GROUP, "")), limit)


def run_overlap(overlap: pd.DataFrame, limit: int, prefix: str = "") -> Flows:
    """A column of clusters for each run."""
    paths = overlap[["cluster", "other_cluster"]].to_numpy().repeat(overlap["patients"], axis=0).T
    known = (dict(overlap[[f"{each}cluster", f"{each}name"]].to_numpy()) for each in ("", "other_"))
    names = [[f"{mark(prefix, at)} · {each.get(at)}" for at in range(max(each) + 1)] for each in known]
    return Flows(paths, names, limit)
