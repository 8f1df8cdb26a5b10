"""CSV and its relatives, streamed through Arrow's parser."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from records.errors import InputError
from records.reader.cells import Array
from records.reader.decoding import Utf8Stream
from records.reader.header import HEAD_ROWS, column_names, find_header
from records.reader.table import SET_ASIDE, Block, Opener, Table, encoded

BLOCK_BYTES = 2**23
"""Also the limit on the length of a row."""
_HEAD_BYTES = 2**19
_SEPARATORS = ",;\t|"


class _QuoteError(InputError):
    def __init__(self, file: str, problem: str) -> None:
        super().__init__(f"{file}: {problem}. Look for a quotation mark that is never closed.")


class DelimitedTable(Table):
    def __init__(self, file: str, open_file: Opener, encoding: str | None) -> None:
        self.file, self.columns, self._quoted = file, (), True
        self._open = lambda: Utf8Stream(file, open_file(), encoding)
        with self._open() as stream:
            head = io.StringIO(stream.read(_HEAD_BYTES).decode(errors="ignore"), newline="")
        lines = list(islice(head, HEAD_ROWS))
        self._separator = max(_SEPARATORS, key=lambda each: _regularity(self._split(lines, each)))
        rows = self._split(lines, self._separator)
        if any(cell.strip() for _, row in rows for cell in row):
            position = find_header([row for _, row in rows])
            self._header_line, header = rows[position]
            self._width = _commonest_width(rows[position + 1 :])[0] or len(header)
            self.columns = column_names(file, header)

    def read(
        self, columns: Sequence[str] | None = None, keep: Callable[[pd.DataFrame], Any] | None = None
    ) -> pd.DataFrame:
        try:
            return super().read(columns, keep)
        except _QuoteError:
            if self._separator != "\t":
                raise
        # Tab-separated values come in two dialects, and in the stricter one a quotation mark is plain text.
        self._quoted = False
        return super().read(columns, keep)

    def blocks(self, headers: Sequence[str]) -> Iterator[Block]:
        """Arrow takes the rows of the commonest width. The others, which are few, come last."""
        if not self.columns:
            return
        ragged: dict[int, str] = {}
        skipped: list[int] = []

        def put_by(row: pyarrow.csv.InvalidRow) -> str:
            ragged[row.number] = row.text
            skipped.append(row.number - len(skipped))
            return "skip"

        first = self._header_line + 1
        try:
            for batch in self._batches(headers, put_by):
                numbers = np.arange(first, first + len(batch))
                first += len(batch)
                if skipped:
                    numbers += np.searchsorted(np.array(skipped), numbers, side="right")
                self._check(batch, numbers)
                yield numbers, {header: batch[header] for header in headers if header in batch.schema.names}
        except pa.ArrowInvalid as error:
            if "straddl" in str(error) or "out of sync" in str(error):
                problem = f"a row after row {first - 1} is longer than the limit of {BLOCK_BYTES // 2**20} MB"
                raise _QuoteError(self.file, problem) from None
            if first > self._header_line + 1:  # otherwise Arrow has found no rows under the header
                raise
        if ragged:
            yield self._ragged(ragged, headers)

    def _batches(self, headers: Sequence[str], put_by: object) -> Iterator[pa.RecordBatch]:
        names = [*self.columns, *(f"\0{n}" for n in range(len(self.columns), self._width))][: self._width]
        text = pa.dictionary(pa.int32(), pa.string())
        types = dict.fromkeys(names, pa.string()) | dict.fromkeys(headers, text)
        # Arrow numbers the rows that it rejects only when it parses on one thread.
        reading = pyarrow.csv.ReadOptions(use_threads=False, block_size=BLOCK_BYTES, skip_rows=self._header_line, column_names=names)
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self._separator,
            quote_char=self._quoted and '"',
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=put_by,
        )
        with self._open() as stream:
            converting = pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False)
            yield from pyarrow.csv.open_csv(stream, reading, parsing, converting)

    def _check(self, batch: pa.RecordBatch, numbers: Array) -> None:
        """Looks at every column: an open quotation mark in one that is not read hides rows as well."""
        for position, column in enumerate(batch.columns):
            texts = column.dictionary if pa.types.is_dictionary(column.type) else column
            data = texts.buffers()[2].to_pybytes()
            if b"\n" in data or b"\r" in data:
                cells = column.cast(pa.string())
                for at in np.flatnonzero(pc.match_substring_regex(cells, r"[\r\n]")):
                    self._check_closed(cells[at].as_py(), numbers[at])
            if position >= len(self.columns) and data.strip():
                at = pc.index(pc.match_substring_regex(column, r"\S"), True).as_py()
                raise InputError(
                    f"{self.file}: row {numbers[at]} has more cells than the header, as most rows do. "
                    f"Name every column, and quote any cell that holds “{self._separator}”."
                )

    def _check_closed(self, cell: str, number: int) -> None:
        lines = cell.splitlines()
        counts = [line.count(self._separator) for line in lines]
        # One whole row inside a cell, or the end of one row and the start of the next.
        if self._width - 1 in counts[1:] or (len(lines) == 2 and sum(counts) == self._width - 1 > 2):
            raise _QuoteError(self.file, f"a cell in row {number} runs on into the rows below it")

    def _ragged(self, lines: dict[int, str], headers: Sequence[str]) -> Block:
        """Short rows are padded. In a long one a cell has been split, and the rest cannot be trusted."""
        width, rows = len(self.columns), []
        for number, line in lines.items():
            row = next((cells for _, cells in self._split([line], self._separator)), [])
            for cell in row:
                self._check_closed(cell, number)
            rows.append(row + [""] * (width - len(row)))
        positions = {header: self.columns.index(header) for header in headers}
        cells = {header: encoded([row[at] for row in rows]) for header, at in positions.items()}
        reasons = ["more cells than the header" if "".join(row[width:]).strip() else None for row in rows]
        return np.array(list(lines)), cells | {SET_ASIDE: encoded(reasons)}

    def _split(self, lines: Sequence[str], separator: str) -> list[tuple[int, list[str]]]:
        """Rows, each with the number of its last line."""
        quotechar = '"' if self._quoted else None
        reader = csv.reader(lines, delimiter=separator, quotechar=quotechar, skipinitialspace=True)
        try:
            return [(reader.line_num, row) for row in reader]
        except csv.Error:
            problem = f"a cell is longer than the limit of {csv.field_size_limit():,} characters"
            raise _QuoteError(self.file, problem) from None


def _commonest_width(rows: Sequence[tuple[int, list[str]]]) -> tuple[int, int]:
    widths = Counter(len(row) for _, row in rows if len(row) > 1)
    return widths.most_common(1)[0] if widths else (0, 0)


def _regularity(rows: Sequence[tuple[int, list[str]]]) -> int:
    width, count = _commonest_width(rows)
    return (width - 1) * count
