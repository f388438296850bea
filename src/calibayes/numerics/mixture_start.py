"""Where the mixture's chains start: fits of every size, from many components merged down to one.

A Gibbs sampler seldom finds a narrow component, or drops a spare one, once n is in the hundreds.
"""

from __future__ import annotations

import numpy as np

from calibayes.checks import Floats
from calibayes.numerics.density_grid import LARGE_SAMPLE, NARROWEST
from calibayes.numerics.mixture_bins import Bins

STEPS = 12  # of expectation-maximisation after each merge


def log_coefficients(components: Floats) -> Floats:
    """Turn (weight, mean, precision) into the coefficients of 1, y and y² in log(weight × density)."""
    weight, mean, precision = components
    slope = precision * mean
    constant = np.log(weight * np.sqrt(precision) + 1e-300) - slope * mean / 2
    return np.array([constant, slope, precision / -2])


def merging_path(bins: Bins, most: int) -> list[tuple[float, Floats]]:
    """The log likelihood and components of a fit of each size, largest first."""
    n, size, powers = bins.counts.sum(), len(bins.counts), bins.powers
    data = np.vstack([powers, bins.floors]).T
    places = np.linspace(0, size - 1, most)
    shares = np.exp(-0.5 * ((np.arange(size) - places[:, None]) * (2 * most / size)) ** 2)
    sums = shares * (bins.counts / shares.sum(axis=0)) @ data
    path = []
    while True:
        for _ in range(STEPS * (4 if n > LARGE_SAMPLE else 1)):
            components = _components(sums, n)
            terms = np.exp(log_coefficients(components).T @ powers)
            density = terms.sum(axis=0) + 1e-250
            sums = terms * (bins.expected_counts(density) / density) @ data + 1e-12 * sums
        path.append((float(np.log(bins.by_block(density)) @ bins.block_counts), components))
        if len(sums) == 1:
            return path
        first, second = (np.arange(len(sums))[:, None] < np.arange(len(sums))).nonzero()
        merged = sums[first] + sums[second]
        terms = np.exp(log_coefficients(_components(np.vstack([sums, merged]), n)).T @ powers)
        trial = terms[: len(sums)].sum(axis=0) - terms[first] - terms[second] + terms[len(sums) :]
        fits = np.log(bins.by_block(np.maximum(trial, 1e-12 * density))) @ bins.block_counts
        best = np.argmax(np.round(fits, 5))  # so that equal fits tie in any unit
        sums[first[best]] = merged[best]
        sums = np.delete(sums, second[best], axis=0)


def _components(sums: Floats, n: float) -> Floats:
    """Each variance is pulled toward the typical one, or a component would collapse onto a few points."""
    count = sums[:, 0] + 1e-30
    mean = sums[:, 1] / count
    variance = np.maximum(sums[:, 2] / count - mean**2, sums[:, 3] / count + NARROWEST**2 / 10)
    typical = np.exp(count @ np.log(variance) / count.sum())
    return np.array([count / n, mean, (count + 1) / (count * variance + 0.05 * typical)])
