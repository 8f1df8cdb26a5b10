"""Who can be given a subtype, by which method, and with which values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array, SkippedError
from diatlas.models.attrition import TYPE_2, Rule, apply_rules, population_rules, require_patients
from diatlas.models.diagnosis.published import AGE, LABELS, METHODS, MethodName, Timing
from diatlas.models.diagnosis.settings import DiagnosisSettings
from diatlas.models.history import days, female, first_days, known_onset, patient_rows
from diatlas.models.lookup import DailyValues, LookupRule, daily_values
from diatlas.models.patient_days import patient_days_from
from diatlas.models.phrases import listed
from diatlas.records.tables import DAYS_PER_YEAR, Records

PATIENTS_A_CLUSTER = 10
AMPLE = 200
"""With so many patients, the preferred method and timing are kept, however many another would have."""
FEWEST_OF_A_SEX = 100
OUTLYING = 5
"""Standard deviations from the mean."""
WITHIN_BOUNDS = f"No value over {OUTLYING} standard deviations from the mean"
SEX_KNOWN = "Sex recorded"
Daily = Callable[[str], DailyValues]


@dataclass(frozen=True)
class DiagnosisCohort:
    """Everyone in the records, under one method and timing. Days count from 1970."""

    method: MethodName
    timing: Timing
    values: pd.DataFrame
    """The method's variables."""
    day: Array
    """The last day that any of them, or a positive antibody test, came from."""
    gad: Array
    """1 if positive, 0 if negative, and NaN if not tested."""
    female: Array
    rules: Sequence[Rule]

    @property
    def eligible(self) -> Array:
        met = [rule.met for rule in self.rules if rule.met is not None]
        return np.asarray(np.all(met, axis=0))

    @property
    def clustered(self) -> Array:
        """Who is eligible, and has no antibodies to decide their subtype."""
        return np.asarray(self.eligible & (self.gad != 1))

    @property
    def needed(self) -> int:
        """The fewest patients that can be clustered."""
        return PATIENTS_A_CLUSTER * len(METHODS[self.method].subtypes)

    def attrition(self) -> tuple[pd.DataFrame, Array]:
        return apply_rules(self.rules, len(self.day))

    def within(self, bounds: Array) -> "DiagnosisCohort":
        """Without the outliers, unless they have antibodies. `bounds` is `[low or high, variable]`."""
        inside = ((self.values >= bounds[0]) & (self.values <= bounds[1])).all(axis=1).to_numpy()
        return replace(self, rules=[*self.rules, Rule(WITHIN_BOUNDS, inside | (self.gad == 1))])

    def with_sex(self) -> "DiagnosisCohort":
        return replace(self, rules=[*self.rules, Rule(SEX_KNOWN, ~np.isnan(self.female) | (self.gad == 1))])


@dataclass(frozen=True)
class DiagnosisCandidates:
    cohort: DiagnosisCohort
    bounds: Array
    by_sex: bool
    passed_over: Sequence[DiagnosisCohort]
    """The other methods and timings that the settings allow."""


def select_cohort(records: Records, settings: DiagnosisSettings) -> DiagnosisCandidates:
    """Chooses the method and the timing, and applies the rules that depend on the whole cohort."""
    daily = cache(partial(daily_values, records))
    asked = [name for name in METHODS if settings.method in ("auto", name)]
    timings: list[Timing] = ["diagnosis", "first"] if settings.timing == "auto" else [settings.timing]
    if not (methods := [name for name in asked if not _missing(records, name, daily)]):
        raise SkippedError(lacking(records, asked, daily))
    options = [look_up(records, name, timing, settings, daily) for timing in timings for name in methods]
    chosen = _preferred(options)
    needed = chosen.needed
    require_patients(chosen.attrition()[0], needed)

    mean, sd = chosen.values[chosen.clustered].agg(["mean", "std"]).fillna(0).to_numpy()
    bounds = mean + OUTLYING * np.outer([-1, 1], sd + 1e-9)
    cohort = chosen.within(bounds)
    fewest = min((cohort.female[cohort.clustered] == sex).sum() for sex in (0, 1))
    by_sex = bool(settings.by_sex and fewest >= FEWEST_OF_A_SEX)
    cohort = cohort.with_sex() if by_sex else cohort
    if (different := len(cohort.values[cohort.clustered].head(100 * needed).drop_duplicates())) < needed:
        raise SkippedError(
            f"Patients without GAD antibodies whose values differ: {different:,} found, {needed} needed.",
            cohort.attrition()[0],
        )
    return DiagnosisCandidates(cohort, bounds, by_sex, [each for each in options if each is not chosen])


def _preferred(options: Sequence[DiagnosisCohort]) -> DiagnosisCohort:
    """The first that has enough patients: an ample number, or half as many as any other."""
    most = max(options, key=lambda each: each.clustered.sum())
    enough = min(AMPLE, most.clustered.sum() / 2)
    return next((each for each in options if each.clustered.sum() >= max(enough, each.needed)), most)


def _missing(records: Records, name: MethodName, daily: Daily) -> list[str]:
    """The method's variables that nobody has."""
    has_age = bool(records.patients["birth_date"].notna().any())
    return [each for each in METHODS[name].variables if not (has_age if each == AGE else len(daily(each)))]


def lacking(records: Records, methods: Sequence[MethodName], daily: Daily) -> str:
    """A sentence on what each method misses."""
    missing = {name: [LABELS[each] for each in _missing(records, name, daily)] for name in methods}
    needs = (f"{listed(labels)} for {METHODS[name].author}’s method" for name, labels in missing.items())
    return f"The records lack {'; and '.join(needs)}."


def look_up(
    records: Records, name: MethodName, timing: Timing, settings: DiagnosisSettings, daily: Daily
) -> DiagnosisCohort:
    """Each patient's values, from their own rows alone, and the rules that need no other patient."""
    method = METHODS[name]
    onset, around = days(records.timeline["onset"]), settings.days_around
    if timing == "diagnosis":
        anchor, after = known_onset(records), settings.days_after
        start = Rule("Date of diagnosis known", ~np.isnan(anchor))
        when = f"from {around} days before diagnosis to {after} after"
    else:
        tests, after = daily(method.markers[0]), around
        tests = tests[~(tests.day < onset[tests.patient] - around)]
        anchor = first_days(tests.patient, tests.day, len(onset))
        start = Rule(f"{LABELS[method.markers[0]]} measured at or after diagnosis", ~np.isnan(anchor))
        when = f"within {around} days of the first {LABELS[method.markers[0]]}"
    dates = patient_days_from(anchor)
    found = {each: daily(each).at(dates, LookupRule(around, after)) for each in method.measured}
    # Ahlqvist took the age at diagnosis, and Slieker that at the visit.
    aged = np.fmin(onset, anchor) if name == "ahlqvist" else found[method.markers[0]].day
    age = (aged - days(records.patients["birth_date"])) / DAYS_PER_YEAR
    values = pd.DataFrame({AGE: age} | {each: own.value for each, own in found.items()})

    gad, positive_on = _antibodies(records, anchor + after, settings.gad_threshold)
    autoimmune = (gad == 1) & records.timeline["diabetes_type"].isin(["type1"]).to_numpy()
    rules = [
        Rule(f"{TYPE_2}, or type 1 with GAD antibodies", each.met | autoimmune)
        if each.wording == TYPE_2 and each.met is not None
        else each
        for each in population_rules(records)
    ]
    rules.append(start)
    for each in (*method.markers, "hba1c", "bmi")[timing == "first" :]:
        rules.append(Rule(f"{LABELS[each]} measured {when}", values[each].notna().to_numpy()))
    rules.append(Rule("Age known", ~np.isnan(age)))
    last = np.fmax.reduce([anchor, positive_on, *(each.day for each in found.values())])
    return DiagnosisCohort(name, timing, values, last, gad, female(records.patients["sex"]), rules)


def _antibodies(records: Records, until: Array, threshold: float) -> tuple[Array, Array]:
    """Whether any test up to each patient's day was positive, and the day of the first that was."""
    tests = records.measurements[records.measurements["variable"].isin(["gad_antibodies", "gad_positive"])]
    patient, day = patient_rows(tests), days(tests["date"])
    cut = np.where(tests["variable"] == "gad_antibodies", threshold, 0)
    # "<20" is negative whatever the threshold, and ">10" is above 10.
    raised = ((tests["value"] > cut) | ((tests["value"] == cut) & (tests["censored"] > 0))) & (
        tests["censored"] >= 0
    )
    timely = day <= until[patient]
    tested, positive = (
        first_days(patient[at], day[at], len(until)) for at in (timely, timely & raised.to_numpy())
    )
    return np.where(np.isnan(tested), np.nan, ~np.isnan(positive)), positive
