"""Reads the device files, and says whose each is.

An export is often named after its owner, so the report knows it only by a code and its place in the folder.
"""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from diatlas.records.cleaning.ledger import Ledger
from diatlas.records.devices.any_table import ANY_TABLE
from diatlas.records.devices.export import Export
from diatlas.records.devices.finding import DeviceFile
from diatlas.records.devices.layouts import SHANGHAI
from diatlas.records.devices.shanghai import RECORDING
from diatlas.records.errors import InputError
from diatlas.records.quality import Question
from diatlas.records.raw import RawTable
from diatlas.records.reader.cells import as_text, constant, texts_of
from diatlas.records.sources import name_order
from diatlas.records.study import DataStudy


def read_devices(
    files: Sequence[DeviceFile], others: Sequence[RawTable], study: DataStudy, ledger: Ledger
) -> tuple[list[str], list[RawTable]]:
    """The devices' names, and their raw tables. `others` are the health records beside them."""
    if not files:
        return [], []
    known = {
        id_ for raw in others if "patient_id" in raw.rows for id_ in texts_of(as_text(raw.rows["patient_id"]))
    }
    devices, raws, owners, codes = [], [], set(), set()
    wearers: dict[tuple[PurePosixPath, str], str] = {}
    for file, place, code, export in _exports(files, ledger):
        rows = export.rows
        devices.append(export.device)
        codes.add(code)
        if named := export.device == SHANGHAI and RECORDING.fullmatch(file.path.stem):
            code, owner = file.path.name, named[1]
            rows = rows.assign(recording=constant(named[0], rows.index))
        elif "patient_id" not in rows:
            owner = _owner(file.path, code, known, study, ledger)
            owner = _shared_owner(file, export, owner, wearers, is_linked=owner != code)
            if owner == code:
                ledger.ask(_link_question(file, code, place, export))
        elif export.device == ANY_TABLE and rows["patient_id"].nunique() > 1:
            code = file.table  # a cohort's table is named after nobody
        if "patient_id" not in rows:
            rows["patient_id"] = constant(owner, rows.index).array
            owners.add(owner)
        order = study.table(file.table).date_order or export.date_order
        raws.append(RawTable("cgm", code, rows, export.headers, date_order=order))
    if stray := sorted(study.devices.patients.keys() - codes):
        ledger.warnings.append(
            f"The study file links {', '.join(stray)}, but no device file has such a code."
        )
    listed = any(raw.kind == "patients" and raw.register and len(raw.rows) for raw in others)
    if listed and (strangers := sorted(owners - known)):
        raws.append(RawTable("patients", "device files", pd.DataFrame({"patient_id": strangers})))
    return list(dict.fromkeys(devices)), raws


def _exports(files: Sequence[DeviceFile], ledger: Ledger) -> Iterator[tuple[DeviceFile, str, str, Export]]:
    empty = []
    order = sorted(range(len(files)), key=lambda at: name_order(str(files[at].path)))
    numbers = {at: number for number, at in enumerate(order, 1)}
    for at, file in enumerate(files):
        place = f"file {numbers[at]:,} of {len(files):,} in order of name"
        try:
            export = file.read()
        except InputError as error:
            raise InputError(f"Device {place} cannot be read. {error}") from None
        if question := export.question:
            key = ("tables", file.table, *question.key)
            ledger.ask(question.model_copy(update={"file": file.table, "key": key}))
        if code := export.code():
            yield file, place, code, export
        else:
            empty.append(f"Device {place} ({export.device}) holds no automatic readings with times.")
    if len(empty) == len(files):
        raise InputError("\n".join(empty))
    ledger.warnings += empty


def _owner(path: PurePosixPath, code: str, known: set[str], study: DataStudy, ledger: Ledger) -> str:
    """A name is taken as an id only if the study says so, or the health records already hold it."""
    names = {"file_name": path.stem, "folder": path.parent.name}
    stated = study.devices.patients.get(code) or names.get(study.devices.ids_from or "")
    if stated and known and stated not in known:
        ledger.warnings.append(f"{code} is linked to {stated}, who is not in the health records.")
    return stated or next((name for name in names.values() if name in known), code)


def _shared_owner(
    file: DeviceFile,
    export: Export,
    owner: str,
    wearers: dict[tuple[PurePosixPath, str], str],
    *,
    is_linked: bool,
) -> str:
    """The parts of one export are one person's. `wearers` remembers whose each folder's marks are."""
    marks = [(file.path.parent, mark) for mark in sorted({*export.wearer, file.title} - {""})]
    if not is_linked:
        owner = next((wearers[mark] for mark in marks if mark in wearers), owner)
    wearers |= dict.fromkeys(marks, owner)
    return owner


def _link_question(file: DeviceFile, code: str, place: str, export: Export) -> Question:
    times, read = export.rows["time"].array, np.flatnonzero(export.rows["glucose"].notna())
    return Question(
        kind="patient",
        file=code,
        text=f"{place.capitalize()}: {export.device}, {len(read):,} readings.",
        preview=tuple(str(times[at]) for at in read[[0, -1]]),
        key=("devices", "patients", code),
        choices={},
        private_name=str(file.path),
    )
