"""Standardises measurements within sex, skewed ones on a log scale."""

from typing import Self

import numpy as np
from scipy.stats import skew

from models.analysis import Array
from models.estimator import Estimator
from models.trajectories.series import Series

FEWEST_VALUES = 30
CLEARLY_SKEWED = 1.0


def _sex(series: Series) -> Array:
    """0 for men, 1 for women, 2 where unknown."""
    return np.nan_to_num(series.female, nan=2).astype(int)


class Scaler(Estimator):
    """`skewed` and `discrete` say, per variable, what the vocabulary knows of it."""

    def __init__(self, skewed: tuple[bool, ...] = (), discrete: tuple[bool, ...] = ()) -> None:
        self.skewed = skewed
        self.discrete = discrete

    def fit(self, series: Series) -> Self:
        variables = series.values.shape[2]
        self.logged_, self.floor_ = np.zeros(variables, bool), np.zeros(variables, np.float32)
        for column in range(variables):
            values = series.values[:, :, column]
            values = values[np.isfinite(values)].astype(float)
            if not self.discrete[column] and values.min() >= 0 and np.ptp(values) > 0:
                self.logged_[column] = self.skewed[column] or skew(values) > CLEARLY_SKEWED
                # A reported zero is below the assay's limit, not infinitely far from the rest.
                self.floor_[column] = values[values > 0].min()
        logged = self._log(series.values)
        self.mean_ = np.tile(np.nanmean(logged, axis=(0, 1), dtype=float), (3, 1)).astype(np.float32)
        self.sd_ = np.tile(np.nanstd(logged, axis=(0, 1), dtype=float), (3, 1)).astype(np.float32)
        for sex in (0, 1):
            own = logged[_sex(series) == sex]
            # A level of a discrete variable must mean the same in both sexes.
            enough = (np.isfinite(own).sum(axis=(0, 1)) >= FEWEST_VALUES) & ~np.array(self.discrete)
            self.mean_[sex, enough] = np.nanmean(own[:, :, enough], axis=(0, 1), dtype=float)
            self.sd_[sex, enough] = np.nanstd(own[:, :, enough], axis=(0, 1), dtype=float)
        self.sd_[self.sd_ < 1e-9] = 1
        return self

    def transform(self, series: Series) -> Array:
        sex = _sex(series)
        return np.asarray((self._log(series.values) - self.mean_[sex, None]) / self.sd_[sex, None])

    def inverse_transform(self, scaled: Array, series: Series) -> Array:
        sex = _sex(series)
        values = scaled * self.sd_[sex, None] + self.mean_[sex, None]
        return np.asarray(np.exp(values, out=values, where=self.logged_))

    def _log(self, values: Array) -> Array:
        return np.asarray(np.log(np.maximum(values, self.floor_), out=values.copy(), where=self.logged_))
