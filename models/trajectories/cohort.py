"""Who is eligible, and where each patient's window lies."""

import math
from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array, SkippedError
from diatlas.models.attrition import Rule, apply_rules, population_rules, require_patients
from diatlas.models.history import has_rows
from diatlas.models.trajectories.features import Features, choose_features
from diatlas.models.trajectories.settings import TrajectorySettings
from diatlas.records.errors import InputError
from diatlas.records.tables import DAYS_PER_YEAR, NO_DATE, Records
from diatlas.records.threads import rowwise

FEWEST_PATIENTS = 30
OTHER_TYPES = ("type1_diabetes", "gestational_diabetes", "other_diabetes")
NEARLY_AS_MANY = 0.95


@dataclass(frozen=True)
class TrajectoryCohort:
    features: Features
    table: pd.DataFrame
    """The table that is stored as `TrajectoryResult.cohort`."""
    attrition: pd.DataFrame
    time_zero: Literal["calendar", "first_measurement", "onset"]
    start: date | None
    note: str

    @property
    def rows(self) -> Array:
        """The eligible patients, as row numbers in `Records.patients`."""
        return np.flatnonzero(self.table["excluded"].isna())


def patients_needed(settings: TrajectorySettings) -> int:
    return max(FEWEST_PATIENTS, 5 * (settings.k or 0))


def months_after(dates: Array, months: int) -> Array:
    return (pd.DatetimeIndex(dates) + pd.DateOffset(months=months)).to_numpy("datetime64[s]")


def positions(column: "pd.Series[str]", names: tuple[str, ...]) -> Array:
    """Each row's place in `names`, or -1."""
    coded = column.astype("category").cat
    return np.append(pd.Index(names).get_indexer(coded.categories), -1).astype(np.int16)[
        coded.codes.to_numpy()
    ]


class Windows:
    """Applies the eligibility rules to the window that follows any choice of time zero."""

    def __init__(self, records: Records, settings: TrajectorySettings, features: Features) -> None:
        self.records, self.settings, self.features = records, settings, features
        self.count = len(records.patients)
        self.names = (
            *features.variables,
            *(name for name in features.described if name in settings.required),
        )
        self.population = population_rules(records)
        if settings.only_type2_codes:
            other = records.diagnoses[records.diagnoses["condition"].isin(OTHER_TYPES)]
            self.population.append(Rule("No code for another type of diabetes", ~has_rows(other, self.count)))
        self.onset = records.timeline["onset"].to_numpy()
        self.end = records.timeline["end"].to_numpy()
        table = records.measurements
        patient, dates = table["patient_id"].cat.codes.to_numpy(), table["date"].to_numpy()
        variable = positions(table["variable"], self.names)
        kept = (variable >= 0) & rowwise(lambda who, day: day <= self.end[who], patient, dates)
        self.patient, self.date, self.variable = patient[kept], dates[kept], variable[kept]

    def first(self, rows: Array) -> Array:
        """Each patient's earliest date among these measurements."""
        dates = np.full(self.count, NO_DATE)
        patient = self.patient[rows]
        leading = np.diff(patient, prepend=patient[:1] - 1) != 0
        dates[patient[leading]] = self.date[rows][leading]
        return dates

    def last(self, rows: Array) -> Array:
        """Each patient's latest date among these measurements."""
        dates = np.full(self.count, NO_DATE)
        patient = self.patient[rows]
        trailing = np.diff(patient, append=patient[-1:] + 1) != 0
        dates[patient[trailing]] = self.date[rows][trailing]
        return dates

    def first_measurement(self) -> Array:
        """The date of each patient's first HbA1c since onset, or else of their first measurement."""
        onset = np.where(self.records.timeline["onset_known"], self.onset, NO_DATE)
        before_onset = rowwise(lambda who, day: day < onset[who], self.patient, self.date)
        hba1c = self.variable == (self.names.index("hba1c") if "hba1c" in self.names else -1)
        dates = self.first(hba1c & ~before_onset)
        return np.where(np.isnat(dates), self.first(~before_onset), dates)

    def calendar(self, start: date) -> Array:
        return np.full(self.count, np.datetime64(start, "s"))

    def rules(self, zero: Array) -> list[Rule]:
        settings, modelled = self.settings, len(self.features.variables)
        close = months_after(zero, settings.steps * settings.step_months)
        inside = rowwise(lambda who, day: (day >= zero[who]) & (day < close[who]), self.patient, self.date)
        counts = np.zeros((self.count, len(self.names)), np.int32)
        np.add.at(
            counts.ravel(),
            self.patient[inside].astype(np.int32) * len(self.names) + self.variable[inside],
            np.int32(1),
        )
        needed = min(settings.min_variables, modelled)
        variables = f"{needed} variables" if needed > 1 else "a variable"
        rules = [
            *self.population,
            Rule("Followed up in the window", self.end >= zero),
            Rule(
                "Onset before the window ends",
                None if np.isnat(self.onset).all() else ~(self.onset >= close),
                "onset dates",
            ),
            Rule(
                f"{settings.min_measures} or more measures of {variables} in the window",
                (counts[:, :modelled] >= settings.min_measures).sum(axis=1) >= needed,
            ),
        ]
        for name in settings.required:
            label = self.records.vocabulary.label(name)
            met = counts[:, self.names.index(name)] > 0 if name in self.names else None
            rules.append(Rule(f"{label} measured in the window", met, label))
        sexed = self.records.patients["sex"].notna().to_numpy()
        if settings.by_sex:
            rules.append(Rule("Sex recorded", sexed if sexed.any() else None, "record of sex"))
        return rules

    def eligible(self, zero: Array) -> Array:
        return np.asarray(np.all([rule.met for rule in self.rules(zero) if rule.met is not None], axis=0))

    def fullest_year(self, at_least: float) -> tuple[date, int] | None:
        """The start of the calendar window with the most eligible patients, and their number.

        Only those measured in its first year count, or a few old results would open it on empty years.
        """
        years = rowwise(lambda day: day.astype("datetime64[Y]").astype(np.int16), self.date)
        held = {}
        for year in sorted(pd.unique(years).tolist()):
            seen = np.bincount(self.patient[years == year], minlength=self.count) > 0
            if seen.sum() >= at_least:
                start = date(1970 + year, 1, 1)
                held[start] = int((seen & self.eligible(self.calendar(start))).sum())
        most = max(held.values(), default=0)
        return next((entry for entry in held.items() if entry[1] >= NEARLY_AS_MANY * most), None)


def calendar_start(windows: Windows, settings: TrajectorySettings) -> date | None:
    if settings.start or settings.time_zero not in ("auto", "calendar"):
        return settings.start
    own = windows.first_measurement()
    eligible = own[windows.eligible(own)]
    half = len(eligible) / 2 if settings.time_zero == "auto" else 0
    fullest = windows.fullest_year(half)
    if not fullest or fullest[1] < half:
        return None
    # Where time is counted in days from entry, everyone starts on one day, and its date means nothing.
    counted = settings.time_zero == "auto" and (eligible == np.datetime64(fullest[0])).sum() > 1.8 * half
    return None if counted else fullest[0]


def _advice_on_steps(windows: Windows, zero: Array, eligible: Array) -> str | None:
    """What to do if nobody's series is as long as one step, wherever in the window it lies."""
    settings, since_zero = windows.settings, windows.date >= zero[windows.patient]
    first, last = windows.first(since_zero)[eligible], windows.last(since_zero)[eligible]
    if not (last > first).any():  # one visit each, which shorter steps would not help: follow-up decides
        last = windows.end[eligible]
    if (months_after(first, settings.step_months) <= last).any():
        return None
    days = int((last - first).max() / np.timedelta64(1, "D")) + 1
    problem = (
        f"The longest series lasts {days:,} days, which is no more than one step of "
        f"{settings.step_months} month{'s' * (settings.step_months > 1)}. A trajectory needs two steps."
    )
    if (months_after(first, 1) > last).all():
        return f"{problem} Even trajectories.step_months = 1, the shortest step, needs longer follow-up."

    def shortest_step(start: Array) -> int:
        """Whose window, opened at `start`, still holds everything."""
        window_days = (last - start).max() / np.timedelta64(1, "D")
        return math.ceil(12 * float(window_days) / DAYS_PER_YEAR / settings.steps)

    months = shortest_step(first)
    advice = f"{problem} Use shorter ones: set trajectories.step_months = {months}"
    if shortest_step(zero[eligible]) > months:
        advice += ', and trajectories.time_zero = "first_measurement"' + " with no start" * bool(
            settings.start
        )
    return f"{advice}."


def select_cohort(records: Records, settings: TrajectorySettings) -> TrajectoryCohort:
    if settings.start and settings.time_zero not in ("auto", "calendar"):
        raise InputError(
            f'trajectories.start opens a calendar window, but time_zero is "{settings.time_zero}".'
        )
    features = choose_features(records, settings)
    windows = Windows(records, settings, features)
    start = calendar_start(windows, settings)
    kind: Literal["calendar", "first_measurement", "onset"]
    before = []
    if start:
        kind, zero = "calendar", windows.calendar(start)
        note = f"Time zero is {start.day} {start:%B %Y} for everyone"
        note += "." if settings.start else ", which opens the calendar window that holds the most patients."
    elif settings.time_zero == "onset":
        known = records.timeline["onset_known"].to_numpy(bool)
        kind, zero = "onset", np.where(known, windows.onset, NO_DATE)
        note, before = "Time zero is each patient's onset.", [Rule("A known date of onset", known)]
    else:
        kind, zero = "first_measurement", windows.first_measurement()
        first = "HbA1c since onset" if "hba1c" in windows.names else "measurement"
        note = f"Time zero is each patient's first {first}"
        before = [Rule("Measured since onset", ~np.isnat(zero))]
        note += ", because they share no calendar window." if settings.time_zero == "auto" else "."
    windows.population += before
    attrition, excluded = apply_rules(windows.rules(zero), windows.count)
    require_patients(attrition, patients_needed(settings))
    if advice := _advice_on_steps(windows, zero, pd.isna(excluded)):
        raise SkippedError(advice, attrition)
    table = pd.DataFrame(
        {
            "patient_id": records.patients["patient_id"].to_numpy(),
            "onset": windows.onset,
            "time_zero": zero,
            "end_of_follow_up": windows.end,
            "excluded": pd.Series(excluded, dtype="str"),
        }
    )
    return TrajectoryCohort(features, table, attrition, kind, start, note)
