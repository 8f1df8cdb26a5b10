"""What a bundle says about its entries: their server, their versions, deletions, and further pages."""

from urllib.parse import unquote

from msgspec import Raw

from diatlas.records.formats.fhir.datatypes import Element, server_of
from diatlas.records.formats.fhir.paging import BundlePage
from diatlas.records.formats.fhir.resources import Meta
from diatlas.records.formats.fhir.versions import Version, timestamp, version_number

_UNKNOWN = Version()
_REFUSALS = ("400", "401", "403", "405", "409", "412")


class Exchange(Element, frozen=True):
    """An entry's request, its response, or why a search returned it."""

    method: str | None = None
    url: str | None = None
    status: str | int | None = None
    etag: str | None = None
    last_modified: str | None = None
    mode: str | None = None


class BundleEntry(Element, frozen=True):
    full_url: str | None = None
    resource: Raw = Raw()
    request: Exchange | None = None
    response: Exchange | None = None
    search: Exchange | None = None

    def deleted(self) -> str | None:
        """The address of what it deletes, unless the server refused."""
        if not self.request or (self.request.method or "").upper() != "DELETE":
            return None
        refused = self.response and str(self.response.status)[:3] in _REFUSALS
        return None if refused else (self.request.url or self.full_url or "").rstrip("/")

    def version(self, rank: int | None) -> Version:
        response = self.response or Exchange()
        return Version(timestamp(response.last_modified), version_number(response.etag), rank)


class BundleLink(Element, frozen=True):
    relation: str | None = None
    url: str | None = None


class Bundle(Element, frozen=True):
    type: str | None = None
    total: int | str | None = None
    timestamp: str | None = None
    meta: Meta | None = None
    link: tuple[BundleLink, ...] | None = None
    entry: tuple[BundleEntry, ...] | None = None

    def servers(self) -> list[str]:
        """Each entry's. One with no address is on the server of all the others."""
        servers = [server_of(entry.full_url) if entry.full_url else "" for entry in self.entry or ()]
        named = set(servers) - {""}
        return [*named] * len(servers) if len(named) == 1 else servers

    def versions(self) -> list[Version]:
        """Each entry's, as far as the bundle gives it."""
        entries, is_history = self.entry or (), self.type == "history"
        made = Version(timestamp(self.timestamp or (self.meta.last_updated if self.meta else None)))
        return [
            entry.version(-place if is_history else None)
            if is_history or entry.response
            else (made if entry.request and entry.deleted() else _UNKNOWN)
            for place, entry in enumerate(entries, 1)
        ]

    def page(self) -> BundlePage | None:
        """None where it is no page of a search or a history."""
        links = {link.relation: link.url and _comparable(link.url) for link in self.link or ()}
        counted = self.type in ("searchset", "history") and str(self.total).isdecimal()
        if not counted and not links.keys() & {"self", "next"}:
            return None
        extra = sum(
            each.search is not None and each.search.mode in ("include", "outcome")
            for each in self.entry or ()
        )
        total = int(str(self.total)[:18]) if counted else None
        return BundlePage(links.get("self"), links.get("next"), total, len(self.entry or ()) - extra)


def _comparable(url: str) -> str:
    """A server may order and escape a page's own address otherwise than the link that led to it."""
    path, _, query = url.partition("?")
    return f"{path.rpartition('://')[2].rstrip('/')}?{'&'.join(sorted(map(unquote, query.split('&'))))}"
