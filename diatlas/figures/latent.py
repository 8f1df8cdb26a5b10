"""The map of patients."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from diatlas.figures.style import NEUTRAL, Figure, axis, cluster_tag, colour_of, figure, log_ticks, needs_log
from diatlas.summaries.privacy import Summary
from models.analysis import Array

# Ordered by lightness, and neither end is lost on white or on black.
RAMP = ("#f2cf5b", "#ee8f4f", "#d4527a", "#a046b0", "#5b52d0")
HAS, LACKS = RAMP[2], "#8fb4d6"


def map_figure(
    summary: Summary,
    names: Mapping[str, str],
    colour: str | None,
    title: str = "",
    *,
    statistic: str = "mean",
) -> Figure:
    """Coloured by cluster, or by the column `colour` that `title` describes. `names` is by letter."""
    points = summary.table
    x, y, codes = points["x"].to_numpy(), points["y"].to_numpy(), points["cluster"].cat.codes.to_numpy()
    size = float(np.clip(270 / np.sqrt(len(points)), 2, 9))
    members = {
        name: np.flatnonzero(codes == code) for code, name in enumerate(points["cluster"].cat.categories)
    }
    members = {name: rows for name, rows in members.items() if len(rows)}

    def dots(rows: Array, name: str, **marker: Any) -> dict[str, Any]:
        return {
            "type": "scattergl",
            "mode": "markers",
            "name": name,
            "x": x[rows],
            "y": y[rows],
            "marker": {"size": size, "opacity": 0.78} | marker,
            "hovertemplate": "%{fullData.name}<extra></extra>",
        }

    traces: list[dict[str, Any]] = [
        dots(codes < 0, "Not selected", color=NEUTRAL, opacity=0.18)
        | {"hovertemplate": None, "hoverinfo": "skip"}
    ]
    if colour is None:
        traces += [dots(rows, names[name], color=colour_of(name)) for name, rows in members.items()]
    else:
        values = points[colour].to_numpy(float)
        known = ~np.isnan(values)
        traces.append(
            dots((codes >= 0) & ~known, "Not recorded", color=NEUTRAL, opacity=0.5, symbol="circle-open")
        )
        if statistic == "share":
            traces += [
                dots(values == 0, "No", color=LACKS, opacity=0.55),
                dots(values == 1, "Yes", color=HAS),
            ]
        elif known.any():
            hover = {
                "hovertemplate": "%{fullData.name}: %{customdata:.3~r}<extra></extra>",
                "customdata": values[known],
                "showlegend": False,
            }
            ramp = _ramp(values[known], title, skewed=statistic == "median")
            traces.append(dots(known, title, **ramp) | hover)
    tags = [
        cluster_tag(name, *place, width=20, height=20, bordercolor="#fff", borderwidth=1.5)
        for name, place in zip(members, _places(x, y, members.values()), strict=True)
    ]
    return figure(
        [trace for trace in traces if len(trace["x"])],
        height=620,
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        xaxis=axis(visible=False, fixedrange=False),
        yaxis=axis(visible=False, fixedrange=False, scaleanchor="x"),
        showlegend=colour is not None,
        legend={"x": 0, "y": 1, "itemsizing": "constant", "itemclick": False, "itemdoubleclick": False},
        annotations=tags,
        dragmode="pan",
        # The reader's zoom outlasts a change of filter or colour, but not of run.
        uirevision=f"{x[0]},{y[0]}",
    )


def _ramp(values: Array, title: str, *, skewed: bool) -> dict[str, Any]:
    ends = np.quantile(values, [0.02, 0.98])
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


def _places(x: Array, y: Array, members: Iterable[Array]) -> Iterator[tuple[float, float]]:
    """Each cluster's letter goes where the cluster is densest, clear of the other letters.
    Its centre could fall between two islands."""
    clearance, taken = max(np.ptp(x), np.ptp(y)) / 18, np.empty(0, complex)
    for rows in members:
        some = rows[:: len(rows) // 200 + 1]
        points = x[some] + 1j * y[some]
        reach = np.sort(np.abs(points[:, None] - points), axis=1)[:, len(points) // 3]
        crowded = (np.abs(points[:, None] - taken) < clearance).any(axis=1)
        place = points[np.lexsort((reach, crowded))[0]]
        taken = np.append(taken, place)
        yield float(place.real), float(place.imag)
