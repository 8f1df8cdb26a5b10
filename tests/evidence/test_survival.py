import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from diatlas.models.survival import Cox, concordance, incidence, log_rank

HISTORIES = st.lists(st.tuples(st.integers(1, 6), st.integers(0, 2)), min_size=1, max_size=25).map(np.array)


@pytest.fixture
def pbc(shared):
    folder = shared / "reference" / "r"
    data = pd.read_csv(folder / "pbc_input.csv")
    expected = json.loads((folder / "pbc_expected.json").read_text())
    return data["time"].to_numpy(), data["death"].to_numpy(bool), data, expected


def test_kaplan_meier_agrees_with_r(pbc, shared):
    time, death, _, _ = pbc
    expected = pd.read_csv(shared / "reference" / "r" / "pbc_km_expected.csv")
    curve = incidence(time, death, np.zeros_like(death), expected["time"].to_numpy())
    ours = 1 - curve[["incidence", "high", "low"]]
    np.testing.assert_allclose(ours, expected[["surv", "lower_loglog", "upper_loglog"]], atol=1e-10)
    np.testing.assert_array_equal(curve["at_risk"], expected["n_risk"])


def test_log_rank_agrees_with_r(pbc):
    time, death, data, expected = pbc
    counts = np.array(
        [pd.crosstab(data["edema"], time, each, aggfunc="sum").fillna(0) for each in (time * 0 + 1, death)],
        float,
    )
    statistic, p = log_rank(*counts)
    assert statistic == pytest.approx(expected["logrank_edema"]["chisq"])
    assert np.log(p) == pytest.approx(-statistic / 2)  # two degrees of freedom
    assert np.isnan(log_rank(*counts.sum(axis=1, keepdims=True))).all()


def test_cox_and_concordance_agree_with_r(pbc):
    time, death, data, expected = pbc
    expected = expected["cox_efron"]
    x = data.assign(**{"log(bili)": np.log(data["bili"])})[list(expected["coef"])].to_numpy()
    fit = Cox(time, death).fit(x)
    np.testing.assert_allclose(fit.coefficients, list(expected["coef"].values()), atol=1e-6)
    np.testing.assert_allclose(fit.errors, list(expected["se"].values()), atol=1e-5)
    scores, _ = concordance(time, death, (x @ fit.coefficients)[None], np.zeros(len(x)))
    assert scores[0] == pytest.approx(expected["concordance"])


def test_death_competes_in_a_worked_example():
    status = np.array([1, 2, 0, 1, 0])
    curve = incidence(np.arange(1, 6), status == 1, status == 2, np.array([0, 1, 3, 4]))
    # 1/5 at first; then 3/5 are free of both, and one of the two still at risk has the event.
    np.testing.assert_allclose(curve["incidence"], [0, 0.2, 0.2, 0.2 + 0.6 / 2])
    assert list(curve["at_risk"]) == [5, 5, 3, 2]


def test_incidence_intervals_cover_the_truth():
    rng = np.random.default_rng(0)
    truth, covered = (1 - np.exp(-3 * 0.6)) / 3, []
    for _ in range(600):
        times = rng.exponential([1, 0.5, 1], (200, 3))
        cause = times.argmin(axis=1)
        row = incidence(times.min(axis=1), cause == 0, cause == 1, np.array([0.6])).iloc[0]
        covered.append(row["low"] < truth < row["high"])
    assert np.mean(covered) == pytest.approx(0.95, abs=0.025)


@given(HISTORIES)
def test_incidences_of_all_causes_add_up_to_kaplan_meier(history):
    time, first, second, at = history[:, 0], history[:, 1] == 1, history[:, 1] == 2, np.arange(8)
    one, other = incidence(time, first, second, at), incidence(time, second, first, at)
    either = incidence(time, first | second, first & second, at)
    np.testing.assert_allclose(one["incidence"] + other["incidence"], either["incidence"], atol=1e-12)
    assert one["incidence"].is_monotonic_increasing
    assert (one["low"].between(0, one["incidence"] + 1e-12) & (one["high"] >= one["incidence"] - 1e-12)).all()


def test_errors_of_concordance_match_its_spread():
    rng = np.random.default_rng(1)
    found = []
    for _ in range(300):
        risk = rng.normal(size=200)
        time = rng.exponential(np.exp(-risk))
        risks = np.array([risk, risk + rng.normal(size=200)])
        c, influence = concordance(time.clip(max=1), time < 1, risks, np.arange(200) % 2)
        errors = np.linalg.norm([influence[0], influence[0] - influence[1]], axis=1)
        found.append([c[0], c[0] - c[1], *errors])
    np.testing.assert_allclose(np.mean(found, axis=0)[2:], np.std(found, axis=0)[:2], rtol=0.12)


def test_the_ridge_keeps_a_signal_and_drops_noise():
    rng = np.random.default_rng(2)
    x = rng.normal(size=(1000, 32))
    cox = Cox(rng.exponential(np.exp(-x[:, 0] - 0.7 * x[:, 1])), rng.random(1000) < 0.5)
    base = cox.fit(x[:, :1])
    signal = cox.extend(x[:, :2], base)
    np.testing.assert_allclose(signal.coefficients, cox.fit(x[:, :2]).coefficients, atol=0.02)
    noise = cox.extend(x, signal).coefficients[2:]
    assert np.linalg.norm(noise) < np.linalg.norm(cox.fit(x).coefficients[2:]) / 3


def test_separation_shows_as_a_huge_error():
    time = np.arange(1.0, 21)
    fit = Cox(time, np.ones(20, bool)).fit((time <= 10)[:, None].astype(float))
    assert fit.errors[0] > 10


def test_a_start_from_some_patients_leads_to_the_same_fit(monkeypatch):
    random = np.random.default_rng(0)
    x = np.column_stack([random.normal(size=3000), np.arange(3000) % 16 == 1])  # the sample has no 1
    time, event = random.exponential(np.exp(-x @ [0.5, 1])).round(2), random.random(3000) < 0.7
    plain = Cox(time, event).fit(x)
    monkeypatch.setattr("diatlas.models.survival._MANY_EVENTS", 500)
    started = Cox(time, event).fit(x)
    np.testing.assert_allclose(started.coefficients, plain.coefficients, rtol=1e-7)
    np.testing.assert_allclose(started.errors, plain.errors, rtol=1e-5)
