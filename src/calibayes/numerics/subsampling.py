"""What a random subsample does to a symbol's count, accurately at any sample size."""

from __future__ import annotations

import math

import numpy as np
from scipy.special import digamma, gammaln, xlogy

from calibayes.checks import Floats

_GAUSS_NODE = math.sqrt(0.15)


def _digamma(x: Floats) -> Floats:
    """scipy's, but on long arrays large values take a series that is as exact and far quicker."""
    if x.size < 1500:
        return digamma(x)
    shifted = np.maximum(x, 128) - 0.5
    square = 1 / (shifted * shifted)
    values = np.log(shifted, out=shifted)
    values += square * (1 / 24 - 7 / 960 * square)
    small = x < 128
    values[small] = digamma(x[small])
    return values


def mean_digamma(x: Floats, step: Floats | float) -> Floats:
    """(log Γ(x + step) - log Γ(x)) / step, without the cancellation that large x would bring."""
    if not isinstance(step, np.ndarray) and step == 0:
        return _digamma(x)
    middle, offset = x + step / 2, step * _GAUSS_NODE
    mean = (5 * _digamma(middle - offset) + 8 * _digamma(middle) + 5 * _digamma(middle + offset)) / 18
    near = x < 30 * np.abs(step)
    x, step = x[near], np.broadcast_to(step, mean.shape)[near]
    mean[near] = (gammaln(x + step) - gammaln(x)) / step
    return mean


def log_chance_missed(total: Floats, count: Floats, depth: Floats) -> Floats:
    """The log chance that `depth` of `total` observations hold none of a symbol's `count`."""
    total, count, depth = np.broadcast_arrays(total, count, depth)
    possible = count + depth <= total
    fewer, more = np.minimum(count, depth) * possible, np.maximum(count, depth) * possible
    log_chance = fewer * (mean_digamma(total - more + 1, -fewer) - mean_digamma(total + 1, -fewer))
    return np.where(possible, log_chance, -np.inf)


def jensen_gap(total: Floats, count: Floats, depth: Floats) -> Floats:
    """E[K log K] - E[K] log E[K], for the count K that a symbol keeps in a subsample of `depth`."""
    total, count, depth = np.broadcast_arrays(total, count, depth)
    gaps = np.zeros(count.shape)
    largest = np.minimum(count, depth)
    for chosen, nodes in (((largest > 0) & (largest < 8), 8), (largest >= 8, 41)):
        gaps[chosen] = _gap(total[chosen][:, None], count[chosen][:, None], depth[chosen][:, None], nodes)
    return gaps


def _gap(total: Floats, count: Floats, depth: Floats, nodes: int) -> Floats:
    """A wide hypergeometric law is so smooth that every few of its terms give its sum."""
    mean = count * depth / total
    sd = np.sqrt(mean * (1 - count / total) * (1 - depth / total))
    stride = np.maximum(np.floor(sd / 1.6), 1)
    first = np.maximum(np.maximum(count + depth - total, 0), np.rint(mean) - 20 * stride)
    k = first + stride * np.arange(nodes)

    # The log ratio of neighbouring terms, summed over a stride by a two-point Gauss rule.
    ratio = np.ones((len(k), nodes - 1))
    for side in (-1, 1):
        at = k[:, :-1] + (stride - 1) / 2 + side * np.sqrt((stride**2 - 1) / 12)
        ratio *= (
            np.maximum(count - at, 0)
            * np.maximum(depth - at, 0)
            / ((at + 1) * (total - count - depth + at + 1))
        )
    log_weights = np.zeros(k.shape)
    log_weights[:, 1:] = (stride / 2 * np.log(np.maximum(ratio, 1e-300))).cumsum(axis=1)
    weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
    return (weights * (xlogy(k, k / mean) - k + mean)).sum(axis=1) / weights.sum(axis=1)
