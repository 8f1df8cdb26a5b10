"""Keeps what the pages derive from a large run in its folder, so that it is made once for all workers."""

import fcntl
import hashlib
import logging
import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar, cast, get_type_hints

from diatlas.fingerprint import code_digest
from diatlas.store import atomic, mapped
from diatlas.store.home import StoredRun

T = TypeVar("T")

LARGE = 50_000
"""The patients from which a run has a cache. With fewer, a worker derives all that it needs in a moment."""
FOLDER = ".prepared"


@dataclass(frozen=True)
class RunCache:
    """A folder of values that can always be made again. Without a `folder`, nothing is kept."""

    folder: Path | None = None
    stamp: int = 0
    """The time of modification that each file is given. Whatever writes to one afterwards changes that."""
    key: tuple[object, ...] = ()

    @classmethod
    def of(cls, run: StoredRun) -> Self:
        """The run's cache for this version of the code, which may derive things unlike any other."""
        if run.manifest.patients < LARGE:
            return cls()
        version = _digest(code_digest(), run.manifest.id)
        return cls(run.path / FOLDER / version, int(run.manifest.created.timestamp()))

    @property
    def keeps(self) -> bool:
        return self.folder is not None

    def under(self, *key: object) -> Self:
        """The place for one of several values that a function makes of one run."""
        return replace(self, key=(*self.key, *key))

    def keep(self, make: Callable[..., T], *arguments: Any) -> T:
        """Returns `make(*arguments)`, read by the function's type hint if it was made before.

        The value is found by the function and the `key`, and not by the arguments.
        """
        if self.folder is None:
            return make(*arguments)
        kind = get_type_hints(make)["return"]
        name = _digest(make.__module__, make.__qualname__, self.key)
        path = self.folder / f"{make.__name__.strip('_')}-{name}"
        if found := self._read(kind, path):
            return cast(T, found[0])
        with ExitStack() as held:
            with suppress(OSError):  # then writing fails too, and says so
                _open_folder(self.folder)
                fcntl.flock(held.enter_context(atomic.private_file(path.with_suffix(".lock"))), fcntl.LOCK_EX)
            if not (found := self._read(kind, path)):  # unless another process has just made it
                value = make(*arguments)
                self._write(value, kind, path)
                found = self._read(kind, path) or [value]
        return cast(T, found[0])

    def remove_other_versions(self) -> None:
        """No worker does this, since one of an older version may still be running beside the new."""
        for other in set(self.folder.parent.glob("*")) - {self.folder} if self.folder else ():
            shutil.rmtree(other, ignore_errors=True)

    def all_stored(self) -> bool:
        """Whether something was asked for, and whatever was is on the disk."""
        locks = list(self.folder.glob("*.lock")) if self.folder else []
        return bool(locks) and all(lock.with_suffix("").exists() for lock in locks)

    def _read(self, kind: Any, path: Path) -> list[Any]:
        """The value alone in a list, which is empty if the file is missing or is not as it was written."""
        with suppress(OSError, ValueError):
            if path.stat().st_mtime == self.stamp:
                return [mapped.read(kind, path)]
        return []

    def _write(self, value: Any, kind: Any, path: Path) -> None:
        draft = path.with_suffix(".draft")
        try:
            draft.unlink(missing_ok=True)
            with atomic.private_file(draft) as file:
                mapped.write(value, kind, file)
                file.flush()
                os.fsync(file)
            os.utime(draft, (self.stamp, self.stamp))
            draft.replace(path)
        except OSError as error:
            words = "What the pages derive from a run could not be stored (%s), so it stays in memory."
            logging.getLogger("diatlas").warning(words, type(error).__name__)
        finally:
            with suppress(OSError):
                draft.unlink()


NO_RUN_CACHE = RunCache()


def _open_folder(folder: Path) -> None:
    """Makes the folder, but never brings back a run that was deleted."""
    folder.parent.mkdir(0o700, exist_ok=True)
    folder.mkdir(0o700, exist_ok=True)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
