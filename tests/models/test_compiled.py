"""The first fit on a machine compiles, and later ones load the cache. Both must give the same digits."""

import os
import subprocess
import sys

DIGESTS = """
from hashlib import sha256
import numpy as np
from diatlas.models.clustering.kmeans import k_means
from diatlas.models.clustering.shoulder import find_shoulder
from diatlas.models.insulin.forest import forest_votes
from diatlas.models.insulin.support_vectors import margins
from diatlas.models.logistic import logistic_path, penalty_grid
from diatlas.models.response.sampler import sample_sparse
from diatlas.models.trajectories.encoding.kernel import gak_matrix
from diatlas.models.trajectories.encoding.lstm import LstmPass

rng = np.random.default_rng(0)
x = rng.normal(size=(777, 23))
y = (x[:, 0] + rng.logistic(size=777) > 0) * 1.0
layer = LstmPass(x[:6, :12].astype('f4'), x[:630, 0].reshape(9, 2, 35), np.ones((9, 35)))
for found in (
    np.append(*layer.gradient(layer.outputs)),
    find_shoulder(x[:, 0] + 4 * (x[:, 1] > 1), x[:, 1] > 1).members,
    forest_votes(x, y, x[:50], 20, 5, rng),
    margins(x, y, x[:50], (1.0,)),
    logistic_path(x, y, penalty_grid(x, y), 0.5),
    gak_matrix(rng.normal(size=(100, 10, 23)), rng.integers(1, 11, 100), 9.0),
    np.append(*k_means(x[:, :3], 5, 10, rng)),
    sample_sparse(x.T @ x, y @ x, np.arange(24), np.zeros(23, int), 20, rng),
):
    print(sha256(found).hexdigest())
"""

SIGNATURES = """
import numpy as np
from numba.core.dispatcher import Dispatcher
from diatlas.models.clustering import shoulder
from diatlas.models.clustering.pursuit import best_split
from diatlas.models.trajectories.encoding import kernel, lstm
from diatlas.models.trajectories.compiling import compile_loops
from diatlas.models.trajectories.encoding.episodes import EpisodeEncoder
from diatlas.models.trajectories.settings import TrajectorySettings

loops = [each for module in (shoulder, kernel, lstm) for each in vars(module).values()]
points = np.random.default_rng(0).normal(0, 4, (300, 10)).astype("f4")
compile_loops()
for _ in range(2):
    print(sum(len(each.signatures) for each in loops if isinstance(each, Dispatcher)))
    EpisodeEncoder(TrajectorySettings(training_steps=10)).fit(points).transform(points)
    best_split(points)
"""


def test_what_is_compiled_beside_a_first_fit_is_all_that_its_encoder_and_search_need():
    before, after = map(int, subprocess.check_output([sys.executable, "-c", SIGNATURES]).split())
    assert before == after >= 7


def test_fresh_and_cached_code_agree_to_the_last_digit(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    fresh, cached = (
        subprocess.check_output([sys.executable, "-c", DIGESTS], env=environment).split() for _ in range(2)
    )
    assert len(fresh) == 8
    assert fresh == cached
