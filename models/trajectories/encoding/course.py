"""Splits one variable's series into a smooth course and the swings around it, and says how reliable each is.

A patient's measures are their own level, plus a smooth curve, plus noise. The curves' covariance is learned
from everyone, so a rise and fall counts as much as a slope. A patient's curve is then its expectation
given what was measured, which shrinks to the average where there is only noise.
"""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import digamma, polygamma

from diatlas.models.analysis import Array
from diatlas.models.estimator import Estimator

SHAPES = 3
ROUNDS = 15
TYPICAL_SWING_VARIANCE = 0.3
FEWEST_PATIENTS, MOST_PATIENTS = 5, 20_000


class _Measured(NamedTuple):
    """Series with their gaps at zero, and what depends only on which steps were measured."""

    values: Array
    known: Array
    products: Array
    """The basis's cross-products over each distinct set of measured steps."""
    steps: Array
    """How many steps each set has."""
    pattern: Array
    """Which set is whose."""


class CourseModel(Estimator):
    """Models one variable's `values[patient, step]`, with NaN where nothing was measured."""

    def fit(self, values: Array) -> Self:
        steps = values.shape[1]
        shapes = min(SHAPES, max(steps - 2, 1), steps - 1)
        self.basis_ = np.cos(np.pi * np.outer((np.arange(steps) + 0.5) / steps, np.arange(shapes + 1)))
        self.basis_[:, 1:] *= np.sqrt(2)
        values = values[np.isfinite(values).any(axis=1)]
        if len(values) < FEWEST_PATIENTS:  # as where only the other sex has the variable
            values = np.zeros((FEWEST_PATIENTS, steps))
        measured = self._measured(values[:: len(values) // MOST_PATIENTS + 1])
        self._fit_covariance(measured)

        swing, error = self._swings(measured)
        self.swing_mean_ = np.average(swing, weights=1 / error)
        self.swing_variance_ = max(np.average((swing - self.swing_mean_) ** 2 - error, weights=error**-2), 0)
        self.swing_reliability_ = np.mean(self.swing_variance_ / (self.swing_variance_ + error))

        effects, _ = self._effects(measured, swing, error)
        variances, self.axes_ = np.linalg.eigh(effects.T @ effects / len(effects))
        self.spread_ = np.sqrt(np.maximum(variances, 1e-12))
        # The share of the variance between patients' curves that their measures reveal.
        true_variances = np.diag(self.axes_.T @ self.covariance_[1:, 1:] @ self.axes_)
        self.reliability_ = np.clip(variances / true_variances, 0, 1)
        return self

    def transform(self, values: Array) -> tuple[Array, Array]:
        """Each patient's standardised scores on the curves' principal shapes, and for variability."""
        measured = self._measured(values)
        effects, swing = self._effects(measured, *self._swings(measured))
        spread = np.sqrt(max(self.swing_variance_ * self.swing_reliability_, 1e-12))
        return effects @ self.axes_ / self.spread_, swing / spread

    def aspects(self, values: Array) -> Array:
        """Each patient's level, slope, bend and variability, as four columns in no particular units."""
        measured = self._measured(values)
        swing, error = self._swings(measured)
        effects, _ = self._effects(measured, swing, error)
        around = measured.values - (effects + self.mean_[1:]) @ self.basis_[:, 1:].T
        level = (
            np.einsum("ps,ps->p", around, measured.known) / np.maximum(measured.steps, 1)[measured.pattern]
        )
        slope, bend = -np.pad(effects, [(0, 0), (0, 2)]).T[:2]
        # Divided by its own spread, so that those with few measures do not form its tails.
        return np.column_stack([level, slope, bend, swing / np.sqrt(error + TYPICAL_SWING_VARIANCE)])

    def residuals(self, values: Array) -> Array:
        """The values less everyone's mean curve, in SDs of what varies around a patient's own trend."""
        spread = np.sqrt(self.noise_ + np.diag(self.covariance_)[2:].sum())
        return np.asarray((values - self.basis_ @ self.mean_) / spread)

    @property
    def shapes(self) -> Array:
        """The curves' principal shapes, as `[shape, step]`, each with mean 0 and mean square 1."""
        return np.asarray(self.axes_.T @ self.basis_[:, 1:].T)

    def curves(self, scores: Array) -> Array:
        """The change around each patient's level, in the variable's own scale."""
        return np.asarray((scores * self.spread_) @ self.shapes + self.basis_[:, 1:] @ self.mean_[1:])

    def _fit_covariance(self, measured: _Measured) -> None:
        """Fits the curves' mean and covariance, and the noise, by maximum likelihood."""
        size = self.basis_.shape[1]
        self.mean_, self.noise_ = np.zeros(size), 0.3
        self.covariance_ = np.diag([0.7, *np.full(size - 1, 0.03)])
        jitter = 1e-9 * np.eye(size)
        sizes = np.bincount(measured.pattern)
        shares = sizes / sizes.sum()
        for _ in range(ROUNDS):
            effects, squares, freedom, uncertainty = self._smooth(measured)
            self.noise_ = max(squares.sum() / (sizes @ freedom), 1e-3)
            shift = np.ones(len(effects)) @ effects / len(effects)
            self.mean_ = self.mean_ + shift
            expected = self.covariance_ - np.tensordot(shares, uncertainty, 1)
            found = effects.T @ effects / len(effects) - np.outer(shift, shift)
            stretch = np.linalg.cholesky(found + jitter) @ np.linalg.inv(
                np.linalg.cholesky(expected + jitter)
            )
            variances, axes = np.linalg.eigh(stretch @ self.covariance_ @ stretch.T)
            self.covariance_ = axes * np.clip(variances, 1e-5, 10) @ axes.T

    def _measured(self, values: Array) -> _Measured:
        known = np.isfinite(values)
        pattern, codes = pd.factorize(known @ (1 << np.arange(known.shape[1], dtype=np.int64)))
        sets = (codes[:, None] >> np.arange(known.shape[1]) & 1).astype(float)
        products = np.tensordot(sets, self.basis_[:, :, None] * self.basis_[:, None], 1)
        return _Measured(
            np.where(known, values, 0).astype(float), known.astype(float), products, sets.sum(axis=1), pattern
        )

    def _centred(self, measured: _Measured) -> Array:
        return np.asarray(measured.values - measured.known * (self.basis_ @ self.mean_))

    def _smooth(self, measured: _Measured) -> tuple[Array, Array, Array, Array]:
        """Each patient's expected effects and residual sum of squares; each set's freedom and uncertainty."""
        uncertainty = np.linalg.inv(np.linalg.inv(self.covariance_) + measured.products / self.noise_)
        centred = self._centred(measured)
        effects = np.einsum(
            "pij,pj->pi", uncertainty.take(measured.pattern, 0), centred @ (self.basis_ / self.noise_)
        )
        residuals = centred - measured.known * (effects @ self.basis_.T)
        freedom = measured.steps - np.einsum("pij,pij->p", uncertainty, measured.products) / self.noise_
        return effects, np.einsum("ps,ps->p", residuals, residuals), freedom, uncertainty

    def _swings(self, measured: _Measured) -> tuple[Array, Array]:
        """The log of each patient's residual variance over everyone's, unbiased, and its own variance."""
        _, squares, freedom, _ = self._smooth(measured)
        half, own = np.maximum(freedom, 0.05) / 2, measured.pattern
        # The floor keeps a repeated, rounded value from looking infinitely steady.
        variance = np.maximum(squares / (2 * half[own] * self.noise_), 0.02)
        swing = np.log(variance) + (np.log(half) - digamma(half))[own]
        return np.where(half[own] < 0.5, 0, swing), polygamma(1, half)[own]

    def _effects(self, measured: _Measured, swing: Array, error: Array) -> tuple[Array, Array]:
        """Each patient's expected shapes and variability. An erratic patient's curve is shrunk more."""
        swing = (swing - self.swing_mean_) * self.swing_variance_ / (self.swing_variance_ + error)
        noise = self.noise_ * np.exp(np.maximum(self.swing_mean_ + swing, 0))[:, None, None]
        effects = np.linalg.solve(
            noise * np.linalg.inv(self.covariance_) + measured.products.take(measured.pattern, 0),
            (self._centred(measured) @ self.basis_)[:, :, None],
        )
        return effects[:, 1:, 0], swing
