"""How good held-out probabilities are, with 95% intervals."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import expit, logit

from diatlas.models.analysis import Array
from diatlas.models.insulin.learners import plain_logistic
from diatlas.models.insulin.result import ALONE
from diatlas.models.intervals import Z95
from diatlas.models.logistic import log_odds

MEASURES = ("auc", "sensitivity", "specificity", "ppv", "npv", "brier")
_AT_ONCE = 25  # resamples


def performance(
    probabilities: pd.DataFrame, responded: Array, resamples: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Measures each model, with bootstrap intervals: `model`, `measure`, `value`, `low` and `high`.

    Every model meets the same resamples, so the differences in AUC, `gain_over_hba1c_linear` and
    `gain_over_hba1c_spline`, are paired.

    A response is predicted where its probability is at least the share who responded.
    """
    scorers = [_Scorer(column.to_numpy(), responded) for _, column in probabilities.items()]
    size = len(responded)
    parts = [np.array([scorer.score(np.ones((size, 1))) for scorer in scorers])]
    for first in range(0, resamples, _AT_ONCE):
        draws = rng.integers(size, size=(min(_AT_ONCE, resamples - first), size))
        weights = np.array([np.bincount(each, minlength=size) for each in draws], float).T.copy()
        parts.append(np.array([scorer.score(weights) for scorer in scorers]))
    scores = np.concatenate(parts, axis=2)
    aucs, rows = dict(zip(probabilities, scores[:, 0], strict=True)), []
    for at, model in enumerate(probabilities):
        measures = dict(zip(MEASURES, scores[at], strict=True))
        measures |= {f"gain_over_{name}": aucs[model] - aucs[name] for name in ALONE if model not in ALONE}
        for measure, values in measures.items():
            low, high = pd.Series(values[1:]).quantile([0.025, 0.975])
            rows.append((model, measure, values[0], low, high))
        rows.append(
            (model, "calibration_slope", *calibration_slope(probabilities[model].to_numpy(), responded))
        )
    return pd.DataFrame(rows, columns=["model", "measure", "value", "low", "high"])


def calibration_slope(probability: Array, responded: Array) -> tuple[float, float, float]:
    """The calibration slope and its Wald interval. Under 1, the predictions are too extreme."""
    odds = logit(probability.clip(1e-9, 1 - 1e-9))[:, None]
    line = plain_logistic(odds, responded)
    fitted = expit(log_odds(line, odds))
    weights = fitted * (1 - fitted)
    information = weights @ (odds[:, 0] - np.average(odds[:, 0], weights=weights)) ** 2
    margin = Z95 / np.sqrt(information) if information > 1e-12 else np.nan
    return line[1], line[1] - margin, line[1] + margin


class _Scorer:
    """Computes `MEASURES` for resamples given as weights, `[patient, resample]`. It sorts only once."""

    def __init__(self, probability: Array, responded: Array) -> None:
        self._levels, rank = np.unique(probability, return_inverse=True)
        cells = rank + len(self._levels) * responded, np.arange(len(rank))
        self._cells = csr_array((np.ones(len(rank)), cells), (2 * len(self._levels), len(rank)))
        self._first = np.searchsorted(self._levels, responded.mean())

    def score(self, weights: Array) -> Array:
        poor, good = np.split(self._cells @ weights, 2)
        positives, negatives = good.sum(axis=0), poor.sum(axis=0)
        found, cleared = good[self._first :].sum(axis=0), poor[: self._first].sum(axis=0)
        called, everyone = found + negatives - cleared, positives + negatives
        pairs = (good * (poor.cumsum(axis=0) - poor / 2)).sum(axis=0)
        errors = (1 - self._levels) ** 2 @ good + self._levels**2 @ poor
        totals = [positives * negatives, positives, negatives, called, everyone - called, everyone]
        with np.errstate(invalid="ignore"):
            return np.asarray(np.array([pairs, found, cleared, found, cleared, errors]) / totals)
