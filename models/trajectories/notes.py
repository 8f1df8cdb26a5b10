"""Tells the reader what the fit decided, left out or sampled."""

from collections.abc import Iterator

from diatlas.models.clustering.algorithms import MATRIX_POINTS
from diatlas.models.neighbour_map import MOST_ANCHORS
from diatlas.models.outcomes.prediction import MOST_RANKED
from diatlas.models.trajectories.clustering import MOST_REPLICATED
from diatlas.models.trajectories.cohort import TrajectoryCohort
from diatlas.models.trajectories.encoding.course_encoder import MOST_TRAINING_PATIENTS
from diatlas.models.trajectories.evidence.random_slopes import MOST_SEARCHED as MOST_FOR_VARIANCES
from diatlas.models.trajectories.panel import LEAST_COVERAGE, MOST_IMPUTER_PATIENTS, TrajectoryPanel
from diatlas.models.trajectories.stratum import MOST_SEARCHED, Stratum
from diatlas.records.vocabulary.terms import Vocabulary


def design_notes(
    cohort: TrajectoryCohort, panel: TrajectoryPanel, strata: list[Stratum], vocabulary: Vocabulary
) -> Iterator[str]:
    yield cohort.note
    if unused := [
        vocabulary.label(name) for name in cohort.features.variables if name not in panel.features.variables
    ]:
        why = f"being constant or measured in under {LEAST_COVERAGE:.0%} of patients"
        yield f"Not used to form the clusters, {why}: {', '.join(unused)}."
    if len(strata) > 1:
        yield "Women and men were clustered apart and their clusters paired; the map shows women on the left."
    elif strata[0].settings.by_sex:
        yield "Everyone was clustered together, because there are too few women or men to fit apart."
    if any(len(stratum.forming) < len(stratum.rows) for stratum in strata):
        yield "Patients with short follow-up were placed in clusters formed by those followed for longer."
    dtw = strata[0].settings.dtw_sample or len(panel.patients)
    largest = max(len(stratum.rows) for stratum in strata)
    forming = max(len(stratum.forming) for stratum in strata)
    tree = any(stratum.settings.algorithm == "hierarchical" for stratum in strata)
    for size, most, sentence in [
        (forming, MOST_SEARCHED, "Everyone is clustered, and groups are sought and tested in"),
        (largest, MOST_REPLICATED, "The check against a second encoder uses"),
        (forming * tree, MATRIX_POINTS, "The hierarchical tree is built on"),
        (largest, MOST_ANCHORS, "The map shows everyone, and is laid out on"),
        (len(panel.patients), MOST_RANKED, "Predictions of later outcomes are compared on"),
        (len(panel.patients), MOST_IMPUTER_PATIENTS, "The imputation models are fitted to"),
        (len(panel.patients), MOST_FOR_VARIANCES, "Slopes use everyone, with variance components from"),
        (largest, MOST_TRAINING_PATIENTS, "The encoder is trained on"),
        (len(panel.patients), dtw, "DTW k-means is fitted, and compared with the clusters, on"),
    ]:
        if size > most:
            yield f"{sentence} a random sample of {most:,} patients."
