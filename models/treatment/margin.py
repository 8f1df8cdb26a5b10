"""Large-margin nearest neighbours (Weinberger and Saul 2009), with one weight per feature.

The squared distance is the weighted sum of squared differences, so the loss is convex in the weights. Each
point is pulled towards its target neighbours, the nearest with its own outcome, and pushes away impostors:
points with the other outcome that come within a margin of those.
"""

from typing import Self

import numpy as np
from scipy.optimize import minimize

from diatlas.models.analysis import Array
from diatlas.models.estimator import Estimator
from diatlas.models.logistic import logistic_path
from diatlas.models.treatment.nearest import nearest

IMPOSTORS = 24
"""How many of its nearest points with the other outcome each point pushes away."""
_PUSH = 0.5
_SPARE = 12
"""How many further neighbours are found, to replace a patient's own decisions."""


class LargeMargin(Estimator):
    def __init__(self, neighbours: int = 3, rounds: int = 2) -> None:
        self.neighbours, self.rounds = neighbours, rounds

    def fit(self, x: Array, y: Array, patients: Array) -> Self:
        """Learns weights for standardised `x` and 0-or-1 `y`. A patient's own decisions are no neighbours."""
        # Euclidean neighbours would hold the weights near equal, so a regression gives the start.
        slopes = np.abs(logistic_path(x, y, np.array([1 / len(y)]), 0)[0, 1:])
        weights = (slopes + 1e-9) / (slopes.max() + 1e-9)
        for _ in range(self.rounds):
            near, far = (
                _squares(x, y, patients, weights, count, same=same)
                for count, same in ((self.neighbours, True), (IMPOSTORS, False))
            )
            fitted = minimize(
                margin_loss,
                np.ones(len(weights)),
                (near, far),
                "L-BFGS-B",
                jac=True,
                bounds=[(0, None)] * len(weights),
                options={"ftol": 1e-4},
            )
            weights = weights * fitted.x
        self.weights_ = weights
        return self

    def transform(self, x: Array) -> Array:
        return np.asarray(x * np.sqrt(self.weights_))


def margin_loss(weights: Array, near: Array, far: Array) -> tuple[float, Array]:
    """The loss and its gradient. `near` and `far` are squared differences, `[neighbour, point, feature]`."""
    flat = [each.reshape(-1, len(weights)) for each in (near, far)]
    targets, impostors = ((each @ weights.astype(near.dtype)).reshape(-1, near.shape[1]) for each in flat)
    violated = impostors < 1 + targets[:, None]
    pulls = (1 - _PUSH) + _PUSH * violated.sum(axis=1, dtype=near.dtype)
    pushes = _PUSH * violated.sum(axis=0, dtype=near.dtype)
    gradient = (pulls.ravel() @ flat[0]).astype(float) - pushes.ravel() @ flat[1]
    return (gradient @ weights + pushes.sum(dtype=float)) / targets.size, gradient / targets.size


def _squares(x: Array, y: Array, patients: Array, weights: Array, count: int, *, same: bool) -> Array:
    """Each point's weighted squared differences from its nearest with the same, or the other, outcome."""
    points = (x * np.sqrt(weights)).astype(np.float32)
    chosen = np.empty((len(x), count), int)
    for outcome in (0, 1):
        queries, among = np.flatnonzero(y == outcome), np.flatnonzero((y == outcome) == same)
        found = among[nearest(points[among], points[queries], min(count + _SPARE, len(among)))[1]]
        others_first = np.argsort(patients[found] == patients[queries, None], axis=1, kind="stable")
        chosen[queries] = np.take_along_axis(found, others_first[:, :count], axis=1)
    return np.asarray(np.square(points[chosen.T] - points))
