"""The posteriors of a mean and of a quantile under the Bayesian bootstrap, with one point not yet seen.

The bootstrap alone puts no mass beyond the data, so it is too short on small skewed samples. Here each
limit comes from its own posterior, in which one more point, weighted like any other, lies on that
limit's side.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import special

from calibayes.checks import Floats
from calibayes.numerics.laws import Law, Quantiles

EXTREMES_KEPT = 24
_STEPS = np.geomspace(0.02, 1e4, 160)
_CHUNK = 1 << 15


def reach(top: Floats, above: float, below: float, n: int) -> float:
    """How far past the largest value the unseen point lies.

    `top` holds the largest values, rising; the data run from `below` under their mean to `above` over
    it. The first term follows the spacing of the largest values. The second grows with lopsidedness,
    as a small sample from a skewed law has most likely missed its long tail.
    """
    excess = top[-3:].mean() - top[-4] if len(top) > 3 else top[1:].mean() - top[0]
    lopsided = max(1 - below / above, 0) if above > 0 else 0.0
    return float((0.8 + 20 / (n - 1) ** 2.5) * excess + 10.5 / np.sqrt(n) * above * lopsided**2)


def mean_law(x: Floats, lowest: float, highest: float) -> tuple[float, Law]:
    """The mean of sorted `x`, and its law. A finite bound is where the unseen point on its side lies."""
    n = len(x)
    at_lowest, at_highest = np.searchsorted(x, lowest, "right"), n - np.searchsorted(x, highest)
    if at_lowest + at_highest == n and np.isfinite(highest - lowest):
        law = proportion_law(int(at_highest), n, lowest, highest)
        return lowest + (highest - lowest) * at_highest / n, law
    origin = x[n // 2]
    unit = max(x[-1] / 2 - origin / 2, origin / 2 - x[0] / 2) or max(abs(origin), 1.0)
    points, weights = _summarise(x, origin, unit)
    centre = weights @ points / n
    above, below = points[-1] - centre, centre - points[0]
    sides: list[Callable[[Floats], Floats]] = []
    for sign, bound, distance in (
        (-1, lowest, reach(-points[3::-1], below, above, n)),
        (1, highest, reach(points[-4:], above, below, n)),
    ):
        if np.isinf(bound) and x[0] == x[-1]:  # nothing says how far off the next value may be
            sides.append(partial(np.full_like, fill_value=bound))
            continue
        unseen = points[min(-sign, 0)] + sign * distance if np.isinf(bound) else (bound - origin) / unit
        scores, means = _saddlepoint_table(np.append(points, unseen), np.append(weights, 1))
        with np.errstate(over="ignore"):  # a limit past the largest float is infinite
            sides.append(partial(_interpolate, scores, origin + unit * means))
    return float(origin + unit * centre), Quantiles(*sides)


def proportion_law(hits: int, n: int, lowest: float = 0.0, highest: float = 1.0) -> Law:
    """The law of a proportion, whose limits are Clopper and Pearson's."""
    ends = (lowest, highest)
    return Quantiles(partial(_beta, hits, n - hits + 1, *ends), partial(_beta, hits + 1, n - hits, *ends))


def _beta(a: int, b: int, lowest: float, highest: float, p: Floats) -> Floats:
    share = special.betaincinv(a, b, p) if a and b else np.full_like(p, b == 0)
    return lowest + (highest - lowest) * share


def _interpolate(scores: Floats, means: Floats, p: Floats) -> Floats:
    return np.interp(special.ndtri(p), scores, means)


def _summarise(x: Floats, origin: float, unit: float) -> tuple[Floats, Floats]:
    """Weighted points that stand for `x`: its extremes, and two that match three moments of the rest."""

    def standard(values: Floats) -> Floats:
        return (values / 2 - origin / 2) / unit * 2  # halves, since a difference of floats can overflow

    if len(x) <= 4 * EXTREMES_KEPT:
        return standard(x), np.ones(len(x))
    bulk = x[EXTREMES_KEPT:-EXTREMES_KEPT]
    sums = np.zeros(3)
    for start in range(0, len(bulk), _CHUNK):
        part = standard(bulk[start : start + _CHUNK])
        square = part * part
        sums += part.sum(), square.sum(), np.einsum("i,i", square, part)  # BLAS would wake its threads
    first, second, third = sums / len(bulk)
    variance = max(second - first**2, 0)
    lean = (third - 3 * first * variance - first**3) / (2 * variance) if variance else 0.0
    half = np.sqrt(variance + lean**2)
    upper_share = (1 - lean / half) / 2 if half else 0.5
    points = np.r_[standard(x[:EXTREMES_KEPT]), first + lean - half, first + lean + half]
    weights = np.r_[np.ones(EXTREMES_KEPT), len(bulk) * (1 - upper_share), len(bulk) * upper_share]
    return np.r_[points, standard(x[-EXTREMES_KEPT:])], np.r_[weights, np.ones(EXTREMES_KEPT)]


def _saddlepoint_table(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Values of a Dirichlet-weighted mean, with the normal score of each.

    The mean is below t when Σ gᵢ(xᵢ − t) < 0 for independent gammas gᵢ. That sum's saddlepoint gives t
    in closed form along the tilts 1/(1 − θxᵢ), and Barndorff-Nielsen's r* gives its normal score.
    """
    centre = weights @ points / weights.sum()
    scale = np.abs(points - centre).max()
    if points.min() == points.max():
        return np.zeros(1), points[:1]
    x = (points - centre) / scale
    steps = _STEPS / np.sqrt(weights @ x**2)
    tilts = np.concatenate([_tilts(steps, x.min())[::-1], _tilts(steps, x.max())])
    shrink = tilts[:, None] * x
    inverse = 1 / (1 - shrink)
    means = inverse @ (weights * x) / (inverse @ weights)
    deviance = 2 * (np.log1p(-shrink) @ weights - weights.sum() * np.log1p(-tilts * means))
    root = np.sign(tilts) * np.sqrt(deviance)
    wald = tilts * np.sqrt(((x - means[:, None]) * inverse) ** 2 @ weights)
    return np.maximum.accumulate(root + np.log(wald / root) / root), centre + scale * means


def _tilts(steps: Floats, end: float) -> Floats:
    """Tilts that start like `steps` and close in on 1 / `end`, where the weights blow up."""
    depth = steps * abs(end)
    return -np.expm1(-depth[depth < 30]) / end


@dataclass(frozen=True, eq=False)
class OrderStatistics(Law):
    """The exact law of the quantiles `q`: the count of values below each is binomial.

    `padded` is the sorted data between its two bounds, which may be infinite.
    """

    padded: Floats
    q: Floats

    def lower(self, p: Floats) -> Floats:
        return self.padded[self._rank(p)]

    def upper(self, p: Floats) -> Floats:
        return self.padded[self._rank(p) + 1]

    def _rank(self, p: Floats) -> NDArray[np.intp]:
        """The least count whose binomial probability reaches p: a close guess, then exact steps."""
        n, q = len(self.padded) - 2, self.q[..., None]
        z = special.ndtri(p)
        guess = n * q + z * np.sqrt(n * q * (1 - q)) + (1 - 2 * q) * (z**2 - 1) / 6
        rank = np.clip(np.round(guess), 0, n).astype(np.intp)

        def reaches(count: NDArray[np.intp]) -> NDArray[np.bool_]:
            return (count >= n) | (count >= 0) & (special.betainc(n - count, count + 1, 1 - q) >= p)

        while (step := 1 - reaches(rank) - reaches(rank - 1).astype(np.intp)).any():
            rank += step
        return rank


def sample_quantiles(x: Floats, q: Floats) -> Floats:
    """numpy's default quantiles, of sorted `x`."""
    place = q * (len(x) - 1)
    below, above = x[np.floor(place).astype(np.intp)], x[np.ceil(place).astype(np.intp)]
    return np.clip(below * (1 - place % 1) + above * (place % 1), below, above)
