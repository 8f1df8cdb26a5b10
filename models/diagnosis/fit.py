"""Fits the `diagnosis` analysis: the clusters, their names and their verdicts."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array, Progress, Update
from diatlas.models.clustering.kmeans_evidence import MOST_TESTED
from diatlas.models.clustering.offsets import own_columns
from diatlas.models.clustering.verdicts import overall_verdict
from diatlas.models.diagnosis.assign import patient_table, strata, subtype_labels
from diatlas.models.diagnosis.centres import MOST_FITTED, SexCentres
from diatlas.models.diagnosis.cohort import (
    FEWEST_OF_A_SEX,
    DiagnosisCandidates,
    DiagnosisCohort,
    select_cohort,
)
from diatlas.models.diagnosis.evidence import judge
from diatlas.models.diagnosis.naming import own_name, published_subtypes
from diatlas.models.diagnosis.published import METHODS, SAID, PublishedMethod
from diatlas.models.diagnosis.result import DiagnosisDesign, DiagnosisResult
from diatlas.models.diagnosis.settings import DiagnosisSettings
from diatlas.models.estimator import nest
from diatlas.models.history import covariates_at, known_onset
from diatlas.models.lookup import LookupRule, daily_values
from diatlas.models.ordering import canonical_order
from diatlas.models.patient_days import patient_days_from
from diatlas.records.tables import DAYS_PER_YEAR, Records

DESCRIBED = ("fasting_glucose", "c_peptide", "sbp", "hdl", "ldl", "triglycerides", "egfr", "acr")
UNLIKE_SEXES = 1.5
"""The distance between a cluster's two centres, in standard deviations."""


def fit_diagnosis(records: Records, settings: DiagnosisSettings, progress: Progress) -> DiagnosisResult:
    progress(Update("Finding the subtypes at diagnosis", 0.05))
    selection = select_cohort(records, settings)
    cohort, method = selection.cohort, METHODS[selection.cohort.method]
    values, stratum = cohort.values.to_numpy(), strata(cohort, by_sex=selection.by_sex)
    rows = np.flatnonzero(cohort.clustered)
    rows = rows[canonical_order(values[rows], stratum[rows], seed=settings.seed)]
    centres = SexCentres(len(method.subtypes), settings.starts, settings.seed).fit(
        values[rows], stratum[rows]
    )
    clusters = _put_in_published_order(centres, method)

    progress(Update("Comparing the subtypes with chance", 0.4))
    tested = rows[:MOST_TESTED]
    judged = judge(centres, values[tested], stratum[tested], own_columns(records, tested), settings)
    labels, eligible = subtype_labels(cohort, centres), np.flatnonzero(cohort.eligible)
    if (labels == centres.k).any():
        clusters.loc[centres.k] = [SAID.code, SAID.title]
    sizes = np.bincount(labels[eligible], minlength=len(clusters))
    verdict, reason = overall_verdict(judged)
    return DiagnosisResult(
        DiagnosisDesign(
            method=cohort.method,
            timing=cohort.timing,
            by_sex=selection.by_sex,
            verdict=verdict,
            reason=reason,
            notes=tuple(_notes(selection, centres, settings)),
        ),
        cohort.attrition()[0],
        patient_table(records, cohort, labels, clusters["subtype"]).iloc[eligible].reset_index(drop=True),
        _phenotypes(records, cohort, eligible, settings),
        clusters.assign(patients=sizes).join(judged).reset_index(names="cluster"),
        _centre_table(centres, method),
        nest({"centres": centres.state()}) | {"bounds": selection.bounds},
    )


def _put_in_published_order(centres: SexCentres, method: PublishedMethod) -> pd.DataFrame:
    """Renumbers the centres, and gives each one's `subtype` and `name`."""
    named, means = published_subtypes(method, centres.centres_), centres.centres_.mean(axis=0)
    places = [method.subtypes.index(each) if each else len(named) for each in named]
    order = np.lexsort((means[:, 0], places))
    centres.centres_ = centres.centres_[:, order]
    names = [
        (each.code, each.title) if each else ("", own_name(method, mean))
        for each, mean in zip(named, means, strict=True)
    ]
    return pd.DataFrame([names[at] for at in order], columns=["subtype", "name"])


def _centre_table(centres: SexCentres, method: PublishedMethod) -> pd.DataFrame:
    sexes = ["male", "female"] if len(centres.centres_) > 1 else ["all"]
    cells = pd.MultiIndex.from_product(
        [sexes, range(centres.k), method.variables], names=["sex", "cluster", "variable"]
    )
    values = centres.mean_[:, None] + centres.sd_[:, None] * centres.centres_
    return cells.to_frame(index=False).assign(z=centres.centres_.ravel(), value=values.ravel())


def _phenotypes(
    records: Records, cohort: DiagnosisCohort, rows: Array, settings: DiagnosisSettings
) -> pd.DataFrame:
    """Duration, other measurements, conditions and drugs. A column known for nobody is left out."""
    history = covariates_at(records, cohort.day[None], records.timeline_settings.prevalent_days)
    years = (cohort.day - known_onset(records))[rows] / DAYS_PER_YEAR
    columns = {"duration": years.clip(min=0)}
    dates, near = patient_days_from(cohort.day)[rows], LookupRule(settings.days_around, settings.days_around)
    for name in (name for name in DESCRIBED if name not in cohort.values):
        columns[name] = daily_values(records, name).at(dates, near).value
    for name, had in history.items():
        if had.dtype == bool and had[0, rows].any():
            columns[name] = had[0, rows].astype(float)
    return pd.DataFrame(columns).dropna(axis=1, how="all")


def _notes(selection: DiagnosisCandidates, centres: SexCentres, settings: DiagnosisSettings) -> Iterator[str]:
    cohort = selection.cohort
    clustered, author = int(cohort.clustered.sum()), METHODS[cohort.method].author
    if cohort.timing == "first" and settings.timing == "auto":
        yield "Too few patients have these values near a known date of diagnosis, so later ones are used."
    if any(
        each.method != cohort.method and each.clustered.sum() > 2 * clustered
        for each in selection.passed_over
    ):
        yield f"The other method would cover over twice as many patients as {author}’s. See diagnosis.method."
    if np.isnan(cohort.gad[cohort.eligible]).all():
        yield "Nobody has a GAD antibody result, so autoimmune diabetes may hide in the other subtypes."
    elif np.isnan(cohort.gad[cohort.eligible]).any():
        yield "Patients with no GAD antibody result are taken as negative."
    if settings.by_sex and not selection.by_sex:
        yield f"Women and men are clustered together, as there are fewer than {FEWEST_OF_A_SEX} of one."
    if (np.linalg.norm(centres.centres_[0] - centres.centres_[-1], axis=1) > UNLIKE_SEXES).any():
        yield "Women and men do not fall into the same clusters, so a pooled one may mix two patterns."
    if clustered > MOST_TESTED:
        yield f"The verdicts are from a random {MOST_TESTED:,} patients."
    if np.bincount(strata(cohort, by_sex=selection.by_sex)[cohort.clustered]).max() > MOST_FITTED:
        yield f"Each clustering is of up to {MOST_FITTED:,} patients, and the others join the nearest centre."
