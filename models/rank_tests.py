"""Whether groups differ: Kruskal-Wallis, then Dunn's test of each pair."""

from itertools import combinations

import numpy as np
import pandas as pd

from models.analysis import Array


def rank_tests(values: Array, groups: Array) -> tuple[float, dict[tuple[int, int], float]]:
    """The overall p, and each pair's, adjusted by Bonferroni. Missing values are left out.

    On yes-or-no values this is Pearson's chi-squared test, with n - 1 for n.
    """
    from scipy.special import chdtrc, ndtr  # slow to import, and the server starts without it

    known = ~np.isnan(values)
    present, group = np.unique(groups[known], return_inverse=True)
    ranks = pd.Series(values[known]).rank().to_numpy()
    # The ranks' own variance holds the correction for ties.
    if len(present) < 2 or not (variance := ranks.var(ddof=1)):
        return np.nan, {}
    sizes = np.bincount(group)
    means = np.bincount(group, ranks) / sizes
    overall = chdtrc(len(present) - 1, sizes @ (means - ranks.mean()) ** 2 / variance)
    pairs = list(combinations(range(len(present)), 2))
    adjusted = {}
    for a, b in pairs:
        z = abs(means[a] - means[b]) / np.sqrt(variance * (1 / sizes[a] + 1 / sizes[b]))
        adjusted[int(present[a]), int(present[b])] = min(float(2 * ndtr(-z) * len(pairs)), 1.0)
    return float(overall), adjusted
