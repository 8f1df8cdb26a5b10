"""A finished validation, by analysis, as the page and the report show it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from diatlas.store.validating import Validation
from diatlas.views.chart import Chart
from diatlas.views.comparison.design import attrition_chart
from diatlas.views.comparison.outcome_charts import (
    concordance_chart,
    concordance_words,
    risks_chart,
    risks_summary,
)
from diatlas.views.comparison.protected import mark_prefix
from diatlas.views.comparison.replication_charts import crossing_chart, replication_chart
from diatlas.views.comparison.words import replication_words
from diatlas.views.disclosure.small_groups import Summary, nearest
from diatlas.views.outcomes.risks import protect_risks
from diatlas.views.view import View
from diatlas.views.wording import in_sentence

METHOD = (
    "The cohort is clustered afresh with the run's settings. Each of the run's clusters must then match a "
    "fresh group, and better than it does in simulated cohorts with no groups."
)


@dataclass(frozen=True)
class Validated:
    """One analysis's part. Unless its `summary` says that it is done, it has at most its attrition."""

    view: View
    summary: Mapping[Any, Any]
    tables: Mapping[str, pd.DataFrame]
    whom: str

    @property
    def finding(self) -> str:
        return f"{replication_words(self.summary).removesuffix('.')} in the {self.whom}."

    @property
    def endpoints(self) -> dict[str, dict[Any, Any]]:
        rows = self.tables["endpoints"].to_dict("records") if "endpoints" in self.tables else []
        return {row["outcome"]: row for row in rows}

    @property
    def outcomes(self) -> dict[str, str]:
        """The labels of those that could be followed, by name."""
        return {name: row["label"] for name, row in self.endpoints.items() if not row["reason"]}

    def replication(self) -> Chart:
        denominator = f"About {nearest(self.summary['patients']):,.0f} {self.whom}"
        return replication_chart(self.tables["clusters"], self.view.limit, self._prefix, denominator)

    def crossing(self) -> Chart | None:
        return crossing_chart(self.tables["overlap"], self.view.limit, self._prefix)

    def attrition(self) -> Chart | None:
        steps = self.tables.get("attrition", pd.DataFrame())
        sizes = self.tables["clusters"]["patients"] if "clusters" in self.tables else ()
        return attrition_chart(steps, sizes, self.view.limit, self.whom) if len(steps) else None

    def risks(self, outcome: str, withhold: Callable[[pd.DataFrame], Summary] | None = None) -> Chart:
        withhold = withhold or partial(protect_risks, limit=self.view.limit)
        endpoint, risks = self.endpoints[outcome], self._of("risks", outcome)
        names = dict(self.tables["clusters"][["cluster", "name"]].to_numpy())
        at_year = risks[risks["years"] == endpoint["year"]]
        summary = risks_summary(at_year, self._of("hazards", outcome), names, self._prefix, withhold)
        return risks_chart(summary, endpoint["label"], endpoint["definition"], self.whom)

    def concordance(self, outcome: str) -> Chart | None:
        return concordance_chart(self._of("concordance", outcome), self.outcomes[outcome], self.whom)

    def prediction(self, outcome: str) -> str:
        """A sentence on how well the clusters predict an outcome."""
        return concordance_words(
            self._of("concordance", outcome), in_sentence(self.outcomes[outcome]), self.whom
        )

    @property
    def _prefix(self) -> str:
        return mark_prefix(self.view, self.summary["analysis"])

    def _of(self, table: str, outcome: str) -> pd.DataFrame:
        return self.tables[table][self.tables[table]["outcome"] == outcome]


def validated(view: View, validation: Validation) -> dict[str, Validated]:
    """By analysis, with those that are done first. There are none before a validation has ended."""
    stored = validation.tables(but="validation_patients")
    if "summary" not in stored:
        return {}
    whom, found = "uploaded patients" if validation.upload else "held-out patients", {}
    for row in stored.pop("summary").sort_values("status", kind="stable").to_dict("records"):
        own = {
            key.removeprefix("validation_"): each[each["analysis"] == row["analysis"]]
            for key, each in stored.items()
        }
        found[row["analysis"]] = Validated(view, row, own, whom)
    return found
