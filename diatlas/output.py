"""Writing into a folder that a person named, where their own files may be."""

import filecmp
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from diatlas.runs.atomic import private_folder
from records.errors import InputError
from records.writing import write_csv


def write_csvs(tables: Mapping[str, pd.DataFrame], folder: Path) -> None:
    private_folder(folder)
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")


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
