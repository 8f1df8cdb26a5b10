"""One direction of an LSTM layer, and its gradient. Compiled, so that networks can run side by side.

Arrays are `[step, unit, patient]`, which keeps each gate contiguous. Gates are input, cell, forget, output.
"""

import numpy as np
from numba import njit

from diatlas.models.analysis import Array

f32 = np.float32
_compiled = njit(nogil=True, cache=True, fastmath=True, error_model="numpy")


class LstmPass:
    """Runs `inputs` through a layer. The state is zero where `followed[step, patient]` is, as on padding."""

    def __init__(self, weights: Array, inputs: Array, followed: Array) -> None:
        (steps, width, count), units = inputs.shape, weights.shape[1] // 4
        self._weights, self._width = weights, width
        # What each step is given: its inputs, the last step's outputs, and a 1 for the bias.
        self._given = np.empty((steps + 1, len(weights), count), f32)
        self._given[:-1, :width], self._given[0, width:], self._given[:, -1] = inputs, 0, 1
        self._gates, self._cells = (
            np.empty((steps, 4 * units, count), f32),
            np.empty((steps, units, count), f32),
        )
        _forward(weights.T.copy(), self._given, np.array(followed, f32, order="C"), self._gates, self._cells)
        self.outputs = self._given[1:, width:-1]

    def gradient(self, by_outputs: Array) -> tuple[Array, Array]:
        """From a loss's gradient in the outputs, that in the weights and the inputs. No step is padding."""
        by_given, by_gates = np.empty_like(self._given), np.empty_like(self._gates)
        by_given[-1] = 0
        by_outputs = np.array(by_outputs, f32, order="C")
        _backward(self._weights.copy(), self._gates, self._cells, by_outputs, by_gates, by_given)
        return (self._given[:-1] @ by_gates.swapaxes(1, 2)).sum(axis=0), by_given[:-1, : self._width]


@njit(fastmath=True, error_model="numpy", inline="always")
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, good to 1e-6. The library's tanh would not vectorise."""
    x = min(max(x, f32(-7.5)), f32(7.5))
    s = x * x
    odd = f32(13749310575) + s * (
        f32(1964187225) + s * (f32(64324260) + s * (f32(675675) + s * (f32(2145) + s)))
    )
    even = f32(13749310575) + s * (
        f32(6547290750) + s * (f32(413513100) + s * (f32(7567560) + s * (f32(45045) + s * f32(66))))
    )
    return f32(x * odd / even)


@njit(inline="always")
def _gates_of(gates: Array, unit: int, units: int) -> tuple[Array, Array, Array, Array]:
    """One unit's input, cell, forget and output gates at a step."""
    return gates[unit], gates[units + unit], gates[2 * units + unit], gates[3 * units + unit]


@_compiled
def _forward(weights: Array, given: Array, followed: Array, gates: Array, cells: Array) -> None:
    steps, units, count = cells.shape
    width, last = given.shape[1] - units - 1, np.zeros((units, count), f32)
    for step in range(steps):
        own = gates[step]
        np.dot(weights, given[step], own)
        for row in range(4 * units):
            # A sigmoid is (1 + tanh(x / 2)) / 2.
            scale = f32(1) if units <= row < 2 * units else f32(0.5)
            for at in range(count):
                own[row, at] = _tanh(own[row, at] * scale) * scale + (f32(1) - scale)
        for unit in range(units):
            admit, candidate, forget, show = _gates_of(own, unit, units)
            cell, before, output, alive = (
                cells[step, unit],
                last[unit],
                given[step + 1, width + unit],
                followed[step],
            )
            for at in range(count):
                cell[at] = (forget[at] * before[at] + admit[at] * candidate[at]) * alive[at]
            for at in range(count):
                output[at] = show[at] * _tanh(cell[at])
        last = cells[step]


@_compiled
def _backward(
    weights: Array, gates: Array, cells: Array, by_outputs: Array, by_gates: Array, by_given: Array
) -> None:
    steps, units, count = cells.shape
    width = by_given.shape[1] - units - 1
    by_cells, first = np.zeros((units, count), f32), np.zeros((units, count), f32)
    for step in range(steps - 1, -1, -1):
        own, by_own, last = gates[step], by_gates[step], cells[step - 1] if step else first
        for unit in range(units):
            admit, candidate, forget, show = _gates_of(own, unit, units)
            cell, before, by_cell = cells[step, unit], last[unit], by_cells[unit]
            now, later = by_outputs[step, unit], by_given[step + 1, width + unit]
            for at in range(count):
                squashed, by_shown = _tanh(cell[at]), (now[at] + later[at]) * show[at]
                by_own[3 * units + unit, at] = by_shown * squashed * (f32(1) - show[at])
                by_cell[at] += by_shown * (f32(1) - squashed * squashed)
            for at in range(count):
                by_own[unit, at] = by_cell[at] * candidate[at] * admit[at] * (f32(1) - admit[at])
            for at in range(count):
                by_own[units + unit, at] = by_cell[at] * admit[at] * (f32(1) - candidate[at] * candidate[at])
            for at in range(count):
                by_cell[at] *= forget[at]
                by_own[2 * units + unit, at] = by_cell[at] * before[at] * (f32(1) - forget[at])
        np.dot(weights, by_own, by_given[step])
