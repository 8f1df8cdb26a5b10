"""The global alignment kernel, beside tslearn's `cdist_gak` at its best setting."""

import timeit

import numpy as np
from tslearn.metrics import cdist_gak, sigma_gak

from benchmarks.peers import Race
from diatlas.models.trajectories.encoding.kernel import gak_matrix
from diatlas.records.threads import in_threads

STEPS, PATIENTS, PEER_PATIENTS = 10, 1_000, 250


def _a_pair(compute, patients, repeat):
    return min(timeit.repeat(compute, number=1, repeat=repeat)) / (patients * (patients + 1) / 2)


def tslearn_seconds_a_pair(series, patients=PEER_PATIENTS):
    """With the faster of one and two jobs. The trial that chooses also compiles it."""
    sigma = sigma_gak(series, random_state=0)

    def seconds(count, jobs, repeat):
        return _a_pair(lambda: cdist_gak(series[:count], sigma=sigma, n_jobs=jobs), count, repeat)

    return seconds(patients, min((None, 2), key=lambda jobs: seconds(100, jobs, 3)), 1)


def random_series(variables):
    return np.random.default_rng(variables).normal(size=(PATIENTS, STEPS, variables))


def _race(variables):
    series = random_series(variables)
    sigma, lengths = sigma_gak(series, random_state=0), np.full(PATIENTS, STEPS)
    error = np.abs(gak_matrix(series[:100], lengths[:100], sigma) - cdist_gak(series[:100], sigma=sigma))

    def two_at_once():
        return list(in_threads(lambda each: gak_matrix(each, lengths, sigma), [series, series]))

    return Race(
        f"Kernel of two ten-step series of {variables} variables",
        _a_pair(two_at_once, PATIENTS, 15) / 2,
        "tslearn",
        tslearn_seconds_a_pair(series, PATIENTS),
        500,
        f"Every pair of {PATIENTS:,} patients, two matrices at once; differs by {error.max():.0e}",
    )


def races():
    return map(_race, (3, 12, 24))
