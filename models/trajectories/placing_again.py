"""Places a run's own patients again, on their latest window, and says who has moved."""

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from diatlas.models.analysis import DECLINED, Array
from diatlas.models.latest.follow_up import DIED, LEFT, Registration
from diatlas.models.trajectories.cohort import Windows, months_after
from diatlas.models.trajectories.extent import Extent
from diatlas.models.trajectories.features import Features
from diatlas.models.trajectories.restored import RestoredModel
from diatlas.models.trajectories.series import TimeSeries
from diatlas.models.trajectories.standing import STANDINGS, SURE, LatestWindows, steps_later
from diatlas.records.reader.cells import categorical
from diatlas.records.tables import NO_DATE, Records


def latest_windows(
    restored: RestoredModel, records: Records, rows: Array, followed: Registration
) -> LatestWindows:
    """Moves each window on by whole steps, until its last step holds the end of the patient's records.

    `rows` are the run's patients' rows in the records.
    """
    settings, result = restored.settings, restored.result
    later, status = steps_later(result, followed.end[rows]), followed.status[rows]
    fitted, zero = result.patients["time_zero"].to_numpy(), np.full(len(records.patients), NO_DATE)
    for steps in np.unique(later[later > 0]).tolist():
        zero[rows[later == steps]] = months_after(fitted[later == steps], steps * settings.step_months)
    eligible = Windows(records, settings, Features(restored.variables, (), (), ())).eligible(zero)[rows]
    reasons = {"died": status == DIED, "left": status == LEFT, "nothing later": later == 0}
    reasons |= {"too few results": ~eligible}
    standing = np.select(list(reasons.values()), list(map(STANDINGS.index, reasons)), -1)
    placed = np.flatnonzero(standing < 0)
    if not len(placed):
        return LatestWindows(standing, placed, zero[:0], None)
    rows = rows[placed]
    return LatestWindows(standing, placed, zero[rows], restored.read_series(records, rows, zero[rows]))


def latest_standing(
    restored: RestoredModel, windows: LatestWindows, k: int, rows: Array | None = None
) -> pd.DataFrame:
    """A row for each of the run's patients, or only for those in these `rows`, which is much quicker.

    Its columns are `patient_id`, `cluster` (as fitted), `latest_cluster` (-1 if not placed), its
    `latest_confidence`, `latest_time_zero`, `chance_moved` (where the two clusters differ), and
    `standing`, which is one of `STANDINGS`.
    """
    rows = np.arange(len(windows.standing)) if rows is None else rows
    then, standing = restored.labels(k)[rows], windows.standing[rows]
    now, (confidence, chance) = np.full(len(then), DECLINED), np.full((2, len(then)), np.nan, np.float32)
    zero, placed = np.full(len(then), NO_DATE), np.flatnonzero(standing < 0)
    if windows.series is not None:
        own = np.searchsorted(windows.placed, rows[placed])
        now[placed], latest = place_as_fitted(restored, windows.series[own], k)
        zero[placed], confidence[placed] = windows.zero[own], latest[np.arange(len(placed)), now[placed]]
        other = now[placed] != then[placed]
        _, earlier = place_as_fitted(restored, restored.series[rows[placed[other]]], k)
        chance[placed[other]] = 1 - (earlier * latest[other]).sum(axis=1)
        kinds = [STANDINGS.index(each) for each in ("stayed", "moved", "unclear")]
        standing[placed] = np.select([now == then, chance >= SURE], kinds[:2], kinds[2])[placed]
    patients = restored.result.patients[["patient_id"]].iloc[rows]
    return patients.assign(
        cluster=then,
        latest_cluster=now,
        latest_confidence=confidence,
        latest_time_zero=zero,
        chance_moved=chance,
        standing=categorical(standing, STANDINGS),
    )


def place_as_fitted(restored: RestoredModel, series: TimeSeries, k: int) -> tuple[Array, Array]:
    """The clusters of whole windows, and each cluster's probability, by the rule that placed the run's."""
    whole = Extent(0, restored.steps, 0, (True,) * len(restored.variables), (True,) * series.flags.shape[2])
    cluster, probabilities = np.zeros(len(series), int), np.zeros((len(series), k), np.float32)
    with threadpool_limits(1):  # its matrices are small, and threads would only wait for one another
        for model, rows in restored.batches(series):
            placed = model.place(series[rows], whole, k, admitted=True)
            cluster[rows], probabilities[rows] = placed.cluster, placed.probabilities
    return cluster, probabilities
