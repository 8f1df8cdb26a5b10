"""Ward's tree by nearest-neighbour chains, as SciPy builds it. SciPy's would hold up every other thread."""

import numpy as np
from numba import njit

from diatlas.models.analysis import Array


def ward_tree(squares: Array) -> Array:
    """SciPy's linkage, from condensed squared distances."""
    if not np.isfinite(squares).all():
        raise ValueError("A tree needs a distance between every two patients.")
    count = int(np.sqrt(2 * len(squares))) + 1
    merges = np.empty((count - 1, 4))
    starts = np.r_[0, np.arange(count - 1, 0, -1).cumsum()] - np.arange(count) - 1
    _merge(squares.astype(float), starts, np.arange(count), np.ones(count), merges)
    tree = merges[np.argsort(merges[:, 2], kind="stable")]
    _number(tree, np.arange(2 * count))
    return tree


@njit(nogil=True, cache=True, error_model="numpy")
def _merge(squares: Array, starts: Array, active: Array, sizes: Array, merges: Array) -> None:
    """Joins clusters that are each other's nearest. That of `i` and a later `j` is at `starts[i] + j`."""
    chain, length = np.empty(len(active), np.int64), 0
    for step in range(len(merges)):
        left = len(active) - step
        if not length:
            chain[0], length = active[0], 1
        while True:
            x = chain[length - 1]
            # A tie goes to the one before in the chain, which therefore ends.
            y = before = chain[length - 2] if length > 1 else -1
            least = squares[starts[min(x, y)] + max(x, y)] if length > 1 else np.inf
            least, y = _nearer(squares, starts, active[:left], x, least, y)
            if y == before:
                break
            chain[length], length = y, length + 1
        x, y, length, kept = min(x, y), max(x, y), length - 2, 0
        for at in range(left):
            other = active[kept] = active[at]
            kept += other != x
            if other != x and other != y:
                to_x, to_y = starts[min(x, other)] + max(x, other), starts[min(y, other)] + max(y, other)
                size = sizes[other]
                total = (size + sizes[x]) * squares[to_x] + (size + sizes[y]) * squares[to_y] - size * least
                squares[to_y] = total / (size + sizes[x] + sizes[y])
        sizes[y] += sizes[x]
        merges[step, 0], merges[step, 1], merges[step, 2], merges[step, 3] = x, y, np.sqrt(least), sizes[y]


@njit(inline="always")
def _nearer(squares: Array, starts: Array, active: Array, x: int, least: float, y: int) -> tuple[float, int]:
    """The least squared distance from `x`, and to whom, unless none is under that to `y`."""
    at = 0
    while active[at] < x:
        if squares[starts[active[at]] + x] < least:
            least, y = squares[starts[active[at]] + x], active[at]
        at += 1
    for other in active[at + 1 :]:
        if squares[starts[x] + other] < least:
            least, y = squares[starts[x] + other], other
    return least, y


@njit(nogil=True, cache=True)
def _number(tree: Array, parents: Array) -> None:
    """Replaces each merge's two leaves by the numbers of the clusters that hold them by then."""
    for step in range(len(tree)):
        x, y = int(tree[step, 0]), int(tree[step, 1])
        while parents[x] != x:
            x = parents[x]
        while parents[y] != y:
            y = parents[y]
        tree[step, 0], tree[step, 1] = min(x, y), max(x, y)
        parents[x] = parents[y] = len(tree) + 1 + step
