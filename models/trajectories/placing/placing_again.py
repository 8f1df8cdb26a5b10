"""Places a run's own patients again, on their latest window, and says who has moved."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from diatlas.models.analysis import DECLINED, Array
from diatlas.models.latest.follow_up import DIED, LEFT, Registration
from diatlas.models.trajectories.cohort import Windows, months_after
from diatlas.models.trajectories.features import Features
from diatlas.models.trajectories.placing.extent import Extent
from diatlas.models.trajectories.placing.restored import RestoredModel
from diatlas.models.trajectories.placing.standing import STANDINGS, SURE, LatestWindows, steps_later
from diatlas.models.trajectories.series import TimeSeries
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


def latest_standings(
    restored: RestoredModel, windows: LatestWindows, ks: Sequence[int], rows: Array | None = None
) -> dict[int, pd.DataFrame]:
    """For each k, a row for each of the run's patients, or only for those in `rows`, which is much quicker.

    Its columns are `patient_id`, `cluster` (as fitted), `latest_cluster` (-1 if not placed), its
    `latest_confidence`, `latest_time_zero`, `chance_moved` (where the two clusters differ), and
    `standing`, which is one of `STANDINGS`. Several k take little longer than one.
    """
    rows = np.arange(len(windows.standing)) if rows is None else rows
    then, standing = np.array([restored.labels(k)[rows] for k in ks]), windows.standing[rows]
    now, (confidence, chance) = np.full(then.shape, DECLINED), np.full((2, *then.shape), np.nan, np.float32)
    zero, placed = np.full(len(rows), NO_DATE), np.flatnonzero(standing < 0)
    if windows.series is not None:
        own = np.searchsorted(windows.placed, rows[placed])
        now[:, placed], latest = _place_as_fitted(restored, windows.series[own], ks)
        zero[placed], other = windows.zero[own], (now[:, placed] != then[:, placed]).any(axis=0)
        _, earlier = _place_as_fitted(restored, restored.series[rows[placed[other]]], ks)
        for at, (before, after) in enumerate(zip(earlier, latest, strict=True)):
            confidence[at, placed] = after[np.arange(len(placed)), now[at, placed]]
            chance[at, placed[other]] = 1 - (before * after[other]).sum(axis=1)
        chance[now == then] = np.nan
    kinds = [STANDINGS.index(each) for each in ("stayed", "moved", "unclear")]
    patients = restored.result.patients[["patient_id"]].iloc[rows]
    return {
        k: patients.assign(
            cluster=then[at],
            latest_cluster=now[at],
            latest_confidence=confidence[at],
            latest_time_zero=zero,
            chance_moved=chance[at],
            standing=categorical(
                np.select(
                    [standing >= 0, now[at] == then[at], chance[at] >= SURE], [standing, *kinds[:2]], kinds[2]
                ),
                STANDINGS,
            ),
        )
        for at, k in enumerate(ks)
    }


def _place_as_fitted(
    restored: RestoredModel, series: TimeSeries, ks: Sequence[int]
) -> tuple[Array, list[Array]]:
    """At each k, the clusters of whole windows and their probabilities, by the rule that placed the run's."""
    whole = Extent(0, restored.steps, 0, (True,) * len(restored.variables), (True,) * series.flags.shape[2])
    cluster = np.zeros((len(ks), len(series)), int)
    probabilities = [np.zeros((len(series), k), np.float32) for k in ks]
    with threadpool_limits(1):  # its matrices are small, and threads would only wait for one another
        for model, rows in restored.batches(series):
            for at, placed in enumerate(model.place_at_each(series[rows], whole, ks, admitted=True)):
                cluster[at, rows], probabilities[at][rows] = placed.cluster, placed.probabilities
    return cluster, probabilities
