"""Where a stored run's patients stand on their latest records. It is worked out when asked, with no refit."""

from dataclasses import replace
from typing import TYPE_CHECKING

from diatlas.models.history import rows_of
from diatlas.models.latest.follow_up import Registration, follow_up
from diatlas.models.trajectories.placing.standing import LatestWindows
from diatlas.store.home import StoredRun

if TYPE_CHECKING:
    from diatlas.models.trajectories.placing.restored import RestoredModel


def followed_in(run: StoredRun) -> Registration:
    """The extract's last day, and who is still a patient on it."""
    tests, issues = run.dates("measurements"), run.dates("medications")
    return follow_up(replace(run.some_records(), measurements=tests, medications=issues))


def windows_in(run: StoredRun, restored: "RestoredModel", followed: Registration) -> LatestWindows:
    """Reads the latest windows of the run's clustered patients."""
    from diatlas.models.trajectories.placing.placing_again import latest_windows  # slow to import

    records = run.some_records("measurements", "diagnoses", "exposure", "restrictions")
    rows = rows_of(records.patients, restored.result.patients["patient_id"])
    return latest_windows(restored, records, rows, followed)
