"""Penalised logistic regression along a path of penalties, in glmnet's conventions.

It minimises half the mean deviance plus `penalty * (l1_share * |b| + (1 - l1_share) * b² / 2)`, summed over
the coefficients. The intercept is free. Each step is a Newton step, solved by coordinate descent on the
Hessian, which is kept from one penalty to the next for as long as the fit has barely moved.
"""

import numpy as np
from numba import njit

from diatlas.models.analysis import Array

# Compiled apart, these would round differently when fresh and when loaded from numba's cache.
_inlined = njit(inline="always")
_MOST_STEPS, _MOST_SWEEPS = 200, 1000
_DRIFT = 0.4
"""The change in log-odds after which the Hessian is recomputed. It moves a weight by at most half."""
_PLAIN_SWEEPS, _OVERSHOOT = 6, 0.6
"""More sweeps mean that columns nearly add up. Moves that are longer by this share then need far fewer."""
_BLOCK = 512
"""Rows at a time in the Hessian, which then stay in the processor's cache."""


def penalty_grid(x: Array, y: Array, l1_share: float = 1.0, count: int = 30, span: float = 1e-3) -> Array:
    """Falling penalties for standardised columns, from the least that selects nothing to `span` times it."""
    centred = (x - x.mean(axis=0)).T
    pull = np.abs(centred @ (y - y.mean()) / _spread(centred)).max(initial=1e-9) / len(y)
    return np.asarray(pull / l1_share * (1 + 1e-9) * np.geomspace(1, span, count))


def logistic_path(
    x: Array,
    y: Array,
    penalties: Array,
    l1_share: float = 1.0,
    *,
    standardise: bool = True,
    tolerance: float = 1e-4,
    start: Array | None = None,
) -> Array:
    """Fits at each of the falling penalties. A row holds the intercept, then the coefficients of `x`.

    `x` has no missing values, and `y` is 0 or 1. A fit ends with a step that moves no standardised
    coefficient by more than about `tolerance`. A like fit, as `start`, makes it quicker.
    """
    columns, centre, spread = np.ones((x.shape[1] + 1, len(x))), x.mean(axis=0), np.ones(x.shape[1])
    centred = np.subtract(x.T, centre[:, None], out=columns[1:])
    if standardise:
        spread = _spread(centred)
        centred *= 1 / spread[:, None]
    beta, share = np.zeros(len(columns)), min(max(y.mean(), 1e-9), 1 - 1e-9)
    beta[0] = np.log(share / (1 - share))
    if start is not None:
        beta[0], beta[1:] = log_odds(start, centre), start[1:] * np.nan_to_num(spread, posinf=0)
    path = _path(columns, np.array(y, float), beta, np.array(penalties, float), float(l1_share), tolerance)
    path[:, 1:] /= spread
    path[:, 0] -= path[:, 1:] @ centre
    return np.asarray(path)


def log_odds(path: Array, x: Array) -> Array:
    """The predicted log-odds of each row of `x`, with a column per penalty if `path` has several."""
    return np.asarray(path[..., 0] + x @ path[..., 1:].T)


def deviance(odds: Array, y: Array) -> Array:
    """The deviance of each prediction, given in log-odds."""
    against = (odds.T * (1 - 2.0 * y)).T
    return np.asarray(2 * (np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))))


def cross_validate(
    x: Array, y: Array, folds: Array, penalties: Array, l1_share: float = 1.0
) -> tuple[Array, Array]:
    """The mean held-out deviance at each penalty, and its standard error. `folds` labels the rows."""
    labels, sizes = np.unique(folds, return_counts=True)
    losses = np.empty((len(labels), len(penalties)))
    for row, label in enumerate(labels):
        held = folds == label
        path = logistic_path(x[~held], y[~held], penalties, l1_share)
        losses[row] = deviance(log_odds(path, x[held]), y[held]).mean(axis=0)
    mean = np.average(losses, axis=0, weights=sizes)
    return mean, np.sqrt(np.average((losses - mean) ** 2, axis=0, weights=sizes) / (len(labels) - 1))


def one_standard_error(mean: Array, error: Array) -> int:
    """The position of the greatest penalty whose deviance is within a standard error of the least."""
    return int(np.argmax(mean <= (mean + error)[mean.argmin()]))


def _spread(centred: Array) -> Array:
    """Each row's standard deviation. A constant one's is infinite, which keeps it out of the model."""
    squares = np.einsum("ij,ij->i", centred, centred)
    return np.where(np.ptp(centred, axis=1) > 0, np.sqrt(squares / centred.shape[1]), np.inf)


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _path(
    columns: Array, y: Array, beta: Array, penalties: Array, l1_share: float, tolerance: float
) -> Array:
    size, rows = columns.shape
    path, hessian, gradient = np.empty((len(penalties), size)), np.empty((size, size)), np.empty(size)
    odds, fitted, change = np.empty(rows), np.empty(rows), np.empty(rows)
    _combine(columns, beta, odds)
    drift = np.inf
    for position in range(len(penalties)):
        l1, l2 = penalties[position] * l1_share, penalties[position] * (1 - l1_share)
        for steps in range(_MOST_STEPS):
            # The last penalty's final step was tiny, so `_descend` left the gradient as it now is.
            if steps or not position:
                _gradient(columns, y, odds, fitted, gradient)
            if drift > _DRIFT:
                _hessian(columns, fitted, hessian)
                drift = 0.0
            step = _descend(hessian, gradient, beta, l1, l2, tolerance)
            reach, largest = _combine(columns, step, change), 0.0
            # A long step is shortened to the length that is sure to descend (the loss is self-concordant).
            length = np.log1p(reach) / reach if reach > _DRIFT else 1.0
            for j in range(size):
                beta[j] += length * step[j]
                path[position, j], largest = beta[j], max(largest, step[j] ** 2 * hessian[j, j])
            for row in range(rows):
                odds[row] += length * change[row]
            drift += length * reach
            if length == 1 and largest < (tolerance / 2) ** 2:
                break
    return path


@_inlined
def _exp(x: float) -> float:
    """The exponential from -40 to 40, to 12 digits. The library's would not vectorise."""
    x = min(max(x, -40.0), 40.0) / 512
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720 + x / 5040))))))
    for _ in range(9):
        power *= power
    return power


@_inlined
def _gradient(columns: Array, y: Array, odds: Array, fitted: Array, gradient: Array) -> None:
    errors = np.empty(len(y))
    for row in range(len(y)):
        fitted[row] = 1 / (1 + _exp(-odds[row]))
        errors[row] = (y[row] - fitted[row]) / len(y)
    np.dot(columns, errors, gradient)


@_inlined
def _hessian(columns: Array, fitted: Array, hessian: Array) -> None:
    """Single precision is enough, since the Hessian only steers, and the gradient says where to stop."""
    size, rows = columns.shape
    for first in range(0, rows, _BLOCK):
        block = fitted[first : first + _BLOCK]
        roots, weighted = np.empty(len(block)), np.empty((size, len(block)), np.float32)
        for row in range(len(block)):
            roots[row] = np.sqrt(max(block[row] * (1 - block[row]), 1e-9) / rows)
        for j in range(size):
            column, own = columns[j][first:], weighted[j]
            for row in range(len(block)):
                own[row] = column[row] * roots[row]
        products = weighted @ weighted.T
        for j in range(size):
            for k in range(size):
                hessian[j, k] = products[j, k] + (hessian[j, k] if first else 0.0)


@_inlined
def _combine(columns: Array, step: Array, change: Array) -> float:
    """Fills in what the step does to each log-odds, and gives the largest such change."""
    np.dot(step, columns, change)
    reach = 0.0
    for value in change:
        reach = max(reach, abs(value))
    return reach


@_inlined
def _descend(hessian: Array, gradient: Array, beta: Array, l1: float, l2: float, tolerance: float) -> Array:
    """The step that minimises the penalised quadratic approximation. `gradient` moves with it."""
    step, inverse = np.zeros(len(beta)), np.empty(len(beta))
    for j in range(len(beta)):
        inverse[j] = 1 / (hessian[j, j] + (l2 if j else 0.0))
    for sweep in range(_MOST_SWEEPS):
        largest = 0.0
        for j in range(len(beta)):
            if hessian[j, j] < 1e-20:
                continue
            value = gradient[j] + hessian[j, j] * (beta[j] + step[j])
            value = (value - min(max(value, -l1), l1) if j else value) * inverse[j]
            further = value + _OVERSHOOT * (value - beta[j] - step[j])
            value = further if sweep >= _PLAIN_SWEEPS and further * value > 0 else value
            moved = value - beta[j] - step[j]
            if moved:
                step[j] = value - beta[j]
                for k in range(len(step)):
                    gradient[k] -= moved * hessian[j, k]
                largest = max(largest, moved * moved * hessian[j, j])
        if largest < (tolerance / 10) ** 2:
            break
    return step
