"""Joins the tables of one kind: within each patient's life, sorted, and each event once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from diatlas.records.cleaning.ledger import Rows, concat
from diatlas.records.raw import Cause
from diatlas.records.reader.cells import Array, Column, codes_of, narrowest
from diatlas.records.tables import DAY
from diatlas.records.threads import rowwise

_ROUNDING = 0.015
"""How far one result can differ from itself, when a laboratory rounds it in each of two units."""
MOST_SORTED_SLOWLY = 100_000


def join_events(
    parts: list[tuple[Rows, pd.DataFrame]],
    patients: pd.DataFrame,
    when: str,
    keys: Sequence[str],
    ties: Sequence[str],
) -> pd.DataFrame:
    """Sorts by patient, `when`, `keys` and then `ties`. Rows that are alike in all of them are one event.

    Args:
        parts: each table, with a frame that has a row for each of its raw rows. The list is emptied.
    """
    _within_life(parts, when, patients)
    tables, events = [rows for rows, _ in parts], concat([frame for _, frame in parts])
    parts.clear()  # or every event would be held twice
    for name in (
        events.select_dtypes("category").columns.intersection([*keys, *ties]).difference(["variable"])
    ):
        events[name] = events[name].cat.reorder_categories(events[name].cat.categories.sort_values())

    kept = np.concatenate([rows.kept for rows in tables])
    order, tied = sort_order([events[name] for name in ("patient_id", when, *keys)], kept)
    in_tie = np.flatnonzero(tied | np.append(tied[1:], False))
    values = [_sortable(events[name].iloc[order[in_tie]]) for name in ties]
    within = np.lexsort([*reversed(values), np.cumsum(~tied[in_tie])])
    order[in_tie] = order[in_tie][within]
    again = tied[in_tie]
    for value in values:
        own, before = value[within][1:], value[within][:-1]
        again[1:] &= (own == before) | (pd.isna(own) & pd.isna(before))
    _set_aside_repeats(tables, order[in_tie[again]], when, "the same as another row")
    once = np.ones(len(order), bool)
    once[in_tie[again]] = False
    if "converted" in events:
        in_tie = in_tie[~again]
        echoes = in_tie[_in_both_units(events.iloc[order[in_tie]], tied[in_tie])]
        _set_aside_repeats(tables, order[echoes], "value", "the same result as another row, in another unit")
        once[echoes] = False
        del events["converted"]
    order = order[once]
    return pd.DataFrame(take_columns(events, order), copy=False)


def _within_life(parts: Sequence[tuple[Rows, pd.DataFrame]], when: str, patients: pd.DataFrame) -> None:
    # A birth is often known only to the year.
    born, died = patients["birth_date"].to_numpy() - 366 * DAY, patients["death_date"].to_numpy() + DAY
    for rows, frame in parts if len(patients) else ():
        events = frame[when].to_numpy(), frame["patient_id"].to_numpy()
        rows.set_aside(rowwise(lambda d, p: d >= died.take(p), *events), when, "after the patient's death")
        rows.set_aside(rowwise(lambda d, p: d < born.take(p), *events), when, "before the patient's birth")


def take_columns(frame: pd.DataFrame, positions: Array) -> dict[str, Any]:
    """These rows of each column, as new arrays. Empties the frame as it goes, to hold little twice."""

    def take(column: Column) -> Any:
        if isinstance(column.dtype, pd.CategoricalDtype):
            return pd.Categorical.from_codes(
                rowwise(codes_of(column).take, positions), dtype=column.dtype, validate=False
            )
        return rowwise(column.to_numpy().take, positions)

    return {name: take(frame.pop(name)) for name in list(frame.columns)}


def sort_order(keys: Sequence[Column], kept: Array) -> tuple[Array, Array]:
    """The kept rows in stable order, and for each whether its keys are those of the one before.

    Sorting plain integers, with the row number in their last bits, is several times faster than argsort.
    """
    if not kept.any():
        return np.empty(0, int), np.empty(0, bool)
    values = [_sortable(key) for key in keys]
    steps = [86400 if key.name == "date" else 1 for key in keys]
    lows = [int(value.min(where=kept, initial=value.max())) for value in values]
    bits = [
        ((int(value.max()) - low) // step).bit_length()
        for value, low, step in zip(values, lows, steps, strict=True)
    ]
    row_bits = len(kept).bit_length()
    if sum(bits) + row_bits > 63 and bits[0] and len(kept) > MOST_SORTED_SLOWLY:
        # Each half of the first key's range needs fewer bits, for that key and for its rows.
        lower = values[0] <= (lows[0] + int(values[0].max())) // 2
        orders, ties = [], []
        for half in (lower, ~lower):
            rows = np.flatnonzero(half & kept).astype(narrowest(len(kept)))
            order, tied = sort_order([key.iloc[rows] for key in keys], np.ones(len(rows), bool))
            orders.append(rows[order])
            ties.append(tied)
        return np.concatenate(orders), np.concatenate(ties)
    if sum(bits) + row_bits > 63:
        order = np.lexsort(values[::-1])
        order = order[kept[order]]
        return order, np.append(
            False, np.logical_and.reduce([np.diff(value[order]) == 0 for value in values])
        )

    def pack(wanted: Array, row: Array, *parts: Array) -> Array:
        key = np.zeros(len(row), np.int64)
        for part, low, step, width in zip(parts, lows, steps, bits, strict=True):
            key = (key << width) + (part.astype(np.int64) - low) // step
        return np.where(wanted, (key << row_bits) + row, -1)

    packed = rowwise(pack, kept, np.arange(len(kept), dtype=narrowest(len(kept))), *values)
    packed.sort()
    packed = packed[len(kept) - np.count_nonzero(kept) :]
    tied = np.append(False, rowwise(lambda a, b: (a ^ b) < (1 << row_bits), packed[1:], packed[:-1]))
    return rowwise(lambda key: (key & ((1 << row_bits) - 1)).astype(narrowest(len(kept))), packed), tied


def _sortable(column: Column) -> Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return codes_of(column)
    values: Array = column.to_numpy()
    return values.view(np.int64) if values.dtype.kind == "M" else values


def _in_both_units(events: pd.DataFrame, tied: Array) -> Array:
    """Converted values that stand beside the same result in the canonical unit."""
    value, converted = events["value"].to_numpy(), events["converted"].to_numpy()
    alike = tied[1:] & (converted[1:] != converted[:-1]) & np.isclose(value[1:], value[:-1], rtol=_ROUNDING)
    return np.asarray(converted & (np.append(alike, False) | np.append(False, alike))[: len(value)])


def _set_aside_repeats(tables: Sequence[Rows], positions: Array, name: str, reason: str) -> None:
    positions, first = np.sort(positions), 0
    for rows in tables:
        low, high = np.searchsorted(positions, [first, first + len(rows)])
        rows.set_aside(positions[low:high] - first, name, reason, Cause.NOT_NEEDED)
        first += len(rows)
