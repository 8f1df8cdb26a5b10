"""Learns a metric from one target's decisions. Every step is fitted on training patients."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.history import patient_rows
from diatlas.models.imputation.neighbours import NeighbourImputer
from diatlas.models.logistic import cross_validate, log_odds, logistic_path, one_standard_error
from diatlas.models.parallel import in_parallel
from diatlas.models.treatment.features import EARLY, YEAR
from diatlas.models.treatment.margin import IMPOSTORS, LargeMargin
from diatlas.models.treatment.modifiers import changes_made, find_modifiers
from diatlas.models.treatment.performance import DecisionSample, assess, f1, search_votes
from diatlas.models.treatment.result import LearnedMetric, Scale
from diatlas.models.treatment.settings import THRESHOLDS, TreatmentSettings
from diatlas.records.vocabulary.terms import Vocabulary

ALPHAS = np.array([100, 20, 10, 2, 1 / 0.6, 1 / 0.7, 1.25, 1 / 0.9, 1])
"""The paper's penalties. Each is 1/C, so it is divided by the number of decisions."""
TARGET_NEIGHBOURS, VOTERS = 3, 30
LEAST_OF_EACH = 2 * IMPOSTORS
"""The fewest training decisions with each outcome from which a metric is learned."""
KNOWN_MODIFIERS = ("egfr", "bmi", "sex")
"""Trials show that these change what a drug does, by less than most records can detect."""
_KNOWN_WEIGHT, _FOUND_WEIGHT = 0.05, (1, 5)
_FOLDS, _SUBSAMPLE, _HELD_OUT, _CHUNK = 5, 0.75, 10_000, 100_000


@dataclass(frozen=True)
class Similarity:
    metric: LearnedMetric
    training: Array
    points: Array
    selection: pd.DataFrame
    performance: pd.DataFrame


def learn_similarity(
    decisions: pd.DataFrame, features: pd.DataFrame, vocabulary: Vocabulary, settings: TreatmentSettings
) -> Similarity:
    """Selects features and learns their weights. With too few decisions, only the index result counts."""
    rng, target = np.random.default_rng(settings.seed), str(decisions["target"].iloc[0])
    patients, y = patient_rows(decisions), decisions["controlled"].to_numpy()
    training = split_patients(patients, y, settings, rng)
    labelled = training & ~np.isnan(y)
    candidates = features.drop(columns=[YEAR, EARLY])
    known = candidates[labelled].notna().mean()
    logged = {name for name, variable in vocabulary.variables.items() if variable.skewed}
    scales = {
        name: scale
        for name in known.index[known >= settings.completeness]
        if (scale := _scale(candidates[name].to_numpy(float)[labelled], logged=name in logged))
    }
    selection = pd.DataFrame({"known": known, "chosen": np.nan, "weight": np.nan})
    if target not in scales or min((y[labelled] == 0).sum(), (y[labelled] == 1).sum()) < LEAST_OF_EACH:
        metric = LearnedMetric(scales={target: Scale(logged=False, centre=0, spread=1)}, weights=(1,))
        points = candidates[[target]].to_numpy()
        return Similarity(metric, np.zeros_like(training), points, selection[:0], pd.DataFrame())

    x = np.column_stack([scale.standardise(candidates[name].to_numpy()) for name, scale in scales.items()])
    imputer = NeighbourImputer().fit(x[labelled])
    sample = DecisionSample(imputer.transform(x[labelled]), y[labelled], patients[labelled])
    folds = _places(sample.patients, sample.y, rng) % _FOLDS
    penalty = choose_penalty(sample, folds, by_f1=settings.search)
    chosen = selection_shares(sample, penalty, settings.selection_fits, rng)
    # The index result stays in any case: it is the one thing known of every patient who is asked about.
    kept = (chosen >= settings.stable_share) | (np.array(list(scales)) == target)
    predictive = DecisionSample(sample.x[:, kept], sample.y, sample.patients)
    neighbours, voters, by_distance = TARGET_NEIGHBOURS, VOTERS, False
    if settings.search:
        neighbours, voters, by_distance = search_votes(predictive, folds)
    weights = np.zeros(len(scales))
    weights[kept] = LargeMargin(neighbours).fit(*predictive).weights_
    modifiers: list[str] = []
    if settings.modifiers:
        least, modifiers = _modifier_weights(decisions[labelled], sample, list(scales), target)
        weights, kept = np.maximum(weights, least * weights.max()), kept | (least > 0)

    names, points, weights = np.compress(kept, list(scales)).tolist(), x[:, kept], weights[kept]
    gappy = np.flatnonzero(np.isnan(points).any(axis=1))
    for first in range(0, len(gappy), _CHUNK):
        rows = gappy[first : first + _CHUNK]
        points[rows] = imputer.transform(x[rows])[:, kept]
    sample = DecisionSample(sample.x[:, kept], sample.y, sample.patients)
    held = rng.permutation(np.flatnonzero(~training & ~np.isnan(y)))[:_HELD_OUT]
    metrics = {"learned": weights, "euclidean": np.ones(len(names)), "result": np.array(names) == target}
    performance = assess(
        sample, DecisionSample(points[held], y[held], patients[held]), metrics, voters, by_distance
    )
    selection.loc[list(scales), "chosen"], selection.loc[names, "weight"] = chosen, weights / weights.sum()
    tuning = {"penalty": penalty, "neighbours": neighbours, "voters": voters, "by_distance": int(by_distance)}
    metric = LearnedMetric(
        scales={name: scales[name] for name in names},
        weights=weights / weights.sum(),
        tuning=tuning,
        modifiers=modifiers,
    )
    return Similarity(metric, training, points, selection, performance)


def _modifier_weights(
    decisions: pd.DataFrame, sample: DecisionSample, names: list[str], target: str
) -> tuple[Array, list[str]]:
    """Each feature's least weight, as a multiple of the greatest predictor's, and the modifiers found."""
    # Every effect is allowed to follow the results, and flags and counts only restate other features.
    tested = [at for at, name in enumerate(names) if "." not in name and name not in THRESHOLDS]
    changes, outcome = changes_made(decisions, sample.patients), decisions["outcome"].to_numpy(float)
    found = find_modifiers(sample.x, names.index(target), tested, changes, outcome, sample.patients)
    least = _KNOWN_WEIGHT * np.isin(names, KNOWN_MODIFIERS)
    least[list(found)] = np.clip(list(found.values()), *_FOUND_WEIGHT)
    return least, [names[at] for at in found]


def split_patients(patients: Array, y: Array, settings: TreatmentSettings, rng: np.random.Generator) -> Array:
    """Whether each decision's patient is in the training set. The split is stratified by outcome."""
    share = min(settings.training_share, settings.training_decisions / (~np.isnan(y)).sum())
    position = share * _places(patients, y, rng) + rng.random()
    return np.asarray(np.floor(position + share) > np.floor(position))


def _places(patients: Array, y: Array, rng: np.random.Generator) -> Array:
    """Each patient's place in order of share controlled, so that evenly spaced places are stratified."""
    patient = pd.factorize(patients)[0]
    sizes, controlled = np.bincount(patient, ~np.isnan(y)), np.bincount(patient, y == 1)
    order = np.lexsort((rng.random(len(sizes)), sizes, controlled / np.maximum(sizes, 1)))
    return np.asarray(order.argsort()[patient])


def choose_penalty(sample: DecisionSample, folds: Array, *, by_f1: bool) -> float:
    """Chooses the L1 penalty by cross-validation: the one-standard-error rule, or the paper's best F1."""
    x, y, _ = sample
    penalties = (ALPHAS if by_f1 else np.geomspace(ALPHAS[0], ALPHAS[-1], 17)) / len(y)
    if not by_f1:
        return float(penalties[one_standard_error(*cross_validate(x, y, folds, penalties))])
    odds = np.empty((len(y), len(penalties)))
    for held in (folds == fold for fold in np.unique(folds)):
        odds[held] = log_odds(logistic_path(x[~held], y[~held], penalties), x[held])
    return float(penalties[np.argmax([f1(y == 1, each > 0) for each in odds.T])])


def selection_shares(sample: DecisionSample, penalty: float, fits: int, rng: np.random.Generator) -> Array:
    """The share of L1 fits, each to three quarters of the patients, that keeps each feature."""
    x, y, patient = sample.x, sample.y, pd.factorize(sample.patients)[0]
    penalties = np.array([penalty])
    (whole,) = logistic_path(x, y, penalties, tolerance=1e-3)
    columns = x.T.copy()  # as the solver wants them, so that no fit has to turn them

    def keeps(own: np.random.Generator) -> Array:
        rows = (own.permutation(patient.max() + 1) < _SUBSAMPLE * (patient.max() + 1))[patient]
        (fit,) = logistic_path(columns.compress(rows, 1).T, y[rows], penalties, tolerance=1e-3, start=whole)
        return np.asarray(fit[1:] != 0)

    return np.asarray(np.mean(list(in_parallel(keeps, rng.spawn(fits))), axis=0))


def _scale(values: Array, *, logged: bool) -> Scale | None:
    """How to standardise a feature, or None if it does not vary."""
    values = Scale(logged=logged, centre=0, spread=1).standardise(values[~np.isnan(values)])
    return Scale(logged=logged, centre=values.mean(), spread=values.std()) if np.ptp(values) > 0 else None
