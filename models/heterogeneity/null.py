"""Smooths mixed data and simulates null cohorts, to tell real groups from gaps due to the coding.

A yes-or-no variable splits any cohort cleanly in two, and so does a rounded or censored number. Gaps are
therefore measured in a smoothed copy of the patients, in which no variable has a gap on that account. The
null is a cohort with the same correlations, category shares and missing values, drawn from one Gaussian.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from diatlas.models.analysis import Array
from diatlas.models.clustering.copula import draw_normals, empirical_margin, pairwise_correlations, unimodal
from diatlas.models.clustering.space import Space
from diatlas.models.heterogeneity.features import Feature, scaled_values
from diatlas.models.imputation.gaussian import GaussianImputer

FEW_LEVELS = 10
CENSORED_SHARE = 0.02
"""The share of patients at a variable's lowest or highest value that marks a limit of measurement."""
# In standard deviations: directions in which patients vary less than this hold no gaps that matter.
FINEST_SPREAD = 0.2
CALIBRATIONS, CALIBRATION_PATIENTS = 6, 5_000


def _is_discrete(feature: Feature, column: Array) -> bool:
    return feature.variable.kind != "numeric" or len(np.unique(column[~np.isnan(column)])) <= FEW_LEVELS


def _jitter(values: Array, rng: np.random.Generator, *, discrete: bool) -> Array:
    """Standardises values and breaks their ties. A category becomes a slice of a normal distribution."""
    levels, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    normal = np.empty(len(values))
    normal[np.argsort(level + rng.random(len(values)))] = ndtri((np.arange(len(values)) + 0.5) / len(values))
    if discrete or len(levels) <= FEW_LEVELS:
        return normal
    spread = values + _rounding(levels, counts)[level] * rng.uniform(-0.5, 0.5, len(values))
    for end, inner in ((0, np.max), (len(levels) - 1, np.min)):
        if counts[end] > max(CENSORED_SHARE * len(values), 1):
            beyond = normal[level == end]
            spread[level == end] = levels[end] + values.std() * (beyond - inner(beyond))
    return np.asarray((spread - spread.mean()) / spread.std())


def _rounding(levels: Array, counts: Array) -> Array:
    """Estimates the step to which each repeated value was rounded, such as 10 for a pressure of 80."""
    steps, tied = np.zeros(len(levels)), np.flatnonzero(counts > 1)
    apart = np.abs(levels[tied, None] - levels[tied])
    apart[(counts[tied] < counts[tied, None] / 2) | (apart == 0)] = np.inf
    steps[tied] = np.nan_to_num(apart.min(axis=1, initial=np.inf), posinf=0)
    return steps


def smooth(features: Sequence[Feature], values: pd.DataFrame, rng: np.random.Generator) -> Space:
    """Turns patients into points with no ties or missing values, in which gaps can be measured.

    A missing value is drawn given the patient's others, because filling in a mean would pile patients up.
    """
    table = scaled_values(features, values)
    missing = np.isnan(table)
    for feature, column, absent in zip(features, table.T, missing.T, strict=True):
        column[~absent] = _jitter(column[~absent], rng, discrete=feature.variable.kind != "numeric")
    if missing.any():
        # Conditioning a whole simulated patient on the real values leaves a draw of the missing ones.
        drawn = draw_normals(pairwise_correlations(table), len(table), rng)
        covariance = np.atleast_2d(np.cov(drawn.T)) + FINEST_SPREAD**2 * np.eye(len(features))
        imputer = GaussianImputer().restore({"precision_": np.linalg.inv(covariance)})
        table = np.where(missing, drawn + imputer.transform(table - drawn), table)
    return Space((table / FINEST_SPREAD).astype(np.float32), np.empty((len(table), 0), np.float32))


def simulate_null(
    features: Sequence[Feature], values: pd.DataFrame, cohorts: int, rng: np.random.Generator
) -> list[pd.DataFrame]:
    real = scaled_values(features, values)
    discrete = [_is_discrete(feature, column) for feature, column in zip(features, real.T, strict=True)]

    def draw(correlations: Array, copies: int, smoothed: Sequence[bool]) -> Array:
        models = np.tile(real, (copies, 1))
        normal = draw_normals(correlations, len(models), rng)
        margins = (unimodal if each else empirical_margin for each in smoothed)
        drawn = np.hstack([margin(normal[:, [at]], models[:, [at]]) for at, margin in enumerate(margins)])
        return np.where(np.isnan(models), np.nan, drawn)

    # Categories weaken a Gaussian's correlations, so these are raised until the simulated ones match.
    wanted = pairwise_correlations(real)
    correlations = wanted.copy()
    for _ in range(CALIBRATIONS if any(discrete) else 0):
        found = pairwise_correlations(
            draw(correlations, CALIBRATION_PATIENTS // len(real) + 1, [False] * len(features))
        )
        correlations = np.clip(
            correlations + (wanted - found) * np.logical_or.outer(discrete, discrete), -1, 1
        )
    pool = draw(correlations, cohorts, [not each for each in discrete])
    np.exp(pool, out=pool, where=np.array([each.floor is not None for each in features]))
    table = pd.DataFrame(pool, columns=[each.name for each in features])
    return [table.iloc[first : first + len(real)] for first in range(0, len(pool), len(real))]
