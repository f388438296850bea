"""Mutual information and conditional entropy: signed sums of three entropies from one sample."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from calibayes.checks import Floats
from calibayes.numerics import renyi
from calibayes.numerics.histograms import Histograms
from calibayes.numerics.scores import ABOVE, BELOW, MIDDLE, SCORES, gamma_noise, in_quadrature
from calibayes.numerics.tail import UNSEEN, Sample

Integers = NDArray[np.intp]

# The weights of H(X), H(Y) and H(X, Y).
MUTUAL, CONDITIONAL = np.array([1.0, 1, -1]), np.array([0.0, -1, 1])


@dataclass(frozen=True, eq=False)
class Joint:
    """The occupied cells of a contingency table: `count[i]` observations have `x[i]` and `y[i]`."""

    x: Integers
    y: Integers
    count: Integers

    @classmethod
    def of_pairs(cls, x: Integers, y: Integers) -> Joint:
        """From two columns of codes."""
        height, width = int(x.max()) + 1, int(y.max()) + 1
        cells = x * width
        cells += y
        if height * width <= max(2 * len(x), 1 << 16):
            counts = np.bincount(cells)
            occupied = np.flatnonzero(counts)
            return cls(occupied // width, occupied % width, counts[occupied])
        occupied, counts = np.unique(cells, return_counts=True)
        return cls(occupied // width, occupied % width, counts)

    @cached_property
    def margins(self) -> tuple[Integers, Integers, Integers]:
        """The count of each value of x, each value of y, and each cell."""
        first, second = (np.bincount(codes, self.count).astype(np.intp) for codes in (self.x, self.y))
        return first, second, self.count

    @cached_property
    def sample(self) -> Sample:
        """Three samples: x, y and their pairs."""
        classes = [np.unique(counts[counts > 0], return_counts=True) for counts in self.margins]
        count, symbols = (np.concatenate(part) for part in zip(*classes, strict=True))
        return Sample(Histograms(np.cumsum([0, *(len(each) for each, _ in classes)]), count, symbols))

    def entries(self) -> list[Integers]:
        """For each cell, its entry in each of the three histograms."""
        histograms, found = self.sample.histograms, []
        for counts, codes, start, stop in zip(
            self.margins,
            (self.x, self.y, slice(None)),
            histograms.offsets,
            histograms.offsets[1:],
            strict=False,
        ):
            found.append((start + np.searchsorted(histograms.count[start:stop], counts))[codes])
        return found


def plugin(joint: Joint, weights: Floats) -> float:
    return max(float(weights @ renyi.plugin(joint.sample.histograms, 1)), 0.0)


def table(joint: Joint, weights: Floats, inflation: float = 1.0, shifts: Floats | None = None) -> Floats:
    """The table of a weighted sum of the three entropies, in nats.

    `inflation` and `shifts` allow for dependence between the observations; `shifts` has a table for each entropy.
    """
    sample = joint.sample
    total, distinct = sample.total[0], sample.histograms.distinct.astype(float)
    singles, doubles = sample.rare[:2, 0], sample.rare[:2, 1]
    # Unseen pairs must fit in the grid of the two alphabets, which is known once few values are seen just once.
    alphabets = distinct[:2] + singles**2 / (doubles + 1) * (1 + (singles / np.sqrt(total)) ** 2)
    room = np.array([1e300, 1e300, alphabets.prod() - distinct[2]])
    fit, entropies = renyi.tsallis(sample, 1.0, room)
    few_repeats = total - distinct < renyi.FEWEST_REPEATS
    entropies[np.ix_(few_repeats, ABOVE)] = np.inf

    # One observation moves all three entropies at once, and much of that cancels.
    steps = sample.differences(fit.response)[0]
    entries = joint.entries()
    moves = sum(weight * steps[entry] for weight, entry in zip(weights, entries, strict=True))
    first = joint.count @ (moves - joint.count @ moves / total) ** 2
    second = abs(weights @ sample.variances(fit.response)[1])
    variance = np.array([max(first - second, second) * inflation])

    parts = [
        weight * row[:: int(np.sign(weight))]
        for weight, row in zip(weights, fit.shape, strict=True)
        if weight
    ]
    estimate = weights @ fit.estimate
    if shifts is not None:
        shift = weights @ shifts
        estimate += shift[MIDDLE]
        parts.append(np.sort(shift - shift[MIDDLE]))
    if few_repeats[2]:
        parts.append(np.where(SCORES * weights[2] > 0, np.copysign(np.inf, SCORES), 0))
    size = max(estimate, np.sqrt(variance[0]))
    noise = np.where(BELOW, SCORES * np.sqrt(variance), gamma_noise(np.array([size]), variance)[0])
    # A pair that was never seen would count as a surprise, which lowers the information and raises the rest.
    surprise = UNSEEN * np.log(total + 1) / total * min(room[2], 1)
    unseen = [np.sign(weights[2]) * surprise[:: int(weights[2])], UNSEEN / total]
    result = estimate + in_quadrature(noise, *parts, *unseen)
    ceiling = entropies[:2].min(axis=0) if weights[0] else entropies[0]
    if shifts is not None:
        ceiling = ceiling + shifts[:2].max(axis=0)
    ceiling = np.where(ABOVE, ceiling + np.maximum(noise, 0) * (inflation > 1), ceiling[MIDDLE])
    return np.maximum(np.minimum(result, ceiling), 0)
