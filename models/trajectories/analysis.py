"""Declares the trajectories analysis."""

import pandas as pd

from diatlas.models.analysis import Analysis, lazy
from diatlas.models.trajectories.cohort import select_cohort
from diatlas.models.trajectories.result import TrajectoryResult
from diatlas.models.trajectories.settings import PAPER, TrajectorySettings
from diatlas.records.tables import Records


def _screen(records: Records, settings: TrajectorySettings) -> pd.DataFrame:
    return select_cohort(records, settings).attrition


def _packages(settings: TrajectorySettings) -> dict[str, str]:
    asked = {"dtw_sample": settings.dtw_sample, "method": settings.method == "published"}
    return {setting: "tslearn" for setting, chosen in asked.items() if chosen}


TRAJECTORIES = Analysis(
    name="trajectories",
    title="Trajectory clusters",
    settings=TrajectorySettings,
    result=TrajectoryResult,
    screen=_screen,
    fit=lazy("diatlas.models.trajectories.fit:fit_trajectories"),
    assign=lazy("diatlas.models.trajectories.placing.assign:assign_trajectories"),
    refits=lazy("diatlas.models.trajectories.refits:trajectory_refits"),
    clusterer=lazy("diatlas.models.trajectories.placing.clusterer:TrajectoryClusterer"),
    fit_clusters=lazy("diatlas.models.trajectories.fit:fit_clusters"),
    reads=("outcomes",),
    packages=_packages,
    presets={"paper": PAPER},
)
