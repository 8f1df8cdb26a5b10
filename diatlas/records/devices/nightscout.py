"""Nightscout's entries, as JSON or as its CSV without a header. Its times are UTC and its glucose mg/dL."""

import csv
import re
from functools import partial

import numpy as np
import pandas as pd

from diatlas.records.cleaning.date_spellings import take_apart
from diatlas.records.devices.export import Export, Reader, sensor_rows
from diatlas.records.devices.words import PERSON, named
from diatlas.records.reader.cells import arrow_texts, as_text, header_key, spread
from diatlas.records.reader.decoding import line_starts
from diatlas.records.reader.table import Table
from diatlas.records.sources import Member

_LINE_START = 200
_FIELDS = ["dateString", "date", "sgv", "type", "utcOffset"]
_TREND = re.compile(r"flat|(fortyfive|single|double)(up|down)")


def entries_reader(table: Table) -> Reader | None:
    fits = "sgv" in table.columns and {"date", "dateString"} & {*table.columns}
    if not fits or named(table.columns, PERSON):
        return None
    return lambda: _export(table.read(_FIELDS).astype("str"))


def headerless_reader(file: Member, head: str, encoding: str | None) -> Reader | None:
    mark = _separator(head)
    return partial(_read_headerless, file, mark, encoding) if mark else None


def _separator(text: str) -> str | None:
    """The one with which some early line is a written time, a number, glucose and a trend."""
    lines = [line[:_LINE_START] for line in "\n".join(text.split("\n", 50)[:50]).splitlines()[:50]]
    for mark in ",;\t|":
        for row in csv.reader(lines, delimiter=mark, skipinitialspace=True):
            if (
                row[3:]
                and not any(row[5:])
                and re.search(r"\d:\d\d", row[0])
                and _TREND.fullmatch(header_key(row[3]))
            ):
                return mark
    return None


def _read_headerless(file: Member, mark: str, encoding: str | None) -> Export:
    with file.open() as stream:
        lines = line_starts("It", stream, _LINE_START, encoding)
        cells = (next(csv.reader([line], delimiter=mark)) for line in lines)
        rows = [[*map(str.strip, row[:3])] for row in cells if row[2:]]
    entries = pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1), _FIELDS[:3])
    # A spreadsheet rounds the milliseconds to a few digits, which leaves only the written time.
    entries["date"] = entries["date"].where(entries["date"].str.isdigit())
    return _export(entries.reindex(columns=_FIELDS))


def _export(entries: pd.DataFrame) -> Export:
    since = pd.to_numeric(entries["date"].astype("str"), errors="coerce")
    utc = pd.to_datetime(since.where(since.between(1e11, 7e12)), unit="ms", utc=True)
    written = entries["dateString"].astype("str").fillna(entries["date"].astype("str")).where(utc.isna())
    utc = utc.fillna(pd.to_datetime(written, errors="coerce", format="ISO8601", utc=True))
    is_reading = entries["type"].astype("str").fillna("").map(header_key).isin(["sgv", ""]).to_numpy()
    rows = sensor_rows(
        utc.dt.tz_localize(None).astype("datetime64[s]"),
        entries["sgv"].astype("str"),
        is_reading,
        np.zeros(len(entries), bool),
        "not a sensor reading: a calibration or a fingerstick",
    )
    offset = pd.to_numeric(entries["utcOffset"].astype("str"), errors="coerce")
    spelt = as_text(entries["dateString"].astype("str"))
    in_text = spread(take_apart(arrow_texts(spelt)).offset, spelt, np.nan)
    rows = rows.assign(utc_offset=offset.where(offset.abs().between(1, 14 * 60), in_text))
    return Export("Nightscout", rows, {"time": "date (UTC)", "glucose": "sgv (mg/dL)"})
