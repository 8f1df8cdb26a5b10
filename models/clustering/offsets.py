"""Finds clusters whose separation is only an offset between sites, devices or other ways of recording."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.clustering.likelihood import MixtureLikelihood
from diatlas.models.clustering.separation import separations
from diatlas.models.clustering.space import Space, one_hot
from diatlas.records.tables import Records

FEWEST_AT_A_LEVEL = 8
MOST_NUMBERS = 12
"""A numeric column with more values than this is a quantity, and not the code of a site."""
STEPS = 10
# Patients' worth of doubt that clusters differ within a level. It settles a cluster that is exactly one site.
PRIOR_PATIENTS = 2
# Of the separation. A cluster that keeps more has lost only noise, even if it falls under the threshold.
KEPT = 0.3
OFFSET_CAUSE = "Its separation vanishes once offsets between {} are removed."
_CLINICAL = ("patient_id", "sex", "diabetes_type")


def own_columns(records: Records, rows: Array) -> dict[str, "pd.Series[Any]"]:
    """These patients' columns that could name a way of recording, each under the words for it.

    A declared grouping is left out: it should agree with real groups, and would explain them away.
    """
    patients, clinical = records.patients.iloc[rows], {*_CLINICAL, *records.groupings.about["column"]}
    return {
        f"values of the column “{name}”": column
        for name, column in patients.select_dtypes(exclude="datetime").items()
        if name not in clinical
        and not (pd.api.types.is_numeric_dtype(column) and column.nunique() > MOST_NUMBERS)
    }


def find_artefacts(
    space: Space,
    labels: Array,
    separation: Array,
    needed: float,
    recorded_by: Mapping[str, "pd.Series[Any]"],
) -> dict[int, str]:
    """The clusters that stand apart only until some offsets are removed, each with the cause in words.

    Args:
        space: the patients.
        labels: their clusters.
        separation: each cluster's, from `separations`.
        needed: the separation at which a cluster counts.
        recorded_by: each patient's site, device or the like, under a plural for those, such as "devices".
    """
    found: dict[int, str] = {}
    apart, k = separation > needed, len(separation)
    for words in sorted(recorded_by) if apart.any() else ():
        if (level := level_codes(recorded_by[words])).any():
            left = separations([without_offsets(space, labels, level)], {k: labels})[k]
            for cluster in np.flatnonzero(apart & (left <= np.minimum(needed, KEPT * separation))).tolist():
                found.setdefault(cluster, OFFSET_CAUSE.format(words))
    return found


def without_offsets(space: Space, labels: Array, level: Array) -> Space:
    """Removes each level's offset, as estimated beside the clusters' centres by EM.

    Subtracting each level's plain mean would also remove a real group that is merely commoner at one site.
    """
    points = space.coordinates - space.coordinates.mean(axis=0)
    members, levels = one_hot(labels, labels.max() + 1), one_hot(level, level.max() + 1)
    at_level = levels.sum(axis=1, keepdims=True)
    for _ in range(STEPS):
        # Least squares for the centres, with the offsets eliminated.
        shared = members @ levels.T
        within = np.diag(members.sum(axis=1) + PRIOR_PATIENTS) - shared @ (shared.T / at_level)
        centres = np.linalg.solve(within, members @ points - shared @ (levels @ points / at_level))
        offsets = (levels @ points - shared.T @ centres) / at_level
        adjusted = replace(space, coordinates=(points - offsets[level]).astype(np.float32))
        members = MixtureLikelihood(adjusted).run_em(members[None], 1)[0][0]
    return adjusted


def level_codes(column: "pd.Series[Any]") -> Array:
    """Numbers the values from 0. Rare ones share a number, or their offsets would fit single patients."""
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    return pd.factorize(np.where(np.bincount(codes)[codes] >= FEWEST_AT_A_LEVEL, codes, -1))[0]
