"""Finds the features that change what a drug does, which need not predict the outcome at all."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import chdtrc

from diatlas.models.analysis import Array
from diatlas.models.group_tests import SIGNIFICANT
from diatlas.models.treatment.decisions import HIGHER, NO_CHANGE, started_and_stopped

MOST_MODIFIERS = 4
_LEAST_PATIENTS = 30
"""Who made a change, for its effect to be examined."""


def changes_made(decisions: pd.DataFrame, patients: Array) -> Array:
    """A column of 0 and 1 for each start, stop or higher dose that enough patients had."""
    pairs = decisions.groupby(["active_treatment", "new_treatment"], observed=True)
    kinds = pd.Series(["|".join(_changes(*pair)) for pair in pairs.size().index])
    made = kinds.str.get_dummies().to_numpy(float)[pairs.ngroup()]
    return np.asarray(made[:, [len(set(patients[each > 0])) >= _LEAST_PATIENTS for each in made.T]])


def _changes(active: str, new: str) -> list[str]:
    if new == NO_CHANGE or new.startswith(HIGHER):
        return [new] * (new != NO_CHANGE)
    started, stopped = started_and_stopped(active, new)
    return [*started, *(f"-{drug}" for drug in stopped)]


def find_modifiers(
    x: Array, index: int, tested: list[int], changes: Array, outcome: Array, patients: Array
) -> dict[int, float]:
    """The columns of `x` on which the changes' effects depend, each with its effects' size.

    One at a time, a column joins a regression of the log outcome if its products with the changes, or its
    square's, pass a score test that is clustered by patient, after Bonferroni's adjustment.

    Args:
        x: standardised features, with none missing.
        index: the column of the index result, with which every effect may grow.
        tested: the columns that may be chosen.

    Returns:
        By column: the variance of what it does to an effect, over that of what the index result foretells.
    """
    if not changes.shape[1] or not tested:
        return {}
    x, y, patient = x.clip(-4, 4), np.log(outcome), pd.factorize(patients)[0]
    shapes = {(column, 1): x[:, column] for column in tested}
    shapes |= {(column, 2): x[:, column] ** 2 for column in tested if len(np.unique(x[:, column])) > 2}
    level = SIGNIFICANT / len(shapes)
    # A bend that is left out would pass for a modifier wherever prescribing follows the same feature.
    result = np.column_stack([x[:, index], *(np.maximum(x[:, index] - knot, 0) for knot in (-0.5, 0.5, 1.5))])
    base = [np.ones(len(y)), x, x**2, result, changes, changes * result[:, :1], changes * result[:, 2:3]]
    foretold = np.cov(x[:, index], y)[0, 1] ** 2
    found: dict[int, float] = {}
    changed = np.flatnonzero(changes.any(axis=1))
    made, makers = changes[changed], [np.flatnonzero(each) for each in changes.T]
    while shapes and len(found) < MOST_MODIFIERS:
        design = np.column_stack(base)
        sizes, axes = np.linalg.eigh(design.T @ design)
        spanned = sizes > 1e-12 * sizes[-1]
        vectors = design @ (axes[:, spanned] / np.sqrt(sizes[spanned]))
        residual = y - vectors @ (vectors.T @ y)
        # A patient's scores are sums over their decisions, so the basis is summed once for every test.
        sums = csr_array((residual, (patient, np.arange(len(y)))))
        summed, offered, tests = sums @ vectors, np.array([*shapes.values()]).T, {}
        # Each shape's products with the changes: `[shape, change, axis]` and `[shape, change, patient]`.
        alongs = np.stack([offered[rows].T @ vectors[rows] for rows in makers], axis=1)
        totals = np.stack([(sums[:, rows] @ offered[rows]).T for rows in makers], axis=1)
        for (key, shape), along, total in zip(shapes.items(), alongs, totals, strict=True):
            products = (made.T * shape[changed] ** 2) @ made
            tests[key] = _test(products - along @ along.T, (total - along @ summed.T).T)
        best = min(tests, key=lambda key: tests[key][0])
        if tests[best][0] >= level:
            break
        base.append(changes * shapes.pop(best)[:, None])
        effect = base[-1] @ tests[best][1]
        found[best[0]] = found.get(best[0], 0) + effect[changed].var() / max(foretold, 1e-12)
    return found


def _test(products: Array, scores: Array) -> tuple[float, Array]:
    """The p-value for adding some columns to a regression, and their slopes.

    It takes the cross-products of what the regression leaves of them, and each patient's scores.
    """
    useful, total = np.diag(products) > 1e-6, scores.sum(axis=0)
    if not useful.any():
        return 1.0, np.zeros(len(useful))
    spread = (scores.T @ scores)[np.ix_(useful, useful)]
    statistic = total[useful] @ np.linalg.pinv(spread, 1e-12, hermitian=True) @ total[useful]
    return float(chdtrc(useful.sum(), statistic)), np.linalg.pinv(products, 1e-9, hermitian=True) @ total
