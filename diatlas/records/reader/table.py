"""What a table offers, whatever kind of file it is in."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from types import MappingProxyType
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from diatlas.records.reader.cells import Array, cell_text, codes_of, constant, from_blocks, narrowest
from diatlas.records.reader.shortening import EXACT, Shortening, shortened
from diatlas.records.study import table_name
from diatlas.records.threads import in_threads, rowwise

Opener = Callable[[], IO[bytes]]
Block = tuple[Array, dict[str, pa.Array]]
"""Row numbers, and dictionary-encoded columns by header."""
TOO_MANY_CELLS = "more cells than the header"
SET_ASIDE = "set_aside"
_HEAD_ROWS = 30_000


class Table(ABC):
    """Rows under a header. Opening one reads only its first rows.

    Attributes:
        file: what the quality report calls it.
        columns: its headers.
        labels: what the file says of each column, as a Stata file may.
    """

    file: str
    columns: tuple[str, ...]
    labels: Mapping[str, str] = MappingProxyType({})

    @property
    def name(self) -> str:
        """The file's or the sheet's name, in lower case and without an ending."""
        return table_name(self.file)

    @abstractmethod
    def blocks(self, headers: Sequence[str]) -> Iterator[Block]:
        """A part of the rows at a time. A block of malformed rows has the column `set_aside` too."""

    def first_cells(self, headers: Sequence[str], rows: int) -> dict[str, list[str]]:
        block = self._first_block(headers, rows) if headers else None
        first = block[1] if block else {}
        return {header: _cell_texts(first[header][:rows]) if header in first else [] for header in headers}

    def _first_block(self, headers: Sequence[str], rows: int) -> Block | None:
        """Only so many of its rows are needed."""
        return next(self.blocks(headers), None)

    def head(self, headers: Sequence[str]) -> pd.DataFrame:
        """As `read`, but only the first few megabytes."""
        blocks, rows = [], 0
        for block in self.blocks(headers):
            blocks.append(_compact({}, block))
            if (rows := rows + len(block[0])) >= _HEAD_ROWS:
                break
        return _frame(blocks, {header: header for header in headers})

    def preview(self) -> tuple[str, ...]:
        """The first columns, each with its first few cells."""
        first = self.first_cells(self.columns[:30], 3)
        return tuple(f"{header[:60]}: {' | '.join(c[:30] for c in cells)}" for header, cells in first.items())

    def read(
        self,
        columns: Sequence[str] | None = None,
        keep: Callable[[pd.DataFrame], Any] | None = None,
        shorten: Mapping[str, Shortening] | None = None,
    ) -> pd.DataFrame:
        """Categoricals of text, indexed by row number, with the reason for any malformed row in `set_aside`.

        Args:
            columns: matched in any letter case. One that the table lacks is all missing.
            keep: gives a mask of the rows to keep from each block, so that the others are never held.
            shorten: headers, with how to shorten their cells.
        """
        known = {header.casefold(): header for header in self.columns}
        names = self.columns if columns is None else columns
        wanted = {name: known.get(name.casefold(), "") for name in names}
        headers = list(dict.fromkeys(header for header in wanted.values() if header))

        def kept(block: Block) -> Block:
            if not keep:
                return block
            mask = np.asarray(keep(_frame([_compact({}, block)], wanted)), bool)
            cells = {h: c.filter(mask).dictionary_decode().dictionary_encode() for h, c in block[1].items()}
            return block[0][mask], cells

        blocks = map(kept, self.blocks(headers or self.columns[:1]))
        frame = _frame(list(in_threads(partial(_compact, shorten or {}), blocks)), wanted)
        codes = [codes_of(frame[name]) for name in (*wanted, SET_ASIDE)]
        filled = rowwise(lambda *parts: reduce(np.logical_or, (part >= 0 for part in parts)), *codes)
        frame = frame if filled.all() else frame[filled]
        return frame if frame.index.is_monotonic_increasing else frame.sort_index()


def _cell_texts(column: pa.Array) -> list[str]:
    cells = column.dictionary_decode()
    if cells.type == pa.string():  # NumPy makes these several times as fast as Arrow does
        return list(cells.fill_null("").to_numpy(zero_copy_only=False))
    return [cell_text(cell) or "" for cell in cells.to_pylist()]


def encoded(cells: Sequence[str | None]) -> pa.Array:
    return pa.array(cells, pa.string()).dictionary_encode()


@dataclass(frozen=True)
class _Compact:
    """A block as it is held until the whole table is read: a byte or two for most cells."""

    rows: pd.Index
    cells: dict[str, tuple[Array, pa.Array]]
    exact: dict[str, Array]


def _compact(shorten: Mapping[str, Shortening], block: Block) -> _Compact:
    numbers, columns = block
    is_run = len(numbers) and numbers[-1] - numbers[0] == len(numbers) - 1
    compact = _Compact(pd.RangeIndex(numbers[0], numbers[-1] + 1) if is_run else pd.Index(numbers), {}, {})
    for header, whole in columns.items():
        column, lost = shortened(whole, shorten[header]) if header in shorten else (whole, None)
        codes = column.indices.fill_null(-1).to_numpy().astype(narrowest(len(column.dictionary)))
        compact.cells[header] = codes, column.dictionary
        if lost is not None:
            compact.exact[header] = lost
    return compact


def _frame(blocks: list[_Compact], wanted: dict[str, str]) -> pd.DataFrame:
    """Empties the blocks as it goes, so that the table is never held twice."""

    def column(header: str) -> Any:
        if not any(header in block.cells for block in blocks):
            return constant(None, index).array
        nothing = pa.array([], pa.string())
        return from_blocks(
            [b.cells.pop(header, (np.full(len(b.rows), -1, np.int8), nothing)) for b in blocks]
        )

    index = pd.RangeIndex(0).append([block.rows for block in blocks])
    wanted = wanted | {SET_ASIDE: SET_ASIDE}
    headers = list(dict.fromkeys(wanted.values()))
    by_header = dict(
        zip(
            headers,
            (in_threads if len(blocks) > 1 or len(index) > _HEAD_ROWS else map)(column, headers),
            strict=True,
        )
    )
    columns = {name: by_header[header] for name, header in wanted.items()}
    for header in {header for block in blocks for header in block.exact}:
        columns[header + EXACT] = np.concatenate(
            [b.exact.pop(header, np.full(len(b.rows), np.nan)) for b in blocks]
        )
    return pd.DataFrame(columns, index=index, copy=False)
