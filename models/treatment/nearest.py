"""Exact nearest neighbours. The search runs outwards along the widest axis, until none can be nearer."""

import numpy as np
from numba import njit

from diatlas.models.analysis import Array
from diatlas.models.parallel import in_parallel

_TILE, _QUERIES_A_TASK = 128, 2_500
_AT_ONCE = 4
"""The axes in one pass over a tile. They are padded to a multiple of this."""


def nearest(known: Array, queries: Array, count: int) -> tuple[Array, Array]:
    """The distances to each query's `count` nearest `known` rows, and those rows. Ties go to the earlier."""
    known, queries = (np.pad(each, ((0, 0), (0, -each.shape[1] % _AT_ONCE))) for each in (known, queries))
    axes = np.argsort(-known.var(axis=0))
    rows = np.argsort(known[:, axes[0]], kind="stable")
    padded = np.full((-(-len(rows) // _TILE) * _TILE, len(axes)), np.inf)
    padded[: len(rows)] = known[rows][:, axes]
    tiles = padded.reshape(-1, _TILE, len(axes)).transpose(0, 2, 1).copy()
    points = np.array(queries[:, axes], float, order="C")
    own_tiles = np.searchsorted(tiles[1:, 0, 0], points[:, 0])

    def search(some: Array) -> tuple[Array, Array]:
        squares, found = np.full((len(some), count), np.inf), np.full((len(some), count), -1)
        _search(tiles, rows, points[some], own_tiles[some], squares, found)
        return np.sqrt(squares), found

    order = np.argsort(own_tiles)  # one query then leaves in the processor's cache what the next needs
    parts = in_parallel(search, np.array_split(order, len(order) // _QUERIES_A_TASK + 1))
    distances, found = (np.concatenate(each)[np.argsort(order)] for each in zip(*parts, strict=True))
    return distances, found


@njit(nogil=True, cache=True)
def _search(tiles: Array, rows: Array, points: Array, own_tiles: Array, squares: Array, found: Array) -> None:
    """Fills in each point's nearest, in order. `tiles[tile, axis, place]` are sorted by their first axis."""
    sums = np.empty(_TILE)
    for at in range(len(points)):
        point, least, best = points[at], squares[at], found[at]
        below, above = own_tiles[at] - 1, own_tiles[at]
        while True:
            down = point[0] - tiles[below, 0, -1] if below >= 0 else np.inf
            up = max(tiles[above, 0, 0] - point[0], 0.0) if above < len(tiles) else np.inf
            if min(down, up) == np.inf or min(down, up) ** 2 > least[-1]:
                break
            tile, below, above = (below, below - 1, above) if down < up else (above, below, above + 1)
            if _any_within(tiles, tile, point, least[-1], sums):
                _insert(sums, rows[tile * _TILE : (tile + 1) * _TILE], least, best)


@njit(inline="always")
def _any_within(tiles: Array, tile: int, point: Array, reach: float, sums: Array) -> bool:
    """Fills `sums` with the squared distances to a tile, but gives up once all are beyond `reach`."""
    close = 0
    for axis in range(0, len(point), _AT_ONCE):
        a, b, c, d, close = point[axis], point[axis + 1], point[axis + 2], point[axis + 3], 0
        for place in range(_TILE):
            total = (tiles[tile, axis, place] - a) ** 2 + (tiles[tile, axis + 1, place] - b) ** 2
            total += (tiles[tile, axis + 2, place] - c) ** 2 + (tiles[tile, axis + 3, place] - d) ** 2
            sums[place] = total = total + sums[place] if axis else total
            close += total <= reach
        if not close:
            break
    return close > 0


@njit(inline="always")
def _insert(sums: Array, rows: Array, least: Array, best: Array) -> None:
    """Puts each row in its place among the nearest so far, unless it comes after them all."""
    last, reach = len(least) - 1, least[-1]
    for place in range(len(rows)):
        square = sums[place]
        if square > reach or (square == reach and rows[place] > best[last]):
            continue
        rank = 0
        for at in range(last):  # counting vectorises, where a search would mispredict its last step
            rank += (least[at] < square) | ((least[at] == square) & (best[at] < rows[place]))
        for at in range(last, rank, -1):
            least[at], best[at] = least[at - 1], best[at - 1]
        least[rank], best[rank] = square, rows[place]
        reach = least[last]
