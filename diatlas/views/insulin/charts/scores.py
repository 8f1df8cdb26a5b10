"""The tables that judge the models: their scores, and how near the expected HbA1c came."""

from functools import partial

from diatlas.models.insulin.result import COVERAGE, MODELS
from diatlas.views.chart import Chart
from diatlas.views.disclosure.small_groups import EVERYONE, Summary, without_groups
from diatlas.views.html.markup import Child, Tag, tag
from diatlas.views.html.tables import Columns, column_table, numeric, row, table
from diatlas.views.insulin.held_out import coverage, held_out_of, horizon_variants
from diatlas.views.insulin.tabs import DIAGNOSTICS, MODEL
from diatlas.views.measures import change_symbol
from diatlas.views.view import View
from diatlas.views.wording import number, share

_SCORES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "brier": "Brier score",
    "calibration_slope": "Calibration slope",
}
_REPORTED = ["auc", "brier", "calibration_slope"]
"""Sensitivity and its kin are left out of the report: they are ratios of exact counts."""


def _scores_table(summary: Summary, baseline: str) -> Tag:
    cells: dict[tuple[str, str], Child] = {}
    for score in summary.rows:
        value, low, high = (number(score[name], 2) for name in ("value", "low", "high"))
        span = f"{low}–{high}" if score["low"] >= 0 else f"{low} to {high}"
        cells[score["model"], score["measure"]] = [value, tag("small", f" ({span})")]
    wanted = {"auc": "AUC", f"gain_over_{baseline}": "Gain over HbA1c", **_SCORES}
    columns = {measure: name for measure, name in wanted.items() if ("elastic_net", measure) in cells}
    rows = (
        row(
            [name, *(cells.get((model, each), "") for each in columns)],
            style="picked" * (model == "elastic_net"),
        )
        for model, name in MODELS.items()
        if (model, "auc") in cells
    )
    return table(["Model", *columns.values()], rows, style="insulin.intervals")


def _release_scores(view: View, chart: Chart) -> Chart:
    reported = chart.summary.table[chart.summary.table["measure"].isin(_REPORTED)]
    numbers = view.gate.scores(reported, ["model", "measure"], ["value", "low", "high"])
    return chart.released(numbers, held_out_of(view).released_denominator(view.gate))


@MODEL.chart("insulin-performance", 30, _release_scores, horizon_variants)
def performance(view: View) -> Chart:
    held = held_out_of(view)
    return Chart(
        title="The models side by side",
        units="Held out, on the same folds, with 95% intervals",
        denominator=held.denominator,
        how="A lower Brier score is better. A slope under 1 means that the probabilities are too extreme, "
        "and over 1 too timid. Intervals come from resampling the patients; the slope's is Wald's.",
        hint="The gain in AUC is over the better model of HbA1c alone. A response is predicted where its "
        f"probability is at least {held.predictions['responded'].mean():.0%}, the share who responded. PPV "
        "and NPV are how often a predicted response, and a predicted failure, come true.",
        summary=without_groups(held.of_horizon(held.result.performance)),
        body=partial(_scores_table, baseline=held.baseline),
    )


@DIAGNOSTICS.chart("insulin-follow-up", 40)
def follow_up(view: View) -> Chart:
    held = held_out_of(view)
    summary, unit = coverage(held, view.limit, si=view.si), held.result.design.hba1c.unit(si=view.si)
    symbol = change_symbol(unit)
    columns: Columns = {
        "Baseline HbA1c": lambda row: "Everyone" if row["baseline"] == EVERYONE else row["baseline"],
        "Starters": numeric("patients"),
        "In their interval": partial(share, limit=view.limit),
        f"Width ({symbol})": numeric("width", unit.decimals),
        f"Mean error ({symbol})": numeric("error", unit.decimals),
    }
    return Chart(
        title="Predicting the HbA1c itself",
        units="Held out",
        denominator=held.denominator,
        how="A ridge regression on the same variables gives each starter an expected HbA1c and an "
        f"interval, without having seen them. About {COVERAGE:.0%} should fall within theirs, at any "
        "baseline. The error is the distance between the expected and the measured value.",
        summary=summary,
        body=column_table(summary.rows, columns, style="roomy"),
        half=True,
    )
