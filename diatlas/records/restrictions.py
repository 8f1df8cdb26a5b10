"""Who meets each of the study file's restrictions of the cohort."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from diatlas.records.cleaning.numbers import yes_or_no
from diatlas.records.errors import InputError, nearest
from diatlas.records.reader.cells import Column, as_text, cell_text, header_key
from diatlas.records.reader.decoding import line_starts
from diatlas.records.sources import Member, members
from diatlas.records.study import Bounds, CohortSettings
from diatlas.records.tables import DAYS_PER_YEAR


def find_named_file(key: str, name: str, files: Sequence[Member], folders: Sequence[Path]) -> Member:
    """Among the data's own files, or else inside one of the folders. No path leads out of them.

    Args:
        key: the setting that names it.
    """
    wanted = PurePosixPath(name.replace("\\", "/"))
    if wanted.is_absolute() or ".." in wanted.parts or ":" in name or "\0" in name:
        raise InputError(f"{key} must lie in the data folder or the study file's, and be named from there.")
    for file in sorted(files, key=lambda file: len(file.name)):
        if f"/{file.name}".endswith(f"/{str(wanted).removesuffix('.gz')}"):
            return file
    for folder in folders:
        path = (folder / wanted).resolve()
        if path.is_relative_to(folder.resolve()) and path.is_file():
            return members(path)[0]
    raise InputError(f"{key}: {name} is not in the data folder or the study file's.")


_LINE_START = 10_000
"""Characters that are searched for the id. Python's parser refuses a very long cell after it."""


def read_ids(file: Member, encoding: str | None = None) -> list[str]:
    """The first cell of each line. A header does no harm, since no patient has it as an id."""
    with file.open() as stream:
        lines = line_starts(file.name, stream, _LINE_START, encoding)
        return [next(csv.reader([line.replace(";", ",").replace("\t", ",")]))[0].strip() for line in lines]


def build_restrictions(
    patients: pd.DataFrame, timeline: pd.DataFrame, cohort: CohortSettings, listed: Sequence[str] | None
) -> pd.DataFrame:
    met = dict(_in_time(patients, timeline, cohort))
    met |= dict(column_meets(patients, name, wanted, "cohort") for name, wanted in cohort.where.items())
    for wording, ids in (("Among the study file's ids", cohort.ids), (f"Listed in {cohort.id_file}", listed)):
        if ids is not None:
            met[wording] = patients["patient_id"].isin(ids)
    return pd.DataFrame(met, index=patients.index)


def _in_time(
    patients: pd.DataFrame, timeline: pd.DataFrame, cohort: CohortSettings
) -> Iterator[tuple[str, Column]]:
    entry, onset, known = timeline["entry"], timeline["onset"], timeline["onset_known"]
    since = entry
    if cohort.start:
        since = entry.mask(entry < pd.Timestamp(cohort.start), pd.Timestamp(cohort.start))
        yield f"Followed on or after {cohort.start}", timeline["end"] >= pd.Timestamp(cohort.start)
    if cohort.end:
        yield f"Entered by {cohort.end}", entry <= pd.Timestamp(cohort.end)
    if cohort.onset_from:
        yield f"Onset on or after {cohort.onset_from}", known & (onset >= pd.Timestamp(cohort.onset_from))
    if cohort.onset_to:
        yield f"Onset by {cohort.onset_to}", onset <= pd.Timestamp(cohort.onset_to)
    # The part of a day keeps a birthday from being missed by rounding.
    age = ((since - patients["birth_date"]).dt.days + 0.75) // DAYS_PER_YEAR
    if cohort.min_age is not None:
        yield f"Aged {cohort.min_age:g} or over", age >= cohort.min_age
    if cohort.max_age is not None:
        yield f"Aged {cohort.max_age:g} or under", age <= cohort.max_age
    if cohort.incident is not None:
        wording = "Onset during follow-up" if cohort.incident else "Onset before follow-up"
        yield wording, onset.notna() & ((known & (onset >= entry)) == cohort.incident)


def column_meets(patients: pd.DataFrame, name: str, wanted: object, section: str) -> tuple[str, Column]:
    """One entry of a section's `where` in words, and who meets it."""
    header = next((header for header in patients.columns if header_key(header) == header_key(name)), None)
    if header is None:
        hint = nearest(name, patients.columns)
        raise InputError(f"{section}.where: the patients have no column {name}.{hint}")
    column = patients[header]
    if isinstance(wanted, Bounds):
        if column.dtype.kind != "f":
            raise InputError(
                f"{section}.where: {header} does not hold numbers, so it cannot take min or max."
            )
        limits = wanted.model_dump(exclude_none=True)
        words = [f"at {'least' if side == 'min' else 'most'} {limit:g}" for side, limit in limits.items()]
        within = column.between(limits.get("min", -np.inf), limits.get("max", np.inf))
        return f"{header} is {' and '.join(words) or 'known'}", within
    texts, meets, words = as_text(column), pd.Series(False, patients.index), []
    for value in wanted if isinstance(wanted, list) else [wanted]:
        if isinstance(value, bool):
            words.append("yes" if value else "no")
            meets |= yes_or_no(texts) == value
        else:
            words.append(str(cell_text(value)))
            meets |= texts.astype("str").str.casefold() == words[-1].casefold()
    return f"{header} is {' or '.join(words)}", meets
