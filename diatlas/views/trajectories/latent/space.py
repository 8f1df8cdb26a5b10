"""The latent space: its projections, and who is near whom."""

import zlib
from functools import cache, cached_property

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.trajectories.result import TrajectoryResult
from diatlas.store.run_cache import NO_RUN_CACHE, RunCache

PROJECTIONS = {"neighbours": "Neighbours", "components": "Components", "3d": "3-D"}
NEIGHBOURS = 8
PARTS = 5
_BATCH = 4096  # vectors whose offsets fit in the processor's cache
_GAP = 0.15  # between the sexes, as a share of the width


class LatentSpace:
    """Patients are in the order of the result's. Sexes that were fitted apart share no coordinates, so
    each has components of its own, lies beside the other, and has neighbours only within itself."""

    def __init__(self, result: TrajectoryResult, run_cache: RunCache = NO_RUN_CACHE) -> None:
        self._result, self._run_cache = result, run_cache
        self._map, self.strata = run_cache.keep(self._read_map)
        self.fifths = cache(lambda projection: run_cache.under(projection).keep(self._fifths, projection))

    def _read_map(self) -> tuple[Array, Array]:
        patients, apart = self._result.patients, len(self._result.pairing)
        strata = pd.factorize(patients["sex"], sort=True)[0] if apart else np.zeros(len(patients), int)
        return patients[["x", "y"]].to_numpy(np.float32), strata

    @cached_property
    def vectors(self) -> Array:
        return self._run_cache.keep(self._read_vectors)

    def _read_vectors(self) -> Array:
        return np.ascontiguousarray(self._result.latent.iloc[:, 1:].to_numpy(np.float32))

    @cached_property
    def stamp(self) -> str:
        """Tells this map from any other, even of a run that is fitted again under the same name."""
        return f"{zlib.crc32(self.places('neighbours').tobytes()):08x}"

    def places(self, projection: str) -> Array:
        """A row per patient, and a column per axis."""
        if projection == "neighbours":
            return self._map
        return self._components[0][:, : 3 if projection == "3d" else 2]

    def _fifths(self, projection: str) -> Array:
        """A row per axis: the fifth of their stratum along it that each patient is in, from 0."""
        ranks = pd.DataFrame(self.places(projection)).groupby(self.strata).rank(pct=True)
        return np.asarray(np.ceil(ranks.to_numpy().T * PARTS).astype(np.int8) - 1)

    @property
    def explained(self) -> Array:
        """The share of the variance along each of the three leading components."""
        return self._components[1]

    @cached_property
    def _components(self) -> tuple[Array, Array]:
        return self._run_cache.keep(self._find_components)

    def _find_components(self) -> tuple[Array, Array]:
        places, kept, total, left = np.zeros((len(self.vectors), 3), np.float32), np.zeros(3), 1e-12, None
        for stratum in np.unique(self.strata):
            rows = self.strata == stratum
            centred = self.vectors[rows].astype(float)
            centred -= centred.mean(axis=0)
            spreads, axes = np.linalg.eigh(centred.T @ centred)
            leading = axes[:, :-4:-1]
            # A component's sign is arbitrary, and a link's outline must mean the same on every machine.
            leading = leading * np.sign(leading[np.abs(leading).argmax(axis=0), np.arange(leading.shape[1])])
            scores = centred @ leading
            if left is not None:
                scores[:, 0] += left - scores[:, 0].min()
            left = scores[:, 0].max() + _GAP * np.ptp(scores[:, 0])
            places[rows, : scores.shape[1]] = scores
            kept[: scores.shape[1]] += spreads[:-4:-1]
            total += spreads.sum()
        return places, kept / total

    def nearest(self, row: int, count: int) -> tuple[Array, Array]:
        """The rows of a patient's nearest neighbours in all dimensions, nearest first, and how far."""
        batches = np.array_split(self.vectors, len(self.vectors) // _BATCH + 1)
        offsets = (each - self.vectors[row] for each in batches)
        squares = np.concatenate([np.einsum("ij,ij->i", each, each) for each in offsets])
        others = np.flatnonzero(self.strata == self.strata[row])
        others = others[others != row]
        if len(others) > count:
            others = others[squares[others] <= np.partition(squares[others], count)[count]]
        rows = others[np.argsort(squares[others], kind="stable")[:count]]
        return rows, np.sqrt(squares[rows])
