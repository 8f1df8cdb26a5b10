"""Who gets which class, who has an outcome, and the balance that weighting by both achieves."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from diatlas.models.analysis import Array
from diatlas.models.estimator import Estimator
from diatlas.models.response.basis import Term
from diatlas.models.response.held_out import RARE, HeldOutStarts

_SCALES = {"line": 1.0, "gap": 0.5, "curve": 0.3, "step": 0.1, "product": 0.05, "quadrants": 0.05}
"""Prior standard deviations of the log-odds."""
_LEAST_RECORDED = 0.1


def _scales(terms: Sequence[Term]) -> Array:
    return np.repeat([_SCALES[term.kind] for term in terms], [term.width for term in terms])


def _design(terms: Sequence[Term], columns: Array, *others: Array) -> Array:
    """The columns times their prior scales, then any others. No copy in double precision is ever made."""
    design = np.hstack([columns, *others], dtype=np.float32)
    design[:, : columns.shape[1]] *= _scales(terms)
    return design


def _logistic(design: Array, labels: Array) -> LogisticRegression:
    return LogisticRegression(tol=1e-3, max_iter=1000).fit(design, labels)


class PrescribingModel(Estimator):
    """A multinomial regression of the class that was started."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.terms = terms

    def fit(self, columns: Array, drug: Array) -> Self:
        fitted = _logistic(_design(self.terms, columns), drug)
        first = (int(len(fitted.classes_) == 2), 0)  # of two classes, the first has no coefficients
        self.slopes_ = np.pad(fitted.coef_ * _scales(self.terms), (first, (0, 0)))
        self.levels_ = np.pad(fitted.intercept_.astype(float), first)
        return self

    def predict_proba(self, columns: Array, taken: Array | bool = False) -> Array:
        """The share of people like these who get each class. Nobody starts one that is `taken` already."""
        shares = softmax(columns @ self.slopes_.T + self.levels_ - 50 * np.asarray(taken), axis=1)
        return np.asarray(np.where(taken, 0, shares))


def start_weights(terms: Sequence[Term], columns: Array, drug: Array, chances: Array, known: Array) -> Array:
    """The inverse of each start's chance of getting its class and having a `known` outcome, or else 0."""
    recorded = np.ones(len(drug))
    if not known.all():
        arms = np.eye(chances.shape[1])[drug]
        # Who comes back for a test can depend on HbA1c, the first column, differently in each class.
        design = _design(terms, columns, arms, 0.3 * arms * columns[:, :1])
        recorded = _logistic(design, known).predict_proba(design)[:, 1]
    own = chances[np.arange(len(drug)), drug]
    return np.asarray(known / np.maximum(own, RARE) / np.maximum(recorded, _LEAST_RECORDED))


def balance(values: pd.DataFrame, held: HeldOutStarts, classes: Sequence[str]) -> pd.DataFrame:
    """Each class's starters with an outcome, against everyone who could have had that class.

    The columns are `drug`, `feature`, and the standardised difference in means `before` and `after`
    weighting.
    """
    known, scaled = values.notna().to_numpy(float), (values / values.std()).fillna(0).to_numpy()

    def means(weights: Array) -> Array:
        total = weights @ known
        return np.asarray(weights @ scaled / np.where(total > 0, total, np.nan))

    parts = []
    for at, name in enumerate(classes):
        offered, weights = held.offered[:, at], held.weight * (held.drug == at)
        gaps = {
            "before": means(weights > 0) - means(offered),
            "after": means(weights * offered) - means(offered),
        }
        parts.append(pd.DataFrame({"drug": name, "feature": values.columns, **gaps}))
    return pd.concat(parts, ignore_index=True)
