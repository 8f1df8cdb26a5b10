"""Finds variables, drugs and conditions in names and free text that no list holds whole."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

from diatlas.records.vocabulary.codes import words_of
from diatlas.records.vocabulary.context import Context
from diatlas.records.vocabulary.phrases import PhraseIndex, Text
from diatlas.records.vocabulary.standard import languages, wording
from diatlas.records.vocabulary.terms import ConditionTerm, DrugClass, Variable

LONGEST_TEXT = 2000
"""Longer text is a letter or a note, and no diagnosis or product."""

_ENDINGS = ("", "e", "a", "o", "i", "s", "es", "as", "um")
_SALTS = ("hydrochlorid", "hydrochloride", "hcl", "kalium", "cilexetil", "medoxomil")
_STRENGTH = re.compile(r"\d\s*(mg|mcg|micrograms?)\b", re.IGNORECASE)
_SUPPLIED_WITH = re.compile(r"\b(with|incl|includes|including|plus)\b|\+", re.IGNORECASE)
_CONCENTRATION = re.compile(r"\d\s*(units?|unt|iu|ie|u)\s*/\s*[\d.]*\s*ml", re.IGNORECASE)


class VariableWords:
    """A name is a variable's if it has the words of a synonym, in any order, and only harmless others."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        words = wording()["measurements"]
        self._harmless = {each.name: {*words["harmless"], *words["blood"]} for each in variables}
        for names, beside in words["beside"].items():
            for name in self._harmless.keys() & names.split():
                self._harmless[name] |= set(beside)
        self._synonyms: dict[str, list[tuple[set[str], str]]] = defaultdict(list)
        for variable in variables:
            translated = languages()["synonyms"].get(variable.name, ())
            for synonym in (variable.name, variable.label, *variable.codes.names, *translated):
                # The order of the parts of a local code, such as 1-2, does matter.
                if (own := _name_words(synonym)) and not all(map(str.isdigit, own)):
                    self._synonyms[min(own)].append((own, variable.name))

    def __call__(self, name: str) -> list[str]:
        """The variables that fit, with the longest synonym first."""
        words = _name_words(name)
        fitting = [
            (len(own), variable)
            for word in sorted(words)
            for own, variable in self._synonyms.get(word, ())
            if own <= words and words - own <= self._harmless[variable]
        ]
        return [variable for _, variable in sorted(fitting, key=lambda fit: -fit[0])]

    def in_brackets(self, variable: str) -> set[str]:
        """The words that may follow the variable's name in brackets."""
        return self._harmless[variable] | set(wording()["measurements"]["bracketed"])


def _name_words(name: str) -> set[str]:
    return set(" ".join(words_of(name)).replace("non fasting", "nonfasting").split())


def _text(name: str) -> Text:
    return Text(name if len(name) <= LONGEST_TEXT else "")


class DrugWords:
    """Finds each class, with its ingredient where that is named, in a product's name."""

    def __init__(self, classes: Mapping[str, DrugClass]) -> None:
        self._classes = classes
        kinds = wording()["products"]
        self._kinds = PhraseIndex((word, kind) for kind, words in kinds.items() for word in words)

    @cached_property
    def _drugs(self) -> PhraseIndex[tuple[str, ...]]:
        classes, entries = self._classes, list[tuple[str, tuple[str, ...]]]()
        for name, drugs in classes.items():
            entries += [(word, (name,)) for word in drugs.words]
            for ingredient, details in drugs.ingredients.items():
                entries += [(word, (name, ingredient)) for word in (ingredient, *details.words)]
                entries += [(ingredient + salt, (name, ingredient)) for salt in _SALTS]
        return PhraseIndex(
            (form, term)
            for word, term in entries
            # A brand, which has a capital, takes no endings: Diabeta is not diabetes, nor Carace Carac.
            for form in (_forms(word) if word.islower() or classes[term[0]].declared else [word])
        )

    def __call__(self, product: str) -> list[tuple[str, ...]]:
        text = _text(product)
        if not (mentions := self._drugs.find(text)):
            return []
        found = [mention.term for mention in Context(text, "drugs").affirmed(mentions)]
        kinds = {mention.term for mention in self._kinds.find(text)}
        # In "Ozempic pen with NovoFine needles", the needles only come in the box.
        if (extra := _SUPPLIED_WITH.search(product)) and self._drugs.find(
            main := Text(product[: extra.start()])
        ):
            kinds = (kinds - {"accessories"}) | {mention.term for mention in self._kinds.find(main)}
        if "other_uses" in kinds:
            found = [term for term in found if term[0] != "insulin"]
        return [] if _is_device(product, kinds, named=set(found) != {("insulin",)}) else found

    def denied(self, product: str) -> set[str]:
        """The classes that it names only to deny."""
        text = _text(product)
        mentions = self._drugs.find(text)
        affirmed = Context(text, "drugs").affirmed(mentions)
        return {mention.term[0] for mention in mentions} - {mention.term[0] for mention in affirmed}


def _is_device(product: str, kinds: set[str], *, named: bool) -> bool:
    """An insulin syringe is a device, and a pre-filled syringe of insulin is a drug.

    Args:
        kinds: the lists of `[products]` in `wording.toml` that have a word in the product's name.
        named: whether it names a brand or an ingredient, and not just "insulin".
    """
    if "contents" in kinds or _STRENGTH.search(product):
        return False
    if named:
        return "accessories" in kinds and not _CONCENTRATION.search(product)
    return bool(kinds & {"accessories", "devices"})


def _forms(word: str) -> list[str]:
    """The word with the endings of other languages: metformin, metformine, metformina."""
    stem = word.removesuffix("e")
    return [stem + ending for ending in _ENDINGS] if len(stem) >= 5 else [word]


class ConditionWords:
    """Finds the conditions that a diagnosis in words says the patient has, or has had."""

    def __init__(self, conditions: Mapping[str, ConditionTerm]) -> None:
        self._conditions = conditions
        terms = conditions.values()
        self._phrases = PhraseIndex((phrase, each.name) for each in terms for phrase in each.phrases)
        self._unless = PhraseIndex((phrase, each.name) for each in terms for phrase in each.unless)
        self._names = PhraseIndex(
            (name, each.name) for each in terms for name in each.codes.names if name[:2].isalpha()
        )

    def __call__(self, diagnosis: str) -> set[str]:
        text = _text(diagnosis)
        mentions, names = self._phrases.find(text), self._names.find(text)
        if not mentions and not names:
            return set()
        context, unless = Context(text, "diagnoses"), self._unless.find(text)
        mentions += filter(context.stands_alone, names)
        return {
            mention.term
            for mention in context.affirmed(mentions, lambda name: self._conditions[name].diabetes)
            if not any(each.term == mention.term and context.qualifies(each, mention) for each in unless)
        }

    def denied(self, diagnosis: str) -> set[str]:
        """The conditions that it names only to deny."""
        text = _text(diagnosis)
        mentions = [*self._phrases.find(text), *self._names.find(text)]
        affirmed = Context(text, "diagnoses").affirmed(mentions, lambda name: self._conditions[name].diabetes)
        return {mention.term for mention in mentions} - {mention.term for mention in affirmed}
