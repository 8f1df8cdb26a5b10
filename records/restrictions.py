"""Who meets each of the study file's restrictions of the cohort."""

import csv
import io
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from records.cleaning.dates import DAY
from records.cleaning.numbers import yes_or_no
from records.errors import InputError, nearest
from records.reader.cells import as_text, cell_text, header_key
from records.sources import Member
from records.study import Bounds, CohortSettings
from records.tables import DAYS_PER_YEAR


def find_id_file(name: str, files: Sequence[Member], folders: Sequence[Path]) -> Member:
    """Among the data's own files, or else inside one of the folders. No path leads out of them."""
    wanted = PurePosixPath(name.replace("\\", "/"))
    if wanted.is_absolute() or ".." in wanted.parts or ":" in name or "\0" in name:
        raise InputError(
            "cohort.id_file must lie in the data folder or the study file's, and be named from there."
        )
    for file in files:
        if f"/{file.name}".endswith(f"/{str(wanted).removesuffix('.gz')}"):
            return file
    for folder in folders:
        path = (folder / wanted).resolve()
        if path.is_relative_to(folder.resolve()) and path.is_file():
            return Member(str(wanted), path.stat().st_size, partial(path.open, "rb"), path)
    raise InputError(f"cohort.id_file: {name} is not in the data folder or the study file's.")


def read_ids(file: Member) -> list[str]:
    """The first cell of each line. A header does no harm, since no patient has it as an id."""
    with io.TextIOWrapper(file.open(), "utf-8-sig", errors="replace") as lines:
        return [
            next(csv.reader([line.replace(";", ",").replace("\t", ",")]), [""])[0].strip()
            for line in lines
            if line.strip()
        ]


def build_restrictions(
    patients: pd.DataFrame, timeline: pd.DataFrame, cohort: CohortSettings, listed: Sequence[str] | None
) -> pd.DataFrame:
    met = {}
    since = timeline["entry"].clip(lower=pd.Timestamp(cohort.start)) if cohort.start else timeline["entry"]
    # The part of a day keeps a birthday from being missed by rounding.
    age = np.floor(((since - patients["birth_date"]) / DAY + 0.75) / DAYS_PER_YEAR)
    if cohort.start:
        met[f"Followed on or after {cohort.start}"] = timeline["end"] >= pd.Timestamp(cohort.start)
    if cohort.end:
        met[f"Entered by {cohort.end}"] = timeline["entry"] <= pd.Timestamp(cohort.end)
    if cohort.onset_from:
        met[f"Onset on or after {cohort.onset_from}"] = timeline["onset_known"] & (
            timeline["onset"] >= pd.Timestamp(cohort.onset_from)
        )
    if cohort.onset_to:
        met[f"Onset by {cohort.onset_to}"] = timeline["onset"] <= pd.Timestamp(cohort.onset_to)
    if cohort.min_age is not None:
        met[f"Aged {cohort.min_age:g} or over"] = age >= cohort.min_age
    if cohort.max_age is not None:
        met[f"Aged {cohort.max_age:g} or under"] = age <= cohort.max_age
    if cohort.incident is not None:
        incident = timeline["onset_known"] & (timeline["onset"] >= timeline["entry"])
        met["Onset during follow-up" if cohort.incident else "Onset before follow-up"] = (
            incident == cohort.incident
        )
    for name, wanted in cohort.where.items():
        met.update([_where(patients, name, wanted)])
    for wording, ids in (("Among the study file's ids", cohort.ids), (f"Listed in {cohort.id_file}", listed)):
        if ids is not None:
            met[wording] = patients["patient_id"].isin(ids)
    return pd.DataFrame(met, index=patients.index)


def _where(patients: pd.DataFrame, name: str, wanted: object) -> "tuple[str, pd.Series[bool]]":
    header = next((header for header in patients.columns if header_key(header) == header_key(name)), None)
    if header is None:
        raise InputError(
            f"cohort.where: the patients have no column {name}.{nearest(name, patients.columns)}"
        )
    column = patients[header]
    if isinstance(wanted, Bounds):
        if column.dtype.kind != "f":
            raise InputError(f"cohort.where: {header} does not hold numbers, so it cannot take min or max.")
        limits = [
            f"at {word} {limit:g}"
            for word, limit in (("least", wanted.min), ("most", wanted.max))
            if limit is not None
        ]
        low, high = (
            -np.inf if wanted.min is None else wanted.min,
            np.inf if wanted.max is None else wanted.max,
        )
        return f"{header} is {' and '.join(limits) or 'known'}", column.between(low, high)
    texts, meets = as_text(column), pd.Series(False, patients.index)
    values = wanted if isinstance(wanted, list) else [wanted]
    for value in values:
        is_flag = isinstance(value, bool)
        meets |= (
            yes_or_no(texts) == value
            if is_flag
            else texts.astype("str").str.casefold() == str(cell_text(value)).casefold()
        )
    words = [
        ("yes" if value else "no") if isinstance(value, bool) else str(cell_text(value)) for value in values
    ]
    return f"{header} is {' or '.join(words)}", meets
