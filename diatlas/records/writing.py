"""Writes tables as CSV that spreadsheets open safely and that the reader reads back unchanged."""

import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from diatlas.records.reader.cells import Column, categorical, codes_of
from diatlas.records.tables import Records
from diatlas.records.threads import in_threads

_BLOCK_ROWS, _SAMPLE_ROWS = 2**16, 2**13
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


def write_csv(frame: pd.DataFrame, target: Path | IO[str] | IO[bytes]) -> None:
    """UTF-8, with ISO dates and 1 and 0 for yes and no. Text that looks like a formula gets an apostrophe."""
    if isinstance(target, Path):
        with target.open("wb") as stream:
            write_csv(frame, stream)
        return
    sink: Any = target
    header = _escaped(pa.array([str(name) for name in frame.columns], pa.string())).to_pylist()
    encode = (lambda data: bytes(data).decode()) if isinstance(target, io.TextIOBase) else memoryview
    sink.write(encode((",".join(header) + "\n").encode()))
    each: Callable[..., Iterator[Any]] = in_threads if len(frame) > _BLOCK_ROWS else map
    columns = list(each(_texts, (column for _, column in frame.items())))

    def text_from(first: int) -> pa.Buffer:
        *cells, last = (texts(slice(first, first + _BLOCK_ROWS)) for texts in columns)
        lines = pc.binary_join_element_wise(*cells, pc.binary_join_element_wise(last, "", "\n"), ",")
        return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]  # they lie end to end

    for text in each(text_from, range(0, len(frame) if columns else 0, _BLOCK_ROWS)):
        sink.write(encode(text))


def as_csv(frame: pd.DataFrame) -> str:
    text = io.StringIO()
    write_csv(frame, text)
    return text.getvalue()


def write_tables(records: Records, folder: Path) -> None:
    """The cleaned plain tables: every patient, and each other table that has rows."""
    folder.mkdir(parents=True, exist_ok=True)
    tables = {
        "patients": records.patients.assign(synthetic=1) if records.synthetic else records.patients,
        "measurements": _measurements(records),
        "diagnoses": _coded(records.diagnoses.drop(columns="condition")),
        "medications": _coded(records.medications.drop(columns=["drug_class", "ingredient"])),
        "cgm": _sensor_glucose(records.cgm),
    }
    for name, table in tables.items():
        if len(table) or (folder / f"{name}.csv").exists():  # an older table must not outlive the others
            write_csv(table, folder / f"{name}.csv")


def _measurements(records: Records) -> pd.DataFrame:
    table, variables = records.measurements, records.vocabulary.variables.values()
    units, symbols = pd.factorize(np.array([v.units[0].symbol.replace("²", "2") for v in variables], object))
    value: Column = table["value"]
    for variable in variables:
        if variable.levels and (these := table["variable"] == variable.name).any():
            value = value.astype(object).mask(
                these, table["value"][these].map(dict(enumerate(variable.levels)))
            )
    unit = categorical(units.take(codes_of(table["variable"])), symbols)
    return table.assign(value=value, unit=unit)[
        ["patient_id", "date", "variable", "value", "unit", "censored"]
    ]


def _sensor_glucose(table: pd.DataFrame) -> pd.DataFrame:
    """Each reading in the unit that it came in, since the limits of the ranges depend on it."""
    molar, zoned = table["molar"].to_numpy(bool), ["utc_offset"] * bool(table["utc_offset"].notna().any())
    return table.assign(
        glucose=table["glucose"].mask(molar, (table["glucose"] / 18).round(4)),
        unit=categorical(molar.astype(np.int8), np.array(["mg/dL", "mmol/L"], object)),
    )[["patient_id", "time", "glucose", "unit", "recording", "censored", "meal", *zoned]]


def _coded(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each event, not for each of its terms; and only the extra columns that say something."""
    idle = [
        name
        for name in ("system", "ongoing", "daily_dose")
        if name in table and not table[name].dropna().astype(bool).any()
    ]
    return table.drop_duplicates().drop(columns=idle).rename(columns={"daily_dose": "daily_dose_mg"})


def _texts(column: Column) -> Callable[[slice], pa.Array]:
    """Gives the cells of some rows as they are to be written. Those that repeat are spelt only once."""
    if column.dtype in (np.float32, np.float64) and _mostly_distinct(numbers := column.to_numpy()):
        # Adding zero makes -0 the same as 0.
        return lambda rows: pa.array(numbers[rows] + 0, from_pandas=True).cast(pa.string()).fill_null("")
    codes, distinct = pd.factorize(column)
    if isinstance(distinct, pd.CategoricalIndex):
        distinct = distinct.astype(distinct.categories.dtype)
    if isinstance(distinct, pd.DatetimeIndex):
        is_daily = (distinct == distinct.normalize()).all() and column.name != "time"
        moments = (
            distinct.tz_localize(None).to_numpy().astype("datetime64[D]" if is_daily else "datetime64[s]")
        )
        texts = pc.replace_substring(pa.array(moments).cast(pa.string()), " ", "T")
    elif pd.api.types.is_numeric_dtype(distinct):
        texts = pa.array(distinct.to_numpy(int if pd.api.types.is_bool_dtype(distinct) else None))
    else:
        cells = [str(int(cell) if isinstance(cell, bool | np.bool_) else cell) for cell in distinct.tolist()]
        texts = _escaped(pa.array(cells, pa.string()))
    known = pa.concat_arrays([pa.array([""]), texts.cast(pa.string())])  # a missing cell's code is -1
    return lambda rows: known.take(codes[rows] + 1)


def _mostly_distinct(numbers: NDArray[Any]) -> bool:
    sample = numbers[:: len(numbers) // _SAMPLE_ROWS + 1]
    return 2 * len(np.unique(sample)) > len(sample)


def _escaped(texts: pa.Array) -> pa.Array:
    formula = pc.and_not(
        pc.match_substring_regex(texts, r"^\s*[=+@-]|^[\t\r]"), pc.match_substring_regex(texts, _NUMBER)
    )
    texts = pc.if_else(formula, pc.binary_join_element_wise("'", texts, ""), texts)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    # Where the list separator is a semicolon or a tab, an unquoted one would start a new cell.
    return pc.if_else(pc.match_substring_regex(texts, r'[",;\t\r\n]'), quoted, texts)
