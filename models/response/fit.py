"""Fits and validates the models of drug response."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from diatlas.models.analysis import Array, Progress, Update, stack_tables
from diatlas.models.estimator import nest
from diatlas.models.lookup import daily_values
from diatlas.models.ordering import canonical_order
from diatlas.models.response.curves import COLUMNS, effect_curves
from diatlas.models.response.features import StartFeature, feature_values, offered_features, usable_features
from diatlas.models.response.held_out import HeldOutStarts, with_interval
from diatlas.models.response.model import OutcomeModel
from diatlas.models.response.prediction import latest_occasions
from diatlas.models.response.result import HBA1C, STOPPED, ResponseDesign, ResponseResult, by_class
from diatlas.models.response.sample import Sample
from diatlas.models.response.settings import ResponseSettings
from diatlas.models.response.starts import Cohort, build_cohort, change_after, identified
from diatlas.models.response.validation import calibration, choice_checks
from diatlas.models.response.weighting import balance
from diatlas.records.tables import DAYS_PER_YEAR, Records
from diatlas.records.vocabulary.terms import Variable

FEWEST_OUTCOMES = 20
"""A further outcome is modelled if every class has this many."""
_FINAL_DRAWS = 400


@threadpool_limits.wrap(1)  # type: ignore[untyped-decorator]
def fit_response(records: Records, settings: ResponseSettings, progress: Progress) -> ResponseResult:
    progress(Update("Finding the new users", 0))
    cohort, offered = build_cohort(records, settings), offered_features(records.vocabulary, settings)
    starts, classes = cohort.starts, cohort.classes
    values = feature_values(records, starts, offered, settings)
    features = usable_features(offered, values, classes)
    values = values[[each.name for each in features]]
    outcomes, variables = _outcomes(records, cohort, settings)
    drug = pd.Index(classes).get_indexer(pd.Index(starts["drug"]))
    order = canonical_order(values.to_numpy(), drug, outcomes.to_numpy(float), seed=settings.seed)
    starts, values, outcomes = (
        each.iloc[order].reset_index(drop=True) for each in (starts, values, outcomes)
    )
    sample = Sample.of(starts["patient"].to_numpy(), drug[order], values, features, classes, settings)

    progress(Update("Validating the choice of class", 0.3))
    hba1c = outcomes[HBA1C].to_numpy()
    expected, average = sample.cross_fit(hba1c, personal=True)
    personal = sample.held_out(hba1c, expected)
    best, usual = personal.lowest(expected), personal.lowest(average)
    checks = choice_checks(personal, best, usual)
    differs = bool(checks["low"].iloc[0] > 0)
    held = personal if differs else replace(personal, expected=sample.cross_fit(hba1c, personal=False)[0])
    model = sample.model(hba1c, personal=differs, draws=_FINAL_DRAWS)
    curves = pd.DataFrame(columns=COLUMNS)
    if differs:
        curves = effect_curves(sample.basis, model, values.to_numpy(), sample.drug, classes)

    progress(Update("Modelling weight and stopping", 0.7))
    steps = {"basis": sample.basis, "prescribing": sample.prescribing, HBA1C: model}
    averages = {HBA1C: _averages(held, model, sample.columns, classes)}
    for name in outcomes.columns.drop(HBA1C):
        steps[name], averages[name] = _further(sample, values, outcomes[name], classes)

    design = ResponseDesign(
        classes={name: records.vocabulary.label(name) for name in classes},
        features=tuple(features),
        outcomes=variables,
        verdict="differs" if differs else "none",
        recent_year=1970 + starts["day"].quantile(0.9) / DAYS_PER_YEAR,
        notes=tuple(_notes(records, cohort, [each for each in offered if each not in features], variables)),
    )
    estimates = by_class("expected", classes, held.expected).join(by_class("chance", classes, sample.chances))
    named, table = np.array(classes), identified(records, starts).join([outcomes, estimates])
    table = table.assign(fold=sample.fold, weight=held.weight, best=named[best], usual=named[usual])
    occasions = latest_occasions(records, settings)[0]
    latest = occasions[[HBA1C]].join(feature_values(records, occasions, features, settings))
    return ResponseResult(
        design=design,
        attrition=cohort.attrition,
        starts=table.iloc[np.argsort(order)].reset_index(drop=True),
        latest=identified(records, occasions).join(latest),
        averages=stack_tables(averages, "outcome"),
        checks=checks,
        calibration=calibration(personal, classes),
        balance=balance(values, held, classes),
        curves=curves,
        model=nest({name: step.state() for name, step in steps.items()}),
    )


def _further(
    sample: Sample, values: pd.DataFrame, outcome: "pd.Series[float]", classes: list[str]
) -> tuple[OutcomeModel, pd.DataFrame]:
    """The model of weight or of stopping, in which a class has one effect for all, and its averages."""
    if outcome.name == STOPPED and "replacing" in values:
        # Whether a drug replaces another is known only later, and would foretell that all were stopped.
        sample = replace(sample, columns=sample.basis.transform(values.assign(replacing=0.0).to_numpy()))
    model = sample.model(outcome.to_numpy(), personal=False)
    held = sample.held_out(outcome.to_numpy(), sample.cross_fit(outcome.to_numpy(), personal=False)[0])
    averages = _averages(held, model, sample.columns, classes)
    if outcome.name == STOPPED:
        averages.update(averages[["value", "low", "high"]].clip(0, 1))
    return model, averages


def _outcomes(
    records: Records, cohort: Cohort, settings: ResponseSettings
) -> tuple[pd.DataFrame, dict[str, Variable | None]]:
    """The outcomes that can be modelled, and their variables. Of weight and BMI, the better recorded."""
    starts, variables = cohort.starts, records.vocabulary.variables
    sizes = {
        name: change_after(daily_values(records, name), starts, settings.lookback_days)
        for name in ("weight", "bmi")
    }
    size = min(sizes, key=lambda name: np.isnan(sizes[name]).sum())
    table = pd.DataFrame({HBA1C: starts[HBA1C], f"{size}_change": sizes[size], STOPPED: starts[STOPPED]})
    enough = table.groupby(starts["drug"]).count().min() >= FEWEST_OUTCOMES
    # Where hardly any drug is seen to end, the records do not show stopping.
    enough[STOPPED] &= table[STOPPED].sum() >= FEWEST_OUTCOMES
    about = {HBA1C: variables["hba1c"], f"{size}_change": variables[size], STOPPED: None}
    return table.loc[:, enough], {name: variable for name, variable in about.items() if enough[name]}


def _averages(held: HeldOutStarts, model: OutcomeModel, columns: Array, classes: list[str]) -> pd.DataFrame:
    """Each class's mean outcome if all the starts had had it."""
    # The model's own doubt is the greater where a class's starters are unlike the rest.
    extrapolated = model.sample(columns.mean(axis=0, keepdims=True))[0].std(axis=0)
    errors, known = np.fmax(held.standard_errors(held.variances()), extrapolated), held.given.sum(axis=0)
    counts = {
        "drug": classes,
        "starts": np.bincount(held.drug),
        "offered": held.offered.sum(axis=0),
        "patients": known,
        "crude": np.nan_to_num(held.outcome) @ held.given / known,
    }
    return pd.DataFrame(counts).join(pd.DataFrame(map(with_interval, held.means(), errors)))


def _notes(
    records: Records, cohort: Cohort, absent: list[StartFeature], outcomes: Mapping[str, object]
) -> Iterator[str]:
    if cohort.too_rare:
        rare = ", ".join(map(records.vocabulary.label, cohort.too_rare))
        yield f"Not compared, for too few new users: {rare}."
    if labels := [each.variable.label for each in absent if each.role == "modifier"]:
        yield f"Not allowed for, as seldom recorded or the same for nearly all: {', '.join(labels)}."
    if not outcomes.keys() - {HBA1C, STOPPED}:
        yield "Weight and BMI are too seldom recorded, before and after a start, to be compared."
    if STOPPED not in outcomes:
        yield "Stopping is not compared: too few are seen to stop, or are followed for long enough."
