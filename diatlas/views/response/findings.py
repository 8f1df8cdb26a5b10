"""The sentences that open the tabs and the report's chapter. None counts patients."""

from typing import Any

import pandas as pd

from diatlas.models.response.features import StartFeature
from diatlas.models.response.result import HBA1C
from diatlas.views.response.outcomes import outcome_of, result_of
from diatlas.views.view import View
from diatlas.views.wording import in_sentence, listed, number

NOT_ADVICE = (
    "This is what happened to people who began these drugs, adjusted for what was recorded. It is not "
    "advice, and leaves out side effects, cost, and benefits to the heart and kidneys."
)
_CHIEF = 0.4
"""The share of the strongest feature's importance at which another is named too."""


def feature_label(feature: StartFeature) -> str:
    return "Sex" if feature.name == "female" else feature.variable.label


def modifiers(view: View) -> dict[str, StartFeature]:
    """The features that have curves, strongest first."""
    result = result_of(view)
    features = dict(zip(result.design.names, result.design.features, strict=True))
    return {name: features[name] for name in result.curves["feature"].unique()}


def checks(view: View) -> dict[Any, dict[Any, Any]]:
    return outcome_of(view).shown(result_of(view).checks).set_index("check").to_dict("index")


def verdict(view: View) -> str:
    result = result_of(view)
    if result.design.verdict == "none":
        averages = outcome_of(view).shown(result.averages[result.averages["outcome"] == HBA1C])
        spread = range_in_words(view, averages, "The")
        return f"Choosing a class for each patient did not clearly beat one class for all. {spread}"
    importance = result.curves.groupby("feature", sort=False)["importance"].first()
    chief = importance.index[importance >= _CHIEF * importance.max()][:3]
    named = listed([in_sentence(feature_label(modifiers(view)[name])) for name in chief])
    return f"The class that lowered HbA1c most was not the same for everyone: it depended chiefly on {named}."


def range_in_words(view: View, averages: pd.DataFrame, opening: str) -> str:
    """The greatest and the least fall in HbA1c among two or more classes, given in the reader's unit."""
    outcome, rows = outcome_of(view), averages.sort_values("value")
    most, *_, least = (number(each, outcome.decimals, signed=True) for each in rows["value"])
    first, *_, last = (in_sentence(result_of(view).design.classes[each]) for each in rows["drug"])
    return f"{opening} mean change in HbA1c ran from {most} {outcome.unit} ({first}) to {least} ({last})."


def gain(view: View) -> str:
    found = outcome_of(view).in_words(checks(view)["gain"])
    return (
        f"In held-out patients, choosing a class for each person lowered HbA1c by a further {found}, "
        "compared with the best single class."
    )
