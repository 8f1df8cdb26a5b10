import numpy as np
import pytest

from diatlas.models.trajectories.encoding.course import CourseModel
from diatlas.models.trajectories.encoding.states import FlagStates
from diatlas.models.trajectories.null import simulate_null
from diatlas.models.trajectories.series import TimeSeries

TIME = np.linspace(-1, 1, 10)


def measures(curves, noise=0.5, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(len(curves), 1)) + curves + noise * rng.normal(size=curves.shape)
    return np.where(rng.random(values.shape) < 0.75, values, np.nan)


def series_of(values, flags):
    count = len(values)
    return TimeSeries(values, flags, np.full(count, 10), np.zeros(count, int), *np.full((3, count), np.nan))


def test_noise_around_a_level_is_not_reliable():
    model = CourseModel().fit(measures(np.zeros((3_000, 10))))
    assert max(*model.reliability_, model.swing_reliability_) < 0.1
    assert model.noise_ == pytest.approx(0.25, rel=0.08)


@pytest.mark.parametrize("shape", [TIME, np.cos(np.pi * TIME)])
def test_reliability_is_how_well_scores_follow_the_true_curves(shape):
    size = np.random.default_rng(1).normal(0, 0.5, 3_000)
    values = measures(np.outer(size, shape))
    model = CourseModel().fit(values)
    explained = np.corrcoef(model.transform(values)[0][:, -1], size)[0, 1] ** 2
    assert explained > 0.65
    assert model.reliability_[-1] == pytest.approx(explained, abs=0.06)


def test_erratic_patients_swing_more():
    erratic = np.arange(2_000) % 2
    values = measures(np.zeros((2_000, 10)), noise=np.where(erratic, 1.0, 0.3)[:, None])
    assert np.corrcoef(CourseModel().fit(values).transform(values)[1], erratic)[0, 1] > 0.8


def test_a_flag_is_had_or_lacked_and_an_unmeasured_discrete_variable_is_neither():
    flags = (np.arange(10) >= np.array([[10], [0], [4]]))[:, :, None]
    series = series_of(np.tile(np.array([1, 0, np.nan])[:, None, None], (1, 10, 1)), flags)
    has, lacks = np.split(FlagStates((True,)).fit(series).transform(series), 2, axis=1)
    assert has.T.tolist() == [[False, True, True], [True, False, False]]
    assert lacks.T.tolist() == [[True, False, False], [False, True, False]]


def test_the_null_keeps_correlations_gaps_and_flags_and_loses_the_groups():
    rng = np.random.default_rng(2)
    group = rng.choice([-2.0, 2.0], 3_000)
    values = np.stack([measures(np.outer(group, np.ones(10)), seed=seed) for seed in (3, 4)], axis=2)
    onset = np.where(
        values[:, :, 0].any(axis=1) & (rng.random(3_000) < 0.3 + 0.1 * group), rng.integers(-9, 9, 3_000), 10
    )
    real = series_of(values, (np.arange(10) >= onset[:, None])[:, :, None])
    null = simulate_null(real, (False, False), 3_000, seed=0)

    def correlations(series):
        return np.corrcoef(np.nanmean(series.values, axis=1).T)

    np.testing.assert_array_equal(np.isnan(null.values), np.isnan(real.values))
    np.testing.assert_allclose(correlations(null), correlations(real), atol=0.07)
    np.testing.assert_array_equal(null.flags, real.flags)
    for series, peaked in ((real, False), (null, True)):
        counts = np.histogram(np.nanmean(series.values[:, :, 0], axis=1), [-2.5, -1.5, -0.5, 0.5, 1.5, 2.5])[
            0
        ]
        assert (counts[2] > max(counts[0], counts[4])) == peaked
