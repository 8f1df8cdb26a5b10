"""Reports how far the clustering has come, with a preview of its cohort, losses, map and clusters."""

from itertools import count

import pandas as pd

from diatlas.models.analysis import Array, Progress, Update
from diatlas.models.parallel import LocalCallback
from diatlas.models.preview import CohortPreview, Preview
from diatlas.models.trajectories.cluster_tables import ClusterTables
from diatlas.models.trajectories.clustering import Explain, TrajectoryClustering, cluster_stratum
from diatlas.models.trajectories.encoding.training import CHECK_EVERY
from diatlas.models.trajectories.search import networks
from diatlas.models.trajectories.sketch import MapSketch
from diatlas.models.trajectories.stratum import Embedding, Stratum


def first_preview(attrition: pd.DataFrame, patients: pd.DataFrame, training_steps: int) -> Preview:
    """The preview before any training, from the attrition table and the eligible patients."""
    cohort = CohortPreview(
        rules=tuple(zip(attrition["rule"], attrition["removed"], strict=True)),
        eligible=len(patients),
        women=int((patients["sex"] == "female").sum()),
        men=int((patients["sex"] == "male").sum()),
        median_age=patients["age"].median() if patients["age"].notna().any() else None,
    )
    return Preview(cohort=cohort, training_steps=training_steps)


class FitProgress:
    """Reports progress from any thread by counting encoder checks and resamples as equal steps."""

    def __init__(self, progress: Progress, strata: list[Stratum], preview: Preview, *, whole: bool) -> None:
        settings = strata[0].settings
        self.whole = whole
        """Whether the map is sketched, and a second encoder trained."""
        encoders = 1 + whole + settings.search * len(networks(strata[0]))
        self.total = len(strata) * (encoders * settings.training_steps / CHECK_EVERY + 2 * settings.resamples)
        self.progress, self.done, self.preview = progress, count(1), preview
        self.stage = "Searching over networks"
        self.losses: list[dict[str, object]] = []
        self.sketch: MapSketch | None = None

    def tick(self, losses: dict[str, float] | None = None) -> None:
        if self.sketch:
            self.sketch.advance()
        preview = self.preview.model_copy(update={"map": self.sketch and self.sketch.map})
        self.progress(Update(self.stage, 0.15 + 0.7 * min(next(self.done) / self.total, 1), losses, preview))

    def cluster(
        self, stratum: Stratum, explain: Explain, tables: ClusterTables
    ) -> tuple[TrajectoryClustering, Embedding]:
        curves = []

        def report(point: dict[str, float]) -> None:
            self.losses.append({"stratum": stratum.name, **point})
            curves.append((point["step"], point["training"], point["validation"]))
            self.preview = self.preview.model_copy(update={"losses": tuple(curves)})
            self.tick(point)

        def announce(embedding: Embedding, labels: Array, clusters: pd.DataFrame) -> None:
            self.preview = self.preview.model_copy(
                update={"clusters": tables.first(embedding, labels, clusters)}
            )
            self.stage = "Testing the clusters"
            self.tick()

        self.stage = "Training the autoencoder and finding clusters"
        self.sketch = MapSketch(stratum) if self.whole else None
        return cluster_stratum(
            stratum,
            explain,
            report,
            LocalCallback(self.tick),
            second_encoder=self.whole,
            sketch=self.sketch,
            announce=announce,
        )
