"""An order of patients that comes from their own data, so that no result depends on ids or on row order."""

import numpy as np

from diatlas.models.analysis import Array


def canonical_order(*values: Array, seed: int = 0) -> Array:
    """The patients' positions, sorted by their values and then shuffled, so that any part is a random sample.

    Each array has patients on its first axis, and may have NaN. Patients who are alike in all of them come
    in no particular order, so pass everything that the result depends on, the main values first.
    """
    count = len(values[0])
    parts = [each.reshape(count, np.prod(each.shape[1:], dtype=int)) for each in values]
    # Single precision hides rounding errors, and adding zero gives -0.0 the bytes of 0.0.
    table = np.concatenate(parts, axis=1, out=np.empty((count, sum(each.shape[1] for each in parts)), "f4"))
    table += 0
    np.fmin(table, np.inf, out=table)  # NaN has many forms in bytes, and infinity one
    rows = table.astype(">f4").view(f"V{table.itemsize * table.shape[1]}").ravel()
    return np.argsort(rows, kind="stable")[np.random.default_rng(seed).permutation(count)]
