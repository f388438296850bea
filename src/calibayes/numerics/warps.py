"""The basis for regression: a line in a warp of x, a line in x, then a parabola and cosines in the warp.

A warp is a rising map of [0, 1] onto itself. It is steep around a centre, and so spends the cosines'
resolution where the curve is busy. Each is a row: its centre, its width, the share of the map that is not
plain x, and whether it is a bend.
"""

import numpy as np

POLYNOMIAL_TERMS = 4
IDENTITY = np.array([[0.5, 1.0, 0.0, 0.0]])
_MARGIN = 0.15  # the cosines span this much beyond each end, so that they are not all level there
_WIDEST, _NARROWING = 0.26, 2.5
# (share, bend, prior probability): a step that takes nearly all the cosines, a milder one, and a bend.
_KINDS = ((0.99, 0, 0.5), (0.7, 0, 0.2), (0.7, 1, 0.3))
_END_PRIOR = 0.12


def warped(warps: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Each warp at each x: a logistic step or a bend inside, and nearly a logarithm at either end."""
    centre, width, share = warps.T[:3, :, None]
    distance = (np.concatenate([[0.0, 1.0], x]) - centre) / width
    step = np.tanh(distance)
    ends = warps[:, 0] % 1 == 0
    step[ends] = np.arcsinh(2 * distance[ends])
    bends = warps[:, 3] == 1
    step[bends] = np.sqrt(1 + (16 * distance[bends]) ** 2) + 16 * distance[bends]
    return (1 - share) * x + share * (step[:, 2:] - step[:, :1]) / (step[:, 1:2] - step[:, :1])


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
    """The warps of one width, all or those near some centres, and each one's share of its prior."""
    steps = round(1 / width_at(depth))
    places = np.arange(steps + 1)
    if near is not None:
        places = np.unique(np.clip(np.rint(near[:, None] * steps) + np.arange(-2, 3), 0, steps))
    inner, ends = places[places % steps > 0] / steps, places[places % steps == 0] / steps
    kinds = _KINDS if depth else [(*_KINDS[0][:2], 1.0)]
    each = (1 - 2 * _END_PRIOR) / (steps - 1)
    rows = [(end, *_KINDS[0][:2], _END_PRIOR) for end in ends]
    rows += [(centre, share, bend, each * prior) for share, bend, prior in kinds for centre in inner]
    centre, share, bend, prior = np.array(rows).T
    return np.column_stack([centre, np.full(len(centre), width_at(depth)), share, bend]), prior
