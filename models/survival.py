"""Time to an event: cumulative incidence, the log-rank test, Cox models, their checks and concordance."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.intervals import Z95

_BLOCK = 2048  # rows, which then stay in the processor's cache
_NO_PENALTY = 1e-6  # keeps constant and collinear columns solvable
_PENALTIES = np.geomspace(0.1, 1e6, 29)
_MANY_EVENTS, _EVERY = 10_000, 16
_STEPS = 40  # in which a patient's predicted risk is summed


def incidence(time: Array, event: Array, competing: Array, at: Array) -> pd.DataFrame:
    """The Aalen-Johansen `incidence` at the given times, with `low`, `high` and the number `at_risk`.

    With no competing events it is one minus Kaplan-Meier, with Greenwood's log-log 95% interval.
    """
    index, times = pd.factorize(time, sort=True)  # which hashes, where `np.unique` would sort them all
    counts = np.array([np.bincount(index, each) for each in (None, event, event | competing)])
    risk, low, high = tallied_incidence(times, counts, at)
    at_risk = len(time) - np.r_[0, counts[0].cumsum()].astype(int)[np.searchsorted(times, at)]
    return pd.DataFrame({"time": at, "incidence": risk, "low": low, "high": high, "at_risk": at_risk})


def tallied_incidence(times: Array, counts: Array, at: Array) -> Array:
    """The `incidence` and its limits in three rows, from three counts at each of some rising times.

    They count all who leave, those with the event, and those with it or a competing one. Time is their last
    axis, and any before it are groups.
    """
    # A first step, in which nothing happens, stands for any time before the others.
    leaving, cases, ended = np.concatenate([np.zeros((*counts.shape[:-1], 1)), counts], axis=-1)
    n = np.maximum(leaving[..., ::-1].cumsum(-1)[..., ::-1], 1)
    free = np.ones(n.shape)
    (1 - ended / n)[..., :-1].cumprod(-1, out=free[..., 1:])
    share = free * cases / n
    risk = np.minimum(share.cumsum(-1), 1)
    # The delta-method variance, with its squares expanded into running sums.
    a, b = ended / (n * np.maximum(n - ended, 1)), share / n
    passed = np.searchsorted(times, at, side="right")
    summed = a * risk + b
    first, second, third = (
        each.cumsum(-1)[..., passed] for each in (a, summed, (summed + b) * risk + b * free * (n - cases) / n)
    )
    risk = risk[..., passed]
    error = np.sqrt(np.maximum(risk**2 * first - 2 * risk * second + third, 0))
    rest = 1 - risk
    with np.errstate(all="ignore"):  # a risk of 0 or 1 has no interval, whatever the power
        power = np.exp(Z95 * error / (rest * np.log(rest)))
        low, high = (np.where(risk * rest > 0, 1 - rest**p, risk) for p in (power, 1 / power))
    return np.array([risk, low, high])


def log_rank(leaving: Array, events: Array) -> tuple[float, float]:
    """The chi-square statistic and p-value for equal hazards in all groups. NaN where nothing compares.

    The arguments count all who leave and those with the event, as `[group, time]`.
    """
    at_risk = leaving[:, ::-1].cumsum(axis=1)[:, ::-1]
    n, cases = at_risk.sum(axis=0).clip(1), events.sum(axis=0)
    share, spread = at_risk / n, cases * (n - cases) / (n - 1).clip(1)
    excess = events.sum(axis=1) - share @ cases
    covariance = np.diag(share @ spread) - (share * spread) @ share.T
    statistic, _, p = _score_test(excess, covariance)
    return statistic, p


def _score_test(score: Array, covariance: Array) -> tuple[float, int, float]:
    from scipy.special import chdtrc  # slow to import, and the server starts without it

    values, vectors = np.linalg.eigh(covariance)
    informative = values > 1e-8
    if not informative.any():
        return np.nan, 0, np.nan
    statistic = float(np.sum((score @ vectors[:, informative]) ** 2 / values[informative]))
    return statistic, int(informative.sum()), float(chdtrc(informative.sum(), statistic))


def ranked_time(time: Array, event: Array) -> Array:
    """Each time as one minus the Kaplan-Meier estimate just before it, a scale that no outlier stretches."""
    index = pd.factorize(time, sort=True)[0]
    at_risk = np.bincount(index)[::-1].cumsum()[::-1]
    return np.asarray(1 - np.r_[1, np.cumprod(1 - np.bincount(index, event) / at_risk)][index])


def predicted_risk(time: Array, causes: list[tuple[Array, Array]], at: float) -> Array:
    """Each patient's risk of the first of some competing causes by a time, from a Cox model of each.

    A cause is whether each patient had it, and their linear predictor. Baseline hazards are Breslow's.
    """
    times, index = np.unique(time, return_inverse=True)
    step = np.minimum(np.ceil(times * _STEPS / at), _STEPS + 1).astype(int)
    weights = np.array([np.exp(predictor - predictor.max()) for _, predictor in causes])
    baselines = [
        np.bincount(step, np.bincount(index, had) / np.bincount(index, weight)[::-1].cumsum()[::-1])
        for (had, _), weight in zip(causes, weights, strict=True)
    ]
    risk, free = np.zeros(len(time)), np.ones(len(time))
    for baseline in np.array(baselines).T[: _STEPS + 1]:
        hazard = baseline @ weights
        leaving = free * -np.expm1(-hazard)
        risk += leaving * baseline[0] * weights[0] / hazard.clip(1e-300)
        free -= leaving
    return risk


@dataclass(frozen=True)
class Trend:
    """The score for a change with time in each coefficient of a Cox model, and the scores' covariance."""

    score: Array
    covariance: Array

    def test(self, columns: Array) -> tuple[float, int, float]:
        """The chi-square statistic, degrees of freedom and p-value for no change in the marked columns."""
        return _score_test(self.score[columns], self.covariance[np.ix_(columns, columns)])


@dataclass(frozen=True)
class CoxFit:
    coefficients: Array
    penalties: Array
    information: Array

    @property
    def errors(self) -> Array:
        errors: Array = np.sqrt(np.abs(np.diag(np.linalg.inv(self.information))))
        return errors


class Cox:
    """Proportional hazards models of one outcome, with Efron's handling of ties."""

    def __init__(self, time: Array, event: Array) -> None:
        from scipy.sparse import csr_array

        event_times = np.unique(time[event])
        # A patient's tier is the number of event times at which they are at risk.
        tier = np.searchsorted(event_times, time, side="right")
        self._tier, self._event = tier, event
        self._cases = np.flatnonzero(event)[np.argsort(tier[event], kind="stable")]
        self._case_tier = tier[self._cases]
        tied = np.bincount(self._case_tier, minlength=len(event_times) + 1)
        place = np.arange(len(self._cases)) - (tied.cumsum() - tied)[self._case_tier]
        self._fraction = place / tied[self._case_tier]
        # Sums weighted rows by tier: first everyone else's, then the cases'.
        self._sums = csr_array(
            (np.ones(len(time)), (tier + len(tied) * event, np.arange(len(time)))), (2 * len(tied), len(time))
        )

    def fit(self, x: Array) -> CoxFit:
        """Fits by maximum partial likelihood. A coefficient that diverges gets a very large error."""
        start, penalties = np.zeros(x.shape[1]), np.full(x.shape[1], _NO_PENALTY)
        if len(self._cases) > _MANY_EVENTS:  # a start from some of the patients halves the steps over all
            rough = Cox(self._tier[::_EVERY], self._event[::_EVERY]).fit(x[::_EVERY])
            start = np.where(rough.errors < 1, rough.coefficients, 0)
        return self._maximise(x, start, penalties, self._derivatives(x, start), tolerance=1e-8)

    def extend(self, x: Array, base: CoxFit) -> CoxFit:
        """Extends `base`, a fit to the first columns of `x`, with the rest under a shared ridge penalty.

        The penalty maximises the marginal likelihood, in its quadratic approximation at `base`, so columns
        that add nothing cost next to nothing however many they are.
        """
        old = len(base.coefficients)
        start = np.r_[base.coefficients, np.zeros(x.shape[1] - old)]
        _, score, information = derivatives = self._derivatives(x, start)
        shared = np.linalg.solve(information[:old, :old] + np.diag(base.penalties), information[:old, old:])
        values, vectors = np.linalg.eigh(information[old:, old:] - information[old:, :old] @ shared)
        values, grid = values.clip(0), _PENALTIES[:, None]
        evidence = ((score[old:] @ vectors) ** 2 / (values + grid) - np.log1p(values / grid)).sum(axis=1)
        penalties = np.r_[base.penalties, np.full(len(values), _PENALTIES[evidence.argmax()])]
        return self._maximise(x, start, penalties, derivatives, tolerance=1)

    def trend(self, x: Array, fit: CoxFit, time: Array) -> Trend:
        """Grambsch and Therneau's test of proportional hazards, as a score test for `x` times `time`.

        `time` is each patient's, on the scale along which a coefficient is suspected to change.
        """
        _, weight, hazard, means = self._risk_sets(x, fit.coefficients)
        when = time[self._cases] - time[self._cases].mean()
        plain, shared, own = (
            (x.T * (weight * self._exposure(hazard * when**power))) @ x - (means.T * when**power) @ means
            for power in range(3)
        )
        explained = shared @ np.linalg.solve(plain + np.diag(fit.penalties), shared)
        return Trend(when @ (x[self._cases] - means), own - explained)

    def _maximise(
        self, x: Array, beta: Array, penalties: Array, at: tuple[float, Array, Array], tolerance: float
    ) -> CoxFit:
        """Takes Newton steps until one's squared length, in standard errors, is within the tolerance."""
        for _ in range(40):
            best = at[0] - penalties @ beta**2 / 2
            score, information = at[1] - penalties * beta, at[2] + np.diag(penalties)
            step = np.linalg.solve(information, score)
            if step @ score < tolerance:
                return CoxFit(beta + step, penalties, information)
            for _ in range(30):
                at = self._derivatives(x, beta + step)
                if at[0] - penalties @ (beta + step) ** 2 / 2 >= best:
                    break
                step /= 2
            beta = beta + step
        return CoxFit(beta, penalties, information)

    def _derivatives(self, x: Array, beta: Array) -> tuple[float, Array, Array]:
        """The log partial likelihood, its gradient and the information."""
        predictor, weight, hazard, means = self._risk_sets(x, beta)
        expected = weight * self._exposure(hazard)
        information, roots = -(means.T @ means), np.sqrt(expected)[:, None]
        for first in range(0, len(x), _BLOCK):
            weighted = x[first : first + _BLOCK] * roots[first : first + _BLOCK]
            information += np.dot(weighted.T, weighted)
        likelihood = predictor[self._cases].sum() + np.log(hazard).sum()
        return likelihood, np.dot(self._event - expected, x), information

    def _risk_sets(self, x: Array, beta: Array) -> tuple[Array, Array, Array, Array]:
        """Each patient's predictor and weight; at each event, the hazard and the mean of those at risk."""
        predictor = x @ beta
        predictor -= predictor.max()
        weight = np.exp(predictor.clip(-200))
        self._sums.data = weight[self._sums.indices]
        sums = np.column_stack([self._sums @ np.ones(len(x)), self._sums @ x])
        others, cases = sums.reshape(2, -1, sums.shape[1])
        at_risk = (others + cases)[::-1].cumsum(axis=0)[::-1]
        totals = at_risk[self._case_tier] - self._fraction[:, None] * cases[self._case_tier]
        hazard = 1 / totals[:, 0]
        return predictor, weight, hazard, totals[:, 1:] * hazard[:, None]

    def _exposure(self, hazard: Array) -> Array:
        """For each patient, the sum of a value per event over the events at which they are at risk."""
        exposure: Array = np.bincount(self._case_tier, hazard, 1).astype(float).cumsum()[self._tier]
        exposure[self._cases] -= np.bincount(self._case_tier, hazard * self._fraction)[self._case_tier]
        return exposure


def concordance(time: Array, event: Array, risks: Array, strata: Array) -> tuple[Array, Array]:
    """Harrell's C for each row of `risks`, over pairs within a stratum, and each patient's influence on it.

    The root sum of squares of a row of influences is its standard error, and likewise for the difference
    of two rows. The work grows with the square of a stratum's size.
    """
    lead, pairs = np.zeros(risks.shape), np.zeros(len(time))
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata == stratum)
        cases = members[event[members]]
        gap = time[members] - time[cases, None]
        comparable = (gap > 0) | ((gap == 0) & ~event[members])
        pairs[members] += comparable.sum(axis=0)
        pairs[cases] += comparable.sum(axis=1)
        for risk, total in zip(risks, lead, strict=True):
            first, second = risk[cases, None], risk[members]
            sign = ((first > second).view(np.int8) - (first < second).view(np.int8)) * comparable
            total[members] += sign.sum(axis=0, dtype=np.int32)
            total[cases] += sign.sum(axis=1, dtype=np.int32)
    count = pairs.sum() or np.nan
    somers = lead.sum(axis=1) / count
    return (1 + somers) / 2, (lead - somers[:, None] * pairs) / count
