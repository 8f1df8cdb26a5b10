"""The parts that describe one cluster, on its card and in the summary."""

import math
from collections.abc import Mapping
from itertools import chain, pairwise

import numpy as np

from diatlas.models.analysis import Array
from diatlas.models.clustering.counterparts import DISSOLVED
from diatlas.models.clustering.validation import STABLE
from diatlas.views.groups import per_selection
from diatlas.views.html.controls import link
from diatlas.views.html.markup import Child, Tag, tag
from diatlas.views.html.tables import Row
from diatlas.views.measures import Measure
from diatlas.views.trajectories.courses import courses
from diatlas.views.trajectories.population import Selection
from diatlas.views.view import View
from diatlas.views.wording import in_sentence, number, quantity, stability_text

WHO = {"patient.age": "Mean age {:.0f}", "patient.women": "{:.0f}% women"}
# For the few standard labels that a card has no room for.
BRIEF = {"acr": "ACR", "sbp": "Systolic BP", "dbp": "Diastolic BP", "glp1": "GLP-1 agonist"}
_TRAITS = 3


def strongest_traits(selection: Selection, cluster: int) -> list[Row]:
    """The main body has none: they would only mirror the groups', and make it look like one."""
    own = [each for each in selection.partition.traits if each["cluster"] == cluster != selection.main_body]
    return [*own[:_TRAITS]]


def course_line(view: View, selection: Selection, cluster: int) -> Tag:
    """The cluster's course in the measurement that marks it most, against the others'."""
    measure = _defining_measures(selection)[cluster]
    return _sparkline(view, measure, *_lines(selection, measure), selection.clusters.index(cluster))


def who(own: Mapping[str, Row]) -> str:
    known = {name: row["value"] for name, row in own.items() if not math.isnan(row["value"])}
    return " · ".join(words.format(known[name]) for name, words in WHO.items() if name in known)


def stability(jaccard: float) -> Child:
    if math.isnan(jaccard):
        return None
    word = "Stable" if jaccard >= STABLE else "Uncertain" if jaccard > DISSOLVED else "Unstable"
    hint = "How well the cluster is found again in resampled patients, from 0 to 1 (mean Jaccard index)"
    return tag(
        f"span.stability.{word.lower()}", f"{word} ", tag("span.muted", stability_text(jaccard)), title=hint
    )


@per_selection
def _defining_measures(selection: Selection) -> dict[int, Measure]:
    """For each cluster that is shown, the measurement whose course says most about it."""
    measures, leading, found = selection.population.measures, selection.population.leading(), {}
    for cluster in selection.clusters:
        traits = [] if selection.is_mixed(cluster) else strongest_traits(selection, cluster)
        named = (measures.get(trait["feature"]) for trait in traits)
        found[cluster] = next((each for each in named if each and each.variable), leading)
    return found


@per_selection
def _courses(selection: Selection, statistic: str) -> dict[Measure, Array]:
    """The defining measures of one statistic, as `[cluster, step]`. One table of them all is quickest."""
    measures = [
        *dict.fromkeys(each for each in _defining_measures(selection).values() if each.statistic == statistic)
    ]
    values = courses(selection, measures, "study", median=statistic == "median").column("value")
    return dict(zip(measures, values.reshape(len(measures), len(selection.clusters), -1), strict=True))


@per_selection
def _lines(selection: Selection, measure: Measure) -> tuple[list[list[float]], list[str]]:
    """Each cluster's known values, and its path. There are no paths where no cluster has two values."""
    lines = _courses(selection, measure.statistic)[measure]
    known = [[value for value in line if value == value] for line in lines.tolist()]
    if not any(long := [len(each) > 1 for each in known]):
        return known, []
    if measure.statistic == "median" and min(chain(*known)) > 0:  # or one high cluster flattens the rest
        lines = np.log(lines)
    low, high = (each.reduce(lines[long], axis=None) for each in (np.fmin, np.fmax))
    return known, [_path(line) for line in (38 - 36 * (lines - low) / (high - low or 1)).tolist()]


def _sparkline(view: View, measure: Measure, values: list[list[float]], paths: list[str], own: int) -> Tag:
    """One cluster's course against the others'."""
    if len(known := values[own]) < 2:
        return tag("p.muted", f"Too few have {in_sentence(measure.label)} measured to show its course.")
    unit = measure.unit(si=view.si)
    ends = " → ".join(number(end, unit.decimals) for end in (known[0], known[-1]))
    return link(
        view.link("trajectories", {**view.shared, "variable": [measure.name]}),
        tag(
            "p",
            tag("span.muted", BRIEF.get(measure.name, measure.label)),
            tag("span", ends, tag("small", quantity("", unit.symbol))),
        ),
        tag(
            "svg",
            tag("path.others", d="".join(paths)),
            tag("path", d=paths[own]),
            viewBox="0 0 100 40",
            preserveAspectRatio="none",
            aria_hidden="true",
        ),
        style="spark",
        title=f"{measure.label} over time",
    )


def _path(heights: list[float]) -> str:
    """An SVG path that breaks where a value is withheld."""
    width = 100 / (len(heights) - 1)
    return "".join(
        f"{'M' if math.isnan(before) else 'L'}{at * width:.1f} {height:.1f}"
        for at, (before, height) in enumerate(pairwise([math.nan, *heights]))
        if not math.isnan(height)
    )
