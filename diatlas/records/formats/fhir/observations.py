"""From observations to the columns of measurements.

Most resources are these, so they are taken a column at a time, with few calls for each.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count, groupby
from typing import Any

import pandas as pd

from diatlas.records.formats.fhir.datatypes import Concept, Reference, local_days
from diatlas.records.formats.fhir.resources import HISTORY, Observation
from diatlas.records.reader.cells import Array, Column, as_text, first_of

Cells = list[Any]
_LABELS = ("concept", "censored", "unit", "unit_2", "finding", "answer", "answer_2")


def refusals(events: Sequence[Observation]) -> Cells:
    """Each one's `refusal`, which a plain and final result never has."""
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


class Results:
    """Each result as its value and the number of its labels: what it is of, its unit and so on.

    Few sets of labels occur, so each is held once, and they become columns at the end.
    """

    def __init__(self) -> None:
        self._numbers: dict[tuple[Any, ...], int] = defaultdict(count().__next__)

    def columns(self, parts: Sequence[Observation]) -> dict[str, Cells]:
        """`labels`, and the `amount` or else the `value`, of each observation or component."""
        amounts = [each.amount() if each.value_range else each.value_quantity for each in parts]
        values: Cells = [each.value for each in amounts]
        labels: Cells = [
            (part.code, each.comparator, each.code or each.unit, each.unit)
            for part, each in zip(parts, amounts, strict=True)
        ]
        texts: Cells = [None] * len(parts)
        for at in [at for at, each in enumerate(values) if type(each) is not float]:
            texts[at], values[at] = values[at], None
            if texts[at] is None:
                concept, texts[at], finding, *answers = parts[at].answer()
                units = (None, None) if finding == HISTORY else labels[at][2:]
                labels[at] = (concept, None, *units, finding, *answers)
        return {"labels": [self._numbers[each] for each in labels], "amount": values, "value": texts}

    def spell(self, rows: pd.DataFrame, number: Callable[[Concept], str]) -> None:
        """Gives the rows a column of text for each label, and puts their amounts among the values."""

        def column(codes: Array, texts: Sequence[str | None]) -> Column:
            distinct = as_text(pd.Series(texts, dtype="str")).array
            return pd.Series(distinct.take(codes, allow_fill=True), rows.index, copy=False)

        codes, amounts = pd.factorize(rows.pop("amount").to_numpy())
        rows["value"] = first_of(column(codes, [*map(str, amounts.tolist())]), rows["value"]).array
        codes = rows.pop("labels").fillna(-1).to_numpy(int)
        labels = [
            dict(zip(_LABELS, (number(concept), *rest), strict=False)) for concept, *rest in self._numbers
        ]
        for name in _LABELS:
            rows[name] = column(codes, [each.get(name) for each in labels]).array
