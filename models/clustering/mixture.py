"""Gaussian mixtures with one shared covariance, for every k at once.

A shared covariance discounts whatever varies within clusters, such as each patient's own level. `floor` is
added to its diagonal, so that a lone yes-or-no flag, which has no spread once split, does not earn a cluster.

Points are whitened by their total covariance, which makes the shared one the identity less a matrix of rank k.
A step of EM is then two thin matrix products, and many starts take it together.
"""

import numpy as np
from scipy.special import softmax

from models.analysis import Array

SCOUTING_STEPS, MOST_STEPS, TOLERANCE = 12, 100, 2e-5
SEARCH_POINTS = 2_500


def one_hot(labels: Array, k: int) -> Array:
    """`[..., point]` to `[..., cluster, point]`."""
    return np.asarray(labels[..., None, :] == np.arange(k)[:, None], np.float32)


def _means(points: Array, members: Array) -> tuple[Array, Array]:
    starts, k, count = members.shape
    sizes = members.sum(axis=2) + 1e-6
    return sizes / count, (members.reshape(-1, count) @ points).reshape(starts, k, -1) / sizes[:, :, None]


def _scores(points: Array, weights: Array, offsets: Array) -> Array:
    scores = (weights.reshape(-1, weights.shape[2]).astype(np.float32) @ points.T).reshape(*offsets.shape, -1)
    scores += offsets[:, :, None].astype(np.float32)
    return np.asarray(scores)


class Whitened:
    def __init__(self, points: Array, floor: float) -> None:
        self.centre = points.mean(axis=0)
        self.centred = (points - self.centre).astype(np.float32)
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(self.centred.T, bias=True)))
        self.whitening = axes / np.sqrt(np.maximum(variances, 0) + max(floor, 1e-4 * variances[-1], 1e-12))
        self.points = self.centred @ self.whitening.astype(np.float32)

    def discriminants(self, members: Array) -> tuple[Array, Array, Array]:
        """The M step: weights and offsets of each cluster's log odds, and the covariance's cost in likelihood."""
        shares, means = (part.astype(float) for part in _means(self.points, members))
        k = shares.shape[1]
        inverse = np.linalg.inv(np.eye(k) - means @ means.transpose(0, 2, 1) * shares[:, None, :])
        weights = inverse @ means
        offsets = np.log(shares) - (weights * means).sum(axis=2) / 2
        return weights, offsets, (np.trace(inverse, axis1=1, axis2=2) - k - np.linalg.slogdet(inverse)[1]) / 2

    def climb(self, members: Array, steps: int) -> tuple[Array, Array]:
        """EM from `members[start, cluster, point]`. Also returns each start's gain in mean log likelihood."""
        gains = np.full(len(members), -np.inf)
        for _ in range(steps):
            weights, offsets, cost = self.discriminants(members)
            members = _scores(self.points, weights, offsets)
            top = members.max(axis=1, keepdims=True)
            members -= top
            np.exp(np.maximum(members, -30, out=members), out=members)
            total = members.sum(axis=1, keepdims=True)
            members /= total
            before, gains = gains, (np.log(total) + top).mean(axis=(1, 2), dtype=float) - cost
            if (gains - before).max() < TOLERANCE:
                break
        return members, gains

    def best(self, members: Array) -> tuple[Array, float]:
        members, gains = self.climb(members, SCOUTING_STEPS)
        members, gains = self.climb(members[np.argsort(-gains)[:3]], SCOUTING_STEPS)
        members, gains = self.climb(members[[gains.argmax()]], MOST_STEPS)
        return members[0], float(gains[0])

    def k_means(self, k: int, starts: int, rng: np.random.Generator) -> Array:
        """Rough partitions of the points as they are, whose scale says what matters."""
        centres = self.centred[rng.integers(len(self.centred), size=(starts, k))]
        for _ in range(6):
            scores = _scores(self.centred, centres, -(centres**2).sum(axis=2) / 2)
            members = (scores == scores.max(axis=1, keepdims=True)).astype(np.float32)
            centres = _means(self.centred, members)[1]
        return np.asarray(members / members.sum(axis=1, keepdims=True))

    def splits(self, members: Array) -> Array:
        """Starts with one more cluster: each one cut across its widest axis, and across its most lopsided."""
        starts = []
        for cluster, (weight, mean) in enumerate(
            zip(members, _means(self.points, members[None])[1][0], strict=True)
        ):
            own = self.points - mean
            widest = np.linalg.eigh((own.T * weight) @ own)[1][:, -1]
            lopsided = (weight * (own**2).sum(axis=1)) @ own
            for axis in (widest, lopsided):
                side = own @ axis > 0
                starts.append(np.vstack([np.delete(members, cluster, axis=0), weight * side, weight * ~side]))
        return np.stack(starts)

    def removals(self, members: Array) -> Array:
        """Starts with one cluster fewer."""
        weights, offsets, _ = self.discriminants(members[None])
        scores = _scores(self.points, weights, offsets)[0]
        return np.stack(
            [softmax(np.delete(scores, cluster, axis=0), axis=0) for cluster in range(len(scores))]
        )


def mixture_path(points: Array, max_k: int, floor: float, seed: int, starts: int = 4) -> dict[int, Array]:
    """`members[cluster, point]` for k from 2 to `max_k`: up by splitting, then down by removing."""
    rng = np.random.default_rng(seed)
    sample = Whitened(points[rng.permutation(len(points))[:SEARCH_POINTS]], floor)
    found = {1: (np.ones((1, len(sample.points)), np.float32), 0.0)}
    for k in range(2, max_k + 1):
        found[k] = sample.best(
            np.concatenate([sample.splits(found[k - 1][0]), sample.k_means(k, starts, rng)])
        )
    for k in range(max_k - 1, 1, -1):
        found[k] = max(found[k], sample.best(sample.removals(found[k + 1][0])), key=lambda fit: fit[1])
    everyone = Whitened(points, floor)
    placed = ((points - sample.centre) @ sample.whitening).astype(np.float32)
    path = {}
    for k in range(2, max_k + 1):
        weights, offsets, _ = sample.discriminants(found[k][0][None])
        path[k] = everyone.climb(softmax(_scores(placed, weights, offsets), axis=1), 30)[0][0]
    return path
