"""Clusters a stratum, and tests that against resamples, a second encoder and patients with no groups."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from diatlas.models.analysis import Array, State
from diatlas.models.clustering.algorithms import ALGORITHMS
from diatlas.models.clustering.likelihood import MixtureLikelihood
from diatlas.models.clustering.path import cluster_path, groups_held
from diatlas.models.clustering.space import Partitions, one_hot
from diatlas.models.clustering.standouts import Standouts, find_standouts, greatest_evidence
from diatlas.models.clustering.validation import bootstrap_jaccard, bootstrap_rows
from diatlas.models.clustering.verdicts import separation_needed
from diatlas.models.estimator import nest
from diatlas.models.parallel import in_parallel, start_tasks
from diatlas.models.trajectories.encoding.course_encoder import FEW_PATIENTS
from diatlas.models.trajectories.encoding.encoders import Encoder
from diatlas.models.trajectories.encoding.training import Report
from diatlas.models.trajectories.null import simulate_null
from diatlas.models.trajectories.series import TimeSeries
from diatlas.models.trajectories.sketch import MapSketch
from diatlas.models.trajectories.stratum import Embedding, Stratum

MOST_REPLICATED = 30_000
MOST_IN_NULL, NULL_POOL = 3_000, 2  # the pool is so many times a null cohort
LEAST_EVIDENCE = 1.0

Explain = Callable[[Stratum, Embedding], dict[int, str]]
"""Gives the cause, in words, of each of the groups found that a way of recording explains."""


@dataclass(frozen=True)
class TrajectoryClustering:
    """The labels and their validation for every k. Arrays' last axis follows the dictionaries' order."""

    labels: Partitions
    confidence: dict[int, Array]
    clusters: dict[int, pd.DataFrame]
    """Each one's mean `jaccard`, `separation`, `main_body`, `artefact` (a cause) and `phenotype`."""
    standing_out: int
    """The number of clusters that the search for groups ended with."""
    gain: Array
    """In log likelihood a patient, over one cluster."""
    null: Array
    """The greatest separation in each simulated cohort with no groups."""
    agreement: Array
    latent: Array
    state: State


def _null_patients(stratum: Stratum) -> TimeSeries:
    size = max(NULL_POOL * min(len(stratum.searched), MOST_IN_NULL), 1_000)
    return simulate_null(stratum.series[stratum.searched], stratum.discrete, size, stratum.settings.seed)


def _null(stratum: Stratum, encoder: Encoder, series: TimeSeries, tick: Callable[[], None]) -> Array:
    """The greatest evidence in cohorts with no groups, drawn from one pool of simulated patients."""
    size, rng = min(len(stratum.searched), MOST_IN_NULL), np.random.default_rng(stratum.settings.seed)
    pool, layout = stratum.space_of(encoder, series, rng), encoder.layout

    def evidence(rows: Array) -> float:
        tick()
        return greatest_evidence(pool[rows], layout)

    cohorts = [rng.choice(len(pool), size, replace=False) for _ in range(stratum.settings.resamples)]
    return np.array(list(in_parallel(evidence, cohorts)))


def _standing(found: Standouts, artefacts: dict[int, str], labels: Array, k: int) -> pd.DataFrame:
    """What the groups that each cluster consists of say of it."""
    main, rows = found.main_body(artefacts), []
    for held in map(np.flatnonzero, groups_held(found, labels, k)):
        real = [group for group in held if group not in artefacts]
        cause = artefacts[held[0]] if len(held) and not real else ""
        phenotype = any(group < found.phenotypes for group in real)
        rows.append((min(found.evidence[real], default=0.0), main in real, cause, phenotype))
    return pd.DataFrame(rows, columns=["separation", "main_body", "artefact", "phenotype"])


def _labels(partitions: Partitions) -> Partitions:
    return {k: found if found.ndim == 1 else found.argmax(axis=0) for k, found in partitions.items()}


def cluster_stratum(
    stratum: Stratum,
    explain: Explain,
    report: Report,
    tick: Callable[[], None],
    *,
    resample: bool = True,
    second_encoder: bool = True,
    sketch: MapSketch | None = None,
    announce: Callable[[Embedding, Array, pd.DataFrame], None] = lambda *_: None,
) -> tuple[TrajectoryClustering, Embedding]:
    """Encodes and clusters a stratum, and validates the clusters.

    `report` receives the losses of the encoder that is kept. `tick` marks each resample, and each check of
    the other encoder. Without `resample` or `second_encoder`, that one's figures are NaN. `sketch` follows
    the encoder that is kept. `announce` receives the clusters that will be shown, if that is known before
    they are resampled.
    """
    settings, searched, max_k = stratum.settings, stratum.searched, stratum.max_k
    replicate = stratum.among(np.arange(min(len(stratum.rows), MOST_REPLICATED))).using(
        seed=settings.seed + 1
    )

    def independent() -> Partitions:
        return _labels(replicate.partition(replicate.embed(replicate.fit_encoder(lambda point: tick()))))

    # The second encoder would hold up the first clusters, unless they leave a core idle.
    second = start_tasks(independent) if second_encoder and len(searched) <= FEW_PATIENTS else None
    beside = start_tasks(lambda: _null_patients(stratum))
    encoder = stratum.fit_encoder(report, sketch.follow if sketch else None)
    (simulated,) = beside
    null = _null(stratum, encoder, simulated, tick)
    needed = separation_needed(null, LEAST_EVIDENCE)
    embedding = stratum.embed(encoder, needed)
    if sketch:
        sketch.finish(embedding.latent)
    drawn, latent, layout = embedding.drawn, embedding.latent[searched], encoder.layout
    labels, confidence, discriminants = stratum.label(embedding)
    own = {k: labels[k][searched] for k in labels}

    def recluster(rows: Array) -> Partitions:
        tick()
        if settings.algorithm != "mixture":
            return ALGORITHMS[settings.algorithm](latent[rows], max_k, settings.seed)
        found = find_standouts(drawn[rows], layout, needed, max_k, settings.seed, embedding.found.view)
        return _labels(cluster_path(drawn[rows], layout, found, max_k, settings.seed))

    jaccard, agreement = {k: np.full((k, 1), np.nan) for k in own}, np.full(len(own), np.nan)
    artefacts, likelihood = explain(stratum, embedding), MixtureLikelihood(drawn)
    standing = {k: _standing(embedding.found, artefacts, own[k], k) for k in own}
    if (shown := settings.k or len(embedding.found.members)) > 1 and not settings.search:
        announce(embedding, labels[shown], standing[shown])
    if second_encoder:
        second = second or start_tasks(independent)
    if resample:
        resamples = bootstrap_rows(len(searched), settings.resamples, settings.seed)
        jaccard = bootstrap_jaccard(own, recluster, resamples)
    for again in second or ():
        agreement = np.array([adjusted_rand_score(labels[k][replicate.forming], again[k]) for k in own])
    return TrajectoryClustering(
        labels,
        confidence,
        clusters={k: standing[k].assign(jaccard=jaccard[k].mean(axis=1)) for k in own},
        standing_out=len(embedding.found.members),
        gain=np.array([likelihood.run_em(one_hot(own[k][None], k), 1)[1][0] for k in own]),
        null=null,
        agreement=agreement,
        latent=embedding.latent,
        state=nest({"encoder": encoder.state(), "clusters": discriminants}) | {"rows": stratum.rows},
    ), embedding
