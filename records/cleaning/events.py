"""Joins the tables of one kind: within each patient's life, sorted, and each event once."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from records.cleaning.dates import DAY
from records.cleaning.ledger import Rows, concat
from records.reader.cells import Array, codes_of

_ROUNDING = 0.015
"""How far one result can differ from itself, when a laboratory rounds it in each of two units."""


def join_events(
    parts: Sequence[tuple[Rows, pd.DataFrame]], patients: pd.DataFrame, when: str, keys: Sequence[str], ties: Sequence[str]
) -> pd.DataFrame:
    """Sorts by patient, `when`, `keys` and then `ties`. Rows that are alike in all of them are one event.

    Args:
        parts: each table, with a frame that has a row for each of its raw rows.
    """
    born, died = patients["birth_date"].to_numpy(), patients["death_date"].to_numpy()
    for rows, frame in parts if len(patients) else ():
        patient, date = frame["patient_id"].to_numpy(), frame[when].to_numpy()
        rows.set_aside(date >= (died + DAY).take(patient), when, "after the patient's death")
        # A birth is often known only to the year.
        rows.set_aside(date < (born - 366 * DAY).take(patient), when, "before the patient's birth")
    events = concat([frame for _, frame in parts])
    for name in events.select_dtypes("category").columns.difference(["variable"]):
        events[name] = events[name].cat.reorder_categories(events[name].cat.categories.sort_values())

    kept = np.flatnonzero(np.concatenate([rows.kept for rows, _ in parts]))
    order, tied = sort_order([_sortable(events[name], when == "date")[kept] for name in ("patient_id", when, *keys)])
    order = kept[order]
    in_tie = np.flatnonzero(tied | np.append(tied[1:], False))
    values = [_sortable(events[name].iloc[order[in_tie]], True) for name in ties]
    within = np.lexsort([*reversed(values), np.cumsum(~tied[in_tie])])
    order[in_tie] = order[in_tie][within]
    again = tied[in_tie]
    for value in values:
        again[1:] &= value[within][1:] == value[within][:-1]
    _set_aside(parts, order[in_tie[again]], when, "the same as another row")
    once = np.ones(len(order), bool)
    once[in_tie[again]] = False
    if "converted" in events:
        in_tie = in_tie[~again]
        echoes = in_tie[_in_both_units(events.iloc[order[in_tie]], tied[in_tie])]
        _set_aside(parts, order[echoes], "value", "the same result as another row, in another unit")
        once[echoes] = False
        del events["converted"]
    return events.take(order[once]).reset_index(drop=True)


def sort_order(keys: Sequence[Array]) -> tuple[Array, Array]:
    """The stable order by integer keys, and for each sorted row whether it ties with the one before."""
    size = len(keys[0])
    if not size:
        return np.empty(0, int), np.empty(0, bool)
    lows = [int(key.min()) for key in keys]
    bits = [(int(key.max()) - low).bit_length() for key, low in zip(keys, lows, strict=True)]
    if sum(bits) + size.bit_length() > 63:
        order = np.lexsort(keys[::-1])
        return order, np.append(False, np.logical_and.reduce([np.diff(key[order]) == 0 for key in keys]))
    # Sorting plain integers, with the row number in their last bits, is several times faster than argsort.
    packed = np.zeros(size, np.int64)
    for key, low, width in zip((*keys, np.arange(size)), (*lows, 0), (*bits, size.bit_length()), strict=True):
        packed <<= width
        packed += key
        packed -= low
    packed.sort()
    order = packed & ((1 << size.bit_length()) - 1)
    packed >>= size.bit_length()
    return order, np.append(False, packed[1:] == packed[:-1])


def _sortable(column: "pd.Series[object]", whole_days: bool) -> Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return codes_of(column)
    values = column.to_numpy()
    return values.view(np.int64) // (86400 if whole_days else 1) if values.dtype.kind == "M" else values


def _in_both_units(events: pd.DataFrame, tied: Array) -> Array:
    """Converted values that stand beside the same result in the canonical unit."""
    value, converted = events["value"].to_numpy(), events["converted"].to_numpy()
    alike = tied[1:] & (converted[1:] != converted[:-1]) & np.isclose(value[1:], value[:-1], rtol=_ROUNDING)
    return converted & (np.append(alike, False) | np.append(False, alike))[: len(value)]


def _set_aside(parts: Sequence[tuple[Rows, pd.DataFrame]], positions: Array, name: str, reason: str) -> None:
    positions, first = np.sort(positions), 0
    for rows, _ in parts:
        low, high = np.searchsorted(positions, [first, first + len(rows)])
        rows.set_aside(positions[low:high] - first, name, reason)
        first += len(rows)
