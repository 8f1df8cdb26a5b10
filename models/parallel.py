"""Runs independent fits in parallel through joblib: on this machine's cores, or on a Dask cluster.

A task takes its own seed and shares nothing that it changes, so its result does not depend on where it ran.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from operator import call
from typing import Any, TypeVar
from uuid import uuid4

from diatlas.records.errors import InputError

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

SECONDS_TO_CONNECT = 10
SECONDS_WITHOUT_WORKERS = 60


class ClusterLostError(InputError):
    """The Dask cluster went away. The records are not at fault, so the fit can be resumed."""


_cluster: ContextVar["_Cluster | None"] = ContextVar("cluster", default=None)


def in_parallel(task: Callable[[ItemT], ResultT], items: Iterable[ItemT]) -> Iterator[ResultT]:
    """Maps `task` over `items` in parallel, starting at once. The task may be a closure."""
    from joblib import Parallel, delayed, parallel_config

    # A fit that fails or is cancelled leaves tasks behind on purpose.
    warnings.filterwarnings("ignore", r"\d+ tasks ", UserWarning, "joblib")
    cluster = _cluster.get()
    with parallel_config(backend="threading"):
        workers = Parallel(n_jobs=cluster.tasks_at_once if cluster else -1, return_as="generator")
    perform = delayed(cluster.perform if cluster else call)
    return map(_result_or_raise, workers(perform(_GuardedTask(task, item)) for item in items))


def start_tasks(*tasks: Callable[[], Any]) -> Iterator[Any]:
    """Starts different tasks in parallel, and yields their results in order."""
    return in_parallel(call, tasks)


@contextmanager
def ready_for_threads(*more: str) -> Iterator[None]:
    """Loads the numerical libraries, and any `more`, and gives each one thread within the context.

    They can fail to import if two threads begin at once. Our matrices are small, so theirs would only spin.
    """
    from threadpoolctl import threadpool_limits

    for library in ("numba", "scipy.linalg", "scipy.sparse", "scipy.special", *more):
        import_module(library)
    with threadpool_limits(1):
        yield


@dataclass(repr=False)
class _GuardedTask:
    """A task that returns its error and hides its arguments. Dask would log both, with patient data."""

    task: Callable[[Any], Any]
    item: Any

    def __call__(self) -> Any:
        from joblib import parallel_config

        try:
            with parallel_config(backend="sequential"):  # or scikit-learn would scatter each tree of a forest
                return self.task(self.item)
        except Exception as error:
            return error


def _result_or_raise(result: ResultT | Exception) -> ResultT:
    if isinstance(result, Exception):
        raise result
    return result


@dataclass(frozen=True)
class LocalCallback:
    """A progress callback for use inside a task. On another machine it does nothing."""

    callback: Callable[[], None] | None = None

    def __call__(self, *_: object) -> None:
        if self.callback:
            self.callback()

    def __reduce__(self) -> tuple[type["LocalCallback"], tuple[()]]:
        return LocalCallback, ()


@dataclass(frozen=True)
class _Cluster:
    """Runs tasks on Dask, a thread waiting for each. joblib's own backend hangs if the workers go."""

    client: Any
    tasks_at_once: int

    def perform(self, task: _GuardedTask) -> Any:
        try:
            future = self.client.submit(task, key=f"diatlas-{uuid4().hex}")
            while True:
                with suppress(TimeoutError):
                    return future.result(timeout=SECONDS_WITHOUT_WORKERS / 2)
                self.client.wait_for_workers(1, timeout=SECONDS_WITHOUT_WORKERS / 2)
        except Exception as error:  # not the task's own, which comes back as its result
            raise ClusterLostError(
                f"The Dask cluster lost its scheduler or its workers ({type(error).__name__}). "
                "Resume the fit once it is back, or repeat the command without a scheduler."
            ) from None


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """Makes `in_parallel` use the Dask scheduler at this address, if any, within the context."""
    if not checked_address(scheduler):
        yield
        return
    with _connect(scheduler) as client:
        # Twice its threads, so that a worker has its next task at hand.
        before = _cluster.set(_Cluster(client, max(2, 2 * sum(client.nthreads().values()))))
        try:
            yield
        finally:
            _cluster.reset(before)


def checked_address(scheduler: str | None) -> str | None:
    """Refuses a scheduler's address that could hold a secret, since it is stored and quoted in messages."""
    if scheduler and set(scheduler) & set("@?#"):
        raise InputError(
            "A Dask scheduler's address holds no password or token, as in tls://cluster:8786. "
            "Name the certificates in Dask's own settings."
        )
    return scheduler


def _connect(scheduler: str | None) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A scheduler needs the dask extra. Install it with: pip install '.[dask]'") from None
    try:
        client = Client(scheduler, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"The Dask scheduler at {scheduler} cannot be reached: {error}") from None
    try:
        client.wait_for_workers(1, timeout=SECONDS_TO_CONNECT)
        if set(client.run(version, "diatlas").values()) == {version("diatlas")}:
            return client
    except (TimeoutError, ImportError):
        pass
    client.close()
    raise InputError(
        f"The Dask cluster at {scheduler} needs workers, each with Diatlas {version('diatlas')}."
    )
