"""Trains a network with Adam, on batches that are made as they are drawn."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from diatlas.models.analysis import Array, State
from diatlas.models.trajectories.encoding.network import Architecture

CHECK_EVERY, PATIENCE = 25, 6
WARM_UP = 20
BETA1, BETA2 = 0.9, 0.99

Report = Callable[[dict[str, float]], None]
"""Receives each point on the loss curves."""
Watch = Callable[[State], None]
"""Receives the weights as they are at each of those points."""


def held_out_split(count: int, most: int, rng: np.random.Generator) -> list[Array]:
    """The rows that are held out, at most an eighth, and the rest."""
    return np.split(rng.permutation(count), [max(min(count // 8, most), 1)])


def train(
    graph: Any,
    architecture: Architecture,
    draw: Callable[[], Sequence[object]],
    validation: Sequence[Sequence[object]],
    *,
    rate: float,
    steps: int,
    rng: np.random.Generator,
    report: Report,
    watch: Watch | None = None,
) -> State:
    """Trains the network, stopping early, and returns the weights that did best on the `validation` batches.

    `graph` takes the weights and a batch from `draw`, and returns the loss and its gradient.
    """
    rate *= min(1, (32 / architecture.encoder_units) ** 0.5)
    best = weights = architecture.initial(rng)
    mean, square = np.zeros_like(weights), np.zeros_like(weights)
    lowest, stale, recent = np.inf, 0, []
    for step in range(1, steps + 1):
        loss, gradient = map(np.asarray, graph(weights, *draw()))
        gradient = gradient / max(1, np.linalg.norm(gradient))
        mean += (1 - BETA1) * (gradient - mean)
        square += (1 - BETA2) * (gradient**2 - square)
        # Warm up, hold, and come down to nothing over the second half.
        pace = rate * min(step / WARM_UP, 1, 2 * (1 - step / steps) + 0.01)
        weights = weights - pace / (1 - BETA1**step) * mean / (np.sqrt(square / (1 - BETA2**step)) + 1e-7)
        recent.append(loss)
        if step % CHECK_EVERY == 0 or step == steps:
            held_out_loss = float(np.mean([graph(weights, *held)[0] for held in validation]))
            if watch:
                watch(architecture.unpack(weights))
            report({"step": step, "training": float(np.mean(recent)), "validation": held_out_loss})
            recent, stale = [], stale + 1
            if held_out_loss < lowest:
                best, lowest, stale = weights, held_out_loss, 0
            if stale == PATIENCE:
                break
    return architecture.unpack(best)
