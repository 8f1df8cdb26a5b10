"""Measures whether the density of patients dips between clusters, or they only slice one population.

Two clusters' patients are projected on the line that best tells them apart, with the centres at 0 and 1. The
gap is the deepest dip in their density along that line: 1 where nobody lies between them, and 0 where there
is no dip. Slicing one population leaves no dip, however skewed it is.
"""

from collections.abc import Iterable, Mapping

import numpy as np

from diatlas.models.analysis import Array
from diatlas.models.clustering.likelihood import MixtureLikelihood, means, scores
from diatlas.models.clustering.space import Space, one_hot

FOLDS = 4
BINS = np.linspace(-0.5, 1.5, 81)
SMOOTHING = np.exp(-0.5 * ((BINS[:, None] - np.linspace(-0.1, 1.1, 25)) / 0.12) ** 2)
# Added to every count, so that a handful of patients cannot make a gap.
PSEUDOCOUNT = 5
SLICE_VARIANCE = 1 / 12
"""The variance along the line, within even slices of one population."""
PRIOR_PATIENTS = 10  # with that variance, added to every cluster, so that a handful cannot look tight
FEWEST_JUDGED = 8
# Of a cluster's size. Nothing can show a gap to so few, so they would veto every cluster's separation.
OUTLYING_SHARE = 0.1


def _counts(fitted: MixtureLikelihood, labels: Array, ks: Array, held_out: Array) -> Array:
    """Histograms of held-out patients along the line between two centres, as `[k, own, other, bin]`.

    `labels` has a row for each of `ks`. All are fitted at once, with empty clusters up to the greatest.
    """
    most, cuts = ks.max(), np.arange(len(ks))[:, None]
    members = one_hot(labels, most)
    weights, offsets, _ = fitted.maximise(members)
    odds = scores(held_out, weights, offsets).transpose(0, 2, 1)
    centres = means(fitted.points, members)[1] @ weights.transpose(0, 2, 1) + offsets[:, None]
    own = np.where(np.arange(most) < ks[:, None, None], odds, -np.inf).argmax(axis=2)
    from_centre = (centres - np.einsum("kcc->kc", centres)[:, :, None]).astype(np.float32)
    span = np.maximum(-from_centre.transpose(0, 2, 1) - from_centre, 1e-9)
    place = (odds - np.take_along_axis(odds, own[:, :, None], 2) - from_centre[cuts, own]) / span[cuts, own]
    slot = np.rint(np.clip((place - BINS[0]) / (BINS[1] - BINS[0]), 0, len(BINS) - 1)).astype(int)
    cell = ((cuts * most + own)[:, :, None] * most + np.arange(most)) * len(BINS) + slot
    return np.bincount(cell.ravel(), minlength=len(ks) * most**2 * len(BINS)).reshape(len(ks), most, most, -1)


def _held_out_counts(space: Space, partitions: Mapping[int, Array]) -> dict[int, Array]:
    ks, labels, counts = np.array(list(partitions)), np.array(list(partitions.values())), []
    for fold in range(FOLDS):
        held_out = np.arange(len(space)) % FOLDS == fold
        fitted = MixtureLikelihood(space[~held_out])
        counts.append(_counts(fitted, labels[:, ~held_out], ks, fitted.place(space[held_out])))
    return {k: each[:k, :k] for k, each in zip(partitions, np.sum(counts, axis=0), strict=True)}


def _dips(counts: Array) -> Array:
    """The gap between each pair of clusters. That of a cluster with itself is 1."""
    density = (counts + counts.transpose(1, 0, 2)[:, :, ::-1]) @ SMOOTHING + PSEUDOCOUNT
    peak_before = np.maximum.accumulate(density, axis=2)
    dips = (1 - density / np.minimum(peak_before, peak_before.transpose(1, 0, 2)[:, :, ::-1])).max(axis=2)
    np.fill_diagonal(dips, 1)
    return np.asarray(np.maximum(dips, 0))


def _distances(counts: Array) -> Array:
    """The distance between each pair of centres in standard deviations, over that between even slices."""
    variance = (counts @ BINS**2 + PRIOR_PATIENTS * SLICE_VARIANCE) / (counts.sum(axis=2) + PRIOR_PATIENTS)
    return np.asarray(np.sqrt(2 * SLICE_VARIANCE / (variance + variance.T)))


def separations(copies: Iterable[Space], partitions: Mapping[int, Array]) -> dict[int, Array]:
    """Each cluster's separation from its nearest neighbour, by k: the gap, times their distance cubed.

    Among a few dozen patients chance makes deep gaps, but only between clusters as close as slices are.
    Each copy of the patients is dealt into other folds. A cluster of a handful has NaN.
    """
    dealt = []
    for copy, space in enumerate(copies):
        rows = np.random.default_rng(copy).permutation(len(space))
        dealt.append(_held_out_counts(space[rows], {k: labels[rows] for k, labels in partitions.items()}))
    found = {}
    for k, labels in partitions.items():
        counts = np.mean([each[k] for each in dealt], axis=0)
        sizes = np.bincount(labels, minlength=k)
        outliers = (sizes < FEWEST_JUDGED) & (sizes < OUTLYING_SHARE * sizes[:, None])
        ignored = outliers | np.eye(k, dtype=bool) | (sizes < FEWEST_JUDGED)[:, None]
        found[k] = np.fmin.reduce(np.where(ignored, np.nan, _dips(counts) * _distances(counts) ** 3), axis=1)
    return found


def best_separation(found: Mapping[int, Array]) -> float:
    """The greatest of any cluster at any k."""
    return float(np.nanmax(np.concatenate(list(found.values())), initial=0))
