"""From observations to the columns of measurements.

Most resources are these, so they are taken a column at a time, with few calls for each.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

from diatlas.records.formats.fhir.datatypes import Concept, Reference, local_days
from diatlas.records.formats.fhir.resources import HISTORY, Observation

Cells = list[Any]
_spelt = lru_cache(2**14)(str)  # results are rounded, so they recur, and a float is slow to spell


def refusals(events: Sequence[Observation]) -> Cells:
    return [
        each.refusal()
        if each.status != "final" or each.component or each.focus or each.modifier_extension
        else None
        for each in events
    ]


def days(events: Sequence[Observation]) -> Cells:
    return local_days([each.effective_date_time or each.moment() for each in events])


def subjects(events: Sequence[Observation]) -> list[tuple[Reference, int]]:
    """Each run of one patient's observations, with its length."""
    return [(subject, len(list(run))) for subject, run in groupby([each.subject for each in events])]


def results(parts: Sequence[Observation]) -> tuple[list[Concept], dict[str, Cells]]:
    """What each observation or component is of, and the columns of its result."""
    concepts = [each.code for each in parts]
    amounts = [each.amount() if each.value_range else each.value_quantity for each in parts]
    columns: dict[str, Cells] = {
        "value": [None if each.value is None else _spelt(each.value) for each in amounts],
        "censored": [each.comparator for each in amounts],
        "unit": [each.code or each.unit for each in amounts],
        "unit_2": [each.unit for each in amounts],
    }
    if all(columns["value"]):
        return concepts, columns
    columns |= {name: [None] * len(parts) for name in ("finding", "answer", "answer_2")}
    value, censored, unit, unit_2, finding, answer, answer_2 = columns.values()
    for at in [at for at, each in enumerate(value) if each is None]:
        concepts[at], value[at], finding[at], answer[at], answer_2[at] = parts[at].answer()
        censored[at] = None
        if finding[at] == HISTORY:
            unit[at] = unit_2[at] = None
    return concepts, columns
