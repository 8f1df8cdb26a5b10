"""Breiman's random forest for a 0-or-1 outcome. It votes as it grows, and so keeps no trees.

It follows scikit-learn's defaults, but cuts a variable only between its quantiles, which spares every sort.
"""

import numpy as np
from numba import njit

from diatlas.models.analysis import Array

BINS = 64
"""As many as the bits of an integer, which mark the bins that a node fills."""
# A tally packs three counts into one integer: distinct rows, their copies, and copies with the outcome.
_BITS = 21
_ROW, _COPY = 1 << 2 * _BITS, 1 << _BITS

_compiled = njit(nogil=True, cache=True, error_model="numpy")


def forest_votes(x: Array, y: Array, new: Array, trees: int, leaf: int, rng: np.random.Generator) -> Array:
    """The mean share with the outcome in each new row's leaves, which hold at least `leaf` rows of `x`."""
    cuts = np.quantile(x, np.arange(1, BINS) / BINS, axis=0, method="lower").T
    bins = np.array([np.searchsorted(*pair) for pair in zip(cuts, np.vstack([x, new]).T, strict=True)], "u1")
    draws = rng.integers(len(x), size=(trees, len(x))) + len(x) * np.arange(trees)[:, None]
    copies = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
    # The new rows go down each tree with the others, and count for nothing.
    tallies = np.pad((copies > 0) * _ROW + copies * (_COPY + y.astype(np.int64)), [(0, 0), (0, len(new))])
    votes = np.zeros(bins.shape[1])
    _grow(bins, tallies, len(x), leaf, rng, votes)
    return votes[len(x) :] / trees


@_compiled
def _grow(bins: Array, tallies: Array, known: int, leaf: int, rng: np.random.Generator, votes: Array) -> None:
    """Grows a tree for each row of `tallies`, and adds each leaf's share to the votes of its rows."""
    rows, ends = np.empty(len(votes), np.uint32), np.empty(len(votes), np.int64)
    variables, histogram = np.arange(len(bins)), np.zeros(BINS, np.int64)
    for tally in tallies:
        count = 0
        for row in range(len(votes)):
            rows[count] = row
            count += tally[row] > 0 or row >= known
        # A node is a stretch of `rows`, from `start` to the last of the `ends`.
        start, depth, ends[0] = 0, 0, count
        while depth >= 0:
            node, total = rows[start : ends[depth]], 0
            for row in node:
                total += tally[row]
            cases, copies, cut = total % _COPY, total % _ROW // _COPY, -1
            if total >= 2 * leaf * _ROW and 0 < cases < copies:
                variable, cut = _split(bins, tally, node, total, leaf, variables, histogram, rng)
            if cut >= 0:
                depth += 1
                ends[depth] = start + _partition(node, bins[variable], cut)
                continue
            for row in node:
                votes[row] += cases / copies
            start, depth = ends[depth], depth - 1


@_compiled
def _split(
    bins: Array,
    tally: Array,
    node: Array,
    total: int,
    leaf: int,
    variables: Array,
    histogram: Array,
    rng: np.random.Generator,
) -> tuple[int, int]:
    """The variable, and its last bin on the left, that leave the least Gini impurity. Without one, -1."""
    best, chosen, cut, varied = -1.0, 0, -1, False
    for drawn in range(len(bins)):
        if varied and (drawn + 1) ** 2 > len(bins):
            break
        other = drawn + int(rng.random() * (len(bins) - drawn))
        variables[drawn], variables[other] = variables[other], variables[drawn]
        values, left, last, filled = bins[variables[drawn]], 0, 0, 0
        for row in node:
            histogram[values[row]] += tally[row]
            filled |= int(tally[row] > 0) << int(values[row])
        while filled:
            at, right, varied = _lowest_bit(filled), total - left, varied or left > 0
            if min(left, right) >= leaf * _ROW:
                purity = _purity(left) + _purity(right)
                if purity > best:
                    best, chosen, cut = purity, variables[drawn], (last + at - 1) // 2
            left, last, histogram[at], filled = left + histogram[at], at, 0, filled ^ (1 << at)
    return chosen, cut


@njit(nogil=True)
def _lowest_bit(bits: int) -> int:
    """The compiler turns this loop into one instruction."""
    at = BINS
    while bits:
        bits, at = bits << 1, at - 1
    return at


@njit(inline="always")
def _purity(tally: int) -> float:
    return (tally & (_COPY - 1)) ** 2 / ((tally & (_ROW - 1)) >> _BITS)


@_compiled
def _partition(node: Array, values: Array, cut: int) -> int:
    """Moves the rows whose value is at most `cut` to the front, and counts them."""
    left = 0
    for at in range(len(node)):
        row = node[at]
        node[at], node[left] = node[left], row
        left += values[row] <= cut
    return left
