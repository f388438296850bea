"""The basis for regression: a line in a warp of x, a line in x, then a parabola and cosines in the warp.

A warp maps [0, 1] into itself. It is steep around a centre, and so spends the cosines' resolution where
the curve is busy. Each is a row: its centre, its width, the share of the map that is not plain x, its shape,
and the centres of any further steps.
"""

from collections.abc import Callable
from math import factorial

import numpy as np

CENTRE, WIDTH, SHARE, SHAPE, FURTHER = range(5)
STEP, BEND, PEAK, END = range(4)
MOST_JUMPS = 12
_NO_FURTHER = (0.0,) * (MOST_JUMPS - 1)
IDENTITY = np.array([[0.5, 1.0, 0.0, STEP, *_NO_FURTHER]])
POLYNOMIAL_TERMS = 4
_MARGIN = 0.15  # the cosines span this much beyond each end, so that they are not all level there
_WIDEST, _NARROWING = 0.26, 2.5
# (share, shape, prior probability) of the warps at one centre
_KINDS = ((0.99, STEP, 0.45), (0.7, STEP, 0.2), (0.7, BEND, 0.25), (0.99, PEAK, 0.1))
_END_PRIOR, _STAIRCASE_PRIOR = 0.12, 0.04
_SHEER = 1e-12  # a step with no inside, where the cosines would run wild between two points
_SHAPES: dict[float, Callable[[np.ndarray], np.ndarray]] = {
    STEP: np.tanh,
    BEND: lambda distance: np.sqrt(1 + (16 * distance) ** 2) + 16 * distance,
    PEAK: lambda distance: (1 + distance**2 / 2) ** -2,
    END: lambda distance: np.arcsinh(2 * distance),  # nearly a logarithm
}


def warped(warps: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Each warp at each x."""
    points = np.concatenate([[0.0, 1.0], x])
    w = (points - warps[:, [CENTRE]]) / warps[:, [WIDTH]]
    for shape in set(warps[:, SHAPE].tolist()):
        rows = warps[:, SHAPE] == shape
        w[rows] = _SHAPES[shape](w[rows])
    for row in np.flatnonzero(warps[:, FURTHER]):
        centres = np.trim_zeros(warps[row, FURTHER:])
        w[row] += np.tanh((points - centres[:, None]) / warps[row, WIDTH]).sum(axis=0)
    w[warps[:, SHAPE] == PEAK, :2] = 0, 1  # a peak has that range already
    share = warps[:, [SHARE]]
    return (1 - share) * x + (w[:, 2:] - w[:, :1]) * (share / (w[:, 1:2] - w[:, :1]))


def basis(warps: np.ndarray, x: np.ndarray, terms: int) -> np.ndarray:
    """The first `terms` functions at x, as an array of warps by terms by points."""
    w = warped(warps, x)
    table = np.empty((max(terms, POLYNOMIAL_TERMS + 1), *w.shape))
    # With c(j) = cos(jθ), c(m + j) = 2 c(m) c(j) - c(m - j) doubles the number known at each step.
    cosines = table[POLYNOMIAL_TERMS - 1 :]
    cosines[0], cosines[1] = 1.0, np.cos(np.pi * (w + _MARGIN) / (1 + 2 * _MARGIN))
    known = 1
    while known < len(cosines) - 1:
        more = min(known, len(cosines) - 1 - known)
        new = np.multiply(
            2 * cosines[known], cosines[1 : more + 1], out=cosines[known + 1 : known + more + 1]
        )
        new -= cosines[known - more : known][::-1]
        known += more
    table[0], table[1], table[2], table[3] = 1.0, 2 * w - 1, 2 * (w - x), 6 * w * (w - 1) + 1
    return table[:terms].transpose(1, 0, 2)


def frequencies(terms: int) -> np.ndarray:
    """The j by which the prior shrinks each term. It levels off at 1, so that the slowest waves are alike."""
    waves = np.maximum(np.arange(terms) - POLYNOMIAL_TERMS + 1.0, 1.0) / (1 + 2 * _MARGIN)
    return np.hypot(waves, 1.5) / np.hypot(1, 1.5)


def terms_for(half_waves: float) -> int:
    """The number of terms that reaches a wave of this frequency."""
    return int(POLYNOMIAL_TERMS + half_waves * (1 + 2 * _MARGIN))


def width_at(depth: int) -> float:
    return _WIDEST / _NARROWING**depth


def family(depth: int, near: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The warps of one width, all or those `near` some others, and each one's share of that width's prior."""
    width = width_at(depth)
    rows = []
    for share, shape, prior in [*(_KINDS if depth else [(0.99, STEP, 1.0)]), (0.99, END, 0.0)]:
        # A peak is symmetric only about the right centre, so its centres lie closer together.
        count, reach = (2 * round(1 / width), 3) if shape == PEAK else (round(1 / width), 2)
        if near is None:
            places = list(range(count + 1))
        else:
            # A wide step may stand for any narrower feature; a bend or a peak stands for itself.
            leads = [warp[CENTRE] for warp in near.tolist() if warp[SHAPE] in (shape, STEP, END)]
            places = sorted(
                {round(lead * count) + step for lead in leads for step in range(-reach, reach + 1)}
            )
        if shape == END:
            rows += [(end / count, width, share, END, _END_PRIOR) for end in (0, count) if end in places]
        else:
            each = prior * (1 - 2 * _END_PRIOR) / (count - 1)
            rows += [(place / count, width, share, shape, each) for place in places if 0 < place < count]
    table = np.array(rows)
    return np.column_stack([table[:, :FURTHER], np.zeros((len(table), MOST_JUMPS - 1))]), table[:, -1]


def staircases(x: np.ndarray, jumps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Warps with a step before the first of some rows, before the first two and so on, and their prior.

    Each step has the same prior in every gap between points. It is sheer, or about one gap wide.
    """
    centres = (x[jumps - 1] + x[jumps]) / 2
    rows, prior = [], []
    for number in range(1, len(jumps) + 1):
        further = (*centres[1:number], *_NO_FURTHER[number - 1 :])
        for width, share in ((_SHEER, 0.99), (_SHEER, 0.5), (1 / len(x), 0.99)):
            rows.append((centres[0], width, share, STEP, *further))
            prior.append(_STAIRCASE_PRIOR * factorial(number) / len(x) ** number)
    return np.array(rows).reshape(-1, IDENTITY.shape[1]), np.array(prior)
