"""Chooses the number of clusters, and gives each candidate its verdict."""

import numpy as np
import pandas as pd
from sklearn.metrics import euclidean_distances, silhouette_score

from models.clustering.trust import STABLE, judge
from models.trajectories.clustering import Clustering
from models.trajectories.result import KRule

SILHOUETTE_PATIENTS = 2_000
MOST_OF_THE_GAIN = 0.85


def _silhouettes(clustering: Clustering, seed: int) -> list[float]:
    sample = np.random.default_rng(seed).permutation(len(clustering.latent))[:SILHOUETTE_PATIENTS]
    distances = euclidean_distances(clustering.latent[sample])
    return [
        silhouette_score(distances, labels[sample], metric="precomputed") if np.ptp(labels[sample]) else 0.0
        for labels in clustering.labels.values()
    ]


def candidate_table(clustering: Clustering, seed: int) -> pd.DataFrame:
    """`TrajectoryResult.candidates`, before they are scored."""
    (gap, gain), (null_gaps, null_gains) = clustering.structure, clustering.null.transpose(1, 2, 0)
    jaccard = [found.mean() for found in clustering.jaccard.values()]
    verdicts = [judge(*row) for row in zip(gap, null_gaps, jaccard, strict=True)]
    return pd.DataFrame(
        {
            "k": list(clustering.labels),
            "gain": gain - null_gains.max(axis=1),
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


def score_candidates(candidates: pd.DataFrame) -> tuple[pd.DataFrame, KRule]:
    """Adds `score` and `considered`.

    Whether there are groups is asked at a k that the gaps had no say in, or the luckiest of many gaps would
    pass for evidence. The gain alone would subdivide a real group, and slice a skewed continuum ever finer.
    """
    gain, jaccard, separate = candidates["gain"], candidates["jaccard"], candidates["verdict"] != "none"
    if gain.max() > 0 and separate[(gain >= MOST_OF_THE_GAIN * gain.max()).idxmax()]:
        return candidates.assign(
            score=gain * candidates["separation"] * jaccard, considered=separate
        ), "groups"
    return candidates.assign(score=gain, considered=jaccard >= min(STABLE, jaccard.max())), "continuum"


def best_k(candidates: pd.DataFrame) -> int:
    considered = candidates[candidates["considered"]]
    return int(considered["k"].to_numpy()[considered["score"].argmax()])
