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


def bias_of(posterior: Posterior, n: float) -> Bias:
    """The allowance for a curve that was fitted to `n` observations.

    Smoothing rounds off a bend, so the truth may lie outside it: by more the deeper the bend is, up to what
    the points nearby would have shown. And residuals that follow their neighbours are a sign of lost detail.
    """
    sample, fitted, grid = posterior.sample, posterior.fitted[0], np.linspace(0, 1, 65)
    x, rows = np.unique(np.append(sample.x, grid), return_index=True)
    curve, total = np.append(fitted, posterior.mean(posterior.design(grid)))[rows], sample.weight.sum()
    mean_variance = posterior.noise_variance / total

    share, rank = 0.45 * n**-0.4, (np.cumsum(sample.weight) - sample.weight / 2) / total
    left, right = np.interp(np.interp(x, sample.x, rank) + np.array([[-share], [share]]), rank, sample.x)
    reach = np.minimum((right - left) / 2, np.minimum(x, 1 - x))
    bend = _SHARPER * (curve - np.interp([x - reach, x + reach], x, curve).mean(axis=0))
    hidden = _HIDDEN**2 * mean_variance / (2 * share)
    outside = hidden * bend**2 / (hidden + bend**2)

    residuals = sample.whiten(sample.y - fitted)
    score = np.sqrt(len(residuals)) * (residuals[1:] @ residuals[:-1]) / (residuals @ residuals + 1e-300)
    lost = np.clip(score + 1, 0, 3) * 4 * np.sqrt(30 / max(n, 30)) * mean_variance
    return Bias(x, lost + outside * (bend < 0), lost + outside * (bend > 0))
