"""Puts names from other European languages into English, word by word."""

import re
from collections.abc import Mapping
from functools import cache, cached_property, lru_cache
from operator import itemgetter

from diatlas.records.vocabulary.codes import folded
from diatlas.records.vocabulary.standard import languages

_LETTERS = str.maketrans({"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "·": ""})
_SAME_SOUND = {
    "ae": "a", "oe": "o", "ue": "u", "ch": "c", "qu": "c", "k": "c", "ph": "f", "th": "t", "y": "i", "z": "s",
    "w": "v",
}  # fmt: skip
_SOUND = re.compile("|".join(_SAME_SOUND))
_DOUBLE = re.compile(r"([a-z])\1")
_ENDINGS = """a e i o u s n t es as os is en er et ar or na ns erna ene ers ens ets ngen gen ic ica ico isch
    ische ischer isches isk iskt iske ique le ow"""
"""Of plurals, cases and adjectives, and what joins the parts of a compound."""
_WORD = re.compile(r"[^\W_]+")
_LONGEST_WORD = 40
_SHORTEST_PART, _SHORTEST_STEM, _SHORTEST_HINT = 2, 4, 6
"""Letters in a part of a compound, in a word that takes endings, and in one that counts inside any other."""


def plain_words(text: str) -> list[str]:
    """In lower case and without accents. A capital within a word starts another, as in `BirthDate`."""
    return _WORD.findall(_plain(re.sub(r"(?<=[a-zà-ÿ]{2})(?=[A-Z])", " ", text)))


def _plain(text: str) -> str:
    return re.sub(r"\b(d|l|dell)['’]|(?<=\w )na (?=\w)", " ", folded(text).translate(_LETTERS))


def _sound(word: str) -> str:
    """What the spellings of one word share: `colesterol` for cholesterol and kolesterol."""
    return _DOUBLE.sub(itemgetter(1), _SOUND.sub(lambda found: _SAME_SOUND[found[0]], word))


class Lexicon:
    """Knows a word with any usual ending, and a compound of known words."""

    def __init__(self, entries: Mapping[str, str]) -> None:
        pairs = [
            (english, english)
            for english in entries
            if english.isalnum() and english not in ("other", "indirect")
        ]
        pairs += [(_plain(word), english) for english, words in entries.items() for word in words.split()]
        self._whole = dict(pairs)
        stems = {
            _sound(word): english
            for word, english in pairs
            if english not in ("", "of") and (len(word) > _SHORTEST_PART or word in ("id", "nr", "ar", "ex"))
        }
        self._stems = stems
        self._hints = {stem: english for stem, english in stems.items() if len(stem) >= _SHORTEST_HINT}
        self.word = lru_cache(2**14)(self._word)

    @cached_property
    def _parts(self) -> dict[str, str]:
        """Each stem with each ending. They are many, and are not needed where every word is listed."""
        stems = {stem: english for stem, english in self._stems.items() if len(stem) >= _SHORTEST_STEM}
        parts: dict[str, str] = {}
        for ending in _ENDINGS.split():
            words = _sound("".join(f"{stem}{ending}\n" for stem in stems)).splitlines()
            parts.update(zip(words, stems.values(), strict=True))
        return parts | self._stems

    def translate(self, text: str) -> str:
        """With its punctuation, and any unknown word, left as it is."""
        return _WORD.sub(
            lambda found: found[0] if (english := self.word(found[0])) is None else english, _plain(text)
        )

    def meanings(self, text: str) -> tuple[set[str], bool]:
        """The English words in a text, even inside unknown compounds, and whether they are all of it."""
        found, whole = set(), True
        # A capital may start a word, as in BirthDate, or not, as in LopNr.
        is_one = self._whole.get(_plain(text)) is not None
        for word in [_plain(text)] if is_one else plain_words(text[:200]):
            english = self.word(word)
            if english is None:
                sound, whole = _sound(word), False
                english = " ".join(meaning for stem, meaning in self._hints.items() if stem in sound)
            found.update(english.split())
        return found, whole

    def _word(self, word: str) -> str | None:
        # A short word must be spelt as it is listed: "very" is not the Finnish for blood.
        if word in self._whole or not _SHORTEST_STEM < len(word) <= _LONGEST_WORD:
            return self._whole.get(word)
        sound = _sound(word)
        best: dict[int, list[str]] = {0: []}
        for end in range(_SHORTEST_PART, len(sound) + 1):
            splits = [
                [*before, part]
                for start, before in best.items()
                # Two parts may share a letter, since a double one has been made single.
                for part in (sound[start:end], sound[max(start - 1, 0) : end])
                if part in self._parts and (part == sound[start:end] or part[0] * 2 in word)
            ]
            if splits:
                best[end] = min(splits, key=self._cost)
        return " ".join(self._parts[part] for part in best[len(sound)]) if len(sound) in best else None

    def _cost(self, parts: list[str]) -> tuple[int, int]:
        """The fewest parts are the likeliest, and then those with the fewest endings."""
        return len(parts), sum(part not in self._stems for part in parts)


@cache
def lexicon(section: str) -> Lexicon:
    """That of `tests`, `columns`, `conditions` or `smoking`."""
    return Lexicon(languages()[section])
