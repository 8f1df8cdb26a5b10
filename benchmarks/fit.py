"""A whole `diatlas fit --only trajectories`, beside what tslearn takes for the paper's kernels alone.

python -m benchmarks.fit [ELIGIBLE_PATIENTS]
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.kernel import PEER_PATIENTS, STEPS, tslearn_seconds_a_pair

WOMEN, MEN, SUBSETS = 5_226, 5_802, 10
ELIGIBLE_SHARE = 0.87  # a little under the demo's, so that enough patients remain


def main(eligible=WOMEN + MEN):
    with tempfile.TemporaryDirectory() as folder:
        data, environment = (
            str(Path(folder, "data")),
            os.environ | {"DIATLAS_HOME": str(Path(folder, "home"))},
        )

        def diatlas(*arguments):
            command = [sys.executable, "-P", "-m", "diatlas", *arguments]
            return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout

        diatlas("demo", data, "--patients", str(round(eligible / ELIGIBLE_SHARE)), "--seed", "11")
        start = time.perf_counter()
        print(diatlas("fit", data, "--name", "timed", "--only", "trajectories"))
        ours = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    pairs = SUBSETS * sum(n * (n + 1) / 2 for n in (WOMEN, MEN)) * (eligible / (WOMEN + MEN)) ** 2
    theirs = pairs * tslearn_seconds_a_pair(np.random.default_rng(0).normal(size=(PEER_PATIENTS, STEPS, 12)))
    print(f"The whole fit: {ours:.1f} s, {peak:.2f} GB at peak")
    print(f"tslearn's kernels, extrapolated: {theirs:,.0f} s, or {theirs / ours:.0f} times as long")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
