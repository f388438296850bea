"""Warps of x: maps of [0, 1] into itself that are steep where the curve is busy.

Each is a row: its centre, its width, the share of the map that is not plain x, and its shape.
"""

from collections.abc import Callable

import numpy as np

CENTRE, WIDTH, SHARE, SHAPE = range(4)
STEP, END, SLACK = range(3)
# The second only marks a basis whose cosines run further past the ends.
UNWARPED = np.array([[0.5, 1.0, 0.0, STEP], [0.5, 1.0, 0.0, SLACK]])
_WIDEST, _NARROWING = 0.26, 2.5
_END_PRIOR = 0.18  # of each end, among the warps of one width
_SHAPES: dict[float, Callable[[np.ndarray], np.ndarray]] = {
    STEP: np.tanh,
    END: lambda distance: np.arcsinh(2 * distance),  # nearly a logarithm
}


def warped(warps: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Each warp at each x."""
    w = (np.concatenate([[0.0, 1.0], x]) - warps[:, CENTRE, None]) / warps[:, WIDTH, None]
    share = warps[:, SHARE, None]
    for shape in set(warps[share[:, 0] > 0, SHAPE].tolist()):
        rows = warps[:, SHAPE] == shape
        w[rows] = _SHAPES[shape](w[rows])
    return (1 - share) * x + (w[:, 2:] - w[:, :1]) * (share / (w[:, 1:2] - w[:, :1]))


def width_at(depth: int) -> float:
    return _WIDEST / _NARROWING**depth


def family(depth: int, near: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The warps of one width, all or those `near` some centres, and their shares of that width's prior."""
    width = width_at(depth)
    count = round(1 / width)
    places = (
        set(range(count + 1)) if near is None else {round(c * count) + i for c in near for i in range(-2, 3)}
    )
    each = (1 - 2 * _END_PRIOR) / (count - 1)
    shares = [(0.99, 0.7), (0.7, 0.3)] if depth > 1 else [(0.99, 1.0 if depth else 0.4)]
    rows = [
        (place / count, width, share, STEP, each * prior)
        for share, prior in shares
        for place in sorted(places)
        if 0 < place < count
    ]
    rows += [(end / count, width, 0.99, END, _END_PRIOR) for end in (0, count) if end in places]
    table = np.array(rows)
    return table[:, :-1], table[:, -1]
