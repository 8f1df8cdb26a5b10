"""What a table offers, whatever kind of file it is in."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from records.reader.cells import Array, cell_text, codes_of, constant, from_blocks, narrowest
from records.study import table_name
from records.threads import in_threads

Opener = Callable[[], IO[bytes]]
Block = tuple[Array, dict[str, pa.Array]]
"""Row numbers, and dictionary-encoded columns by header."""
_Compact = tuple[pd.Index, dict[str, tuple[Array, pa.Array]]]
SET_ASIDE = "set_aside"


class Table(ABC):
    """Rows under a header. Opening one reads only its first rows.

    Attributes:
        file: what the quality report calls it.
        columns: its headers.
    """

    file: str
    columns: tuple[str, ...]

    @property
    def name(self) -> str:
        """The file's or the sheet's name, in lower case and without an ending."""
        return table_name(self.file)

    @abstractmethod
    def blocks(self, headers: Sequence[str]) -> Iterator[Block]:
        """A part of the rows at a time. A block of malformed rows has the column `set_aside` too."""

    def preview(self) -> tuple[str, ...]:
        """The first columns, each with its first few cells."""
        headers = self.columns[:30]
        block = next(self.blocks(headers), None)
        first = block[1] if block else {}
        cells: list[list[object]] = [
            first[header][:3].to_pylist() if header in first else [] for header in headers
        ]
        shown = [" | ".join((cell_text(cell) or "")[:30] for cell in column) for column in cells]
        return tuple(f"{header[:60]}: {text}" for header, text in zip(headers, shown, strict=True))

    def read(
        self, columns: Sequence[str] | None = None, keep: Callable[[pd.DataFrame], Any] | None = None
    ) -> pd.DataFrame:
        """Categoricals of text, indexed by row number, with the reason for any malformed row in `set_aside`.

        Args:
            columns: matched in any letter case. One that the table lacks is all missing.
            keep: gives a mask of the rows to keep from each block, so that the others are never held.
        """
        known = {header.casefold(): header for header in self.columns}
        wanted = {
            name: known.get(name.casefold(), "") for name in (self.columns if columns is None else columns)
        }
        headers = list(dict.fromkeys(header for header in wanted.values() if header))
        blocks = []
        for numbers, cells in self.blocks(headers or self.columns[:1]):
            if keep:
                mask = np.asarray(keep(_frame([_compact(numbers, cells)], wanted)), bool)
                numbers = numbers[mask]
                cells = {h: c.filter(mask).dictionary_decode().dictionary_encode() for h, c in cells.items()}
            blocks.append(_compact(numbers, cells))
        frame = _frame(blocks, wanted)
        filled = reduce(np.logical_or, (codes_of(column) >= 0 for _, column in frame.items()))
        frame = frame if filled.all() else frame[filled]
        return frame if frame.index.is_monotonic_increasing else frame.sort_index()


def encoded(cells: Sequence[str | None]) -> pa.Array:
    return pa.array(cells, pa.string()).dictionary_encode()


def _compact(numbers: Array, cells: dict[str, pa.Array]) -> _Compact:
    """As it is held until the whole table is read: a byte or two for most cells."""
    is_run = len(numbers) and numbers[-1] - numbers[0] == len(numbers) - 1
    index = pd.RangeIndex(numbers[0], numbers[-1] + 1) if is_run else pd.Index(numbers)
    return index, {
        header: (
            column.indices.fill_null(-1).to_numpy().astype(narrowest(len(column.dictionary))),
            column.dictionary,
        )
        for header, column in cells.items()
    }


def _frame(blocks: list[_Compact], wanted: dict[str, str]) -> pd.DataFrame:
    """Empties the blocks as it goes, so that the table is never held twice."""

    def column(header: str) -> Any:
        if not any(header in cells for _, cells in blocks):
            return constant(None, index).array
        nothing = pa.array([], pa.string())
        return from_blocks(
            [
                cells.pop(header) if header in cells else (np.full(len(rows), -1, np.int8), nothing)
                for rows, cells in blocks
            ]
        )

    index = pd.RangeIndex(0).append([rows for rows, _ in blocks])
    wanted = wanted | {SET_ASIDE: SET_ASIDE}
    headers = list(dict.fromkeys(wanted.values()))
    columns = dict(zip(headers, in_threads(column, headers), strict=True))
    return pd.DataFrame({name: columns[header] for name, header in wanted.items()}, index=index, copy=False)
