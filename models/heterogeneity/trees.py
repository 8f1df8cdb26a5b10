"""Ward's tree of one visit, its cuts, and the places in it of patients who were not sampled."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
from kmedoids import fasterpam
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import squareform

from diatlas.models.analysis import Array
from diatlas.models.clustering.algorithms import choose_leaf
from diatlas.models.clustering.space import Partitions
from diatlas.models.clustering.validation import overlaps
from diatlas.models.gower import Gower
from diatlas.models.heterogeneity.settings import Method
from diatlas.models.heterogeneity.ward import ward_tree

_BLOCK = 400


def build_tree(distances: Array, method: str) -> Array:
    """SciPy's linkage from condensed distances. `ward` takes their roots, which are Euclidean."""
    if method in ("ward", "ward_d2"):
        return ward_tree(distances if method == "ward" else distances**2)
    return np.asarray(linkage(distances, method))


def cut(tree: Array, ks: Collection[int]) -> Partitions:
    """Cuts a tree into k clusters, numbered from the left. SciPy's `cut_tree` takes quadratic time."""
    position = np.argsort(leaves_list(tree))
    splits = [split for _, split, _ in islice(_merges_from_the_top(tree), max(ks) - 1)]
    return {k: np.searchsorted(np.sort(splits[: k - 1]), position, "right") for k in ks}


def branches(tree: Array) -> pd.DataFrame:
    """Lists the merges, lowest first. Each joins the leaves from `start` to `split` with those to `end`."""
    merges = list(_merges_from_the_top(tree))[::-1]
    return pd.DataFrame(merges, columns=["start", "split", "end"]).assign(height=tree[:, 2])


def _merges_from_the_top(tree: Array) -> Iterator[tuple[int, int, int]]:
    leaves = len(tree) + 1
    starts = {2 * leaves - 2: 0}
    for node in range(2 * leaves - 2, leaves - 1, -1):
        left, right, _, size = map(int, tree[node - leaves])
        starts[left] = starts[node]
        starts[right] = starts[node] + (int(tree[left - leaves, 3]) if left >= leaves else 1)
        yield starts[left], starts[right], starts[node] + size


def medoids(distances: Array, ks: Iterable[int]) -> dict[int, Array]:
    square = squareform(distances.astype(np.float32))
    return {k: fasterpam(square, k, random_state=0, n_cpu=1).medoids.astype(int) for k in ks}


def partition(gower: Gower, rows: Array, method: str, ks: Collection[int]) -> Partitions:
    distances = gower.condensed(rows)
    if method == "pam":
        return {k: _nearest(gower, rows, rows[centres]) for k, centres in medoids(distances, ks).items()}
    return cut(build_tree(distances, method), ks)


def _nearest(gower: Gower, rows: Array, centres: Array) -> Array:
    return np.asarray(gower.distances(centres, rows).argmin(axis=0))


@dataclass(frozen=True)
class VisitClustering:
    branches: pd.DataFrame
    position: Array
    """Each patient's leaf, counted from the left."""
    labels: Partitions


def cluster_visit(gower: Gower, rows: Array, sampled: int, method: Method, ks: range) -> VisitClustering:
    """Clusters one visit by a tree of its first `sampled` rows. With PAM, that only orders the heatmap."""
    sample = rows[:sampled]
    distances = gower.condensed(sample)
    tree = _order_branches(build_tree(distances, "ward" if method == "pam" else method), sample)
    order = leaves_list(tree)
    cuts = {k: labels[order] for k, labels in cut(tree, ks).items()}
    position = np.r_[np.argsort(order), _place(gower, rows[sampled:], sample[order], cuts[ks[-1]], method)]
    if method == "pam":
        labels = {k: _nearest(gower, rows, sample[centres]) for k, centres in medoids(distances, ks).items()}
    else:
        labels = {k: found[position] for k, found in cuts.items()}
    return VisitClustering(branches(tree), position, labels)


def _order_branches(tree: Array, rows: Array) -> Array:
    """Puts each branch's lower values on the left, so that the visits' trees look alike.

    The earlier a variable, the more it counts.
    """
    scores = np.nan_to_num(rows, nan=0.5) @ 0.5 ** np.arange(rows.shape[1])
    sums, sizes = scores.tolist(), [1] * len(rows)
    for merge, (left, right) in enumerate(tree[:, :2].astype(int).tolist()):
        if sums[left] / sizes[left] > sums[right] / sizes[right]:
            tree[merge, :2] = right, left
        sums.append(sums[left] + sums[right])
        sizes.append(sizes[left] + sizes[right])
    return tree


def place_among(
    gower: Gower, rows: Array, leaves: Array, labels: Array, finest: Array, method: Method
) -> Array:
    """Assigns new rows to clusters as the fit did for those outside its tree. `leaves` run from the left."""
    if method != "pam":
        runs = np.cumsum(np.diff(finest, prepend=finest[0]) != 0)
        return np.asarray(labels[_place(gower, rows, leaves, runs, method)])
    clusters = np.unique(labels)
    members = [leaves[labels == cluster] for cluster in clusters]
    centres = [own[gower.distances(own, own).sum(axis=1).argmin()] for own in members]
    return np.asarray(clusters[_nearest(gower, rows, np.array(centres))])


def _place(gower: Gower, rows: Array, leaves: Array, finest: Array, method: Method) -> Array:
    """The leaf that each row joins: its nearest in the nearest of the finest clusters.

    A leaf elsewhere is taken instead if it is far nearer.
    """
    placed = np.empty(len(rows), int)
    starts, sizes = np.flatnonzero(np.diff(finest, prepend=-1)), np.bincount(finest)
    power = 2 if method == "ward_d2" else 1
    # The squared distance to a centre is the mean to its members, less half the mean among them.
    spreads = [
        (gower.condensed(members) ** power).sum() / len(members) ** 2
        for members in np.split(leaves, starts[1:])
    ]
    for first in range(0, len(rows), _BLOCK):
        distances = gower.distances(rows[first : first + _BLOCK], leaves)
        distances **= power
        cluster = (np.add.reduceat(distances, starts, axis=1) / sizes - spreads).argmin(axis=1)
        for each, (start, size) in enumerate(zip(starts, sizes, strict=True)):
            joining = np.flatnonzero(cluster == each)
            placed[first + joining] = start + distances[joining, start : start + size].argmin(axis=1)
        block = slice(first, first + _BLOCK)
        placed[block] = _choose_comparable_leaf(
            distances, placed[block], np.isnan(rows[block]), np.isnan(leaves)
        )
    return placed


def _choose_comparable_leaf(distances: Array, proposed: Array, gaps: Array, leaf_gaps: Array) -> Array:
    """Applies `choose_leaf` among leaves with the same missing values. Others can be near by chance."""
    own = distances[np.arange(len(proposed)), proposed]
    near = np.flatnonzero(4 * distances.min(axis=1) <= own)
    signs, leaf_signs = (np.where(each, 1.0, -1.0) for each in (gaps[near], leaf_gaps))
    alike = np.where(signs @ leaf_signs.T == gaps.shape[1], distances[near], np.inf)
    alike[np.arange(len(near)), proposed[near]] = own[near] + 1e-9
    joined = proposed.copy()
    joined[near] = choose_leaf(alike, proposed[near])
    return joined


def match_labels(labels: Array) -> Array:
    """Renumbers `[visit, patient]`: by size at the first visit, and then so that as many as possible keep the
    label that they last had. -1 is a patient who was not seen."""
    matched, last = labels.copy(), np.full(labels.shape[1], -1)
    for visit, own in enumerate(labels):
        seen, width = own >= 0, int(max(own.max(), last.max())) + 1
        own = np.argsort(np.argsort(-np.bincount(own[seen]), kind="stable"))[own]
        both = seen & (last >= 0)
        shared = overlaps(own[both], last[both], width) if both.any() else np.eye(width)
        # Where overlap leaves a choice, the larger cluster takes the earlier label.
        tie_break = np.outer(np.arange(width, 0, -1), np.arange(width, 0, -1)) / (2 * width**3)
        count = own[seen].max() + 1
        renamed = linear_sum_assignment((shared + tie_break)[:count], maximize=True)[1]
        matched[visit, seen] = last[seen] = renamed[own[seen]]
    return matched
