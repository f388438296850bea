"""Expected Hill numbers and sample coverage at other sample sizes.

Up to the sample's own size, subsampling gives unbiased estimates and the band is sampling noise alone.
Beyond it, the tail model says what the singletons stand for. A depth is a number of observations, or
of sampling units for incidence data, and there is one for each sample.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from scipy.special import digamma, entr, exp1, xlogy

from calibayes.checks import Floats
from calibayes.numerics.renyi import entropies, power_sum
from calibayes.numerics.scores import ABOVE, BELOW, LIMITS, MIDDLE, ONE_SD, SCORES, gamma_noise, in_quadrature
from calibayes.numerics.subsampling import jensen_gap, log_chance_missed
from calibayes.numerics.tail import UNSEEN, Sample, count_chances, estimate_sum
from calibayes.numerics.tail_prior import LOG_RATES, RATES, STEP, dictionary, poisson

ORDERS = (0.0, 1.0, 2.0)
FARTHEST = 1000  # a sample coverage that would take more than this many times the sample is out of reach


def observed_coverage(sample: Sample) -> Floats:
    """Chao and Jost's estimate of the share of the population whose symbols the sample holds."""
    singles, doubles, trials = sample.rare[:, 0], sample.rare[:, 1], sample.trials
    kept = (trials - 1) * np.where(doubles > 0, singles, singles - 1)
    factor = np.where(trials > 1, kept / np.maximum(kept + 2 * np.maximum(doubles, 1), 1), 1)
    return 1 - singles / sample.total * factor


def hill_numbers(sample: Sample, depth: Floats, order: float) -> Floats:
    """Two tables on the scale of Hill numbers: the whole law, and that of the tail's shape alone."""
    if order == 2:
        return _simpson(sample, depth)
    tables = np.empty((2, len(depth), len(SCORES)))
    for rows, estimate in (
        (np.flatnonzero(depth <= sample.trials), _fewer_richness if order == 0 else _fewer_entropy),
        (np.flatnonzero(depth > sample.trials), _more_richness if order == 0 else _more_entropy),
    ):
        if len(rows):
            tables[:, rows] = estimate(sample.take(rows), depth[rows])
    tables[0] = _allow_for_repeats(sample, depth, order, tables[0])

    # Diversity cannot fall with depth, so the lower limits at the sample's own size still hold.
    beyond = np.flatnonzero(depth > sample.trials)
    if len(beyond):
        own = hill_numbers(sample.take(beyond), sample.trials[beyond], order)[0, :, :MIDDLE]
        tables[0, beyond, :MIDDLE] = np.maximum(tables[0, beyond, :MIDDLE], np.log(own) if order else own)
    tables = np.maximum(tables, 1) if order == 0 else np.exp(np.maximum(tables, 0))
    if (tiny := sample.tiny).any():
        floor = _simpson(sample, depth)[0, tiny, :MIDDLE]
        tables[0, tiny, :MIDDLE] = np.minimum(tables[0, tiny, :MIDDLE], floor)
    if sample.units is not None:
        return tables
    tables[0, sample.unbounded & (depth > sample.total), MIDDLE + 1 :] = np.inf
    return np.minimum(tables, np.maximum(depth[:, None], tables[..., MIDDLE, None]))


def _allow_for_repeats(sample: Sample, depth: Floats, order: float, table: Floats) -> Floats:
    """Where few symbols repeat, what the value lacks of its maximum is a count of rare events."""
    times, singles, doubles = depth / sample.trials, sample.rare[:, 0], sample.rare[:, 1]
    drawn, centre = times * sample.total, table[:, MIDDLE, None]
    repeat = (times * singles / (singles + 2 * times * (doubles + 1))) ** 2 * (1 - 1 / depth)
    repeat *= 1 if order == 0 else 2 / drawn  # a pair costs 2 log 2, and a triple more than two pairs
    lack = (drawn if order == 0 else np.log(drawn)) - centre[:, 0]
    sd = centre[:, 0] - table[:, ONE_SD[0]]
    skew = np.minimum(sd**2 / np.maximum(lack, 1e-300), sd) / (1 + (times > 1) * (times - 1))
    deviations = table - centre - skew[:, None] * BELOW * SCORES**2 / 2
    return centre + in_quadrature(deviations, repeat[:, None] * (UNSEEN / 2 - UNSEEN[::-1]))


def _between_whole(at: Callable[[Floats], Floats], depth: Floats) -> Floats:
    """A function of whole depths, joined by straight lines."""
    whole = np.floor(depth)
    values = at(whole)
    return values if (whole == depth).all() else values + (depth - whole) * (at(np.ceil(depth)) - values)


def _tables(
    sample: Sample, g: Floats, kernels: Floats | None, newcomer: Floats, logs: bool = False
) -> Floats:
    """`kernels` are what g misses of a symbol at each rate, and `newcomer` is g at a count of 1.

    With `logs`, shapes are averaged on the scale of logarithms.
    """
    ratio = None
    if kernels is not None:
        ratio = dictionary().integrate_each(kernels, sample.shapes) / count_chances(1)[sample.shapes, 1]
    if logs:
        fit = estimate_sum(sample, g, ratio, np.log, np.reciprocal)
        estimate = np.exp(fit.estimate)[:, None]
        shape = estimate * np.expm1(fit.shape)
    else:
        fit = estimate_sum(sample, g, ratio, np.positive, np.ones_like)
        estimate, shape = fit.estimate[:, None], fit.shape
    if kernels is not None:

        def if_even(left: Floats, log_rates: Floats) -> Floats:
            places = np.ceil((np.minimum(log_rates, 1) - LOG_RATES[0]) / STEP).astype(np.intp).clip(0)
            by_rate = np.take_along_axis(kernels, places, axis=1) * (np.exp(RATES) / RATES)[places]
            return fit.seen[:, None] + left * by_rate - estimate

        sample.allow_for_evenness(shape, if_even)
    unseen = (newcomer - fit.mean_step)[:, None] * UNSEEN
    whole = in_quadrature(shape, gamma_noise(fit.value, fit.variance), unseen)
    return estimate + np.array([whole, in_quadrature(shape)])


def _fewer_richness(sample: Sample, depth: Floats) -> Floats:
    trials = sample.each(sample.trials)
    g = _between_whole(lambda m: -np.expm1(log_chance_missed(trials, sample.counts, m)), sample.each(depth))
    return _allow_for_luck(sample, depth, _tables(sample, g, None, depth / sample.trials))


def _more_richness(sample: Sample, depth: Floats) -> Floats:
    times = depth / sample.trials
    kernels = -np.exp(-RATES) * np.expm1(-RATES * (times[:, None] - 1))
    newcomer = np.minimum(times, 2 + np.log(times))
    return _allow_for_luck(
        sample, depth, _tables(sample, np.minimum(sample.counts, 1), kernels, newcomer, logs=True)
    )


def _allow_for_luck(sample: Sample, depth: Floats, tables: Floats) -> Floats:
    """With every symbol seen several times the variance is nil, yet another sample might miss one."""
    rate = np.maximum(np.sqrt(sample.counts[0])[:, None] + SCORES[BELOW] / 2, 0) ** 2
    missed = np.exp(-sample.each(depth / sample.trials)[:, None] * rate) * sample.histograms.symbols[:, None]
    missed = np.add.reduceat(missed, sample.histograms.offsets[:-1])
    luck = np.minimum(missed, UNSEEN[::-1][BELOW] / 2 * np.minimum(depth / sample.trials, 1)[:, None])
    tables[0, :, :MIDDLE] = np.minimum(tables[0, :, :MIDDLE], tables[0, :, MIDDLE, None] - luck)
    return tables


def _fewer_entropy(sample: Sample, depth: Floats) -> Floats:
    trials, total = sample.each(sample.trials), sample.each(sample.total)

    def term(m: Floats) -> Floats:
        return entr(sample.counts / total) - jensen_gap(trials, sample.counts, m) * trials / (total * m)

    newcomer = np.log(depth * sample.total / sample.trials) / sample.total
    return _tables(sample, _between_whole(term, sample.each(depth)), None, newcomer)


@cache
def _log_poisson_gap() -> Floats:
    """The log of E[K log K] - λ log λ for a Poisson count K, at each of `RATES`."""
    counts = np.arange(161)
    return np.log(xlogy(counts, counts) @ poisson(160) - RATES * LOG_RATES)


def _more_entropy(sample: Sample, depth: Floats) -> Floats:
    """The expected plug-in entropy. Its bias for a common symbol falls as 1/depth, and g follows that."""
    back = sample.trials / depth

    def term(count: Floats, total: Floats, trials: Floats, back: Floats) -> Floats:
        bias = xlogy(count, count) - count * digamma(np.maximum(count, 1))
        bias = np.where(count > 1e4, 0.5 + 1 / (12 * np.maximum(count, 1)), bias)
        remaining = back * (bias * back + (count > 0) * (1 - back) / 2)
        return (
            entr(count / total)
            + (bias - remaining + count * (digamma(trials) - np.log(trials)) * (1 - back)) / total
        )

    column, hidden = back[:, None], RATES * exp1(RATES)
    gap_there = np.exp(np.interp(LOG_RATES - np.log(column), LOG_RATES, _log_poisson_gap()))
    remaining = (np.exp(_log_poisson_gap()) - hidden) * column - np.expm1(-RATES) * (1 - column) / 2
    # What is left for common symbols is negligible, and singletons say nothing about them.
    kernels = (hidden + column * (remaining - gap_there)) * (RATES < 5)
    g = term(sample.counts, sample.each(sample.total), sample.each(sample.trials), sample.each(back))
    newcomer = term(np.ones_like(back), sample.total, sample.trials, back)
    return _tables(sample, g, kernels / sample.total[:, None], newcomer)


def _simpson(sample: Sample, depth: Floats) -> Floats:
    """The inverse of the expected Σ p̂², which is linear in Σ p² at every depth."""
    count, trials = sample.counts[0], sample.trials
    collisions = (
        sample.histograms.sum(count * (count - 1)) / sample.total**2 * trials / np.maximum(trials - 1, 1)
    )
    squares = np.exp(-np.maximum(power_sum(sample, 2.0), 0))
    squares[:, MIDDLE] = collisions
    squares[:, ABOVE] = np.minimum(squares[:, ABOVE], collisions[:, None])
    table = 1 / ((trials / sample.total / depth)[:, None] + (1 - 1 / depth)[:, None] * squares)
    return np.array([table, np.broadcast_to(table[:, MIDDLE, None], table.shape)])


class Unseen:
    """One less the sample coverage, as a function of depth."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.now = 1 - observed_coverage(sample)
        self._singleton_rates: Floats | None = None

    def _terms(self, count: Floats, depth: Floats) -> Floats:
        sample = self.sample
        others = sample.each(sample.trials) - 1

        def term(m: Floats) -> Floats:
            return np.exp(log_chance_missed(others, np.maximum(count - 1, 0), m)) * count

        return _between_whole(term, np.minimum(sample.each(depth), others)) / sample.each(sample.total)

    def at(self, depth: Floats) -> Floats:
        sample = self.sample
        unseen = sample.histograms.sum(self._terms(sample.counts[0], depth))
        unseen += np.clip(depth - sample.trials + 1, 0, 1) * (self.now - unseen)
        if (depth > sample.trials).any():
            if self._singleton_rates is None:
                weights = sample.centre_weights / count_chances(1)[sample.shapes, 1]
                self._singleton_rates = dictionary().blend(sample.shapes, weights) * np.exp(-RATES)
            further = np.maximum(depth / sample.trials - 1, 0)[:, None]
            decay = (self._singleton_rates * np.exp(-RATES * further)).sum(
                axis=1
            ) / self._singleton_rates.sum(axis=1)
            unseen *= decay
        return unseen

    def limit(self, side: int, depth: Floats) -> Floats:
        """The lower (0) or upper (1) 95% limit of `at(depth)`."""
        sample = self.sample
        further = np.maximum(depth / sample.trials - 1, 0)[:, None]
        kernels, decay = None, np.ones(len(depth))
        if further.any():
            decay = np.where(depth > sample.trials, self.at(depth) / np.maximum(self.now, 1e-300), 1)
            kernels = RATES * np.exp(-RATES) * (np.exp(-RATES * further) - decay[:, None])
            kernels /= sample.total[:, None]
        g = self._terms(sample.counts, depth) * sample.each(decay)
        newcomer = np.minimum(depth / sample.trials, sample.trials / depth) / sample.total
        return _tables(sample, g, kernels, newcomer)[0, :, LIMITS[side]]

    def depth_for(self, target: float, side: int | None = None) -> Floats:
        """The least depth, from 1, at which no more than `target` is unseen; infinite if out of reach.

        With `side`, that limit of the unseen share stands in for its estimate.
        """
        at = self.at if side is None else partial(self.limit, side)
        trials = self.sample.trials
        beyond = at(trials) > target
        low, high = np.where(beyond, trials, 1), trials * np.where(beyond, FARTHEST, 1)
        reached = at(high) <= target
        for _ in range(14 if side is None else 6):
            middle = np.sqrt(low * high)
            enough = at(middle) <= target
            low, high = np.where(enough, low, middle), np.where(enough, middle, high)
        at_low, at_high = at(low), at(high)
        share = np.clip(at_low - target, 0, np.maximum(at_low - at_high, 0)) / np.maximum(
            at_low - at_high, 1e-300
        )
        return np.where(reached, low + share * (high - low), np.inf)


def at_coverage(sample: Sample, coverage: float, orders: Floats) -> Floats:
    """The tables of `hill_numbers` for each order, at the depth that gives a sample coverage.

    The depth is itself an estimate. More singletons raise both it and the diversity, so the two
    errors are added, not combined in quadrature.
    """
    unseen = Unseen(sample)
    depth = unseen.depth_for(1 - coverage)
    reached = np.isfinite(depth)
    usable = np.where(reached, depth, sample.trials)
    depths = [unseen.depth_for(1 - coverage, side) for side in (0, 1)]
    tables = np.empty((2, len(depth), len(orders), len(SCORES)))
    whole = np.exp(entropies(sample, orders))
    for place, order in enumerate(orders):
        both = hill_numbers(sample, usable, order)
        estimate = both[0, :, MIDDLE]
        for side, other in zip((BELOW, ABOVE), depths, strict=True):
            moved = hill_numbers(sample, np.where(np.isfinite(other), other, usable), order)[0, :, MIDDLE]
            steps = np.abs(np.log(moved / estimate))[:, None] * SCORES[side] / SCORES[LIMITS[1]]
            both[0][:, side] *= np.exp(steps)
        both[0, np.isinf(depths[1]), MIDDLE + 1 :] = np.inf
        # No depth shows more than the whole population.
        both[0] = np.where(
            ABOVE, np.minimum(both[0], np.maximum(whole[:, place], estimate[:, None])), both[0]
        )
        tables[:, :, place] = np.maximum(both, 1)
    tables[:, ~reached] = np.nan
    return tables
