"""Sketches the map while the encoder trains, for whoever is waiting. Nothing in the result depends on it."""

from threading import Lock

import numpy as np
from scipy.ndimage import gaussian_filter

from diatlas.models.analysis import Array, State
from diatlas.models.neighbour_map import first_places, nearest_neighbours, optimise_layout
from diatlas.models.preview import COLUMNS, ROWS, MapPreview
from diatlas.models.trajectories.encoding.encoders import Encoder
from diatlas.models.trajectories.encoding.training import CHECK_EVERY
from diatlas.models.trajectories.stratum import Stratum

MOST_SKETCHED = 1_500
ENCODINGS = 3  # in the course of a training: they are most of the cost
RATES = np.full(2, 0.15)  # the layout's epochs for each frame: few and gentle, so that it flows
BLUR = 0.75  # in columns, for a full sample
MARGIN = 0.05


def nearby(places: Array) -> Array:
    """Counts the places around each point of the lattice, as `[row, column]`. None counts more than once."""
    shares = MARGIN + (1 - 2 * MARGIN) * (places - places.min(axis=0)) / np.maximum(np.ptp(places, 0), 1e-9)
    halves = np.histogram2d(shares[:, 1], shares[:, 0], (ROWS, 2 * COLUMNS), [(0, 1), (0, 1)])[0]
    # A smaller sample is blurred more, or the small-group rule would leave little of it.
    blur = BLUR * (MOST_SKETCHED / len(places)) ** 0.25 * np.array([1, 2])
    smooth = gaussian_filter(halves, blur, mode="constant") * 2 * np.pi * blur.prod()
    return np.asarray(np.where(np.arange(ROWS)[:, None] % 2, smooth[:, 1::2], smooth[:, ::2]), int)


class MapSketch:
    """A neighbour layout of a stratum's first patients, who are in random order. Any thread may move it."""

    def __init__(self, stratum: Stratum) -> None:
        self.map: MapPreview | None = None
        self._sample = stratum.among(np.arange(min(len(stratum.rows), MOST_SKETCHED)))
        self._every = -(-stratum.settings.training_steps // (CHECK_EVERY * ENCODINGS))
        self._rng, self._lock = np.random.default_rng(0), Lock()
        self._checks, self._final = 0, False
        self._layout: tuple[Array, Array] | None = None

    def follow(self, encoder: Encoder, weights: State) -> None:
        """Takes the weights at one check of the training."""
        if self._checks % self._every == 0:
            self._aim(encoder.draft(self._sample.series, self._sample.completed, weights))
        self._checks += 1

    def finish(self, latent: Array) -> None:
        """Takes the whole stratum's finished latent vectors."""
        self._aim(latent[: len(self._sample.rows)])
        self._final = True

    def advance(self) -> None:
        """Moves the patients a little towards their neighbours, and redraws `map`."""
        with self._lock:
            if self._layout is None:
                return
            places, nearest = self._layout
            others = self._rng.integers(len(places), size=10_007, dtype=np.int32)
            optimise_layout(places, nearest, others, RATES)
            self.map = MapPreview(
                nearby=nearby(places).ravel().tolist(),
                patients=len(places),
                stratum=self._sample.name,
                final=self._final,
            )

    def _aim(self, points: Array) -> None:
        nearest = nearest_neighbours(points)
        with self._lock:
            self._layout = self._layout[0] if self._layout else first_places(points, self._rng), nearest
