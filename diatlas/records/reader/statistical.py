"""Stata, SPSS and SAS files, with their labels, dates and codes for missing values."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diatlas.records.errors import InputError
from diatlas.records.reader.cells import Array, as_strings
from diatlas.records.reader.header import column_names
from diatlas.records.reader.table import Block, Opener, Table
from diatlas.records.sources import suffix_of
from diatlas.records.vocabulary.codes import SHAPES

READERS: dict[str, tuple[str, str]] = {
    ".dta": ("Stata", "read_dta"),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".por": ("SPSS", "read_por"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS", "read_xport"),
}
"""By ending: the program, and pyreadstat's function."""
CATALOGUE = ".sas7bcat"
"""The ending of the file in which SAS keeps its labels of values."""

_FIRST_ROWS, _BLOCK_CELLS = 2000, 4_000_000
_DAY = 86400
_CLOCKS: dict[str, list[tuple[str, str, float]]] = {
    "Stata": [(r"%-?tc.*", "1960-01-01", 0.001), (r"%-?t?d.*", "1960-01-01", _DAY)],
    "SPSS": [(r"([aejs]?date|datetime|ymdhms|moyr|qyr|wkyr)[\d.]*", "1582-10-14", 1)],
    "SAS": [
        (
            r"(datetime|dateampm|mdyampm|dt[a-z]+|nldatm[a-z]*|(is|[be])8601d[tnzx]|eurdfdt)[\d.]*",
            "1960-01-01",
            1,
        ),
        (
            r"(date|(ddmmyy|mmddyy|yymmdd|yymm|mmyy)[bcdnps]?|(is|[be])8601da|monyy|yymon|year|julian"
            r"|w(eek|ord)dat[ex]|nldate[a-z]*|eurdf(d[de]|my|wdx|wkx))[\d.]*",
            "1960-01-01",
            _DAY,
        ),
    ],
}
"""Each program's formats of dates, with the day from which it counts and the seconds in one count."""
_TIME_OF_DAY = r"(time|timeampm|tod|hhmm|(is|[be])8601tm)[\d.]*"
_STATA_MONTHS = {"m": 1, "q": 3, "h": 6, "w": 12 / 52}
"""The months in each of Stata's longer periods, which it counts from 1960."""


class StatisticalTable(Table):
    """A labelled value is read as its label, and a value that the file declares missing as a blank."""

    def __init__(
        self, file: str, open_file: Opener, encoding: str | None, catalogues: Sequence[Opener] = ()
    ) -> None:
        self.file, self._open, self._encoding = file, open_file, encoding
        self._program, self._reader = READERS[suffix_of(file)]
        _, about = self._read(metadataonly=True)
        if not all(about.column_names):
            raise InputError(f"{file} is damaged: a column has no name.")
        if self._reader == "read_xport":  # it states no number of rows, but is made of 80-byte records
            with open_file() as stream:
                if stream.seek(0, io.SEEK_END) % 80:
                    raise InputError(f"{file} is cut short.")
        self.columns = column_names(file, about.column_names)
        self._fields = dict(zip(self.columns, about.column_names, strict=True))
        labels = zip(self.columns, about.column_labels, strict=True)
        self.labels = {header: label.strip() for header, label in labels if label and label.strip()}
        self._about, self._values = about, dict(about.variable_value_labels)
        for catalogue in catalogues if self._program == "SAS" else ():
            with (
                catalogue() as stream,
                _readstat(f"The catalogue of formats beside {file}", "SAS") as library,
            ):
                _, listed = library.read_sas7bcat(io.BytesIO(stream.read()), encoding=encoding)
            names, formats = about.variable_to_label, listed.value_labels
            self._values |= {field: formats[name] for field, name in names.items() if name in formats}

    def blocks(self, headers: Sequence[str]) -> Iterator[Block]:
        fields, first, size = [self._fields[header] for header in headers], 0, _FIRST_ROWS
        while True:
            cells, _ = self._read(usecols=fields, row_offset=first, row_limit=size)
            if count := len(cells[fields[0]]):
                columns = {header: self._texts(self._fields[header], cells) for header in headers}
                yield np.arange(first + 1, first + count + 1), columns
            first += count
            if count < size or first == self._about.number_rows:
                break
            # A packed file is unpacked from its start for each block, so the blocks grow with it.
            size = max(_BLOCK_CELLS // len(fields), first // 4)
        if first < (self._about.number_rows or 0):
            raise InputError(
                f"{self.file} is cut short: it has {first:,} of its {self._about.number_rows:,} rows."
            )

    def _read(self, **options: Any) -> tuple[dict[str, Any], Any]:
        if self._encoding and self._reader != "read_por":
            options["encoding"] = self._encoding
        with self._open() as stream, _readstat(self.file, self._program) as library:
            cells, about = getattr(library, self._reader)(
                stream, output_format="dict", disable_datetime_conversion=True, **options
            )
        return cells, about

    def _texts(self, field: str, cells: Mapping[str, Any]) -> pa.Array:
        stored = self._about.readstat_variable_types[field]
        kind = pa.string() if stored == "string" else pa.float64()
        column = pa.array(cells[field], kind, from_pandas=True).dictionary_encode()
        values = column.dictionary
        if stored == "string":
            texts = values
        elif (dates := self._dates(field, values.to_numpy())) is not None:
            texts = dates
        else:
            texts = as_strings(
                _as_typed(values, stored, self._about.variable_storage_width[field], self._program)
            )
        if labels := self._values.get(field):
            pairs = zip(values.to_pylist(), texts.to_pylist(), strict=True)
            texts = pa.array([_labelled(text, labels.get(value)) for value, text in pairs], pa.string())
        return pa.DictionaryArray.from_arrays(column.indices, texts)

    def _dates(self, field: str, counts: Array) -> pa.Array | None:
        """In ISO's spelling, where the column's format is one of dates or times."""
        form = (self._about.original_variable_types[field] or "").lower()
        counts = np.where(np.abs(counts) < 1e15, counts, 1e15)
        if self._program == "Stata" and (period := re.match(r"%-?t([mqhw])", form)):
            # The middle of the period, as for a month alone in any other file.
            months = (counts + 0.5) * _STATA_MONTHS[period[1]]
            return _spelt("1960-01-01", np.floor(months * 365.2425 / 12) * _DAY)
        if self._program != "Stata" and re.fullmatch(_TIME_OF_DAY, form):
            return pc.utf8_slice_codeunits(_spelt("1960-01-01", counts % _DAY, clock=True), 11)
        for pattern, start, seconds in _CLOCKS[self._program]:
            if re.fullmatch(pattern, form):
                clock = bool((np.round(counts * seconds) % _DAY).any()) or bool(
                    re.match(r"%-?tc|datetime", form)
                )
                return _spelt(start, counts * seconds, clock=clock and seconds != _DAY)
        return None


def _spelt(start: str, seconds: Array, *, clock: bool = False) -> pa.Array:
    times = np.datetime64(start, "s") + np.round(seconds.clip(-1e12, 1e12)).astype(np.int64)
    return pa.array(np.datetime_as_string(times, "s" if clock else "D"), pa.string())


def _as_typed(values: pa.Array, stored: str, width: int, program: str) -> pa.Array:
    """The numbers that were entered: in four bytes, 7.1 is kept as 7.0999999."""
    if stored == "float":
        return values.cast(pa.float32(), safe=False).cast(pa.string()).cast(pa.float64())
    if program != "SAS":
        return values
    digits = max(3, min(15, int((8 * width - 12) * np.log10(2)) - 1))
    return pa.array(
        [each if each.is_integer() else float(f"{each:.{digits}g}") for each in values.to_pylist()],
        pa.float64(),
    )


def _labelled(text: str, label: str | None) -> str:
    """A standard code says more than its label. A label may begin with its own number, as in `1. Male`."""
    if not label or any(SHAPES[system].fullmatch(text) for system in ("atc", "icd10", "loinc")):
        return text
    return re.sub(rf"^\[?{re.escape(text)}(\]|[.:)]| ?[=-]) +(?=[^\W\d])", "", label)


@contextmanager
def _readstat(file: str, program: str) -> Iterator[Any]:
    """Gives pyreadstat, which is slow to import, and turns its errors into `InputError`."""
    import pyreadstat

    try:
        yield pyreadstat
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, TypeError) as error:
        if isinstance(error, UnicodeError) or re.search("encoding|character set", str(error)):
            raise InputError(
                f"The text in {file} is not in the encoding that it declares. Name the right one in the "
                'study file, as in reading.encoding = "cp1252".'
            ) from None
        raise InputError(
            f"{file} is damaged, cut short, protected by a password, or not a {program} file."
        ) from None
