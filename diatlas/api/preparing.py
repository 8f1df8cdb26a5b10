"""Prepares a large run's pages, on request or as the last step of its fit."""

from diatlas.api.arguments import settings_with
from diatlas.faults import log_fault
from diatlas.store.home import StoredRun
from diatlas.store.progress import Tracker
from diatlas.store.run_cache import RunCache


def prepare_run(run: StoredRun) -> bool:
    """Fills the run's cache in place of other versions', and says whether all of it could be stored."""
    from diatlas.views.preparing import prepare_pages  # slow to import, and a small fit has no use for it

    run_cache = RunCache.of(run)
    run_cache.remove_other_versions()
    prepare_pages(run, settings_with(run.path.parent).small_cell)
    return run_cache.all_stored()


def prepare_after_fit(run: StoredRun, tracker: Tracker) -> None:
    """The run is whole by now, so a fault is only logged. Its pages are then derived as they are opened."""
    if RunCache.of(run).keeps:
        tracker.set(part="", stage="Preparing the pages", fraction=1.0, seconds_left=None)
        try:
            prepare_run(run)
        except Exception as error:
            log_fault(error)
