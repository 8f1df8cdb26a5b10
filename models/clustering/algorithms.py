"""Partitions of the same points for every k, by each of the trajectories paper's algorithms."""

from collections.abc import Callable

import numpy as np
from kmedoids import fasterpam
from scipy.cluster.hierarchy import cut_tree, linkage
from sklearn.cluster import KMeans
from sklearn.metrics import euclidean_distances, pairwise_distances_argmin

from diatlas.models.analysis import Array
from diatlas.models.clustering.space import Partitions

# Up to here all distances are held at once.
MATRIX_POINTS = 4_000
CLARA_SAMPLES, CLARA_POINTS = 50, 400


def k_means(points: Array, max_k: int, seed: int) -> Partitions:
    return {k: KMeans(k, n_init=5, random_state=seed).fit_predict(points) for k in range(2, max_k + 1)}


def clara(points: Array, max_k: int, seed: int) -> Partitions:
    """Clusters by k-medoids: FasterPAM on everyone or, in a large cohort, on the best of many samples."""
    rng = np.random.default_rng(seed)
    samples = [np.arange(len(points))]
    if len(points) > MATRIX_POINTS:
        samples = [rng.choice(len(points), CLARA_POINTS, replace=False) for _ in range(CLARA_SAMPLES)]
    best: dict[int, tuple[float, Array]] = {}
    for rows in samples:
        distances = euclidean_distances(points[rows])
        for k in range(2, max_k + 1):
            medoids = rows[fasterpam(distances, k, random_state=seed, n_cpu=1).medoids]
            to_medoids = euclidean_distances(points, points[medoids])
            cost = float(to_medoids.min(axis=1).sum())
            if k not in best or cost < best[k][0]:
                best[k] = cost, to_medoids.argmin(axis=1)
    return {k: labels for k, (_, labels) in best.items()}


def tree_rows(count: int, seed: int) -> Array:
    return np.sort(np.random.default_rng(seed).permutation(count)[:MATRIX_POINTS])


def choose_leaf(distances: Array, proposed: Array) -> Array:
    """The leaf that each row of `distances` joins: the one proposed, unless another is four times nearer.

    A tree's borders are ragged, and no rule that goes by centres follows them. This does, near its leaves.
    """
    rows, nearest = np.arange(len(distances)), distances.argmin(axis=1)
    return np.where(4 * distances[rows, nearest] < distances[rows, proposed], nearest, proposed)


def _by_nearest_centre(points: Array, leaves: Array, cut: Array) -> Array:
    clusters = np.unique(cut)
    centres = np.stack([leaves[cut == cluster].mean(axis=0) for cluster in clusters])
    return np.asarray(clusters[pairwise_distances_argmin(points, centres)])


def assign_to_tree(points: Array, leaves: Array, cut: Array) -> Array:
    """Each point's cluster in a cut of Ward's tree: that of the nearest centre, or of a leaf close by."""
    joined = _by_nearest_centre(points, leaves, cut)
    for start in range(0, len(points), CLARA_POINTS):
        block = slice(start, start + CLARA_POINTS)
        distances = euclidean_distances(points[block], leaves)
        proposed = np.where(cut == joined[block, None], distances, np.inf).argmin(axis=1)
        joined[block] = cut[choose_leaf(distances, proposed)]
    return np.asarray(joined)


def hierarchical(points: Array, max_k: int, seed: int) -> Partitions:
    """Clusters by Ward's tree. A large cohort's tree is of a sample, and the rest join the nearest centre."""
    rows = tree_rows(len(points), seed)
    ks = range(2, max_k + 1)
    partitions = {}
    for k, cut in zip(ks, cut_tree(linkage(points[rows], "ward"), ks).T, strict=True):
        partitions[k] = _by_nearest_centre(points, points[rows], cut)
        partitions[k][rows] = cut
    return partitions


ALGORITHMS: dict[str, Callable[[Array, int, int], Partitions]] = {
    "kmeans": k_means,
    "clara": clara,
    "hierarchical": hierarchical,
}
