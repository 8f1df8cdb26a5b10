"""From JSON files to the resources in them, which are decoded later unless they are observations."""

import codecs
import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import accumulate, chain, groupby, islice
from operator import attrgetter
from typing import Literal, NamedTuple, cast

import msgspec
from msgspec import Raw, Struct

from diatlas.records.errors import InputError
from diatlas.records.formats.fhir.bundles import Bundle
from diatlas.records.formats.fhir.datatypes import Element, relative, server_of
from diatlas.records.formats.fhir.kinds import TABLES
from diatlas.records.formats.fhir.paging import BundlePage
from diatlas.records.formats.fhir.resources import Observation
from diatlas.records.formats.fhir.versions import Version
from diatlas.records.reader.cells import header_key
from diatlas.records.sources import Member

MAX_DOCUMENT_BYTES = 2 * 10**9
"""Of a `.json` file that is one bundle or list."""
MAX_LINE_BYTES = 64 * 10**6
"""Of anything else: a line of NDJSON, or a single resource."""

_HEAD_BYTES = 2**20
_BLOCK_BYTES = 2**17
"""The lines of one block are held decoded. Many more would not fit in the processor's cache."""
_MOST_DECODED = 2**24
"""The observations of a larger bundle are left to be decoded a few at a time."""
_OBSERVATION = "Observation"
_Line = tuple[int, bytes]
_OPENS_BUNDLE = re.compile(rb'\s*\{\s*"resourceType"\s*:\s*"Bundle"')
_ALONE = (None, "", Version())


class Entry(Struct, gc=False):
    number: int
    """Its line in NDJSON, or its place in its bundle."""
    type: str
    resource: Raw | bytes | Observation
    url: str | None = None
    server: str = ""
    version: Version = Version()
    """As far as its bundle gives it."""


class Document(NamedTuple):
    """One bundle, or lines of NDJSON that each hold a resource of the same type."""

    entries: list[Entry]
    deletions: list[tuple[str, str, Version]]
    """Each one's reference, server and version."""
    pages: list[BundlePage]


class _Envelope(Element, frozen=True):
    resource_type: str = ""
    subject: Raw = Raw()

    def kind(self) -> str:
        """Empty for JSON that is no resource, such as an export's manifest. A record is always counted."""
        return _type(self.resource_type) or ("no resourceType" if self.subject else "")


class _NamedObservation(Observation, frozen=True, kw_only=True):
    resource_type: Literal["Observation"]


_ENVELOPE = msgspec.json.Decoder(_Envelope | list[Raw] | None)
_NAMED_OBSERVATION = msgspec.json.Decoder(_NamedObservation)
_BUNDLE = msgspec.json.Decoder(Bundle)


def is_json(member: Member) -> bool:
    return member.suffix in {".json", ".ndjson", ".jsonl"}


def is_fhir(member: Member) -> bool:
    with member.open() as stream:
        if b'"resourceType"' in stream.read(256):  # as it nearly always is
            return True
        stream.seek(0)
        head = stream.read(_HEAD_BYTES)
    return b'"resourceType"' in head or b'"resourceType"' in head.replace(b"\0", b"")  # in UTF-16 too


def documents(member: Member) -> Iterator[Document]:
    """The documents in a file: its one bundle, or each of its lines."""
    blocks, head = _lines(member), list[_Line]()
    while len(head) < 2 and (more := next(blocks, None)) is not None:
        head += more
    if head and (not head[0][1] or (len(head) > 1 and not _is_whole(head[0][1]))):
        blocks, head = iter(()), [(1, _whole(member))]
    for lines in chain([head], blocks):
        results = _observations([text for _, text in lines])
        entries = [
            Entry(number, _OBSERVATION, result) if result else Entry(number, _plain_type(text), text)
            for (number, text), result in zip(lines, results, strict=True)
        ]
        for kind, together in groupby(entries, attrgetter("type")):
            if kind:
                yield Document(list(together), [], [])
                continue
            for entry in together:
                place = f"{member.name}, line {entry.number}" if len(head) > 1 else member.name
                yield _document(place, entry.number, cast(bytes, entry.resource))


def _document(place: str, number: int, text: bytes) -> Document:
    if not text:
        raise _too_large(place, MAX_LINE_BYTES)
    found = Document([], [], [])
    with _sound(place):
        if _OPENS_BUNDLE.match(text):  # which saves a pass over all of it
            _gather_bundle(Raw(text), found, number)
        else:
            _gather(Raw(text), found, number, _ALONE)
    return found


def _observations(texts: Iterable[bytes | Raw]) -> list[Observation | None]:
    """Decodes each text that is a valid observation. Most are, and one pass then tells their type too."""
    found: list[Observation | None] = []
    for text in texts:
        try:
            found.append(_NAMED_OBSERVATION.decode(text))
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            found.append(None)
    return found


def _plain_type(line: bytes) -> str:
    """The type of a single resource, or nothing for a bundle, a list, or what `_gather` must refuse."""
    if _OPENS_BUNDLE.match(line):
        return ""
    try:
        envelope = _ENVELOPE.decode(line)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return ""
    kind = envelope.kind() if isinstance(envelope, _Envelope) else ""
    return "" if kind == "Bundle" else kind


def _blocks(member: Member) -> Iterator[bytes]:
    """The file in UTF-8, a part at a time."""
    with member.open() as stream, _sound(member.name):
        encoding = json.detect_encoding(stream.read(4))
        stream.seek(len(codecs.BOM_UTF8) if encoding == "utf-8-sig" else 0)
        blocks = iter(lambda: stream.read(_BLOCK_BYTES), b"")
        if encoding.startswith("utf-8"):
            yield from blocks
        else:
            yield from map(str.encode, codecs.iterdecode(blocks, encoding))


def _lines(member: Member) -> Iterator[list[_Line]]:
    """A block at a time, those that are not blank, with their numbers. One too long is empty, and last."""
    number, size, begun = 0, 0, list[bytes]()
    for block in chain(_blocks(member), [b"\n"]):
        ended = io.BytesIO(block).readlines()  # several times as fast as `split`
        rest = ended.pop() if ended and not block.endswith(b"\n") else b""
        if size + (len(ended[0]) - 1 if ended else len(rest)) > MAX_LINE_BYTES:
            yield [(number + 1, b"")]
            return
        if ended:
            ended[0], size, begun = b"".join([*begun, ended[0]]), 0, []
            yield [each for each in enumerate(ended, number + 1) if not each[1].isspace()]
        number, size = number + len(ended), size + len(rest)
        begun.append(rest)


def _whole(member: Member) -> bytes:
    """Measured before any of it is held."""
    head = b"".join(islice(_blocks(member), _HEAD_BYTES // _BLOCK_BYTES))
    many = member.suffix == ".json" and re.search(rb'^\s*\[|"(entry|Bundle)"', head)
    limit = MAX_DOCUMENT_BYTES if many else MAX_LINE_BYTES
    if member.size > limit or any(size > limit for size in accumulate(map(len, _blocks(member)))):
        raise _too_large(member.name, limit)
    whole = io.BytesIO()
    whole.writelines(_blocks(member))
    return whole.getvalue()


def _too_large(place: str, limit: int) -> InputError:
    return InputError(
        f"{place} holds a resource or bundle of over {limit // 10**6:,} MB, which is the limit. "
        "Export NDJSON with one resource a line, and without attachments."
    )


def _is_whole(line: bytes) -> bool:
    """Whether this is a line of NDJSON, and not the start of an indented document."""
    try:
        msgspec.json.decode(line, type=Raw)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return False
    return True


def _gather(raw: Raw, into: Document, first: int, place: tuple[str | None, str, Version]) -> None:
    """Adds a resource, or those of a list or a bundle. `first` is the number of the document's first."""
    envelope = _ENVELOPE.decode(raw)
    if isinstance(envelope, list):
        for item in envelope:
            _gather(item, into, first, place)
    elif envelope and (kind := envelope.kind()) == "Bundle":
        _gather_bundle(raw, into, first)
    elif envelope and kind:
        into.entries.append(Entry(first + len(into.entries), kind, raw, *place))


def _gather_bundle(raw: Raw, into: Document, first: int) -> None:
    bundle, entries = _BUNDLE.decode(raw), into.entries
    into.pages.extend(filter(None, [bundle.page()]))
    own = bundle.entry or ()
    results = (
        _observations([each.resource for each in own]) if len(raw) <= _MOST_DECODED else [None] * len(own)
    )
    for entry, result, server, version in zip(own, results, bundle.servers(), bundle.versions(), strict=True):
        if entry.request and (deleted := entry.deleted()):
            into.deletions.append((relative(deleted), server_of(deleted) or server, version))
        elif result:
            entries.append(Entry(first + len(entries), _OBSERVATION, result, entry.full_url, server, version))
        elif entry.resource:
            _gather(entry.resource, into, first, (entry.full_url, server, version))


@lru_cache(256)
def _type(spelt: str) -> str:
    """As FHIR spells it, so that a hand-edited `observation` is not passed over."""
    return next(
        (
            name
            for name in ("Bundle", *(each.__name__ for each in TABLES))
            if name.lower() == header_key(spelt)
        ),
        spelt,
    )


@contextmanager
def _sound(place: str) -> Iterator[None]:
    try:
        yield
    except RecursionError as error:
        raise InputError(f"{place} is nested about 1,000 levels deep or more, which is the limit.") from error
    except msgspec.ValidationError as error:
        raise InputError(f"{place} is not a FHIR resource or bundle. {error}.") from error
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"{place} is cut short, or is not valid JSON ({error}).") from error
