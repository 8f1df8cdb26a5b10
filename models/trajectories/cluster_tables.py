"""Describes and names a fit's clusters: those that will be shown first, and then those of every k."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.clustering.space import Partitions
from diatlas.models.trajectories.encoding.course_encoder import CourseEncoder
from diatlas.models.trajectories.k_selection import main_body
from diatlas.models.trajectories.naming import Descriptors, describe, find_traits, name_clusters
from diatlas.models.trajectories.panel import TrajectoryPanel
from diatlas.models.trajectories.recording import Recording
from diatlas.models.trajectories.stratum import Embedding, Stratum


class ClusterTables:
    def __init__(self, panel: TrajectoryPanel, strata: list[Stratum], recording: Recording) -> None:
        self._panel, self._strata, self._recording = panel, strata, recording
        self._descriptors: Descriptors | None = None

    def first(
        self, embedding: Embedding, labels: Array, clusters: pd.DataFrame
    ) -> tuple[tuple[str, int], ...]:
        """The clusters' names and sizes, largest first. There are none while strata are unpaired."""
        if len(self._strata) > 1:
            return ()
        sizes, everyone = np.bincount(labels, minlength=len(clusters)), np.empty_like(labels)
        order = np.argsort(-sizes, kind="stable")
        everyone[self._strata[0].rows] = order.argsort()[labels]
        names, _ = self._named([embedding], everyone, clusters.iloc[order])
        return tuple(zip(names, sizes[order].tolist(), strict=True))

    def every_k(
        self, embeddings: Sequence[Embedding], partitions: Partitions, judged: dict[int, pd.DataFrame]
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """`TrajectoryResult.clusters` and `traits`."""
        clusters, traits = [], []
        for k, labels in partitions.items():
            names, own = self._named(embeddings, labels, judged[k])
            columns = {
                "k": k,
                "cluster": range(k),
                "name": names,
                "patients": np.bincount(labels, minlength=k),
            }
            notes = np.where(judged[k]["main_body"], "", self._recording.notes(labels, k))
            clusters.append(pd.DataFrame(columns).join(judged[k]).assign(note=notes))
            traits.append(own)
        return pd.concat(clusters, ignore_index=True), pd.concat(traits, ignore_index=True)

    def _named(
        self, embeddings: Sequence[Embedding], labels: Array, clusters: pd.DataFrame
    ) -> tuple[Sequence[str], pd.DataFrame]:
        self._descriptors = self._descriptors or self._describe(embeddings)
        k, given = len(clusters), self._strata[0].settings.names
        traits = find_traits(self._descriptors, labels, k, self._recording.records.vocabulary)
        return given if len(given) == k else name_clusters(traits, k, main_body(clusters)), traits

    def _describe(self, embeddings: Sequence[Embedding]) -> Descriptors:
        panel = self._panel
        passing = np.full((len(panel.order), len(panel.discrete)), np.nan, np.float32)
        for stratum, embedding in zip(self._strata, embeddings, strict=True):
            if isinstance(embedding.encoder, CourseEncoder):
                passing[stratum.rows] = embedding.encoder.passing(embedding.space)
        return describe(panel.scaled, panel.features, panel.discrete, passing)
