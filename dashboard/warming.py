"""Lets an idle worker do what its first readers would wait for: slow imports, and loading the newest run."""

import atexit
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from datetime import date
from importlib import import_module
from itertools import takewhile
from threading import Condition, Event, Lock, Thread

from flask import Flask, g

from diatlas.settings import Settings
from diatlas.store import jobs
from diatlas.store.home import Home, StoredRun
from diatlas.store.run_cache import RunCache
from diatlas.store.typed_patient import Typed, typed_records
from diatlas.views.preparing import derived_parts
from diatlas.views.view import View

IDLE_SECONDS, LONGEST_STEP_SECONDS = 0.25, 3
# A request may wait for one of these, so the largest come after their parts.
SLOW_IMPORTS = (
    *("scipy.special", "scipy.sparse", "numba"),
    *(
        "diatlas.models.trajectories.placing.placing_again",
        "diatlas.models.trajectories.placing.new_patients",
    ),
    *("diatlas.records.reading", "scipy.optimize", "scipy.stats", "diatlas.models.response.prediction"),
)


class Warmer:
    """Works a step at a time, after someone has logged in, and only while no request is being answered."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._lock = settings, Condition()
        self._visited, self._stopping = Event(), False
        self._answering, self._ended = 0, 0.0
        self._importing = Lock()  # two threads that import one package can deadlock, so a request waits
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
                        atexit.register(self._stop, self._thread)
                with self._importing:  # it is counted by now, so no further import begins
                    pass

        @server.teardown_request
        def end(_: BaseException | None) -> None:
            if g.pop("counted", False):
                with self._lock:
                    self._answering, self._ended = self._answering - 1, time.monotonic()
                self._visited.set()

    def _stop(self, thread: Thread) -> None:
        """Lets the present step end, as a thread that is cut off in compiled code can abort the process."""
        self._stopping = True
        self._visited.set()
        thread.join(LONGEST_STEP_SECONDS)

    def _work(self) -> None:
        while not self._stopping and self._visited.wait():
            self._wait_until_idle()
            self._visited.clear()
            with suppress(Exception):  # the page that needs the same step will say what is wrong
                self.warm()

    def _wait_until_idle(self) -> None:
        with self._lock:
            while self._answering or time.monotonic() < self._ended + IDLE_SECONDS:
                self._lock.wait(IDLE_SECONDS / 2)  # no request wakes it, which would slow a busy worker

    def warm(self) -> None:
        """Takes the steps for the newest run, once. A fit that is under way needs the processor more."""
        home = Home(self._settings.home)
        run = next(iter(home.runs()), None)
        if self._stopping or not run or run.manifest.id in self._warmed:
            return
        if run.has_ended() and not any(job.active for job in jobs.statuses(home)):
            self._warmed.add(run.manifest.id)
            for _ in takewhile(lambda _: not self._stopping, self._steps(run)):
                self._wait_until_idle()

    def _steps(self, run: StoredRun) -> Iterator[object]:
        for name in SLOW_IMPORTS:
            with ExitStack() as held:
                with self._lock:
                    self._wait_until_idle()
                    held.enter_context(self._importing)
                import_module(name)
            yield name
        # A large run's parts are in its cache, or else would take minutes and much memory.
        if not RunCache.of(run).keeps:
            yield from derived_parts(View.of(run, self._settings.small_cell))
        # The readers build their tables of words at their first use.
        yield typed_records(run, Typed([(date(2020, 1, 1), "hba1c", 7.0, "%")]))
