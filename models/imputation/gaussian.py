"""Fills gaps in a table by what a multivariate normal expects, given the rest of each row."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from diatlas.models.analysis import Array
from diatlas.models.estimator import Estimator

ROUNDS, RIDGE = 4, 0.02


class GaussianImputer(Estimator):
    """Models standardised columns, with NaN for the gaps, by EM."""

    def fit(self, table: Array) -> Self:
        filled, unknown = np.nan_to_num(table), np.diag(np.isnan(table).sum(axis=0).astype(float))
        # With few rows, chance correlations would be filled in too.
        ridge = (RIDGE + table.shape[1] / len(table)) * np.eye(table.shape[1])
        for _ in range(ROUNDS):
            self.precision_ = np.linalg.inv((filled.T @ filled + unknown) / len(table) + ridge)
            unknown = np.zeros_like(unknown)
            for rows, columns, expected, covariance in self._gaps(table):
                filled[rows, columns] = expected
                np.add.at(unknown, (columns[:, :, None], columns[:, None]), covariance)
        return self

    def transform(self, table: Array, rng: np.random.Generator | None = None) -> Array:
        """Fills in the expected values or, given `rng`, random draws, which leave no spike at the mean."""
        filled = table.copy()
        for rows, columns, expected, covariance in self._gaps(table):
            if rng:
                expected += np.matvec(np.linalg.cholesky(covariance), rng.normal(size=expected.shape))
            filled[rows, columns] = expected
        return filled

    def _gaps(self, table: Array) -> Iterator[tuple[Array, Array, Array, Array]]:
        """For each number of gaps: the rows with so many, their columns, means and covariance."""
        missing = np.isnan(table)
        counts, pull = missing.sum(axis=1), np.nan_to_num(table) @ self.precision_
        for count in np.unique(counts[counts > 0]):
            rows = np.flatnonzero(counts == count)[:, None]
            columns = np.nonzero(missing[rows[:, 0]])[1].reshape(-1, count)
            # Many rows have the same gaps, and inverting is most of the work.
            packed = np.ascontiguousarray(np.packbits(missing[rows[:, 0]], axis=1))
            _, first, alike = np.unique(
                packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True
            )
            covariance = np.linalg.inv(self.precision_[columns[first, :, None], columns[first, None]])[alike]
            yield rows, columns, -np.matvec(covariance, pull[rows, columns]), covariance
