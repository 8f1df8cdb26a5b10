"""Each cluster's letter and name on the map, at the dots that are most plainly its own."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from diatlas.models.analysis import Array
from diatlas.views.figures.style import INK, cluster_tag, label
from diatlas.views.wording import shortened

_CELLS = 32
_APART = np.abs(np.subtract.outer(np.arange(_CELLS), np.arange(_CELLS)))
_BLUR = np.exp(-0.5 * _APART**2) * (_APART < 4)
# In cells: the room that a letter needs, and that which its name would like.
_LETTER, _NAME = (2, 2, 2), (7, 3, 3)
# As shares of the map: a cluster that its own letter would hide, and the margin in which a name would be cut.
_COMPACT, _EDGE = 0.07, 0.2
_STRAYS = 0.02  # other clusters' dots that a letter may cover, as a share of its own cluster's


def cluster_labels(
    places: Array, members: Mapping[str, Array], titles: Mapping[str, str], ends: Array
) -> Iterator[dict[str, Any]]:
    """The annotations for dots at these `places`. In 3-D there are no names, which would cover one another.

    `members` has each cluster's rows, by mark, and `ends` the map's lowest and highest place.
    """
    cell = max(float((ends[1] - ends[0]).max()), 1e-6) / (_CELLS - 1)
    shape = (_CELLS,) * places.shape[1]
    cells = np.ravel_multi_index(tuple(((places - ends[0]) / cell).astype(np.intp).T), shape)
    counts = np.array([np.bincount(cells.take(rows), minlength=np.prod(shape)) for rows in members.values()])
    counts = counts.reshape(-1, *shape)
    everyone = counts.sum(axis=0)
    for (mark, rows), own, home in zip(members.items(), counts, _homes(counts), strict=True):
        dots = places.T.take(rows, axis=1)
        x, y, *z = dots.compress(cells.take(rows) == home, axis=1).mean(axis=1).tolist()
        tag = partial(cluster_tag, mark, width=20, height=20, bordercolor="#fff", borderwidth=1.5)
        if z:
            yield tag(x, y, z=z[0])
            continue
        y, side = _beside(x, dots, everyone - own, ends, cell) or (y, 0)
        yield tag(x, y, yshift=20 * side)
        yield _name(titles[mark], x, y, 42 * side or -22, ends)


def _homes(counts: Array) -> Iterator[int]:
    """For each cluster, the cell in which its dots are many and others' few, and if possible no other label.

    Its centre could fall between two islands, and its densest place lie within another cluster's.
    """
    near = counts.astype(float)
    for _ in range(1, counts.ndim):
        near = np.moveaxis(near @ _BLUR, -1, 1)
    free = np.ones(counts.shape[1:])
    for score in near * np.square(near / near.sum(axis=0).clip(1e-9)) * (counts > 0):
        home = int((score * free).argmax())
        place = np.unravel_index(home, free.shape)
        for room, cost in ((_NAME, 0.5), (_LETTER, 0.1)):
            around = (slice(max(at - far + 1, 0), at + far) for at, far in zip(place, room, strict=False))
            free[tuple(around)] *= cost
        yield home


def _beside(x: float, dots: Array, others: Array, ends: Array, cell: float) -> tuple[float, int] | None:
    """For a cluster that its letter would hide: the height of an edge with room, and its side, -1 or 1.

    `others` counts the other clusters' dots in each cell.
    """
    inner = dots.shape[1] // 5
    (left, right), (bottom, top) = np.sort(dots)[:, [inner, -1 - inner]].tolist()
    (west, south), (east, north) = ends.tolist()
    if max(right - left, top - bottom) >= _COMPACT * max(east - west, north - south):
        return None
    column = int((x - west) / cell)
    for y, side, room in ((bottom, -1, bottom - south), (top, 1, north - top)):
        row = int((y - south) / cell) + 2 * side
        covered = others[max(column - 1, 0) : column + 2, max(row - 1, 0) : max(row + 2, 0)].sum()
        if room > _EDGE * (north - south) and covered <= _STRAYS * dots.shape[1]:
            return y, side
    return None


def _name(title: str, x: float, y: float, shift: int, ends: Array) -> dict[str, Any]:
    """The start of a cluster's name. `assets/map.js` moves it round its letter if it meets another."""
    west, east = ends[:, 0].tolist()
    left, right = x - west < _EDGE * (east - west), east - x < _EDGE * (east - west)
    return label(
        shortened(title.partition(" · ")[2].partition(", ")[0], 34),
        x,
        y,
        yshift=shift,
        font={"size": 12, "weight": 600, "color": INK},
        xanchor="left" if left else "right" if right else "center",
        xshift=13 * (right - left),
    )
