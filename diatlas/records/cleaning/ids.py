"""Whose row each one is. Ids are text, and are kept exactly."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from diatlas.records.cleaning.ledger import Rows, used
from diatlas.records.raw import Cause
from diatlas.records.reader.cells import Array, arrow_texts, codes_of, recode, spread

NOTHING = ["NA", "N/A", "n/a", "#N/A", "NULL", "NaN", "\\N"]
"""How programs write a missing cell, in columns where any other text may be meant."""
_TOTAL = r"(?i)^((grand |sub)?totals?:?|sum:?|```.*|-+)$"


def register(tables: Sequence[Rows]) -> pd.Index:
    """Every patient's id, sorted. Without a patients table, that is every id in any table."""
    listed = [rows for rows in tables if rows.raw.kind == "patients" and len(rows)]
    closed = any(rows.raw.register for rows in listed)
    ids: list[pd.Index] = [pd.Index([], dtype="str")]
    for rows in tables:
        without_decimals(rows)
        column = rows["patient_id"]
        texts = column.cat.categories
        rows.set_aside(codes_of(column) < 0, "patient_id", "no patient id")
        spelt = arrow_texts(column)
        furniture = np.asarray(
            pc.or_(pc.match_substring_regex(spelt, _TOTAL), pc.equal(spelt, rows.header("patient_id")))
        )
        if furniture.any():
            rows.set_aside(
                spread(furniture, column, False),
                "patient_id",
                "a total or a repeated header",
                Cause.NOT_NEEDED,
            )
        if not closed and (absent := texts.isin(NOTHING)).any():
            rows.set_aside(spread(absent, column, False), "patient_id", "no patient id")
        if not closed or (rows.raw.kind == "patients" and rows.raw.register):
            ids.append(texts[used(column, rows.kept)])
    return ids[0].append(ids[1:]).unique().sort_values()


def without_decimals(rows: Rows) -> None:
    """Mends ids that were all saved as decimals."""
    column = rows["patient_id"]
    texts = column.cat.categories
    if (
        len(texts)
        and texts[0].endswith(".0")
        and texts.str.fullmatch(r"-?\d+\.0").all()
        and column.notna().any()
    ):
        rows.convert(column.notna().to_numpy(), "patient_id", "an id saved as a decimal; read without its .0")
        rows["patient_id"] = recode(column, lambda text: text.removesuffix(".0"))


def identify(rows: Rows, ids: pd.Index) -> Array:
    """Each row's position in `ids`. The rows of unknown patients are set aside."""
    places = pc.index_in(arrow_texts(rows["patient_id"]), pa.array(ids).cast(pa.string())).fill_null(-1)
    patient = spread(places, rows["patient_id"], -1, np.int32)
    unknown = (patient < 0) & rows.kept
    if unknown.sum() > rows.kept.sum() / 2:
        warning = (
            f"Most rows of {rows.raw.file} belong to nobody in the patients table. "
            "Check that both spell their ids alike: a spreadsheet turns 007 into 7."
        )
        rows.ledger.warnings.append(warning)
    rows.set_aside(unknown, "patient_id", "not in the patients table", Cause.OTHER_PATIENT)
    return patient
