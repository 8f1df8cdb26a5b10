"""The encoders that a run can have, and what is done alike with each."""

import numpy as np

from diatlas.models.analysis import Array, State
from diatlas.models.clustering.space import Space
from diatlas.models.estimator import unnest
from diatlas.models.trajectories.encoding.autoencoder import Autoencoder
from diatlas.models.trajectories.encoding.course_encoder import CourseEncoder
from diatlas.models.trajectories.encoding.format_1 import Format1Encoder
from diatlas.models.trajectories.series import TimeSeries
from diatlas.models.trajectories.settings import TrajectorySettings
from diatlas.records.threads import in_threads

Encoder = CourseEncoder | Autoencoder


def new_encoder(settings: TrajectorySettings, discrete: tuple[bool, ...], conditions: int) -> Encoder:
    return (Autoencoder if settings.method == "published" else CourseEncoder)(settings, discrete, conditions)


def stored_encoder(
    state: State, settings: TrajectorySettings, discrete: tuple[bool, ...], conditions: int
) -> Encoder | Format1Encoder:
    """Restores a stratum's encoder from its state."""
    if first := unnest(state, "autoencoder"):
        return Format1Encoder(first, discrete)
    return new_encoder(settings, discrete, conditions).restore(unnest(state, "encoder"))


def in_space(encoder: Encoder, series: TimeSeries, completed: Array) -> Space:
    """Everyone's point, computed in batches to bound the memory."""
    parts = list(in_threads(lambda rows: encoder.space(series[rows], completed[rows]), series.batches()))
    return Space(np.vstack([part.coordinates for part in parts]), np.vstack([part.states for part in parts]))


def latent_vectors(encoder: Encoder, series: TimeSeries, completed: Array, space: Space) -> Array:
    def batch(rows: Array) -> Array:
        return encoder.latent(series[rows], completed[rows], space[rows])

    return np.vstack(list(in_threads(batch, series.batches())))
