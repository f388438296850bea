"""The tail model: a posterior over shapes, and the error of any sum over a population's symbols.

A sum Σ φ(p) is estimated as Σ_j f_j·g(j) + f_1·ratio, where f_j symbols were seen j times. The function g
is unbiased for common symbols. `ratio` is what g misses for each singleton seen; it depends on the
shape of the rare end of the population, and that is what the posterior is about.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from calibayes.checks import Floats
from calibayes.numerics.histograms import Histograms
from calibayes.numerics.scores import ABOVE, BELOW, CHANCES, MIDDLE, SCORES
from calibayes.numerics.tail_prior import Singles, dictionary, poisson

POINTS = 512
# Ten counts from the floor up inform the posterior, in six classes. The likelihood is that of each
# class against all lower ones, and each such stage counts for at most so many symbols. The higher
# classes say little about unseen symbols, and trusting them makes the posterior sure of a wrong shape.
CLASS_STARTS = np.array([0, 1, 2, 3, 4, 6])
STAGE_WORTH = np.array([200.0, 60, 20, 8, 4])
_LEAST_INFORMATION = np.array([0, 0.01, 0.01, 0.01, 0.01])  # so that an empty class cannot say too much
SPAN = 10
_FEWEST_SHAPES = 50
_FEW_DOUBLES = 4
FEWEST_REPEATS = 3  # with fewer, nothing bounds the diversity above
SMALLEST_FITTED = 20  # the prior was fitted to samples of this size and more
_CLASS_OF = np.searchsorted(CLASS_STARTS, np.arange(SPAN), side="right") - 1
_IN_CLASS = np.equal.outer(_CLASS_OF, np.arange(len(CLASS_STARTS))).astype(float)
_STAGES = np.arange(1, len(CLASS_STARTS))[:, None]
# A symbol is a success at its own class's stage and a failure at each later one.
_TAKES_PART = np.vstack([_CLASS_OF == _STAGES, _CLASS_OF < _STAGES]).astype(float)
_DRAWS = (np.arange(POINTS) + 0.5) / POINTS
_STEP = np.eye(SPAN, SPAN + 2) - np.eye(SPAN, SPAN + 2, 1)
_BEND = _STEP - np.roll(_STEP, 1, axis=1)
_BACK = np.arange(3)[:, None]
# Upper limits of how many more singletons a sample might have shown than it did.
UNSEEN = np.where(ABOVE, -0.8 * np.log1p(-CHANCES), 0)


def size_score(total: Floats) -> Floats:
    """The sample's size as the prior sees it: -2 up to n = 20, 0 at 1,000, and 0.6 from n = 1e5."""
    return 1.5 - 10.5 / np.minimum(np.maximum(np.log(total), 3), 11.5)


@lru_cache(maxsize=64)
def _places(caution: float) -> NDArray[np.intp]:
    """Which of the sorted points stands at each score."""
    return np.minimum((ndtr(np.where(ABOVE, caution, 1) * SCORES) * POINTS).astype(np.intp), POINTS - 1)


@cache
def count_chances(largest: int) -> Floats:
    """The expected number of symbols with each count from 0 to `largest` (columns), for each shape."""
    return dictionary().integrate(poisson(largest)) + 1e-30


@cache
def _design(floor: int) -> tuple[Floats, Singles]:
    """Rows that give the log posterior when weighted by a sample's stages, 1 and its size score."""
    shapes = dictionary()
    chances = count_chances(floor + SPAN - 1)
    classes = chances[:, floor:] @ _IN_CLASS + 1e-12
    lower = classes.cumsum(axis=1)
    stages = np.log(np.hstack([classes[:, 1:] / lower[:, 1:], lower[:, :-1] / lower[:, 1:]]))
    # A shape that leaves next to nothing above the floor is less likely to be behind the data.
    visible = 0.6 * np.log(lower[:, -1] / chances[:, 1:].sum(axis=1))
    rows = np.vstack([stages.T, shapes.log_weight + visible, shapes.log_weight_by_size])
    return np.ascontiguousarray(rows), stages.astype(np.float32)


@dataclass(frozen=True, eq=False)
class Sample:
    """Some samples, none empty, and the tail model's posterior for each.

    `units` is the number of sampling units for incidence data, in which a count is the number of units
    that held the symbol. Counts under `floor` were removed. `inflation` multiplies the sampling variance.
    """

    histograms: Histograms
    units: Floats | None = None
    floor: int = 1
    inflation: Floats | float = 1.0
    parent: tuple[Sample, NDArray[np.intp]] | None = None

    def part(self, rows: NDArray[np.intp]) -> Sample:
        """Some of the samples, on their own."""
        units = None if self.units is None else self.units[rows]
        inflation = np.broadcast_to(self.inflation, len(self.histograms))[rows]
        return Sample(self.histograms.take(rows), units, self.floor, inflation)

    def take(self, rows: NDArray[np.intp]) -> Sample:
        """Some of the samples, perhaps each several times, sharing this object's posterior."""
        return replace(self.part(rows), parent=(self, rows))

    @cached_property
    def total(self) -> Floats:
        return self.histograms.total.astype(float)

    @property
    def trials(self) -> Floats:
        """How many times each symbol could have been seen."""
        return self.total if self.units is None else self.units

    @cached_property
    def unbounded(self) -> NDArray[np.bool_]:
        return self.histograms.total - self.histograms.distinct < FEWEST_REPEATS

    @property
    def tiny(self) -> NDArray[np.bool_]:
        """Samples too far from Poisson for the lower limits. Order 2 needs no model, and is their floor."""
        return self.total < SMALLEST_FITTED / 2

    @cached_property
    def rare(self) -> Floats:
        """The number of symbols with each of `SPAN` counts from the floor up."""
        entries, owners, places = self._low_entries
        table = np.zeros((len(self.histograms), SPAN + 2))
        table[owners, places] = self.histograms.symbols[entries]
        return table[:, :SPAN]

    @cached_property
    def _low_entries(self) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.int64]]:
        """The entries that a function of the rare counts reaches by its second difference."""
        entries = (self.histograms.count < self.floor + SPAN + 2).nonzero()[0]
        return entries, self.histograms.owner[entries], self.histograms.count[entries] - self.floor

    @cached_property
    def _steps(self) -> Floats:
        # Far above 1, differences over a single count would be lost in rounding.
        return np.maximum(self.histograms.count >> 12, 1).astype(float)

    @cached_property
    def counts(self) -> Floats:
        """Each entry's count, and one and two steps below it, as three rows: where g must be evaluated."""
        return np.maximum(self.histograms.count - _BACK * self._steps, 0)

    def each(self, values: Floats) -> Floats:
        return self.histograms.each(values)

    @cached_property
    def _stages(self) -> tuple[Floats, Floats]:
        """Successes and failures at each stage, and the share of each that is trusted."""
        outcomes = self.rare @ _TAKES_PART.T
        wins, losses = outcomes[:, :5], outcomes[:, 5:]
        both = wins + losses
        information = wins * losses / np.maximum(both, 1) + both * _LEAST_INFORMATION
        trust = 1 / np.hypot(1, information / STAGE_WORTH)
        return outcomes, np.concatenate([trust, trust], axis=1)

    @cached_property
    def shapes(self) -> NDArray[np.intp]:
        """`POINTS` equally likely shapes from each sample's posterior, by systematic resampling."""
        if self.parent:
            return self.parent[0].shapes[self.parent[1]]
        outcomes, trust = self._stages
        factors = np.ones((len(outcomes), 12))
        factors[:, :10], factors[:, 11] = outcomes * trust, size_score(self.total)
        rows = _design(self.floor)[0]
        shapes = np.empty((len(factors), POINTS), np.intp)
        # Two rows at a time stay in the cache, and are too few for BLAS to wake its threads.
        for start in range(0, len(factors), 2):
            # In double precision, so that a sample gets the same answer alone as in a table.
            log_weights = factors[start : start + 2] @ rows
            log_weights -= log_weights.max(axis=1, keepdims=True) - 30
            weights = log_weights.astype(np.float32)
            np.exp(np.maximum(weights, -1, out=weights), out=weights)
            # The dictionary is finite: a shape that fits far better than all others stands for many.
            np.minimum(weights, weights.sum(axis=1, keepdims=True) / _FEWEST_SHAPES, out=weights)
            # The weights reach e^30, so they lose nothing as integers, whose running sum is far quicker.
            for row, running in enumerate(weights.astype(np.int64).cumsum(axis=1), start):
                shapes[row] = running.searchsorted((_DRAWS * running[-1]).astype(np.int64))
        return shapes

    @cached_property
    def centre_weights(self) -> Floats:
        weights = dictionary().centre_weight[self.shapes].astype(float)
        return weights / weights.sum(axis=1, keepdims=True)

    @cached_property
    def _stage_scores(self) -> Singles:
        return _design(self.floor)[1].take(self.shapes, axis=0)

    def allow_for_evenness(self, shape: Floats, if_even: Callable[[Floats, Floats], Floats]) -> None:
        """With few doubletons the prior would decide the lower limits, so move them to an even population's.

        That population is the one in which as many more singletons pair up as chance allows. `if_even` gives
        its deviations from the singletons left and their log λ. `shape` is changed in place.
        """
        singles, doubles = self.rare[:, :1], self.rare[:, 1:2]
        if (sparse := doubles < 3 * _FEW_DOUBLES).any():
            pairs = (np.sqrt(doubles + 0.9) - SCORES[BELOW] / 2) ** 2
            left = np.maximum(singles - 2 * (pairs - doubles), 0)
            further = np.minimum(
                if_even(left, np.log(2 * pairs / np.maximum(left, 1))) - shape[:, :MIDDLE], 0
            )
            shape[:, :MIDDLE] += further * np.exp(-((doubles / _FEW_DOUBLES) ** 2)) * sparse

    def influence(self, points: Floats) -> Floats:
        """How one more symbol of each rare count would move the posterior mean of `points`."""
        centred = (points - points.sum(axis=1, keepdims=True) / POINTS).astype(np.float32)
        covariance = (centred[:, None, :] @ self._stage_scores)[:, 0]
        return (covariance * self._stages[1]) @ _TAKES_PART / POINTS

    def differences(self, h: Floats) -> tuple[Floats, Floats]:
        """The first and second backward differences of a function given in the three rows of `counts`."""
        steps = h[:2] - h[1:]
        steps /= self._steps
        return steps[0], (steps[0] - steps[1]) / self._steps

    def noise(self, g: Floats, extras: Floats | None = None) -> tuple[Floats, Floats, Floats]:
        """The first- and second-order sampling variance of Σ f_j·g(j), and the mean step of g.

        The second order carries an even population, where the first vanishes; the first-order estimate
        counts it twice. `extras` are two functions of the counts 1 to `SPAN` alone. With them, the variances
        have a second row: that of g plus the first, less that of the second by itself.
        """
        count, starts = self.counts[0], self.histograms.offsets[:-1]
        step, bend = self.differences(g)
        weight = count * self.histograms.symbols
        mean = np.add.reduceat(weight * step, starts) / self.total
        step -= self.each(mean)
        pairs = (count - 1) / 2
        if self.units is not None:  # a species that is in nearly every unit can hardly vary
            share = 1 - (count - 0.5) / self.each(self.units)
            weight, pairs = weight * share, pairs * share
        pairs *= weight
        first, second = (
            np.add.reduceat(weight * step * step, starts),
            np.add.reduceat(pairs * bend * bend, starts),
        )
        if extras is None:
            return first, second, mean

        entries, owners, places = self._low_entries
        low = np.zeros((4, len(first), SPAN + 2))
        low[:, owners, places] = weight[entries], step[entries], pairs[entries], bend[entries]
        steps, bends = extras @ _STEP, extras @ _BEND
        weighted = low[0] * steps
        pulls = weighted.sum(axis=2) ** 2 / self.total
        more_first = (
            np.vecdot(weighted[0], steps[0] + 2 * low[1])
            - np.vecdot(weighted[1], steps[1])
            - pulls[0]
            + pulls[1]
        )
        more_second = np.vecdot(low[2], bends[0] * (bends[0] + 2 * low[3]) - bends[1] ** 2)
        return np.array([first, first + more_first]), np.array([second, second + more_second]), mean


def whole_variance(first: Floats, second: Floats) -> Floats:
    """From `Sample.noise`. It is first - second + third - ..., with terms taken to fall geometrically."""
    return np.maximum(first * np.abs(first) / (np.abs(first) + np.abs(second) + 1e-300), second)


@dataclass(frozen=True, eq=False)
class Sum:
    """An estimated sum over symbols. `estimate` and `shape` are on the result's scale."""

    estimate: Floats
    shape: Floats  # deviations due to the shape of the tail
    seen: Floats  # Σ f_j·g(j)
    value: Floats  # the sum at the median shape
    variance: Floats  # its sampling variance
    mean_step: Floats  # what an average observation adds to the sum
    g: Floats
    response: Floats | None  # what a symbol of each rare count adds through the tail model


def estimate_sum(
    sample: Sample,
    g: Floats,
    ratio: Floats | None,
    scale: Callable[[Floats], Floats],
    slope: Callable[[Floats], Floats],
    anchor: int = 1,
    caution: float = 1.0,
    tail_noise: float = 1.0,
) -> Sum:
    """Estimate scale(Σ f_j·g(j) + f_anchor·ratio).

    `g` is evaluated at `sample.counts`, and `ratio` at `sample.shapes`; it is None where g misses
    nothing. `scale` is an increasing function of a column per sample, and `slope` its derivative.
    Upper limits for the shape are read `caution` times as many standard scores out. `tail_noise` is the
    share that counts of the sampling variance which the anchor adds.
    """
    seen = np.add.reduceat(sample.histograms.symbols * g[0], sample.histograms.offsets[:-1])[:, None]
    if ratio is None:
        first, second, mean = sample.noise(g)
        variance = whole_variance(first, second) * sample.inflation
        return Sum(
            scale(seen)[:, 0],
            np.zeros((len(seen), len(CHANCES))),
            seen[:, 0],
            seen[:, 0],
            variance,
            mean,
            g,
            None,
        )

    anchors = sample.rare[:, anchor - 1, None]
    points = scale(seen + anchors * ratio)
    estimate = np.vecdot(points, sample.centre_weights)
    ratios = np.sort(ratio)[:, _places(caution)]
    values = seen + anchors * ratios
    median = values[:, MIDDLE, None]

    # The estimate's whole response to the counts: through g, the anchor, and the posterior.
    through_posterior = sample.influence(points) / slope(median)
    response = through_posterior.copy()
    response[:, anchor - 1] += ratios[:, MIDDLE]
    # The posterior's own spread already holds the variance that comes through it alone.
    first, second, mean = sample.noise(g, np.array([response, through_posterior]))
    plain, whole = whole_variance(first, second)
    variance = (plain + tail_noise * np.maximum(whole - plain, 0)) * sample.inflation
    return Sum(
        estimate, scale(values) - estimate[:, None], seen[:, 0], median[:, 0], variance, mean, g, response
    )
