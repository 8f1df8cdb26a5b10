"""From FHIR resources to rows. A reference may point into any file, so each is followed at the end."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from itertools import groupby, repeat
from operator import attrgetter
from pathlib import PurePosixPath
from typing import Any

import msgspec

from diatlas.records.errors import InputError
from diatlas.records.formats.fhir import observations
from diatlas.records.formats.fhir import resources as r4
from diatlas.records.formats.fhir.datatypes import Concept, Reference, local_day, relative, server_of
from diatlas.records.formats.fhir.documents import Document, Entry, documents
from diatlas.records.formats.fhir.drugs import DrugEvent
from diatlas.records.formats.fhir.export import FhirExport
from diatlas.records.formats.fhir.kinds import TABLES
from diatlas.records.formats.fhir.paging import BundlePage, missing_pages
from diatlas.records.formats.fhir.rows import Origin, RowBuffer, identity
from diatlas.records.formats.fhir.versions import Deletion, ResourceSource
from diatlas.records.raw import RawTable
from diatlas.records.sources import Member

_DECODERS = {each.__name__: msgspec.json.Decoder(each) for each in TABLES}
_EVENTS = {each.__name__ for each in TABLES if issubclass(each, r4.Event)}
_MOST_TOGETHER = 512
_HEAD = ("file", "set_aside", "patient_id", "date")
_COURSE = ("end_date", "days_supply", "refills", "valid_until", "stopped_by", "stopped", "ongoing")
_COLUMNS = {
    "patients": ("file", "set_aside", "patient_id", "sex", "birth_date", "death_date", "status"),
    "diagnoses": (*_HEAD, "concept", "end_date", "finding"),
    "medications": (*_HEAD, "concept", *_COURSE, "quantity", "dose", "inpatient", "encounter"),
}


class _ResourceContext(msgspec.Struct, gc=False):
    """What is known of a resource from where it stands."""

    file: str
    source: ResourceSource
    origin: Origin
    subject: str | None
    encounter: str | None
    drug: str | None


def read_fhir(files: Sequence[Member]) -> Iterator[RawTable]:
    reader = _Reader()
    for position, member in enumerate(files, 1):
        # Files of one patient are usually named after that person, and names must not reach the report.
        path = PurePosixPath(member.name)
        label = member.name if path.name.split(".")[0] in _DECODERS else f"FHIR file {position}"
        # Bulk Data clients save an export's deletions in a folder within it.
        folder = path.parent
        source = ResourceSource("", str(folder.parent if folder.name == "deleted" else folder), position)
        for document in documents(member):
            try:
                reader.add(label, source, document)
            except (msgspec.DecodeError, UnicodeError) as error:
                raise InputError(f"{member.name} is not in UTF-8, which FHIR requires.") from error
    yield from reader.tables()


class _Reader:
    def __init__(self) -> None:
        self._rows = {
            each.__name__: RowBuffer(*_COLUMNS[kind]) for each, kind in TABLES.items() if kind in _COLUMNS
        }
        self._rows["Observation"] = RowBuffer(*_HEAD, "value", numeric=("amount", "labels"))
        self._results = observations.Results()
        self._unread: Counter[str] = Counter()
        self._later: list[tuple[r4.Event, _ResourceContext]] = []
        self._pages: list[BundlePage] = []
        self._unclear_deletions = 0
        self._export = FhirExport()

    def add(self, file: str, source: ResourceSource, document: Document) -> None:
        self._pages += document.pages
        for target, server, version in document.deletions:
            self._delete(target, Deletion(source._replace(server=server), version))
        urls: dict[str, str] = {}
        # What is referred to comes first, so that each event can be decoded, used and dropped in turn.
        results = [entry for entry in document.entries if entry.type == "Observation"]
        others = [entry for entry in document.entries if entry.type != "Observation"]
        for entry in sorted(others, key=lambda entry: entry.type in _EVENTS):
            resource = self._decode(entry)
            if isinstance(resource, str):
                self._add_invalid(entry, file, source, resource)
            elif isinstance(resource, r4.Event):
                place = self._place(resource, file, source, entry, urls)
                if self._must_wait(resource, place):
                    self._later.append((resource, place))
                else:
                    self._add_event(resource, place)
            elif resource:
                key = f"{entry.type}/{resource.id}" if resource.id is not None else relative(entry.url or "")
                urls[entry.url or key] = key
                keys = (key, entry.url) if entry.url and not server_of(entry.url) else (key,)
                own, version = source._replace(server=entry.server), resource.meta.version(entry.version)
                if isinstance(resource, r4.Patient):
                    self._export.people.add(resource, keys, own, version)
                    self._add_patient(resource, key, file, self._origin(entry, resource, own))
                else:
                    self._export.directory.add(resource, keys, own, version)
        for first in range(0, len(results), _MOST_TOGETHER):
            for _, together in groupby(results[first : first + _MOST_TOGETHER], attrgetter("server")):
                self._add_observations(list(together), file, source, urls)

    def tables(self) -> Iterator[RawTable]:
        if not any(self._rows.values()) and not self._later:
            raise InputError("The FHIR files hold no patients, observations, conditions or prescriptions.")
        warnings = self._export.people.settle() + missing_pages(self._pages)
        for event, place in self._later:
            self._add_event(event, place)
        if self._unclear_deletions:
            warnings += (f"Deletions by a search, with no id, are not applied: {self._unclear_deletions:,}.",)
        if self._unread:
            counts = ", ".join(f"{name} ({count:,})" for name, count in self._unread.most_common(12))
            warnings += (f"FHIR resources of these types are not read: {counts}.",)
        rows = {each: self._rows[each.__name__] for each, kind in TABLES.items() if kind}
        frames = {each: own.frames() for each, own in rows.items() if own}
        if r4.Observation in frames:
            self._results.spell(frames[r4.Observation][0], self._number)
        yield from self._export.tables(frames, warnings)

    def _delete(self, target: str, deletion: Deletion) -> None:
        kind, _, name = target.partition("/")
        if "?" in target:
            self._unclear_deletions += target.partition("?")[0] in self._rows
        else:
            self._export.deletions[kind].setdefault(identity(name), []).append(deletion)

    def _decode(self, entry: Entry) -> r4.Resource | str | None:
        """The resource, or why it is not valid; or None for a type that is not read."""
        if isinstance(entry.resource, r4.Observation):
            return entry.resource
        if entry.type not in _DECODERS:
            self._unread[entry.type] += 1
            return None
        try:
            return _DECODERS[entry.type].decode(entry.resource)
        except msgspec.ValidationError as error:
            return f"not valid FHIR R4. {error}"

    def _add_invalid(self, entry: Entry, file: str, source: ResourceSource, reason: str) -> None:
        if entry.type in self._rows:
            self._rows[entry.type].add(
                Origin(entry.number, None, self._source_number(source)), (file, reason)
            )
        else:
            self._unread[f"invalid {entry.type}"] += 1

    def _origin(self, entry: Entry, resource: r4.Resource, source: ResourceSource) -> Origin:
        meta, number = resource.meta, self._source_number(source)
        return Origin(entry.number, resource.id, number, meta.last_updated, meta.version_id, entry.version)

    def _source_number(self, source: ResourceSource) -> int:
        return self._export.sources.setdefault(source, len(self._export.sources))

    def _place(
        self, event: r4.Event, file: str, source: ResourceSource, entry: Entry, urls: dict[str, str]
    ) -> _ResourceContext:
        subject, visit, drug = event.subject.target("Patient", urls), event.encounter, None
        if isinstance(event, DrugEvent):
            visit, drug = visit or event.context, event.medication_reference.target("Medication", urls)
        encounter = visit.target("Encounter", urls) if visit else None
        source = _source_of(event.subject, entry, source)
        origin = self._origin(entry, event, source)
        return _ResourceContext(file, source, origin, subject, encounter, drug)

    def _must_wait(self, event: r4.Event, place: _ResourceContext) -> bool:
        if isinstance(event, r4.Condition):
            return not (event.onset_date_time or (event.recorded_date and event.onset_age.value is None))
        return bool(
            place.drug and place.drug[0] != "#" and not self._export.directory.knows(place.drug, place.source)
        )

    def _add_patient(self, patient: r4.Patient, key: str, file: str, origin: Origin) -> None:
        life = (
            patient.birth_date,
            local_day(patient.deceased_date_time),
            "1" if patient.deceased_boolean else None,
        )
        self._rows["Patient"].add(origin, (file, patient.refusal(), key, patient.gender, *life))

    def _add_observations(
        self, entries: list[Entry], file: str, source: ResourceSource, urls: dict[str, str]
    ) -> None:
        """Adds some that are on one server. They refer only to their patient, and never wait."""
        events: list[Any] = [each.resource for each in entries]
        if all(map(isinstance, events, repeat(r4.Observation))):
            self._add_results(entries, events, file, source, urls)
            return
        events = [self._decode(each) for each in entries]
        first = 0
        for at in [at for at, each in enumerate(events) if isinstance(each, str)]:
            self._add_results(entries[first:at], events[first:at], file, source, urls)
            self._add_invalid(entries[at], file, source, events[at])
            first = at + 1
        self._add_results(entries[first:], events[first:], file, source, urls)

    def _add_results(
        self,
        entries: list[Entry],
        events: list[r4.Observation],
        file: str,
        source: ResourceSource,
        urls: dict[str, str],
    ) -> None:
        parts = events  # or else, where there are panels, each of these lists gets an item for each result
        if any(map(attrgetter("component"), events)):
            rows = [
                (entry, event, part)
                for entry, event in zip(entries, events, strict=True)
                for part in event.results()
            ]
            entries, events, parts = map(list, zip(*rows, strict=True))
        patients, sources = list[str | None](), list[int]()
        for subject, count in observations.subjects(events):
            patients += [subject.target("Patient", urls)] * count
            sources += [self._source_number(_source_of(subject, entries[0], source))] * count
        self._rows["Observation"].extend(
            {
                "number": [each.number for each in entries],
                "id": [each.id for each in events],
                "source": sources,
                "last_updated": [each.meta.last_updated for each in events],
                "version_id": [each.meta.version_id for each in events],
                "in_bundle": [each.version for each in entries],
                "file": [file] * len(events),
                "set_aside": observations.refusals(events),
                "patient_id": patients,
                "date": observations.days(events),
                **self._results.columns(parts),
            }
        )

    def _add_event(self, event: r4.Event, place: _ResourceContext) -> None:
        add, number = self._rows[type(event).__name__].add, self._number
        head = (place.file, event.refusal(), place.subject)
        if isinstance(event, r4.Condition):
            end = local_day(
                event.abatement_date_time, event.abatement_period.end, event.abatement_period.start
            )
            add(place.origin, (*head, self._onset(event, place), number(event.code), end))
        elif isinstance(event, r4.Procedure):
            day = local_day(
                event.performed_date_time, event.performed_period.start, event.performed_period.end
            )
            add(place.origin, (*head, day, number(event.code), None, "procedure"))
        elif isinstance(event, DrugEvent):
            start, *course = event.cells()
            drug = self._export.directory.drug(event, place.drug, place.source)
            inpatient = {True: "1", False: "0", None: None}[event.inpatient()]
            add(place.origin, (*head, start, number(drug), *course, inpatient, place.encounter))

    def _number(self, concept: Concept) -> str:
        concepts = self._export.concepts
        return concepts.get(concept) or concepts.setdefault(concept, str(len(concepts)))

    def _onset(self, condition: r4.Condition, place: _ResourceContext) -> str | None:
        at_age, period = None, condition.onset_period
        if days := condition.onset_age.days():
            birth = self._export.people.birth(place.subject or "", place.source)
            with suppress(ValueError, OverflowError):
                at_age = str(date.fromisoformat(f"{birth}-07-01"[:10]) + timedelta(days))
        stated = (condition.onset_date_time, period.start, period.end, at_age, condition.recorded_date)
        visit = self._export.directory.visits.get(place.encounter, place.source)
        return local_day(*stated, visit.start if visit else None)


def _source_of(subject: Reference, entry: Entry, source: ResourceSource) -> ResourceSource:
    server = server_of(subject.reference) or entry.server
    return ResourceSource(server, source.folder, source.file) if server else source
