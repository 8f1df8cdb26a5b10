"""A Gibbs sampler for a regression in which most terms are zero.

Each term's coefficients are normal, with a standard deviation out of `SCALES`. How often each scale occurs
is learned for each kind of term. The sampler sees only the normal equations, so its time does not grow with
the number of patients.
"""

import numpy as np
from numba import njit

from diatlas.models.analysis import Array

SCALES = np.array([0.0, 0.04, 0.1, 0.25, 0.6])
"""In standard deviations of the noise."""
_PRIOR_COUNTS = np.array([1.0, 1.0, 0.5, 0.1])
"""Of each scale but zero, for each kind of term."""
_TERMS_TO_A_ZERO = 5
"""The prior count of zero is one for so many terms, so a numerous kind is expected to be sparser."""
_WARM_UP, _THINNING = 100, 3


def sample_sparse(
    gram: Array, moments: Array, bounds: Array, kinds: Array, draws: int, rng: np.random.Generator
) -> Array:
    """Draws coefficients, as `[draw, column]`, given X'X and X'y for noise of variance 1.

    Term `t` has the columns from `bounds[t]` up to `bounds[t + 1]`, and is of kind `kinds[t]`.
    """
    gram, moments = gram.copy(), moments.copy()
    wide = [slice(*bounds[at : at + 2]) for at in np.flatnonzero(np.diff(bounds) > 1)]
    # Turning each term's columns to be orthogonal leaves its prior alone, and lets them be drawn singly.
    turns = [np.linalg.eigh(gram[term, term])[1] for term in wide]
    for term, turn in zip(wide, turns, strict=True):
        gram[term], moments[term] = turn.T @ gram[term], turn.T @ moments[term]
        gram[:, term] = gram[:, term] @ turn
    prior = np.array([[terms / _TERMS_TO_A_ZERO, *_PRIOR_COUNTS] for terms in np.bincount(kinds)])
    drawn: Array = _sweep(gram, moments, bounds, kinds, prior, draws, rng)
    for term, turn in zip(wide, turns, strict=True):
        drawn[:, term] = drawn[:, term] @ turn.T
    return drawn


@njit(cache=True, nogil=True)
def _sweep(
    gram: Array,
    unexplained: Array,
    bounds: Array,
    kinds: Array,
    prior: Array,
    draws: int,
    rng: np.random.Generator,
) -> Array:
    """Draws each term's scale and then its coefficients, keeping `unexplained` at X'y less X'X times them."""
    diagonal = np.diag(gram)
    ratios = 1 + np.outer(diagonal, SCALES**2)
    variances, penalties = SCALES**2 / ratios, np.log(ratios)
    drawn, now = np.zeros((draws, len(gram))), np.zeros(len(gram))
    counts, odds = np.zeros_like(prior), np.zeros(len(SCALES))
    shares = np.zeros_like(counts)
    for sweep in range(-_WARM_UP, draws * _THINNING):
        for kind, scale in np.ndindex(counts.shape):
            shares[kind, scale] = np.log(rng.standard_gamma(prior[kind, scale] + counts[kind, scale]))
            counts[kind, scale] = 0
        for term in range(len(kinds)):
            greatest = -np.inf
            for scale in range(len(SCALES)):
                log_odds = shares[kinds[term], scale]
                for column in range(bounds[term], bounds[term + 1]):
                    pull = unexplained[column] + diagonal[column] * now[column]
                    log_odds += (pull**2 * variances[column, scale] - penalties[column, scale]) / 2
                odds[scale], greatest = log_odds, max(greatest, log_odds)
            total = 0.0
            for scale in range(len(SCALES)):
                odds[scale] = total = total + np.exp(odds[scale] - greatest)
            scale, share = 0, rng.random() * total
            while odds[scale] < share:
                scale += 1
            counts[kinds[term], scale] += 1
            for column in range(bounds[term], bounds[term + 1]):
                pull = unexplained[column] + diagonal[column] * now[column]
                variance = variances[column, scale]
                new = variance * pull + np.sqrt(variance) * rng.standard_normal() if scale else 0.0
                step, now[column] = new - now[column], new
                drawn[max(sweep, 0) // _THINNING, column] = new
                for other in range(len(now) if step else 0):
                    unexplained[other] -= step * gram[column, other]
    return drawn
