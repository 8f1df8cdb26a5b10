"""Files and folders that appear whole or not at all, and that only their owner can read."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def replace_file(path: Path, text: str) -> None:
    with _draft(path, text) as draft:
        draft.replace(path)


def create_file(path: Path, text: str) -> bool:
    """Write a file unless it exists. Of several processes that try at once, one is told True."""
    with _draft(path, text) as draft, suppress(FileExistsError):
        path.hardlink_to(draft)
        return True
    return False


@contextmanager
def _draft(path: Path, text: str) -> Iterator[Path]:
    descriptor, name = tempfile.mkstemp(prefix=".draft-", dir=path.parent)
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)


@contextmanager
def staged(target: Path, scratch: Path) -> Iterator[Path]:
    """A folder in `scratch` that becomes `target` once it is complete and on the disk.

    The system refuses to rename onto a folder that holds anything, so nothing is ever overwritten.
    """
    folder = Path(tempfile.mkdtemp(dir=private_folder(scratch)))
    try:
        yield folder
        for path in [*folder.rglob("*"), folder]:
            path.chmod(0o700 if path.is_dir() else 0o600)
            descriptor = os.open(path, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)
        folder.rename(target)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def remove_folder(folder: Path, scratch: Path) -> None:
    """Take a folder off show in one step, then erase it along with whatever else is in `scratch`."""
    with suppress(FileNotFoundError):
        folder.rename(private_folder(scratch) / secrets.token_hex(8))
    shutil.rmtree(scratch)
