"""Finds the patients whom a mean and an SD would single out, because all the others share a value.

Where eight of nine were followed for 5 years, the mean of the nine gives the ninth's follow-up. The SD does
the same for a second shared value, and so gives the size of a rare level of a variable with three.
"""

import math
from collections.abc import Sequence

import numpy as np

from diatlas.models.analysis import Array

_GLANCE = 4  # so many patients for each value that is needed nearly always show that a variable has enough
_MANY = 2_000  # values, from which a glance saves time


def singled_out(values: Array, rows: Array, limit: int) -> int:
    """Counts the patients whom a group's statistics are in effect about, for `protect`.

    Args:
        values: a value or NaN for each patient.
        rows: the positions of the group's patients.
        limit: the largest group that is withheld.

    Returns:
        How many have neither the commonest value nor, if they are fewer, the second commonest. A value
        counts as shared where at least as many have it as are left. If none is, the size of the group.
    """
    return int(singled_out_in_groups([values], [rows], limit)[0, 0])


def singled_out_in_groups(variables: Sequence[Array], groups: Sequence[Array], limit: int) -> Array:
    """As `singled_out`, by `[variable, group]`. Each group is its patients' positions."""
    sizes, looks = np.array([len(rows) for rows in groups]), _GLANCE * (limit + 3)
    counts, filled = np.tile(sizes, (len(variables), 1)), np.flatnonzero(sizes)
    if not (len(variables) and len(filled)):
        return counts
    glanced = np.array([groups[at].take(np.arange(looks) * sizes[at] // looks) for at in filled.tolist()])
    glance = np.sort([values.take(glanced) for values in variables])
    doubtful = (glance[..., 1:] > glance[..., :-1]).sum(axis=-1) <= limit + 1
    for at in np.flatnonzero(doubtful.any(axis=1)).tolist():
        which = filled[doubtful[at]]
        own = variables[at].take(np.concatenate([groups[each] for each in which]))
        known, cells = own == own, np.arange(len(which)).repeat(sizes[which])
        counts[at, which] = singled_out_by_cell(own[known], cells[known], len(which))
    return counts


def singled_out_by_cell(values: Array, cells: Array, size: int) -> Array:
    """As `singled_out`, in each of `size` cells at once. No value may be NaN."""
    patients, first, second = _commonest(values, cells, size)
    others, left = patients - first, patients - first - second
    return np.where((left > 0) & (left <= second), left, np.where(others <= first, others, patients))


def singled_out_in_many(values: Array, cells: Array, patients: Array, limit: int) -> Array:
    """As `singled_out_by_cell`, given each cell's `patients`, but with all of them for a cell in which a
    glance shows over `limit` beyond the two commonest values. No more could then make the count small."""
    if len(values) <= _MANY:
        return singled_out_by_cell(values, cells, len(patients))
    step = math.isqrt(len(values)) // 12
    glanced, first, second = _commonest(values[::step], cells[::step], len(patients))
    if not (doubtful := (glanced - first - second <= limit) & (patients > 0)).any():
        return patients
    rows = np.flatnonzero(doubtful.take(cells))
    return np.where(doubtful, singled_out_by_cell(values[rows], cells[rows], len(patients)), patients)


def _commonest(values: Array, cells: Array, size: int) -> tuple[Array, Array, Array]:
    """Each cell's patients, and how many have its commonest value and its second commonest."""
    # Means of the same values can differ in their last bits. Adding zero makes -0 the same as 0.
    keys = cells.astype(np.int64) << 32 | (values.astype(np.float32) + 0).view(np.uint32)
    keys.sort()
    edges = np.ones(len(keys) + 1, bool)
    np.not_equal(keys[1:], keys[:-1], out=edges[1:-1])
    starts = np.flatnonzero(edges)
    # Each cell's numbers of patients who share a value, the largest last.
    shared = keys.take(starts[:-1]) >> 32 << 32 | starts[1:] - starts[:-1]
    shared.sort()
    bounds = shared.searchsorted(np.arange(size + 1) << 32)
    ranked = np.concatenate([[0, 0], shared & 0xFFFFFFFF])
    first, second = (ranked[bounds[1:] + 2 - rank] * (bounds[1:] - bounds[:-1] >= rank) for rank in (1, 2))
    return starts[bounds[1:]] - starts[bounds[:-1]], first, second
