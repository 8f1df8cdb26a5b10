"""Latent space: the map of patients."""

from collections.abc import Mapping
from typing import Any

from dashboard.controls import badge, measure_picker
from dashboard.markup import tag
from dashboard.page import Card, Page, Sheet
from dashboard.tables import table
from dashboard.view import View
from diatlas.figures.latent import map_figure
from diatlas.summaries.comparison import profile
from diatlas.summaries.latent import FIRM, firmly_placed, map_points
from diatlas.summaries.measures import Measure
from diatlas.summaries.population import Selection
from diatlas.summaries.privacy import FEW, NEARLY_ALL, Summary
from diatlas.summaries.wording import NOTHING, estimate, in_sentence, quantity, subject, titled
from models.trajectories.analysis import TRAJECTORIES

_MODEL = {"cluster": "Cluster", "confidence": "Confidence"}


def render(view: View) -> Sheet:
    selection = view.selection
    population = selection.population
    colour = view.choice("colour", [*_MODEL, *population.measures])
    measure = None if colour in _MODEL else population.measures[colour]
    points = map_points(selection, measure)
    if measure:
        unit = "" if measure.statistic == "share" else measure.unit(si=selection.si).symbol
        title = titled(measure.label, unit)
        drawing = map_figure(points, selection.titles, "value", title, statistic=measure.statistic)
    else:
        title = _MODEL[colour]
        drawing = map_figure(
            points, selection.titles, "confidence" if colour == "confidence" else None, title
        )
    others = population.size - selection.patients
    card = Card(
        name="map",
        title="The map of patients",
        units=f"Coloured by {in_sentence(title)}",
        denominator=f"{selection.patients:,} patients" + (", with everyone else in grey" if others else ""),
        how=(
            "Each dot is a patient, placed near those with a similar course. The map is drawn without "
            "knowing the clusters. Its axes have no units, and long distances mean little. A measurement's "
            "colour is the patient's mean of measured values, on a scale from the 2nd to the 98th "
            "percentile; a condition or drug counts if present at any time in the window. Drag to move, and "
            "zoom with the buttons."
        ),
        summary=points,
        figure=drawing,
        controls=measure_picker(
            "colour",
            "Colour by",
            population.with_role("patient", "measurement", "condition", "drug"),
            colour,
            _MODEL,
        ),
        zoom=True,
        key=colour == "cluster",
    )
    described = measure or firmly_placed(selection)
    summary = profile(selection, [described])
    return Sheet(finding(selection, described, summary), [card, _by_cluster(selection, described, summary)])


def finding(selection: Selection, measure: Measure, summary: Summary) -> str:
    *clusters, everyone = summary.table.to_dict("records")
    ranked = sorted(clusters, key=_rank)
    values = [_value(selection, measure, row) for row in ranked]
    overall = _value(selection, measure, everyone)
    if measure.name == "patient.firm" and selection.partition.verdict == "none":
        if selection.continuum:
            return f"These {selection.patients:,} patients lie on a continuum, with no natural borders."
        return f"The borders between these {selection.k} clusters follow no gaps among the patients."
    if measure.name == "patient.firm":
        return f"{overall} of these patients sit firmly in one cluster, rather than between two."
    what = subject(measure, measure.statistic)
    # A withheld cluster could be the highest or the lowest.
    if NOTHING not in values and values[0] != values[-1]:
        lowest, highest = (f"{values[end]} in cluster {ranked[end]['cluster']}" for end in (0, -1))
        return f"{what} ranges from {lowest} to {highest}."
    if overall != NOTHING:
        return f"{what} is {overall} among these patients."
    return f"The map places {selection.patients:,} patients near those with a similar course."


def _value(selection: Selection, measure: Measure, row: Mapping[Any, Any]) -> str:
    unit = measure.unit(si=selection.si)
    text = estimate(row, unit.decimals, selection.population.limit)
    return text if text == NOTHING or measure.statistic == "share" else quantity(text, unit.symbol)


def _rank(row: Mapping[Any, Any]) -> float:
    return {FEW: 1e-9, NEARLY_ALL: 100 - 1e-9}.get(row["withheld"], row["value"])


def _by_cluster(selection: Selection, measure: Measure, summary: Summary) -> Card:
    rows = (
        [
            tag(
                "span.named",
                badge(cluster),
                tag(
                    "span",
                    selection.partition.names[cluster],
                    tag("span.aside", f"{selection.sizes[cluster]:,} patients"),
                ),
            ),
            _value(selection, measure, row),
        ]
        for cluster, row in zip(selection.clusters, summary.table.to_dict("records"), strict=False)
    )
    firm = measure.name == "patient.firm"
    return Card(
        name="map-clusters",
        title=measure.label,
        units="Share" if firm else measure.statistic.title(),
        denominator=f"{selection.patients:,} patients",
        how=(
            f"A patient is firmly placed when the confidence in their cluster is {FIRM} or more, on a scale "
            "of 0 to 1."
            if firm
            else "The value that colours the map, in each cluster, among those for whom it is known."
        ),
        summary=summary,
        body=table(["Cluster", tag("span.unseen", measure.label)], rows),
    )


PAGE = Page("latent", "Latent space", render, TRAJECTORIES, controls=("colour",))
