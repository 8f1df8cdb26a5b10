"""Chooses the number of clusters, and gives each candidate its verdict."""

import numpy as np
import pandas as pd
from sklearn.metrics import euclidean_distances, silhouette_score

from models.clustering.trust import judge
from models.trajectories.stratum import Clustering

SILHOUETTE_PATIENTS = 2_000


def candidate_table(clustering: Clustering, seed: int) -> pd.DataFrame:
    """`TrajectoryResult.candidates`."""
    sample = np.random.default_rng(seed).permutation(len(clustering.latent))[:SILHOUETTE_PATIENTS]
    distances = euclidean_distances(clustering.latent[sample])
    rows = []
    for k, labels in clustering.labels.items():
        null, separation, jaccard = clustering.null[k], clustering.separation[k], clustering.jaccard[k].mean()
        verdict, reason = judge(separation, null, jaccard)
        split = len(np.unique(labels[sample])) > 1
        rows.append(
            {
                "k": k,
                "score": clustering.gaps[k].sum(),
                "silhouette": silhouette_score(distances, labels[sample], metric="precomputed")
                if split
                else 0.0,
                "separation": separation,
                "null_low": null.min(),
                "null_median": np.median(null),
                "null_high": null.max(),
                "jaccard": jaccard,
                "agreement": clustering.agreement[k],
                "verdict": verdict,
                "reason": reason,
            }
        )
    return pd.DataFrame(rows)
