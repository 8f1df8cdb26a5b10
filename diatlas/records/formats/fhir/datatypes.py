"""The parts of FHIR's data types that are read. Whatever is not declared is skipped, never decoded."""

import re
from collections.abc import Iterable
from functools import lru_cache

from msgspec import Struct

from diatlas.records.codings import RecordCode
from diatlas.records.vocabulary.codes import LOCAL, system_of, words_of

_DAYS = {
    "h": 1 / 24,
    "d": 1,
    "day": 1,
    "wk": 7,
    "week": 7,
    "mo": 30.4375,
    "month": 30.4375,
    "a": 365.25,
    "year": 365.25,
}
_MOST_COMPARED = 100
_USUAL_PORT = re.compile(r":(80|443)(?=/|$)")
_RESTFUL = re.compile(r"(?:^|/)([A-Z][A-Za-z]+/[^/?]+)(?:/_history/[^/]+)?$")


class Element(Struct, rename="camel", frozen=True, gc=False):
    pass


class Coding(Element, frozen=True):
    system: str | None = None
    code: str | int | None = None
    display: str | None = None


class Concept(Element, frozen=True):
    coding: tuple[Coding, ...] = ()
    text: str | None = None

    def has(self, *codes: str) -> str | None:
        """The first of its codes that is one of these."""
        return next((str(coding.code) for coding in self.coding if coding.code in codes), None)

    def words(self) -> str | None:
        return next((coding.display for coding in self.coding if coding.display), self.text)

    def codes(self) -> list[RecordCode]:
        """Its codes, with standard systems before local ones, and then its names."""
        codes = [
            RecordCode(str(each.code), each.system and system_of(each.system))
            for each in self.coding
            if each.code
        ]
        codes.sort(key=lambda code: code.system in (LOCAL, None))
        names: list[RecordCode] = []
        said: list[set[str]] = []
        for name in dict.fromkeys(filter(None, (*(each.display for each in self.coding), self.text))):
            # "Creatinine" beside "Creatinine in urine" only leaves something out.
            if not any(set(words_of(name)) <= words for words in said[:_MOST_COMPARED]):
                names.append(RecordCode(name, is_name=True))
                said.append(set(words_of(name)))
        return list(dict.fromkeys([*codes, *names]))


@lru_cache(4096)
def answers(concept: Concept) -> tuple[str | None, str | None, str | None]:
    """As a result, with two more ways to read it. Other systems' codes could pass for small numbers."""
    codes = concept.codes()
    standard = [each.text for each in codes if each.system in ("snomed", "loinc")]
    first = standard[0] if standard and codes[0].system == "snomed" else concept.words()
    others = [text for text in (*standard, *(each.text for each in codes if each.is_name)) if text != first]
    return first or next(iter(standard), None), next(iter(others), None), others[-1] if others else None


class Quantity(Element, frozen=True):
    value: float | str | None = None
    comparator: str | None = None
    unit: str | None = None
    code: str | None = None

    def days(self) -> float | None:
        """As a duration or an age."""
        length = _DAYS.get((self.code or self.unit or "").lower().removesuffix("s"))
        return length * self.value if length and isinstance(self.value, float) else None

    def supply(self) -> str | None:
        """As a cell of `days_supply`. What cannot be read is left for the cleaner to report."""
        days = self.days() if self.code or self.unit else self.value
        if isinstance(days, float):
            return f"{days:.2f}" if days else None
        return None if self.value in (None, 0) else f"{self.value} {self.code or self.unit or ''}"


class Range(Element, frozen=True):
    low: Quantity | None = None
    high: Quantity | None = None

    def limit(self) -> Quantity:
        """A range with one end is a result below or above that limit."""
        end = (self.low or self.high) if not (self.low and self.high) else None
        return Quantity(end.value, ">=" if self.low else "<=", end.unit, end.code) if end else Quantity()


class Period(Element, frozen=True):
    start: str | None = None
    end: str | None = None


class Identifier(Element, frozen=True):
    system: str | None = None
    value: str | None = None

    def searches(self, kind: str) -> tuple[str, ...]:
        """The conditional references that find a resource with this identifier."""
        return (f"{kind}?identifier={self.system or ''}|{self.value}", f"{kind}?identifier={self.value}")


class Reference(Element, frozen=True):
    reference: str | None = None
    identifier: Identifier | None = None
    display: str | None = None

    def target(self, kind: str, urls: dict[str, str]) -> str | None:
        """`Type/id`, or else the reference itself. `urls` has the targets in the same bundle."""
        if self.reference:
            return urls.get(self.reference) or relative(self.reference)
        return self.identifier.searches(kind)[not self.identifier.system] if self.identifier else None


@lru_cache(4096)
def relative(reference: str) -> str:
    """`Type/id`, without the server and the version. A search or a `urn:` stays as it is."""
    match = None if "?" in reference else _RESTFUL.search(reference)
    return match[1] if match else reference


def server_of(address: str | None) -> str:
    """The server in a resource's absolute address, without its scheme; or else nothing."""
    if not address or not address.startswith("http"):
        return ""
    # Without its id, an address is the same as thousands of others.
    start, _, name = address.rpartition("/")
    return _server_of(f"{start}/0" if name and "?" not in name else address)


@lru_cache(256)
def _server_of(address: str) -> str:
    if not (match := _RESTFUL.search(address)):
        return ""
    server = address[: match.start()].partition("://")[2].rpartition("@")[2].lower()
    return _USUAL_PORT.sub("", server, 1) if ":" in server else server


def local_day(*moments: str | None) -> str | None:
    """The first of these that is given, as the day on the clock where it was written."""
    return local_days([next(filter(None, moments), None)])[0]


def local_days(moments: Iterable[str | None]) -> list[str | None]:
    return [(each[:10] if each[10:11] == "T" else each) if each else None for each in moments]
