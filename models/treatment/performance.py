"""Measures how well a metric's nearest training decisions predict the outcomes of other patients."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from diatlas.models.analysis import Array
from diatlas.models.parallel import in_parallel
from diatlas.models.treatment.margin import LargeMargin
from diatlas.models.treatment.nearest import nearest

NEIGHBOUR_GRID, VOTER_GRID = range(2, 8), range(3, 31)


class DecisionSample(NamedTuple):
    x: Array
    y: Array
    patients: Array

    def rows(self, which: Array) -> "DecisionSample":
        return DecisionSample(self.x[which], self.y[which], self.patients[which])


def f1(actual: Array, predicted: Array) -> float:
    return float(2 * (actual & predicted).sum() / max(actual.sum() + predicted.sum(), 1))


def votes(training: DecisionSample, x: Array, weights: Array, most: int) -> Array:
    """The nearest neighbours' probability of control, as `[equal or by distance, row, voters - 1]`."""
    scale = np.sqrt(weights[weights > 0], dtype=float)
    distances, rows = nearest(training.x[:, weights > 0] * scale, x[:, weights > 0] * scale, most)
    vote_weights = np.array([np.ones_like(distances), 1 / np.maximum(distances, 1e-9)])
    return np.asarray((vote_weights * training.y[rows]).cumsum(axis=2) / vote_weights.cumsum(axis=2))


def assess(
    training: DecisionSample,
    held: DecisionSample,
    metrics: Mapping[str, Array],
    voters: int,
    by_distance: bool,
) -> pd.DataFrame:
    """Scores each set of weights on held-out decisions, beside a constant prediction, `prevalence`."""
    chances = {
        name: votes(training, held.x, weights, voters)[int(by_distance), :, -1]
        for name, weights in metrics.items()
    }
    controlled = held.y == 1
    rows = [
        {
            "model": name,
            "decisions": len(chance),
            "auc": roc_auc_score(controlled, chance) if 0 < controlled.mean() < 1 else np.nan,
            "brier": np.mean((chance - controlled) ** 2),
            "f1_controlled": f1(controlled, chance > 0.5),
            "f1_uncontrolled": f1(~controlled, chance <= 0.5),
        }
        for name, chance in (chances | {"prevalence": np.full(len(held.y), training.y.mean())}).items()
    ]
    # The F1 to beat is that of always giving the one answer.
    rows[-1] |= {
        "f1_controlled": f1(controlled, held.y >= 0),
        "f1_uncontrolled": f1(~controlled, held.y >= 0),
    }
    return pd.DataFrame(rows)


def search_votes(sample: DecisionSample, folds: Array) -> tuple[int, int, bool]:
    """Chooses the target neighbours, voters and distance weighting from the paper's grids, by held-out F1."""

    def scores(neighbours: int) -> Array:
        chances = np.empty((2, len(folds), VOTER_GRID[-1]))
        for held in (folds == fold for fold in np.unique(folds)):
            training = sample.rows(~held)
            weights = LargeMargin(neighbours).fit(*training).weights_
            chances[:, held] = votes(training, sample.x[held], weights, VOTER_GRID[-1])
        return np.array([[f1(sample.y == 1, each[:, n - 1] > 0.5) for n in VOTER_GRID] for each in chances])

    grid = np.array(list(in_parallel(scores, NEIGHBOUR_GRID)))
    neighbours, by_distance, voters = np.unravel_index(grid.argmax(), grid.shape)
    return NEIGHBOUR_GRID[neighbours], VOTER_GRID[voters], bool(by_distance)
