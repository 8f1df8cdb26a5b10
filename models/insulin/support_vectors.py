"""A support vector machine with a radial kernel, along a path of costs. Its margins are those of libsvm.

The dual is solved by coordinate descent, and the intercept by the method of multipliers.
"""

import numpy as np
from numba import njit

from diatlas.models.analysis import Array

TOLERANCE, MOST_SWEEPS = 1e-3, 5_000
_ORDERS = 7
"""Sweeps take the rows in these random orders by turns. In one order they would need fifty times as long."""
_STIFFNESS = 0.05
"""The weight of the penalty on the constraint that the intercept stands for."""
_OVERSHOOT = 1.4
"""Steps this much longer than is best for one weight alone reach the optimum in fewer sweeps."""
_STRIDE = _OVERSHOOT / (1 + _STIFFNESS)


def margins(train: Array, outcome: Array, test: Array, costs: tuple[float, ...]) -> Array:
    """The margin of each test row at each of the rising costs, as `[cost, row]`. `outcome` is 0 or 1."""
    within, across = np.split(_kernel(np.vstack([train, test]), train), [len(train)])
    sign, weights, fitted = 2.0 * outcome - 1, np.zeros(len(train)), np.zeros(len(train), np.float32)
    orders = np.random.default_rng(0).random((_ORDERS, len(train))).argsort(axis=1).astype(np.uint32)
    intercept, found = 0.0, []
    for cost in costs:
        intercept = _descend(within, sign, orders, cost, weights, fitted, intercept)
        found.append(across @ weights.astype(np.float32) + intercept)
    return np.array(found, float)


def _kernel(first: Array, second: Array) -> Array:
    """The exponential of minus the mean squared difference, through one matrix product."""
    first, second = (each / np.sqrt(each.shape[1]) for each in (first, second))
    left = np.column_stack([2 * first, -(first**2).sum(axis=1), np.ones(len(first))])
    right = np.column_stack([second, np.ones(len(second)), -(second**2).sum(axis=1)])
    exponents = left.astype(np.float32) @ right.T.astype(np.float32)
    # The floor keeps clear of subnormal numbers, which are slow.
    if min(left[:, -2].min(), right[:, -1].min()) < -10:  # nearer rows cannot reach it
        np.maximum(exponents, -40, out=exponents)
    return np.asarray(np.exp(exponents, out=exponents))


@njit(nogil=True, cache=True, error_model="numpy")
def _descend(
    kernel: Array, sign: Array, orders: Array, cost: float, weights: Array, fitted: Array, intercept: float
) -> float:
    """Moves the signed `weights`, and `fitted = kernel @ weights`, to the optimum. Returns the intercept."""
    balance = 0.0
    for weight in weights:
        balance += weight
    for sweep in range(MOST_SWEEPS):
        largest = 0.0
        for row in orders[sweep % _ORDERS]:
            shortfall = _STRIDE * (sign[row] - fitted[row] - intercept - _STIFFNESS * balance)
            step = sign[row] * min(max(sign[row] * (weights[row] + shortfall), 0.0), cost) - weights[row]
            if abs(step) > _OVERSHOOT * TOLERANCE / 2:
                weights[row], balance, largest = weights[row] + step, balance + step, max(largest, abs(step))
                own, amount = kernel[row], np.float32(step)
                for other in range(len(fitted)):
                    fitted[other] += amount * own[other]
        intercept += _STIFFNESS * balance
        if max(largest / _OVERSHOOT, _STIFFNESS * abs(balance)) < TOLERANCE:
            break
    return intercept
