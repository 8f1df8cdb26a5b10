"""The global alignment kernel (Cuturi 2011), averaged over random subsets of variables.

One series meets a tile of others at a time, laid side by side so that the recursion vectorises across
pairs. A pair is compared on the steps that both have, so the length of follow-up is not a signal.
"""

from typing import Self

import numpy as np
from numba import njit

from diatlas.models.analysis import Array

f32 = np.float32
LANES = 64
CHANNELS_A_PASS = 4
# The count of alignments grows 5.8-fold a step. Damping each move keeps 60 steps within float32,
# and cancels in the normalised kernel.
DAMPING = 1 / 1.3
# Floors far below anything that counts, because subnormal numbers are a hundred times slower.
LARGEST_EXPONENT = 43.0
SMALLEST_SUM = 1e-24
# Compiled apart, these would round differently when fresh and when loaded from numba's cache.
_inlined = njit(inline="always")


@_inlined
def _similarity(distance: np.float32) -> np.float32:
    """The local similarity k / (2 - k), where k = 2 ** -distance. The library's exp would not vectorise."""
    distance = min(distance, f32(LARGEST_EXPONENT))
    whole = np.rint(distance)
    x = (whole - distance) * f32(0.6931471805599453)
    tail = f32(1 / 24) + x * (f32(1 / 120) + x * (f32(1 / 720) + x * f32(1 / 5040)))
    fraction = f32(1) + x * (f32(1) + x * (f32(1 / 2) + x * (f32(1 / 6) + x * tail)))
    k = fraction * np.int32((f32(127) - whole) * f32(1 << 23)).view(f32)
    return f32(k / (f32(2) - k))


@_inlined
def _compare(series: Array, steps: int, tile: Array, local: Array) -> None:
    """Sets `local[a, b * LANES + lane]` to the similarity of the series at step a and the lane at step b."""
    width = steps * LANES
    for a in range(steps):
        for j in range(width):
            local[a, j] = 0
    for c in range(0, series.shape[1], CHANNELS_A_PASS):
        y0, y1, y2, y3 = tile[c], tile[c + 1], tile[c + 2], tile[c + 3]
        for a in range(steps):
            x0, x1, x2, x3 = series[a, c], series[a, c + 1], series[a, c + 2], series[a, c + 3]
            for j in range(width):
                d0, d1, d2, d3 = x0 - y0[j], x1 - y1[j], x2 - y2[j], x3 - y3[j]
                local[a, j] += d0 * d0 + d1 * d1 + d2 * d2 + d3 * d3
    for a in range(steps):
        for j in range(width):
            local[a, j] = _similarity(local[a, j])


@_inlined
def _align(local: Array, steps: int, sums: Array) -> None:
    """Sets `sums[a + 1, b + 1, lane]` to the kernel between the prefixes that end at steps a and b."""
    for a in range(steps):
        for b in range(steps):
            corner, up, left, cell = sums[a, b], sums[a, b + 1], sums[a + 1, b], sums[a + 1, b + 1]
            similarity = local[a, b * LANES :]
            for lane in range(LANES):
                paths = (up[lane] + left[lane] + corner[lane] * f32(DAMPING)) * f32(DAMPING)
                cell[lane] = max(paths * similarity[lane], f32(SMALLEST_SUM))


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _self_scales(series: Array) -> Array:
    """One over the root of each prefix's kernel with itself."""
    count, steps, channels = series.shape
    scales = np.empty((count, steps), f32)
    sums = np.zeros((steps + 1, steps + 1))
    sums[0, 0] = 1
    for i in range(count):
        for a in range(steps):
            for b in range(a + 1):
                distance = f32(0)
                for c in range(channels):
                    distance += (series[i, a, c] - series[i, b, c]) ** 2
                paths = (sums[a, b + 1] + sums[a + 1, b] + sums[a, b] * DAMPING) * DAMPING
                sums[a + 1, b + 1] = sums[b + 1, a + 1] = paths * _similarity(distance)
            scales[i, a] = 1 / np.sqrt(sums[a + 1, a + 1])
    return scales


@_inlined
def _zeros(size: int) -> Array:
    """An array of zeros that starts on a cache line, so that no vector straddles two."""
    room = np.zeros(size + 16, f32)
    start = (64 - np.int64(room.ctypes.data) % 64) % 64 // 4
    return room[start : start + size]


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _fill(series: Array, lengths: Array, scales: Array, out: Array) -> None:
    """Fills `out` with the normalised kernel of each tile's series with every series up to them."""
    count, steps, channels = series.shape
    tile = _zeros(channels * steps * LANES).reshape(channels, -1)
    local = _zeros(steps * steps * LANES).reshape(steps, -1)
    sums = _zeros((steps + 1) ** 2 * LANES).reshape(steps + 1, steps + 1, LANES)
    sums[0, 0, :] = 1
    for start in range(0, count, LANES):
        width = min(LANES, count - start)
        for lane in range(width):
            for t in range(steps):
                for c in range(channels):
                    tile[c, t * LANES + lane] = series[start + lane, t, c]
        for i in range(start + width):
            _compare(series[i], lengths[i], tile, local)
            _align(local, lengths[i], sums)
            for lane in range(max(0, i - start), width):
                j = start + lane
                last = min(lengths[i], lengths[j]) - 1
                out[i, j] = sums[last + 1, last + 1, lane] * scales[i, last] * scales[j, last]
        for j in range(start, start + width):
            for i in range(j):
                out[j, i] = out[i, j]


def _prepare(series: Array, sigma: float) -> Array:
    """Scales series so that a squared distance is the kernel's exponent in base 2, and pads the channels."""
    count, steps, channels = series.shape
    scaled = np.zeros((count, steps, channels + -channels % CHANNELS_A_PASS), f32)
    scaled[:, :, :channels] = series * (np.sqrt(0.5 / np.log(2)) / sigma)
    return scaled


def gak_matrix(series: Array, lengths: Array, sigma: float) -> Array:
    """The normalised kernel between all pairs of finite `series[patient, step, channel]`."""
    scaled, kernel = _prepare(series, sigma), np.zeros((len(series), len(series)), f32)
    _fill(scaled, lengths.astype(np.int64), _self_scales(scaled), kernel)
    return kernel


class SubsetKernel:
    """The mean of normalised kernels over random subsets of variables; the first subset is all of them.

    It keeps only the subsets and their bandwidths, and computes a batch's block when asked. The
    bandwidths are tslearn's: the median distance times the root of the length.
    """

    def __init__(self, subsets: int = 10, share: float = 0.7, seed: int = 0) -> None:
        self.subsets = subsets
        self.share = share
        self.seed = seed

    def fit(self, series: Array, lengths: Array, variable: Array) -> Self:
        """Draws the subsets and their bandwidths. `variable` gives each channel's, or -1 to leave it out."""
        from tslearn.metrics import sigma_gak

        rng = np.random.default_rng(self.seed)
        variables = np.unique(variable[variable >= 0])
        size = int(np.ceil(self.share * len(variables)))
        draws = [variables, *(rng.choice(variables, size, replace=False) for _ in range(self.subsets - 1))]
        self.channels_ = [np.flatnonzero(np.isin(variable, draw)) for draw in draws]
        sample = rng.permutation(len(series))[:500]
        followed = np.arange(series.shape[1]) < lengths[sample, None]
        points = np.where(followed[:, :, None], series[sample], np.nan)
        # Rare flags make the median distance zero; one unit a step is then as good as any.
        self.sigmas_ = [
            float(sigma_gak(points[:, :, channels], 300, self.seed)) or float(np.sqrt(series.shape[1]))
            for channels in self.channels_
        ]
        return self

    def block(self, series: Array, lengths: Array) -> Array:
        pairs = zip(self.channels_, self.sigmas_, strict=True)
        kernel = np.mean([gak_matrix(series[:, :, own], lengths, sigma) for own, sigma in pairs], axis=0)
        # Similarity decays with every step compared, so short series would look like everyone.
        power = series.shape[1] / np.minimum.outer(lengths, lengths)
        return np.asarray(kernel**power, f32)
