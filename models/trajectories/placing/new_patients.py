"""Builds new patients' series by a run's rules. Nothing about one patient comes from another's rows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array, SkippedError
from diatlas.models.attrition import TYPE_2, apply_rules, population_rules, unmet_rule
from diatlas.models.history import known_lists, patient_rows
from diatlas.models.novelty import UNLIKE
from diatlas.models.recognition import NOT_FOUND
from diatlas.models.trajectories.cohort import Windows, months_after
from diatlas.models.trajectories.features import Features
from diatlas.models.trajectories.placing.restored import RestoredModel
from diatlas.models.trajectories.placing.time_zero import choose_time_zero
from diatlas.models.trajectories.series import TimeSeries
from diatlas.records.tables import DAY, Records

COMMONLY_MISSING = 0.01
"""Missing variables are imputed where this share of the run's patients lacked as much."""


@dataclass(frozen=True)
class NewPatients:
    """New patients' series. `reason` and `eligible` cover everyone, and the rest only those in `rows`."""

    reason: Array
    eligible: Array
    """Whether the run's rules would have admitted them."""
    rows: Array
    time_zero: Array
    series: TimeSeries
    variables: Array
    flags: Array
    """Which variables, and which flags, are known of each patient. The others are unknown, not absent."""
    complete: Array
    """Whether they have as much as the run asked of its own patients, and nothing is unknown."""


def read_new_patients(
    restored: RestoredModel, records: Records, listed: tuple[bool, bool] = (False, False)
) -> NewPatients:
    """Builds new patients' series, with the reason why any cannot be placed.

    `listed` says that conditions, and drugs, are known even of a patient who has none.
    """
    windows = Windows(records, restored.settings, Features(restored.variables, (), (), ()))
    if not len(windows.date):
        wanted = ", ".join(map(records.vocabulary.label, restored.variables))
        raise SkippedError(f"The records have no measurements of any of these: {wanted}.")
    zero, in_run = choose_time_zero(windows, restored)
    rows = np.flatnonzero(~np.isnat(zero))
    own = in_run[rows] != NOT_FOUND
    followed = _followed_as_in_run(records, restored, zero, in_run)
    series = restored.read_series(followed, rows, zero[rows])

    has = np.asarray(np.isfinite(series.values).any(axis=1))
    variables = has | (own | _lacks_the_usual(restored, series))[:, None]
    lists = (np.column_stack(known_lists(records)) | listed)[rows]
    # One of the run's patients who had no condition, or no drug, needs no row to say so.
    had = np.split(restored.series.flags[in_run[rows][own]], [len(restored.conditions)], axis=2)
    lists[own] |= np.column_stack([~each.any(axis=(1, 2)) for each in had])
    known = np.repeat(lists, [len(restored.conditions), len(restored.drugs)], axis=1)

    reason = np.full(len(zero), "None of the run's variables is measured during follow-up.", object)
    reason[rows[has.any(axis=1)]] = None
    reason[sexless := rows[restored.stratum(series) < 0]] = (
        "The run's clusters go by sex, which is not recorded."
    )
    reason[rows[restored.novelty.is_novel(restored.level_and_spread(series))]] = UNLIKE
    excluded = unmet_rule(apply_rules(population_rules(records), len(zero))[1])
    reason = np.where(pd.isna(excluded), reason, excluded)

    eligible = windows.eligible(zero)
    eligible[sexless] = False
    if restored.result.design.time_zero == "onset":
        eligible &= records.timeline["onset_known"].to_numpy() & (zero == windows.onset)
    elif restored.result.design.time_zero == "first_measurement":
        eligible &= zero == windows.first_measurement()
    complete = eligible[rows] & variables.all(axis=1) & known.all(axis=1)
    if _needs_diabetes_code(restored) and not records.timeline_settings.already_selected:
        eligible &= records.timeline["diabetes_type"].notna().to_numpy()
    return NewPatients(reason, eligible, rows, zero[rows], series, variables, known, complete)


def visits_outside(restored: RestoredModel, records: Records, new: NewPatients) -> Array:
    """Counts, for each of `new.rows`, the days with a measurement that lie outside their window."""
    table = records.measurements
    table = table[table["variable"].isin(restored.variables)]
    patient, day = patient_rows(table), table["date"].to_numpy().astype("datetime64[D]")
    close = months_after(new.time_zero, restored.steps * restored.settings.step_months)
    last = np.minimum(close - DAY, records.timeline["end"].to_numpy()[new.rows])
    at = np.searchsorted(new.rows, patient).clip(max=len(new.rows) - 1)
    outside = (new.rows[at] == patient) & ((day < new.time_zero[at].astype(day.dtype)) | (day > last[at]))
    opens_visit = np.append(True, (patient[1:] != patient[:-1]) | (day[1:] != day[:-1]))
    return np.bincount(at[outside & opens_visit], minlength=len(new.rows))


def _followed_as_in_run(records: Records, restored: RestoredModel, zero: Array, in_run: Array) -> Records:
    """Gives the run's own patients the follow-up that they had, which may outlast their last record."""
    end = records.timeline["end"].to_numpy().copy()
    lengths = np.where(in_run == NOT_FOUND, 0, restored.series.lengths[in_run])
    for length in np.unique(lengths[lengths > 0]).tolist():
        rows, step = lengths == length, restored.settings.step_months
        opens, closes = (months_after(zero[rows], each * step) for each in (length - 1, length))
        end[rows] = np.clip(end[rows], opens, closes - DAY)
    return replace(records, timeline=records.timeline.assign(end=end))


def _lacks_the_usual(restored: RestoredModel, series: TimeSeries) -> Array:
    """Whether each patient has most variables, and lacks only what the run's did after as many visits."""
    measured = np.isfinite(series.values)
    lacks, visits = np.asarray(~measured.any(axis=1)), measured.any(axis=2).sum(axis=1)
    usual = 2 * lacks.sum(axis=1) < lacks.shape[1]
    for count in np.unique(visits[usual]):
        rows, theirs = visits == count, restored.steps_until_measured > count
        most = np.quantile(theirs.sum(axis=1), 1 - COMMONLY_MISSING)
        rare = theirs.mean(axis=0) < COMMONLY_MISSING
        usual[rows] &= (lacks[rows].sum(axis=1) <= most) & ~lacks[rows][:, rare].any(axis=1)
    return np.asarray(usual)


def _needs_diabetes_code(restored: RestoredModel) -> bool:
    """Whether the run applied its rule on the type of diabetes, and did not set it aside."""
    attrition = restored.result.attrition
    return bool(((attrition["rule"] == TYPE_2) & (attrition["note"] == "")).any())
