"""What sets the selection apart, its trajectories, and the list of its patients."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.views.chart import Chart
from diatlas.views.disclosure.small_groups import SMALL_GROUP, Summary, without_groups
from diatlas.views.figures.courses import course_figure
from diatlas.views.figures.style import colour_of
from diatlas.views.groups import letter
from diatlas.views.html.controls import colour_badge, measure_picker, picker, setter
from diatlas.views.html.markup import Child, Tag, tag
from diatlas.views.html.tables import table
from diatlas.views.measures import HEADINGS
from diatlas.views.outlines import SELECTION
from diatlas.views.trajectories.latent.contrast import FIRST, REST, Contrast, group_courses
from diatlas.views.trajectories.latent.state import VERSUS, MapState
from diatlas.views.trajectories.latent.tabs import MAP
from diatlas.views.trajectories.population import Selection, selection_of
from diatlas.views.view import View
from diatlas.views.wording import BANDS, estimate, number

_KINDS = {"all": "Everything", **HEADINGS, "slope": "Slopes"}
_ROWS = 24
_CLEAR = {SELECTION: "", VERSUS: "", "against": "", "variable": "", "rank": ""}


@MAP.chart("map-differences", 52)
def differences(view: View) -> Chart | None:
    state = MapState(view)
    if not (groups := state.groups):
        return None
    if not groups.comparable:
        return Chart(
            title="What sets it apart",
            denominator="Too few patients to compare",
            how="A small group's averages could give its members away, so they are never shown.",
            summary=Summary(pd.DataFrame({"withheld": [SMALL_GROUP]}), view.limit),
            body=[_sides(state, groups), tag("p.muted", "Draw another outline, or clear this one.")],
        )
    summary = groups.differences
    kinds = {key: text for key, text in _KINDS.items() if key in ("all", *summary.table["role"])}
    kind = view.choice("rank", kinds)
    chosen = [pair for pair in groups.pairs if kind in ("all", pair[0]["role"])]
    full_bar = np.clip(summary.table["difference"].abs().max(), 1, 3)
    head = [tag("span.unseen", "Variable"), *map(colour_badge, groups.by_key), "Difference"]
    rows = (_row(groups, own, other, full_bar) for own, other in chosen[:_ROWS])
    return Chart(
        title="What sets it apart",
        units="Standardised differences",
        denominator=f"The {_ROWS} largest of {len(chosen)}" if len(chosen) > _ROWS else "Largest first",
        how="A standardised difference is the gap between the two means, in standard deviations: 0.2 is "
        "small, and 0.8 large. Pale bars are small, or within reach of chance. A measurement is each "
        "patient's mean of measured values, and a slope their own straight line through them; † marks "
        "a median, compared on a log scale. Someone within both outlines counts in the first. The map "
        "was made from these same variables, so the differences describe the group and test nothing.",
        hint="Choose a row to see it over time.",
        context=_named(groups),
        summary=summary,
        controls=picker("rank", "Rank", {"": kinds}, kind),
        body=[_sides(state, groups), table(head, rows, style="ranked")],
    )


def _named(groups: Contrast) -> str:
    return "; ".join(f"{key} · {name}" for key, name in groups.by_key.items())


def _sides(state: MapState, groups: Contrast) -> Tag:
    """Who is compared with whom, and the controls that change that."""
    limit, second = state.view.limit, state.awaits_second

    def side(key: str, size: int, *controls: Child) -> Tag:
        # Beside a known total, one side's count would give the other's away.
        hidden = groups.small.any() and (groups.against == REST or size <= limit)
        count = f"{size:,}" if not hidden or not size else f"{limit} or fewer" if size <= limit else ""
        return tag(
            "p", colour_badge(key), tag("strong", groups.by_key[key]), tag("span.muted", count), controls
        )

    against = tag(
        "span.switch",
        setter({"against": "", VERSUS: ""}, "The rest", aria_pressed=not second),
        setter({"against": "second"}, "A second group", aria_pressed=second),
        role="group",
        aria_label="Compare with",
    )
    return tag(
        "div.sides",
        side(FIRST, groups.sizes[0], setter(_CLEAR, "Clear the selection", style="clear")),
        side(groups.against, groups.sizes[1], against),
        tag("p.notice", "Now draw the second group on the map.")
        if second and groups.against == REST
        else None,
    )


def _row(groups: Contrast, own: Mapping[Any, Any], other: Mapping[Any, Any], full_bar: float) -> list[Child]:
    measure, difference = groups.measures[own["measure"]], own["difference"]
    unit, slope = measure.unit(si=groups.si), own["role"] == "slope"
    symbol = "" if measure.statistic == "share" else unit.symbol
    name = [measure.label + "†" * (measure.statistic == "median"), tag("small", symbol)]
    values = (
        number(side["value"], unit.decimals, signed=True)
        if slope
        else estimate(side, unit.decimals, groups.limit)
        for side in (own, other)
    )
    bar = {
        "width": f"{min(abs(difference) / full_bar, 1) / 2:.1%}",
        "left" if difference > 0 else "right": "50%",
        "opacity": 1 if own["clear"] else 0.3,
    }
    lean = tag("span.lean", tag("i", style=bar), style={"--colour": colour_of(FIRST)})
    return [
        setter({"variable": measure.name.removeprefix("slope.")}, name) if measure.series or slope else name,
        *values,
        tag("span.difference", lean, number(difference, 2, signed=True)),
    ]


@MAP.chart("map-courses", 53)
def group_course(view: View) -> Chart | None:
    """The course of the measurement that differs most, until the reader chooses another."""
    if not (groups := MapState(view).groups) or not groups.comparable:
        return None
    measures, offered = (
        groups.population.measures,
        groups.population.with_role("measurement", "condition", "drug"),
    )
    ranked = (own["measure"].removeprefix("slope.") for own, _ in groups.pairs)
    leading = [name for name in ranked if measures[name].role == "measurement"]
    measure = measures[view.choice("variable", [*leading, *(each.name for each in offered)])]
    summary, levels = group_courses(groups, measure), measure.variable.levels if measure.variable else ()
    return Chart(
        title=f"{measure.label} over time",
        units=BANDS[measure.statistic],
        denominator=f"{groups.sizes[0]:,} and {groups.sizes[1]:,} patients",
        how="Only measured values are drawn. The numbers under the chart are the patients behind each point.",
        context=f"Years in the study; {_named(groups)}",
        summary=Summary(summary.table.rename(columns={"cluster": "group"}), summary.limit),
        figure=course_figure(
            summary, groups.by_key, "Years in the study", groups.decimals(measure.name), levels
        ),
        controls=measure_picker("variable", "Show", offered, measure.name),
    )


@MAP.chart("selection", 54)
def patients(view: View) -> Chart | None:
    if not (groups := MapState(view).groups) or 0 not in groups.clusters:
        return None
    address = view.link("numbers/latent/selection.csv", view.query)
    return Chart(
        title="Take the selection with you",
        denominator="It now filters every other page, and is part of this page's link",
        how="The link holds the outline that you drew, and no patient. The download, for analysts, has a row "
        "per patient: their id, place, cluster, and mean of each measurement over the window.",
        summary=without_groups(selected_patients(selection_of(view), groups.labels == 0)),
        patient_rows=True,
        controls=tag("a.button", "Download these patients", href=address, download="")
        if view.analyst
        else None,
    )


def selected_patients(selection: Selection, among: Array) -> pd.DataFrame:
    """A row per patient, with their id and their means over the window."""
    population, partition, si = selection.population, selection.partition, selection.si
    rows = np.flatnonzero(among)
    columns = {
        "patient_id": population.ids.array.take(rows),
        **dict(zip("xy", population.space.places("neighbours")[rows].T, strict=True)),
        "cluster": pd.Categorical.from_codes(
            partition.labels[rows], pd.Index(map(letter, range(selection.k)))
        ),
        "confidence": partition.confidence[rows],
    }
    values = {each.heading(si=si): each.shown(si=si, rows=rows) for each in population.measures.values()}
    return pd.concat([pd.DataFrame(each, copy=False) for each in (columns, values)], axis=1)
