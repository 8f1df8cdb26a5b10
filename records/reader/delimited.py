"""CSV and its relatives, streamed through Arrow's parser."""

import codecs
import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from records.errors import InputError
from records.reader.header import HEAD_ROWS, column_names, find_header
from records.reader.table import SET_ASIDE, Block, Opener, Table, encoded

BLOCK_BYTES = 2**23
"""Also the limit on the length of a row."""
MAX_COLUMNS = 20_000
_HEAD_BYTES = 2**19
_SEPARATORS = ",;\t|"
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949"]


class DelimitedTable(Table):
    def __init__(self, file: str, open_file: Opener, encoding: str | None) -> None:
        self.file, self._open, self._encoding = file, open_file, encoding
        with _Utf8(file, open_file(), encoding) as stream:
            head = io.StringIO(stream.read(_HEAD_BYTES).decode(errors="ignore"), newline="")
        lines = list(islice(head, HEAD_ROWS))
        self._separator = max(_SEPARATORS, key=lambda separator: _regularity(self._split(lines, separator)))
        rows = self._split(lines, self._separator)
        self.columns = ()
        if any(cell.strip() for _, row in rows for cell in row):
            position = find_header([row for _, row in rows])
            self._header_line, header = rows[position]
            self._width = _commonest_width(rows[position + 1 :])[0] or len(header)
            if max(self._width, len(header)) > MAX_COLUMNS:
                raise InputError(f"{file} has more than {MAX_COLUMNS:,} columns, which is the limit.")
            self.columns = column_names(header, len(header))

    def blocks(self, headers: Sequence[str]) -> Iterator[Block]:
        if not self.columns:
            return
        # Arrow takes the rows of the commonest width. The rest, which are few, go through `_ragged`.
        names = [*self.columns, *(f"\0{n}" for n in range(len(self.columns), self._width))]
        surplus = names[len(self.columns) :]
        others: dict[int, str] = {}
        skipped: list[int] = []

        def put_by(row: pyarrow.csv.InvalidRow) -> str:
            others[row.number] = row.text
            skipped.append(row.number - len(skipped))
            return "skip"

        first = self._header_line + 1
        try:
            with _Utf8(self.file, self._open(), self._encoding) as stream:
                for batch in self._batches(stream, names[: self._width], [*headers, *surplus], put_by):
                    numbers = np.arange(first, first + len(batch))
                    first += len(batch)
                    if skipped:
                        numbers += np.searchsorted(np.array(skipped), numbers, side="right")
                    yield numbers, self._checked(dict(zip(batch.schema.names, batch.columns, strict=True)), surplus, numbers)
        except pa.ArrowInvalid as error:
            if "Empty CSV file" not in str(error) and "skip" not in str(error):
                raise InputError(
                    f"{self.file}: a row after row {first - 1} is longer than {BLOCK_BYTES // 2**20} MB, which is "
                    "the limit. Look for a quotation mark that is never closed."
                ) from None
        if others:
            yield self._ragged(others, headers)

    def _batches(
        self, stream: "_Utf8", names: Sequence[str], headers: Sequence[str], put_by: object
    ) -> Iterator[pa.RecordBatch]:
        text = pa.dictionary(pa.int32(), pa.string())
        yield from pyarrow.csv.open_csv(
            stream,
            # Arrow numbers the rows that it rejects only when it parses on one thread.
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=BLOCK_BYTES, skip_rows=self._header_line, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=put_by,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(headers, text),
                include_columns=headers,
                include_missing_columns=True,
                check_utf8=False,
            ),
        )

    def _checked(self, cells: dict[str, pa.Array], surplus: Sequence[str], numbers: np.ndarray) -> dict[str, pa.Array]:
        for column in cells.values():
            for text in column.dictionary.filter(pc.match_substring_regex(column.dictionary, r"[\r\n]")).to_pylist():
                if self._holds_rows(text):
                    raise self._unclosed(numbers[pc.index(column.dictionary_decode(), text).as_py()])
        for name in surplus:
            column = cells.pop(name)
            filled = pc.not_equal(pc.utf8_trim_whitespace(column.dictionary), "").take(column.indices)
            if pc.any(filled).as_py():
                raise InputError(
                    f"{self.file}: row {numbers[pc.index(filled, True).as_py()]} has more cells than the header, as "
                    f"most rows do. Name every column, and quote any cell that holds “{self._separator}”."
                )
        return cells

    def _ragged(self, lines: dict[int, str], headers: Sequence[str]) -> Block:
        """Short rows are padded. In a long one a cell has been split, and the rest cannot be trusted."""
        width, rows = len(self.columns), []
        for number, line in lines.items():
            row = next((cells for _, cells in self._split([line], self._separator)), [])
            if any(map(self._holds_rows, row)):
                raise self._unclosed(number)
            rows.append(row + [""] * (width - len(row)))
        positions = {header: self.columns.index(header) for header in headers}
        cells = {header: encoded([row[position] for row in rows]) for header, position in positions.items()}
        reasons = ["more cells than the header" if "".join(row[width:]).strip() else None for row in rows]
        return np.array(list(lines)), cells | {SET_ASIDE: encoded(reasons)}

    def _holds_rows(self, cell: str) -> bool:
        return any(line.count(self._separator) == self._width - 1 for line in cell.splitlines()[1:])

    def _unclosed(self, number: int) -> InputError:
        return InputError(f"{self.file}: a quotation mark in row {number} is not closed, and hides the rows after it.")

    def _split(self, lines: Sequence[str], separator: str) -> list[tuple[int, list[str]]]:
        """Rows, each with the number of its last line."""
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            return [(reader.line_num, row) for row in reader]
        except csv.Error:
            raise InputError(
                f"{self.file} has a cell of more than {csv.field_size_limit():,} characters, which is the limit. "
                "Look for a quotation mark that is never closed."
            ) from None


def _commonest_width(rows: Sequence[tuple[int, list[str]]]) -> tuple[int, int]:
    widths = Counter(len(row) for _, row in rows if len(row) > 1)
    return widths.most_common(1)[0] if widths else (0, 0)


def _regularity(rows: Sequence[tuple[int, list[str]]]) -> int:
    width, count = _commonest_width(rows)
    return (width - 1) * count


class _Utf8(io.RawIOBase):
    """A file as UTF-8. Its encoding shows only where it leaves ASCII, which may be far from its start."""

    def __init__(self, file: str, stream: IO[bytes], encoding: str | None) -> None:
        self._file, self._stream, self._encoding = file, stream, encoding
        self._decoder: codecs.IncrementalDecoder | None = None
        self._rest = b""

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        while len(self._rest) < size and (block := self._stream.read(size)):
            self._rest += block if self._is_ascii(block) else self._decoded(block)
        block, self._rest = self._rest[:size], self._rest[size:]
        return block

    def close(self) -> None:
        self._stream.close()
        super().close()

    def _is_ascii(self, block: bytes) -> bool:
        return self._decoder is None and block.isascii() and b"\0" not in block[:4]

    def _decoded(self, block: bytes) -> bytes:
        try:
            if self._decoder is None:
                block += self._stream.readline(2**16)  # never judge half a character
                block += self._stream.read(-len(block) % 4 if b"\0" in block[:64] else 0)
                match = charset_normalizer.from_bytes(block, threshold=1, cp_isolation=_ENCODINGS).best()
                self._decoder = codecs.getincrementaldecoder(self._encoding or (match.encoding if match else "utf_8"))()
            return self._decoder.decode(block).removeprefix("\ufeff").encode()
        except UnicodeError:
            raise InputError(
                f"{self._file} is not text in one encoding. Save it as UTF-8, or set reading.encoding in the study file."
            ) from None
