"""Iterative robust model-based imputation (Templ, Kowarik and Filzmoser 2011), without added noise."""

from typing import Self

import numpy as np
from scipy.linalg.lapack import dgesv

from diatlas.models.analysis import Array
from diatlas.models.estimator import Estimator
from diatlas.models.group_statistics import sorted_quantiles

HUBER, BISQUARE = 1.345, 4.685  # each keeps 95% of the efficiency of least squares
MAD_TO_SD = 1.4826
RIDGE = 1e-7


def _solve(products: Array, column: int, rows: int) -> Array:
    """The regression of a column on the others, from all their cross-products, which it uses up."""
    outcome = products[column].copy()
    products[column] = products[:, column] = outcome[column] = 0
    products.flat[:: len(products) + 1] += RIDGE * rows
    return np.asarray(dgesv(products, outcome)[2])  # `solve` would spend most of its time on its checks


def _clipped(values: Array, low: float, high: float) -> Array:
    """Clips in place. On so few values, `clip` spends most of its time on its checks."""
    return np.asarray(np.minimum(np.maximum(values, low, out=values), high, out=values))


def _reweighted(design: Array, column: int, coefficients: Array, *, redescending: bool) -> Array:
    residuals = np.abs(design[:, column] - design @ coefficients)
    # The floor covers a variable that mostly takes one value.
    size = residuals / max(MAD_TO_SD * float(np.median(residuals)), 0.05)
    roots = (
        np.maximum(1 - (size / BISQUARE) ** 2, 0)
        if redescending
        else np.sqrt(HUBER / np.maximum(size, HUBER))
    )
    weighted = design * roots[:, None]
    return _solve(weighted.T @ weighted, column, len(design))


class Irmi(Estimator):
    """Regresses each incomplete column on the others in turn, until the filled values settle.

    `tolerance` is the root mean square change in a sweep, in standard deviations.
    """

    def __init__(self, robust: bool = True, tolerance: float = 2e-3, max_sweeps: int = 30) -> None:
        self.robust = robust
        self.tolerance = tolerance
        self.max_sweeps = max_sweeps

    def fit(self, table: Array, targets: int | None = None) -> Self:
        """Learns the regressions. With `targets`, only that many leading columns may ever have gaps."""
        table = table.astype(float)
        ordered, counts = np.sort(table.T), np.count_nonzero(~np.isnan(table), axis=0)
        least, self.centre_, most = sorted_quantiles(ordered[~np.isnan(ordered)], counts, (0, 0.5, 1))
        spread = np.nanstd(ordered, axis=1)
        self.spread_ = np.where(spread > 0, spread, 1)
        self.range_ = (np.array([least, most]) - self.centre_) / self.spread_
        self.coefficients_ = np.zeros((targets or table.shape[1], table.shape[1] + 1))
        design, missing = self._design(table)
        gaps = [np.flatnonzero(each) for each in missing.T[: len(self.coefficients_)]]
        products, limits = design.T @ design, self.range_.T.tolist()
        for sweep in range(self.max_sweeps):
            change = 0.0
            for column, rows in enumerate(gaps):
                lacking = design[rows]
                products -= lacking.T @ lacking
                if not (sweep and self.robust):
                    self.coefficients_[column] = _solve(products.copy(), column, len(design) - len(rows))
                if self.robust:
                    self._resist(design[~missing[:, column]], column, first=not sweep)
                filled = _clipped(lacking @ self.coefficients_[column], *limits[column])
                change += (moved := filled - lacking[:, column]) @ moved
                design[rows, column] = lacking[:, column] = filled
                products += lacking.T @ lacking
            if change <= self.tolerance**2 * np.count_nonzero(missing):
                break
        return self

    def transform(self, table: Array) -> Array:
        targets, filled = len(self.coefficients_), table.astype(float)
        # Each row settles on its own, so a patient's values do not depend on who else is in the table.
        moving = np.flatnonzero(np.isnan(table[:, :targets]).any(axis=1))
        design, missing = self._design(table[moving])
        # The complete columns add the same in every sweep. Arrays are `[column, row]` from here.
        fixed = self.coefficients_[:, targets:] @ design[:, targets:].T
        values, gaps = design[:, :targets].T.copy(), missing[:, :targets].T.copy()
        incomplete, limits = np.flatnonzero(gaps.any(axis=1)).tolist(), self.range_.T.tolist()
        for sweep in range(self.max_sweeps):
            before = values.copy()
            for column in incomplete:
                guess = self.coefficients_[column, :targets] @ values + fixed[column]
                np.putmask(values[column], gaps[column], _clipped(guess, *limits[column]))
            going = ((values - before) ** 2).sum(axis=0) > self.tolerance**2 * gaps.sum(axis=0)
            going &= sweep + 1 < self.max_sweeps
            filled[moving[~going], :targets] = (
                values[:, ~going].T * self.spread_[:targets] + self.centre_[:targets]
            )
            if not going.any():
                break
            moving, values, gaps, fixed = (each.compress(going, -1) for each in (moving, values, gaps, fixed))
        return np.where(np.isnan(table), filled, table)

    def _design(self, table: Array) -> tuple[Array, Array]:
        """The standardised design matrix, with gaps at the median and an intercept; and the gaps' mask."""
        missing = np.isnan(table)
        design = np.ones((len(table), table.shape[1] + 1))
        design[:, :-1] = np.where(missing, 0, (table - self.centre_) / self.spread_)
        return design, missing

    def _resist(self, known: Array, column: int, *, first: bool) -> None:
        """Huber's weights find the bulk from any start; the bisquare then ignores outliers outright."""
        for _ in range(3 if first else 1):
            self.coefficients_[column] = _reweighted(
                known, column, self.coefficients_[column], redescending=not first
            )
