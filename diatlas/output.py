"""Writing into a folder that a person named, where their own files may be."""

import filecmp
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from diatlas.records.errors import InputError
from diatlas.records.threads import in_threads
from diatlas.records.writing import write_csv
from diatlas.store.atomic import private_folder, replace_file


def write_csvs(tables: Mapping[str, pd.DataFrame], folder: Path) -> None:
    private_folder(folder)
    list(in_threads(lambda name: write_csv(tables[name], folder / f"{name}.csv"), tables))


@contextmanager
def delivered(out: Path) -> Iterator[Path]:
    """A draft folder whose files move to `out` at the end, unless one would replace a different file."""
    try:
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=private_folder(out)) as draft:
            yield Path(draft)
            moves = {file: out / file.name for file in sorted(Path(draft).iterdir())}
            for file, target in moves.items():
                if target.exists() and not filecmp.cmp(file, target, shallow=False):
                    raise InputError(
                        f"{target} exists with other contents, so nothing was written. "
                        "Choose another folder, or remove what is there."
                    )
            for file, target in moves.items():
                file.replace(target)
    except OSError as error:
        raise InputError(f"The folder {out} cannot be written: {error.strerror}.") from None


def deliver_text(text: str, out: Path) -> None:
    """Writes one file, unless it exists with other contents."""
    with delivered(out.parent) as draft:
        replace_file(draft / out.name, text)


def deliver_page(page: str, out: Path, mark: str) -> None:
    """Replaces only an empty file, or one that has `mark` near its start, as an earlier such page does."""
    try:
        if out.exists():
            with out.open("rb") as earlier:
                start = earlier.read(2000)
            if start and mark.encode() not in start:
                raise InputError(
                    f"{out} exists and is no report, so nothing was written. Choose another name."
                )
        private_folder(out.parent)
        replace_file(out, page)
    except OSError as error:
        raise InputError(f"The file {out} cannot be written: {error.strerror}.") from None
