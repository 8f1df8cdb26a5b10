"""Opens any file of tables, by its ending."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from diatlas.records.errors import InputError
from diatlas.records.reader.cells import as_text
from diatlas.records.reader.delimited import DelimitedTable
from diatlas.records.reader.header import column_names
from diatlas.records.reader.statistical import READERS, StatisticalTable
from diatlas.records.reader.table import Block, Opener, Table
from diatlas.records.reader.workbooks import open_sheets
from diatlas.records.sources import check_unpacked_size, suffix_of
from diatlas.records.study import FRAME_ENDING

_DELIMITED = {".csv", ".tsv", ".txt", ".tab", ".psv"}
_PARQUET = {".parquet", ".pq", FRAME_ENDING}
_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_ENDINGS = _DELIMITED | _PARQUET | _WORKBOOKS | READERS.keys()


def is_table(name: str) -> bool:
    return suffix_of(name) in _ENDINGS


def open_tables(
    name: str, open_file: Opener, encoding: str | None = None, catalogues: Sequence[Opener] = ()
) -> list[Table]:
    """The table in a file, or one for each sheet of a workbook. `open_file` gives the unpacked bytes."""
    ending = suffix_of(name)
    if ending in _PARQUET:
        return [_ParquetTable(name, open_file)]
    if ending in READERS:
        return [StatisticalTable(name, open_file, encoding, catalogues)]
    if ending not in _WORKBOOKS:
        return [DelimitedTable(name, open_file, encoding)]
    return open_sheets(name, open_file)


class FrameTable(Table):
    """A table that is already in memory. Its rows are numbered from 1."""

    def __init__(self, name: str, frame: pd.DataFrame) -> None:
        self._frame = (
            frame.reset_index() if any(frame.index.names) and frame.index.name not in frame else frame
        )
        self.file = name
        self.columns = column_names(name, [str(header) for header in self._frame.columns])

    def blocks(self, headers: Sequence[str]) -> Iterator[Block]:
        columns = {header: as_text(self._frame.iloc[:, self.columns.index(header)]) for header in headers}
        yield np.arange(1, len(self._frame) + 1), {name: pa.array(column) for name, column in columns.items()}


class _ParquetTable(Table):
    def __init__(self, file: str, open_file: Opener) -> None:
        self.file, self._open = file, open_file
        with open_file() as stream, _sound(file, "Parquet file"):
            parquet = pyarrow.parquet.ParquetFile(stream)
            schema, about = parquet.schema_arrow, parquet.metadata
            unpacked = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
            # A run of equal cells takes no room in the file, but does in the columns that are read.
            least = max(unpacked, about.num_rows * (1 + about.num_columns // 10))
            check_unpacked_size(file, least, stream.seek(0, io.SEEK_END), "save it as CSV")
        fields = [field.name for field in schema if not pa.types.is_nested(field.type)]
        self.columns = column_names(file, fields)
        self._fields = dict(zip(self.columns, fields, strict=True))

    def blocks(self, headers: Sequence[str]) -> Iterator[Block]:
        fields, first = [self._fields[header] for header in headers], 1
        with self._open() as stream, _sound(self.file, "Parquet file"):
            # As dictionaries, so that a long text in every row is held once.
            parquet = pyarrow.parquet.ParquetFile(stream, read_dictionary=fields)
            for batch in parquet.iter_batches(2**20, columns=fields):
                cells = {header: _dictionary(batch[self._fields[header]]) for header in headers}
                yield np.arange(first, first + len(batch)), cells
                first += len(batch)


def _dictionary(column: pa.Array) -> pa.Array:
    """With only the values that these rows use."""
    if pa.types.is_null(column.type):
        return column.cast(pa.string()).dictionary_encode()
    if not pa.types.is_dictionary(column.type):
        return column.dictionary_encode()
    used = column.indices.dictionary_encode()
    values = column.dictionary.take(used.dictionary)
    is_binary = pa.types.is_binary(values.type) or pa.types.is_large_binary(values.type)
    return pa.DictionaryArray.from_arrays(used.indices, values.cast(pa.string()) if is_binary else values)


@contextmanager
def _sound(file: str, kind: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:  # Arrow's is an ArrowException too, and says nothing of the file
        raise
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{file} is damaged, protected by a password, too large to hold, or not a {kind}."
        ) from error
