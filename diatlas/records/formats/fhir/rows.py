"""Rows that arrive singly or a few at a time, packed into categorical columns as they come."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from diatlas.records.formats.fhir.versions import Version, timestamps, version_number
from diatlas.records.reader.cells import Array, as_text
from diatlas.records.reader.table import encoded

_BLOCK_ROWS, _MOST_SINGLE = 2048, 256
"""Cells are packed while they are still in the processor's cache."""


class Origin(NamedTuple):
    number: int
    """Its line in NDJSON, or its place in its bundle."""
    id: str | int | None
    source: int
    """The number of its `ResourceSource`."""
    last_updated: str | None = None
    version_id: str | int | None = None
    in_bundle: Version = Version()


def identity(resource_id: str | int | None) -> int:
    """An id as a number, which takes less room. With no id it is 0."""
    return 0 if resource_id is None else hash(str(resource_id))


class RowBuffer:
    """Its columns hold text, except for those in `numeric`."""

    def __init__(self, *columns: str, numeric: Sequence[str] = ()) -> None:
        self._numeric, columns = numeric, (*columns, *numeric)
        self._blocks: dict[str, list[pa.Array]] = {name: [] for name in columns}
        self._origins: list[dict[str, Array]] = []
        self._cells: dict[str, list[Any]] = {name: [] for name in (*Origin._fields, *columns)}
        self._single: list[tuple[Any, ...]] = []

    def __bool__(self) -> bool:
        return bool(self._single or self._cells["number"] or self._origins)

    def add(self, origin: Origin, cells: tuple[str | None, ...]) -> None:
        """Adds a row. Cells left off the end are missing."""
        self._single.append(origin + cells)
        if len(self._single) == _MOST_SINGLE:
            self._take_single()

    def extend(self, columns: Mapping[str, Sequence[Any]]) -> None:
        """Adds rows, from the fields of their origins and their columns. One that is left out is missing."""
        self._take_single()
        missing = [None] * len(columns["number"])
        for name, cells in self._cells.items():
            cells += columns.get(name, missing)
        if len(self._cells["number"]) >= _BLOCK_ROWS:
            self._pack()

    def frames(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Every row; and its `identity`, its `source` and the fields of its version. Empties the blocks."""
        self._take_single()
        self._pack()
        blocks, self._origins = self._origins, []
        fields = {name: np.concatenate([each.pop(name) for each in blocks]) for name in list(blocks[0])}
        origins = pd.DataFrame(index=fields.pop("row"), data=fields, copy=False)
        columns = {}
        for name in list(self._blocks):
            column = pa.chunked_array(self._blocks.pop(name)).to_pandas()
            columns[name] = column.to_numpy() if name in self._numeric else as_text(column).array
        return pd.DataFrame(columns, origins.index, copy=False), origins

    def _take_single(self) -> None:
        rows, self._single = self._single, []
        if rows:
            self.extend(dict(zip(self._cells, zip_longest(*rows), strict=False)))

    def _pack(self) -> None:
        cells = self._cells
        if not cells["number"]:
            return
        self._cells = {name: [] for name in cells}
        self._origins.append(
            {
                "row": np.fromiter(cells["number"], np.int64),
                "identity": _identities(cells["id"]),
                "source": np.fromiter(cells["source"], np.int32),
                **_versions(cells["last_updated"], cells["version_id"], cells["in_bundle"]),
            }
        )
        for name, blocks in self._blocks.items():
            blocks.append(
                pa.array(cells[name], pa.float64()) if name in self._numeric else _texts(cells[name])
            )


def _identities(ids: list[str | int | None]) -> Array:
    """Nearly always they are all text, whose `identity` is its hash."""
    return np.fromiter(map(hash if set(map(type, ids)) == {str} else identity, ids), np.int64)


def _texts(cells: list[str | None]) -> pa.Array:
    own = _once(cells)
    return encoded(own) if own is cells else encoded(own).take(np.zeros(len(cells), np.int32))


def _once(cells: list[Any]) -> list[Any]:
    """The first cell alone, where all are the same. So it is in half of the columns, and is quick to see."""
    return cells[:1] if cells[0] == cells[-1] and cells.count(cells[0]) == len(cells) else cells


def _versions(updated: list[str | None], numbers: list[Any], in_bundle: list[Version]) -> dict[str, Array]:
    """`Meta.version`, for many resources at once."""
    given = np.array(_once(in_bundle), float).T
    number = np.array([version_number(each) for each in _once(numbers)], float)
    own = timestamps(updated), number, np.array(np.nan)
    return {
        field: np.broadcast_to(np.where(np.nan_to_num(first), first, second), len(updated))
        for field, first, second in zip(Version._fields, own, given, strict=True)
    }
