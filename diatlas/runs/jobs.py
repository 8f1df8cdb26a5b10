"""Fits as jobs."""

from diatlas.runs.status import Job, JobStatus
from diatlas.runs.store import Home


def statuses(home: Home) -> list[JobStatus]:
    """Of every fit that the home knows, oldest first."""
    found = (Job(folder).status() for folder in home.path.glob(".jobs/*/"))
    return sorted((status for status in found if status), key=lambda status: status.queued_at)
