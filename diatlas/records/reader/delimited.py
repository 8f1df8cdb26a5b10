"""CSV and its relatives, streamed a block at a time through Arrow's parser."""

import csv
import io
import threading
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from diatlas.records.errors import InputError
from diatlas.records.reader.decoding import utf8_blocks
from diatlas.records.reader.header import HEAD_ROWS, column_names, find_header
from diatlas.records.reader.table import SET_ASIDE, TOO_MANY_CELLS, Block, Opener, Table, encoded
from diatlas.records.threads import in_threads

BLOCK_BYTES = 2**23
"""Also the limit on the length of a row."""
_HEAD_BYTES = 2**19
_STRAY_BYTES = 2**17
"""How far back a quotation mark in the middle of a cell is looked for."""
_SEPARATORS = ",;\t|"
_RUNS_ON = "has a quotation mark that is never closed, which hides the rows below it"
_CHANGING_LIMIT = threading.Lock()


class DelimitedTable(Table):
    def __init__(self, file: str, open_file: Opener, encoding: str | None) -> None:
        self.file, self.columns, self._open, self._encoding = file, (), open_file, encoding
        lines = _head(file, open_file, encoding)
        text = "".join(lines)
        splits = {each: _split(lines, each) for each in _SEPARATORS if each == "," or each in text}
        self._separator = max(splits, key=lambda each: _regularity(splits[each]))
        rows = splits[self._separator]
        if any(cell.strip() for _, row in rows for cell in row):
            position = find_header([row for _, row in rows])
            last_line, header = rows[position]
            self._header_row, self._header_bytes = position + 1, len("".join(lines[:last_line]).encode())
            self._width = _commonest_width(rows[position + 1 :])[0] or len(header)
            self.columns = column_names(file, header)

    def blocks(self, headers: Sequence[str]) -> Iterator[Block]:
        if not self.columns:
            return
        first = self._header_row + 1
        for blocks, faults in in_threads(partial(self._parse, headers), self._whole_rows()):
            if faults:
                raise InputError(f"{self.file}: row {first + min(faults)} {faults[min(faults)]}.")
            for positions, cells in blocks:
                yield positions + first, cells
            first += sum(len(positions) for positions, _ in blocks)

    def _first_block(self, headers: Sequence[str], rows: int) -> Block | None:
        """Parses only the start of the first piece, where that is sound and holds enough rows."""
        with closing(self._whole_rows()) as pieces:
            text, _ = next(pieces, (b"", 0))
        if len(text) > _HEAD_BYTES and (end := self._end_of_rows(start := text[:_HEAD_BYTES])):
            blocks, faults = self._parse(headers, (start, end))
            if not faults and len(blocks[0][0]) >= rows:
                return blocks[0][0] + self._header_row + 1, blocks[0][1]
        return super()._first_block(headers, rows)

    def _whole_rows(self) -> Generator[tuple[bytes, int]]:
        """The text under the header, cut between rows, so that the pieces can be parsed side by side.

        Each piece comes with its end, which saves copying it.
        """
        rest, skip = b"", self._header_bytes
        with self._open() as stream:
            for block in utf8_blocks(self.file, stream, BLOCK_BYTES, self._encoding):
                text, skip = (rest + block)[skip:], max(skip - len(block), 0)
                end = self._end_of_rows(text)
                rest = text[end:]
                if len(rest) > BLOCK_BYTES:
                    raise _too_long(self.file)
                if end:
                    yield text, end
        if rest:
            yield rest, len(rest)

    def _parse(
        self, headers: Sequence[str], piece: tuple[bytes, int], quoted: bool = True
    ) -> tuple[list[Block], dict[int, str]]:
        """The rows of the commonest width, and the others; and what is wrong, by position."""
        ragged: dict[int, str] = {}

        def put_by(row: pyarrow.csv.InvalidRow) -> str:
            ragged[row.number - 1] = row.text
            return "skip"

        text, end = piece
        quoted = quoted and b'"' in text
        names = [*self.columns, *(f"\0{n}" for n in range(len(self.columns), self._width))][: self._width]
        types = dict.fromkeys(names, pa.string()) | dict.fromkeys(
            headers, pa.dictionary(pa.int32(), pa.string())
        )
        # An open quotation mark hides rows even in a column that is not wanted.
        included = [name for name in names if quoted or name in headers or name[0] == "\0"]
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)[:end]),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=self._separator,
                quote_char=quoted and '"',
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=put_by,
            ),
            pyarrow.csv.ConvertOptions(column_types=types, include_columns=included, check_utf8=False),
        )
        columns = {name: table[name].combine_chunks() for name in table.column_names}
        positions = np.arange(len(table) + len(ragged))
        positions = np.delete(positions, list(ragged)) if ragged else positions
        faults = {
            int(positions[at]): fault for name in columns for at, fault in self._faults(name, columns[name])
        }
        blocks = [(positions, {header: columns[header] for header in headers if header in columns})]
        if ragged:
            rows = {at: _split([line], self._separator, quoted=quoted)[0][1] for at, line in ragged.items()}
            faults |= {at: _RUNS_ON for at, row in rows.items() if quoted and any(map(self._runs_on, row))}
            blocks.append(self._padded(rows, headers))
        # Tab-separated values come in two dialects, and in the stricter one a quotation mark is plain text.
        if _RUNS_ON in faults.values() and self._separator == "\t":
            return self._parse(headers, piece, quoted=False)
        return blocks, faults

    def _faults(self, name: str, column: pa.Array) -> Iterator[tuple[int, str]]:
        data = (column.dictionary if pa.types.is_dictionary(column.type) else column).buffers()[2]
        data = data.to_pybytes() if data else b""
        if b"\n" in data or b"\r" in data:
            cells = column.cast(pa.string())
            several = np.flatnonzero(pc.match_substring_regex(cells, r"[\r\n]"))
            yield from ((int(at), _RUNS_ON) for at in several if self._runs_on(cells[at].as_py()))
        if name[0] == "\0" and data.strip():
            advice = f"Name every column, and quote any cell that holds “{self._separator}”"
            at = pc.index(pc.match_substring_regex(column, r"\S"), True).as_py()
            yield at, f"has more cells than the header, as most rows do. {advice}"

    def _runs_on(self, cell: str) -> bool:
        """Whether a cell holds a whole row, or the end of one and the start of the next."""
        counts = [
            line.count(self._separator) for line in cell.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        ]
        return self._width - 1 in counts[1:] or (len(counts) == 2 and sum(counts) == self._width - 1 > 2)

    def _padded(self, rows: dict[int, list[str]], headers: Sequence[str]) -> Block:
        """Short rows are filled out. In a long one a cell has been split, and the rest cannot be trusted."""
        width, positions = len(self.columns), {header: self.columns.index(header) for header in headers}
        cells = {
            h: encoded([row[at] if at < len(row) else None for row in rows.values()])
            for h, at in positions.items()
        }
        reasons = [TOO_MANY_CELLS if "".join(row[width:]).strip() else None for row in rows.values()]
        return np.array(list(rows)), cells | {SET_ASIDE: encoded(reasons)}

    def _end_of_rows(self, text: bytes) -> int:
        """Just past the last line end that is outside quotes. A final CR may be half of a CR LF."""
        mark = b"\n" if b"\n" in text else b"\r"
        last = end = text.rfind(mark, 0, len(text) - (mark == b"\r")) + 1
        quotes = np.count_nonzero(np.frombuffer(text, np.uint8, end) == ord('"')) if b'"' in text else 0
        in_cell = self._open_cell(text[:last]) if quotes % 2 else None
        reach = max(0, (last if in_cell is None else in_cell) - _STRAY_BYTES)
        while quotes % 2 and end > reach:
            start = text.rfind(mark, 0, end - 1) + 1
            quotes, end = quotes - text.count(b'"', start, end), start
        # An odd one further back is a stray, as in 5'10".
        return last if quotes % 2 or (not end and in_cell is None) else end

    def _open_cell(self, text: bytes) -> int | None:
        """Where the quoted cell begins in which the text ends. None if that holds rows, or is no cell."""
        at = text.replace(b'""', b"  ").rfind(b'"')
        before = text[:at].rstrip(b'"')[-1:]
        is_cell = before in (b"", b"\n", b"\r", self._separator.encode())
        return at if is_cell and not self._runs_on(text[at:].decode(errors="replace")) else None


def _head(file: str, open_file: Opener, encoding: str | None) -> list[str]:
    """The first lines of a file: enough to find its header and its width, however long they are."""
    head = b""
    with open_file() as stream:
        for block in utf8_blocks(file, stream, _HEAD_BYTES, encoding):
            head += block
            if head.count(b"\n") > HEAD_ROWS or head.count(b"\r") > HEAD_ROWS:
                break
            if len(head) > 2 * BLOCK_BYTES:
                if b"\n" not in head and b"\r" not in head:
                    raise _too_long(file)
                break
    lines = io.TextIOWrapper(io.BytesIO(head), "utf-8", newline="")
    return list(lines if b'"' in head else islice(lines, HEAD_ROWS))  # a quoted cell may hold many lines


def _too_long(file: str) -> InputError:
    return InputError(f"{file} has a row of over {BLOCK_BYTES // 2**20} MB, which is the limit.")


def _split(lines: Sequence[str], separator: str, *, quoted: bool = True) -> list[tuple[int, list[str]]]:
    """The first rows, each with the number of its last line."""
    reader = csv.reader(lines, delimiter=separator, quotechar='"' if quoted else None, skipinitialspace=True)
    # Python's limit on a cell is far below ours on a row. It is the whole process's, so it is put back.
    with _CHANGING_LIMIT:
        limit = csv.field_size_limit(max(csv.field_size_limit(), 8 * BLOCK_BYTES))
        try:
            return [(reader.line_num, row) for row in islice(reader, HEAD_ROWS)]
        finally:
            csv.field_size_limit(limit)


def _commonest_width(rows: Sequence[tuple[int, list[str]]]) -> tuple[int, int]:
    widths = Counter(len(row) for _, row in rows if len(row) > 1)
    return widths.most_common(1)[0] if widths else (0, 0)


def _regularity(rows: Sequence[tuple[int, list[str]]]) -> tuple[bool, int]:
    """How well a separator fits. One long note may hold more of another sign than the table has cells."""
    width, count = _commonest_width(rows)
    return count > 1, (width - 1) * count
