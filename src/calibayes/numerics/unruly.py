"""Noise that is not Gaussian of one size: gross outliers, and a variance that changes along x."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from calibayes.numerics.sieve import Sieve, normalised

_GOLDEN = (np.sqrt(5) - 1) / 2
_MOST_CROWDED = 6
_WORTH_REFITTING = 0.4  # how much of the first term of the variance the data must support


def gross_outliers(x: np.ndarray, y: np.ndarray, sigmas: float = 3.7) -> np.ndarray:
    """The rows that lie `sigmas` or more outside the values of their neighbours on both sides.

    A jump, a slope or a peak of several points stays within its neighbours' values. The long tail of
    skewed noise is part of the mean, so on that side a point must lie much further out.
    """
    n = len(x)
    order = np.argsort(x)
    if (np.diff(x[order]) == 0).any():
        # Scatter tied rows in a way that depends on their values alone, not on their order.
        order = np.lexsort((y, x))
        order = order[np.lexsort((np.arange(n) * _GOLDEN % 1, x[order]))]
    wild = np.zeros(0, int)
    others = 1 + (n >= 500)
    for _ in range(8 if n >= 15 else 0):  # outliers close together shield each other at first
        found = _far_out(x[order], y[order], sigmas, others)
        wild, order = np.append(wild, order[found]), np.delete(order, found)
        if len(wild) > n / 8:
            return np.zeros(0, int)
        if not len(found):
            if others >= (crowd := _likely_crowd(len(wild), n)):
                break
            others = crowd
    return wild


def _likely_crowd(outliers: int, n: int) -> int:
    """The most outliers that chance may put among one outlier's neighbours, when there are so many in all."""
    most = min(_MOST_CROWDED, n // 30)
    return next((k for k in range(1, most) if outliers * bdtrc(k, 6 * k, outliers / n) < 0.02), most)


def _far_out(x: np.ndarray, y: np.ndarray, sigmas: float, others: int) -> np.ndarray:
    """One pass of the screen, in which `others` of each row's neighbours may be outliers too."""
    n, rows = len(x), np.arange(len(x))
    reach = 3 * others  # neighbours on each side
    start = np.clip(rows - reach, 0, n - 2 * reach - 1)
    neighbours = start[:, None] + np.arange(2 * reach)
    neighbours += neighbours >= rows[:, None]
    ranked = np.sort(y[neighbours], axis=1)
    low, usual, high = (
        ranked[:, others],
        (ranked[:, reach - 1] + ranked[:, reach]) / 2,
        ranked[:, -1 - others],
    )
    beyond = np.maximum(y - high, low - y)
    bends = np.abs(np.diff(y, 2)) / (0.6745 * np.sqrt(6))
    deviation = np.sort(bends)[len(bends) // 2]
    found = np.flatnonzero(beyond > sigmas * deviation)
    if not len(found) or deviation == 0:
        return np.zeros(0, int)

    window = min(25, len(bends))
    nearby = np.clip(found - window // 2, 0, len(bends) - window)[:, None] + np.arange(window)
    below, middle, above = np.quantile(y - usual, [0.1, 0.5, 0.9])
    # Noise that lingers strays further from its neighbours than its bends suggest.
    local = np.maximum(
        np.median(bends[nearby], axis=1), max(deviation, min((above - below) / 2.8, 2 * deviation))
    )
    tiny = 1e-3 * deviation
    skew = np.log((above - middle + tiny) / (middle - below + tiny)) * np.sign((y - usual)[found])
    allowance = np.exp(4 * np.clip(skew - 3 / np.sqrt(n), 0, 0.75))
    # At an end or across a gap in x, the curve itself may run on past the neighbours.
    left, right = x[neighbours[found, 0]], x[neighbours[found, -1]]
    gap = np.maximum(left - x[found], x[found] - right) / np.maximum(right - left, 1e-12)
    leeway = np.where(np.minimum(found, n - 1 - found) <= others, 4 + 6 * np.maximum(gap, 0), 1.5)
    limit = np.maximum(sigmas * local * allowance, leeway * (high - low)[found])
    return found[beyond[found] > limit]


@dataclass(frozen=True)
class VarianceCurve:
    """The log of the noise's variance over its mean, at each group."""

    log_ratio: np.ndarray
    doubt: np.ndarray  # posterior variance of that
    changing: bool  # whether it is worth fitting the curve again with weights


def variance_curve(squares: np.ndarray, freedom: np.ndarray) -> VarianceCurve:
    """Fit the log variance by a sieve of polynomials in the rank of x, by Fisher scoring."""
    total = freedom.sum()
    terms = int(min(len(squares) - 1, 2 + np.sqrt(total) / 1.5, 14))
    share = freedom / total
    place = 2 * np.cumsum(share) - share - 1
    root = np.sqrt(share)[:, None]
    functions = np.linalg.qr(np.vander(place, terms + 1, increasing=True) * root)[0][:, 1:] / root
    ratio = squares / freedom / max(squares.sum() / total, 1e-300)
    scales = np.array([[0.4], [1.3]]) / np.arange(1, terms + 1)
    log_prior = np.append(1.5, -0.3 * np.arange(terms))
    log_ratio = np.zeros(len(ratio))
    scores, log_shrinkage = np.zeros((2, len(scales), terms + 1))  # the first term stands for the constant
    for step in range(10):
        residual = ratio * np.exp(-log_ratio)
        residual = np.minimum(residual / max(share @ residual, 1e-300), 12) - 1
        # Heavy tails make squared residuals vary more than a Gaussian's do, and show less.
        dispersion = 2.0 if step == 0 else max(2.0, np.mean(freedom * residual**2) * (len(ratio) > total / 3))
        error = np.sqrt(dispersion / total)
        observed = (share * (log_ratio + residual)) @ functions / error
        kept = scales**2 / (scales**2 + error**2)
        scores[:, 1:], log_shrinkage[:, 1:] = observed * np.sqrt(kept), np.log1p(-kept) / 2
        sieve = Sieve.fit(scores, log_shrinkage, log_prior, 0.0)
        used = normalised(sieve.log_evidence()) @ (sieve.inclusion[:, 1:] * kept)
        previous, log_ratio = log_ratio, np.clip(functions @ (used * observed * error), -7, 7)
        if used[0] < _WORTH_REFITTING or np.abs(log_ratio - previous).max() < 0.1:
            break
    doubt = functions**2 @ (used * (1 + (1 - used) * observed**2)) * error**2
    return VarianceCurve(
        log_ratio - np.log(share @ np.exp(log_ratio)), doubt, bool(used[0] > _WORTH_REFITTING)
    )
