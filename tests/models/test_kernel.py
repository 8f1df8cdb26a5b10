import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tslearn.metrics import cdist_gak, gak, sigma_gak

from diatlas.models.trajectories.encoding.kernel import SubsetKernel, gak_matrix


def walks(count, steps, channels, seed=0):
    return np.random.default_rng(seed).normal(size=(count, steps, channels)).cumsum(axis=1)


@pytest.mark.parametrize(("count", "steps", "channels"), [(70, 10, 24), (130, 10, 1), (8, 60, 3), (5, 1, 5)])
@pytest.mark.parametrize("width", [0.1, 1, 30])
def test_agrees_with_tslearn(count, steps, channels, width):
    series = walks(count, steps, channels)
    sigma = width * sigma_gak(series, random_state=0)
    ours = gak_matrix(series, np.full(count, steps), sigma)
    np.testing.assert_allclose(ours, cdist_gak(series, sigma=sigma), atol=1e-5)


@given(st.lists(st.integers(1, 8), min_size=2, max_size=6), st.integers(0, 99), st.floats(0.5, 20))
def test_a_pair_is_compared_on_the_steps_that_both_have(lengths, seed, sigma):
    series = walks(len(lengths), 8, 3, seed)
    ours = gak_matrix(series, np.array(lengths), sigma)
    for (i, j), shared in np.ndenumerate(np.minimum.outer(lengths, lengths)):
        assert ours[i, j] == pytest.approx(gak(series[i, :shared], series[j, :shared], sigma), abs=1e-5)


def test_a_block_is_the_mean_of_its_subsets_kernels():
    series, lengths = walks(40, 10, 7), np.full(40, 10)
    kernel = SubsetKernel(subsets=4).fit(series, lengths, np.array([0, 0, 1, 2, 3, 4, -1]))
    parts = [
        cdist_gak(series[:, :, c], sigma=s) for c, s in zip(kernel.channels_, kernel.sigmas_, strict=True)
    ]
    np.testing.assert_allclose(kernel.block(series, lengths), np.mean(parts, axis=0), atol=1e-5)
    assert kernel.channels_[0].tolist() == [0, 1, 2, 3, 4, 5]
    assert all((0 in channels) == (1 in channels) and len(channels) < 6 for channels in kernel.channels_[1:])


def test_short_series_are_not_more_alike_than_long_ones():
    series = np.repeat(walks(200, 1, 4), 10, axis=1)
    kernel = SubsetKernel().fit(series, np.full(200, 10), np.arange(4))
    long, short = (kernel.block(series, np.full(200, length)).mean() for length in (10, 3))
    assert short == pytest.approx(long, abs=0.02)


def test_a_rare_flag_has_a_usable_bandwidth():
    series, lengths = np.zeros((50, 10, 1)), np.full(50, 10)
    series[0] = 1
    block = SubsetKernel().fit(series, lengths, np.array([0])).block(series, lengths)
    assert block[1, 2] == pytest.approx(1, abs=1e-5)
    assert 0 < block[0, 1] < 0.9
