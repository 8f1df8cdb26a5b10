"""From FHIR resources to raw tables. A reference may point into any file, so each is followed at the end."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

import msgspec
import pandas as pd

from records.errors import InputError
from records.formats.columns import during_stay, first_of, marked
from records.formats.fhir import resources as r4
from records.formats.fhir.datatypes import CODED, Concept, coded, local_day
from records.formats.fhir.documents import Entry, documents
from records.formats.fhir.rows import Origin, Rows
from records.raw import Kind, RawTable
from records.reader.cells import cell_text, recode
from records.sources import Member

_TABLES: dict[type[r4.Resource], Kind | None] = {
    r4.Patient: "patients",
    r4.Observation: "measurements",
    r4.Condition: "diagnoses",
    r4.MedicationRequest: "medications",
    r4.MedicationStatement: "medications",
    r4.MedicationDispense: "medications",
    r4.MedicationAdministration: "medications",
    r4.Medication: None,
    r4.Encounter: None,
}
_DECODERS = {each.__name__: msgspec.json.Decoder(each) for each in _TABLES}
_EVENT = ("file", "set_aside", "patient_id", "date")
_COLUMNS = {
    "patients": ("file", "set_aside", "patient_id", "sex", "birth_date", "death_date", "deceased"),
    "measurements": (*_EVENT, "variable", *CODED[1:], "value", "censored", "unit", "unit_2"),
    "diagnoses": (*_EVENT, *CODED, "end_date"),
    "medications": (*_EVENT, *CODED, "end_date", "days_supply", "ongoing", "inpatient", "encounter"),
}


class _Place(NamedTuple):
    """What is known of a resource from where it stands."""

    file: str
    origin: Origin
    subject: str | None
    encounter: str | None
    drug: str | None


def read_fhir(files: Sequence[Member]) -> Iterator[RawTable]:
    extract = _Extract()
    for position, member in enumerate(files, 1):
        # Files of one patient are usually named after that person, and names must not reach the report.
        label = member.name if member.stem.split(".")[0] in _DECODERS else f"FHIR file {position}"
        for entries in documents(member):
            try:
                extract.add(label, entries)
            except UnicodeError as error:
                raise InputError(f"{member.name} is not in UTF-8, which FHIR requires.") from error
    yield from extract.tables()


class _Extract:
    def __init__(self) -> None:
        self._rows = {each.__name__: Rows(*_COLUMNS[kind]) for each, kind in _TABLES.items() if kind}
        self._unread: Counter[str] = Counter()
        self._later: list[tuple[r4.Event, _Place]] = []
        # Each of these is keyed by reference.
        self._ids: dict[str, str] = {}
        self._replaced: dict[str, str] = {}
        self._drugs: dict[str, Concept] = {}
        self._admissions: dict[str, str | None] = {}
        self._discharges: dict[str, str | None] = {}
        self._births: dict[str, str | None] = {}

    def add(self, file: str, entries: list[Entry]) -> None:
        urls: dict[str, str] = {}
        events = []
        for entry in entries:
            resource = self._decode(file, entry)
            if isinstance(resource, r4.Event):
                events.append((entry.number, resource))
            elif resource:
                key = f"{entry.type}/{resource.id}" if resource.id is not None else entry.url or ""
                urls[entry.url or key] = key
                self._index(resource, key, file, entry)
        for number, event in events:
            subject = event.subject.target("Patient", urls)
            visit, drug = event.encounter, None
            if isinstance(event, r4.DrugEvent):
                visit, drug = visit or event.context, event.medication_reference.target("Medication", urls)
            origin = _origin(number, event, subject)
            place = _Place(file, origin, subject, visit.target("Encounter", urls) if visit else None, drug)
            if self._must_wait(event, place):
                self._later.append((event, place))
            else:
                self._add_event(event, place)

    def _decode(self, file: str, entry: Entry) -> r4.Resource | None:
        if entry.type not in _DECODERS:
            self._unread[entry.type] += 1
            return None
        try:
            return _DECODERS[entry.type].decode(entry.resource)
        except msgspec.ValidationError as error:
            if entry.type in self._rows:
                self._rows[entry.type].add((entry.number, 0, None), file, f"not valid FHIR R4. {error}")
            else:
                self._unread[f"invalid {entry.type}"] += 1
            return None

    def _index(self, resource: r4.Resource, key: str, file: str, entry: Entry) -> None:
        keys = (key, entry.url or key)
        if isinstance(resource, r4.Medication):
            self._drugs |= dict.fromkeys(keys, resource.concept())
        elif isinstance(resource, r4.Encounter):
            self._admissions |= dict.fromkeys(keys, local_day(resource.period.start))
            if resource.in_hospital():
                self._discharges |= dict.fromkeys(keys, local_day(resource.period.end, resource.period.start))
        elif isinstance(resource, r4.Patient):
            patient_id = _id_in(key) or ""
            searches = [search for each in resource.identifier for search in each.searches("Patient")]
            for alias in (*keys, *searches):  # one that fits two people names neither
                self._ids[alias] = patient_id if self._ids.get(alias, patient_id) == patient_id else ""
            self._births[patient_id] = resource.birth_date
            refusal = resource.refusal()
            for link in resource.link:
                if link.type == "replaced-by" and (other := link.other.target("Patient", {})):
                    self._replaced[patient_id], refusal = other, "merged into the patient that replaces it"
            death, deceased = (
                local_day(resource.deceased_date_time),
                "1" if resource.deceased_boolean else None,
            )
            cells = (file, refusal, patient_id, resource.gender, resource.birth_date, death, deceased)
            self._rows["Patient"].add(_origin(entry.number, resource, None), *cells)

    def _patient(self, reference: str) -> str | None:
        patient_id = self._ids.get(reference) or _id_in(reference)
        for _ in self._replaced:  # no chain is longer, unless it is a loop
            if patient_id not in self._replaced:
                break
            patient_id = self._ids.get(self._replaced[patient_id]) or _id_in(self._replaced[patient_id])
        return patient_id

    def _must_wait(self, event: r4.Event, place: _Place) -> bool:
        if isinstance(event, r4.Condition):
            return not (event.onset_date_time or (event.recorded_date and event.onset_age.value is None))
        return bool(place.drug and place.drug[0] != "#" and place.drug not in self._drugs)

    def _add_event(self, event: r4.Event, place: _Place) -> None:
        add = self._rows[type(event).__name__].add
        head = (place.file, event.refusal(), place.subject)
        if isinstance(event, r4.Observation):
            day = event.day()
            for concept, value, amount in event.results():
                unit = amount.code or amount.unit
                add(place.origin, *head, day, *coded(concept), value, amount.comparator, unit, amount.unit)
        elif isinstance(event, r4.Condition):
            end = local_day(
                event.abatement_date_time, event.abatement_period.end, event.abatement_period.start
            )
            add(place.origin, *head, self._onset(event, place), *coded(event.code), end)
        elif isinstance(event, r4.DrugEvent):
            start, end, days = event.course()
            ongoing = event.status == "active" and not end and not days
            flags = (cell_text(days and round(days)), "1" if ongoing else None, _flag(event.inpatient()))
            drug = coded(self._drug(event, place))
            add(place.origin, *head, local_day(start), *drug, local_day(end), *flags, place.encounter)

    def _onset(self, condition: r4.Condition, place: _Place) -> str | None:
        at_age = None
        if days := condition.onset_age.days():
            at_age = _after(self._births.get(self._patient(place.subject or "") or ""), days)
        stated = (condition.onset_date_time, condition.onset_period.start, condition.onset_period.end, at_age)
        return local_day(*stated, condition.recorded_date, self._admissions.get(place.encounter or ""))

    def _drug(self, event: r4.DrugEvent, place: _Place) -> Concept:
        if place.drug and place.drug.startswith("#"):
            for raw in event.contained:
                try:
                    inner = msgspec.json.decode(raw, type=r4.Medication)
                except msgspec.ValidationError:
                    continue  # a resource of another type
                if f"#{inner.id}" == place.drug:
                    return inner.concept()
        known = event.medication_codeable_concept or self._drugs.get(place.drug or "")
        return known or Concept(text=event.medication_reference.display)

    def tables(self) -> Iterator[RawTable]:
        for event, place in self._later:
            self._add_event(event, place)
        frames = {each: self._rows[each.__name__].frame() for each, kind in _TABLES.items() if kind}
        frames = {each: rows for each, rows in frames.items() if len(rows)}
        if not frames:
            raise InputError("The FHIR files hold no patients, observations, conditions or prescriptions.")
        for each, rows in frames.items():
            superseded = marked("a later version of the resource is read instead", rows.pop("superseded"))
            rows["set_aside"] = first_of(superseded, rows["set_aside"])
            if each is not r4.Patient:
                rows["patient_id"] = recode(rows["patient_id"], self._patient)
            if "encounter" in rows:
                stay = during_stay(rows, recode(rows.pop("encounter"), self._discharges))
                rows["inpatient"] = first_of(rows["inpatient"], marked("1", stay))
        warnings = _end_undated_deaths(frames)
        if self._unread:
            counts = ", ".join(f"{name} ({count:,})" for name, count in self._unread.most_common(12))
            warnings += (f"FHIR resources of these types are not read: {counts}.",)
        for each in list(frames):
            yield RawTable(_TABLES[each] or "patients", each.__name__, frames.pop(each), warnings=warnings)
            warnings = ()


def _end_undated_deaths(frames: dict[type[r4.Resource], pd.DataFrame]) -> tuple[str, ...]:
    """Otherwise the dead would be followed, alive, to the end of the extract."""
    if r4.Patient not in frames:
        return ()
    patients = frames[r4.Patient]
    dead = patients["patient_id"].where(patients.pop("deceased").notna() & patients["death_date"].isna())
    if dead.isna().all():
        return ()
    last: dict[str, str] = {}
    for rows in (rows for each, rows in frames.items() if each is not r4.Patient):
        theirs = rows[
            rows["patient_id"].isin(dead.dropna()) & rows["set_aside"].isna() & rows["date"].notna()
        ]
        for patient, day in zip(theirs["patient_id"], theirs["date"], strict=True):
            last[patient] = max(last.get(patient, ""), day)
    patients["exit_date"] = recode(dead, last)
    return (
        f"Patients who are deceased, with no date: {dead.nunique():,}. Each leaves at their last record.",
    )


def _origin(number: int, resource: r4.Resource, subject: str | None) -> Origin:
    return number, hash((resource.id, subject)), None if resource.id is None else resource.meta.timestamp()


def _id_in(reference: str) -> str | None:
    """None for a group, a device, or a search: that holds an identifier, which must not be kept."""
    prefix = next((each for each in ("Patient/", "urn:uuid:", "urn:oid:") if reference.startswith(each)), "")
    return reference.removeprefix(prefix) if prefix or not {"/", "?", "#"} & set(reference) else None


def _flag(value: bool | None) -> str | None:
    return None if value is None else str(int(value))


def _after(birth: str | None, days: float) -> str | None:
    try:
        return str(date.fromisoformat(f"{birth}-07-01"[:10]) + timedelta(days))
    except (ValueError, OverflowError):
        return None
