"""The trajectory clusters' variations, and their refit."""

from dataclasses import replace
from functools import partial

from threadpoolctl import threadpool_limits

from diatlas.models.refits import Clustered, Refits, Variation, another_seed, each_sex
from diatlas.models.trajectories.clustering import cluster_stratum
from diatlas.models.trajectories.cohort import select_cohort
from diatlas.models.trajectories.fit import fit_trajectories, make_strata
from diatlas.models.trajectories.k_selection import judged_clusters
from diatlas.models.trajectories.panel import build_panel
from diatlas.models.trajectories.pooling import pool_strata
from diatlas.models.trajectories.recording import Recording
from diatlas.models.trajectories.result import TrajectoryResult
from diatlas.models.trajectories.settings import TrajectorySettings
from diatlas.records.tables import Records

SHORTER = 0.7
FEWEST_STEPS = 4
"""A shorter window would hardly hold the three measures that a patient needs, so it is made longer."""


def trajectory_refits(result: TrajectoryResult, records: Records, settings: TrajectorySettings) -> Refits:
    design, fitted = result.design, _clustered(result)
    steps = round(SHORTER * design.steps)
    steps = steps if steps >= FEWEST_STEPS else round(design.steps / SHORTER)
    months = steps * design.step_months
    flags = (result.features["role"] != "measurement").any()
    variations = [
        another_seed(settings.seed),
        Variation("window", f"Window of {months} months", {"steps": steps}),
        *(
            replace(each, changes={"network": own} if settings.by_sex and own else {})
            for each, own in zip(each_sex(records, fitted), (settings.women, settings.men), strict=True)
        ),
        Variation(
            "measurements",
            "Measurements only",
            {"conditions": (), "drugs": ()},
            obstacle="" if flags else "Measurements alone already form the clusters.",
        ),
    ]
    pinned = settings.model_copy(update={"time_zero": design.time_zero, "start": design.start})
    return Refits(fitted, pinned, variations, partial(recluster, slices=design.k))


def recluster(records: Records, settings: TrajectorySettings, slices: int = 2) -> Clustered:
    """Clusters with no second encoder, resamples, map or outcomes. A continuum is cut into `slices`."""
    if settings.search:  # which is most of the work
        plain = settings.model_copy(update={"dtw_sample": None})
        return _clustered(fit_trajectories(records, plain, lambda _: None))
    cohort = select_cohort(records, settings)
    with threadpool_limits(1):
        panel = build_panel(records, cohort, settings)
        strata = make_strata(panel, settings)
        recording = Recording(records, cohort.rows, panel, settings.steps * settings.step_months)
        cluster = partial(cluster_stratum, resample=False, second_encoder=False)
        parts = [cluster(each, recording.artefacts, lambda _: None, lambda: None)[0] for each in strata]
        clustering, _ = pool_strata(strata, parts)
    found = clustering.standing_out if clustering.standing_out > 1 else slices
    k = settings.k or min(found, max(clustering.labels))
    return Clustered.of(panel.patients["patient_id"], clustering.labels[k], judged_clusters(clustering)[k])


def _clustered(result: TrajectoryResult) -> Clustered:
    labels, clusters = (each[each["k"] == result.design.k] for each in (result.labels, result.clusters))
    return Clustered.of(labels["patient_id"], labels["cluster"], clusters)
