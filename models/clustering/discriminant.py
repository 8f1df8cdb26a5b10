"""Linear discriminants between clusters, for placing a patient and saying how sure that is."""

from typing import Self

import numpy as np
from scipy.special import softmax

from models.analysis import Array
from models.clustering.mixture import one_hot
from models.estimator import Estimator


class Discriminant(Estimator):
    """Gaussian clusters with one covariance, plus `floor` on its diagonal."""

    def __init__(self, k: int = 2, floor: float = 1.0) -> None:
        self.k = k
        self.floor = floor

    def fit(self, points: Array, labels: Array) -> Self:
        members = one_hot(labels, self.k)
        self.sizes_ = members.sum(axis=1, dtype=float) + 1e-6
        self.centres_ = members @ points / self.sizes_[:, None]
        within = (points.T @ points - self.centres_.T * self.sizes_ @ self.centres_) / len(points)
        self.weights_ = np.linalg.solve(within + self.floor * np.eye(len(within)), self.centres_.T)
        self.offsets_ = np.log(self.sizes_) - (self.centres_ * self.weights_.T).sum(axis=1) / 2
        return self

    def decision_function(self, points: Array) -> Array:
        return np.asarray(points @ self.weights_ + self.offsets_)

    def predict_proba(self, points: Array) -> Array:
        return np.asarray(softmax(self.decision_function(points), axis=1))

    def predict(self, points: Array) -> Array:
        return np.asarray(self.decision_function(points).argmax(axis=1))
