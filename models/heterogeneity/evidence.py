"""Tests one visit's clusters, and chooses their number."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from diatlas.models.analysis import stack_tables
from diatlas.models.clustering.offsets import find_artefacts
from diatlas.models.clustering.separation import best_separation, separations
from diatlas.models.clustering.space import Partitions
from diatlas.models.clustering.validation import bootstrap_jaccard, bootstrap_rows
from diatlas.models.clustering.verdicts import judge_clusters, overall_verdict, separation_needed
from diatlas.models.heterogeneity.features import GowerMetric
from diatlas.models.heterogeneity.indices import compare_linkages, hopkins, validity
from diatlas.models.heterogeneity.null import simulate_null, smooth
from diatlas.models.heterogeneity.settings import HeterogeneitySettings
from diatlas.models.heterogeneity.trees import partition
from diatlas.models.parallel import in_parallel

SMOOTHINGS, NULL_SMOOTHINGS = 6, 2


@dataclass(frozen=True)
class VisitEvidence:
    """One visit's number of clusters, and its rows of the result's tables of the same names."""

    k: int
    candidates: pd.DataFrame
    verdicts: dict[int, pd.DataFrame]
    """By k."""
    clusterability: pd.DataFrame
    linkages: pd.DataFrame


def validate_clusters(
    metric: GowerMetric,
    values: pd.DataFrame,
    labels: Partitions,
    recorded_by: Mapping[str, "pd.Series[Any]"],
    settings: HeterogeneitySettings,
) -> VisitEvidence:
    gower, rows, ks = metric.gower, metric.transform(values), list(labels)
    present = [each for each in metric.features if values[each.name].notna().any()]
    rng = np.random.default_rng(settings.seed)

    def null_statistics(job: tuple[pd.DataFrame, np.random.Generator]) -> tuple[float, float]:
        cohort, rng = job
        rows = metric.transform(cohort.reindex(columns=values.columns))
        copies = [smooth(present, cohort, rng) for _ in range(NULL_SMOOTHINGS)]
        found = separations(copies, partition(gower, rows, settings.method, ks))
        return hopkins(gower, rows, rng), best_separation(found)

    cohorts = simulate_null(present, values, settings.resamples, rng)
    jobs = zip(cohorts, rng.spawn(len(cohorts)), strict=True)
    null_hopkins, null = np.array(list(in_parallel(null_statistics, jobs))).T
    resamples = bootstrap_rows(len(rows), settings.resamples, settings.seed)
    stability = bootstrap_jaccard(
        labels, lambda some: partition(gower, rows[some], settings.method, ks), resamples
    )
    copies = [smooth(present, values, rng) for _ in range(SMOOTHINGS)]
    apart, needed, verdicts = separations(copies, labels), separation_needed(null), {}
    for k in ks:
        jaccard = stability[k].mean(axis=1)
        artefacts = find_artefacts(copies[0], labels[k], apart[k], needed, recorded_by)
        judged = judge_clusters(apart[k], null, jaccard, artefacts=artefacts)[["verdict", "reason"]]
        verdicts[k] = pd.DataFrame({"cluster": range(k), "separation": apart[k], "jaccard": jaccard}).join(
            judged
        )
    candidates = (
        validity(gower.condensed(rows), labels)
        .assign(
            separation=[best_separation({k: apart[k]}) for k in ks],
            narrowest=[np.nan_to_num(apart[k]).min() for k in ks],
            null_low=null.min(),
            null_median=np.median(null),
            null_high=null.max(),
            needed=needed,
            jaccard=[stability[k].mean() for k in ks],
        )
        .join(pd.DataFrame(map(overall_verdict, verdicts.values()), columns=["verdict", "reason"]))
    )
    k = settings.k or choose_k(stack_tables(verdicts, "k"), candidates.set_index("k")["silhouette"])
    clusterability = {
        "patients": len(rows),
        "hopkins": hopkins(gower, rows, rng),
        "null_low": null_hopkins.min(),
        "null_high": null_hopkins.max(),
    }
    return VisitEvidence(
        k,
        candidates,
        verdicts,
        pd.DataFrame([clusterability]),
        compare_linkages(gower, rows, settings.method, k),
    )


def choose_k(clusters: pd.DataFrame, silhouettes: "pd.Series[float]") -> int:
    """The k with most `distinct` clusters, then with most others that stand apart, then the best silhouette.

    The silhouette alone would merge neighbouring groups, and reward splitting a group by a category.
    """
    verdicts = clusters.set_index("k")["verdict"]
    counts = (
        pd.DataFrame({"distinct": verdicts == "distinct", "apart": verdicts != "none"}).groupby("k").sum()
    )
    ranked = counts.assign(silhouette=silhouettes)
    return int(ranked.sort_values(list(ranked.columns), ascending=False).index[0])
