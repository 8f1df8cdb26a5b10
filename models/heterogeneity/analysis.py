"""Declares the heterogeneity analysis."""

import pandas as pd

from diatlas.models.analysis import Analysis, lazy
from diatlas.models.heterogeneity.cohort import select_cohort
from diatlas.models.heterogeneity.result import HeterogeneityResult
from diatlas.models.heterogeneity.settings import PAPER, HeterogeneitySettings
from diatlas.records.tables import Records


def _screen(records: Records, settings: HeterogeneitySettings) -> pd.DataFrame:
    return select_cohort(records, settings).attrition


HETEROGENEITY = Analysis(
    name="heterogeneity",
    title="Heterogeneity over time",
    settings=HeterogeneitySettings,
    result=HeterogeneityResult,
    screen=_screen,
    fit=lazy("diatlas.models.heterogeneity.fit:fit_heterogeneity"),
    assign=lazy("diatlas.models.heterogeneity.assign:assign_heterogeneity"),
    refits=lazy("diatlas.models.heterogeneity.refits:heterogeneity_refits"),
    clusterer=lazy("diatlas.models.heterogeneity.clusterer:GowerClusterer"),
    fit_clusters=lazy("diatlas.models.heterogeneity.fit:fit_first_visit"),
    presets={"paper": PAPER},
)
