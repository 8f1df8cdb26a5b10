"""Places patients who died or left early, without letting the length of follow-up choose their cluster.

A series that ends before anything happens looks stable, so the likeliest cluster would fill with those who
died young. Instead the patients followed for longer are cut to the same length. A classifier is fitted to
their known clusters, with thresholds at which each cluster keeps its share. Beside a main body there is
no need: it says only that nothing stood out, which is true of them.
"""

from collections.abc import Callable

import numpy as np

from diatlas.models.analysis import Array, State
from diatlas.models.clustering.discriminant import Discriminant
from diatlas.models.clustering.space import Partitions, Space
from diatlas.models.estimator import nest
from diatlas.models.trajectories.series import TimeSeries, truncated
from diatlas.records.threads import in_threads

FORMING_SHARE = 0.6
MOST_REFERENCES = 3_000


def forming_rows(lengths: Array, method: str) -> Array:
    """The rows that form the clusters: those followed as long as most are or, as published, everyone."""
    least = 0 if method == "published" else np.quantile(lengths, 1 - FORMING_SHARE, method="lower")
    return np.flatnonzero(lengths >= least)


def _prior_matching_offsets(scores: Array, labels: Array) -> Array:
    """What to add to each cluster's score so that it wins as many patients as it has."""
    k = scores.shape[1]
    offsets, others_share = np.zeros(k), 1 - np.bincount(labels, minlength=k) / len(labels)
    own, places = scores.T.astype(float, order="C"), others_share * (len(labels) - 1)
    shifted, ranks = own.copy(), np.arange(len(labels))
    for _ in range(8):
        for cluster in range(k):
            shifted[cluster] = -np.inf
            lead = np.sort(own[cluster] - shifted.max(axis=0))
            offsets[cluster] = -np.interp(places[cluster], ranks, lead)
            shifted[cluster] = own[cluster] + offsets[cluster]
    return offsets


def place_short_series(
    series: TimeSeries,
    space: Space,
    forming: Array,
    partitions: Partitions,
    embed: Callable[[TimeSeries], Space],
    *,
    keep_shares: bool,
) -> tuple[Partitions, dict[int, Array], State]:
    """Labels everyone, and returns the labels and confidence by k, with the discriminants' state.

    `partitions` labels `forming`, or gives a mixture's probabilities as `[cluster, point]`.
    """
    labels = {k: np.empty(len(series), np.int8) for k in partitions}
    confidence = {k: np.empty(len(series), np.float32) for k in partitions}
    states = {}
    for k, found in partitions.items():
        model = Discriminant(k).fit(space[forming], found)
        probabilities = model.predict_proba(space[forming])
        # A mixture's patients are placed by the very rule that is stored for new ones.
        own = found if found.ndim == 1 else probabilities.argmax(axis=1)
        if len(np.unique(own)) < k and found.ndim > 1:  # among a few, the rule can leave a slice empty
            own = found.argmax(axis=0)
        labels[k][forming] = own
        confidence[k][forming] = probabilities[np.arange(len(own)), own]
        states[f"k{k}"] = model.state()
    references = slice(None, None, len(forming) // MOST_REFERENCES + 1)

    def place(length: int) -> dict[str, State]:
        rows, rules = np.flatnonzero(series.lengths == length), {}
        cut = embed(truncated(series[forming[references]], length))
        for k in partitions:
            own = labels[k][forming[references]]
            model = Discriminant(k).fit_tempered(cut, own)
            offsets = (
                _prior_matching_offsets(model.decision_function(cut), own) if keep_shares else np.zeros(k)
            )
            labels[k][rows] = (model.decision_function(space[rows]) + offsets).argmax(axis=1)
            confidence[k][rows] = model.predict_proba(space[rows])[np.arange(len(rows)), labels[k][rows]]
            rules[f"k{k}.length{length}"] = {**model.state(), "fair_offsets_": offsets}
        return rules

    for rules in in_threads(place, np.unique(np.delete(series.lengths, forming))):
        states |= rules
    return labels, confidence, nest(states)
