"""Cuts one table, long or wide, into the raw plain tables that it feeds."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from diatlas.records.cleaning.ledger import Ledger, preview, replaced
from diatlas.records.cleaning.numbers import is_filled, yes_or_no
from diatlas.records.cleaning.patient_fields import COVERED, FILTER
from diatlas.records.cleaning.wordings import in_days, only_meals
from diatlas.records.errors import InputError
from diatlas.records.plain.asking import DATE_LIKE
from diatlas.records.plain.contents import FIRST_ROWS, Contents
from diatlas.records.plain.layout import Layout
from diatlas.records.plain.synonyms import ROLES
from diatlas.records.plain.wide import likely_term, variable_in
from diatlas.records.quality import Question
from diatlas.records.raw import Cause, Kind, RawTable
from diatlas.records.reader.cells import Array, Column, constant, header_key, spread, texts_of
from diatlas.records.reader.shortening import EXACT, Shortening
from diatlas.records.reader.table import SET_ASIDE, Table
from diatlas.records.study import TableSettings
from diatlas.records.vocabulary.codes import system_of
from diatlas.records.vocabulary.matching import Matchers
from diatlas.records.vocabulary.units import unit_key, unit_positions

_PERSON = {*ROLES["patients"], "follow_up", "follow_up_date", "status", *COVERED} - {"patient_id"}
_SHORTENINGS: dict[str, Shortening] = {"value": "number", "glucose": "number", "date": "day", "time": "time"}
_MOST_QUESTIONS = 100


def split(
    table: Table, layout: Layout, settings: TableSettings, matchers: Matchers, ledger: Ledger
) -> list[RawTable]:
    spare = layout.guessed - {*layout.roles} if layout.kind == "visits" else frozenset()
    sources = {header_key(name) for name in settings.source_columns}
    unread = [header for header in table.columns if header in spare and header_key(header) not in sources]
    shorten: dict[str, Shortening] = {}
    for header, role in layout.roles.items():
        how = "number" if role in matchers.vocabulary.variables else _SHORTENINGS.get(role)
        if how and header_key(header) not in map(header_key, settings.values):
            shorten[header] = how
    frame = table.read([*layout.roles, *unread[:_MOST_QUESTIONS]], shorten=shorten)
    cutter = _Cutter(table, layout, settings, matchers, frame)
    raws = [*cutter.long(), *cutter.wide(), *cutter.patients()]
    ledger.columns += [(table.file, header, cutter.roles.get(header, "")) for header in table.columns]
    choices = {"ignore": "Not needed", "filter": "A filter of patients", "drug": "Drug codes or names"}
    choices |= {"diagnosis": "Diagnosis codes", "date": "The date", "offset": "Days from the start"}
    choices |= {role: role.replace("_", " ").capitalize() for role in ROLES["patients"]} | matchers.terms
    for header in (header for header in table.columns if header in frame and header not in cutter.roles):
        if cells := preview(texts_of(cutter.frame[header])):
            text, key = (
                "This column is not recognised, so it is not read. What is it?",
                ("tables", table.file, "columns", header),
            )
            ledger.ask(
                Question(
                    kind="column",
                    file=table.file,
                    column=header,
                    text=text,
                    preview=cells,
                    key=key,
                    choices=choices,
                    proposed=_likely(table, header, cutter, matchers),
                )
            )
    return raws


def _likely(table: Table, header: str, cutter: "_Cutter", matchers: Matchers) -> str | None:
    """The term to propose for an unread column, unless another column gives it."""
    cells = cutter.frame[header].head(FIRST_ROWS).astype("str").fillna("").tolist()
    term = likely_term(table, header, Contents(header, cells, matchers), matchers)
    return None if {"blood_pressure": "sbp"}.get(term or "", term) in cutter.roles.values() else term


def _dated(cells: Column) -> Array:
    return spread([bool(DATE_LIKE.fullmatch(text)) for text in texts_of(cells)], cells, False)


class _Cutter:
    def __init__(
        self, table: Table, layout: Layout, settings: TableSettings, matchers: Matchers, frame: pd.DataFrame
    ) -> None:
        self.frame, self.roles = frame, dict(layout.roles)
        self._table, self._layout, self._settings, self._matchers = table, layout, settings, matchers
        for header, role in layout.roles.items():
            if role in ("days_supply", "weeks_supply", "months_supply"):
                frame[header], self.roles[header] = in_days(frame[header], role[0]), "days_supply"
            elif role == "meal":
                frame[header] = only_meals(frame[header])

    def long(self) -> Iterator[RawTable]:
        kind = self._layout.kind
        if kind in ("patients", "visits"):
            return
        headers = self._headers(*(role for role in ROLES[kind] if role not in _PERSON), "code_2", "code_3")
        headers |= self._headers("fasting", "name_2", "name_3", "days_supply", "inpatient")
        main = "variable" if kind == "measurements" else "code"
        made = {}
        if kind != "cgm" and main not in headers and "name" in headers:
            headers[main] = headers.pop("name")
        elif kind == "measurements" and main not in headers:
            made[main] = self._table.name
        elif kind != "cgm" and main not in headers:
            return  # its codes are in columns read as `drug` or `diagnosis`
        if kind == "measurements" and (unit := re.search(r"[(\[](.+)[)\]]$", headers["value"])):
            made["unit_2"] = unit[1]
        for code, system in ((main, "system"), ("code_2", "system_2"), ("code_3", "system_3")):
            if system not in headers and (named := system_of(headers.get(code, ""))) in (
                "icd10",
                "icd9",
                "icpc",
            ):
                made[system] = str(named)
            for header, stated in self._settings.systems.items():
                if code in headers and header_key(header) == header_key(headers[code]):
                    made[system] = stated
        yield self._raw(kind, headers, made)  # type: ignore[arg-type]

    def wide(self) -> Iterator[RawTable]:
        vocabulary = self._matchers.vocabulary
        shared = self._headers("patient_id") | (
            self._headers("date", "offset") or self._as("date", "entry_date")
        )
        for header, role in self._layout.roles.items():
            if role in ROLES[self._layout.kind] and role not in ("drug", "diagnosis"):
                continue
            cells = replaced(self.frame[header], header, self._settings)
            if role in vocabulary.variables or role == "blood_pressure":
                yield self._measurements(header, role, shared, cells)
            elif role in ("drug", "diagnosis"):
                kind: Kind = "medications" if role == "drug" else "diagnoses"
                more = self._headers("end_date", "days_supply", "refills", "inpatient")
                yield self._raw(
                    kind, shared | more | {"code": header}, {}, is_filled(cells) & (yes_or_no(cells) != 0)
                )
            elif role in self._matchers.terms:
                yield from self._flags(header, role, shared, cells)

    def patients(self) -> Iterator[RawTable]:
        headers = self._headers(*_PERSON) | {
            FILTER + h: h for h, role in self.roles.items() if role == "filter"
        }
        if header := headers.pop("deceased", None):
            role = "death_date" if _dated(self.frame[header]).any() else "status"
            headers.setdefault(FILTER + header if role in headers else role, header)
        is_patients = self._layout.kind == "patients"
        if headers or is_patients:
            if is_patients and {"age", "birth_date"} <= headers.keys():
                headers[FILTER + headers["age"]] = headers["age"]
            if {"age", "follow_up"} & headers.keys():
                headers |= self._as("age_date", "date", "time") | self._headers("offset")
            headers |= self._headers("patient_id")
            yield self._raw("patients", headers, {}, register=self._layout.is_register)

    def _measurements(self, header: str, name: str, shared: dict[str, str], cells: Column) -> RawTable:
        headers = shared | {"value": header} | self._headers("fasting")
        headers |= {
            role: own for role in ("unit", "date") if (own := self._layout.header(f"{role} of {header}"))
        }
        match, which = variable_in(self._table, header, self._matchers), cells.notna().to_numpy(copy=True)
        unit = match.unit if match and header in self._layout.guessed else ""
        known = unit_positions(
            self._matchers.vocabulary.variables["sbp" if name == "blood_pressure" else name]
        )
        # The unit may also stand in brackets after any header, or in a row of its own under the header.
        for text in [*re.findall(r"[(\[](.+)[)\]]$", header), match.unit if match else ""]:
            unit = text if unit_key(text) and unit_key(text) in known else unit
        if which[:1].any() and unit_key(cells.iloc[0]) and unit_key(cells.iloc[0]) in known:
            unit, which[0] = cells.iloc[0], False
        stated = name in self._settings.units
        return self._raw("measurements", headers, {"variable": name, "unit_2": "" if stated else unit}, which)

    def _flags(self, header: str, name: str, shared: dict[str, str], cells: Column) -> Iterator[RawTable]:
        """A condition's or a drug's own column holds a yes or a no, or else the date on which it began."""
        kind: Kind = "diagnoses" if name in self._matchers.vocabulary.conditions else "medications"
        answer, dated = yes_or_no(cells), _dated(cells)
        unclear = is_filled(cells) & np.isnan(answer) & ~dated
        if header in self._layout.guessed and unclear.sum() > 0.1 * is_filled(cells).sum():
            del self.roles[header]  # "insulin" may as well be a dose, or a level in the blood
            return
        if dated.any():
            yield self._raw(kind, self._headers("patient_id") | {"date": header}, {"code": name}, dated)
        if not dated.any() or (answer == 1).any() or unclear.any():
            which = (answer == 1) | unclear
            if which.any() and not ({"date", "offset"} & shared.keys() or self._settings.day_zero):
                raise InputError(
                    f"{self._table.file}, column {header}: nothing dates a yes here. In the study file, "
                    "read a column as date or entry_date, or set the table's day_zero."
                )
            raw = self._raw(kind, shared, {"code": name}, which)
            reason = f"{header} is neither yes nor no"
            raw.rows[SET_ASIDE] = (
                raw.rows[SET_ASIDE].cat.add_categories([reason]).mask(unclear[which], reason)
            )
            yield replace(raw, causes={reason: Cause.UNUSABLE})

    def _headers(self, *roles: str) -> dict[str, str]:
        return {role: header for header, role in self.roles.items() if role in roles}

    def _as(self, name: str, *roles: str) -> dict[str, str]:
        return dict(zip([name], self._headers(*roles).values(), strict=False))

    def _raw(
        self,
        kind: Kind,
        headers: dict[str, str],
        made: dict[str, str],
        which: Array | None = None,
        *,
        register: bool = True,
    ) -> RawTable:
        columns = {name: self.frame[header] for name, header in (headers | {SET_ASIDE: SET_ASIDE}).items()}
        exact = {name: header + EXACT for name, header in headers.items() if name in _SHORTENINGS}
        columns |= {name + EXACT: self.frame[own] for name, own in exact.items() if own in self.frame}
        rows = pd.DataFrame(
            columns | {name: constant(text, self.frame.index) for name, text in made.items()}, copy=False
        )
        return RawTable(kind, self._table.file, rows if which is None else rows[which], headers, register)
