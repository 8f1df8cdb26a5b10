"""The base of every fitted step, and how steps hold one another's state."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from diatlas.models.analysis import State


class Estimator:
    """A step that learns only plain arrays, so that storing it needs no pickle.

    It follows scikit-learn's conventions but not its base class, which takes a second to import.
    """

    def state(self) -> State:
        return {name: np.asarray(value) for name, value in vars(self).items() if name.endswith("_")}

    def restore(self, state: State) -> Self:
        for name, array in state.items():
            setattr(self, name, array)
        return self


def nest(states: Mapping[str, State]) -> State:
    return {f"{step}.{name}": array for step, state in states.items() for name, array in state.items()}


def unnest(state: State, step: str) -> State:
    return {name.removeprefix(f"{step}."): a for name, a in state.items() if name.startswith(f"{step}.")}
