"""Lets an idle worker do what its first readers would wait for: slow imports, and loading the newest run."""

import time
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from threading import Condition, Event, Thread

from flask import Flask, g

from diatlas.faults import log_fault
from diatlas.records.errors import InputError
from diatlas.settings import Settings
from diatlas.store import jobs
from diatlas.store.home import Home, StoredRun
from diatlas.store.shelf import Shelf
from diatlas.views.preparing import derived_parts
from diatlas.views.view import View

IDLE_SECONDS = 0.25
SLOW_IMPORTS = (
    *("scipy.special", "scipy.sparse", "numba"),
    *("diatlas.models.trajectories.placing_again", "diatlas.models.trajectories.new_patients"),
)


class Warmer:
    """Works a step at a time, after someone has logged in, and only while no request is being answered."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._lock = settings, Condition()
        self._visited = Event()
        self._answering, self._ended = 0, 0.0
        self._thread: Thread | None = None
        self._warmed: set[str] = set()

    def watch(self, server: Flask) -> None:
        @server.before_request
        def begin() -> None:
            if "user" in g:
                with self._lock:
                    g.counted, self._answering = True, self._answering + 1
                    if self._thread is None:  # one that began before gunicorn's fork would be lost
                        self._thread = Thread(target=self._work, daemon=True)
                        self._thread.start()

        @server.teardown_request
        def end(_: BaseException | None) -> None:
            if g.pop("counted", False):
                with self._lock:
                    self._answering, self._ended = self._answering - 1, time.monotonic()
                self._visited.set()

    def _work(self) -> None:
        while self._visited.wait():
            self._wait_until_idle()
            self._visited.clear()
            try:
                self.warm()
            except Exception as error:
                log_fault(error)

    def _wait_until_idle(self) -> None:
        with self._lock:
            while self._answering or time.monotonic() < self._ended + IDLE_SECONDS:
                self._lock.wait(IDLE_SECONDS / 2)  # no request wakes it, which would slow a busy worker

    def warm(self) -> None:
        """Takes the steps for the newest run, once. A fit that is under way needs the processor more."""
        home = Home(self._settings.home)
        with suppress(InputError, OSError):  # a page will say what is wrong
            run = next(iter(home.runs()), None)
            if not run or run.manifest.id in self._warmed or not run.has_ended():
                return
            if not any(job.active for job in jobs.statuses(home)):
                self._warmed.add(run.manifest.id)
                for _ in self._steps(run):
                    self._wait_until_idle()

    def _steps(self, run: StoredRun) -> Iterator[object]:
        for name in SLOW_IMPORTS:
            with self._lock:  # two threads that import one package can deadlock, so a request waits
                self._wait_until_idle()
                import_module(name)
            yield name
        # A large run's parts are on its shelf, or else would take minutes and much memory.
        if not Shelf.of(run).keeps:
            yield from derived_parts(View.of(run, self._settings.small_cell))
