"""Rényi entropies of any order under the tail model, in nats, as tables of quantiles."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.special import exp1, exprel, gamma, gammaincc

from calibayes.checks import Floats
from calibayes.numerics.histograms import Histograms
from calibayes.numerics.scores import (
    ABOVE,
    BELOW,
    MIDDLE,
    SCORES,
    at_most,
    gamma_noise,
    gamma_ratios,
    in_quadrature,
)
from calibayes.numerics.subsampling import mean_digamma
from calibayes.numerics.tail import SMALLEST_FITTED, UNSEEN, Sample, Sum, count_chances, estimate_sum
from calibayes.numerics.tail_prior import LOG_RATES, RATES, dictionary

_LAST_TSALLIS_ORDER = 1.5  # above it, Σ p^q may be too small to recover from 1 - Σ p^q
_LAST_TAIL_ORDER = 6  # above it, rare symbols add nothing that matters
_LAST_SUMMED_ORDER = 1e4  # above it, only the commonest symbol does
_TRACELESS = np.searchsorted(LOG_RATES, -4)  # how rare the symbols are taken to be that left no trace
_INCIDENCE_EVENNESS = 0.6
_TAIL_NOISE = 0.55  # the rest is already in the spread of the tempered posterior
_ONE_TWO = np.array([[1.0], [2.0]])
_TINY = 1e-150


def plugin(histograms: Histograms, order: float) -> Floats:
    """The entropy of the observed shares. No sample may be empty."""
    shares = histograms.count / histograms.each(histograms.total)
    if order == 1:
        return histograms.sum(-shares * np.log(shares)) + 0.0
    if abs(order - 1) < 0.25:
        return np.log1p(histograms.sum(shares * np.expm1((order - 1) * np.log(shares)))) / (1 - order) + 0.0
    largest = shares[histograms.offsets[1:] - 1]
    if order == math.inf:
        return 0.0 - np.log(largest)
    relative = histograms.sum((shares / histograms.each(largest)) ** order)
    return order / (1 - order) * np.log(largest) + np.log(relative) / (1 - order) + 0.0


def entropies(sample: Sample, orders: Floats, alphabet_size: float | None = None) -> Floats:
    """Tables of shape (samples, orders, scores).

    Entropy cannot rise with the order, so orders 1 and 2 bound the others.
    """
    room = None if alphabet_size is None else alphabet_size - sample.histograms.distinct.astype(float)
    shannon = tsallis(sample, 1.0, room)[1]
    shannon[sample.unbounded, MIDDLE + 1 :] = np.inf
    collision = _capped(power_sum(sample, 2.0), shannon) if orders.max() >= 2 else shannon
    tables = np.empty((len(shannon), len(orders), len(SCORES)))
    for place, order in enumerate(orders.tolist()):
        if order == 2 or abs(order - 1) < 1e-9:
            table = collision if order == 2 else shannon
        elif order < 1:
            table = _richness(sample) if order == 0 else tsallis(sample, order, room)[1]
            table = np.maximum(table, shannon)
        elif order < 2:
            table = (
                tsallis(sample, order, room)[1] if order <= _LAST_TSALLIS_ORDER else power_sum(sample, order)
            )
            table[sample.unbounded, MIDDLE + 1 :] = np.inf
            table = _capped(table, shannon)
        else:
            table = _capped(_high_order(sample, order), collision)
        tables[:, place] = table
    if sample.tiny.any():
        rows = np.ix_(sample.tiny, (orders > 0) & (orders < 2), BELOW)
        tables[rows] = np.minimum(tables, power_sum(sample, 2.0)[:, None])[rows]
    if alphabet_size is None:
        return np.maximum(tables, 0)
    tables[:, orders > 0] = at_most(tables[:, orders > 0], math.log(alphabet_size))
    return tables.clip(0, math.log(alphabet_size))


def _capped(table: Floats, ceiling: Floats) -> Floats:
    """Where the ceiling's estimate is the lower one, the lower limits come down with the estimate."""
    return np.minimum(table, np.where(BELOW, ceiling[:, MIDDLE, None], ceiling))


def _reference(sample: Sample, order: float) -> Floats:
    """What stands for log n, so that a count's share of Σ p^q is unbiased."""
    trials = np.maximum(sample.trials, math.floor(order))
    reference = mean_digamma(trials, 1 - order)
    return reference if sample.units is None else reference + np.log(sample.total / trials)


@lru_cache(maxsize=64)
def tsallis_kernel(order: float) -> tuple[Floats, Floats]:
    """What g misses for each singleton: at each rate, and for each shape."""
    gap = 1 - order
    if abs(gap) < 1e-7:
        kernel = RATES * exp1(RATES)
    else:
        kernel = (
            RATES**order * (gammaincc(1 + gap, RATES) - RATES**gap * np.exp(-RATES) / gamma(1 + gap)) / gap
        )
    return kernel / (RATES * np.exp(-RATES)), dictionary().integrate(kernel) / count_chances(1)[:, 1]


def tsallis(sample: Sample, order: float, room: Floats | None) -> tuple[Sum, Floats]:
    """Entropy by way of T = (Σ p^q - 1) / (1 - q), which passes smoothly through Shannon's at q = 1.

    Returns T and the tables. `room` is how many symbols of a known alphabet each sample did not see.
    """
    gap = 1 - order
    total, reference = sample.total, _reference(sample, order)

    def term(count: Floats, total: Floats, reference: Floats) -> Floats:
        surprise = reference - mean_digamma(np.maximum(count, 1), gap)
        return count / total * (surprise * exprel(gap * surprise) if gap else surprise)

    def scale(value: Floats) -> Floats:
        return np.log1p(np.maximum(gap * value, -1 + 1e-16)) / gap if gap else value

    def slope(value: Floats) -> Floats:
        return 1 / np.maximum(1 + gap * value, 1e-16)

    by_rate, by_shape = tsallis_kernel(order)
    ratio = by_shape[sample.shapes]
    traceless: Floats | float = by_rate[_TRACELESS]
    if room is not None:
        # The kernel is concave, so unseen symbols hide most when they fill the alphabet evenly.
        even = np.interp(np.log((sample.rare[:, 0] + 0.5) / (room + 0.5)), LOG_RATES, by_rate)
        ratio, traceless = np.minimum(ratio, even[:, None]), np.minimum(traceless, even)
    unit = np.exp(gap * reference) / total * (sample.trials > 1)
    g = term(sample.counts, sample.each(total), sample.each(reference))
    # Orders below 1 lean ever more on symbols too rare to leave a trace, and so on the prior.
    fit = estimate_sum(
        sample, g, ratio * unit[:, None], scale, slope, caution=1 + max(gap, 0), tail_noise=_TAIL_NOISE
    )
    if gap > 0:  # that reaches the posterior's last point, and ladders of levels lie a little beyond
        fit.shape[:, MIDDLE + 1 :] *= 1 + gap / 10

    singles, doubles = sample.rare[:, :1], sample.rare[:, 1:2]
    once, twice = term(_ONE_TWO, total, reference)

    def if_even(left: Floats, log_rates: Floats) -> Floats:
        """The deviations if only `left` singletons stayed so, and all rare symbols were equally likely."""
        least = left * unit[:, None] * np.interp(log_rates, LOG_RATES, by_rate)
        least -= (singles - left) * (once - twice / 2)[:, None]
        return np.minimum(scale(fit.seen[:, None] + least) - fit.estimate[:, None], 0)

    # A survey's pool of species has a shorter tail than the prior expects.
    if sample.units is not None or total.min() < SMALLEST_FITTED:
        evenness = np.maximum(1 - total / SMALLEST_FITTED, 0 if sample.units is None else _INCIDENCE_EVENNESS)
        move = evenness[:, None] * if_even(singles, np.log((2 * doubles + 1) / np.maximum(singles, 1)))
        fit = replace(fit, estimate=fit.estimate + move[:, 0], shape=fit.shape - move)
    sample.allow_for_evenness(fit.shape, if_even)

    value = np.maximum(fit.value, _TINY)
    if gap >= 0:
        noise = scale(value[:, None] + gamma_noise(value, fit.variance)) - scale(value)[:, None]
    else:
        rest = np.minimum(-gap * value, 1 - 1e-16)
        noise = _share_noise(np.log1p(-rest), rest, gap**2 * fit.variance / (1 - rest) ** 2) / -gap
    newcomer = once - fit.mean_step + traceless * unit / 3
    if room is not None:
        newcomer *= room > 0
    unseen = (newcomer * slope(value))[:, None] * UNSEEN
    return fit, fit.estimate[:, None] + in_quadrature(fit.shape, noise, unseen)


def _share_noise(log_share: Floats, rest: Floats, relative_variance: Floats) -> Floats:
    """Deviations of -log P for a sum P between 0 and 1, as for a binomial share. `rest` is 1 - P.

    Few collisions make P a count of rare events, and one dominant symbol makes 1 - P one.
    """
    rest = np.maximum(rest, _TINY)
    log_odds = np.log(rest) - log_share
    log_hits = np.log(rest / np.maximum(relative_variance, 1e-36))
    hits, misses = (np.exp(np.clip(log, -7, 41)) for log in (log_hits, log_hits + log_odds))
    with np.errstate(divide="ignore"):
        moves = in_quadrature(-np.log(gamma_ratios(hits))[:, ::-1], np.log(gamma_ratios(misses)))
    return np.logaddexp(0, log_odds[:, None] + moves) - np.logaddexp(0, log_odds)[:, None]


@lru_cache(maxsize=64)
def _fraction_kernel(order: float) -> Floats:
    """For each shape, the Σ λ^q that counts above q leave out, for each symbol seen floor(q) times."""
    anchor = math.floor(order)
    kernel = RATES**order * gammaincc(anchor + 1 - order, RATES)
    return (dictionary().integrate(kernel) + 1e-36) / count_chances(anchor)[:, anchor]


def power_sum(sample: Sample, order: float) -> Floats:
    """Entropy by way of P = Σ p^q, in units of the commonest symbol's term, so that it cannot underflow."""
    gap, anchor = 1 - order, math.floor(order)
    modelled = order != anchor and order < _LAST_TAIL_ORDER

    def log_term(count: Floats) -> Floats:
        count = np.maximum(count, anchor)
        return np.log(count) - gap * mean_digamma(count, gap)

    largest = sample.counts[0, sample.histograms.offsets[1:] - 1]
    log_largest = log_term(np.maximum(largest, math.ceil(order)))
    log_unit = (log_largest + gap * _reference(sample, order) - np.log(sample.total))[:, None]
    g = np.exp(log_term(sample.counts) - sample.each(log_largest)) * (sample.counts >= anchor + modelled)
    ratio = -_fraction_kernel(order)[sample.shapes] / np.exp(log_largest)[:, None] if modelled else None

    # Entropy rises with -P, so that is the sum that is estimated.
    def scale(value: Floats) -> Floats:
        return (np.log(np.maximum(-value, _TINY)) + log_unit) / gap

    def slope(value: Floats) -> Floats:
        return 1 / (gap * np.minimum(value, -_TINY))

    fit = estimate_sum(sample, -g, ratio, scale, slope, anchor)
    value = np.maximum(-fit.value, _TINY)
    log_share = np.minimum(np.log(value) + log_unit[:, 0], 0)
    noise = _share_noise(log_share, -np.expm1(log_share), fit.variance / value**2) / -gap
    unseen = order / -gap * UNSEEN / sample.total[:, None]
    table = fit.estimate[:, None] + in_quadrature(fit.shape, noise, unseen)

    # No sample can rule out a few more of the smallest collisions that count. With none, the
    # estimate is that of half a collision, and nothing bounds the entropy above.
    few_more = (np.log(value[:, None] + np.maximum(UNSEEN[::-1] / 0.8, 0.5)) + log_unit) / gap
    scarce = largest < math.ceil(order)
    table[scarce] = np.where(BELOW, np.minimum(table, few_more), table)[scarce]
    none = largest < anchor
    table[none] = np.where(ABOVE, np.inf, few_more)[none]

    # The commonest symbol's term is too skewed for its variance to describe, so move it to its own limit.
    share, highest = largest / sample.total, _top_share(sample, largest + 1, -SCORES)
    others = np.maximum(value - g[0, sample.histograms.offsets[1:] - 1], _TINY)
    shrink = np.maximum(1 - highest, _TINY) / np.maximum(1 - share, 1 - highest[:, MIDDLE])[:, None].clip(
        _TINY
    )
    moved = (
        np.logaddexp(order * np.log(highest), np.log(others)[:, None] + log_unit + order * np.log(shrink))
        / gap
    )
    return np.where(BELOW, np.minimum(table, moved), table)


def _top_share(sample: Sample, count: Floats, scores: Floats) -> Floats:
    """The probability of a symbol with that count, at the given normal scores of its arcsine."""
    trials = sample.trials[:, None]
    angle = np.arcsin(np.sqrt(np.minimum(count[:, None] / trials, 1)))
    angle = angle + scores * np.sqrt(np.reshape(sample.inflation, (-1, 1)) / (4 * trials))
    return np.maximum(np.sin(np.clip(angle, 0, np.pi / 2)) ** 2 * trials / sample.total[:, None], _TINY)


def _high_order(sample: Sample, order: float) -> Floats:
    """Above order 2, Σ p^q may rest on very few collisions, and the commonest symbol then says more."""
    histograms = sample.histograms
    largest = sample.counts[0, histograms.offsets[1:] - 1]
    rivals = histograms.sum(np.sqrt(sample.counts[0]) >= np.sqrt(sample.each(largest)) - 1.5)
    # The largest of several like counts is partly luck: by its mean in the estimate, by Bonferroni in the
    # limits.
    luck = np.log(rivals)[:, None] * np.minimum(0.8 + 0.3 * SCORES**2, 2)
    lowest = _top_share(sample, largest - 0.5 * (rivals > 1), -np.sqrt(SCORES**2 + luck))
    factor = 1 / (1 - 1 / order)
    ceiling = np.where(lowest > _TINY, -factor * np.log(lowest), np.inf)
    ceiling[:, :MIDDLE] = ceiling[:, MIDDLE, None]
    floor = -np.log(_top_share(sample, largest + 1, -SCORES))
    if order > _LAST_SUMMED_ORDER:
        return np.where(BELOW, np.minimum(floor, ceiling), ceiling)
    table = np.minimum(power_sum(sample, order), ceiling)
    return np.where(BELOW, np.minimum(np.maximum(table, floor), table[:, MIDDLE, None]), table)


def _richness(sample: Sample) -> Floats:
    """Chao's lower bound on the number of symbols, with its lower limits. It has no upper limit."""
    singles, doubles = sample.rare[:, 0], sample.rare[:, 1]
    unseen = (1 - 1 / sample.trials) * singles * np.maximum(singles - 1, 0) / (2 * (doubles + 1))
    relative_variance = 1 / np.maximum(unseen, 1e-9) + 4 / np.maximum(singles, 1) + 1 / (doubles + 1)
    spread = np.sqrt(np.log1p(relative_variance * sample.inflation))[:, None]
    unseen = unseen[:, None] * np.exp(SCORES * spread)
    table = np.log(sample.histograms.distinct[:, None] + np.where(BELOW, np.floor(unseen), unseen))
    return np.where(ABOVE, np.inf, table)
