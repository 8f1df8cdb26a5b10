"""Patients between clusters from visit to visit."""

from collections.abc import Callable, Sequence

import pandas as pd

from diatlas.figures.style import CLUSTER_COLOURS, INK, NEUTRAL, Figure, figure, label, translucent
from diatlas.summaries.heterogeneity.tables import place_name
from diatlas.summaries.wording import shortened

_HEIGHT, _TOP, _PAD = 520, 34, 14
# From "not measured" to "died".
_GREYS = (translucent(NEUTRAL, 0.45), translucent(NEUTRAL, 0.7), NEUTRAL, "#626d7e")


def flow_key(visit: int, source: int, target: int) -> str:
    """What stands for a flow in a link. One with no cluster at either end has no profile, and no key."""
    return f"{visit}_{source}_{target}" if max(source, target) >= 0 else ""


def sankey_figure(
    table: pd.DataFrame, visits: Sequence[str], name: Callable[[int, int], str], chosen: str
) -> Figure:
    """`table` has the flows that may be drawn, and `name` gives a cluster's name at a visit."""
    flows = table[["visit", "source", "target", "patients"]].astype(int).to_numpy().tolist()
    leaving = table.groupby(["visit", "source"])["patients"].sum()
    arriving = table.groupby([table["visit"] + 1, "target"])["patients"].sum()
    ends = {*leaving.index, *arriving.index}
    nodes = sorted(ends, key=lambda node: (node[0], node[1] < 0, abs(node[1])))
    sizes = pd.Series([max(leaving.get(node, 0), arriving.get(node, 0)) for node in nodes])
    column = sizes.groupby([visit for visit, _ in nodes])
    # Plotly gives a patient the height that lets the fullest column fit, and places a node by its centre.
    pad = _PAD / (_HEIGHT - _TOP - 8)
    heights = sizes * ((1 - pad * (column.size() - 1)) / column.sum()).min() + pad
    centres = heights.groupby([visit for visit, _ in nodes]).cumsum() - heights / 2 - pad / 2

    def words(visit: int, place: int) -> str:
        return f"{place_name(place)} · {name(visit, place)}" if place >= 0 else place_name(place)

    def shade(visit: int, source: int, target: int) -> str:
        colour = CLUSTER_COLOURS[source] if source >= 0 else NEUTRAL
        return translucent(
            colour, 0.62 if flow_key(visit, source, target) == chosen else 0.26 if target >= 0 else 0.14
        )

    across = [min(max(visit / (len(visits) - 1), 0.001), 0.999) for visit in range(len(visits))]
    trace = {
        "type": "sankey",
        "arrangement": "fixed",
        "valueformat": ",d",
        "textfont": {"color": INK, "size": 12, "shadow": "none"},
        "node": {
            "label": [shortened(words(*node).partition(", ")[0], 100 // len(visits)) for node in nodes],
            "customdata": [words(*node) for node in nodes],
            "color": [CLUSTER_COLOURS[place] if place >= 0 else _GREYS[-place - 1] for _, place in nodes],
            "x": [across[visit] for visit, _ in nodes],
            "y": centres.tolist(),
            "pad": _PAD,
            "thickness": 14,
            "line": {"width": 0},
            "hovertemplate": "%{customdata}<extra></extra>",
        },
        "link": {
            "source": [nodes.index((visit, source)) for visit, source, _, _ in flows],
            "target": [nodes.index((visit + 1, target)) for visit, _, target, _ in flows],
            "value": [flow[3] for flow in flows],
            "color": [shade(*flow[:3]) for flow in flows],
            "customdata": [flow_key(*flow[:3]) for flow in flows],
            "hovertemplate": "%{value} from %{source.customdata}<br>to %{target.customdata}<extra></extra>",
        },
    }
    anchors = ["left", *["center"] * (len(visits) - 2), "right"]
    font = {"size": 13, "weight": 600, "color": INK}
    heads = [
        label(text, x, 1, xref="paper", yref="paper", xanchor=anchor, yanchor="bottom", yshift=6, font=font)
        for text, x, anchor in zip(visits, across, anchors, strict=True)
    ]
    hidden = {"visible": False}
    return figure(
        [trace],
        _HEIGHT,
        annotations=heads,
        margin={"l": 8, "r": 8, "t": _TOP, "b": 8},
        xaxis=hidden,
        yaxis=hidden,
    )
