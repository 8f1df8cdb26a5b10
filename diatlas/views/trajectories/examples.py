"""Picks one patient from each trajectory cluster who shows what the cluster is named for."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from diatlas.models.analysis import Array
from diatlas.views.trajectories.population import Partition

if TYPE_CHECKING:
    from diatlas.models.trajectories.placing.restored import RestoredModel

CANDIDATES = 300
CONFIDENT = 0.9


def example_rows(restored: "RestoredModel", partition: Partition) -> dict[int, int]:
    """Returns an example's row among the run's patients, for each cluster that has any.

    The example shows each trait in the cluster's name at least as much as its average member does. Among
    those, it is the one measured most often who is placed with confidence.
    """
    from diatlas.models.trajectories.features import Features
    from diatlas.models.trajectories.naming import describe  # slow to import

    measured = np.isfinite(restored.series.values).sum(axis=(1, 2))
    fullest = np.argsort(-measured, kind="stable")
    clusters = np.unique(partition.labels).tolist()
    rows = np.concatenate([fullest[partition.labels[fullest] == each][:CANDIDATES] for each in clusters])
    series, features = (
        restored.series[rows],
        Features(restored.variables, restored.conditions, restored.drugs, ()),
    )
    found = describe(replace(series, values=restored.scaler.transform(series)), features, restored.discrete)
    described = dict(zip(found.keys, found.values.T, strict=True))

    examples = {}
    for cluster in clusters:
        own, name = partition.labels[rows] == cluster, partition.names[cluster].casefold()
        shown = np.zeros(own.sum())
        for trait in partition.traits:
            values = described.get((trait["feature"], trait["aspect"]))
            if trait["cluster"] == cluster and trait["phrase"].casefold() in name and values is not None:
                shown += _shows(
                    values[own], trait["difference"], stable=trait["phrase"].startswith("stable ")
                )
        confident = partition.confidence[rows[own]] > CONFIDENT
        examples[cluster] = int(rows[own][np.argmax(2 * shown + confident)])
    return examples


def _shows(values: Array, difference: float, *, stable: bool) -> Array:
    """Whether each member of a cluster has a trait at least as strongly as their mean."""
    strength = -np.abs(values) if stable else np.sign(difference) * values
    return np.asarray(strength >= np.nansum(strength) / max(np.isfinite(strength).sum(), 1))
