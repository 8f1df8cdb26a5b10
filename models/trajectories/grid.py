"""Lays dated records on the grid of steps."""

from itertools import pairwise

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.trajectories.cohort import months_after, positions
from diatlas.models.trajectories.series import TimeSeries, followed_steps, series_of
from diatlas.models.trajectories.settings import TrajectorySettings
from diatlas.records.tables import DAY, DAYS_PER_YEAR, Records
from diatlas.records.threads import in_threads

ROWS_A_BLOCK = 2**18


class StepGrid:
    """The steps of each eligible patient: calendar months from their time zero to the end of follow-up."""

    def __init__(
        self,
        records: Records,
        rows: Array,
        zero: Array,
        settings: TrajectorySettings,
        steps: int | None = None,
    ) -> None:
        """Lays out steps from `zero`, the time zero of each of `rows`; by default as many as anyone has."""
        self.records, self.rows, self.zero = records, rows, zero
        self.end = records.timeline["end"].to_numpy()[rows]
        self.step_days = settings.step_months * DAYS_PER_YEAR / 12
        months = range(0, (settings.steps + 1) * settings.step_months, settings.step_months)
        self.edges = np.column_stack([months_after(self.zero, month) for month in months])
        self.lengths = (self.edges[:, :-1] <= self.end[:, None])[:, :steps].sum(axis=1)
        self.steps = steps or int(self.lengths.max())
        self.place = np.full(len(records.patients), -1, np.int32)
        self.place[self.rows] = np.arange(len(self.rows))

    def step(self, patient: Array, dates: Array) -> Array:
        """The step in which each date falls: -1 before the window, and the number of steps after it."""
        guess = np.rint((dates - self.zero[patient]) / DAY / self.step_days)
        nearest_edge = np.clip(guess, 0, self.edges.shape[1] - 1).astype(np.int32)
        return np.asarray(nearest_edge - (dates < self.edges[patient, nearest_edge]))

    def _select(
        self, table: pd.DataFrame, column: str, names: tuple[str, ...], date: str
    ) -> tuple[Array, ...]:
        """The row, patient, step and feature of each of the cohort's events up to the end of follow-up."""
        patient = self.place[table["patient_id"].cat.codes.to_numpy()]
        feature, dates = positions(table[column], names), table[date].to_numpy()
        rows = np.flatnonzero((patient >= 0) & (feature >= 0) & (dates <= self.end[patient]))
        return rows, patient[rows], self.step(patient[rows], dates[rows]), feature[rows]

    def measurements(self, names: tuple[str, ...]) -> Array:
        """The mean of each step's measures."""
        table = self.records.measurements
        means = np.full((len(self.rows), self.steps, len(names)), np.nan, np.float32)
        # Each block holds whole patients, so no two blocks share a cell.
        codes = table["patient_id"].cat.codes.to_numpy()
        cuts = [*np.unique(np.searchsorted(codes, codes[::ROWS_A_BLOCK])), len(table)]
        blocks = (table.iloc[start:stop] for start, stop in pairwise(cuts))
        for cells, found in in_threads(lambda block: self._means(block, names), blocks):
            means.ravel()[cells] = found
        return means

    def _means(self, table: pd.DataFrame, names: tuple[str, ...]) -> tuple[Array, Array]:
        """The flat positions of the cells that these rows fill, and their means."""
        rows, patient, step, variable = self._select(table, "variable", names, "date")
        # ">60" says nothing about an eGFR's course.
        capped = ((table["variable"] == "egfr") & (table["censored"] != 0)).to_numpy()[rows]
        inside = (step >= 0) & (step < self.steps) & ~capped
        shape = (len(self.rows), self.steps, len(names))
        cell = np.ravel_multi_index((patient[inside], step[inside], variable[inside]), shape)
        first = cell.min(initial=np.prod(shape))
        counts = np.bincount(cell - first)
        total = np.bincount(cell - first, table["value"].to_numpy()[rows[inside]])
        filled = np.flatnonzero(counts)
        return first + filled, total[filled] / counts[filled]

    def _spells(
        self, features: int, patient: Array, feature: Array, first: Array, last: Array | int
    ) -> Array:
        changes = np.zeros((len(self.rows), self.steps + 1, features), np.int16)
        np.add.at(changes, (patient, np.clip(first, 0, self.steps), feature), 1)
        np.add.at(changes, (patient, np.clip(last + 1, 0, self.steps), feature), -1)
        present = changes.cumsum(axis=1, dtype=np.int16)[:, :-1] > 0
        return np.asarray(present & followed_steps(self.lengths, self.steps)[:, :, None])

    def conditions(self, names: tuple[str, ...]) -> Array:
        """Whether each condition was diagnosed by the end of each step. These conditions do not resolve."""
        _, patient, step, condition = self._select(self.records.diagnoses, "condition", names, "date")
        return self._spells(len(names), patient, condition, step, self.steps)

    def drugs(self, names: tuple[str, ...]) -> Array:
        """Whether each drug class covered any day of each step."""
        rows, patient, step, drug = self._select(self.records.exposure, "drug_class", names, "start")
        last = self.step(patient, self.records.exposure["end"].to_numpy()[rows])
        return self._spells(len(names), patient, drug, step, last)

    def series(self, values: Array, conditions: tuple[str, ...], drugs: tuple[str, ...]) -> TimeSeries:
        """The patients' series, with `values` from `measurements`."""
        flags = np.concatenate([self.conditions(conditions), self.drugs(drugs)], axis=2)
        return series_of(self.patients(), values, flags)

    def patients(self) -> pd.DataFrame:
        people, timeline = self.records.patients.iloc[self.rows], self.records.timeline.iloc[self.rows]
        birth = people["birth_date"].to_numpy()
        onset = timeline["onset"].where(timeline["onset_known"]).to_numpy()
        entry = timeline["entry"].to_numpy()
        entry = self.step(np.arange(len(entry)), np.where(np.isnat(entry), self.zero, entry))
        return pd.DataFrame(
            {
                "patient_id": people["patient_id"].array,
                "sex": people["sex"].array,
                "time_zero": self.zero,
                "age": (self.zero - birth) / DAY / DAYS_PER_YEAR,
                "age_at_onset": (onset - birth) / DAY / DAYS_PER_YEAR,
                "duration": (self.zero - onset) / DAY / DAYS_PER_YEAR,
                "steps": self.lengths,
                "entry": np.clip(entry, 0, self.lengths - 1),
                "died": (timeline["end_reason"] == "death").to_numpy() & (self.end < self.edges[:, -1]),
            }
        )
