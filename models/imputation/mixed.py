"""A linear mixed model with a random intercept per patient, fitted by maximum likelihood.

Patients with the same number of rows share their weight, so one pass over the data gives a few small
matrices, and every model that forward selection tries is fitted from those.
"""

from typing import Self

import numpy as np

from diatlas.models.analysis import Array
from diatlas.models.estimator import Estimator

# Patient variance over residual variance.
RATIOS = np.concatenate([[0], np.geomspace(1e-4, 1e4, 160)])
COLLINEAR = 1e-8


class _MixedLikelihood:
    """The deviance of any subset of columns, with the last column as the outcome."""

    def __init__(self, table: Array, patient: Array) -> None:
        counts = np.bincount(patient)
        sums = np.column_stack([np.bincount(patient, column) for column in table.T])
        self.rows = len(table)
        self.sizes, self.patients = np.unique(counts[counts > 0], return_counts=True)
        self.between = np.stack([sums[counts == size].T @ sums[counts == size] / size for size in self.sizes])
        self.within = table.T @ table - self.between.sum(axis=0)

    def products(self, ratio: Array | float) -> Array:
        """Generalised cross-products of the columns."""
        return np.asarray(
            self.within + np.tensordot(1 / (1 + np.multiply.outer(ratio, self.sizes)), self.between, 1)
        )

    def deviance(self, ratio: Array | float, squares: Array | float) -> Array:
        determinant = np.log1p(np.multiply.outer(ratio, self.sizes)) @ self.patients
        variance = np.maximum(squares / self.rows, 1e-12)
        return np.asarray(self.rows * (1 + np.log(2 * np.pi * variance)) + determinant)

    def solve(self, ratio: float, columns: list[int]) -> tuple[Array, float]:
        """The coefficients and the residual sum of squares."""
        products = self.products(ratio)
        coefficients = np.linalg.solve(products[np.ix_(columns, columns)], products[columns, -1])
        return coefficients, float(products[-1, -1] - coefficients @ products[columns, -1])

    def maximise(self, columns: list[int], near: int) -> tuple[float, float]:
        """The best variance ratio around `RATIOS[near]`, and its deviance."""
        from scipy.optimize import minimize_scalar  # slow to import, and a stored run has no use for it

        best = minimize_scalar(
            lambda ratio: self.deviance(ratio, self.solve(ratio, columns)[1]),
            bounds=(RATIOS[max(near - 1, 0)], RATIOS[min(near + 1, len(RATIOS) - 1)]),
            options={"xatol": 1e-8},
        )
        return float(best.x), float(best.fun)


class MixedModel(Estimator):
    """A random-intercept model. With `select`, predictors enter one at a time while BIC falls."""

    def __init__(self, select: bool = True) -> None:
        self.select = select

    def fit(self, predictors: Array, outcome: Array, patient: Array) -> Self:
        """Fits by maximum likelihood. `patient` numbers each row's patient from 0."""
        table = np.column_stack([np.ones(len(outcome)), predictors, outcome])
        likelihood = _MixedLikelihood(table, patient)
        # Sweeping out each chosen column leaves every candidate's gain, at every ratio, in plain sight.
        swept = likelihood.products(RATIOS)
        scale = np.einsum("rcc->cr", swept)[:-1].copy()
        columns: list[int] = []
        self.bic_ = np.inf
        while True:
            spread = np.einsum("rcc->cr", swept)[:-1]
            usable = (spread > COLLINEAR * scale).all(axis=1) & (len(columns) < max(len(table) // 5, 1))
            if not usable.any():
                break
            squares = swept[:, -1, -1] - swept[:, :-1, -1].T ** 2 / np.where(usable[:, None], spread, np.inf)
            deviances = np.where(usable[:, None], likelihood.deviance(RATIOS, squares), np.inf)
            column = int(deviances.min(axis=1).argmin()) if columns else 0
            ratio, deviance = likelihood.maximise([*columns, column], int(deviances[column].argmin()))
            bic = deviance + (len(columns) + 3) * np.log(len(table))
            if self.select and bic >= self.bic_:
                break
            columns.append(column)
            self.ratio_, self.log_likelihood_, self.bic_ = ratio, -deviance / 2, bic
            swept = (
                swept - swept[:, :, [column]] * swept[:, [column], :] / swept[:, column, column, None, None]
            )
        self.coefficients_ = np.zeros(table.shape[1] - 1)
        self.coefficients_[columns], total = likelihood.solve(self.ratio_, columns)
        self.residual_variance_ = total / len(table)
        return self

    def predict(self, predictors: Array) -> Array:
        """Predicts from the fixed effects alone."""
        return np.asarray(
            self.coefficients_[0] + predictors @ self.coefficients_[1:].astype(predictors.dtype)
        )


def patient_effects(residuals: Array, ratio: float) -> Array:
    """Each patient's random intercept (BLUP), from `residuals[patient, visit]`, which may hold NaN."""
    return np.asarray(ratio * np.nansum(residuals, axis=1) / (1 + ratio * np.isfinite(residuals).sum(axis=1)))
