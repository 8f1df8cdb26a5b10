"""Encodes series with the weights of a run of format 1, so that it still places new patients.

That format's encoder read all variables at once, with their gaps imputed. Nothing is fitted this way now.
"""

import numpy as np

from diatlas.models.analysis import Array, State
from diatlas.models.clustering.space import Space
from diatlas.models.estimator import unnest
from diatlas.models.trajectories.encoding.course import CourseModel
from diatlas.models.trajectories.encoding.inputs import PublishedInputs
from diatlas.models.trajectories.encoding.network import encode
from diatlas.models.trajectories.series import TimeSeries, mean_over_steps

LEVEL_WEIGHT, FLAG_WEIGHT, OUTLYING = 0.5, 0.75, 4.0
ROSE = -1


def _soft_clip(scores: Array) -> Array:
    return np.asarray(OUTLYING * np.tanh(scores / OUTLYING))


class Format1Encoder:
    reads_imputed = True

    def __init__(self, state: State, discrete: tuple[bool, ...]) -> None:
        self.state, self.discrete, self.inputs = state, discrete, unnest(state, "inputs")

    def space(self, series: TimeSeries, completed: Array) -> Space:
        state = self.state
        channels = self._channels(series, completed) * state["continuous_"]
        measured = encode(unnest(state, "weights"), channels, series.lengths)
        coordinates = ((measured - state["centre_"]) @ state["projection_"]).astype(np.float32)
        return Space(coordinates, self._states(series, completed))

    def latent(self, series: TimeSeries, completed: Array, space: Space) -> Array:
        return encode(unnest(self.state, "weights"), self._channels(series, completed), series.lengths)

    def _channels(self, series: TimeSeries, completed: Array) -> Array:
        if "kept_" in self.inputs:
            return self._weighted_channels(series, completed)
        return PublishedInputs().restore(self.inputs).transform(series, completed)

    def _weighted_channels(self, series: TimeSeries, completed: Array) -> Array:
        """Each variable's level, course and variability, where they were reliable, and each flag."""
        inputs, channels = self.inputs, []
        for column, kept in enumerate(inputs["kept_"]):
            model = CourseModel().restore(unnest(inputs, f"course{column}"))
            scores, swing = model.transform(series.values[:, :, column])
            around = (completed[:, :, column] - model.curves(scores))[:, :, None]
            level = mean_over_steps(around, series.followed) - inputs["level_mean_"][column]
            parts = (
                LEVEL_WEIGHT * _soft_clip(level / inputs["level_sd_"][column]),
                (_soft_clip(scores) * model.reliability_) @ model.shapes,
                model.swing_reliability_ * _soft_clip(swing[:, None]),
            )
            channels += [
                np.broadcast_to(part, around.shape[:2]) for part, one in zip(parts, kept, strict=True) if one
            ]
        flags = FLAG_WEIGHT * (series.flags_since_entry - inputs["flag_mean_"])
        return np.asarray(np.dstack([*channels, flags]) * series.followed[:, :, None], np.float32)

    def _states(self, series: TimeSeries, completed: Array) -> Array:
        """How each flag or discrete variable began, or that it rose, as a column for each state."""
        levels, columns = self.state["states.levels_"], self.state["states.columns_"]
        values = np.nan_to_num(completed[:, :, np.flatnonzero(self.discrete), None])
        nearest = np.abs(values - levels).argmin(axis=3).astype(np.int8)
        courses = np.concatenate([nearest, series.flags_since_entry], axis=2) * series.followed[:, :, None]
        states = np.where(courses.max(axis=1) > courses[:, 0], ROSE, courses[:, 0])
        return np.asarray(states[:, columns[:, 0]] == columns[:, 1])
