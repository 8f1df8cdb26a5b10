"""Gower's distance between patients described by mixed variables, some of them missing."""

from collections.abc import Mapping
from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from models.analysis import Array, State

Kind = Literal["numeric", "binary", "nominal", "ordinal"]


class Gower:
    """The weighted mean, over the variables that two patients both have, of differences from 0 to 1.

    Numeric values are scaled by their range and ordinal ones by the range of their mid-ranks. `fit`
    freezes both, and a later value beyond them counts as the nearest end. Binary and nominal values
    either match or do not. Every column holds numbers, as in `Records`.
    """

    def __init__(self, kinds: Mapping[str, Kind], weights: Mapping[str, float] | None = None) -> None:
        self.kinds = kinds
        self.weights = weights

    def fit(self, frame: pd.DataFrame) -> Self:
        self.scales_: State = {
            name: _scale(frame[name].dropna().to_numpy(float), kind)
            for name, kind in self.kinds.items()
            if kind in ("numeric", "ordinal")
        }
        return self

    def transform(self, frame: pd.DataFrame) -> Array:
        """The rows as `distances` takes them."""
        rows = frame[list(self.kinds)].to_numpy(float, na_value=np.nan, copy=True)
        for name, column in zip(self.kinds, rows.T, strict=True):
            if name in self.scales_:
                known = ~np.isnan(column)
                column[known] = np.interp(column[known], *self.scales_[name])
        return rows

    def distances(self, a: Array, b: Array) -> Array:
        """From each row of `a` to each row of `b`. NaN where a pair has no variable in common."""
        weights = np.array([(self.weights or {}).get(name, 1.0) for name in self.kinds])
        graded = np.array([name in self.scales_ for name in self.kinds])
        has_a, has_b = ~np.isnan(a), ~np.isnan(b)
        a_graded, b_graded = (np.nan_to_num(rows[:, graded]) * weights[graded] for rows in (a, b))

        # One matrix product takes back what was counted against a missing value, and adds the mismatches.
        left, right = [~has_a[:, graded], -a_graded], [-b_graded, ~has_b[:, graded]]
        for j in np.flatnonzero(~graded):
            levels = np.unique(a[has_a[:, j], j])
            left.append((a[:, j, None] == levels) * weights[j])
            right.append((b[:, j, None] != levels) & has_b[:, j, None])
        total: Array = np.hstack(left) @ np.hstack(right).T
        if graded.any():
            total += cdist(a_graded, b_graded, "cityblock")

        shared = (has_a * weights) @ has_b.T.astype(float)
        shared[shared == 0] = np.nan
        total /= shared
        return total.clip(0, 1, out=total)


def _scale(values: Array, kind: Kind) -> Array:
    """Two rows: values, and their places from 0 to 1."""
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) < 2:
        return np.zeros((2, 1))
    if kind == "numeric":
        return np.array([levels[[0, -1]], [0, 1]])
    ranks = counts.cumsum() - counts / 2
    return np.array([levels, (ranks - ranks[0]) / (ranks[-1] - ranks[0])])
