"""Chooses the number of clusters, and gives each candidate its verdict."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import euclidean_distances, silhouette_score

from models.clustering.trust import STABLE, judge
from models.trajectories.clustering import Clustering
from models.trajectories.result import ENOUGH_STRUCTURE

SILHOUETTE_PATIENTS = 2_000


def _silhouettes(clustering: Clustering, seed: int) -> list[float]:
    sample = np.random.default_rng(seed).permutation(len(clustering.latent))[:SILHOUETTE_PATIENTS]
    distances = euclidean_distances(clustering.latent[sample])
    return [
        silhouette_score(distances, labels[sample], metric="precomputed") if np.ptp(labels[sample]) else 0.0
        for labels in clustering.labels.values()
    ]


def candidate_table(clustering: Clustering, seed: int) -> pd.DataFrame:
    """`TrajectoryResult.candidates`."""
    (gap, gain), (null_gaps, null_gains) = clustering.structure, clustering.null.transpose(1, 2, 0)
    jaccard = [found.mean() for found in clustering.jaccard.values()]
    verdicts = [judge(*row) for row in zip(gap, null_gaps, jaccard, strict=True)]
    return pd.DataFrame(
        {
            "k": list(clustering.labels),
            "score": gain - null_gains.max(axis=1),
            "silhouette": _silhouettes(clustering, seed),
            "separation": gap,
            "null_low": null_gaps.min(axis=1),
            "null_median": np.median(null_gaps, axis=1),
            "null_high": null_gaps.max(axis=1),
            "jaccard": jaccard,
            "agreement": clustering.agreement,
            "verdict": [verdict for verdict, _ in verdicts],
            "reason": [reason for _, reason in verdicts],
        }
    )


def _fewest(candidates: pd.DataFrame) -> "pd.Series[Any]":
    enough = candidates["score"] >= ENOUGH_STRUCTURE * candidates["score"].max()
    return candidates.iloc[int(enough.argmax())]


def choose_k(candidates: pd.DataFrame) -> tuple[int, "pd.Series[bool]"]:
    """The fewest clusters that capture most of the best score, and which candidates were considered.

    More would only subdivide a real group. A skewed continuum scores better the finer it is sliced, so there
    only stable slices count. Where no score is positive, the fewest of all are chosen.
    """
    jaccard, continuum = candidates["jaccard"], _fewest(candidates)["verdict"] == "none"
    considered = jaccard >= (min(STABLE, jaccard.max()) if continuum else 0)
    return int(_fewest(candidates[considered])["k"]), considered
