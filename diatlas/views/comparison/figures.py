"""A new cohort's profiles against the run's."""

import pandas as pd

from diatlas.views.figures.style import MUTED, RULE, Figure, axis, colour_of, figure


def profiles_figure(table: pd.DataFrame) -> Figure:
    """Each cluster's features in the new cohort against the same in the run."""
    drawn = table.dropna(subset=["run_standardised", "new_standardised"])
    values = drawn[["run_standardised", "new_standardised"]].to_numpy(float)
    span = [values.min(initial=-1) - 0.2, values.max(initial=1) + 0.2]
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": str(cluster),
            "x": rows["run_standardised"],
            "y": rows["new_standardised"],
            "text": list(rows["label"] + "\n" + rows["cluster"] + " · " + rows["name"]),
            "marker": {"color": colour_of(str(cluster)), "size": 8, "opacity": 0.85},
            "hovertemplate": "%{text}<br>Run %{x:+.2f}, new %{y:+.2f}<extra></extra>",
        }
        for cluster, rows in drawn.groupby("cluster")
    ]
    same = dict(zip(("x0", "x1", "y0", "y1"), span * 2, strict=True))
    return figure(
        traces,
        500,
        xaxis=axis("In the run", range=span),
        yaxis=axis("In the new cohort", range=span),
        shapes=[
            same | {"type": "line", "layer": "below", "line": {"color": RULE, "width": 1.5, "dash": "dot"}}
        ],
        legend={"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "font": {"color": MUTED}},
    )
