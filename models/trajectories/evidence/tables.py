"""The tables of clinical evidence."""

from dataclasses import dataclass, field, fields
from typing import Self

import pandas as pd
from pydantic import Field

from diatlas.models.outcomes.histories import PERSONAL
from diatlas.models.outcomes.settings import USUAL_OUTCOMES
from diatlas.records.settings import Section


class Methods(Section):
    """What a reader needs to know about how these tables were made."""

    key_measurements: tuple[str, ...]
    """The measurements behind the silhouettes."""
    probes: int
    """The most patients whose silhouette width was computed in an interval."""
    folds: int
    deaths_recorded: bool
    latent_components: int
    """The leading principal components of the latent space that predicted outcomes."""
    covariates: dict[str, str] = Field({name: PERSONAL[name] for name in ("age", "sex")})
    """This and the next two are as in `FollowUp`."""
    logged: tuple[str, ...] = ()
    years: tuple[float, ...] = USUAL_OUTCOMES.years


@dataclass(frozen=True)
class ClinicalEvidence:
    """What the clusters separate, what explains them, and what they predict. Intervals are 95%.

    Attributes:
        silhouettes: `k`, `method` (`trajectories`, `baseline` or `random`), `step`, `patients` (with the key
            measurements in that step), `silhouette`.
        explained: how well simple things predict a patient's cluster, out of fold: `k`, `predictors`
            (`flags`, `first_values`, `recording` or `length`), `accuracy` (the mean over clusters of the
            share placed rightly), `chance`, `explained` (the accuracy on a scale from chance, 0, to 1).
        follow_up: within the window: `k`, `cluster`, `patients`, `years` (mean), and the shares `complete`
            (followed in every step), `measured` (of the panel's values) and `newly_diagnosed` (missing
            where no onset is known).
        outcomes: a row per outcome and patient who is alive, observed and free of it when the window ends:
            `patient_id`, `outcome`, `start`, `end`, `years`, `event`, `competing_death`.
        endpoints: a row per outcome: `outcome`, `patients`, `events`, `reason` (why it has no rows in
            `outcomes`, else empty), `label`, `definition`, `unranked` (why it has none in `concordance`,
            else empty).
        hazards: `k`, `outcome`, `cluster`, `patients`, `events`, `person_years`, `rate` (per person-year),
            `reference` (the cluster compared with), `hazard_ratio` (adjusted for the covariates; missing
            where it cannot be estimated), `low`, `high`, `proportional_p` (small if it changes with time).
        concordance: held-out Harrell's C of models that all include age and sex: `k`, `outcome`, `model`
            (`age_sex`, `clusters`, `latent`, `clinical` or `clinical_clusters`), `concordance`, `low`,
            `high`, then `difference` (from `clinical`), `difference_low`, `difference_high`.
        slopes: change per year: `k`, `variable`, `cluster`, `patients` (measured on two days or more), `log`
            (whether in natural logarithms, else canonical units), `slope`, `error`, `low`, `high`.
        comparisons: descriptive tests: `k`, `feature`, `aspect` (`level`, `slope` or `share`), `cluster`,
            `other`, `patients` (with a value, in the smaller of the two), `difference` (`cluster` minus
            `other`), `p`, `p_adjusted` (Benjamini-Hochberg over the pairs of one feature and aspect).
        covariates: `patient_id`, then `age`, `sex` and the study's covariates when the window ends.
        patient_risks: `patient_id`, and for each outcome in `concordance` the risk that the latent vector
            predicts by the usual year.
        dtw: with the setting `dtw_sample`, else empty: `k`, `method` (`dtw`, or one in `silhouettes`),
            `sample` (the number of patients on whom DTW k-means was fitted and every method scored),
            `silhouette` (the mean over steps), `agreement` (the adjusted Rand index with the clusters).

    Format 1 has none of the last three tables, and no `label`, `definition` or `proportional_p`.
    """

    methods: Methods
    silhouettes: pd.DataFrame
    explained: pd.DataFrame
    follow_up: pd.DataFrame
    outcomes: pd.DataFrame
    endpoints: pd.DataFrame
    hazards: pd.DataFrame
    concordance: pd.DataFrame
    slopes: pd.DataFrame
    comparisons: pd.DataFrame
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)
    patient_risks: pd.DataFrame = field(default_factory=pd.DataFrame)
    dtw: pd.DataFrame = field(default_factory=pd.DataFrame)

    @classmethod
    def blank(cls) -> Self:
        """For a fit whose clusters alone are wanted."""
        methods = Methods(key_measurements=(), probes=0, folds=0, deaths_recorded=False, latent_components=0)
        return cls(methods, *(pd.DataFrame() for _ in fields(cls)[1:]))

    def exports(self) -> dict[str, pd.DataFrame]:
        tables = {name: table for name, table in vars(self).items() if isinstance(table, pd.DataFrame)}
        return {
            name if name == "outcomes" else f"trajectory_{name}": table
            for name, table in tables.items()
            if len(table.columns)
        }
