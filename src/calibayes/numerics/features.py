"""Jumps, corners, peaks and cycles: a term or two that stand for what would take many cosines.

A feature is a row: its centre, its width and its kind. A cycle has its frequency in place of a centre, and a
row of zeros is an empty place. A cell of features adds the stretch of centres that it spans, and its prior.
"""

from functools import cache
from math import log, sqrt

import numpy as np
from numpy.typing import ArrayLike

CENTRE, WIDTH, KIND, SPAN, LOG_PRIOR = range(5)
JUMP, CORNER, PEAK, CYCLE, _COSINE = range(1, 6)
TO_COSINE = np.array([0, 0, _COSINE - CYCLE])
NAMES = {JUMP: "jump", CORNER: "corner", PEAK: "peak", CYCLE: "cycle"}
JUMP_LEVEL = 1.5  # a jump runs from minus this to plus this
_PRIOR = {JUMP: 0.25, CORNER: 0.4, PEAK: 0.25, CYCLE: 0.45}
_NARROWING = 1.8
_WIDTHS = [0.13 / _NARROWING**step for step in range(5)]  # of peaks
_CORNERS = 20
_CYCLE_SPAN, _SLOWEST, _FASTEST = 1.5, 5, 70  # radians over the range of x


def as_terms(sets: np.ndarray) -> np.ndarray:
    """Sets of cells as sets of features with one term each: a cycle is a sine and a cosine."""
    sets = sets[..., :SPAN]
    cycles = sets[..., KIND:] == CYCLE
    if not cycles.any():
        return sets
    rows = np.concatenate([sets, (sets + TO_COSINE) * cycles], axis=1)
    empty = rows[..., KIND] == 0
    order = np.argsort(empty, axis=1, kind="stable")[:, : rows.shape[1] - empty.sum(axis=1).min()]
    return rows[np.arange(len(rows))[:, None], order]


def columns(terms: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Each term at each x, scaled so that the spread of y is a fair size for its coefficient."""
    values = np.zeros((*terms.shape[:-1], len(x)))
    kinds = terms[..., KIND]
    for kind in set(kinds.ravel().tolist()) - {0}:
        rows = (kinds == kind).nonzero()
        centre, width = terms[rows].T[:KIND, :, None]
        if kind == JUMP:  # it lies anywhere in a gap between two points, so on average it is a ramp
            values[rows] = np.minimum(np.maximum(x - centre, -width), width) / width * JUMP_LEVEL
        elif kind == CORNER:
            values[rows] = np.maximum((x - centre) * np.where(centre < 0.5, -12, 12), 0)
        elif kind == PEAK:
            values[rows] = 3 * np.exp(np.maximum((x - centre) ** 2 * (-0.5 / width**2), -30))
        else:
            values[rows] = 1.2 * (np.sin if kind == CYCLE else np.cos)(centre * (x - 0.5))
    return values


def cells(x: np.ndarray) -> np.ndarray:
    """Coarse cells of all the features that points at `x` could show. The jumps come first, in order."""
    gaps = np.diff(x)
    share = (gaps + 1 / len(gaps)) / 2
    share[[0, -1]] *= 0.01  # one point apart from the rest is no jump
    jumps = _cells(x[:-1] + gaps / 2, np.maximum(gaps / 2, 1e-200), JUMP, 0, _PRIOR[JUMP] * share)
    others = _gridded_cells()
    kind = others[:, KIND]
    unseen = (kind == PEAK) & (others[:, WIDTH] * len(x) < 0.6)
    unseen |= (kind == CYCLE) & (others[:, CENTRE] > 1.4 * len(x))
    return np.concatenate([jumps, others[~unseen]])


@cache
def _gridded_cells() -> np.ndarray:
    groups = [_cells(np.arange(1, _CORNERS) / _CORNERS, 0, CORNER, 1 / _CORNERS, _PRIOR[CORNER] / _CORNERS)]
    for width in _WIDTHS:
        count = round(1 / width)
        groups.append(
            _cells(np.arange(1, count) / count, width, PEAK, 1 / count, _PRIOR[PEAK] / len(_WIDTHS) / count)
        )
    frequency = np.arange(_SLOWEST, _FASTEST, _CYCLE_SPAN)
    share = _CYCLE_SPAN / log(_FASTEST / _SLOWEST) / frequency
    return np.concatenate([*groups, _cells(frequency, 0, CYCLE, _CYCLE_SPAN, _PRIOR[CYCLE] * share)])


def _cells(centre: np.ndarray, width: ArrayLike, kind: int, span: float, prior: ArrayLike) -> np.ndarray:
    table = np.empty((len(centre), 5))
    for column, values in enumerate((centre, width, kind, span, np.log(prior))):
        table[:, column] = values
    return table


def split(cells: np.ndarray) -> np.ndarray:
    """Each cell as three along its centre, and as three a peak's as three along its width too."""
    rows = []
    for centre, width, kind, span, log_prior in cells.tolist():
        widths = [width]
        if kind == PEAK:
            # The steps shrink slowly, so that the width can travel as far as the next coarse cell's.
            ratio = _NARROWING ** (sqrt(span / width) / 2)
            widths += [width / ratio, width * ratio]
        each = log_prior - log(3 * len(widths))
        rows += [(centre + side * span / 3, w, kind, span / 3, each) for side in (-1, 0, 1) for w in widths]
    return np.array(rows)
