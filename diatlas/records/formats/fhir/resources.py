"""The parts of FHIR R4's resources that are read, and what they mean. No name or address is declared."""

import re
from typing import ClassVar

from msgspec import field

from diatlas.records.formats.fhir.datatypes import (
    Coding,
    Concept,
    Element,
    Identifier,
    Period,
    Quantity,
    Range,
    Reference,
    answers,
)
from diatlas.records.formats.fhir.versions import Version, timestamp, version_number

HISTORY = "history"
Answer = tuple[Concept, str | None, str | None, str | None, str | None]
"""What was observed, the value, the kind of finding, and two more ways to read the value."""
_DIAGNOSIS_QUESTIONS = ("11348-0", "29308-4", "75326-9", "417662000", "439401001", "55607006", "64572001")
"""In LOINC and SNOMED: past illness, diagnosis, problem and disease. The answer is what the patient has."""
_FAMILY_HISTORY = ("10157-6", "54114-4", "8670-2", "57177007", "416471007", "281666001", "family-history")
_UNVERIFIED = ("entered-in-error", "refuted", "differential", "provisional", "unconfirmed")
_UNVERIFIED_IN_SNOMED = {
    **dict.fromkeys(("415684004", "410590009", "410592001"), "provisional"),  # suspected, possible, probable
    **dict.fromkeys(("410516002", "410593006", "410594000"), "refuted"),  # absent; probably, definitely so
}


class Meta(Element, frozen=True):
    last_updated: str | None = None
    version_id: str | int | None = None

    def version(self, in_bundle: Version) -> Version:
        """Completed by what its bundle says of it."""
        time, number, rank = in_bundle
        return Version(timestamp(self.last_updated) or time, version_number(self.version_id) or number, rank)


class Resource(Element, frozen=True):
    VOID: ClassVar[tuple[str, ...]] = ("entered-in-error",)
    """The statuses which say that it did not happen."""

    id: str | int | None = None
    meta: Meta = Meta()
    status: str | None = None
    modifier_extension: tuple[Element, ...] = ()

    def refusal(self) -> str | None:
        if self.modifier_extension:
            return "a modifier extension changes its meaning"
        return f"its status is {self.status}" if self.status in self.VOID else None


class Link(Element, frozen=True):
    other: Reference = Reference()
    type: str | None = None


class Patient(Resource, frozen=True):
    identifier: tuple[Identifier, ...] = ()
    gender: str | None = None
    birth_date: str | None = None
    deceased_boolean: bool = False
    deceased_date_time: str | None = None
    link: tuple[Link, ...] = ()

    def successor(self) -> str | None:
        return next(
            (link.other.target("Patient", {}) for link in self.link if link.type == "replaced-by"), None
        )

    def refusal(self) -> str | None:
        return "merged into the patient that replaces it" if self.successor() else super().refusal()


class Encounter(Resource, frozen=True):
    VOID = ("entered-in-error", "cancelled")

    setting: Coding = field(default=Coding(), name="class")
    period: Period = Period()

    def in_hospital(self) -> bool:
        return self.setting.code in ("IMP", "ACUTE", "NONAC", "SS", "OBSENC", "EMER")


class Event(Resource, frozen=True):
    subject: Reference = Reference()
    encounter: Reference | None = None


class Observation(Event, frozen=True):
    VOID = ("entered-in-error", "cancelled")

    code: Concept = Concept()
    value_quantity: Quantity = Quantity()
    value_range: Range | None = None
    value_codeable_concept: Concept | None = None
    value_string: str | None = None
    value_integer: int | None = None
    value_boolean: bool | None = None
    component: tuple["Observation", ...] = ()  # which have the same code and values
    data_absent_reason: Element | None = None
    interpretation: Element | tuple[Element, ...] = ()
    focus: tuple[Element, ...] = ()
    effective_date_time: str | None = None
    effective_instant: str | None = None
    effective_period: Period = Period()
    issued: str | None = None

    def refusal(self) -> str | None:
        """`observations.refusals` asks only where one of the fields that this reads is unusual."""
        if self.component and _is_family_history(self.code):
            return "it is a family history"
        return "its focus is not the patient" if self.focus else Resource.refusal(self)

    def moment(self) -> str | None:
        period = self.effective_period
        return self.effective_date_time or self.effective_instant or period.start or period.end or self.issued

    def results(self) -> tuple["Observation", ...]:
        """Itself and its components. A panel has no result of its own."""
        if not self.component:
            return (self,)
        _, value, finding, *_ = self.answer()
        has_own = self.amount().value is not None or value is not None or finding == HISTORY
        return (self, *self.component) if has_own else self.component

    def amount(self) -> Quantity:
        return self.value_range.limit() if self.value_range else self.value_quantity

    def answer(self) -> Answer:
        """Its result, for where that is no amount."""
        answer = self.value_codeable_concept
        if (answer or self.value_string) and self.code.has(*_DIAGNOSIS_QUESTIONS):
            return answer or Concept(text=self.value_string), None, HISTORY, None, None
        first, second, third = answers(answer) if answer else (None, None, None)
        values = (first, self.value_string, self.value_integer, self.value_boolean)
        value = next((str(value) for value in values if value is not None), None)
        unanswered = value is None and (answer or self.data_absent_reason or self.interpretation)
        return self.code, value, None if unanswered else "observation", second, third


class Condition(Event, frozen=True):
    code: Concept = Concept()
    category: Concept | tuple[Concept, ...] = ()
    verification_status: Concept = Concept()
    onset_date_time: str | None = None
    onset_period: Period = Period()
    onset_age: Quantity = Quantity()
    recorded_date: str | None = None
    abatement_date_time: str | None = None
    abatement_period: Period = Period()

    def refusal(self) -> str | None:
        if any(
            map(_is_family_history, (self.category,) if isinstance(self.category, Concept) else self.category)
        ):
            return "it is a family history"
        status = self.verification_status
        said = status.has(*_UNVERIFIED, *_UNVERIFIED_IN_SNOMED) or (status.words() or "").lower()
        said = _UNVERIFIED_IN_SNOMED.get(said, said)
        return f"its verification status is {said}" if said in _UNVERIFIED else super().refusal()


class Procedure(Event, frozen=True):
    VOID = ("entered-in-error", "not-done", "preparation")

    code: Concept = Concept()
    performed_date_time: str | None = None
    performed_period: Period = Period()


def _is_family_history(concept: Concept) -> bool:
    return bool(concept.has(*_FAMILY_HISTORY)) or bool(
        re.search(r"(?i)family.*history|history.*family", (concept.words() or "")[:200])
    )
