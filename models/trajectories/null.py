"""Patients with no groups among them, who otherwise resemble the real ones.

Measurements and flags are drawn together from one Gaussian with the cohort's correlations across variables
and time, then given smooth single-peaked margins. Each simulated patient takes a real one's visits, gaps and
length of follow-up, so whatever those do to the clusters happens here too.
"""

from dataclasses import replace

import numpy as np
from scipy.stats import norm
from sklearn.preprocessing import PowerTransformer

from models.analysis import Array
from models.trajectories.series import Series

FEWEST_PAIRS = 10


def _correlations(table: Array) -> Array:
    """Over the patients who have both values."""
    known = np.isfinite(table).astype(np.float32)
    centred = np.nan_to_num(table - np.nansum(table, axis=0) / np.maximum(known.sum(axis=0), 1)).astype(
        np.float32
    )
    squares = (centred**2).T @ known
    spread = np.sqrt(squares * squares.T)
    usable = (known.T @ known >= FEWEST_PAIRS) & (spread > 0)
    return np.asarray(np.divide(centred.T @ centred, spread, out=np.zeros_like(spread), where=usable), float)


def _draw(correlations: Array, count: int, rng: np.random.Generator) -> Array:
    """Standard normals, with the nearest correlations that are possible."""
    np.fill_diagonal(correlations, 1)
    variances, axes = np.linalg.eigh(correlations)
    root = axes * np.sqrt(np.maximum(variances, 0))
    return np.asarray(rng.normal(size=(count, len(root))) @ (root.T / np.linalg.norm(root, axis=1)))


def _unimodal(normal: Array, real: Array) -> Array:
    """Gives `normal[patient, step]` the real skew, and each step's real mean and spread."""
    known = np.isfinite(real)
    values = real[known].astype(float)
    if np.ptp(values) == 0:
        return np.full_like(normal, values[0])
    power = PowerTransformer().fit(values[:: len(values) // 5_000 + 1, None])
    scores = np.ma.masked_invalid(power.transform(real.reshape(-1, 1).astype(float)).reshape(real.shape))
    drawn = np.clip(
        scores.mean(axis=0).filled(0) + scores.std(axis=0).filled(1) * normal, scores.min(), scores.max()
    )
    return np.asarray(power.inverse_transform(drawn.reshape(-1, 1)).reshape(real.shape))


def _ranked_like(normal: Array, real: Array) -> Array:
    """Deals out each step's real values in the order of the simulated ones."""
    dealt = np.full(real.shape, np.nan)
    for step, column in enumerate(real.T):
        rows = np.flatnonzero(np.isfinite(column))
        dealt[rows[np.argsort(normal[rows, step])], step] = np.sort(column[rows])
    return dealt


def simulate_null(series: Series, discrete: tuple[bool, ...], size: int, seed: int) -> Series:
    rng = np.random.default_rng(seed)
    count, _, variables = series.values.shape
    # One score a flag: the share of follow-up with it. Whole histories are then dealt out by that score,
    # so that a diagnosis still never goes away.
    since_entry = series.followed & (np.arange(series.flags.shape[1]) >= series.entry[:, None])
    burden = (series.flags & since_entry[:, :, None]).sum(axis=1) / since_entry.sum(axis=1, keepdims=True)
    correlations = _correlations(np.column_stack([series.values.reshape(count, -1), burden]))
    # Cutting a normal at a threshold weakens its correlations by this much, so they start that much stronger.
    share = np.clip((burden > 0).mean(axis=0), 0.02, 0.98)
    weakening = np.ones(len(correlations))
    weakening[series.values[0].size :] = norm.pdf(norm.ppf(share)) / np.sqrt(share * (1 - share))
    normal = _draw(np.clip(correlations / np.outer(weakening, weakening), -0.99, 0.99), size, rng)
    models = np.arange(size) % count
    series, burden, since_entry = series[models], burden[models], since_entry[models]
    measures, scores = np.split(normal, [series.values[0].size], axis=1)
    measures = measures.reshape(series.values.shape)

    values = np.empty_like(series.values)
    for column in range(variables):
        margin = _ranked_like if discrete[column] else _unimodal
        values[:, :, column] = margin(measures[:, :, column], series.values[:, :, column])
    values[np.isnan(series.values)] = np.nan
    step = np.clip(np.arange(series.flags.shape[1]), series.entry[:, None], series.lengths[:, None] - 1)
    histories, flags = np.take_along_axis(series.flags, step[:, :, None], axis=1), np.empty_like(series.flags)
    for flag in range(flags.shape[2]):
        flags[np.argsort(scores[:, flag]), :, flag] = histories[
            np.argsort(burden[:, flag], kind="stable"), :, flag
        ]
    return replace(series, values=values, flags=flags & since_entry[:, :, None])
