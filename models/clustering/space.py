"""Patients as the points that are clustered."""

from dataclasses import dataclass

import numpy as np

from diatlas.models.analysis import Array

Partitions = dict[int, Array]
"""For each number of clusters k, every point's label, counted from 0."""


@dataclass(frozen=True)
class Space:
    coordinates: Array
    """Continuous features, in units of the smallest spread that a cluster is assumed to have."""
    states: Array
    """Categorical features, as a 0-or-1 column for each state of each variable."""

    def __len__(self) -> int:
        return len(self.coordinates)

    def __getitem__(self, rows: Array) -> "Space":
        return Space(self.coordinates[rows], self.states[rows])

    def joined(self, weight: float = 1.0) -> Array:
        return np.concatenate([self.coordinates, weight * self.states], axis=1, dtype=np.float32)


@dataclass(frozen=True)
class SpaceLayout:
    """What a space's columns are. Its states are having each flag, and then lacking each."""

    variable: Array
    """The number of each coordinate's variable."""
    weight: Array
    """How much each coordinate counts where patients are compared as a whole, at most 1."""
    condition: Array
    """Whether each flag is a diagnosis."""
    optional: tuple[int, ...] = ()
    """The coordinates that a search also tries to do without."""


def one_hot(labels: Array, k: int) -> Array:
    """Turns labels `[..., point]` into 0-or-1 memberships `[..., cluster, point]`."""
    return np.asarray(labels[..., None, :] == np.arange(k)[:, None], np.float32)
