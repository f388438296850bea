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
from calibayes.numerics.tail import SPAN, UNSEEN, Sample, Sum, whole_variance
from calibayes.numerics.tail_prior import LOG_RATES

Integers = NDArray[np.intp]

# The weights of H(X), H(Y) and H(X, Y).
MUTUAL, CONDITIONAL = np.array([1.0, 1, -1]), np.array([0.0, -1, 1])
_BACKGROUND_ODDS = 8
_PRIOR_STRAYS = 4  # so that a few repeats with the same partner do not rule out a background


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


def _response(sample: Sample, fit: Sum) -> Floats:
    """All that a symbol adds to its entropy, in the three rows of `sample.counts`."""
    rare = np.pad(np.asarray(fit.response), ((0, 0), (1, 1)))
    return fit.g + rare[sample.histograms.owner, np.minimum(sample.counts, SPAN + 1).astype(np.intp)]


def plugin(joint: Joint, weights: Floats) -> float:
    return max(float(weights @ renyi.plugin(joint.sample.histograms, 1)), 0.0)


def _joint_tail(joint: Joint, fit: Sum, entries: list[Integers]) -> tuple[float, Floats]:
    """The estimate of H(X, Y) and its shape's deviations, given that rare pairs may be chance meetings.

    Pairs are often a few likely ones over a background in which x and y are independent. The margins
    say how rare such pairs are, so the shapes that agree get more weight.
    """
    sample, lone = joint.sample, joint.count == 1
    total, singles = sample.total[0], np.count_nonzero(lone)
    if not singles:
        return fit.estimate[2], fit.shape[2]
    # What one observation adds to a margin's entropy is an estimate of -log p for its value.
    surprise = (_response(sample, fit)[0] / sample.histograms.count).clip(0) * total
    log_rates = np.log(singles) - surprise[entries[0][lone]] - surprise[entries[1][lone]]
    by_rate, by_shape = renyi.tsallis_kernel(1.0)
    expected = np.interp(log_rates, LOG_RATES, by_rate).mean()
    ratios = by_shape[sample.shapes[2]]
    agreeing = _BACKGROUND_ODDS * np.exp(-0.5 * ((ratios - expected) / (0.15 * expected)) ** 2).mean()
    present = (fit.estimate[2] - fit.seen[2]) * total / singles
    gain = (expected - present) * singles / total
    # How often a repeated value came with a new partner says what share of the lone pairs may be background.
    distinct = sample.histograms.distinct
    strays, repeats = distinct[2] - distinct[:2].max(), total - distinct[:2].max()
    likely = min((strays + _PRIOR_STRAYS) / (repeats + _PRIOR_STRAYS) * total / singles, 1)
    shift = gain * agreeing / (1 + agreeing) * likely
    at_most = np.minimum(strays / max(repeats, 1) * total / singles * np.maximum(SCORES, 0), 1)
    further = at_most * max(gain - shift, 0)
    return fit.estimate[2] + shift, in_quadrature(fit.shape[2] - shift, further)


def table(joint: Joint, weights: Floats, inflation: float = 1.0, shifts: Floats | None = None) -> Floats:
    """The table of a weighted sum of the three entropies, in nats.

    `inflation` and `shifts`, a table for each entropy, allow for dependence between the observations.
    """
    sample = joint.sample
    total, distinct = sample.total[0], sample.histograms.distinct.astype(float)
    singles, doubles = sample.rare[:2, 0], sample.rare[:2, 1]
    # Unseen pairs must fit in the grid of the two alphabets, which is known once few values are seen just
    # once.
    alphabets = distinct[:2] + singles**2 / (doubles + 1) * (1 + (singles / np.sqrt(total)) ** 2)
    room = np.array([1e300, 1e300, alphabets.prod() - distinct[2]])
    fit, entropies = renyi.tsallis(sample, 1.0, room)
    entropies[sample.unbounded, MIDDLE + 1 :] = np.inf

    # One observation moves all three entropies at once, and much of that cancels.
    response = _response(sample, fit)
    steps = sample.differences(response)[0]
    entries = joint.entries()
    moves = sum(weight * steps[entry] for weight, entry in zip(weights, entries, strict=True))
    first = joint.count @ (moves - joint.count @ moves / total) ** 2
    second = abs(weights @ sample.noise(response)[1])
    variance = whole_variance(np.array([first]), np.array([second])) * inflation

    estimates, shapes = fit.estimate.copy(), fit.shape.copy()
    estimates[2], shapes[2] = _joint_tail(joint, fit, entries)
    parts = [
        weight * row[:: int(np.sign(weight))] for weight, row in zip(weights, shapes, strict=True) if weight
    ]
    estimate = weights @ estimates
    if shifts is not None:
        shift = weights @ shifts
        estimate += shift[MIDDLE]
        parts.append(np.sort(shift - shift[MIDDLE]))
    if sample.unbounded[2]:
        parts.append(np.where(SCORES * weights[2] > 0, np.copysign(np.inf, SCORES), 0))
    size = max(estimate, np.sqrt(variance[0]))
    noise = np.where(BELOW, SCORES * np.sqrt(variance), gamma_noise(np.array([size]), variance)[0])
    if weights[2] > 0:  # an entropy near its maximum errs downwards
        noise = noise - BELOW * SCORES**2 / (2 * total) * inflation
    # A pair that was never seen would count as a surprise, which lowers the information and raises the rest.
    surprise = UNSEEN * np.log(total + 1) / total * min(room[2], 1)
    unseen = [np.sign(weights[2]) * surprise[:: int(weights[2])], UNSEEN / total]
    result = estimate + in_quadrature(noise, *parts, *unseen)
    ceiling = entropies[:2].min(axis=0) if weights[0] else entropies[0]
    if shifts is not None:
        ceiling = ceiling + shifts[:2].max(axis=0)
    ceiling = np.where(ABOVE, ceiling + np.maximum(noise, 0) * (inflation > 1), ceiling[MIDDLE])
    return np.maximum(np.minimum(result, ceiling), 0)
