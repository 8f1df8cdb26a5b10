"""Validity indices that need only distances, and so suit mixed data."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import cophenet
from scipy.spatial.distance import squareform
from sklearn.metrics import adjusted_rand_score

from diatlas.models.analysis import Array
from diatlas.models.clustering.space import Partitions
from diatlas.models.gower import Gower
from diatlas.models.heterogeneity.trees import build_tree, cut, partition

LINKAGES = ("ward", "ward_d2", "average", "complete", "single")
HOPKINS_PROBES = 300


def silhouette(square: Array, labels: Array) -> float:
    _, own, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if not 1 < len(sizes) < len(labels):
        return np.nan
    members = own[:, None] == np.arange(len(sizes))
    means = square @ members.astype(float) / np.maximum(sizes - members, 1)
    within, between = means[members], np.where(members, np.inf, means).min(axis=1)
    # A patient who is alone in a cluster, or no distance from two clusters, has a width of 0.
    return float(((sizes[own] > 1) * (between - within) / np.maximum(within, between).clip(1e-300)).mean())


def validity(distances: Array, partitions: Partitions) -> pd.DataFrame:
    """The validity indices for each k. `c_index`, `g_plus` and `mcclain` are better when lower."""
    square, order = squareform(distances), np.argsort(distances)
    ascending = distances[order]
    first, second = (side[order] for side in np.triu_indices(len(square), 1))
    return pd.DataFrame(
        {"k": k, "silhouette": silhouette(square, labels)}
        | _by_pairs(ascending, labels[first] == labels[second])
        for k, labels in partitions.items()
    ).reindex(columns=["k", "silhouette", "dunn", "point_biserial", "gamma", "c_index", "g_plus", "mcclain"])


def _by_pairs(ascending: Array, together: Array) -> dict[str, float]:
    within, between = ascending[together], ascending[~together]
    if not len(within) or not len(between) or ascending[0] == ascending[-1]:
        return {}
    discordant = np.searchsorted(between, within, "left").sum()
    concordant = (len(between) - np.searchsorted(between, within, "right")).sum()
    least, most, pairs = ascending[: len(within)].sum(), ascending[-len(within) :].sum(), len(ascending)
    return {
        "dunn": between[0] / within[-1] if within[-1] else np.nan,
        "point_biserial": (between.mean() - within.mean())
        * np.sqrt(len(within) * len(between))
        / pairs
        / ascending.std(),
        "gamma": (concordant - discordant) / (concordant + discordant),
        "c_index": (within.sum() - least) / (most - least),
        "g_plus": 2 * discordant / (pairs * (pairs - 1)),
        "mcclain": within.mean() / between.mean(),
    }


def compare_linkages(gower: Gower, rows: Array, chosen: str, k: int) -> pd.DataFrame:
    """Each method's `k` clusters of these rows, and how far they agree with the `chosen` method's."""
    distances = gower.condensed(rows)
    square, trees = squareform(distances), {method: build_tree(distances, method) for method in LINKAGES}
    with np.errstate(invalid="ignore", divide="ignore"):  # identical patients have no correlation
        cophenetic = {method: cophenet(tree, distances)[0] for method, tree in trees.items()}
    found = {method: cut(tree, [k])[k] for method, tree in trees.items()}
    found["pam"] = partition(gower, rows, "pam", [k])[k]
    return pd.DataFrame(
        {
            "method": method,
            "silhouette": silhouette(square, labels),
            "cophenetic": cophenetic.get(method, np.nan),
            "largest_share": np.bincount(labels).max() / len(labels),
            "agreement": adjusted_rand_score(found[chosen], labels),
        }
        for method, labels in found.items()
    )


def hopkins(gower: Gower, rows: Array, rng: np.random.Generator) -> float:
    """Hopkins's statistic, with column-permuted patients for its random points: about 0.5 where variables
    are independent, and towards 1 where patients sit closer together than that."""
    shuffled = rows.copy()
    for column in shuffled.T:
        known = ~np.isnan(column)
        column[known] = rng.permutation(column[known])
    probes = np.arange(min(len(rows), HOPKINS_PROBES))
    distances = np.array([gower.distances(side[probes], rows) for side in (rows, shuffled)])
    distances[:, probes, probes] = np.inf
    real, random = distances.min(axis=2).sum(axis=1)
    return float(random / (real + random)) if real + random else 0.5
