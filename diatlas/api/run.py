"""A stored run, as a notebook sees it."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from diatlas.analyses import ANALYSES
from diatlas.store.home import StoredRun

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class Run:
    """The results of one fit: its tables, and every chart of the dashboard. `diatlas.load` returns one.

    Attributes:
        name: the run's name.
        synthetic: whether it was made from the demo cohort.

    Example:
        >>> run = diatlas.load("first")
        >>> run.tables["trajectory_patients"].groupby("cluster").size()
        >>> run.plot("trajectories.profile", units="si", sex="female")
    """

    def __init__(self, stored: StoredRun, limit: int) -> None:
        self._stored, self._limit = stored, limit
        self.name, self.synthetic = stored.name, stored.manifest.synthetic

    @property
    def summary(self) -> pd.DataFrame:
        """A row per analysis: its `status`, `reason`, `patients`, `clusters`, `verdict` and `synthetic`."""
        table = pd.DataFrame([{"analysis": name, **entry} for name, entry in outcomes(self._stored).items()])
        return table.astype({"patients": "Int64", "clusters": "Int64"})

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every result table by name, as `diatlas.export` gives them. They hold single patients' rows."""
        from diatlas.api.tables import result_tables  # slow to import, and a fit has no use for it

        return result_tables(self._stored)

    @cached_property
    def charts(self) -> list[str]:
        """The names of the charts that this run can draw, such as `trajectories.profile`."""
        from diatlas.api.charts import drawable

        return drawable(self._stored, self._limit)

    def plot(self, chart: str, /, **choices: object) -> "Figure":
        """Draws a chart as its page does, with small groups withheld. A table becomes a Plotly table.

        Args:
            chart: one of `charts`.
            **choices: what the page's address would hold. `units="si"` sets the units, and `k=5` the number
                of trajectory clusters. The filters are `sex="female"`, `age=(50, 64)`, `duration=(10, None)`,
                `cluster=["A", "C"]`, `has={"ckd": True}` and `column={"area": "rural"}`. The rest are the
                chart's own controls, such as `variable="egfr"`.

        Returns:
            A Plotly figure, with its title, denominator and filters.

        Raises:
            InputError: if a choice does not apply to the chart, or too few patients match.

        Example:
            >>> run.plot("trajectories.course", variable="egfr", k=4, age=(None, 64)).show()
        """
        from diatlas.api.charts import chosen_chart
        from diatlas.api.figures import plotly_figure

        return plotly_figure(*chosen_chart(self._stored, self._limit, chart, choices))

    def numbers(self, chart: str, /, **choices: object) -> pd.DataFrame:
        """The numbers behind a chart, as its CSV download has them.

        Args:
            chart: one of `charts`.
            **choices: as for `plot`.

        Returns:
            A table. Its `withheld` column, if it has one, says why a row is blank.

        Example:
            >>> run.numbers("trajectories.table-1", units="si")
        """
        from diatlas.api.charts import chosen_chart
        from diatlas.views.marks import lettered

        return lettered(chosen_chart(self._stored, self._limit, chart, choices)[0].summary.table).copy()

    def __repr__(self) -> str:
        return "\n".join([self._heading(), *(f"  {title}: {words}" for title, words in self._results())])

    def _repr_html_(self) -> str:
        from diatlas.views.html.markup import as_html, tag

        left = {"text-align": "left"}
        rows = (tag("tr", (tag("td", cell, style=left) for cell in row)) for row in self._results())
        usage = [
            "See ",
            tag("code", ".tables"),
            ", ",
            tag("code", ".charts"),
            " and ",
            tag("code", ".plot(name)"),
        ]
        return as_html(tag("p", tag("strong", self._heading())), tag("table", rows), tag("p", usage, "."))

    def _heading(self) -> str:
        manifest = self._stored.manifest
        patients = f"{manifest.patients:,} {'synthetic ' * self.synthetic}patients"
        return f"Run “{self.name}”: {patients}, fitted on {manifest.created:%Y-%m-%d}"

    def _results(self) -> list[tuple[str, str]]:
        return [
            (
                ANALYSES[name].title,
                headline_words(each) if each["status"] == "done" else f"{each['status']}. {each['reason']}",
            )
            for name, each in outcomes(self._stored).items()
        ]


def headline_words(outcome: Mapping[Any, Any]) -> str:
    """What a finished analysis found, from its row of the summary."""
    clusters = "" if pd.isna(outcome["clusters"]) else f" in {outcome['clusters']} clusters"
    verdict = "" if pd.isna(outcome["verdict"]) else f"; verdict: {outcome['verdict']}"
    return f"{outcome['patients']:,} patient{'s' * (outcome['patients'] != 1)}{clusters}{verdict}"


def outcomes(run: StoredRun) -> dict[str, dict[str, Any]]:
    """How each analysis ended, as in `summary.json`."""
    summary = {}
    for name, analysis in ANALYSES.items():
        outcome, nothing = run.status(analysis), {"patients": 0, "clusters": None, "verdict": None}
        summary[name] = {
            "status": "failed" if outcome.status == "pending" else outcome.status,
            "reason": outcome.reason,
            **(outcome.headline.model_dump() if outcome.headline else nothing),
            "synthetic": run.manifest.synthetic,
        }
    return summary
