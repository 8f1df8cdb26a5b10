"""Declares the `cgm` analysis."""

from collections.abc import Callable
from typing import Any

from diatlas.models.analysis import Analysis, SkippedError, lazy
from diatlas.models.cgm.result import CgmResult
from diatlas.models.cgm.settings import PAPER, CgmSettings
from diatlas.records.tables import Records


def _given_readings(name: str) -> Callable[..., Any]:
    """A `lazy` step that is skipped where there are no readings, before the compiler is loaded."""

    def step(*arguments: Any) -> Any:
        if any(isinstance(each, Records) and each.cgm.empty for each in arguments):
            raise SkippedError("There are no sensor readings. Add CGM device exports, or a cgm table.")
        return lazy(name)(*arguments)

    return step


CGM = Analysis(
    name="cgm",
    title="Glucose subtypes",
    settings=CgmSettings,
    result=CgmResult,
    screen=lambda *given: _given_readings("diatlas.models.cgm.cohort:select_cohort")(*given).attrition,
    fit=_given_readings("diatlas.models.cgm.fit:fit_cgm"),
    assign=_given_readings("diatlas.models.cgm.assign:assign_cgm"),
    refits=lazy("diatlas.models.cgm.refits:cgm_refits"),
    clusterer=lazy("diatlas.models.cgm.clusterer:CgmClusterer"),
    presets={"paper": PAPER},
)
