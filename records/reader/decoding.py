"""Text in any encoding, as the UTF-8 that Arrow parses."""

import codecs
import io
from typing import IO

import charset_normalizer

from records.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]
"""The other code pages cannot be told from these by a few units and accents, so a study file names them."""


class Utf8Stream(io.RawIOBase):
    """An encoding shows only where a file leaves ASCII, which may be far from its start."""

    def __init__(self, file: str, stream: IO[bytes], encoding: str | None) -> None:
        self._file, self._stream = file, stream
        self._decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
        self._rest = b""

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        while len(self._rest) < size and (block := self._stream.read(size)):
            is_ascii = self._decoder is None and block.isascii() and b"\0" not in block[:4]
            self._rest += block if is_ascii else self._decoded(block)
        block, self._rest = self._rest[:size], self._rest[size:]
        return block

    def close(self) -> None:
        self._stream.close()
        super().close()

    def _decoded(self, block: bytes) -> bytes:
        if self._decoder is None:
            block += self._stream.readline(2**16)  # never judge half a character
            block += self._stream.read(-len(block) % 4 if b"\0" in block[:64] else 0)
            match = charset_normalizer.from_bytes(block, threshold=1, cp_isolation=_ENCODINGS).best()
            self._decoder = codecs.getincrementaldecoder(match.encoding if match else "utf_8")()
        try:
            return self._decoder.decode(block).removeprefix("\ufeff").encode()
        except UnicodeError:
            raise InputError(
                f"{self._file} is not text in UTF-8, UTF-16 or Windows-1252 throughout. "
                "Save it as UTF-8, or name its encoding in the study file, as reading.encoding."
            ) from None
