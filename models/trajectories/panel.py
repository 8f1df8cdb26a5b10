"""The eligible patients' series: as recorded, standardised, completed, and as a table."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array, SkippedError
from diatlas.models.ordering import canonical_order
from diatlas.models.trajectories.cohort import TrajectoryCohort
from diatlas.models.trajectories.features import Features
from diatlas.models.trajectories.grid import StepGrid
from diatlas.models.trajectories.imputation import Imputer, neighbours
from diatlas.models.trajectories.scaling import Scaler
from diatlas.models.trajectories.series import TimeSeries
from diatlas.models.trajectories.settings import TrajectorySettings
from diatlas.records.tables import Records
from diatlas.records.threads import in_threads

LEAST_COVERAGE = 0.1
MOST_IMPUTER_PATIENTS = 20_000
CHECKED_PATIENTS, HIDDEN_SHARE = 2_500, 0.1


@dataclass(frozen=True)
class TrajectoryPanel:
    features: Features
    patients: pd.DataFrame
    recorded: TimeSeries
    scaled: TimeSeries
    completed: Array
    described: Array
    discrete: tuple[bool, ...]
    scaler: Scaler
    imputer: Imputer
    order: Array
    """The patients at random, in an order that comes from their series and not from their ids."""

    def feature_table(self) -> pd.DataFrame:
        features = self.features
        groups = [
            (features.variables, "measurement", True),
            (features.described, "measurement", False),
            (features.conditions, "condition", True),
            (features.drugs, "drug", True),
        ]
        rows = [(name, role, modelled) for names, role, modelled in groups for name in names]
        return pd.DataFrame(rows, columns=["name", "role", "modelled"])

    def table(self) -> pd.DataFrame:
        """Builds the table that is stored as `TrajectoryResult.panel`."""
        followed, features = self.recorded.followed, self.features
        patient, step = np.nonzero(followed)
        filled = self.scaler.inverse_transform(self.completed, self.recorded)
        recorded = [*np.moveaxis(self.recorded.values, 2, 0), *np.moveaxis(self.described, 2, 0)]
        columns: dict[str, object] = {
            "patient_id": pd.Categorical.from_codes(patient, pd.Index(self.patients["patient_id"])),
            "step": step.astype(np.int8),
        }
        for column, name in enumerate(features.variables + features.described):
            values = recorded[column][followed]
            measured = np.isfinite(values)
            columns[name] = (
                np.where(measured, values, filled[:, :, column][followed])
                if name in features.variables
                else values
            )
            columns[f"{name}_measured"] = measured
        columns.update(
            zip(features.conditions + features.drugs, self.recorded.flags[followed].T, strict=True)
        )
        return pd.DataFrame(columns, copy=False)

    def imputation_error(self, seed: int) -> pd.DataFrame:
        """Hides some measures, imputes them with models that never saw them, and compares."""
        rng = np.random.default_rng(seed)
        rows = self.order[:CHECKED_PATIENTS]
        truth, scaled = self.recorded[rows], self.scaled[rows]
        # A first measure is never hidden, so there is always one to carry forward.
        later = np.isfinite(truth.values) & (np.isfinite(truth.values).cumsum(axis=1) > 1)
        hidden = later & (rng.random(later.shape) < HIDDEN_SHARE)
        rest = replace(scaled, values=np.where(hidden, np.nan, scaled.values))
        guesses = {
            "model_error": self.scaler.inverse_transform(Imputer(seed).fit(rest).transform(rest), truth),
            "carried_error": np.take_along_axis(
                truth.values, np.maximum(neighbours(rest.values)[0], 0), axis=1
            ),
        }
        counts = hidden.sum(axis=(0, 1))
        errors = {
            name: np.sqrt(
                ((guess - truth.values) ** 2).sum(axis=(0, 1), where=hidden) / np.maximum(counts, 1)
            )
            for name, guess in guesses.items()
        }
        table = pd.DataFrame({"variable": self.features.variables, "hidden": counts, **errors})
        return table[table["hidden"] > 0].reset_index(drop=True)


def _measured_enough(grid: StepGrid, features: Features) -> tuple[Features, Array, Array]:
    """Splits the variables into modelled and descriptive. A rare or constant one only describes."""
    names = np.array(features.variables + features.described)
    values = grid.measurements(tuple(names))
    coverage = np.isfinite(values).any(axis=1).mean(axis=0)
    varies = np.fmax.reduce(values, axis=(0, 1)) > np.fmin.reduce(values, axis=(0, 1))
    modelled = np.isin(names, features.variables) & (coverage >= LEAST_COVERAGE) & varies
    if not modelled.any():
        raise SkippedError("No measurement varies among the eligible patients.")
    described = ~modelled & (coverage > 0)
    features = replace(
        features, variables=tuple(names[modelled].tolist()), described=tuple(names[described].tolist())
    )
    return features, values[:, :, modelled], values[:, :, described]


def build_panel(records: Records, cohort: TrajectoryCohort, settings: TrajectorySettings) -> TrajectoryPanel:
    grid = StepGrid(records, cohort.rows, cohort.table["time_zero"].to_numpy()[cohort.rows], settings)
    features, values, described = _measured_enough(grid, cohort.features)
    patients, recorded = grid.patients(), grid.series(values, features.conditions, features.drugs)
    terms = [records.vocabulary.variables[name] for name in features.variables]
    discrete = tuple(term.kind != "numeric" for term in terms)
    order = canonical_order(
        values, recorded.flags, recorded.lengths, recorded.female, recorded.age, seed=settings.seed
    )
    scaler = Scaler(tuple(term.skewed for term in terms), discrete).fit(recorded)
    scaled = replace(recorded, values=scaler.transform(recorded))
    imputer = Imputer(settings.seed).fit(scaled[order[:MOST_IMPUTER_PATIENTS]])
    completed = np.concatenate(
        list(in_threads(lambda rows: imputer.transform(scaled[rows]), scaled.batches()))
    )
    return TrajectoryPanel(
        features, patients, recorded, scaled, completed, described, discrete, scaler, imputer, order
    )
