"""Text in any encoding, as the UTF-8 that Arrow parses."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO

import charset_normalizer

from diatlas.records.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]
"""The other code pages cannot be told from these by a few units and accents, so a study file names them."""


def utf8_blocks(file: str, stream: IO[bytes], size: int, encoding: str | None) -> Iterator[bytes]:
    """An encoding shows only where a file leaves ASCII, which may be far from its start."""
    decoder = None
    while block := stream.read(size):
        if decoder is None:
            if not encoding and block.isascii() and b"\0" not in block[:4]:
                yield block
                continue
            block += stream.readline(2**16)  # never judge half a character
            block += stream.read(-len(block) % 4 if b"\0" in block[:64] else 0)
            match = charset_normalizer.from_bytes(block, threshold=1, cp_isolation=_ENCODINGS).best()
            decoder = codecs.getincrementaldecoder(encoding or (match.encoding if match else "utf_8"))()
        try:
            yield decoder.decode(block).removeprefix("\ufeff").encode()
        except UnicodeError:
            raise InputError(
                f"{file} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'} throughout. "
                "Save it as UTF-8, or name its encoding in the study file, as reading.encoding."
            ) from None


def line_starts(file: str, stream: IO[bytes], length: int, encoding: str | None) -> Iterator[str]:
    """So many characters of each line that is not blank. However long a line is, no more of it is held."""
    rest = ""
    for block in chain(utf8_blocks(file, stream, 2**18, encoding), [b"\n"]):
        *lines, rest = (line[:length] for line in re.split(r"[\r\n]+", rest + block.decode()))
        yield from filter(str.strip, lines)
