"""Fills numba's cache with the loops that the first clusters need, in the order that a fit meets them.

Compiling holds Python's lock, so a first fit runs this in a process of its own while it reads the records.
"""

import numpy as np

from diatlas.models.clustering.shoulder import find_shoulder, misfits
from diatlas.models.trajectories.encoding.kernel import gak_matrix
from diatlas.models.trajectories.encoding.lstm import LstmPass


def compile_loops() -> None:
    series, line = np.ones((2, 2, 2), np.float32), np.linspace(-2, 2, 20)
    gak_matrix(series, np.full(2, 2), 1.0)
    layer = LstmPass(np.ones((5, 8), np.float32), series, series[0])
    layer.gradient(layer.outputs)
    misfits(line[None])
    find_shoulder(line, line > 1)


if __name__ == "__main__":
    compile_loops()
