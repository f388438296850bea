"""What repeated values mean in a column of measurements: point masses, or rounding."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from calibayes.checks import Floats

ROUNDED_SHARE = 0.05  # data are rounded when more than this share of the points repeat a value
NEIGHBOURS = 10

Whole = NDArray[np.intp]


def runs(x: Floats) -> tuple[Floats, Whole]:
    """The distinct values of sorted `x`, and how often each occurs."""
    starts = np.flatnonzero(np.append(True, x[1:] != x[:-1]))
    return x[starts], np.diff(starts, append=len(x))


def is_rounded(counts: Whole) -> bool:
    return len(counts) < (1 - ROUNDED_SHARE) * counts.sum()


def point_masses(counts: Whole) -> Whole:
    """How many of each distinct value's repeats are a point mass: more than its neighbours can explain."""
    masses = np.zeros_like(counts)
    if len(counts) < 2:
        return masses
    padded = np.pad(counts, NEIGHBOURS)
    adjacent = np.maximum(padded[NEIGHBOURS - 1 : -NEIGHBOURS - 1], padded[NEIGHBOURS + 1 : 1 - NEIGHBOURS])
    tall = np.flatnonzero(counts >= np.maximum(3 * adjacent, 4))
    around = np.delete(sliding_window_view(padded, 2 * NEIGHBOURS + 1)[tall], NEIGHBOURS, axis=1)
    # Where ties are rare, a few repeats are enough; where they are common, a count must tower over the rest.
    tie_rate = ((around - 1).clip(0).sum(axis=1) + 0.5) / (around.sum(axis=1) + 1)
    too_many = (counts[tall] - 1) * np.log(tie_rate) < np.log(1e-3 / len(counts))
    towering = np.sqrt(counts[tall]) > np.sqrt(3 * around.max(axis=1, initial=0)) + 1
    # Counts that fall away steadily from a value are the flanks of a steep density, coarsely rounded.
    second = np.maximum(padded[tall + NEIGHBOURS - 2], padded[tall + NEIGHBOURS + 2])
    steep = (adjacent[tall] >= 10) & (counts[tall] * second**2 < 2.0 * adjacent[tall].astype(float) ** 3)
    found = tall[(too_many | towering) & ~steep]
    masses[found] = counts[found]
    if is_rounded(counts[masses == 0]):  # some of the repeats were rounded to that value
        masses[found] -= adjacent[found] // np.where((found == 0) | (found == len(counts) - 1), 2, 1)
    return masses


def step_down(values: Floats, counts: Whole, lowest: float, highest: float) -> float:
    """The step by which values were rounded down, as ages are; 0 where nothing shows that they were.

    Rounded to the nearest step, a value on the lower bound stands for half a cell, and rounded down for a
    whole one. That can be told only where the counts next to it are many and change gently.
    """
    if len(values) < 8 or values[0] != lowest or counts[:7].min() < 5:
        return 0.0
    steps = np.diff(values[:7])
    if not np.allclose(steps, steps[0], rtol=1e-6, atol=0) or values[-1] + steps[0] / 2 > highest:
        return 0.0
    slope, start = np.polyfit(np.arange(1, 7), np.log(counts[1:7]), 1)
    expected = np.exp(start) if abs(slope) * np.sqrt(17.5 * counts[1:7].mean()) > 2 else counts[1:7].mean()
    return float(steps[0]) if expected < 1.7 * counts[5:7].mean() and counts[0] > 0.72 * expected else 0.0


def rounding_cells(values: Floats, counts: Whole, lowest: float, highest: float) -> tuple[Floats, Floats]:
    """The range of true values behind each of two or more distinct rounded values.

    The step is the least gap nearby, since rounding to significant digits changes it along the axis.
    A much repeated value reaches halfway to its neighbour, unless that gap is far wider than those around.
    """
    gaps = np.diff(values)
    step, wide = np.sort(sliding_window_view(np.pad(gaps, 5, "symmetric"), 11))[:, [0, 7]].T
    crowded = np.maximum(counts[:-1], counts[1:]) >= 5
    joined = (gaps < 1.49 * step) | crowded & (gaps < np.where(wide < 1.49 * step, 1.49, 2.49) * wide)
    middles = values[:-1] + gaps / 2
    lows = np.append(values[0] - step[0] / 2, np.where(joined, middles, values[1:] - step / 2))
    highs = np.append(np.where(joined, middles, values[:-1] + step / 2), values[-1] + step[-1] / 2)
    return lows.clip(lowest), highs.clip(None, highest)


def spread(lows: Floats, highs: Floats, counts: Whole) -> Floats:
    """Sorted points, spaced evenly through each cell."""
    ends = np.cumsum(counts)
    ranks = np.column_stack([ends - counts, ends]).ravel()
    return np.interp(np.arange(ends[-1]) + 0.5, ranks, np.column_stack([lows, highs]).ravel())
