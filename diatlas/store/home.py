"""The home, and the runs in it. A run appears once its records are stored, and each analysis once it ends."""

import json
import os
import re
import secrets
import stat
import zipfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, fields
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, get_args

import pandas as pd

from diatlas.models.analysis import Analysis, Result, ResultT, SettingsT
from diatlas.models.sensitivity.result import Sensitivity
from diatlas.records.errors import InputError
from diatlas.records.quality import Quality
from diatlas.records.study import TimelineSettings
from diatlas.records.tables import DeclaredGroupings, Records
from diatlas.records.vocabulary.terms import Vocabulary
from diatlas.store import atomic, conversion, integrity, storage
from diatlas.store.manifest import FORMAT, Manifest, Outcome

RUN_NAME = re.compile(r"\w([\w .+()-]{0,58}[\w)])?")
_SIGNS_OF_A_RUN = ("manifest.json", "records/vocabulary.json")
Folder = Literal["audit", "guesses", "jobs", "logouts", "pages", "queue", "scratch", "secrets", "uploads"]


class UnreadableRunError(InputError):
    """A run is damaged, gone, or of a newer format."""


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except UnreadableRunError:
        raise
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        # The cause's own message could quote what the file holds.
        raise UnreadableRunError(
            f"The run “{name}” is damaged or has been deleted ({type(error).__name__}). "
            "Restore it from a backup, or fit it again."
        ) from None


# Every click opens every run. Its files are read each time, and parsed only when they are new.
@lru_cache(256)
def _format_of(manifest: bytes) -> Any:
    return json.loads(manifest)["format"]


@lru_cache(256)
def _manifest_of(text: bytes) -> Manifest:
    return Manifest.model_validate(conversion.converted_manifest(json.loads(text)))


@dataclass(frozen=True)
class StoredRun:
    """A folder of results. Each method reads the disk, and raises `UnreadableRunError` where it cannot."""

    path: Path
    manifest: Manifest
    _done: set[str] = field(default_factory=set, init=False, repr=False, compare=False)

    @property
    def name(self) -> str:
        return self.path.name

    @contextmanager
    def _checked(self, folder: str, part: str) -> Iterator[None]:
        with _reading(self.name):
            integrity.verify(self.path / folder, part)
            yield

    def check_sizes(self) -> None:
        """See that no file is missing or cut short, without reading any."""
        with _reading(self.name):
            for folder in ("", *self.manifest.analyses):
                integrity.verify(self.path / folder, contents=False)

    def records(self) -> Records:
        with self._checked("", "records/"):
            return conversion.converted_records(
                storage.load(Records, self.path / "records"), self.manifest.format
            )

    def table(self, name: str) -> pd.DataFrame:
        """One table of the records, without reading the others."""
        with self._checked("", f"records/{name}."):
            table: pd.DataFrame = storage.load_field(Records, name, self.path / "records")
        return conversion.converted_table(name, table, self.manifest.format)

    def rows(self, patient_id: str, name: str, columns: list[str]) -> pd.DataFrame:
        """One patient's part of a table of the records. The file's own checksums cover what is read."""
        with _reading(self.name):
            return storage.load_patient(self.path / "records" / f"{name}.parquet", patient_id, columns)

    def some_records(self, *names: str) -> Records:
        """The records with only these tables of events, beside `patients` and `timeline`."""
        wanted = {"patients", "timeline", *names}
        every = (each.name for each in fields(Records) if each.type is pd.DataFrame)
        tables: dict[str, Any] = {
            name: self.table(name) if name in wanted else pd.DataFrame() for name in every
        }
        return Records(
            **tables,
            vocabulary=self.vocabulary(),
            synthetic=self.manifest.synthetic,
            timeline_settings=self.timeline_settings(),
        )

    def distinct(self, name: str, column: str) -> set[str]:
        """The values in one column of a table of the records, without reading the other columns."""
        with _reading(self.name):
            return storage.load_distinct(self.path / "records" / f"{name}.parquet", column)

    def dates(self, name: str) -> pd.DataFrame:
        """A table of the records' events, with only its column `date`."""
        with _reading(self.name):
            return storage.load_column(self.path / "records" / f"{name}.parquet", "date")

    def vocabulary(self) -> Vocabulary:
        with self._checked("", "records/vocabulary."):
            vocabulary: Vocabulary = storage.load_field(Records, "vocabulary", self.path / "records")
        return vocabulary

    def timeline_settings(self) -> TimelineSettings:
        """Those by which the records' timeline and drug cover were derived."""
        with self._checked("", "records/timeline_settings."):
            settings: TimelineSettings = storage.load_field(
                Records, "timeline_settings", self.path / "records"
            )
        return settings

    def groupings(self) -> DeclaredGroupings:
        """Those of a run whose study file declares any."""
        with self._checked("", "records/groupings/"):
            return storage.load(DeclaredGroupings, self.path / "records" / "groupings")

    def quality(self) -> Quality:
        with self._checked("", "quality/"):
            return storage.load(Quality, self.path / "quality")

    def settings(self, analysis: Analysis[SettingsT, Any]) -> SettingsT:
        """As they were at the fit, whatever the defaults have since become."""
        with _reading(self.name):
            return analysis.settings.model_validate(self.manifest.settings.get(analysis.name, {}))

    def ended(self) -> list[str]:
        """The analyses that are no longer pending."""
        return [name for name in self.manifest.analyses if (self.path / name).exists()]

    def require_results(self) -> None:
        """Raises an `InputError` if no analysis has ended."""
        if not self.ended():
            raise InputError(
                f"The run “{self.name}” has no results yet: its fit is still running, or was cut off."
            )

    def has_ended(self) -> bool:
        """Whether no analysis is pending."""
        return len(self.ended()) == len(self.manifest.analyses)

    def status(self, analysis: Analysis[Any, Any]) -> Outcome:
        if analysis.name not in self.manifest.analyses:
            return Outcome(status="skipped", reason="It was not among the analyses chosen for this run.")
        if not (self.path / analysis.name).exists() and self.path.exists():
            return Outcome(status="pending", reason="The fit has not finished.")
        with self._checked(analysis.name, "outcome."):
            return Outcome.model_validate_json((self.path / analysis.name / "outcome.json").read_bytes())

    def state(self, analysis: Analysis[Any, Any]) -> str:
        """The word of its `status`. What is done stays done, so that is read only once."""
        if analysis.name in self._done:
            return "done"
        if (state := self.status(analysis).status) == "done":
            self._done.add(analysis.name)
        return state

    def result(self, analysis: Analysis[Any, ResultT], *, on_demand: bool = False) -> ResultT:
        """With `on_demand`, each of its tables is read only if it is used."""
        outcome, folder = self.status(analysis), self.path / analysis.name
        if outcome.status != "done":
            raise InputError(f"The run “{self.name}” has no result for {analysis.name}. {outcome.reason}")

        def checked(part: Path) -> AbstractContextManager[None]:
            return self._checked(analysis.name, f"{part.relative_to(folder).as_posix()}.")

        if on_demand:
            return conversion.converted_result(
                storage.load_on_demand(analysis.result, folder / "result", checked)
            )
        with self._checked(analysis.name, "result/"):
            return conversion.converted_result(storage.load(analysis.result, folder / "result"))

    def attrition(self, analysis: Analysis[Any, Any]) -> pd.DataFrame | None:
        """Why too few patients were left, where an analysis was skipped for that."""
        path = self.path / analysis.name / "attrition.parquet"
        with self._checked(analysis.name, "attrition."):
            return storage.load_table(path) if path.exists() else None

    def sensitivity(self, analysis: Analysis[Any, Any]) -> Sensitivity | None:
        """What became of its clusters in refits, if there were any."""
        path = self.path / analysis.name / "sensitivity"
        with self._checked(analysis.name, "sensitivity/"):
            return storage.load(Sensitivity, path) if path.exists() else None

    def add(
        self,
        name: str,
        outcome: Outcome,
        result: Result | None = None,
        attrition: pd.DataFrame | None = None,
        sensitivity: Sensitivity | None = None,
    ) -> None:
        with atomic.staged(self.path / name, Home(self.path.parent).scratch(self.name)) as folder:
            (folder / "outcome.json").write_text(outcome.model_dump_json(indent=2), encoding="utf-8")
            if result is not None:
                storage.save(result, folder / "result")
            if attrition is not None:
                storage.save_table(attrition, folder / "attrition.parquet")
            if sensitivity is not None:
                storage.save(sensitivity, folder / "sensitivity")
            integrity.seal(folder)


@dataclass(frozen=True)
class Home:
    """The folder of runs. Whatever else it holds has a name that starts with a dot, as no run's can."""

    path: Path

    def folder(self, name: Folder) -> Path:
        """A private folder beside the runs, such as `jobs`. The home is made if need be."""
        try:
            if not (atomic.private_folder(self.path) / ".gitignore").exists():
                atomic.create_file(self.path / ".gitignore", "# Runs are patient data.\n*\n")
            return atomic.private_folder(self.path / f".{name}")
        except OSError as error:
            raise self._unusable("written", error.strerror) from None

    def require_writable(self) -> None:
        """Raise an `InputError` unless this user may write to the home. A full disk passes, to be freed."""
        working = [self.path / f".{name}" for name in get_args(Folder) if name != "secrets"]
        for path in [self.path, *working]:
            if os.access(path, os.F_OK) and not os.access(path, os.R_OK | os.W_OK | os.X_OK):
                part = "it" if path == self.path else f"its folder {path.name}"
                raise self._unusable("written", f"{part} is read-only, or belongs to another user")

    def _require_readable(self) -> None:
        """Or a home that is closed to this user would pass for an empty one."""
        try:
            os.scandir(self.path).close()
        except PermissionError as error:
            raise self._unusable("read", error.strerror) from None
        except (FileNotFoundError, NotADirectoryError):
            pass

    def _unusable(self, verb: Literal["read", "written"], cause: str | None) -> InputError:
        return InputError(
            f"DIATLAS_HOME, {self.path}, cannot be {verb}: {cause}. "
            "Put that right, or set DIATLAS_HOME to another folder."
        )

    def close(self) -> None:
        """Shut others out of what a clone, a `mkdir` or a restored backup has left open.

        A home that holds anything else may be shared on purpose, so there only our own folders are closed.
        """
        with suppress(OSError, InputError):
            ours = {name for name in self.names() if (self.path / name / "records").exists()}
            ours |= {f".{name}" for name in get_args(Folder)}
            held = {path.name for path in self.path.iterdir()} - {".gitignore", "lost+found"}
            shared = held - ours or self.path.stat().st_mode & stat.S_ISVTX
            for name in (held & ours) | (set() if shared else {"."}):
                with suppress(OSError):  # it is someone else's
                    (self.path / name).chmod((self.path / name).stat().st_mode & 0o7700)

    def secret(self, name: str) -> str:
        """A random text that every process with this home agrees on."""
        path = self.folder("secrets") / name
        try:
            if not path.exists():
                atomic.create_file(path, secrets.token_hex(24))
            secret = path.read_text(encoding="utf-8").strip()
        except OSError as error:
            raise self._unusable("written", f"{error.strerror}, in its folder .secrets") from None
        if not secret:
            raise InputError(f"{path} is empty, which would let anyone in. Delete it, and start again.")
        return secret

    def run_path(self, name: str) -> Path:
        if not RUN_NAME.fullmatch(name):
            raise InputError(
                "A run's name has up to 60 letters, digits, spaces and the signs _ - . + ( ), "
                "and starts and ends with a letter or a digit."
            )
        return self.path / name

    def scratch(self, name: str) -> Path:
        return self.folder("scratch") / self.run_path(name).name

    def names(self) -> list[str]:
        """Of every run, readable or not."""
        self._require_readable()
        return sorted(
            path.name
            for path in (self.path.iterdir() if self.path.is_dir() else ())
            if RUN_NAME.fullmatch(path.name)
            and any(os.access(path / part, os.F_OK) for part in _SIGNS_OF_A_RUN)
        )

    def runs(self) -> list[StoredRun]:
        """Those that can be opened, newest first."""
        runs = []
        for name in self.names():
            try:
                runs.append(self.open(name))
            except UnreadableRunError:
                continue
        return sorted(runs, key=lambda run: run.manifest.created, reverse=True)

    def open(self, name: str) -> StoredRun:
        self._require_readable()
        path = self.run_path(name)
        if not path.is_dir():
            known = ", ".join(self.names()) or "none yet"
            raise UnreadableRunError(f"There is no run named “{name}”. The runs are: {known}.")
        with _reading(name):
            text = (path / "manifest.json").read_bytes()
            if (stored := _format_of(text)) > FORMAT:
                raise UnreadableRunError(
                    f"The run “{name}” was made by a newer Diatlas (format {stored}; "
                    f"this one reads up to {FORMAT}). Upgrade Diatlas to open it."
                )
            integrity.verify(path, "manifest.")
            return StoredRun(path, _manifest_of(text))

    def create(
        self, name: str, manifest: Manifest, records: Records, quality: Quality | None = None
    ) -> StoredRun:
        with atomic.staged(self.run_path(name), self.scratch(name)) as folder:
            storage.save(records, folder / "records")
            if quality is not None:
                storage.save(quality, folder / "quality")
            (folder / "manifest.json").write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
            integrity.seal(folder)
        return self.open(name)
