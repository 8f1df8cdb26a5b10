"""Gower's distance beside R's `cluster::daisy` and the `gower` package, and a fit of 100,000 patients.

python -m benchmarks.heterogeneity

It needs `Rscript` with the cluster package (Debian's r-cran-cluster), and installs `gower` into a
temporary folder.
"""

import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.planted_visits import plant
from models.gower import Gower, Kind
from models.heterogeneity.analysis import HETEROGENEITY
from records.reading import records_from_frames

PATIENTS, REPEATS, LARGE = 5_000, 15, 100_000
MIXED: list[Kind] = [*["numeric"] * 6, "nominal", *["binary"] * 3]
DAISY = """
d <- read.csv("mixed.csv"); d[[7]] <- factor(d[[7]]); library(cluster); best <- Inf
for (i in 1:3) best <- min(best, system.time(D <- daisy(d, "gower", type = list(symm = 8:10)))[["elapsed"]])
writeBin(as.vector(D), "daisy.bin"); cat(best)
"""


def ours(frame: pd.DataFrame, kinds: list[Kind], *, square: bool) -> np.ndarray:
    """From the raw table to the same shape as the peer returns."""
    gower = Gower(dict(zip(frame.columns, kinds, strict=True))).fit(frame)
    rows = gower.transform(frame)
    return gower.distances(rows, rows) if square else gower.condensed(rows)


def report(
    peer: str, seconds: float, theirs: np.ndarray, frame: pd.DataFrame, kinds: list[Kind], target: int
) -> None:
    square = theirs.ndim == 2
    error = np.nanmax(np.abs(ours(frame, kinds, square=square) - theirs))
    best = min(timeit.repeat(lambda: ours(frame, kinds, square=square), number=1, repeat=REPEATS))
    print(f"{peer}: {seconds:.3f} s; Diatlas: {best:.4f} s; largest difference {error:.0e}")
    print(f"  {seconds / best:.0f} times faster (target: {target})")


def against_daisy(folder: Path, rng: np.random.Generator) -> None:
    values = np.column_stack(
        [rng.normal(size=(PATIENTS, 6)), rng.integers([3, 2, 2, 2], size=(PATIENTS, 4))]
    ).round(6)
    frame = pd.DataFrame(values).add_prefix("x").mask(rng.random(values.shape) < 0.1)
    frame.to_csv(folder / "mixed.csv", index=False)
    seconds = float(subprocess.check_output(["Rscript", "-e", DAISY], cwd=folder))
    report("cluster::daisy, mixed, 10% missing", seconds, np.fromfile(folder / "daisy.bin"), frame, MIXED, 25)


def against_gower(folder: Path, rng: np.random.Generator) -> None:
    uv = Path(sys.executable).with_name("uv")
    subprocess.run([uv, "pip", "install", "-q", "--no-deps", "--target", folder, "gower"], check=True)
    sys.path.append(str(folder))
    peer, values = import_module("gower"), rng.normal(50, 5, (PATIENTS, 10))
    seconds = min(timeit.repeat(lambda: peer.gower_matrix(values), number=1, repeat=3))
    frame = pd.DataFrame(values).add_prefix("x")
    report("gower, numeric, complete", seconds, peer.gower_matrix(values), frame, ["numeric"] * 10, 15)


def large_fit() -> str:
    records = records_from_frames(plant(LARGE)[0]).records
    began = time.perf_counter()
    HETEROGENEITY.fit(records, HETEROGENEITY.settings(), lambda update: None).exports()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    return (
        f"A fit of {LARGE:,} patients: {time.perf_counter() - began:.1f} s, {peak:.2f} GB (target: under 2)"
    )


def main() -> None:
    # First, and in a process of its own, so that its peak memory is its own.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        print(pool.submit(large_fit).result())
    print(f"Distances between {PATIENTS:,} patients on 10 variables, best of several runs")
    with tempfile.TemporaryDirectory() as name:
        against_daisy(Path(name), np.random.default_rng(0))
        against_gower(Path(name), np.random.default_rng(1))


if __name__ == "__main__":
    main()
