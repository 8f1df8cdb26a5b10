"""The run's own patients' probabilities of every cluster. A result keeps only that of their own."""

import numpy as np
from threadpoolctl import threadpool_limits

from diatlas.models.analysis import Array
from diatlas.models.trajectories.placing.restored import RestoredModel


def membership_probabilities(restored: RestoredModel, k: int, rows: Array) -> Array:
    """`[patient, cluster]` for these rows of the result's patients, by the rules that placed them."""
    found, series = np.full((len(rows), k), np.nan), restored.series[rows]
    for model, batch in restored.batches(series):
        with threadpool_limits(1):  # the matrices are small, and more threads only spin
            space = model.space(series[batch])
        for length in np.unique(series.lengths[batch]):
            rule, alike = model.stored_discriminant(length, k), series.lengths[batch] == length
            assert rule is not None  # the fit made one for each length that it met
            found[batch[alike]] = rule.predict_proba(space[alike])
    return found
