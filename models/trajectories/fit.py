"""Fits the trajectories analysis, from records to clusters and their evidence."""

from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from diatlas.models.analysis import Array, Progress, State, Update
from diatlas.models.estimator import nest
from diatlas.models.neighbour_map import NeighbourMap
from diatlas.models.outcomes.histories import check_settings
from diatlas.models.outcomes.settings import USUAL_OUTCOMES, OutcomeSettings
from diatlas.models.parallel import LocalCallback
from diatlas.models.trajectories.assess import assess
from diatlas.models.trajectories.cluster_tables import ClusterTables
from diatlas.models.trajectories.clustering import TrajectoryClustering
from diatlas.models.trajectories.cohort import TrajectoryCohort, patients_needed, select_cohort
from diatlas.models.trajectories.evidence.profiles import among
from diatlas.models.trajectories.evidence.silhouettes import clinical_silhouette
from diatlas.models.trajectories.evidence.tables import ClinicalEvidence
from diatlas.models.trajectories.k_selection import best_k, candidate_table, judged_clusters
from diatlas.models.trajectories.notes import design_notes
from diatlas.models.trajectories.panel import TrajectoryPanel, build_panel
from diatlas.models.trajectories.pooling import pool_strata
from diatlas.models.trajectories.progress import FitProgress, first_preview
from diatlas.models.trajectories.recording import Recording
from diatlas.models.trajectories.result import TrajectoryDesign, TrajectoryResult
from diatlas.models.trajectories.search import NOT_SEARCHED, search
from diatlas.models.trajectories.settings import TrajectorySettings
from diatlas.models.trajectories.stratum import Embedding, Stratum
from diatlas.records.tables import Records

PATIENTS_A_CLUSTER = 15


def make_strata(panel: TrajectoryPanel, settings: TrajectorySettings) -> list[Stratum]:
    order, female = panel.order, panel.scaled.female[panel.order]
    groups = {"women": order[female == 1], "men": order[female == 0]}
    if not settings.by_sex or min(map(len, groups.values())) < patients_needed(settings):
        groups = {"all": order}
    max_k = max(min(settings.max_k, min(map(len, groups.values())) // PATIENTS_A_CLUSTER), settings.k or 2)
    own = {"women": settings.women, "men": settings.men}
    parts = panel.scaled, panel.completed, panel.imputer, panel.discrete, len(panel.features.conditions)
    everyone = Stratum("all", np.arange(len(order)), *parts, settings, max_k)
    return [
        replace(everyone.among(rows), name=name).using(network=own.get(name) or settings.network)
        for name, rows in groups.items()
    ]


def _draw_map(strata: list[Stratum], embeddings: Sequence[Embedding], seed: int) -> tuple[Array, State]:
    """Lays out the map, and returns its state. Strata lie side by side, as they share no coordinates."""
    places, states, left = np.empty((sum(len(stratum.rows) for stratum in strata), 2), np.float32), {}, 0.0
    for stratum, embedding in zip(strata, embeddings, strict=True):
        layout = NeighbourMap(seed=seed).fit(embedding.latent)
        layout.places_[:, 0] += left - layout.places_[:, 0].min()
        left = layout.places_[:, 0].max() + 0.15 * np.ptp(layout.places_[:, 0])
        places[stratum.rows] = layout.transform(embedding.latent)
        states[f"{stratum.name}.map"] = layout.state()
    return places, nest(states)


def _label_table(patients: pd.DataFrame, clustering: TrajectoryClustering) -> pd.DataFrame:
    ks, rows = list(clustering.labels), np.arange(len(patients))
    return pd.DataFrame(
        {
            "k": np.repeat(ks, len(rows)).astype(np.int8),
            "patient_id": pd.Categorical.from_codes(np.tile(rows, len(ks)), pd.Index(patients["patient_id"])),
            "cluster": np.concatenate(list(clustering.labels.values())).astype(np.int8),
            "confidence": np.concatenate(list(clustering.confidence.values())),
        }
    )


def _fit(
    records: Records,
    cohort: TrajectoryCohort,
    settings: TrajectorySettings,
    progress: Progress,
    outcomes: OutcomeSettings,
    executor: Executor,
    whole: bool,
) -> TrajectoryResult:
    progress(Update("Imputing missing values", 0.03))
    panel = build_panel(records, cohort, settings)
    patients, features, table = panel.patients, panel.feature_table(), panel.table()
    preview = first_preview(cohort.attrition, patients, settings.training_steps)
    progress(Update("Preparing the autoencoder", 0.08, preview=preview))

    def silhouette(rows: Array, labellings: Array) -> Array:
        people, steps = among(patients, table, rows)
        return clinical_silhouette(people, features, steps, labellings, settings.seed)

    strata, searched, scores = make_strata(panel, settings), NOT_SEARCHED, None
    tracker = FitProgress(progress, strata, preview, whole=whole)
    if settings.search:
        strata, scores, searched = search(strata, silhouette, LocalCallback(tracker.tick))
    recording = Recording(records, cohort.rows, panel, settings.steps * settings.step_months)
    describer = ClusterTables(panel, strata, recording)
    parts, embeddings = zip(
        *(tracker.cluster(stratum, recording.artefacts, describer) for stratum in strata), strict=True
    )
    clustering, pairing = pool_strata(strata, list(parts))

    progress(Update("Weighing the evidence", 0.85))
    layout = executor.submit(_draw_map, strata, embeddings, settings.seed) if whole else None
    imputation = executor.submit(panel.imputation_error, settings.seed) if whole else None
    judged = judged_clusters(clustering)
    described = executor.submit(describer.every_k, embeddings, clustering.labels, judged)
    candidates, rule = candidate_table(clustering, judged, panel.order)
    if scores is not None:
        candidates, rule = candidates.assign(score=candidates["k"].map(scores), considered=True), "search"
    design = TrajectoryDesign(
        k=settings.k or best_k(candidates),
        suggested_k=best_k(candidates),
        k_rule=rule,
        k_fixed=settings.k is not None,
        algorithm=" and ".join(dict.fromkeys(stratum.settings.algorithm for stratum in strata)),
        time_zero=cohort.time_zero,
        start=cohort.start,
        steps=settings.steps,
        step_months=settings.step_months,
        notes=tuple(design_notes(cohort, panel, strata, records.vocabulary)),
    )
    latent = pd.DataFrame(clustering.latent).rename(columns=lambda column: f"z{column + 1}")
    latent.insert(0, "patient_id", patients["patient_id"])
    labels = _label_table(patients, clustering)
    tables = patients, features, table, latent, labels
    evidence = ClinicalEvidence.blank()
    if whole:
        evidence = assess(records, design, *tables, settings.seed, panel.order, outcomes, settings.dtw_sample)
    places, maps = layout.result() if layout else (np.zeros((len(patients), 2), np.float32), {})
    clusters, traits = described.result()
    return TrajectoryResult(
        design=design,
        cohort=cohort.table,
        attrition=cohort.attrition,
        patients=patients.assign(x=places[:, 0], y=places[:, 1]),
        features=features,
        panel=table,
        latent=latent,
        labels=labels,
        clusters=clusters,
        traits=traits,
        candidates=candidates,
        imputation=imputation.result() if imputation else pd.DataFrame(),
        losses=pd.DataFrame(tracker.losses),
        search=searched,
        pairing=pairing,
        evidence=evidence,
        model=nest({"scaler": panel.scaler.state(), "imputer": panel.imputer.state()})
        | clustering.state
        | maps,
    )


def fit_trajectories(
    records: Records,
    settings: TrajectorySettings,
    progress: Progress,
    outcomes: OutcomeSettings = USUAL_OUTCOMES,
    *,
    whole: bool = True,
) -> TrajectoryResult:
    progress(Update("Selecting patients", 0))
    cohort = select_cohort(records, settings)
    outcomes = outcomes.with_conditions(settings.conditions)
    check_settings(records, outcomes)
    # The matrices are small, so whole tasks run side by side; and sums do not depend on the cores.
    with threadpool_limits(1), ThreadPoolExecutor(2) as executor:
        return _fit(records, cohort, settings, progress, outcomes, executor, whole)


def fit_clusters(
    records: Records, settings: TrajectorySettings, progress: Progress, outcomes: OutcomeSettings
) -> TrajectoryResult:
    """Fits with no second encoder, map, imputation error or clinical evidence."""
    return fit_trajectories(records, settings, progress, outcomes, whole=False)
