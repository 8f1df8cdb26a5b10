"""Turns series into the published network's channels."""

from typing import Self

import numpy as np

from diatlas.models.analysis import Array
from diatlas.models.estimator import Estimator
from diatlas.models.trajectories.series import TimeSeries


class PublishedInputs(Estimator):
    """Z-scores every column: measurements, flags, and the four that the kernel leaves out."""

    def fit(self, series: TimeSeries, completed: Array) -> Self:
        rows = np.ma.masked_invalid(self._columns(series, completed)[series.followed])
        self.mean_ = rows.mean(axis=0).filled(0)
        sd = rows.std(axis=0).filled(0)
        self.sd_ = np.where(sd > 1e-6, sd, 1)
        self.variable_ = np.concatenate([np.arange(len(sd) - 4), np.full(4, -1)])
        return self

    def transform(self, series: TimeSeries, completed: Array) -> Array:
        channels = np.nan_to_num((self._columns(series, completed) - self.mean_) / self.sd_)
        return np.asarray(channels * series.followed[:, :, None], np.float32)

    def _columns(self, series: TimeSeries, completed: Array) -> Array:
        personal = np.column_stack([series.age, series.age - series.duration, series.female, series.duration])
        repeated = np.repeat(personal[:, None], completed.shape[1], axis=1)
        return np.concatenate([completed, series.flags, repeated], axis=2, dtype=np.float32)
