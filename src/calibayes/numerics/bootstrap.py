"""The Bayesian bootstrap of any weighted statistic, with the weight of one point not yet seen.

As for the mean, each limit has its own posterior. A statistic can only be given rows that exist, so the
unseen point's weight goes to the row that pushes the statistic furthest toward that limit.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from calibayes.checks import Floats
from calibayes.numerics.laws import Points
from calibayes.numerics.means import reach
from calibayes.progress import blocks

PILOT_DRAWS = 200
CANDIDATES = 128
MOST_EXTRA = 0.9
BLOCK_CELLS = 1 << 17  # a block of weights stays in the processor's cache

Statistic = Callable[[Floats], Floats]  # rows of weights that sum to 1 -> a value for each row


def bootstrap_law(
    statistic: Statistic, n: int, estimate: float, draws: int, rng: np.random.Generator
) -> Points:
    """The two posteriors of `statistic`, whose value at equal weights is `estimate`."""
    rows, influence = _influence(statistic, n, estimate, rng)
    below, above = -influence[0], influence[-1]
    shares = (
        1 + reach(-influence[::-1], below, above, n) / below if below > 0 else 1,
        1 + reach(influence, above, below, n) / above if above > 0 else 1,
    )
    values = np.empty((2, draws))
    for start, stop in _spans(draws, n):
        gammas = rng.standard_exponential((stop - start, n))
        totals, unseen = gammas.sum(axis=1), rng.standard_exponential(stop - start)
        for side, (row, share) in enumerate(zip(rows[[0, -1]], shares, strict=True)):
            extra = np.minimum(share * unseen / (totals + unseen), MOST_EXTRA)
            weights = gammas * ((1 - extra) / totals)[:, None]
            weights[:, row] += extra
            values[side, start:stop] = statistic(weights)
    return Points(*np.sort(values))


def _influence(
    statistic: Statistic, n: int, estimate: float, rng: np.random.Generator
) -> tuple[NDArray[np.intp], Floats]:
    """The rows that may matter most, and how far more weight on each moves the statistic, rising."""
    rows = np.arange(n)
    if n > CANDIDATES + PILOT_DRAWS:  # a row that matters shows in the statistic's covariance with its weight
        covariance = np.zeros(n)
        for start, stop in _spans(PILOT_DRAWS, n):
            weights = rng.dirichlet(np.ones(n), stop - start)
            departures = weights - 1 / n
            covariance += (statistic(weights) - estimate) @ departures
        rows = np.roll(np.argsort(covariance), CANDIDATES // 2)[:CANDIDATES]
    # A small push moves a median equally for all rows on one side; a large one tells those rows apart.
    large, small = moves = np.empty((2, len(rows)))
    for moved, push in zip(moves, (0.6, 0.5 / np.sqrt(n)), strict=True):
        for start, stop in _spans(len(rows), n):
            weights = np.full((stop - start, n), (1 - push) / n)
            weights[np.arange(stop - start), rows[start:stop]] += push
            moved[start:stop] = statistic(weights) - estimate
    order = np.lexsort((large, small))
    return rows[order], small[order]


def _spans(count: int, n: int) -> Iterator[tuple[int, int]]:
    return blocks("Bayesian bootstrap", count, max(BLOCK_CELLS // n, 1), "draws")
