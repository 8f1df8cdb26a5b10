"""Who started insulin, who can be judged at each horizon, and who responded."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array, SkippedError
from diatlas.models.attrition import Rule, apply_rules, greatest_loss, population_rules
from diatlas.models.history import covered, days, first_days, patient_rows, spells
from diatlas.models.insulin.settings import InsulinSettings
from diatlas.models.insulin.variables import baseline_values
from diatlas.models.lookup import DAYS_AFTER, LookupRule, followed_values
from diatlas.models.patient_days import patient_days_from
from diatlas.records.tables import DAYS_PER_YEAR, Records

HORIZONS = (6, 24)
MONTHS = (0, 6, 12, 18, 24)
FEWEST_STARTERS, FEWEST_EVENTS = 200, 50


@dataclass(frozen=True)
class Horizon:
    """Who is eligible at one horizon, and who responded. Arrays cover everyone in the records."""

    attrition: pd.DataFrame
    excluded: Array
    fell: Array
    reached: Array

    @property
    def eligible(self) -> Array:
        return np.asarray(pd.isna(self.excluded))

    @property
    def responded(self) -> Array:
        return np.asarray(self.fell | self.reached)

    @property
    def counts(self) -> tuple[int, int]:
        """The number of eligible starters, and of responders among them."""
        return int(self.eligible.sum()), int(self.responded[self.eligible].sum())

    @property
    def enough(self) -> bool:
        starters, responders = self.counts
        return starters >= FEWEST_STARTERS and min(responders, starters - responders) >= FEWEST_EVENTS


@dataclass(frozen=True)
class InsulinCohort:
    """The baselines, later HbA1c and eligibility of everyone in the records.

    Attributes:
        baselines: `patient_id`, `started`, `date` (of the first insulin or, for anyone who has had none, of
            their last HbA1c), and the variables on that date.
        ineligible: why no prediction applies to a patient, or None.
        course: HbA1c at each of `MONTHS`, a column each.
        at_target: whether the baseline HbA1c already met the target.
    """

    baselines: pd.DataFrame
    ineligible: Array
    course: pd.DataFrame
    at_target: Array
    horizons: dict[int, Horizon]


def build_cohort(records: Records, settings: InsulinSettings) -> InsulinCohort:
    size, tests = len(records.patients), followed_values(records, "hba1c")
    cover = spells(records, "insulin", 0)
    issued = records.exposure[records.exposure["drug_class"] == "insulin"]
    start = np.floor(first_days(patient_rows(issued), days(issued["start"]), size))
    started = ~np.isnan(start)
    day = np.where(started, start, pd.Series(tests.day).groupby(tests.patient).max().reindex(range(size)))
    values = baseline_values(records, day, settings.baseline_days, settings.lookback_days)

    population, washout = population_rules(records), records.timeline_settings.prevalent_days
    at_start = [
        Rule(
            f"{washout} days of earlier records without insulin",
            ~(start < np.floor(days(records.timeline["entry"])) + washout),
        ),
        Rule(
            f"An HbA1c from {settings.baseline_days} days before the start to {DAYS_AFTER} days after",
            values["hba1c"].notna().to_numpy(),
        ),
    ]
    shared = [*population, Rule("Prescribed insulin outside hospital", started), *at_start]
    if earlier := settings.prior_hba1c_days:
        prior = tests.find(patient_days_from(start - 1), LookupRule(earlier - 1, 0)) >= 0
        shared.append(Rule(f"An HbA1c in the {earlier} days before the start", prior))
    due = {months: start + round(months * DAYS_PER_YEAR / 12) for months in MONTHS[1:]}
    window = LookupRule(settings.window_days, settings.window_days)
    later = {months: tests.at(patient_days_from(due[months]), window) for months in due}
    course = pd.DataFrame({0: values["hba1c"]} | {months: each.value for months, each in later.items()})
    molar = records.vocabulary.variables["hba1c"].unit(si=True)
    whole = molar.shown(course).round()

    def follow_up_rules(months: int) -> list[Rule]:
        tested = later[months].day[None]
        last = due[months] + settings.window_days
        continued = _continued(records, cover, start + settings.continued_days, last)
        return [
            Rule(
                f"Alive and still followed at {months} months",
                days(records.timeline["end"]) >= due[months] - settings.window_days,
            ),
            Rule(f"Insulin continued past day {settings.continued_days}", continued),
            Rule(f"An HbA1c within {settings.window_days} days of {months} months", ~np.isnan(tested[0])),
            Rule("On insulin in the year before that test", covered(cover, tested - 365, tested)[0]),
        ]

    def horizon(months: int) -> Horizon:
        rules = follow_up_rules(months)
        if settings.both_horizons:
            (other,) = set(HORIZONS) - {months}
            met = pd.isna(apply_rules(follow_up_rules(other), size)[1])
            rules.append(Rule(f"On insulin and tested at {other} months too", met))
        fell, reached = whole[0] - whole[months] >= settings.fall, whole[months] <= settings.target
        return Horizon(*apply_rules([*shared, *rules], size), fell.to_numpy(), reached.to_numpy())

    dates = pd.to_datetime(day, unit="D").astype("datetime64[s]")
    about = {"patient_id": records.patients["patient_id"].astype(str), "started": started, "date": dates}
    return InsulinCohort(
        pd.DataFrame(about).join(values),
        apply_rules([*population, *at_start], size)[1],
        course,
        (whole[0] <= settings.target).to_numpy(),
        {months: horizon(months) for months in HORIZONS},
    )


def _continued(records: Records, cover: tuple[Array, Array, Array], day: Array, until: Array) -> Array:
    """Whether insulin issued by `until` lasts past `day`.

    Cover includes days of grace, which alone must not prolong a course that is stated to be short.
    """
    drugs = records.medications
    issues = drugs[(drugs["drug_class"] == "insulin") & ~drugs["inpatient"]]
    patient, stated = patient_rows(issues), issues["end_date"].where(issues["end_date"] > issues["date"])
    lasting = ~(np.floor(days(stated)) <= day[patient]) & (days(issues["date"]) <= until[patient])
    return np.asarray(
        covered(cover, day[None] + 1, until[None])[0] & np.bincount(patient, lasting, len(day)).astype(bool)
    )


def usable_horizons(cohort: InsulinCohort) -> dict[int, Horizon]:
    """The horizons with enough starters and enough of each outcome. Skips the analysis if none has."""
    if usable := {months: each for months, each in cohort.horizons.items() if each.enough}:
        return usable
    found = "; ".join(
        "at {} months, {:,} found, of whom {:,} responded".format(months, *each.counts)
        for months, each in cohort.horizons.items()
    )
    attrition = cohort.horizons[HORIZONS[0]].attrition
    cause = greatest_loss(attrition)
    raise SkippedError(
        f"Insulin starters with an HbA1c at the start and at follow-up: {found}. {FEWEST_STARTERS} are "
        f"needed, with at least {FEWEST_EVENTS} who responded and {FEWEST_EVENTS} who did not.{cause}",
        attrition,
    )
