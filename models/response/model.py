"""The Bayesian regression of one outcome on the features and the class.

Every class shares a flexible function of the features, and has a level of its own. In a personal model, each
class may also depart from that function in a few terms.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from diatlas.models.analysis import Array
from diatlas.models.estimator import Estimator
from diatlas.models.response.basis import Term
from diatlas.models.response.sampler import sample_sparse

_SHARED_SCALES = {"line": 0.5, "gap": 0.3, "curve": 0.2, "step": 0.05, "product": 0.05, "quadrants": 0.03}
"""Prior standard deviations, in those of the noise. Wide ones keep confounding out of the classes' terms."""
_LEVEL_SCALE = 10.0
_VARIANCE_RATIO = 4.0
"""No start is taken to be this many times noisier, or quieter, than the average."""
_BLOCK = 1024  # rows, which then stay in the processor's cache


def cross_products(*tables: Array, weight: Array | None = None) -> Array:
    """The weighted X'X of tables side by side, in double precision."""
    roots = np.sqrt(np.ones(len(tables[0])) if weight is None else weight)[:, None]
    total = np.zeros((width := sum(each.shape[1] for each in tables), width))
    for first in range(0, len(roots), _BLOCK):
        rows = np.hstack([each[first : first + _BLOCK] for each in tables], dtype=float)
        rows *= roots[first : first + _BLOCK]
        total += rows.T @ rows
    return total


class OutcomeModel(Estimator):
    """Holds draws from the posterior. A class is a position, and the first column is the baseline HbA1c."""

    def __init__(
        self, terms: Sequence[Term], classes: int, *, personal: bool = True, draws: int = 200, seed: int = 0
    ) -> None:
        self.terms, self.classes, self.personal, self.draws, self.seed = terms, classes, personal, draws, seed

    def fit(self, columns: Array, drug: Array, outcome: Array, products: Array | None = None) -> Self:
        """`products` are the columns' `cross_products`, if the caller can get them more cheaply."""
        rng, centre = np.random.default_rng(self.seed), outcome.mean()
        arms = [(columns[drug == at], outcome[drug == at] - centre) for at in range(self.classes)]
        scales = np.repeat(
            [_SHARED_SCALES[term.kind] for term in self.terms], [term.width for term in self.terms]
        )
        precision = np.diag(np.r_[scales, np.full(self.classes, _LEVEL_SCALE)] ** -2.0)
        products = cross_products(columns) if products is None else products
        noise, weights = self._noise(arms, products, precision)
        sums = self._sums([(x, y / noise) for x, y in arms], weights)
        factor, moments = cho_factor(sums[:, :-1, :-1].sum(axis=0) + precision), sums[:, :-1, -1].sum(axis=0)
        pulls = np.tile(moments, (self.draws, 1))
        own = np.zeros((self.draws, 0))
        if self.personal:
            own, crossed = self._departures(sums, factor, rng)
            pulls -= own @ crossed
        # Opposite pairs, so that the draws' mean has no noise from this step.
        scatter = solve_triangular(factor[0], rng.standard_normal((len(moments), self.draws // 2))).T
        shared = noise * (cho_solve(factor, pulls.T).T + np.vstack([scatter, -scatter]))
        self.shared_ = shared[:, : len(scales)].astype(np.float32)
        self.levels_ = shared[:, len(scales) :] + centre
        self.own_ = (noise * own).reshape(self.draws, self.classes, -1).astype(np.float32)
        return self

    def _sums(self, arms: list[tuple[Array, Array]], weights: list[Array]) -> Array:
        """For each class, the weighted cross-products of the columns, the levels and, last, the outcome."""
        sums = []
        for at, ((x, y), weight) in enumerate(zip(arms, weights, strict=True)):
            others = np.column_stack([np.eye(self.classes)[np.full(len(y), at)], y])
            sums.append(cross_products(x, others, weight=weight))
        return np.array(sums)

    def _noise(
        self, arms: list[tuple[Array, Array]], products: Array, precision: Array
    ) -> tuple[float, list[Array]]:
        """The noise's standard deviation, and each start's weight. Noise follows the class and HbA1c."""
        totals = np.array([x.sum(axis=0, dtype=float) for x, _ in arms])
        gram = np.block([[products, totals.T], [totals, np.diag([len(y) for _, y in arms])]])
        moments = np.r_[sum(y @ x for x, y in arms), [y.sum() for _, y in arms]]
        solved = np.linalg.solve(gram + precision, np.column_stack([gram, moments]))
        slopes, levels = np.split(solved[:, -1], [-self.classes])
        squares = [(y - x @ slopes - level) ** 2 + 1e-8 for (x, y), level in zip(arms, levels, strict=True)]
        every, hba1c = np.concatenate(squares), np.concatenate([x[:, 0] for x, _ in arms], dtype=float)
        # For a normal feature, this shift in its mean is the slope of the log variance.
        growth = np.average(hba1c, weights=every) - hba1c.mean()
        weights = []
        for (x, _), own in zip(arms, squares, strict=True):
            shape = np.exp(growth * x[:, 0])
            ratio = shape * ((own / shape).sum() / every.mean() + 20) / (len(own) + 20)
            weights.append(1 / ratio.clip(1 / _VARIANCE_RATIO, _VARIANCE_RATIO))
        free = max(len(every) - np.trace(solved[:, :-1]), 1)
        return float(np.sqrt(every @ np.concatenate(weights) / free)), weights

    def _departures(
        self, sums: Array, factor: tuple[Array, bool], rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Draws the classes' own terms with the shared ones integrated out. Also gives their products."""
        terms = [term for term in self.terms if term.modifies]
        width = terms[-1].columns.stop
        crossed = np.concatenate(sums[:, :width, :-1])
        explained = cho_solve(factor, crossed.T)
        gram = -crossed @ explained
        for at, own in enumerate(sums):
            gram[at * width : (at + 1) * width, at * width : (at + 1) * width] += own[:width, :width]
        moments = sums[:, :width, -1].ravel() - sums[:, :-1, -1].sum(axis=0) @ explained
        starts = [at * width + term.columns.start for at in range(self.classes) for term in terms]
        kinds = np.tile(np.unique([term.kind for term in terms], return_inverse=True)[1], self.classes)
        return sample_sparse(gram, moments, np.array([*starts, len(gram)]), kinds, self.draws, rng), crossed

    def predict(self, columns: Array) -> Array:
        """The expected outcome, as `[start, class]`."""
        own, shared = self.own_.mean(axis=0, dtype=float), self.shared_.mean(axis=0, dtype=float)
        slopes = shared + np.pad(own, ((0, 0), (0, len(shared) - own.shape[1])))
        return np.asarray(columns @ slopes.T + self.levels_.mean(axis=0))

    def sample(self, columns: Array) -> Array:
        """The same in each draw, as `[start, draw, class]`."""
        own = np.tensordot(columns[:, : self.own_.shape[2]], self.own_, (1, 2))
        return np.asarray((columns @ self.shared_.T)[..., None] + own + self.levels_)

    def contributions(self, columns: Array, features: int) -> Array:
        """What each feature adds to a class's result, as `[start, feature, class]`. A product is halved."""
        own, found = self.own_.mean(axis=0), np.zeros((len(columns), features, self.classes))
        for term in (term for term in self.terms if term.columns.stop <= own.shape[1]):
            added = columns[:, term.columns] @ own[:, term.columns].T
            found[:, list(term.features)] += added[:, None] / len(term.features)
        return found
