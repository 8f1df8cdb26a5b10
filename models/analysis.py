"""The interface that every analysis shares."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, Concatenate, Generic, Literal, Protocol, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from diatlas.models.preview import Preview
from diatlas.models.refits import Refits
from diatlas.records.settings import Section
from diatlas.records.tables import Records
from diatlas.records.vocabulary.terms import Vocabulary

Array = NDArray[Any]
State = dict[str, np.ndarray[Any, Any]]
"""What an estimator has learned, in plain arrays."""
Verdict = Literal["distinct", "weak", "none"]
ClusterVerdict = Literal[Verdict, "artefact"]
DECLINED = -1
"""The cluster of a new patient who is unlike anyone in the run, or of whom too little is known."""
_IMPORTING = Lock()


@dataclass(frozen=True)
class Update:
    """How far a fit has come."""

    stage: str
    fraction: float
    """The share of the analysis that is done, from 0 to 1, roughly in proportion to time."""
    losses: Mapping[str, float] | None = None
    """A new point on the loss curves: `step`, `training` and `validation`."""
    preview: Preview | None = None
    """What to show of the work from now on."""


Progress = Callable[[Update], None]


class SkippedError(Exception):
    """The records cannot support the analysis. The message names what is missing."""

    def __init__(self, reason: str, attrition: pd.DataFrame | None = None) -> None:
        super().__init__(reason)
        self.attrition = attrition


class Headline(Section):
    """An analysis's entry in `summary.json`."""

    patients: int
    clusters: int | None = None
    verdict: Verdict | Literal["differs"] | None = None
    """Of its clusters, if it has any. Otherwise, whether what it models differs between patients."""


class HasNotes(Protocol):
    @property
    def notes(self) -> tuple[str, ...]:
        """What the fit decided, left out or sampled."""


class Result(Protocol):
    """What an analysis returns: a frozen dataclass that a run stores as Parquet, arrays and JSON.

    Each field is a DataFrame, a `State`, a `Section` or another such dataclass.
    """

    @property
    def design(self) -> HasNotes: ...

    def headline(self) -> Headline: ...

    def exports(self) -> dict[str, pd.DataFrame]:
        """The tables of `diatlas export`, by file name without its ending."""


def stack_tables(tables: Mapping[Any, pd.DataFrame], key: str) -> pd.DataFrame:
    """Concatenates tables, with their keys as a first column. Empty ones do not affect column types."""
    filled = {name: table for name, table in tables.items() if len(table)} or tables
    joined: pd.DataFrame = pd.concat(filled, names=[key])
    return joined.reset_index(key).reset_index(drop=True)


def rows_at(table: pd.DataFrame, k: int | None) -> pd.DataFrame:
    """The rows for one number of clusters, from a table that is stacked by `k`."""
    return table[table["k"] == k].drop(columns="k").reset_index(drop=True)


def lazy(name: str) -> Callable[..., Any]:
    """Stands for `module:function`, and imports it only when called, since a fit is slow to import."""

    def call(*arguments: Any) -> Any:
        with _IMPORTING:  # packages whose modules import one another can fail if two threads begin at once
            function = pkgutil.resolve_name(name)
        return function(*arguments)

    return call


SettingsT = TypeVar("SettingsT", bound=Section)
ResultT = TypeVar("ResultT", bound=Result)


@dataclass(frozen=True)
class Analysis(Generic[SettingsT, ResultT]):
    """Declares an analysis: its settings, result and steps. Declaring one imports nothing heavy."""

    name: str
    title: str
    settings: type[SettingsT]
    result: type[ResultT]
    screen: Callable[[Records, SettingsT], pd.DataFrame]
    """The attrition table, without fitting. Raises `SkippedError` where `fit` would."""
    fit: Callable[Concatenate[Records, SettingsT, Progress, ...], ResultT]
    reads: tuple[str, ...] = ()
    """Other sections of the study file, whose settings `fit` takes as further arguments."""
    packages: Callable[[SettingsT], Mapping[str, str]] = lambda _: {}
    """What only some settings import, by setting. A fit looks for these before it reads any records."""
    presets: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    assign: Callable[[ResultT, Records, SettingsT], dict[str, pd.DataFrame]] | None = None
    """Places new patients with the result's frozen steps, and returns its `*_patients` table by file name.

    Raises `SkippedError` where the records hold nothing that it can use.
    """
    refits: Callable[[ResultT, Records, SettingsT], Refits | None] | None = None
    """For a clustering: how a sensitivity analysis varies it. None where the result has no clusters."""
    clusterer: Callable[[ResultT, SettingsT, Vocabulary], Any] | None = None
    """For clusters that take new patients: the result as a `Clusterer` (`models/replication/`)."""
    fit_clusters: Callable[Concatenate[Records, SettingsT, Progress, ...], ResultT] | None = None
    """A quicker `fit`, for a validation. It has the same clusters, names, verdicts and model, and no more."""
