"""Standardises measurements within sex, skewed ones on a log scale."""

from typing import Self

import numpy as np

from diatlas.models.analysis import Array
from diatlas.models.estimator import Estimator
from diatlas.models.trajectories.series import TimeSeries

FEWEST_VALUES = 30
CLEARLY_SKEWED = 1.0


def _sex(series: TimeSeries) -> Array:
    """Codes sex as 0 for men, 1 for women and 2 where unknown."""
    return np.nan_to_num(series.female, nan=2).astype(int)


class Scaler(Estimator):
    """Standardises within sex. `skewed` and `discrete` say what the vocabulary knows of each variable."""

    def __init__(self, skewed: tuple[bool, ...] = (), discrete: tuple[bool, ...] = ()) -> None:
        self.skewed = skewed
        self.discrete = discrete

    def fit(self, series: TimeSeries) -> Self:
        from scipy.stats import skew  # slow to import, and a stored run has no use for it

        variables = series.values.shape[2]
        self.logged_, self.floor_ = np.zeros(variables, bool), np.zeros(variables, np.float32)
        self.mean_, self.sd_ = np.zeros((2, 3, variables), np.float32)
        sex = _sex(series)
        for column in range(variables):
            measured = np.isfinite(series.values[:, :, column])
            values = series.values[:, :, column][measured].astype(float)
            whose = sex.repeat(measured.sum(axis=1))
            if not self.discrete[column] and values.min() >= 0 and np.ptp(values) > 0:
                self.logged_[column] = self.skewed[column] or skew(values) > CLEARLY_SKEWED
                # A reported zero is below the assay's limit, not infinitely far from the rest.
                self.floor_[column] = values[values > 0].min()
            if self.logged_[column]:
                values = np.log(np.maximum(values, self.floor_[column]))
            self.mean_[:, column], self.sd_[:, column] = values.mean(), values.std()
            # A level of a discrete variable must mean the same in both sexes.
            for one in () if self.discrete[column] else (0, 1):
                if len(own := values[whose == one]) >= FEWEST_VALUES:
                    self.mean_[one, column], self.sd_[one, column] = own.mean(), own.std()
        self.sd_[self.sd_ < 1e-9] = 1
        return self

    def transform(self, series: TimeSeries) -> Array:
        sex = _sex(series)
        return np.asarray((self._log(series.values) - self.mean_[sex, None]) / self.sd_[sex, None])

    def inverse_transform(self, scaled: Array, series: TimeSeries) -> Array:
        sex = _sex(series)
        values = scaled * self.sd_[sex, None] + self.mean_[sex, None]
        values[:, :, self.logged_] = np.exp(values[:, :, self.logged_])
        return np.asarray(values)

    def _log(self, values: Array) -> Array:
        with np.errstate(divide="ignore"):  # only in columns that are not logged
            return np.where(self.logged_, np.log(np.maximum(values, self.floor_)), values)
