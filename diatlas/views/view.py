"""What one reader is looking at: a run, and the address's choices."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, wraps
from pathlib import Path
from threading import Lock
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast
from urllib.parse import quote_plus

from diatlas.models.analysis import Analysis
from diatlas.settings import Settings
from diatlas.store.home import Home, StoredRun
from diatlas.store.run_cache import RunCache
from diatlas.views.disclosure.gate import LEAST_LIMIT, Gate
from diatlas.views.facets import Query
from diatlas.views.groups import Groups, Population

P = ParamSpec("P")
T = TypeVar("T")

RUNS_IN_MEMORY = 3
LONGEST_ADDRESS = 8000


@dataclass(frozen=True)
class View:
    """All that a chart is drawn from, on a page, in the report or in a notebook."""

    settings: Settings
    shared: Query
    """The part of the address that follows the reader from page to page: the run, units and filters."""
    own: Query
    """The part that belongs to this page's controls."""
    run: StoredRun | None = None
    groups: Groups[Population] | None = None
    """The analysis's groups under the reader's filters, where filters apply."""
    waiting: Mapping[str, str] = field(default_factory=dict)
    """The filters in the address that these groups cannot apply, in words, by key."""
    analyst: bool = False
    """Whether the reader may download patient rows."""
    audit: Callable[..., None] = lambda *_, **__: None
    """Call it before showing a patient. Only the dashboard keeps a log; see `dashboard/audit.py`."""
    derived: dict[object, Any] = field(default_factory=dict, repr=False, compare=False)
    """What many charts of one page or report ask for. The views that are made from this one share it."""

    @classmethod
    def of(cls, run: StoredRun, limit: int, *, si: bool = False) -> Self:
        """A view of the whole run, with every control at its default."""
        settings = Settings.model_construct(home=run.path.parent, small_cell=limit)
        return cls(settings, {"units": ["si"]} if si else {}, {}, run)

    def with_k(self, k: int | None) -> Self:
        """This view at `k` trajectory clusters, if it is given."""
        return replace(self, shared={**self.shared, "k": [str(k)]}) if k else self

    @property
    def si(self) -> bool:
        return self.shared.get("units") == ["si"]

    @property
    def limit(self) -> int:
        """The size of the largest group that is withheld."""
        return self.settings.small_cell

    @property
    def gate(self) -> Gate:
        """The report's disclosure control. A setting can make it stricter, and never looser."""
        return Gate(max(self.limit, LEAST_LIMIT))

    @property
    def query(self) -> Query:
        return {**self.shared, **self.own}

    def choice(self, key: str, options: Collection[str]) -> str:
        """The value of one of the page's controls. The first option is the default."""
        return next((value for value in self.own.get(key, ()) if value in options), next(iter(options)))

    def link(self, path: str, query: Query | None = None) -> str:
        """The address of a page, with the reader's run, units and filters unless `query` replaces them."""
        search = self._search if query is None else _encoded(query)
        return self.settings.url_prefix + path + (f"?{search}" if search else "")

    @cached_property
    def _search(self) -> str:
        return _encoded(self.shared)

    def unfiltered(self, path: str) -> str:
        """The address of a page with all else as it is, and none of its filters."""
        chosen = {*self.waiting, *(self.groups.chosen if self.groups else ())}
        return self.link(path, {key: values for key, values in self.query.items() if key not in chosen})

    def keeping(self, *keys: str) -> Query:
        """The part of the address under these keys."""
        return {key: values for key, values in self.query.items() if key in keys}

    def showing(self, tab: str) -> Self:
        """The same view, on the tab with this key."""
        return replace(self, own={**self.own, "show": [tab]})

    def has(self, analysis: Analysis[Any, Any]) -> bool:
        """Whether the run has a result of this analysis."""
        return self.run is not None and self.run.state(analysis) == "done"


def _encoded(query: Query) -> str:
    """As `urlencode`, which would quote the same few keys and values again for each of a page's links."""
    return "&".join([f"{_quoted(key)}={_quoted(each)}" for key, values in query.items() for each in values])


_quoted = lru_cache(256)(quote_plus)


def run_of(view: View) -> StoredRun:
    """The view's run, for a page that is drawn only once there is one."""
    assert view.run is not None
    return view.run


def per_run(load: Callable[Concatenate[View, P], T]) -> Callable[Concatenate[View, P], T]:
    """Keeps what `load` makes of a run in memory. All readers share it, so its view has no address."""
    loading = Lock()

    @lru_cache(RUNS_IN_MEMORY)
    def cached(path: Path, _id: str, limit: int, /, *args: Any, **named: Any) -> T:
        return load(View.of(Home(path.parent).open(path.name), limit), *args, **named)

    def recall(view: View, /, *args: P.args, **named: P.kwargs) -> T:
        run, keywords = run_of(view), cast(dict[str, Any], named)
        with loading:  # threads that arrive together load a run once
            return cached(run.path, run.manifest.id, view.limit, *args, **keywords)

    return recall


def cached_on_disk(load: Callable[Concatenate[View, P], T]) -> Callable[Concatenate[View, P], T]:
    """As `per_run`, and for a large run the value goes in its `RunCache`, where all workers share it.

    It is found there by its arguments alone, so `load` may use the view's limit only through one of those.
    """

    def fetch(view: View, /, *args: P.args, **named: P.kwargs) -> T:
        make = wraps(load)(lambda: load(view, *args, **named))
        return RunCache.of(run_of(view)).under(*args, *named.items()).keep(make)

    return per_run(fetch)
