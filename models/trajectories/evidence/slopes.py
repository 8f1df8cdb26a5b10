"""How fast each measurement changes in each cluster."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from models.analysis import Array
from models.trajectories.evidence import profiles
from models.trajectories.evidence.random_slopes import RandomSlopes
from records.tables import DAYS_PER_YEAR, Records

_FEWEST_PATIENTS = 3


def cluster_slopes(
    records: Records,
    patients: pd.DataFrame,
    features: pd.DataFrame,
    labelings: dict[int, Array],
    rows: Array,
    window_end: Array,
) -> pd.DataFrame:
    """Change within patients, from exact values on their own dates, within the window and after onset.

    Age and duration advance together, so both enter as they were at time zero, and the slope is the change
    in one more year of each. Patients whose duration is unknown thus count like any other.
    """
    measurements = records.measurements
    position = np.full(len(records.patients), -1)
    position[rows] = np.arange(len(rows))
    who, date = position[measurements["patient_id"].cat.codes], measurements["date"].to_numpy()
    years = (date - patients["time_zero"].to_numpy()[who]) / np.timedelta64(1, "D") / DAYS_PER_YEAR
    first_year = np.fmax(0, -patients["duration"].to_numpy(float) - 0.5 / DAYS_PER_YEAR)
    usable = (who >= 0) & (years >= first_year[who]) & (date < window_end[who])
    usable &= (date <= records.timeline["end"].to_numpy()[rows][who]) & (measurements["censored"] == 0)
    covariates = np.hstack([profiles.age_and_sex(patients), profiles.duration(patients)])
    covariates = covariates[:, covariates.any(axis=0)]
    members = {k: profiles.indicators(labels) for k, labels in labelings.items()}

    found = []
    for name in profiles.measurement_names(features):
        variable = records.vocabulary.variables[name]
        chosen = np.flatnonzero(usable & (measurements["variable"] == name))
        patient, time, value = who[chosen], years[chosen], measurements["value"].to_numpy(float)[chosen]
        repeated = np.bincount(patient[1:], (np.diff(patient) == 0) & (np.diff(time) > 0), len(patients)) > 0
        if variable.kind == "nominal" or repeated.sum() < _FEWEST_PATIENTS or np.ptp(value) == 0:
            continue
        value = profiles.logarithm(value) if variable.skewed else value
        model = RandomSlopes(patient, (time - time.mean()) / time.std(), value - value.mean(), len(patients))
        for k, clusters in members.items():
            fit = model.fit(np.hstack([clusters, covariates]), clusters)
            own = slice(-clusters.shape[1], None)
            estimates = zip(repeated @ clusters, fit.coefficients[own], fit.errors[own], strict=True)
            found += [
                (k, name, cluster, int(count), variable.skewed, slope / time.std(), error / time.std())
                for cluster, (count, slope, error) in enumerate(estimates)
                if count >= _FEWEST_PATIENTS
            ]
    table = pd.DataFrame(found, columns=["k", "variable", "cluster", "patients", "log", "slope", "error"])
    margin = stdtrit(table["patients"].to_numpy(float) - 1, 0.975) * table["error"]
    return table.assign(low=table["slope"] - margin, high=table["slope"] + margin)
