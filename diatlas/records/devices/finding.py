"""Finds the sensors' exports among a file's tables."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import NoReturn

from diatlas.records.devices import words
from diatlas.records.devices.any_table import table_reader
from diatlas.records.devices.apps import GLOOKO, app_of
from diatlas.records.devices.columns import person_headers
from diatlas.records.devices.export import Reader
from diatlas.records.devices.layouts import device_reader
from diatlas.records.devices.nightscout import entries_reader, headerless_reader
from diatlas.records.errors import InputError
from diatlas.records.formats.fhir.documents import is_fhir, is_json
from diatlas.records.reader.decoding import utf8_blocks
from diatlas.records.reader.entries import EntryTable
from diatlas.records.reader.table import Table
from diatlas.records.sources import Member
from diatlas.records.study import DataStudy
from diatlas.records.vocabulary.matching import Matchers

_HEAD_BYTES = 2**18
_SENSOR_TEXT = re.compile(r'"(cbg|uploadId|mg/dL|mmol/L)"', re.IGNORECASE)


@dataclass(frozen=True)
class DeviceFile:
    """
    Attributes:
        table: the file or sheet, as a study file names it.
        by_app: an app that is known wrote it.
        title: its first line, where that names its owner and so ties an export's parts together.
    """

    path: PurePosixPath
    table: str
    read: Reader
    columns: tuple[str, ...] = ()
    by_app: bool = False
    title: str = ""


def find_devices(
    file: Member, open_tables: Callable[[], list[Table]], study: DataStudy, matchers: Matchers
) -> tuple[list[DeviceFile], list[Table]]:
    """A file's exports, and its other tables."""
    if is_json(file):
        reader = _json_reader(file, study, matchers)
        return [DeviceFile(PurePosixPath(file.name), file.name, reader)] if reader else [], []
    path, settings = PurePosixPath(file.name), study.table(file.name)
    is_text = file.suffix in (".csv", ".tsv", ".txt") and not settings.kind
    head = _head(file, settings.encoding) if is_text else ""
    if reader := headerless_reader(file, head, settings.encoding):
        return [DeviceFile(path, file.name, reader)], []
    tables = open_tables()
    readers = {table: reader for table in tables if (reader := _reader(table, study, matchers))}
    # Beside a sheet of that name, another sheet of glucose is a meter's, however dense.
    readers = {table: reader for table, reader in readers.items() if table.name == "cgm"} or readers
    devices = []
    for table, reader in readers.items():
        app, title = app_of(table), head.partition("\n")[0]
        title = title if app is GLOOKO and re.search(r"\w:\s*\w", title) else ""
        devices.append(DeviceFile(path, table.file, reader, table.columns, bool(app), title))
        table.file = "It"  # for the table reader's messages
    return devices, [table for table in tables if table not in readers]


def _reader(table: Table, study: DataStudy, matchers: Matchers) -> Reader | None:
    settings = study.table(table.file)
    if settings.kind not in (None, "cgm"):
        return None
    try:
        return (None if settings.kind else device_reader(table)) or table_reader(table, settings, matchers)
    except InputError as error:
        if person_headers(table.columns) or not words.glucose_headers(table.columns):
            return None  # whichever reader takes it will say what is wrong
        return partial(_refuse, str(error).replace(table.file, "It"))


def _json_reader(file: Member, study: DataStudy, matchers: Matchers) -> Reader | None:
    settings = study.table(file.name)
    if is_fhir(file) and not settings.kind:
        return None
    head = _head(file, settings.encoding)
    keys = set(re.findall(r'"([^"]{1,60})"\s*:', head))
    has_values = words.named(keys, words.VALUE) and (
        _SENSOR_TEXT.search(head) or words.says_glucose(file.stem)
    )
    if not (settings.kind or has_values or "uploadId" in keys or words.glucose_headers(keys)):
        return None
    try:
        table = EntryTable(file.name, file.open, settings.encoding)
    except InputError as error:
        return partial(_refuse, str(error).replace(file.name, "It"))
    return entries_reader(table) or table_reader(table, settings, matchers)


def _head(file: Member, encoding: str | None) -> str:
    with file.open() as stream, suppress(InputError):  # whichever reader takes it will say what is wrong
        return next(utf8_blocks(file.name, stream, _HEAD_BYTES, encoding), b"").decode()
    return ""


def _refuse(problem: str) -> NoReturn:
    """Left until the file has its number, by which the message knows it."""
    raise InputError(problem)
