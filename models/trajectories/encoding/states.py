"""Reduces conditions, drugs and discrete variables to flags that a patient has or lacks."""

from typing import Self

import numpy as np

from diatlas.models.analysis import Array
from diatlas.models.estimator import Estimator
from diatlas.models.trajectories.series import TimeSeries, measured_mean


class FlagStates(Estimator):
    """Says whether a patient has each flag, and then whether they lack it. Unmeasured is neither.

    A condition or drug counts if it was ever there. A discrete variable counts if it is mostly above average.
    """

    def __init__(self, discrete: tuple[bool, ...] = ()) -> None:
        self.discrete = discrete

    def fit(self, series: TimeSeries) -> Self:
        self.middle_ = np.ma.masked_invalid(self._means(series)).mean(axis=0).filled(0)
        self.count_ = np.array(series.flags.shape[2] + len(self.middle_))
        return self

    def transform(self, series: TimeSeries) -> Array:
        ever, means = series.flags.any(axis=1), self._means(series)
        return np.hstack([ever, means > self.middle_, ~ever, means <= self.middle_])

    def conditions(self, count: int) -> Array:
        """Marks the first `count` flags, which are the conditions."""
        return np.arange(int(self.count_)) < count

    def _means(self, series: TimeSeries) -> Array:
        return measured_mean(series.values[:, :, np.flatnonzero(self.discrete)])
