"""A run's clustered patients, held as arrays, and the part of them that a reader has selected."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.history import rows_of
from diatlas.models.outcomes.follow_up import FollowUp
from diatlas.models.trajectories.analysis import TRAJECTORIES
from diatlas.models.trajectories.evidence.profiles import clinical_variables
from diatlas.models.trajectories.result import TrajectoryResult, memberships
from diatlas.models.trajectories.settings import TrajectorySettings
from diatlas.records.vocabulary.terms import Vocabulary
from diatlas.store.run_cache import NO_RUN_CACHE, RunCache
from diatlas.views.disclosure.small_groups import Summary, protect_attrition, without_groups
from diatlas.views.groups import Groups
from diatlas.views.latest.records import patients_of
from diatlas.views.measures import (
    PERCENT,
    Measure,
    Series,
    Slope,
    by_year_of_duration,
    panel_measures,
    patient_measure,
    patient_measures,
    slope_measure,
)
from diatlas.views.outcomes.following import FollowedPopulation
from diatlas.views.outcomes.risks import years_text
from diatlas.views.outlines import Outlined
from diatlas.views.trajectories.evidence.followed import stored_follow_up
from diatlas.views.trajectories.latent.axes import axis_correlations
from diatlas.views.trajectories.latent.space import LatentSpace
from diatlas.views.trajectories.method import DEFAULT, FORMAT_1, PUBLISHED
from diatlas.views.verdicts import Judgement, judgements
from diatlas.views.view import View, per_run, run_of
from diatlas.views.wording import in_sentence

if TYPE_CHECKING:
    from diatlas.models.trajectories.placing.restored import RestoredModel

Clock = Literal["study", "duration"]
_TENTHS = PERCENT.model_copy(update={"decimals": 1})
RISK = "risk."
"""Comes before an outcome's name, in that of the measure of its predicted risk."""


@dataclass(frozen=True)
class Partition:
    """The clusters for one k. `labels` and `confidence` have a value per patient."""

    names: list[str]
    labels: Array
    confidence: Array
    verdict: str
    reason: str
    traits: Sequence[dict[Any, Any]] = ()
    jaccard: Sequence[float] = ()
    verdicts: Mapping[int, Judgement] = field(default_factory=dict)

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.labels[self.labels >= 0])


class TrajectoryPopulation(FollowedPopulation):
    """The clustered patients, with their series, their map and their clusters at every k."""

    def __init__(
        self,
        result: TrajectoryResult,
        vocabulary: Vocabulary,
        patients: pd.DataFrame,
        limit: int,
        *,
        published: bool = False,
        run_cache: RunCache = NO_RUN_CACHE,
    ) -> None:
        self.result, self.vocabulary = result, vocabulary
        self.method = FORMAT_1 if "verdict" not in result.clusters else PUBLISHED if published else DEFAULT
        self.step_years = result.design.step_months / 12
        personal, died, self.duration_years = run_cache.under(limit).keep(_personal, result, limit)
        measures = [*personal, *run_cache.keep(_recorded, result, vocabulary), *died]
        super().__init__(
            patients, run_cache.keep(_rows, result, patients), measures, limit, run_cache=run_cache
        )
        self.space = LatentSpace(result, run_cache)
        self.facets.append(Outlined(self.space.places, self.space.stamp))
        by_k = run_cache.keep(memberships, result)
        self.partitions = {k: self._partition(k, *each) for k, each in by_k.items()}
        self.axes = cache(lambda projection: run_cache.under(projection, limit).keep(self._axes, projection))
        self._by_duration = cache(
            lambda measure: run_cache.under(measure.name, self.duration_years).keep(self._yearly, measure)
        )

    @cached_property
    def attrition(self) -> Summary:
        return protect_attrition(self.result.attrition, self.limit)

    @cached_property
    def follow_up(self) -> FollowUp:
        return self.run_cache.keep(stored_follow_up, self.result, self.vocabulary)

    @cached_property
    def clinical(self) -> Array:
        return self.run_cache.keep(self._clinical)

    def _clinical(self) -> Array:
        result = self.result
        return clinical_variables(result.patients, result.features, result.panel, self.vocabulary)

    def restored(self, settings: TrajectorySettings) -> "RestoredModel":
        from diatlas.models.trajectories.placing.restored import RestoredModel  # slow to import

        return RestoredModel(self.result, settings, self.vocabulary, self.run_cache.keep)

    @cached_property
    def risks(self) -> dict[str, Measure]:
        """Each patient's predicted risks. First comes the one that the latent vector adds most to."""
        return self.run_cache.keep(self._risks)

    def _risks(self) -> dict[str, Measure]:
        evidence = self.result.evidence
        if len(evidence.patient_risks.columns) < 2:
            return {}
        table = evidence.patient_risks.set_index("patient_id").reindex(self.result.patients["patient_id"])
        scores = evidence.concordance.pivot_table("concordance", "outcome", "model")
        gains = (scores["latent"] - scores["age_sex"])[table.columns].sort_values(ascending=False)
        found = {}
        for outcome in gains.index:
            by = years_text(self.follow_up.year_for(outcome))
            label = f"Predicted risk of {in_sentence(self.follow_up.labels[outcome])} by {by}"
            values = table[outcome].to_numpy(float)
            found[RISK + outcome] = Measure(
                RISK + outcome, label, "outcome", "mean", values, values, plain_unit=_TENTHS
            )
        return found

    @cached_property
    def slopes(self) -> dict[str, Measure]:
        return {**self.run_cache.keep(self._slopes)}

    def _slopes(self) -> dict[str, Slope]:
        """Each numeric measurement's slopes. Two points make a wild one, so a long window needs three."""
        fewest = 3 if self.result.design.steps > 3 else 2
        numeric = (
            each for each in self.measures.values() if each.variable and each.variable.kind == "numeric"
        )
        slopes = (slope_measure(measure, self.step_years, fewest) for measure in numeric)
        return {slope.name: slope for slope in slopes if not np.isnan(slope.overall).all()}

    def _axes(self, projection: str) -> Summary:
        """What the map's axes follow, in everyone."""
        measures = (self.measures | self.slopes).values()
        table = axis_correlations(self.space.places(projection), self.space.strata, measures, self.limit)
        return without_groups(table)

    def series(self, measure: Measure, clock: Clock) -> Series:
        """A measure's observations, by step of the study or by year since diagnosis."""
        assert measure.series is not None
        return self._by_duration(measure) if clock == "duration" else measure.series

    def _yearly(self, measure: Measure) -> Series:
        return by_year_of_duration(measure, _duration(self.result), self.step_years, self.duration_years)

    def leading(self) -> Measure:
        """What a page shows first: HbA1c, or else the measurement with the most measured values."""
        measured = self.with_role("measurement")
        return max(
            measured, key=lambda each: (each.name == "hba1c", len(each.series.value) if each.series else 0)
        )

    def clusters(self, k: int | None = None, *, si: bool = False) -> "Selection":
        """Everyone, in `k` clusters or in the fitted number."""
        own = self.partitions[k or self.result.design.k]
        return Selection(
            self,
            own.labels,
            own.names,
            "Trajectory clusters",
            "cluster",
            verdict=own.verdict,
            reason=own.reason,
            si=si,
            cluster_verdicts=own.verdicts,
        )

    def _partition(self, k: int, labels: Array, confidence: Array) -> Partition:
        clusters, candidate = (
            table[table["k"] == k] for table in (self.result.clusters, self.result.candidates)
        )
        return Partition(
            names=list(clusters.sort_values("cluster")["name"]),
            labels=labels,
            confidence=confidence,
            verdict=candidate["verdict"].iloc[0],
            reason=candidate["reason"].iloc[0],
            traits=self.result.traits[self.result.traits["k"] == k].to_dict("records"),
            jaccard=list(clusters.sort_values("cluster")["jaccard"]),
            verdicts=judgements(clusters),
        )


def _personal(result: TrajectoryResult, limit: int) -> tuple[list[Measure], list[Measure], int]:
    """Who the patients are; whether they died, if any did; and the years that the axis of duration spans."""
    patients = result.patients
    years = patients["steps"].to_numpy(int) * (result.design.step_months / 12)
    died, reached = patients["died"].to_numpy(float), _duration(result) + years
    reached = reached[~np.isnan(reached)]
    return (
        [*patient_measures(patients, limit), patient_measure("follow_up", "Follow-up", "mean", years)],
        [patient_measure("died", "Died in the window", "share", died)] if died.any() else [],
        # The axis stops where nine in ten have left: beyond, a few patients would set its scale.
        int(np.clip(np.ceil(np.quantile(reached, 0.9)), 0, 100)) if len(reached) > limit else 0,
    )


def _duration(result: TrajectoryResult) -> Array:
    return result.patients["duration"].to_numpy(float, na_value=np.nan)


def _recorded(result: TrajectoryResult, vocabulary: Vocabulary) -> list[Measure]:
    return list(panel_measures(result.panel, result.features, vocabulary, result.patients))


def _rows(result: TrajectoryResult, patients: pd.DataFrame) -> Array:
    return rows_of(patients, result.patients["patient_id"])


class Selection(Groups[TrajectoryPopulation]):
    """The trajectory clusters at one k, under a reader's filters."""

    @property
    def partition(self) -> Partition:
        return self.population.partitions[self.k]

    @property
    def main_body(self) -> int | None:
        return next((cluster for cluster, own in self.cluster_verdicts.items() if own.main_body), None)

    @property
    def reference(self) -> str:
        """The main body's letter, if it has one of its own. Its differences would only mirror the groups'."""
        body = self.main_body
        return "" if body is None or self.is_mixed(body) else self.letter(body)

    @property
    def standing_out(self) -> list[int]:
        """The clusters that count as groups. A run of format 1 names none."""
        return [at for at, own in self.cluster_verdicts.items() if own.verdict in ("distinct", "weak")]

    @property
    def artefacts(self) -> list[int]:
        return [cluster for cluster, own in self.cluster_verdicts.items() if own.verdict == "artefact"]

    @cached_property
    def shown_verdicts(self) -> dict[int, Judgement]:
        """The verdicts that may be told of the whole fit, whatever the filters."""
        whole = self.filtered({}) if self.asked else self
        return {cluster: own for cluster in whole.clusters if (own := whole.judgement(cluster))}

    @property
    def no_groups(self) -> bool:
        """Whether the fit itself found no groups. Another k can slice badly through groups that are real."""
        fitted = self.population.partitions[self.population.result.design.k]
        return self.verdict == fitted.verdict == "none"


@per_run
def population_of(view: View) -> TrajectoryPopulation:
    run = run_of(view)
    run_cache, published = (
        RunCache.of(run).under(TRAJECTORIES.name),
        run.settings(TRAJECTORIES).method == "published",
    )
    # What is in the cache spares reading the tables that it was made of.
    parts = (
        run.result(TRAJECTORIES, on_demand=run_cache.keeps),
        run.vocabulary(),
        patients_of(view),
        view.limit,
    )
    return TrajectoryPopulation(*parts, published=published, run_cache=run_cache)


def selection_of(view: View) -> Selection:
    """The clusters at the address's k: filtered on their own pages, and whole anywhere else."""
    if isinstance(view.groups, Selection):
        return view.groups
    population, asked = population_of(view), view.shared.get("k", [""])[0]
    k = next((k for k in population.partitions if str(k) == asked), None)
    return replace(population.clusters(k, si=view.si), address={"k": [asked]} if k else {})
