"""The screen of a fit under way: its cohort, losses, map and clusters, in boxes that never change size."""

from itertools import pairwise

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.preview import COLUMNS, ROWS, CohortPreview, MapPreview, Preview
from diatlas.store.status import JobStatus
from diatlas.views.disclosure.gate import Gate
from diatlas.views.html.controls import progress_bar
from diatlas.views.html.markup import Child, Tag, tag
from diatlas.views.wording import NOTHING, number, percent

CURVES = ("Training", "Validation")
STEP, ROW_HEIGHT = 20, 17  # of the lattice, in the picture's units


def fitting(job: JobStatus, gate: Gate, *, synthetic: bool, clustering: bool) -> Tag:
    """`clustering` says that trajectories have not ended. Viewers see this too, so counts pass the `gate`."""
    subject = "a cohort of synthetic patients" if synthetic else f"“{job.name}”"
    doing = "Waiting for another fit to finish" if job.state == "queued" else job.doing
    preview, previewed = job.preview, clustering or bool(job.preview)
    work = [
        _map(preview.map if preview else None, gate),
        _cohort(preview.cohort if preview else None, gate),
        _clusters(preview.clusters, gate)
        if clustering and preview and preview.clusters
        else _losses(preview),
    ]
    return tag(
        "section.state.fitting" + ".previewed" * previewed,
        tag("h1", f"Finding the clusters in {subject}"),
        tag("p", "Each page fills in as its analysis ends. The fit carries on if you close this tab."),
        progress_bar(job.fraction, "Progress of the fit"),
        tag("p.stage", tag("strong", doing, role="status"), tag("span", f"{job.fraction:.0%}")),
        tag("div.work", work) if previewed else None,
    )


def _box(name: str, title: str, caption: str, *children: Child) -> Tag:
    return tag(f"section.work-{name}", tag("h2", title), tag("p.caption", caption), *children)


def _count(count: float, gate: Gate) -> Tag:
    return tag("b", f"≤{gate.limit}" if np.isnan(count) else number(count, 0))


def _cohort(cohort: CohortPreview | None, gate: Gate) -> Tag:
    figures = dict.fromkeys(["Patients read", "Eligible", "Median age", "Women"], NOTHING)
    left_out = []
    if cohort:
        rules = pd.DataFrame(cohort.rules, columns=["rule", "removed"]).assign(note="")
        eligible, women, men = gate.count([cohort.eligible, cohort.women, cohort.men])
        steps = gate.attrition(rules[rules["removed"] > 0], eligible).table
        figures["Patients read"] = number(gate.count([cohort.eligible + rules["removed"].sum()])[0], 0)
        figures["Eligible"] = number(eligible, 0)
        figures["Median age"] = number(np.nan if cohort.median_age is None else cohort.median_age, 0)
        figures["Women"] = percent(100 * women / (women + men))
        left_out = [
            tag("li", tag("span", rule), _count(count, gate))
            for rule, count in zip(steps["rule"], steps["removed"], strict=True)
        ]
    return _box(
        "cohort",
        "The cohort",
        "Counts are rounded to 5.",
        tag("dl", (tag("div", tag("dt", name), tag("dd", value)) for name, value in figures.items())),
        tag("h3", "Left out, by the rule that they do not meet"),
        tag("ul", left_out or tag("li", "Nobody" if cohort else NOTHING), tabIndex=0),
    )


def _clusters(clusters: tuple[tuple[str, int], ...], gate: Gate) -> Tag:
    names, sizes = zip(*clusters, strict=True)
    rows = (
        tag("li", tag("span", "Too few to describe" if np.isnan(size) else name), _count(size, gate))
        for name, size in zip(names, gate.count(sizes), strict=True)
    )
    caption = "Patients in each. Their tests are still running."
    return _box(
        "clusters", f"{len(names)} clusters, with no verdict yet", caption, tag("ul", rows, tabIndex=0)
    )


def _losses(preview: Preview | None) -> Tag:
    points = np.array(preview.losses if preview else (), float).reshape(-1, 3)
    points = points[np.isfinite(points).all(axis=1)]
    steps = preview.training_steps if preview else 1
    # The scale comes from the first point, so what is drawn stays in place unless a curve would leave it.
    first, losses = points[:1, 1:].max(initial=1e-9), points[:, 1:]
    bottom, top = 0.6 * first * (losses >= 0.6 * first).all(), losses.max(initial=1.05 * first)
    x, y = 100 * points[:, 0] / steps, 100 * (top - losses) / (top - bottom)
    ticks = [tag("text", number(value, 2), x=-6, y=at) for value, at in ((top, "0%"), (bottom, "100%"))]
    latest = [number(value, 2) for value in losses[-1]] if len(points) else [NOTHING] * 2
    key = (
        tag(f"li.{name.lower()}", name, tag("b", value)) for name, value in zip(CURVES, latest, strict=True)
    )
    curves = (tag(f"g.{name.lower()}", _segments(x, y[:, at])) for at, name in enumerate(CURVES))
    return _box(
        "losses",
        "The autoencoder’s loss",
        "Lower is better. Validation uses held-out series.",
        tag("ul", key),
        tag("svg", curves, ticks if len(points) else None, role="img", aria_label="The loss curves"),
        tag("p.axis", tag("span", "0"), tag("span", f"{steps:,} batches" if preview else "Batches")),
    )


def _segments(x: Array, y: Array) -> list[Tag]:
    """A curve as separate lines, so that a new one can fade in."""
    ends = [(f"{across:.1f}%", f"{down:.1f}%") for across, down in zip(x, y, strict=True)]
    return [tag("line", x1=a[0], y1=a[1], x2=b[0], y2=b[1]) for a, b in pairwise(ends)]


def _map(sketch: MapPreview | None, gate: Gate) -> Tag:
    caption, nearby = "It appears once the autoencoder starts to train.", np.zeros(ROWS * COLUMNS)
    if sketch:
        who = "patients" if sketch.stratum == "all" else sketch.stratum
        source = "the finished encoder" if sketch.final else "the encoder as it trains"
        caption = f"A sketch of {number(gate.count([sketch.patients])[0], 0)} random {who}, from {source}."
        nearby = np.nan_to_num(gate.count(sketch.nearby))
    row, column = np.divmod(np.arange(len(nearby)), COLUMNS)
    x, y = STEP * (column + 0.5 + row % 2 / 2), ROW_HEIGHT * (row + 0.5)
    radii = 0.47 * STEP * np.sqrt(np.minimum(nearby / np.quantile(nearby, 0.99).clip(1), 1))
    dots = (
        tag("circle.held" if radius else "circle", cx=across, cy=down, r=round(radius, 1) or 1)
        for across, down, radius in zip(x.tolist(), y.tolist(), radii.tolist(), strict=True)
    )
    box = f"0 0 {STEP * (COLUMNS + 0.5):g} {ROW_HEIGHT * ROWS}"
    how = (
        "Patients with similar records draw together. A larger dot has more patients around it, and none is "
        f"drawn for {gate.limit} or fewer. An island is not yet a finding: each cluster is tested."
    )
    picture = tag("svg", dots, viewBox=box, role="img", aria_label="Where patients lie on the map")
    return _box("map", "The map takes shape", caption, picture, tag("p.caption", how))
