"""Places new patients among a run's trajectory clusters."""

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from diatlas.models.analysis import DECLINED, Array
from diatlas.models.estimator import unnest
from diatlas.models.neighbour_map import NeighbourMap
from diatlas.models.parallel import in_parallel
from diatlas.models.trajectories.placing.extent import Extent, group_by_extent
from diatlas.models.trajectories.placing.new_patients import read_new_patients, visits_outside
from diatlas.models.trajectories.placing.restored import RestoredModel, StratumModel
from diatlas.models.trajectories.result import TrajectoryResult
from diatlas.models.trajectories.series import TimeSeries, measured_mean
from diatlas.models.trajectories.settings import TrajectorySettings
from diatlas.records.tables import Records


def assign_trajectories(
    result: TrajectoryResult, records: Records, settings: TrajectorySettings
) -> dict[str, pd.DataFrame]:
    """Returns every patient's cluster, and the means from which the cohort's profiles are made."""
    restored, k = RestoredModel(result, settings, records.vocabulary), result.design.k
    new = read_new_patients(restored, records)
    found = np.full((len(new.rows), 4), np.nan)
    wanted = pd.isna(new.reason[new.rows])
    admitted = new.complete

    def place(task: tuple[StratumModel, Extent, Array]) -> Array:
        model, extent, rows = task
        return _place(model, new.series[rows], extent, k, admitted=admitted[rows[0]])

    tasks = []
    for model in restored.strata:
        own = np.flatnonzero(wanted & (restored.stratum(new.series) == model.number))
        for extent, rows in group_by_extent(new.series[own], new.variables[own], new.flags[own]).items():
            for alike in filter(len, (own[rows][admitted[own[rows]] == each] for each in (True, False))):
                tasks += [(model, extent, alike[each]) for each in new.series[alike].batches()]
    # Largest first, which also parts the tasks of one extent, so that two threads seldom both learn it.
    tasks.sort(key=lambda task: -len(task[2]))
    with threadpool_limits(1):
        for (_, _, rows), placed in zip(tasks, in_parallel(place, tasks), strict=True):
            found[rows] = placed

    table = pd.DataFrame(found, new.rows, ["cluster", "confidence", "x", "y"], np.float32).assign(
        time_zero=new.time_zero, measured_steps=np.isfinite(new.series.values).any(axis=2).sum(axis=1)
    )
    table = records.patients[["patient_id"]].join(table).fillna({"cluster": DECLINED, "measured_steps": 0})
    table = table.astype({"cluster": int, "measured_steps": int})
    table = table.assign(eligible=new.eligible, reason=pd.array(new.reason, "str"))
    table["visits_outside"] = 0
    table.loc[new.rows, "visits_outside"] = visits_outside(restored, records, new)
    means = window_means(restored, new.series).set_axis(new.rows)
    means = means.drop(columns=means.columns[len(restored.variables) :][new.flags.sum(axis=0) == 0])
    return {
        "trajectory_patients": table,
        "trajectory_means": records.patients[["patient_id"]].join(means, how="inner"),
    }


def window_means(restored: RestoredModel, series: TimeSeries) -> pd.DataFrame:
    """Each patient's mean of what was measured, and 1 for a condition or drug that they ever had."""
    columns = np.column_stack([measured_mean(series.values), series.flags.any(axis=1)])
    return pd.DataFrame(columns, columns=[*restored.variables, *restored.conditions, *restored.drugs])


def _place(model: StratumModel, series: TimeSeries, extent: Extent, k: int, *, admitted: bool) -> Array:
    """Each patient's cluster, confidence, and x and y on the map, as four columns."""
    placed = model.place(series, extent, k, admitted=admitted)
    if placed.latent is None:
        places = model.restored.result.patients[["x", "y"]].to_numpy()[model.references]
        layout = {"anchors_": model.classifier(extent, k).space.joined(), "places_": places}
        points = placed.space.joined()
    else:
        layout, points = unnest(model.state, "map"), placed.latent
    confidence = placed.probabilities[np.arange(len(series)), placed.cluster]
    return np.column_stack([placed.cluster, confidence, NeighbourMap().restore(layout).transform(points)])
