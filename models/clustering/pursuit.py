"""Looks through the directions of a space for the one along which a group stands out most.

Both tails of every coordinate start a mixture of two clusters, whose EM turns towards whatever goes with that
tail. Most end on a mere heavy tail, so they are judged by the test for a shoulder, not by likelihood.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from diatlas.models.analysis import Array
from diatlas.models.clustering.shoulder import find_shoulder, misfits

TAILS = (0.04, 0.18)
STEPS = (3, 12)
"""A line is tried early too, because EM leaves a faint group for a heavy tail."""
TESTED_LINES, FOLDS = 10, 8
FEWEST_MEMBERS, LEAST_SHARE = 10, 0.005


@dataclass(frozen=True)
class Bisection:
    evidence: float
    line: Array
    """The weights that give a point's place on the line, in SDs within the two parts."""
    places: Array
    chances: Array
    """The probability of being in the part that stands out, at each of the ascending `places`."""

    def members(self, points: Array) -> Array:
        return np.asarray(np.interp(points @ self.line, self.places, self.chances), np.float32)


def whiten(points: Array) -> tuple[Array, Array]:
    """Whitens a space's coordinates, and returns the matrix too. Few patients make it do so only in part."""
    centred = points - points.mean(axis=0)
    variances, axes = np.linalg.eigh((centred.T @ centred).astype(float) / len(points))
    matrix = axes / np.sqrt(variances + 1 + variances.mean() * points.shape[1] / len(points))
    return (centred @ matrix).astype(np.float32), matrix


def _bisect(white: Array, starts: Array, learning: Array | None = None) -> Iterator[tuple[Array, Array]]:
    """Takes steps of EM from each row of `starts`, and yields the `sides` and the lines after each.

    A side is 2p - 1, for a probability p of membership. It needs one pass over the points, and the next step
    overwrites it. `learning` marks the points that each start learns from, if not all.
    """
    columns, sides = np.vstack([white.T, np.ones(len(white), np.float32)]), 2 * starts - 1
    totals = columns.sum(axis=1)[None] if learning is None else np.dot(learning, columns.T)
    count = totals[:, -1:]
    while True:
        if learning is not None:
            sides *= learning
        sums = (totals + np.dot(sides, columns.T)) / (2 * count)
        share = np.clip(sums[:, -1:], 2 / count, 1 - 2 / count)
        apart = (sums - share * totals / count)[:, :-1] / (share * (1 - share))
        squared = np.vecdot(apart, apart)[:, None] + np.float32(1e-9)
        # Whitening has made the variance within the clusters less than 1 along their line.
        within = np.maximum(1 - share * (1 - share) * squared, 0.02)
        offset = np.log(share / (1 - share)) / 2 - squared * (1 - 2 * share) / (4 * within)
        np.dot(np.hstack([apart / (2 * within), offset]), columns, out=sides)
        yield np.tanh(sides, out=sides), apart / np.sqrt(squared)


def _held_out(white: Array, starts: Array, steps: int) -> Iterator[tuple[Array, Array]]:
    """For each start, each point's place and membership on a line that EM reached without that point."""
    rows = np.arange(len(white))
    fold = rows % FOLDS
    learning = np.tile((fold != np.arange(FOLDS)[:, None]).astype(np.float32), (len(starts), 1))
    sides, lines = next(islice(_bisect(white, np.repeat(starts, FOLDS, axis=0), learning), steps, None))
    own = FOLDS * np.arange(len(starts))[:, None] + fold, rows
    for place, guess in zip(np.dot(lines, white.T)[own], (1 + sides[own]) / 2, strict=True):
        yield (-place, 1 - guess) if guess.mean() > 0.5 else (place, guess)


def _promising(white: Array, starts: Array) -> dict[int, Array]:
    """The starts whose lines one body fits worst, by their numbers of steps."""
    path = [lines for _, lines in islice(_bisect(white, starts), STEPS[-1] + 1)]
    lines = np.concatenate([path[each] for each in STEPS])
    alike = lines @ lines.T
    new = np.flatnonzero(~np.triu(np.abs(alike) > 0.97, 1).any(axis=0))
    places = lines[new] @ white.T
    chosen: list[int] = []
    for line in new[np.argsort(-misfits(places / (places.std(axis=1, keepdims=True) + 1e-9)))]:
        if len(chosen) < TESTED_LINES and (alike[line, chosen] > 0.8).sum() < 2:
            chosen.append(line)
    late, start = np.divmod(chosen, len(starts))
    return {STEPS[each]: starts[start[late == each]] for each in np.unique(late)}


def best_split(points: Array) -> Bisection | None:
    """The line with the clearest shoulder, unless every shoulder is only a handful of points."""
    white, matrix = whiten(points)
    # NumPy sorts faster than it selects quantiles.
    columns, beyond = points.T.copy(), np.ceil(np.multiply(TAILS, len(points) - 1)).astype(int)
    ordered = np.sort(columns, axis=1)
    tails = [(columns > ordered[:, -1 - each, None], columns < ordered[:, each, None]) for each in beyond]
    starts = np.array(tails, np.float32).reshape(-1, len(points))
    found = [
        find_shoulder(*line)
        for steps, own in _promising(white, starts).items()
        for line in _held_out(white, own, steps)
    ]
    fewest = max(FEWEST_MEMBERS, LEAST_SHARE * len(points))
    found = [each for each in found if fewest <= each.members.sum() <= len(points) - fewest]
    if not found:
        return None
    best = max(found, key=lambda each: each.evidence)
    members = best.members
    line = matrix @ ((members - members.mean()) @ white)
    place = points @ line
    within = place.var() - np.cov(place, members, bias=True)[0, 1] ** 2 / (
        members.mean() * (1 - members.mean())
    )
    spread = np.sqrt(max(within, 0.01 * place.var()))
    return Bisection(best.evidence, line / spread, np.sort(place) / spread, np.sort(members))
