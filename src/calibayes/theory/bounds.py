"""Tail bounds for the square roots of chi-square and Pearson statistics."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from calibayes.checks import check_number, check_whole
from calibayes.errors import InputError
from calibayes.theory.cells import as_cells


class TailBound(NamedTuple):
    """The root of the statistic falls on the far side of `threshold` with at most this `probability`."""

    threshold: float
    probability: float


def chi_square_bound(k: int, x: float) -> TailBound:
    """(4.2): the root of a χ² on k degrees of freedom reaches √k + √(2x) with probability at most e⁻ˣ.

    Examples
    --------
    >>> chi_square_bound(9, 2).threshold
    5.0
    """
    x = check_number(x, "x", above=0)
    return TailBound(math.sqrt(check_whole(k, "k")) + math.sqrt(2 * x), math.exp(-x))


def pearson_bound(theta: Any, n: float, x: float) -> TailBound:
    """(4.3): under θ, the root of Pearson's statistic reaches the threshold with probability at most e⁻ˣ.

    Examples
    --------
    >>> round(pearson_bound([0.5, 0.5], n=200, x=2).threshold, 6)
    4.6
    """
    cells, x = as_cells(theta), check_number(x, "x", above=0)
    least = check_number(n, "n", above=0) * float(cells.min())
    return TailBound(
        2 * math.sqrt(len(cells) - 1) + math.sqrt(2 * x) + 3 * x / math.sqrt(least), math.exp(-x)
    )


def noncentral_pearson_bound(theta: Any, n: float, radius: float) -> TailBound:
    """(4.4): when the truth lies outside the Fisher ball σₙ² ≤ `radius` at θ, the root of Pearson's
    statistic at θ stays *below* the threshold with probability at most 2 exp(−radius/96).

    The bound is asymptotic: it needs k = o(radius) and radius = o(n·min θ). It is refused where the
    threshold is so near the ball's edge that even a Gaussian statistic would break it.

    Examples
    --------
    >>> round(noncentral_pearson_bound([0.5, 0.5], n=1e6, radius=960).probability, 6)
    9.1e-05
    """
    radius = check_number(radius, "radius", above=0)
    threshold = pearson_bound(theta, n, radius / 4).threshold
    probability = min(2 * math.exp(-radius / 96), 1.0)
    if probability < 1 and math.sqrt(radius) - threshold < math.sqrt(radius / 48):
        raise InputError(
            f"The bound does not apply at radius {radius:g}: its threshold, {threshold:.4g}, is not well "
            f"inside the ball, whose edge is at {math.sqrt(radius):.4g}. The radius must be far above k and "
            "far below n·min θ."
        )
    return TailBound(threshold, probability)
