"""Each option against no change: crude, and weighted for who gets it and who is tested again."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.history import patient_rows
from diatlas.models.intervals import newcombe
from diatlas.models.treatment.common import common_weights, common_years
from diatlas.models.treatment.decisions import NO_CHANGE
from diatlas.models.treatment.features import EARLY, TREND, YEAR
from diatlas.models.treatment.shares import Share, p_value
from diatlas.models.treatment.weighting import imbalance, mean_and_greatest, mean_and_sd, propensities

CONFOUNDERS = ("hba1c", f"{TREND}hba1c", "age", "sex", "duration", "bmi", "egfr", "cvd", "heart_failure")
ESTIMATES = (
    *("controlled_share", "controlled_low", "controlled_high"),
    *("difference", "difference_low", "difference_high", "p_crude"),
    *("adjusted_difference", "adjusted_low", "adjusted_high", "p_adjusted"),
    *("mean_imbalance", "greatest_imbalance"),
)
_LEAST_CHANCE = 0.1
"""The floor on the probability of having an outcome, so that no decision stands for more than ten."""
_LEAST_EFFECTIVE = 3
_FIRM, _LOOSE = 2, 40
"""The slack in balancing the index result and the date, and all else."""
_MOST_IMBALANCE = 0.25
"""In those two, in standard deviations. An option that stays further from the population is not compared."""


def confounders(target: str) -> list[str]:
    return list(dict.fromkeys([target, TREND + target, *CONFOUNDERS]))


def compare_options(
    decisions: pd.DataFrame,
    features: pd.DataFrame,
    target: str,
    least_patients: int,
    least_share: float = 0,
    modifiers: Sequence[str] = (),
) -> pd.DataFrame:
    """Compares each new treatment with no change, among decisions that share an active treatment.

    The first row is no change, and the rest go from the commonest. All adjusted differences are for one
    population, which is alike in the confounders and the `modifiers`.

    An option with too few patients has `enough` false, and counts alone.
    """
    table = count_options(decisions, least_patients, least_share)
    arm = pd.Index(table["new_treatment"]).get_indexer(pd.Index(decisions["new_treatment"]))
    controlled, patients = decisions["controlled"].to_numpy(), patient_rows(decisions)
    arms = {at: ~np.isnan(controlled) & (arm == at) for at, enough in enumerate(table["enough"]) if enough}

    def share(option: int, weights: Array) -> Share:
        rows = arms[option] & (weights > 0)
        return Share.of(controlled[rows], patients[rows], weights[rows])

    shares = {option: share(option, np.ones(len(arm))) for option in arms}
    rows = {
        option: _named("controlled_share", "controlled", each.interval()) for option, each in shares.items()
    }
    if len(arms) > 1 and 0 in arms:
        rows[0]["difference"] = 0
        covariates = features.reindex(columns=confounders(target)).to_numpy(float)
        for option in list(arms)[1:]:
            gaps = imbalance(covariates[arms[option]], covariates[arms[0]])
            rows[option] |= dict(zip(ESTIMATES[-2:], mean_and_greatest(gaps), strict=True))
            rows[option] |= _contrast(("difference", "difference", "p_crude"), shares[option], shares[0])
        names = list(dict.fromkeys([*confounders(target), *modifiers]))
        weights, comparable = _weights(features, names, arm, arms, patients, least_patients)
        weighted = {option: share(option, weights) for option in comparable}
        for option in comparable[1:]:
            if min(weighted[option].effective, weighted[0].effective) >= _LEAST_EFFECTIVE:
                columns = "adjusted_difference", "adjusted", "p_adjusted"
                rows[option] |= _contrast(columns, weighted[option], weighted[0])
    estimates = np.array([[rows.get(at, {}).get(name, np.nan) for name in ESTIMATES] for at in table.index])
    p_values = [ESTIMATES.index(name) for name in ("p_crude", "p_adjusted")]
    estimates[:, p_values] = np.minimum(estimates[:, p_values] * (len(arms) - 1), 1)
    return pd.concat([table, pd.DataFrame(estimates, columns=list(ESTIMATES))], axis=1)


def _weights(
    features: pd.DataFrame, names: list[str], arm: Array, arms: dict[int, Array], patients: Array, least: int
) -> tuple[Array, list[int]]:
    """The weights that make the arms alike, and the arms for which they do: no change first, or none."""
    kept = common_years(arms, features[YEAR].to_numpy().astype(int), patients, least)
    usable = [option for option, own in arms.items() if len(pd.unique(patients[own & kept])) >= least]
    kept &= np.isin(arm, usable)
    weights = np.zeros(len(arm))
    if len(usable) < 2:
        return weights, []
    own, measured = arm[kept], np.any(list(arms.values()), axis=0)[kept]
    design, slack = _design(features[kept], names)
    chance = np.ones(len(own))
    # After a change, retesting follows other habits, so the changes share a model of their own.
    for group, named in ((own == 0, []), (own > 0, usable[1:])):
        if not measured[group].all():
            columns = np.column_stack([design[group], own[group, None] == named])
            chance[group] = propensities(columns, measured[group]).clip(_LEAST_CHANCE)
    weights[kept], means = common_weights(design, slack, own, np.where(measured, chance, np.nan))
    left = np.array([weights[kept][own == option] @ design[own == option, 1:] - means for option in usable])
    alike = np.abs(left[:, slack == _FIRM]).max(axis=1, initial=0) <= _MOST_IMBALANCE
    return weights, np.compress(alike & alike[0], usable).tolist()


def count_options(decisions: pd.DataFrame, least_patients: int, least_share: float = 0) -> pd.DataFrame:
    """Counts each new treatment's `decisions` with an outcome, those `controlled`, and its patients."""
    arm, given = pd.factorize(decisions["new_treatment"].array)
    names = list(dict.fromkeys([NO_CHANGE, *given]))  # no change has a row even if nobody had it
    arm = np.array([names.index(each) for each in given], int)[arm]
    controlled, fate = decisions["controlled"].to_numpy(), decisions["fate"].array
    measured = ~np.isnan(controlled)
    pairs = patient_rows(decisions) * len(names) + arm

    def patients(rows: Any) -> Array:
        return np.bincount(pd.unique(pairs[rows]) % len(names), minlength=len(names))

    counts = {
        "patients": patients(measured),
        "decisions": np.bincount(arm[measured], minlength=len(names)),
        "controlled": np.bincount(arm[controlled == 1], minlength=len(names)),
        "patients_controlled": patients(controlled == 1),
        "patients_uncontrolled": patients(controlled == 0),
        "patients_died": patients(fate == "died"),
        "patients_not_measured": patients(fate == "not measured"),
        "patients_changed_later": patients(measured & decisions["changed_later"].to_numpy()),
    }
    order = sorted(range(len(names)), key=lambda at: (at > 0, -counts["decisions"][at], names[at]))
    enough = (counts["patients"] >= least_patients) & (counts["decisions"] >= least_share * measured.sum())
    table = {"new_treatment": pd.array(names, "str"), **counts, "enough": enough}
    return pd.DataFrame({name: column[order] for name, column in table.items()})


def _design(features: pd.DataFrame, names: list[str]) -> tuple[Array, Array]:
    """The design matrix of standardised confounders, the index result first, and the slack in balancing each.

    A missing value gets the mean and an indicator.
    """
    values = features.reindex(columns=[YEAR, *names, EARLY]).to_numpy(float)
    # Neither prescribing nor control is linear in the result, and guidelines change from year to year.
    hinges = [np.maximum(each[:, None] - np.quantile(each, [0.35, 0.7]), 0) for each in values[:, :2].T]
    columns = np.column_stack([values, np.isnan(values), *hinges])
    mean, spread = mean_and_sd(columns)
    varies = spread > 1e-6
    standard = np.nan_to_num((columns[:, varies] - mean[varies]) / spread[varies], copy=False)
    slack = np.where(np.arange(len(varies)) < 2, _FIRM, _LOOSE)
    return np.column_stack([np.ones(len(columns)), standard]), slack[varies]


def _named(name: str, stem: str, interval: Array) -> dict[str, Any]:
    return dict(zip((f"{stem}_low", name, f"{stem}_high"), interval, strict=True))


def _contrast(names: tuple[str, str, str], option: Share, unchanged: Share) -> dict[str, Any]:
    interval = newcombe(option.interval(), unchanged.interval())
    return _named(*names[:2], interval) | {names[2]: p_value(option, unchanged)}
