"""How much of a history is known, and other histories cut down to the same."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.trajectories.series import TimeSeries, truncated

_ROUND_COUNTS = np.unique(np.outer(2 ** np.arange(8), [1, 1.5]).astype(int))  # 1, 2, 3, 4, 6, 8, 12, ...


@dataclass(frozen=True)
class Extent:
    """How much of a history is known: the steps from `first` to `length`, and which variables and flags."""

    first: int
    length: int
    visits: int
    """The number of steps with a measure, where that is half of the span or less. Otherwise 0."""
    variables: tuple[bool, ...]
    flags: tuple[bool, ...]

    @property
    def has_gaps(self) -> bool:
        """Whether more is lacking than the ends."""
        return bool(self.visits) or not all(self.variables + self.flags)

    def mask(self, series: TimeSeries) -> TimeSeries:
        series = truncated(series, self.length)
        known = np.outer(np.arange(series.values.shape[1]) >= self.first, self.variables)
        return replace(
            series,
            values=np.where(known, series.values, np.nan),
            flags=series.flags & np.array(self.flags, bool),
            entry=np.clip(series.entry, self.first, series.lengths - 1),
        )

    def simulate(self, series: TimeSeries) -> TimeSeries:
        """Cuts other patients' series down to how they would look had only this much been recorded."""
        series = self.mask(series)
        if not self.visits:
            return series
        measured = np.isfinite(series.values).any(axis=2)
        rank = (np.random.default_rng(0).random(measured.shape) - measured).argsort(axis=1).argsort(axis=1)
        return replace(series, values=np.where(rank[:, :, None] < self.visits, series.values, np.nan))


def group_by_extent(series: TimeSeries, variables: Array, flags: Array) -> dict[Extent, Array]:
    """Groups the rows by their extent. `variables` and `flags` say which are known of each patient.

    Each extent needs a model of its own, so counts are rounded to keep them few.
    """
    steps = np.asarray(np.isfinite(series.values).any(axis=2))
    first, visits = steps.argmax(axis=1) // 2 * 2, steps.sum(axis=1)
    # Where the measures stop long before the records do, the history is short, not sparse.
    last = steps.shape[1] - steps[:, ::-1].argmax(axis=1)
    length = np.where(2 * visits <= series.lengths - first, last, series.lengths)
    sparse = 2 * visits <= length - first
    # Where so much is lacking, the exact ends say little more.
    rough = sparse | (2 * variables.sum(axis=1) <= variables.shape[1])
    keys = np.column_stack(
        [
            np.where(rough, first // 4 * 4, first),
            np.where(
                rough, _ROUND_COUNTS[np.searchsorted(_ROUND_COUNTS, length)].clip(max=steps.shape[1]), length
            ),
            np.where(sparse, _rounded_down(visits), 0),
            variables,
            flags,
        ]
    )
    groups = pd.DataFrame(keys).groupby(list(range(keys.shape[1]))).indices.values()
    extents = {}
    for rows in map(np.asarray, groups):
        start, end, few = keys[rows[0], :3].tolist()
        known = (tuple(each[rows[0]].tolist()) for each in (variables, flags))
        extents[Extent(start, end, few, *known)] = rows
    return extents


def _rounded_down(counts: Array) -> Array:
    return np.asarray(_ROUND_COUNTS[np.searchsorted(_ROUND_COUNTS, counts, "right") - 1])
