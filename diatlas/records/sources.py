"""From a folder, a zip or a file to the files in it. Archives are streamed: nothing is ever extracted."""

import gzip
import io
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

from diatlas.records.errors import InputError

MAX_FILES = 1_000_000
MAX_UNPACKED_BYTES = 200 * 10**9
MAX_EXPANSION = 250
"""Health records shrink 5 to 50 times when packed. Deflate's ceiling, which bombs reach, is about 1,000."""
FREE_BYTES = 32 * 10**6
"""Any archive may unpack to this much, however small it is."""
MAX_ZIP_DEPTH = 2

_LITTER = {"__macosx", "thumbs.db", "desktop.ini", "_success"}
_ZIPPED_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".ods"}


@dataclass(frozen=True)
class Member:
    """One input file.

    Attributes:
        name: Its path within the source, with forward slashes and without `.gz`. A label, never a place.
        size: The bytes that it takes on disk, packed if it is packed.
        open: Gives a new seekable stream of the unpacked bytes. Damage and bombs raise `InputError`.
        path: Where it lies, if it is an ordinary file that a library may read directly.
    """

    name: str
    size: int
    open: Callable[[], IO[bytes]]
    path: Path | None = None

    @cached_property
    def suffix(self) -> str:
        return suffix_of(self.name)

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem


Source = Path | tuple[Member, ...]
"""A folder, a zip or a file; or files that are held in memory."""


def members(path: Source) -> list[Member]:
    """The files at or under `path`, with those inside zips, sorted by name."""
    if isinstance(path, tuple):
        return sorted(path, key=lambda member: member.name)
    found = list(islice((member for file in on_disk(path) for member in _unpack(file)), MAX_FILES + 1))
    if len(found) > MAX_FILES:
        raise InputError(f"{path.name} holds more than {MAX_FILES:,} files, which is the limit.")
    if not found:
        raise InputError(f"{path} holds no files.")
    return sorted(found, key=lambda member: member.name)


def suffix_of(name: str) -> str:
    """In lower case. It is asked of every file several times, and a path is slow to make."""
    stem, dot, ending = name.rpartition("/")[2].rpartition(".")
    return dot + ending.lower() if stem and ending else ""


def name_order(name: str) -> list[str]:
    """A key that sorts names as a file manager does: whatever their case and accents, and 2 before 10."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.sub(r"\d+", lambda number: number[0].zfill(20), plain).split("/")


def on_disk(path: Source) -> Iterator[Member]:
    """The files at or under `path`, still packed."""
    if isinstance(path, tuple):
        yield from path
        return
    with _readable(str(path)):
        for file, place in _walk(path) if path.is_dir() else [(path, path.name)]:
            # A name from an older system need not be UTF-8, and Parquet and JSON take nothing else.
            name = os.fsencode(place).decode(errors="backslashreplace")
            yield Member(name, file.stat().st_size, partial(_open, file, name), file)


def _is_litter(name: str) -> bool:
    return name.lower() in _LITTER or (name.startswith((".", "~$")) and name not in {".", ".."})


def _walk(root: Path) -> Iterator[tuple[Path, str]]:
    def fail(error: OSError) -> None:
        raise error

    seen = set()
    for folder, folders, names in os.walk(root, onerror=fail, followlinks=True):
        place = Path(folder).resolve()
        circular = place in seen or place in root.resolve().parents
        stored_run = "manifest.json" in names and (place / "records" / "vocabulary.json").exists()
        if circular or stored_run:
            folders.clear()
            continue
        seen.add(place)
        folders[:] = sorted(name for name in folders if not _is_litter(name))
        here = Path(folder)
        start = "".join(f"{part}/" for part in here.relative_to(root).parts)
        files = ((here / name, start + name) for name in names if not _is_litter(name))
        yield from ((file, name) for file, name in files if file.is_file())


def _open(file: Path, name: str) -> IO[bytes]:
    with _readable(name):
        return file.open("rb")


def _unpack(member: Member, depth: int = 0) -> Iterator[Member]:
    if member.suffix == ".gz":
        member = Member(member.name[:-3], member.size, partial(_gunzip, member))
    if member.suffix in _ZIPPED_WORKBOOKS:
        with member.open() as stream, _readable(member.name):
            if zipfile.is_zipfile(stream):
                _check_archive(zipfile.ZipFile(stream), member)
    if member.suffix != ".zip":
        yield member
        return
    if depth == MAX_ZIP_DEPTH:
        raise InputError(f"{member.name}: zips lie more than {MAX_ZIP_DEPTH} deep. Unpack the outer ones.")
    with _readable(member.name):
        # Kept open for its members' sake: listing it again for each of them would take quadratic time.
        archive = zipfile.ZipFile(member.path or member.open())
    _check_archive(archive, member)
    packed = sum(entry.compress_size for entry in archive.infolist())
    for entry in archive.infolist():
        inner = entry.filename.replace("\\", "/")
        if inner.endswith("/") or any(map(_is_litter, inner.split("/"))):
            continue
        name = f"{member.name}/{inner}"
        if entry.flag_bits & 1:
            raise InputError(f"{name} is protected by a password. Unpack the zip first.")
        file = Member(name, entry.compress_size, partial(_unzip, archive, entry, name))
        if packed > member.size:  # a zip that was itself packed: count what lies on disk
            file = replace(file, size=file.size * member.size // packed)
        yield from _unpack(file, depth + 1)


def _check_archive(archive: zipfile.ZipFile, member: Member) -> None:
    # The declared sizes can be trusted: zipfile never reads past them.
    check_unpacked_size(member.name, sum(entry.file_size for entry in archive.infolist()), member.size)


def check_unpacked_size(name: str, unpacked: int, packed: int, remedy: str = "unpack it first") -> None:
    if unpacked > MAX_UNPACKED_BYTES:
        limit = f"{MAX_UNPACKED_BYTES // 10**9} GB"
    elif unpacked > FREE_BYTES + MAX_EXPANSION * packed:
        limit = f"{MAX_EXPANSION} times its size"
    else:
        return
    raise InputError(f"{name} unpacks to more than {limit}, which is the limit. If it is sound, {remedy}.")


def _unzip(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str) -> IO[bytes]:
    with _readable(name):
        return io.BufferedReader(_Unpacking(name, archive.open(entry)))


def _gunzip(member: Member) -> IO[bytes]:
    return io.BufferedReader(_Gunzipping(member))


class _Unpacking(io.RawIOBase):
    """A decompressor whose faults, which show only as it is read, become `InputError`."""

    def __init__(self, name: str, stream: IO[bytes] | gzip.GzipFile) -> None:
        self._name, self._stream = name, stream

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _readable(self._name):
            chunk = self._stream.read(min(len(buffer), 2**20))
        buffer[: len(chunk)] = chunk
        return len(chunk)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        with _readable(self._name):
            return self._stream.seek(offset, whence)

    def close(self) -> None:
        self._stream.close()
        super().close()


class _Gunzipping(_Unpacking):
    """Gzip declares no size that can be trusted, so the limits are checked while it is read."""

    def __init__(self, member: Member) -> None:
        self._size, self._packed = member.size, member.open()
        super().__init__(member.name, gzip.GzipFile(fileobj=self._packed))

    def readinto(self, buffer: Any) -> int:
        count = super().readinto(buffer)
        check_unpacked_size(self._name, self._stream.tell(), min(self._packed.tell(), self._size))
        return count

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        while whence == io.SEEK_END and self.read(2**20):
            pass
        return super().seek(offset, whence)

    def close(self) -> None:
        super().close()
        self._packed.close()


@contextmanager
def _readable(name: str) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{name} is damaged, cut short or not packed as its name says.") from error
    except NotImplementedError as error:
        raise InputError(f"{name} is packed in a way that is not supported. Unpack it first.") from error
    except OSError as error:
        raise InputError(f"{error.filename or name} cannot be read: {error.strerror or error}.") from error
