"""Compares this run's clusters with another's, on the patients that they share."""

from functools import lru_cache
from pathlib import Path

import pandas as pd

from diatlas.analyses import ANALYSES
from diatlas.records.errors import InputError
from diatlas.store.home import Home
from diatlas.views.chart import Chart
from diatlas.views.comparison.protected import mark_prefix, run_overlap
from diatlas.views.comparison.runs import compare_runs
from diatlas.views.disclosure.flows import HOW_POOLED
from diatlas.views.figures.flows import flows_figure
from diatlas.views.html.controls import picker, switch
from diatlas.views.html.markup import markup, tag
from diatlas.views.marks import palette
from diatlas.views.page import PageContent
from diatlas.views.patient.loading import other_k
from diatlas.views.view import View, run_of
from diatlas.views.wording import number, percent


@lru_cache(8)
def _compared(
    home: Path, names: tuple[str, str], _ids: tuple[str, str], limit: int, k: int | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    tables = compare_runs(Home(home).open(names[0]), Home(home).open(names[1]), limit, k)
    return tables["run_agreement"].set_index("analysis"), tables["run_overlap"]


def content(view: View) -> PageContent:
    """The tab that compares this run with another."""
    run = run_of(view)
    others = {each.name: each for each in Home(view.settings.home).runs() if each.name != run.name}
    if not others:
        words = "Fit the same records again with another seed, window or method, and see who stays together."
        return PageContent("There is no other run to compare with.", [], tag("p.lead", words))
    other = others[view.choice("other", others)]
    chooser = picker("other", "Compare with", {"": {name: name for name in others}}, other.name)
    if (asked := view.own.get("other", [other.name])[0]) not in (other.name, run.name):
        options = {"": "Choose", **{name: name for name in others}}
        choose = markup(tag("div.controls", picker("other", "Compare with", {"": options}, "")))
        return PageContent(f"There is no run named “{asked}” to compare with.", [choose])
    try:
        agreement, overlap = _compared(
            run.path.parent,
            (run.name, other.name),
            (run.manifest.id, other.manifest.id),
            view.limit,
            other_k(view),
        )
    except InputError as error:
        return PageContent(str(error), [markup(tag("div.controls", chooser))])
    options = {name: ANALYSES[name].title for name in agreement.index}
    chosen = view.choice("analysis", options)
    prefix = mark_prefix(view, chosen)
    flows = run_overlap(overlap[overlap["analysis"] == chosen], view.limit, prefix)
    controls = [chooser, switch("analysis", "Analysis", options, chosen) if len(options) > 1 else None]
    if not flows.summary.rows:
        return PageContent(
            "These runs share too few patients to compare.", [markup(tag("div.controls", controls))]
        )
    finding = (
        f"{percent(100 * agreement['matched_share'][chosen])} of the shared patients are in matching "
        f"clusters in “{run.name}” and “{other.name}”; the adjusted Rand index is "
        f"{number(agreement['adjusted_rand'][chosen], 2)}."
    )
    chart = Chart(
        name="run-overlap",
        title=f"{options[chosen]} in the two runs",
        units=flows.units,
        denominator=f"{flows.headcount} patients who are in both".capitalize(),
        how=(
            "Each ribbon holds the patients of one cluster in each run. The other run has the number of "
            "clusters that it settled on. Clusters are matched one to one, so as to agree on the most "
            "patients. Beside a large main body most patients match in any case, so read the adjusted Rand "
            "index, which is 1 for the same partition and 0 for chance. Gower clusters "
            f"are those of the first visit. {HOW_POOLED}"
        ),
        summary=flows.summary,
        figure=flows_figure(flows.summary, [run.name, other.name], [palette(prefix)] * 2),
        controls=controls,
    )
    return PageContent(finding, [chart])
