"""What a band must allow for beyond the posterior's spread: detail that smoothing takes away."""

from dataclasses import dataclass

import numpy as np

from calibayes.numerics.curve_posterior import Posterior

_SHARPER, _HIDDEN = 1.5, 2.4  # a corner's reach past a bend, in the bend's depth and in standard errors


@dataclass(frozen=True)
class Bias:
    """Variances to add below and above the curve, at some points."""

    x: np.ndarray
    below: np.ndarray
    above: np.ndarray

    def at(self, x: np.ndarray) -> np.ndarray:
        return np.array([np.interp(x, self.x, side) for side in (self.below, self.above)])


def bias_of(posterior: Posterior, count: np.ndarray) -> Bias:
    """The allowance for a curve that was fitted to groups of `count` observations.

    Smoothing rounds off a bend, so the truth may lie outside it: by more the deeper the bend is, up to what
    the points nearby would have shown. Residuals that follow their neighbours are a sign of lost detail, and
    those that lean to one side along a stretch say where.
    """
    sample, fitted, grid = posterior.sample, posterior.fitted[0], np.linspace(0, 1, 65)
    x, rows = np.unique(np.append(sample.x, grid), return_index=True)
    curve, n = np.append(fitted, posterior.mean(posterior.design(grid)))[rows], count.sum()

    # The window about each x holds a fixed share of the observations.
    share, before = 0.45 * n**-0.4, np.append(0, count.cumsum()) / n
    rank = (before[1:] + before[:-1]) / 2
    ends = np.interp(x, sample.x, rank) + np.array([[-share], [share]])
    weight, total, inside = (
        np.diff(np.interp(ends, before, np.append(0, values.cumsum())), axis=0)[0]
        for values in (sample.weight, sample.weight * (sample.y - fitted), count / n)
    )
    mean_variance = posterior.noise_variance * inside / weight  # of the mean of all n, if as noisy as here

    left, right = np.interp(ends, rank, sample.x)
    reach = np.minimum((right - left) / 2, np.minimum(x, 1 - x))
    bend = _SHARPER * (curve - np.interp([x - reach, x + reach], x, curve).mean(axis=0))
    hidden = _HIDDEN**2 * mean_variance / (2 * share)
    outside = hidden * bend**2 / (hidden + bend**2)

    lean = total / weight
    chance = posterior.noise_variance / weight * (1 + sample.correlation) / (1 - sample.correlation)
    missed = np.maximum(lean**2 - chance, 0)

    residuals = sample.whiten(sample.y - fitted)
    score = np.sqrt(len(residuals)) * (residuals[1:] @ residuals[:-1]) / (residuals @ residuals + 1e-300)
    lost = np.clip(score + 1, 0, 3) * 4 * np.sqrt(30 / max(n, 30)) * mean_variance
    below, above = (lost + outside * (side * bend > 0) + missed * (side * lean > 0) for side in (-1, 1))
    return Bias(x, below, above)
