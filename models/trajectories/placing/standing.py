"""What can have become of a run's patient since their window, and whether their records go on after it."""

from dataclasses import dataclass

import numpy as np

from diatlas.models.analysis import Array
from diatlas.models.history import days
from diatlas.models.trajectories.result import TrajectoryResult
from diatlas.models.trajectories.series import TimeSeries

STANDINGS = ("moved", "unclear", "stayed", "too few results", "nothing later", "died", "left")
SURE = 0.95
"""Another cluster is a move only with this probability that the two windows' clusters differ."""


@dataclass(frozen=True, eq=False)
class LatestWindows:
    """The run's patients' latest windows. `zero` and `series` cover only those who are `placed`."""

    standing: Array
    """Each patient's position in `STANDINGS`, or -1 for those who are `placed`."""
    placed: Array
    zero: Array
    series: TimeSeries | None


def steps_later(result: TrajectoryResult, end: Array) -> Array:
    """The steps that each patient's records, which `end` on these days, reach into after their window.

    It is 0 unless they cover a whole step: a few more weeks say nothing new.
    """
    design, zero = result.design, days(result.patients["time_zero"])
    opened, after = (
        np.nan_to_num(each).astype(int).astype("datetime64[D]") for each in (zero, np.fmax(end, zero))
    )
    steps, whole = (_whole_months(opened, after + more) // design.step_months for more in (0, 1))
    return np.where(whole > design.steps, steps + 1 - design.steps, 0)


def _whole_months(first: Array, last: Array) -> Array:
    opens, closes = first.astype("datetime64[M]"), last.astype("datetime64[M]")
    # From 31 August, six months are over on the last day of February.
    begun = (last - closes >= first - opens) | ((last + 1).astype("datetime64[M]") > closes)
    return np.asarray((closes - opens).astype(int) - ~begun)
