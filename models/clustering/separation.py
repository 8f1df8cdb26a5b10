"""Whether there is a gap between clusters, or only a border drawn through a crowd.

Two clusters' patients are placed on the line that best tells them apart, with the centres at 0 and 1. The gap
is how much thinner the crowd gets between the centres than at the thinner centre: 1 where nobody stands
between them, 0 or less where there is no dip. Slicing one cloud leaves no dip, however skewed it is.
"""

import numpy as np

from models.analysis import Array
from models.clustering.discriminant import Discriminant

FOLDS = 4
BINS = np.linspace(-0.5, 1.5, 81)
PLACES = np.array([0, 1, *np.linspace(0.3, 0.7, 5)])
SMOOTHING = np.exp(-0.5 * ((BINS[:, None] - PLACES) / 0.12) ** 2)
# Added to every count, so that a handful of patients cannot make a gap.
DOUBT = 5


def gaps(points: Array, labels: Array, k: int, floor: float) -> Array:
    """Each cluster's gap to its least separated neighbour. Patients are placed by lines fitted without them."""
    counts = np.zeros(k * k * len(BINS))
    fold = np.arange(len(points)) % FOLDS
    for held_out in (fold == number for number in range(FOLDS)):
        model = Discriminant(k, floor).fit(points[~held_out], labels[~held_out])
        scores, centres = model.decision_function(points[held_out]), model.decision_function(model.centres_)
        own = scores.argmax(axis=1)
        at_own = centres - np.diag(centres)[:, None]
        span = np.maximum(-at_own.T - at_own, 1e-9)
        place = (scores - scores.max(axis=1, keepdims=True) - at_own[own]) / span[own]
        slot = np.rint(np.clip((place - BINS[0]) / (BINS[1] - BINS[0]), 0, len(BINS) - 1)).astype(int)
        counts += np.bincount(
            ((own[:, None] * k + np.arange(k)) * len(BINS) + slot).ravel(), minlength=len(counts)
        )
    towards = counts.reshape(k, k, -1)
    crowd = (towards + towards.transpose(1, 0, 2)[:, :, ::-1]) @ SMOOTHING + DOUBT
    gap = 1 - crowd[:, :, 2:].min(axis=2) / crowd[:, :, :2].min(axis=2)
    np.fill_diagonal(gap, 1)
    return np.asarray(np.maximum(gap.min(axis=1), -1))
