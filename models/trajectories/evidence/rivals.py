"""Simpler accounts of the clusters: first values, flags, and the way that patients were recorded."""

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from models.analysis import Array
from models.trajectories.evidence import profiles
from models.trajectories.evidence.silhouettes import interval_silhouettes

_MOST_FITTED = 2000  # patients that place the baseline centres; everyone is then assigned


def compare_silhouettes(
    patients: pd.DataFrame,
    features: pd.DataFrame,
    panel: pd.DataFrame,
    first_values: Array,
    labelings: dict[int, Array],
    seed: int,
) -> pd.DataFrame:
    """Figure 1: our clusters against k-means on first values, and against our own labels shuffled."""
    rng = np.random.default_rng(seed)
    sample = first_values[rng.permutation(len(patients))[:_MOST_FITTED]]
    distinct = len(np.unique(sample, axis=0))
    contenders = {}
    for k, labels in labelings.items():
        baseline = KMeans(min(k, distinct), n_init=3, random_state=seed).fit(sample)
        contenders[k, "trajectories"] = labels
        contenders[k, "baseline"] = baseline.predict(first_values)
        contenders[k, "random"] = rng.permutation(labels)
    counts, widths = interval_silhouettes(patients, features, panel, np.array([*contenders.values()]), seed)
    rows = [
        (k, method, step, counts[step], width)
        for (k, method), column in zip(contenders, widths.T, strict=True)
        for step, width in enumerate(column)
    ]
    return pd.DataFrame(rows, columns=["k", "method", "step", "patients", "silhouette"])


def explain(
    patients: pd.DataFrame,
    features: pd.DataFrame,
    panel: pd.DataFrame,
    first_values: Array,
    labelings: dict[int, Array],
    seed: int,
) -> pd.DataFrame:
    flags = profiles.since_entry(patients, panel, profiles.flag_names(features))
    length = np.hstack([profiles.indicators(patients[end].to_numpy()) for end in ("entry", "steps")])
    measured = _measured_shares(patients, features, panel)
    predictors = {
        "flags": np.hstack([flags.mean(), flags.max(), flags.first(), flags.last()]),
        "first_values": first_values,
        "recording": np.column_stack([length, measured, measured == 0, _newly_diagnosed(patients)]),
        "length": length,
    }
    folds = profiles.deal_folds(np.zeros(len(patients)), seed)
    rows = []
    for name, x in predictors.items():
        if not x.shape[1]:
            continue
        for k, accuracy in _held_out_accuracy(x.astype(float), labelings, folds).items():
            chance = 1 / len(np.unique(labelings[k]))
            rows.append((k, name, accuracy, chance, max(accuracy - chance, 0) / (1 - chance or 1)))
    return pd.DataFrame(rows, columns=["k", "predictors", "accuracy", "chance", "explained"])


def follow_up(
    patients: pd.DataFrame,
    features: pd.DataFrame,
    panel: pd.DataFrame,
    labelings: dict[int, Array],
    steps: int,
    step_months: int,
) -> pd.DataFrame:
    followed = (patients["steps"] - patients["entry"]).to_numpy(float)
    values = pd.DataFrame(
        {
            "years": followed * step_months / 12,
            "complete": followed == steps,
            "measured": _measured_shares(patients, features, panel).mean(axis=1),
            "newly_diagnosed": _newly_diagnosed(patients) if patients["duration"].notna().any() else np.nan,
        }
    )
    groups = {k: values.groupby(labels) for k, labels in labelings.items()}
    tables = {k: group.size().to_frame("patients").join(group.mean()) for k, group in groups.items()}
    return pd.concat(tables, names=["k", "cluster"]).reset_index()


def _measured_shares(patients: pd.DataFrame, features: pd.DataFrame, panel: pd.DataFrame) -> Array:
    masks = [f"{name}_measured" for name in profiles.measurement_names(profiles.modelled(features))]
    return profiles.since_entry(patients, panel, masks).mean().to_numpy(float)


def _newly_diagnosed(patients: pd.DataFrame) -> Array:
    return patients["duration"].to_numpy(float) < 1


def _held_out_accuracy(x: Array, labelings: dict[int, Array], folds: Array) -> dict[int, float]:
    """By linear discriminant analysis. Clusters count alike, or a large one would hide the rest."""
    x = x - x.mean(axis=0)
    x /= x.std(axis=0).clip(1e-6)
    right = {k: np.zeros(len(x), bool) for k in labelings}
    for fold in np.unique(folds):
        held = folds == fold
        train, test = x[~held], x[held]
        scatter = train.T @ train + np.eye(x.shape[1]) * (1 + len(train) / 100)
        for k, labels in labelings.items():
            seen, members, sizes = np.unique(labels[~held], return_inverse=True, return_counts=True)
            means = profiles.indicators(members).T @ train / sizes[:, None]
            directions = np.linalg.solve(scatter - (means.T * sizes) @ means, means.T)
            scores = test @ directions - (means.T * directions).sum(axis=0) / 2
            right[k][held] = seen[scores.argmax(axis=1)] == labels[held]
    return {k: float(pd.Series(right[k]).groupby(labels).mean().mean()) for k, labels in labelings.items()}
