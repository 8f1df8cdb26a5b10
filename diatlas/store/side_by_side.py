"""Runs a fit's analyses side by side, since each alone leaves cores idle. Their results are the same."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextvars import copy_context

from joblib import cpu_count

from diatlas.models.parallel import ready_for_threads
from diatlas.store.progress import Tracker


def run_fits(
    fits: Sequence[Callable[[], None]], tracker: Tracker, *, spare_memory: bool, first_awaited: bool
) -> None:
    """Calls each fit, starting them in order. An error in one stops the others."""
    # With few cores the first has them all, if people wait for its page.
    alone = len(fits) if spare_memory or cpu_count() == 1 else int(first_awaited and cpu_count() < 4)
    with ready_for_threads("sklearn"), ThreadPoolExecutor(max(cpu_count() // 2, 2)) as pool:
        for fit in fits[:alone]:
            fit()
        try:
            for future in as_completed([pool.submit(copy_context().run, fit) for fit in fits[alone:]]):
                future.result()
        except BaseException:
            tracker.abandoned = True
            raise
