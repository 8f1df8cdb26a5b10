"""Puts the quality report together, from the ledger and from the records themselves."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from records.cleaning.codes import COMMONEST
from records.cleaning.ledger import Ledger, Rows
from records.quality import Overview, Quality
from records.reader.cells import Array, codes_of
from records.tables import Records

_BINS = 30
_QUANTILES = {"min": 0, "q1": 0.25, "median": 0.5, "q3": 0.75, "max": 1}


def assess_quality(records: Records, source_format: str, sources: Sequence[Rows], ledger: Ledger) -> Quality:
    warnings = [*(warning for rows in sources for warning in rows.raw.warnings), *ledger.warnings, *_unknowns(records)]
    overview = Overview(
        format=source_format,
        patients=len(records.patients),
        warnings=tuple(dict.fromkeys(warnings)),
        questions=tuple(ledger.questions.values()),
    )
    counts = _frame([rows.counts() for rows in sources if rows.counted], "file table", "read kept converted set_aside")
    notes = _frame([note for rows in sources for note in rows.notes()], "file table column outcome reason", "rows", "row_numbers examples")
    notes = notes.groupby(list(notes.columns[:5]), sort=False, as_index=False).agg({"rows": "sum", "row_numbers": "first", "examples": "first"})
    unknown = _frame(ledger.unrecognised, "table code name", "rows")
    unknown = unknown.groupby(["table", "code"], as_index=False).agg({"name": "first", "rows": "sum"})
    unknown = unknown.sort_values("rows", ascending=False, kind="stable").groupby("table").head(COMMONEST)
    described = {column[0] for column in ledger.columns}
    columns = [(rows.raw.file, header, name) for rows in sources if rows.raw.file not in described for name, header in rows.raw.headers.items()]
    variables, histograms, coverage = _distributions(records)
    recognised = [("measurements", name, values, patients) for name, values, patients, *_ in variables]
    recognised += [*_found(records.diagnoses, "diagnoses", "condition"), *_found(records.medications, "medications", "drug_class")]
    return Quality(
        overview=overview,
        tables=counts.groupby(["file", "table"], sort=False, as_index=False).sum(),
        columns=_frame(list(dict.fromkeys([*ledger.columns, *columns])), "file column read_as"),
        notes=notes,
        recognised=_frame([(t, name, records.vocabulary.label(name), *n) for t, name, *n in recognised], "table name label", "rows patients"),
        unrecognised=unknown.reset_index(drop=True),
        variables=_frame(variables, "variable", "values patients censored derived", reals=" ".join(_QUANTILES)),
        histograms=_frame(histograms, "variable", "values", reals="low high")[["variable", "low", "high", "values"]],
        coverage=_frame(coverage, "variable", "year followed measured", reals="missing"),
    )


def _frame(rows: Sequence[Any], texts: str, counts: str = "", more_texts: str = "", reals: str = "") -> pd.DataFrame:
    """With the same columns and types whether or not there are rows."""
    groups = ((texts, "str"), (counts, "int64"), (more_texts, "str"), (reals, "float64"))
    types = {name: dtype for names, dtype in groups for name in names.split()}
    return pd.DataFrame(list(rows), columns=list(types)).astype(types)


def _unknowns(records: Records) -> Iterator[str]:
    for table, column, terms in ((records.diagnoses, "condition", "conditions"), (records.medications, "drug_class", "drugs")):
        if len(table) and table[column].isna().all():
            yield f"No code for {terms} is recognised, so they are unknown, not absent. A study file can give code lists."


def _found(events: pd.DataFrame, table: str, column: str) -> list[tuple[str, str, int, int]]:
    groups = pd.Series(codes_of(events["patient_id"])).groupby(events[column], observed=True)
    return [(table, str(name), rows, patients) for name, rows, patients in groups.agg(["size", "nunique"]).itertuples()]


def _distributions(records: Records) -> tuple[list[Any], list[Any], list[Any]]:
    variables, histograms, coverage = [], [], []
    table, code = records.measurements, codes_of(records.measurements["variable"])
    order = np.argsort(code, kind="stable")
    groups = np.split(order, np.cumsum(np.bincount(code, minlength=len(records.vocabulary.variables))))
    year = _years(table["date"].to_numpy())
    entered, left = (_years(records.timeline[name].to_numpy()) for name in ("entry", "end"))
    years = np.arange(year.min(), year.max() + 1) if len(year) else year
    followed = np.array([np.count_nonzero((entered > 0) & (entered <= each) & (each <= left)) for each in years])
    for variable, at in zip(records.vocabulary.variables.values(), groups, strict=False):
        if not len(at):
            continue
        patient, when, values = codes_of(table["patient_id"])[at], year[at], np.sort(table["value"].to_numpy()[at])
        new = np.append(True, patient[1:] != patient[:-1])
        flags = (np.count_nonzero(table[name].to_numpy()[at]) for name in ("censored", "derived"))
        quantiles = np.interp(np.array([*_QUANTILES.values()]) * (len(at) - 1), np.arange(len(at)), values)
        variables.append((variable.name, len(at), np.count_nonzero(new), *flags, *quantiles))

        if variable.kind != "numeric":
            edges = np.arange((len(variable.levels) or 2) + 1) - 0.5
        else:
            space = np.geomspace if variable.skewed and values[0] > 0 else np.linspace
            edges = np.unique(space(values[0], values[-1], _BINS + 1))
            edges = edges if len(edges) > 1 else edges + np.array([-0.5, 0.5])
        sizes = np.diff([0, *np.searchsorted(values, edges[1:-1]), len(at)])
        histograms += [(variable.name, *row) for row in zip(sizes, edges[:-1], edges[1:], strict=True)]

        once = np.flatnonzero(new | np.append(True, when[1:] != when[:-1]))
        patient, when = patient[once], when[once]
        inside = (entered[patient] <= when) & (when <= left[patient])
        measured = np.bincount(when[inside] - years[0], minlength=len(years))
        coverage += [(variable.name, y, n, m, 1 - m / n) for y, n, m in zip(years, followed, measured, strict=True) if n]
    return variables, histograms, coverage


def _years(dates: Array) -> Array:
    """0 where the date is missing. Through a table of days, which is several times faster than the calendar."""
    known = ~np.isnat(dates)
    days = dates[known].view(np.int64) // 86400
    years = np.zeros(len(dates), np.int16)
    if len(days):
        calendar = np.arange(days.min(), days.max() + 1).astype("datetime64[D]").astype("datetime64[Y]")
        years[known] = (calendar.astype(int) + 1970).astype(np.int16).take(days - days.min())
    return years
