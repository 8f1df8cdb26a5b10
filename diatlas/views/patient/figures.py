"""One patient's records over their cluster's bands."""

import math
from typing import Any

import numpy as np
import pandas as pd

from diatlas.views.figures.style import (
    INK,
    NEUTRAL,
    Figure,
    axis,
    colour_of,
    figure,
    label,
    log_ticks,
    needs_log,
    text_width,
    translucent,
)
from diatlas.views.wording import shortened, titled

_PLOT, _LANE, _PANEL, _GUTTER = 280, 24, 160, 0.06
_CROWDED = 300  # values, beyond which full dots and a dark line would make one blot


def _days(dates: Any) -> list[str]:
    return [str(day) for day in np.asarray(dates, "datetime64[D]")]


def _course(rows: pd.DataFrame, size: float) -> list[dict[str, Any]]:
    """Of one measurement, whose `series` are `patient` and `cluster`."""
    own, band = (rows[rows["series"] == name] for name in ("patient", "cluster"))
    traces: list[dict[str, Any]] = []
    if len(band):
        colour, days = colour_of(band["cluster"].iloc[0]), _days(band["date"])
        fill = {"mode": "none", "fill": "toself", "fillcolor": translucent(colour, 0.2), "hoverinfo": "skip"}
        median = {"mode": "lines", "line": {"color": colour, "width": 2}, "hoverinfo": "skip"}
        whose = f"cluster {band['cluster'].iloc[0]}"
        traces += [
            median | {"x": days, "y": band["value"], "name": f"Median of {whose}"},
            fill
            | {
                "x": days + days[::-1],
                "y": np.r_[band["low"], band["high"][::-1]],
                "name": "Its middle half",
            },
        ]
    crowded = len(own) > _CROWDED
    points = {
        "name": "This patient",
        "mode": "lines+markers",
        "x": _days(own["date"]),
        "y": own["value"],
        "text": [f"{text} {unit}" for text, unit in zip(own["text"], own["unit"], strict=True)],
        "line": {"color": translucent(NEUTRAL, 0.6) if crowded else INK, "width": 1.25},
        "marker": {"size": size / 2 if crowded else size, "color": INK},
        "cliponaxis": False,
        "hovertemplate": "%{x|%-d %b %Y}: %{text}<extra></extra>",
    }
    return [{"type": "scatter"} | trace for trace in (*traces, points)]


def _value_axis(rows: pd.DataFrame, title: str, **settings: Any) -> dict[str, Any]:
    values = rows[["value", "low", "high"]].to_numpy(float)
    low, high = np.nanmin(values), np.nanmax(values)
    if needs_log(low, high):
        settings |= {"type": "log", "tickvals": log_ticks(low, high), "tickformat": ",~g"}
    return axis(title, **settings)


def _span(dates: "pd.Series[Any]") -> list[str]:
    pad = max((dates.max() - dates.min()) / 40, pd.Timedelta(days=30))
    return _days([dates.min() - pad, dates.max() + pad])


def _supply(spells: pd.DataFrame, lanes: list[str]) -> list[dict[str, Any]]:
    """Dark bars to lie over the pale ones of cover, and the legend's entries for both."""
    x = [
        day
        for ends in zip(_days(spells["start"]), _days(spells["end"]), strict=True)
        for day in (*ends, None)
    ]
    y = [place for name in spells["label"] for place in (lanes.index(name), lanes.index(name), None)]
    bar = {"type": "scatter", "mode": "lines", "yaxis": "y2", "hoverinfo": "skip"}
    supplied = {"name": "Supplied", "x": x, "y": y, "line": {"color": NEUTRAL, "width": 10}}
    grace = {
        "name": "Days of grace",
        "x": [None],
        "y": [None],
        "line": {"color": translucent(NEUTRAL, 0.3), "width": 10},
    }
    return [bar | supplied, bar | grace] if x else []


def timeline_figure(rows: pd.DataFrame, events: pd.DataFrame, dates: "pd.Series[Any]") -> Figure:
    """One measurement above a lane for each drug and condition. The axis spans `dates`."""
    lanes, span = list(dict.fromkeys(events["label"])), _span(dates)
    plot = _PLOT if len(rows) else 0
    height = plot + _LANE * len(lanes) + 16
    traces = _course(rows, 7) if plot else []
    for event in events[events["role"] != "supply"].to_dict("records"):
        (start, end), drug = _days([event["start"], event["end"]]), event["role"] == "drug"
        words = f"{event['start']:%b %Y} to {event['end']:%b %Y}" if drug else f"since {event['start']:%b %Y}"
        # What began before the axis does is drawn from its edge, with no mark of a beginning.
        begins = "triangle-left" if start < span[0] else "diamond"
        traces.append(
            {
                "type": "scatter",
                "mode": "lines+markers",
                "x": [min(max(day, span[0]), span[1]) for day in (start, end)],
                "y": [lanes.index(event["label"])] * 2,
                "yaxis": "y2",
                "line": {"color": translucent(NEUTRAL, 0.3 if drug else 0.75), "width": 10 if drug else 1.5},
                "marker": {
                    "symbol": begins,
                    "size": [0 if drug else 10, 0],
                    "color": INK,
                    "opacity": 1,
                    "line": {"width": 0},
                },
                "cliponaxis": False,
                "text": [f"{event['label']}: {words}"] * 2,
                "hovertemplate": "%{text}<extra></extra>",
                "showlegend": False,
            }
        )
    traces += _supply(events[events["role"] == "supply"], lanes)
    names: dict[str, Any] = {
        "tickvals": list(range(len(lanes))),
        "ticktext": [shortened(name, 38) for name in lanes],
    }
    up = _value_axis(rows, "", domain=[1 - plot / height, 1]) if plot else axis(visible=False)
    return figure(
        traces,
        height + 64,
        least_width=text_width(names["ticktext"]) + 240,
        margin={"l": 8, "r": 8, "t": 30, "b": 8},
        showlegend=True,
        legend={
            "orientation": "h",
            "x": 0,
            "y": 1,
            "yanchor": "bottom",
            "itemclick": False,
            "traceorder": "normal",
        },
        xaxis=axis(type="date", range=span, anchor="y2" if lanes else "y"),
        yaxis=up,
        yaxis2=axis(
            domain=[0, max(_LANE * len(lanes), 1) / height],
            range=[len(lanes) - 0.5, -0.5],
            showgrid=False,
            tickfont={"color": INK},
            ticklabelstandoff=12,
            **names,
        ),
    )


def measurements_figure(table: pd.DataFrame, dates: "pd.Series[Any]") -> Figure:
    """A small chart for each measurement."""
    groups = [rows for _, rows in table.groupby("measure", sort=False)]
    columns = min(len(groups), 3)
    height = math.ceil(len(groups) / columns) * _PANEL
    traces, annotations, axes = [], [], {}
    for at, rows in enumerate(groups):
        (row, column), suffix = divmod(at, columns), str(at + 1) if at else ""
        left, top = column / columns * (1 + _GUTTER), 1 - (row * _PANEL + 24) / height
        right = min(left + (1 + _GUTTER) / columns - _GUTTER, 1)
        traces += [trace | {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"} for trace in _course(rows, 4)]
        axes[f"xaxis{suffix}"] = axis(
            type="date",
            range=_span(dates),
            domain=[left, right],
            anchor=f"y{suffix}",
            nticks=5,
            showgrid=False,
        )
        domain = [max(top - (_PANEL - 58) / height, 0), top]
        axes[f"yaxis{suffix}"] = _value_axis(rows, "", domain=domain, anchor=f"x{suffix}", nticks=4)
        title = titled(shortened(rows["label"].iloc[0], 26), rows["unit"].iloc[0])
        annotations.append(
            label(title, left, top, xref="paper", yref="paper", xanchor="left", yanchor="bottom")
        )
    margin = {"l": 44, "r": 12, "t": 0, "b": 0}
    return figure(traces, height, annotations=annotations, margin=margin, showlegend=False, **axes)
