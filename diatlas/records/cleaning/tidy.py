"""The one cleaner: raw plain tables, from any format, to the five tidy tables."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, get_args

import numpy as np
import pandas as pd

from diatlas.records.cleaning.dates import Calendar
from diatlas.records.cleaning.diagnoses import read_diagnoses
from diatlas.records.cleaning.events import join_events
from diatlas.records.cleaning.findings import sort_findings
from diatlas.records.cleaning.further_codes import further_events
from diatlas.records.cleaning.ids import identify, register
from diatlas.records.cleaning.ledger import Ledger, Rows
from diatlas.records.cleaning.measurements import read_measurements
from diatlas.records.cleaning.medications import read_medications
from diatlas.records.cleaning.mixed import sort_mixed
from diatlas.records.cleaning.patients import read_patients
from diatlas.records.cleaning.placeholders import set_aside_companions
from diatlas.records.cleaning.sensor import read_sensor_glucose
from diatlas.records.cleaning.sensor_columns import completed
from diatlas.records.cleaning.sensor_times import read_sensor_times
from diatlas.records.raw import Kind, RawTable
from diatlas.records.reader.cells import Array, categorical, codes_of, texts_of
from diatlas.records.stretches import stretches
from diatlas.records.study import DataStudy
from diatlas.records.tables import NO_DATE
from diatlas.records.vocabulary.matching import Matchers

_IDENTITY = {
    "measurements": ("date", ["variable"], ["value", "censored"]),
    "diagnoses": ("date", ["code"], ["system", "end_date"]),
    "medications": ("date", ["code"], ["system", "end_date", "inpatient", "ongoing", "daily_dose"]),
    "cgm": ("time", [], ["recording", "utc_offset", "glucose", "censored"]),
}
"""For each table of events: its column of dates, and what else makes two rows the same event."""


def clean(
    raws: Sequence[RawTable], study: DataStudy, matchers: Matchers, ledger: Ledger
) -> tuple[dict[str, pd.DataFrame], list[Rows]]:
    """The tidy tables by name, and the account of each raw one."""
    vocabulary = matchers.vocabulary
    raws = [part for raw in raws for part in sort_findings(raw, matchers)]
    plain = {file: study.table(file) for file in {file for file, *_ in ledger.columns}}
    raws = [
        part
        for raw in raws
        for part in (sort_mixed(raw, plain[raw.file], matchers, ledger) if raw.file in plain else [raw])
    ]
    # An empty table of each kind gives the tidy one its columns, whatever the extract lacks.
    blanks = [RawTable(kind, "", pd.DataFrame()) for kind in get_args(Kind)]
    raws = [*raws, *(blank for blank in blanks if all(raw.kind != blank.kind for raw in raws))]
    raws = [completed(raw) if raw.kind == "cgm" else raw for raw in raws]
    settings = {file: study.table(file) for file in {raw.file for raw in raws}}
    sources = [Rows(raw, settings[raw.file], ledger) for raw in raws]
    by_file = defaultdict(list)
    for rows in sources:
        by_file[rows.raw.file].append(rows)
    ids = register(sources)
    calendars = {file: Calendar(tables) for file, tables in by_file.items()}

    dated = [rows for rows in sources if rows.raw.kind != "patients"]
    parts = [
        part
        for rows in dated
        for part in _read_events(rows, ids, calendars[rows.raw.file], matchers, study.devices.time_zone)
    ]
    set_aside_companions([part for part in parts if part[0].raw.kind == "measurements"])
    described = [rows for rows in sources if rows.raw.kind == "patients"]
    patients = read_patients(described, calendars, ids, partial(_record, parts, len(ids)))

    tables, accounts = {"patients": patients}, [*described, *(rows for rows, _ in parts)]
    by_kind = {kind: [part for part in parts if part[0].raw.kind == kind] for kind in _IDENTITY}
    del parts  # so that each frame is freed once it is joined
    for kind, identity in _IDENTITY.items():
        events = join_events(by_kind[kind], patients, *identity)
        tables[kind] = events.assign(patient_id=categorical(events["patient_id"].to_numpy(), ids))
    conditions = {"condition": list(vocabulary.conditions)}
    tables["diagnoses"] = _with_terms(
        tables["diagnoses"], lambda *code: [(c,) for c in matchers.conditions(*code)], conditions
    )
    drugs = {"drug_class": list(vocabulary.drug_classes), "ingredient": None}
    tables["medications"] = _with_terms(tables["medications"], matchers.drugs, drugs)
    return tables, [rows for rows in accounts if rows.raw.file]


def _read_events(
    rows: Rows, ids: pd.Index, calendar: Calendar, matchers: Matchers, zone: str | None = None
) -> list[tuple[Rows, pd.DataFrame]]:
    when = _IDENTITY[rows.raw.kind][0]
    patient = identify(rows, ids)
    if rows.raw.kind == "cgm":
        times = read_sensor_times(rows, calendar, patient, zone)
        date = times.local
    else:
        date = calendar.when(rows, when)
    rows.set_aside(
        np.isnat(date), "offset" if rows.has("offset") and not rows.has(when) else when, "no usable date"
    )
    more = None
    match rows.raw.kind:
        case "measurements":
            columns, more = read_measurements(rows, matchers.vocabulary, matchers.variable)
        case "diagnoses":
            columns = read_diagnoses(rows, calendar, patient, matchers.conditions)
        case "medications":
            columns = read_medications(rows, calendar, date, matchers.drugs)
        case _:
            columns = read_sensor_glucose(rows, matchers.vocabulary, patient, times)
    frame = pd.DataFrame({"patient_id": patient, when: date, **columns}, copy=False)
    further = further_events(rows, frame, matchers) if rows.raw.kind in ("diagnoses", "medications") else []
    return [(rows, frame), *further, *(_read_events(more, ids, calendar, matchers) if more else [])]


def _record(parts: Sequence[tuple[Rows, pd.DataFrame]], patients: int, which: str) -> Array:
    """The day of each patient's first (`min`) or last (`max`) event.

    As for entry, a diagnosis is the first only where there is nothing else: it may be dated long before.
    """
    day, diagnosed = np.full((2, patients), NO_DATE)
    for rows, frame in parts:
        kept = frame.iloc[rows.kept, :2]
        own = kept.groupby("patient_id").agg(which).iloc[:, 0].dt.floor("D").reindex(range(patients))
        target = diagnosed if rows.raw.kind == "diagnoses" and which == "min" else day
        (np.fmin if which == "min" else np.fmax)(target, own.to_numpy(), out=target)
    return np.where(np.isnat(day), diagnosed, day)


def _with_terms(
    events: pd.DataFrame, match: Callable[[str, str | None], Sequence[tuple[Any, ...]]], names: dict[str, Any]
) -> pd.DataFrame:
    """A row for each term that an event's code stands for, and one with no term where it stands for none."""
    codes, systems = texts_of(events["code"]), [None, *texts_of(events["system"])]
    entry, pairs = pd.factorize(
        codes_of(events["code"]).astype(int) * len(systems) + codes_of(events["system"]) + 1
    )
    none = [(None,) * len(names)]
    matches = [match(codes[pair // len(systems)], systems[pair % len(systems)]) or none for pair in pairs]
    terms = pd.DataFrame([term for each in matches for term in each], columns=list(names), dtype="str")
    sizes = np.array([len(each) for each in matches], int)
    repeats = sizes[entry]
    source = np.repeat(np.arange(len(events)), repeats)
    term = stretches((np.cumsum(sizes) - sizes)[entry], repeats)
    events = events.take(source).reset_index(drop=True)
    for name, categories in names.items():
        known = pd.Index(categories or sorted(terms[name].dropna().unique()), dtype="str")
        events[name] = categorical(known.get_indexer(terms[name]).take(term), known)
    system = events.pop("system")
    return events.assign(
        code=events["code"].cat.remove_unused_categories(), system=system.cat.remove_unused_categories()
    )
