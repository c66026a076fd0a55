"""Finds the spot in a frame before it is fitted, compiled. Lengths are in pixels."""

import math

import numpy as np

from tissuecast.core.kernel import kernel
from tissuecast.laser.gaussians.kernels import Frame


@kernel
def mask_spikes(frame: Frame, before: Frame, after: Frame, ambient: float, noise: float) -> int:
    """Make NaN the pixels that stand far above both neighbouring frames, if they are few.

    Many such pixels are the spot itself, after a pulse or a move. Returns how many were masked.
    """
    rows, columns = frame.shape
    tops = np.full(columns, np.float32(ambient))
    for i in range(rows):
        for j in range(columns):
            calm = min(frame[i, j], max(before[i, j], after[i, j]))
            tops[j] = calm if calm > tops[j] else tops[j]
    rise = 0.0
    for top in tops:
        rise = max(rise, float(top) - ambient)
    jump, half = np.float32(max(rise / 4, 8 * noise)), np.float32(ambient + rise / 2)
    spikes = core = 0
    for i in range(rows if rise > 10 * noise else 0):
        for j in range(columns):
            around = max(before[i, j], after[i, j])
            spikes += frame[i, j] - around > jump
            core += min(frame[i, j], around) > half
    if not 0 < spikes <= core / 4:
        return 0
    for i in range(rows):
        for j in range(columns):
            if frame[i, j] - max(before[i, j], after[i, j]) > jump:
                frame[i, j] = np.nan
    return spikes


@kernel
def _hottest_patch(frame: Frame) -> tuple[int, int, float]:
    """The 2x2 patch whose three coolest pixels are hottest, so that no lone pixel is chosen."""
    best, top, left = -math.inf, 0, 0
    sums = np.empty(frame.shape[1] - 1, np.float32)
    for i in range(frame.shape[0] - 1):
        upper, lower, bar, better = frame[i], frame[i + 1], np.float32(best), 0
        for j in range(len(sums)):
            a, b, c, d = upper[j], upper[j + 1], lower[j], lower[j + 1]
            sums[j] = min(a, b) + min(c, d) + min(max(a, b), max(c, d))
            better += sums[j] > bar
        for j in range(len(sums) if better else 0):
            if sums[j] > best:
                best, top, left = sums[j], i, j
    return top, left, best / 3


@kernel
def _reach(frame: Frame, i: int, j: int, down: int, right: int, level: float) -> int:
    """How far from the patch at (i, j), in one direction, patches stay above `level`."""
    steps = 1
    while True:
        a, b = i + steps * down, j + steps * right
        if not (0 <= a < frame.shape[0] - 1 and 0 <= b < frame.shape[1] - 1):
            return steps
        if frame[a, b] + frame[a + 1, b] + frame[a, b + 1] + frame[a + 1, b + 1] < 4 * level:
            return steps
        steps += 1


@kernel
def locate(frame: Frame, ambient: float) -> tuple[float, float, float, float, float]:
    """The hottest spot's x and y, its reach along each, and its rise over `ambient`."""
    i, j, hottest = _hottest_patch(frame)
    rise = hottest - ambient
    # A Gaussian falls to a third of its height at 1.5 standard deviations.
    reach = np.zeros(4)
    if rise > 0:
        for side, (down, right) in enumerate(((0, -1), (0, 1), (-1, 0), (1, 0))):
            reach[side] = _reach(frame, i, j, down, right, ambient + rise / 3)
    x, y = j + (1 + reach[1] - reach[0]) / 2, i + (1 + reach[3] - reach[2]) / 2
    return x, y, (reach[0] + reach[1]) / 2, (reach[2] + reach[3]) / 2, rise
