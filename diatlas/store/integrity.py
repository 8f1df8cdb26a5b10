"""Checksums of what a run stores. One changed digit in a file would otherwise be read as a result."""

import hashlib
from functools import lru_cache
from pathlib import Path

from pydantic import TypeAdapter

from diatlas.store.manifest import Checksum

_LIST, _BLOCK = "checksums.json", 1 << 16
_CHECKSUMS = TypeAdapter(list[Checksum])


class ChangedError(ValueError):
    """A file is not as it was written."""


def seal(folder: Path) -> None:
    """List every file of a finished folder."""
    found = [
        Checksum(file=path.relative_to(folder).as_posix(), size=path.stat().st_size, sha256=_digest(path))
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    ]
    (folder / _LIST).write_bytes(_CHECKSUMS.dump_json(found))


def verify(folder: Path, part: str = "", *, contents: bool = True) -> None:
    """Check the files whose names start with `part`; without `contents`, only their sizes."""
    if not folder.exists():  # an analysis that has not ended
        return
    for listed in _listed((folder / _LIST).read_bytes(), part):
        path = folder / listed.file
        if path.stat().st_size != listed.size or (contents and _digest(path) != listed.sha256):
            raise ChangedError


@lru_cache(256)
def _listed(text: bytes, part: str) -> list[Checksum]:
    return [each for each in _CHECKSUMS.validate_json(text) if each.file.startswith(part)]


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb", buffering=0) as file:
        # `file_digest` takes longer to make its buffer than to read a manifest.
        while block := file.read(_BLOCK):
            digest.update(block)
    return digest.hexdigest()
