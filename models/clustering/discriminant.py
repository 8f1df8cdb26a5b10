"""Linear discriminants between clusters, for placing a patient and saying how sure that is."""

from typing import Self

import numpy as np
from scipy.special import softmax

from models.analysis import Array
from models.clustering.likelihood import Likelihood
from models.clustering.space import Space, one_hot
from models.estimator import Estimator


class Discriminant(Estimator):
    """The mixture's model, fitted to known labels. Its log odds are linear in a point."""

    def __init__(self, k: int = 2) -> None:
        self.k = k

    def fit(self, space: Space, labels: Array) -> Self:
        likelihood = Likelihood(space)
        weights, offsets, _ = likelihood.maximise(one_hot(labels[None], self.k))
        whitened, states = np.split(weights[0].T, [likelihood.dimensions])
        coordinates = likelihood.whitening @ whitened
        self.weights_ = np.concatenate([coordinates, states])
        self.offsets_ = offsets[0] - likelihood.centre @ coordinates
        return self

    def decision_function(self, space: Space) -> Array:
        return np.asarray(space.joined() @ self.weights_ + self.offsets_)

    def predict_proba(self, space: Space) -> Array:
        return np.asarray(softmax(self.decision_function(space), axis=1))
