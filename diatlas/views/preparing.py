"""Derives a run's parts ahead of its first reader, who would otherwise wait for each."""

from collections.abc import Iterator

from diatlas.models.trajectories.analysis import TRAJECTORIES
from diatlas.store.home import StoredRun
from diatlas.views.latest.records import (
    drugs_of,
    everyone_of,
    prescribed_classes,
    results_of,
    tested_variables,
)
from diatlas.views.outcomes.tables import hazard_ratios
from diatlas.views.patient.loading import directory_of, matcher_of, refills_of
from diatlas.views.trajectories.latent.space import PROJECTIONS
from diatlas.views.trajectories.pathways import pathways_of
from diatlas.views.trajectories.population import population_of
from diatlas.views.trajectories.standing.loading import has_later_records, standing_of
from diatlas.views.view import View


def prepare_pages(run: StoredRun, limit: int) -> None:
    """Derives what is not yet in the cache."""
    list(derived_parts(View.of(run, limit)))


def derived_parts(view: View) -> Iterator[object]:
    """Derives them a few at a time. A large run's go on its cache, and a small one's stay in memory."""
    for load in (
        tested_variables,
        prescribed_classes,
        results_of,
        drugs_of,
        everyone_of,
        directory_of,
        refills_of,
    ):
        yield load(view)
    if view.has(TRAJECTORIES):
        yield from _of_trajectories(view)


def _of_trajectories(view: View) -> Iterator[object]:
    population, matcher = population_of(view), matcher_of(view)
    yield population.follow_up, population.clinical, population.risks, pathways_of(view)
    for outcome in population.follow_up.tables:
        yield hazard_ratios(population.clusters(), population.follow_up, outcome)
    for projection in PROJECTIONS:
        yield population.axes(projection), population.space.fifths(projection)
    for measure in population.with_role("measurement", "condition", "drug"):
        yield population.series(measure, "duration")
    model = matcher.restored
    yield model.novelty, model.steps_until_measured, model.known, model.known_by_first
    k = population.result.design.k
    if has_later_records(view):
        yield standing_of(view)
    yield matcher.examples(k), matcher.shares(k), [matcher.bands(k, si) for si in (False, True)]
