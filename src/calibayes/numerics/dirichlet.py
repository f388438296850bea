"""The Dirichlet posterior of a vector of probabilities, and of its entropies.

Symbols come in classes: `sizes[c]` symbols share the Dirichlet parameter `shapes[c]`. A class's mass is
independent of how it is split, so a class of many symbols costs no more than one symbol.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import special

from calibayes.checks import Floats
from calibayes.progress import blocks

BLOCK_CELLS = 1 << 18
MOST_SPLIT = 128  # a class with less total shape than this is split symbol by symbol, up to this many


def dirichlet_blocks(shapes: Floats, draws: int, rng: np.random.Generator) -> Iterator[Floats]:
    """Dirichlet draws, a row each, in blocks of bounded size."""
    for start, stop in _spans(draws, len(shapes)):
        gammas = rng.standard_gamma(shapes, (stop - start, len(shapes)))
        yield gammas / gammas.sum(axis=1, keepdims=True)


def _spans(draws: int, width: int) -> Iterator[tuple[int, int]]:
    return blocks("Dirichlet posterior", draws, max(BLOCK_CELLS // width, 1), "draws")


def power_terms(p: Floats, order: float) -> Floats:
    """The paper's g: p to the power `order`, or p log p at order 1."""
    return special.xlogy(p, p) if order == 1 else p**order


def gamma_squared(p: Floats, sizes: Floats | float, order: float) -> float:
    """The variance of g'(p) at a drawn symbol, where a symbol outside `p` gives 0."""
    mass, p = (sizes * p)[p > 0], p[p > 0]
    slopes = np.log(p) + 1 if order == 1 else order * p ** (order - 1)
    centre = mass @ slopes
    return float(mass @ (slopes - centre) ** 2 + max(1 - mass.sum(), 0) * centre**2)


def gaussian_renyi(p: Floats, sizes: Floats, n: float, order: float) -> tuple[float, float]:
    """The plug-in entropy and its standard error: γ/√n, through the logarithm where the order is not 1."""
    if order == 1:
        return float(-sizes @ power_terms(p, 1)), (gamma_squared(p, sizes, 1) / n) ** 0.5
    log_sum = special.logsumexp(order * np.log(p), b=sizes)
    slopes = np.exp((order - 1) * np.log(p) - log_sum)  # g' / (order × G), whose mean is 1
    variance = (sizes * p) @ (slopes - 1) ** 2 + max(1 - sizes @ p, 0)
    return log_sum / (1 - order), order / abs(1 - order) * (variance / n) ** 0.5


def shannon_moments(shapes: Floats, sizes: Floats, rest: float = 0.0) -> tuple[float, float]:
    """The exact mean and variance of −Σ p log p. A cell of shape `rest` is left out of the sum."""
    mass, total = sizes * shapes, sizes @ shapes + rest
    mean = mass @ (special.digamma(total + 1) - special.digamma(shapes + 1)) / total
    once, twice = (special.digamma(shapes + step) - special.digamma(total + 2) for step in (1, 2))
    pairs = (mass @ once) ** 2 - mass @ (shapes * once**2)
    singles = mass @ ((shapes + 1) * (twice**2 + special.polygamma(1, shapes + 2)))
    shared = special.polygamma(1, total + 2) * mass.sum() * (mass.sum() + 1)
    return float(mean), max(float((pairs + singles - shared) / (total * (total + 1)) - mean**2), 0.0)


def renyi_draws(
    shapes: Floats, sizes: Floats, rest: float, orders: Floats, draws: int, rng: np.random.Generator
) -> Floats:
    """Draws of the Rényi entropies, an order a row. A cell of shape `rest` is left out of the sum."""
    shapes, sizes, sticks = _split(shapes, sizes)
    pooled = np.flatnonzero(sizes > 1)
    moments = [_inner_moments(shapes[pooled], sizes[pooled], order) for order in orders]
    entropies = np.empty((len(orders), draws))
    for start, stop in _spans(draws, len(shapes) + (MOST_SPLIT if sticks else 0)):
        count = stop - start
        masses = rng.standard_gamma(shapes * sizes, (count, len(shapes)))
        if sticks:
            masses = _break_sticks(masses, shapes[0], sizes[0] + MOST_SPLIT, rng)
        masses /= (masses.sum(axis=1) + rng.standard_gamma(rest, count))[:, None]
        logs = np.log(np.maximum(masses, 1e-320))
        noise = rng.standard_normal((count, len(pooled)))
        for row, (order, (mean, sd)) in enumerate(zip(orders, moments, strict=True)):
            if order == 1:
                entropies[row, start:stop] = np.vecdot(masses[:, pooled], mean + sd * noise) - np.vecdot(
                    masses, logs
                )
                continue
            terms = order * logs
            terms[:, pooled] += mean + sd * noise
            peak = terms.max(axis=1)
            entropies[row, start:stop] = (np.log(np.exp(terms - peak[:, None]).sum(axis=1)) + peak) / (
                1 - order
            )
    return entropies


def _split(shapes: Floats, sizes: Floats) -> tuple[Floats, Floats, bool]:
    """Split the classes too small for a normal law of their inner entropy into single symbols.

    Only the unseen symbols can be both many and of little total shape. They go first, less the
    `MOST_SPLIT` that `_break_sticks` draws, and the flag says so.
    """
    order = np.argsort(shapes)
    shapes, sizes = shapes[order], sizes[order].astype(float)
    small = (shapes * sizes <= MOST_SPLIT) & (sizes <= MOST_SPLIT)
    sticks = bool(shapes[0] * sizes[0] <= MOST_SPLIT and not small[0])
    sizes[0] -= MOST_SPLIT * sticks
    copies = np.where(small, sizes, 1).astype(np.intp)
    return np.repeat(shapes, copies), np.repeat(np.where(small, 1, sizes), copies), sticks


def _break_sticks(masses: Floats, shape: float, size: float, rng: np.random.Generator) -> Floats:
    """Take from the first class its `MOST_SPLIT` first symbols in size-biased order, as new columns."""
    whole = masses[:, :1] + rng.standard_gamma(shape * MOST_SPLIT, (len(masses), 1))
    shares = rng.beta(shape + 1, shape * (size - 1 - np.arange(MOST_SPLIT)), (len(masses), MOST_SPLIT))
    left = np.hstack([whole, whole * np.cumprod(1 - shares, axis=1)])
    return np.hstack([left[:, -1:], masses[:, 1:], left[:, :-1] * shares])


def _inner_moments(a: Floats, size: Floats, order: float) -> tuple[Floats, Floats]:
    """The mean and deviation of −Σ q log q, or of log Σ q^order, for q the shares within each class."""
    total = a * size
    if order == 1:
        variance = ((a + 1) * special.polygamma(1, a + 1) / (total + 1)) - special.polygamma(1, total + 1)
        return special.digamma(total + 1) - special.digamma(a + 1), np.sqrt(variance.clip(0))
    # Σ g^order for independent gammas g is Σ q^order times (Σ g)^order, and those two are independent.
    spread = np.logaddexp(_log_spread(a, order), np.log(size - 1)) - np.log(size)
    variance = (spread - _log_spread(total, order)).clip(0)
    return np.log(size) + _log_rise(a, order) - _log_rise(total, order) - variance / 2, np.sqrt(variance)


def _log_rise(a: Floats, step: float) -> Floats:
    """log Γ(a + step) − log Γ(a). The midpoint rule keeps the digits that large a would lose."""
    exact = special.gammaln(a + step) - special.gammaln(a)
    return np.where(a > 1e4 * max(step, 1), step * special.digamma(a + step / 2), exact)


def _log_spread(a: Floats, order: float) -> Floats:
    """log(E[X²] / E[X]²) for X a gamma variable to the power `order`."""
    exact = _log_rise(a + order, order) - _log_rise(a, order)
    return np.where(a > 1e3 * max(order, 1), order**2 * special.polygamma(1, a + order), exact)
