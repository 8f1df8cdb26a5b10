"""The figure of the map: a dot per patient, or for a sample of many, over the contours of their density."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.views.disclosure.small_groups import Summary
from diatlas.views.figures.style import (
    NEUTRAL,
    Figure,
    axis,
    colour_of,
    figure,
    log_ticks,
    needs_log,
    translucent,
)
from diatlas.views.trajectories.latent.labels import cluster_labels

# Ordered by lightness, and neither end is lost on white or on black.
RAMP = ("#f2cf5b", "#ee8f4f", "#d4527a", "#a046b0", "#5b52d0")
HAS, LACKS = RAMP[2], "#8fb4d6"
HEIGHT = 600
_Dots = tuple[Array, str, dict[str, Any]]  # which rows, their name, and their marker
MOST_DOTS, FEWEST_DOTS = 30_000, 500
"""Of more patients than the first, about so many are drawn; but of each cluster, at least the second."""
_CELLS = 96
_APART = np.abs(np.subtract.outer(np.arange(_CELLS), np.arange(_CELLS)))
_LEVELS = 5


def map_figure(
    summary: Summary,
    names: Mapping[str, str],
    colour: str | None,
    title: str = "",
    *,
    statistic: str = "mean",
    axes: Sequence[str] = ("", "", ""),
    risk: bool = False,
    density: bool = False,
) -> Figure:
    """The dots, coloured by cluster or by the column `colour` that `title` describes.

    `names` is by letter. With `density`, the contours take the lead from the dots. The scale of a
    `risk` starts at zero, so that a flat one looks flat."""
    flat, marked = "z" not in summary.columns, pd.Categorical(summary.columns["cluster"])
    everyone = np.array([summary.column(name) for name in "xyz" if name in summary.columns]).T
    clusters, marks = marked.codes, marked.categories.tolist()
    drawn = drawn_rows(everyone[:, 0], clusters)
    places, codes = _at(everyone, drawn), clusters.take(drawn)
    members = {name: np.flatnonzero(codes == code) for code, name in enumerate(marks)}
    members = {name: rows for name, rows in members.items() if len(rows)}
    size = float(np.clip(270 / np.sqrt(len(drawn)), 2, 8)) * (1 if flat and not density else 0.7)
    # The more dots, the fainter each, so that a crowd is darker than its fringe.
    ink = float(np.clip(130 / np.sqrt(len(drawn)), 0.4, 0.8)) * (0.3 if density else 1)
    sets: list[_Dots] = [(codes < 0, "Not selected", {"color": NEUTRAL, "opacity": 0.18})]
    if colour is None:
        sets += [(rows, names[name], {"color": colour_of(name)}) for name, rows in members.items()]
    else:
        sets += _by_value(summary.column(colour).astype(float), drawn, codes >= 0, title, statistic, risk)
    traces = [
        {
            "type": "scattergl" if flat else "scatter3d",
            "mode": "markers",
            "name": name,
            **dict(zip("xyz", own.T, strict=False)),
            "marker": {"size": size, "opacity": ink} | marker,
            "hoverinfo": "none" if at else "skip",  # the page asks the server about the patient
            "showlegend": "colorbar" not in marker,
        }
        for at, (rows, name, marker) in enumerate(sets)
        if len(own := _at(places, rows))
    ]
    ends = np.array([everyone.min(axis=0), everyone.max(axis=0)])
    tags = list(cluster_labels(places, members, names, ends)) if members else []
    if flat and members:
        cores = members if density and colour is None else {}
        trace = density_traces(everyone)
        traces[:0] = [
            trace(clusters >= 0, NEUTRAL, 0.16 if density and not cores else 0.06, 0.08),
            *(trace(clusters == marks.index(name), colour_of(name), 0.14, 0.5) for name in cores),
        ]
    return figure(
        traces,
        height=HEIGHT,
        showlegend=colour is not None and not risk,
        legend={"x": 0, "y": 1, "itemsizing": "constant", "itemclick": False, "itemdoubleclick": False},
        # The reader's zoom outlasts a change of filter or colour, but not of run or projection.
        uirevision=str(ends),
        **(_plane(ends, axes, tags) if flat else _space(axes, tags)),
    )


def _at(places: Array, rows: Array) -> Array:
    """The places at some positions or in a mask. Each axis stays in one piece, which is quicker to scan."""
    return (places.T.compress(rows, axis=1) if rows.dtype == bool else places.T.take(rows, axis=1)).T


def drawn_rows(across: Array, clusters: Array) -> Array:
    """The rows that get a dot, in no telling order. Those in the cluster -1 are the grey background.

    The fewer the filters leave, the more of them are drawn, and nobody who stays loses their dot."""
    bits, rows = across.astype(np.float32).view(np.uint32), np.arange(len(across))
    if len(rows) > MOST_DOTS:
        sizes = np.bincount(clusters + 1).clip(1)
        shares = np.maximum(MOST_DOTS / max(sizes[1:].sum(), 1), FEWEST_DOTS / sizes)
        shares[0] = MOST_DOTS / len(rows)
        lots = np.random.default_rng(int(bits.sum())).random(len(rows), np.float32)
        rows = np.flatnonzero(lots < shares[clusters + 1])
    # In the order of their ids, the dots and their colours could be matched to patients by counting.
    # The last bits of a place are as good as random, and the same under every filter.
    return rows[bits[rows].astype(np.uint16).argsort(kind="stable")]


def _plane(places: Array, titles: Sequence[str], tags: list[dict[str, Any]]) -> dict[str, Any]:
    margin = 0.06 * np.ptp(places, axis=0) + 1e-3
    # Fixed ranges spare the browser a pass over every dot whenever an outline changes.
    across, up = (
        axis(
            title, range=[low, high], fixedrange=False, showticklabels=False, showgrid=False, automargin=False
        )
        for title, low, high in zip(
            titles, places.min(axis=0) - margin, places.max(axis=0) + margin, strict=False
        )
    )
    room = 26 + 16 * max(title.count("\n") for title in titles)
    return {
        "margin": {"l": room, "r": 0, "t": 0, "b": room},
        "xaxis": across,
        "yaxis": up | {"scaleanchor": "x"},
        "annotations": tags,
    }


def _space(titles: Sequence[str], tags: list[dict[str, Any]]) -> dict[str, Any]:
    plain = dict.fromkeys(["showticklabels", "showbackground", "showspikes", "zeroline"], False)
    scene = {
        f"{name}axis": plain
        | {
            "title": {"text": title, "font": {"color": NEUTRAL, "size": 12}},
            "nticks": 4,
            "gridcolor": NEUTRAL,
        }
        for name, title in zip("xyz", titles, strict=True)
    }
    view = {
        "aspectmode": "cube",
        "dragmode": "turntable",
        "camera": {"eye": {"x": 1.35, "y": 1.35, "z": 0.7}, "center": {"z": -0.15}},
    }
    return {"margin": dict.fromkeys("lrtb", 0), "scene": scene | view | {"annotations": tags}}


def _by_value(every: Array, rows: Array, shown: Array, title: str, statistic: str, risk: bool) -> list[_Dots]:
    """The dots of these `rows`, on the scale of `every` value."""
    values = every[rows]
    known = ~np.isnan(values)
    unknown = (
        shown & ~known,
        "Not at risk" if risk else "Not recorded",
        {"color": NEUTRAL, "symbol": "circle-open"},
    )
    if statistic == "share":
        return [unknown, (values == 0, "No", {"color": LACKS}), (values == 1, "Yes", {"color": HAS})]
    ramp = _ramp(values[known], every, title, skewed=statistic == "median") if known.any() else {}
    return [unknown, (known, title, ramp | {"cmin": 0} if risk else ramp)]


def _ramp(values: Array, every: Array, title: str, *, skewed: bool) -> dict[str, Any]:
    ends = np.quantile(every[~np.isnan(every)], [0.02, 0.98])
    bar: dict[str, Any] = {
        "orientation": "h",
        "len": 240,
        "lenmode": "pixels",
        "thickness": 8,
        "outlinewidth": 0,
        "nticks": 5,
    }
    if skewed and needs_log(*ends):
        ticks = log_ticks(*ends)
        values, ends = np.log(values.clip(ends[0])), np.log(ends)
        bar |= {"tickvals": np.log(ticks), "ticktext": [f"{tick:,g}" for tick in ticks], "tickangle": 0}
    low, high = ends
    place = {"x": 0, "xanchor": "left", "y": 0, "yanchor": "bottom", "title": {"text": title, "side": "top"}}
    scale = [[at / (len(RAMP) - 1), colour] for at, colour in enumerate(RAMP)]
    return {"color": values, "cmin": low, "cmax": high, "colorscale": scale, "colorbar": bar | place}


def density_traces(places: Array) -> Callable[[Array, str, float, float], dict[str, Any]]:
    """Returns the function that gives the `_contours` of the places in some rows."""
    extent = max(float(np.ptp(places, axis=0).max()), 1e-6)
    corner, cell = places.min(axis=0) - 0.15 * extent, 1.3 * extent / _CELLS
    across, down = ((places - corner) / cell).astype(int).T
    cells = down * _CELLS + across
    return lambda rows, *style: _contours(cells.compress(rows), corner, cell, *style)


def _contours(
    cells: Array, corner: Array, cell: float, colour: str, opacity: float, lowest: float
) -> dict[str, Any]:
    """Filled contours of a smoothed density, from the share `lowest` of its peak upwards."""
    counts = np.bincount(cells, minlength=_CELLS**2).reshape(_CELLS, _CELLS)
    # The kernel narrows with the sixth root of the count, as in Scott's rule.
    width = max(9 * len(cells) ** (-1 / 6), 1.0)
    # Its far tail is cut short, as numbers near the smallest that a float holds are slow to multiply.
    kernel = np.exp(-np.minimum(0.5 * (np.arange(_CELLS) / width) ** 2, 200)).take(_APART)
    grid = kernel @ counts.astype(float) @ kernel
    grid /= grid.max()
    down, across = np.nonzero(grid > lowest / 2)
    top, left = max(down.min() - 1, 0), max(across.min() - 1, 0)
    # Each level is painted over the one below, so a single translucent colour deepens towards a peak.
    shade, step = translucent(colour, opacity), (1 - lowest) / _LEVELS
    return {
        "type": "contour",
        "z": grid[top : down.max() + 2, left : across.max() + 2],
        "x0": corner[0] + (left + 0.5) * cell,
        "y0": corner[1] + (top + 0.5) * cell,
        "dx": cell,
        "dy": cell,
        "contours": {"start": lowest, "end": 1 - step / 2, "size": step},
        "colorscale": [[0, translucent(colour, 0)], [0.1, shade], [1, shade]],
        "line": {"width": 0.7, "color": translucent(colour, min(4 * opacity, 0.7))},
        "showscale": False,
        "hoverinfo": "skip",
    }
