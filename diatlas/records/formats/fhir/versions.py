"""Which copy of a resource stands: the latest, unless it was deleted since."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from diatlas.records.reader.cells import Array


class ResourceSource(NamedTuple):
    """Where a resource comes from. An id is unique only on its own server."""

    server: str
    """Empty where no address gives it."""
    folder: str
    file: int

    @property
    def home(self) -> str:
        """Its server, or else the folder that stands in for one."""
        return self.server or f"{self.folder}/"


class Version(NamedTuple):
    """Three ways to tell which of two copies is later, the best first."""

    time: float | None = None
    number: float | None = None
    rank: float | None = None
    """From its place in a history, which lists the latest first."""

    def is_after(self, other: "Version") -> bool:
        for own, theirs in zip(self, other, strict=True):
            if own is not None and theirs is not None and own != theirs:
                return own > theirs
        return False


class Deletion(NamedTuple):
    source: ResourceSource
    version: Version


def timestamp(instant: str | None) -> float | None:
    try:
        return datetime.fromisoformat(instant).timestamp() if instant else None
    except (ValueError, OverflowError):
        return None


def timestamps(instants: Sequence[str | None]) -> Array:
    """The `timestamp` of each, or NaN. Arrow is quicker, where all have a zone and at most six decimals."""
    try:
        read = pa.array(instants, pa.string()).cast(pa.timestamp("us", "UTC")).cast(pa.int64())
    except pa.ArrowInvalid:
        return np.array([timestamp(each) for each in instants], float)
    return np.asarray(read.to_numpy(zero_copy_only=False) / 1e6)


@lru_cache(256)
def version_number(version: str | int | None) -> float | None:
    """From a `versionId`, or an ETag such as `W/"2"`. Not every server numbers its versions."""
    digits = "" if version is None else str(version).removeprefix("W/").strip('"')
    return float(digits) if digits.isdecimal() else None


def superseded(origins: pd.DataFrame, within: Array, by: Sequence[str] = Version._fields) -> Array:
    """The rows for which there is a later version with the same `identity` and the same `within`."""
    found, identity = np.zeros(len(origins), bool), origins["identity"].to_numpy()
    ranked = np.sort(identity[identity != 0])
    # Most ids occur once, and a sort finds the others sooner than grouping does.
    rows = np.flatnonzero(pd.Series(identity).isin(ranked[1:][ranked[1:] == ranked[:-1]]))
    for field in by:
        order = pd.Series(np.where(found[rows], np.nan, origins[field].to_numpy()[rows]))
        if order.min() < order.max():
            found[rows] |= (order < order.groupby([identity[rows], within[rows]]).transform("max")).to_numpy()
    return found


def is_deleted(
    source: ResourceSource, version: Version, deletions: Sequence[Deletion], *, mixed: bool
) -> bool:
    """Whether one of these deletions of its id applies. `mixed` says that there are several servers."""
    for deletion in deletions:
        if source.server and deletion.source.server:
            applies = source.server == deletion.source.server
        else:
            applies = not mixed or source.folder == deletion.source.folder
        if applies and not version.is_after(deletion.version):
            return True
    return False
