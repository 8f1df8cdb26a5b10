"""Fits as jobs. Whether started here or at a terminal, they hold their name, and take turns."""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Thread
from typing import IO

from pydantic import ValidationError

from diatlas.models.parallel import checked_address, on_cluster
from diatlas.records.errors import InputError
from diatlas.settings import read_settings
from diatlas.store import atomic
from diatlas.store.fitting import FitRequest, continues, fit_run
from diatlas.store.home import Home, StoredRun
from diatlas.store.progress import Tracker, Watcher, tracking
from diatlas.store.status import BusyError, Job, JobStatus
from diatlas.study import build_study

DEMO = "demo"

LastStep = Callable[[StoredRun, Tracker], None]
"""What a job does once its run is whole, before the next fit has its turn."""


def job_of(home: Home, name: str) -> Job:
    return Job(home.path / ".jobs" / home.run_path(name).name)


def statuses(home: Home) -> list[JobStatus]:
    """Of every fit that the home knows, oldest first."""
    found = (Job(folder).status() for folder in home.path.glob(".jobs/*/"))
    return sorted((status for status in found if status), key=lambda status: status.queued_at)


def request_of(home: Home, name: str) -> FitRequest:
    """What was asked for under a name. A run that is stored needs no more than its name."""
    try:
        return FitRequest.model_validate_json((job_of(home, name).folder / "request.json").read_bytes())
    except (FileNotFoundError, ValidationError):
        return FitRequest(name=home.open(name).name)


def fit_here(
    home: Home, request: FitRequest, watcher: Watcher | None = None, last: LastStep | None = None
) -> StoredRun:
    """Fit in this process. Asking again for a fit that was cut off resumes it."""
    with _claim(home, request.name):
        _accept(home, request)
        try:
            return _perform(home, request, job_of(home, request.name).begin(), watcher, last)
        except (InputError, KeyboardInterrupt):
            # The caller knows why it stopped, and no run was made, so there is nothing to list.
            if not home.run_path(request.name).exists():
                shutil.rmtree(job_of(home, request.name).folder)
            raise


def start(home: Home, request: FitRequest) -> None:
    """Fit in the background."""
    with _claim(home, request.name) as lock:
        _accept(home, request, may_continue=False)
        _detach(home, request.name, lock)


def resume(home: Home, name: str) -> None:
    request_of(home, name)
    with _claim(home, name) as lock:
        _detach(home, name, lock)


def start_demo(home: Home) -> None:
    """Fit the demo where there is nothing else to show. Every worker may ask, and one fit starts."""
    states = {status.name: status.state for status in statuses(home)}
    with suppress(InputError, OSError):  # another worker was first, or the disk is full
        if (
            not home.names()
            and states.get(DEMO, "done") == "done"
            and not {"queued", "running"} & {*states.values()}
        ):
            start(home, FitRequest(name=DEMO))
        elif states == {DEMO: "interrupted"} and request_of(home, DEMO).data is None:
            resume(home, DEMO)


def work(home: Home, name: str, last: LastStep) -> None:
    """Be the detached process, which has been handed the job's lock."""
    job = job_of(home, name)
    job.exit_when_cancelled()
    if name == DEMO:  # an installation's first fit
        command = [sys.executable, "-P", "-m", "diatlas.models.trajectories.compiling"]
        Thread(target=subprocess.run, args=[command], daemon=True).start()
    _perform(home, request_of(home, name), job.status() or JobStatus(name=name), None, last)


def delete(home: Home, name: str) -> None:
    """Remove a run and its job, unless that is still running."""
    job = job_of(home, name)
    try:
        with _claim(home, name):
            if name in home.names():
                atomic.remove_folder(home.run_path(name), home.scratch(name))
            shutil.rmtree(home.scratch(name), ignore_errors=True)
            shutil.rmtree(job.folder)
    except (OSError, InputError):
        if job.alive() or name not in home.names():
            raise
        # A full disk has no room even for a lock. Cut short, this leaves a run that shows as damaged.
        shutil.rmtree(home.run_path(name))
        shutil.rmtree(job.folder, ignore_errors=True)


def sweep(home: Home) -> None:
    """Erase the patient data that a fit or a deletion left out of sight when it was killed."""
    for folder in home.path.glob(".scratch/*/"):
        if folder.name.startswith("."):  # a discarded upload
            shutil.rmtree(folder, ignore_errors=True)
        elif (job := Job(home.path / ".jobs" / folder.name)).folder.exists():
            with suppress(InputError, OSError), job.claim(patience=0.03):
                shutil.rmtree(folder)


def _claim(home: Home, name: str) -> IO[bytes]:
    job = job_of(home, name)
    home.require_writable()
    home.close()
    home.folder("jobs")
    try:
        return job.claim()
    except BusyError:
        raise BusyError(f"A run named “{name}” is being fitted at this moment.") from None


def _accept(home: Home, request: FitRequest, *, may_continue: bool = True) -> None:
    build_study(request.sections)
    checked_address(request.scheduler)
    path = home.run_path(request.name)
    if path.exists():
        taken = not (may_continue and request.name in home.names() and continues(home, request))
    else:  # a fit that stopped before it stored anything keeps its uploaded files
        taken = not may_continue and any(
            job.name == request.name and job.state != "done" for job in statuses(home)
        )
    if taken:
        raise InputError(
            f"A run named “{request.name}” already exists. Choose another name, or delete that run first."
        )
    atomic.replace_file(job_of(home, request.name).folder / "request.json", request.model_dump_json())


def _detach(home: Home, name: str, lock: IO[bytes]) -> None:
    job_of(home, name).detach(lock, home.path, "fit-job", name)


def _perform(
    home: Home, request: FitRequest, status: JobStatus, watcher: Watcher | None, last: LastStep | None
) -> StoredRun:
    with tracking(job_of(home, request.name), status, watcher) as tracker, turn(home, tracker):
        with on_cluster(request.scheduler or read_settings().scheduler):
            run = fit_run(home, request, tracker)
        if request.data and not request.data.resolve().is_relative_to(home.path.resolve()):
            forget_data(home, request.name)
        if last:
            last(run, tracker)
        return run


def forget_data(home: Home, name: str) -> None:
    """Erase the paths and the study from a stored run's request, as a file may be named after a patient."""
    done = request_of(home, name).model_copy(update={"data": None, "study_folder": None, "sections": {}})
    atomic.replace_file(job_of(home, name).folder / "request.json", done.model_dump_json())


@contextmanager
def turn(home: Home, tracker: Tracker) -> Iterator[None]:
    """The order of arrival says whose turn it is, and a lock makes sure that it is only one's."""
    while True:
        ahead = [job for job in statuses(home) if job.active and job.queued_at < tracker.status.queued_at]
        if not ahead:
            with suppress(BusyError):
                lock = Job(home.folder("queue")).claim()
                break
        tracker.set(stage=f"Waiting for “{ahead[-1].name}”" if ahead else "Waiting for another fit")
        time.sleep(0.3)
    with lock:
        tracker.set(state="running")
        yield
