"""What an OMOP extract's own vocabulary tables say about the concepts that it uses."""

from collections.abc import Iterable, Sequence

from records.formats.columns import first_of, lookup, marked, only
from records.formats.systems import LOCAL, coding_system
from records.reader.cells import Column, recode
from records.reader.table import Table
from records.vocabulary.standard import standard_vocabulary

_FIELDS = ("concept_code", "vocabulary_id", "concept_name")


class Concepts:
    """Full vocabularies have tens of millions of rows, so each table is scanned once, for these ids alone."""

    def __init__(self, concepts: Sequence[Table], ancestors: Sequence[Table], ids: Iterable[str]) -> None:
        used = set(ids) - {"0"}
        found = lookup(concepts, "concept_id", _FIELDS, "concept_id", used)
        self.codes, vocabularies, self.names = (found[field].dropna().to_dict() for field in _FIELDS)
        self._systems = {concept: coding_system(name) for concept, name in vocabularies.items()}

        # The cleaner finds terms in names, so a concept is named after the terms that it descends from too.
        terms = _terms()
        descent = lookup(
            ancestors, "descendant_concept_id", ["ancestor_concept_id"], "ancestor_concept_id", terms
        )
        inherited: dict[str, set[str]] = {}
        for concept, ancestor in descent["ancestor_concept_id"].items():
            if concept in used:
                inherited.setdefault(str(concept), set()).update(terms[ancestor])
        self._labels = self.names | {
            concept: ", ".join([*sorted(words), self.names.get(concept, concept)])
            for concept, words in inherited.items()
        }

    def codings(self, concept: Column, source_concept: Column, source_value: Column) -> dict[str, Column]:
        """Each row's codes, in the order in which the cleaner is to try them."""
        concept, source_concept = known(concept), known(source_concept)
        code, source_code = recode(concept, self.codes), recode(source_concept, self.codes)
        # A local number could pass for ICD-9 or RxNorm, and must not overrule a concept that is described.
        is_local = code.notna() & recode(source_value, lambda text: text.isdigit() or None).notna()
        first = first_of(concept, source_concept)
        return {
            "code": first,
            "system": marked("omop", first.notna()),
            "code_2": first_of(code, only(source_concept, concept.notna())),
            "system_2": first_of(recode(concept, self._systems), marked("omop", code.isna())),
            "code_3": first_of(source_code, source_value),
            "system_3": first_of(recode(source_concept, self._systems), marked(LOCAL, is_local)),
            "name": first_of(recode(concept, self._labels), recode(source_concept, self._labels)),
        }


def known(concept: Column) -> Column:
    """Concept 0 stands for none."""
    return recode(concept, lambda text: text if text.isdigit() and text != "0" else None)


def _terms() -> dict[str, list[str]]:
    """The words for each OMOP concept among the conditions and drugs of our own vocabulary."""
    vocabulary, terms = standard_vocabulary(), dict[str, list[str]]()
    coded = [(each.phrases[0], each.codes) for each in vocabulary.conditions.values() if each.phrases]
    for drugs in vocabulary.drug_classes.values():
        coded += [(word, drugs.codes) for word in drugs.words[:1]]
        coded += [(name, each.codes) for name, each in drugs.ingredients.items()]
    for word, codes in coded:
        for concept in codes.omop:
            terms.setdefault(concept, []).append(word)
    return terms
