"""Chooses each new patient's time zero, from their own records alone."""

from dataclasses import replace
from datetime import date

import numpy as np

from diatlas.models.analysis import Array
from diatlas.models.history import patient_rows
from diatlas.models.recognition import NOT_FOUND, KnownPatients
from diatlas.models.trajectories.cohort import Windows
from diatlas.models.trajectories.grid import StepGrid
from diatlas.models.trajectories.placing.restored import RestoredModel
from diatlas.records.tables import NO_DATE, Records

FULL_ENOUGH = 2 / 3
"""A patient's window is their earliest with this share of the measured steps that their fullest has."""


def choose_time_zero(windows: Windows, restored: RestoredModel) -> tuple[Array, Array]:
    """Returns each patient's time zero, and their row among the run's patients if they are one of them."""
    design = restored.result.design
    if design.start:
        return _calendar_zero(windows, restored, design.start)
    zero = windows.first_measurement()
    zero = np.where(np.isnat(zero), windows.first(np.ones(len(windows.date), bool)), zero)
    if design.time_zero == "onset":
        onset = np.where(windows.records.timeline["onset_known"], windows.onset, NO_DATE)
        zero = np.where(windows.eligible(onset), onset, zero)
    return zero, _find_in_run(windows.records, restored, [zero])[1]


def _calendar_zero(windows: Windows, restored: RestoredModel, start: date) -> tuple[Array, Array]:
    """Opens each window on an anniversary of the run's, so that the year itself makes no difference.

    The run's own patients keep the window that they had.
    """
    months = _months_since(start, windows.date)
    first, last = np.full(windows.count, np.nan), np.full(windows.count, np.nan)
    np.fmin.at(first, windows.patient, months // 12)
    np.fmax.at(last, windows.patient, months // 12)
    span = int(np.nanmax(last - first, initial=0))
    earlier = (restored.steps * restored.settings.step_months + 11) // 12

    def anniversary(years: Array) -> Array:
        month = np.datetime64(start, "M") + (12 * years).astype("timedelta64[M]")
        return np.asarray(month + np.timedelta64(start.day - 1, "D"), "datetime64[s]")

    candidates = [
        anniversary(np.where(first + years <= last, first + years, np.nan))
        for years in range(-earlier, span + 1)
    ]
    fitted, row = _find_in_run(windows.records, restored, candidates)
    own_months = months - 12 * first[windows.patient].astype(int)
    own = anniversary(first + _years_passed_over(windows, restored, own_months, span))
    return np.where(row == NOT_FOUND, own, fitted), row


def _months_since(start: date, dates: Array) -> Array:
    shifted = (dates - np.timedelta64(start.day - 1, "D")).astype("datetime64[M]")
    return np.asarray((shifted - np.datetime64(start, "M")).astype(int))


def _years_passed_over(windows: Windows, restored: RestoredModel, months: Array, span: int) -> Array:
    """How many years after their first each patient's window opens. `months` counts from that first year.

    A few old results would otherwise open it on empty years, or on years before the diabetes.
    """
    onset = np.where(windows.records.timeline["onset_known"], windows.onset, NO_DATE)
    measured = np.zeros((windows.count, 12 * (span + 1)), bool)
    counted = ~(windows.date < onset[windows.patient])
    measured[windows.patient[counted], months[counted]] = True
    step, held = restored.settings.step_months, np.zeros((windows.count, span + 1), np.int16)
    for year in range(span + 1):
        window = measured[:, 12 * year : 12 * year + restored.steps * step]
        held[:, year] = np.logical_or.reduceat(window, np.arange(0, window.shape[1], step), axis=1).sum(
            axis=1
        )
    # Measures from before onset do not count, but a window may open on them, as the run's did.
    opens = np.zeros(held.shape, bool)
    opens[windows.patient, months // 12] = True
    held *= opens
    return np.asarray((opens & (held >= FULL_ENOUGH * held.max(axis=1, keepdims=True))).argmax(axis=1))


def _find_in_run(records: Records, restored: RestoredModel, candidates: list[Array]) -> tuple[Array, Array]:
    """The candidate time zero at which a patient's series is that of one of the run's, and that one's row."""
    fitted, found = np.full(len(records.patients), NO_DATE), np.full(len(records.patients), NOT_FOUND)
    table, patient = records.measurements, patient_rows(records.measurements)
    # One variable rules out nearly everyone, at a fraction of the cost.
    leading = replace(records, measurements=table[table["variable"] == restored.variables[0]])

    def find(among: Records, known: KnownPatients, names: tuple[str, ...], rows: Array, zero: Array) -> Array:
        grid = StepGrid(among, rows, zero[rows], restored.settings, restored.steps)
        return known.find(grid.measurements(names))

    for zero in candidates:
        rows = np.flatnonzero(~np.isnat(zero) & (found == NOT_FOUND))
        if len(rows):
            rows = rows[
                find(leading, restored.known_by_first, restored.variables[:1], rows, zero) != NOT_FOUND
            ]
        if len(rows):
            among = replace(records, measurements=table[np.isin(patient, rows)])
            found[rows], fitted[rows] = (
                find(among, restored.known, restored.variables, rows, zero),
                zero[rows],
            )
    return fitted, found
