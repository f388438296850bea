"""The quantile functions underneath an estimate.

A law has two: `lower`, from which lower limits are read, and `upper`. They are the same for most
methods. Each takes a vector of probabilities and returns the estimate's shape with that vector's
length as a last axis. Build laws from module-level functions and `partial`, so that results pickle.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from calibayes.checks import Floats


class Law(ABC):
    """What is known about a quantity, or an array of them."""

    @abstractmethod
    def lower(self, p: Floats) -> Floats:
        """Quantiles of the law that gives lower limits."""

    def upper(self, p: Floats) -> Floats:
        """Quantiles of the law that gives upper limits."""
        return self.lower(p)

    def limits(self, level: float) -> tuple[Floats, Floats]:
        """The equal-tailed interval."""
        tail = np.array([(1 - level) / 2])
        return self.lower(tail)[..., 0], self.upper(1 - tail)[..., 0]

    def quantile(self, p: Floats) -> Floats:
        """Quantiles of the one law whose central intervals are the `limits`."""
        return np.where(p < 0.5, self.lower(p), self.upper(p))


@dataclass(frozen=True, eq=False)
class Quantiles(Law):
    """A law given by its quantile function, or by one for each limit."""

    lower_function: Callable[[Floats], Floats]
    upper_function: Callable[[Floats], Floats] | None = None

    def lower(self, p: Floats) -> Floats:
        return self.lower_function(p)

    def upper(self, p: Floats) -> Floats:
        return (self.upper_function or self.lower_function)(p)


@dataclass(frozen=True, eq=False)
class Normal(Law):
    """A normal law, or Student's where `df` is given."""

    mean: Floats | float
    sd: Floats | float
    df: Floats | float | None = None

    def lower(self, p: Floats) -> Floats:
        from scipy.special import ndtri, stdtrit

        z = ndtri(p) if self.df is None else stdtrit(np.asarray(self.df)[..., None], p)
        return np.asarray(self.mean)[..., None] + np.asarray(self.sd)[..., None] * z


@dataclass(frozen=True, eq=False)
class Points(Law):
    """A law given by equally likely points, sorted along the last axis. They may be infinite."""

    lower_points: Floats
    upper_points: Floats | None = None

    def lower(self, p: Floats) -> Floats:
        return sorted_quantiles(self.lower_points, p)

    def upper(self, p: Floats) -> Floats:
        return sorted_quantiles(self.lower_points if self.upper_points is None else self.upper_points, p)


def sorted_quantiles(points: Floats, p: Floats) -> Floats:
    """Interpolate between sorted points, the i-th of N standing at probability (i + 1/2) / N."""
    size = points.shape[-1]
    return between(points, np.clip(p * size - 0.5, 0, size - 1))


def between(values: Floats, place: Floats) -> Floats:
    """Values at fractional places along the last axis. Next to an infinite value the answer is infinite."""
    below, above = values[..., np.floor(place).astype(np.intp)], values[..., np.ceil(place).astype(np.intp)]
    with np.errstate(invalid="ignore"):
        blend = below + (place % 1) * (above - below)
    return np.where(np.isinf(below), below, np.where(np.isinf(above), above, blend))


@dataclass(frozen=True, eq=False)
class Mapped(Law):
    """The law of a non-decreasing function of the quantity."""

    law: Law
    function: Callable[[Floats], Floats]

    def lower(self, p: Floats) -> Floats:
        return self.function(self.law.lower(p))

    def upper(self, p: Floats) -> Floats:
        return self.function(self.law.upper(p))

    def limits(self, level: float) -> tuple[Floats, Floats]:
        both = self.function(np.stack(self.law.limits(level), axis=-1))
        return both[..., 0], both[..., 1]


@dataclass(frozen=True, eq=False)
class Picked(Law):
    """The law of some of the quantities, picked by a numpy index over the leading axes."""

    law: Law
    index: tuple[Any, ...]

    def lower(self, p: Floats) -> Floats:
        return self.law.lower(p)[self.index]

    def upper(self, p: Floats) -> Floats:
        return self.law.upper(p)[self.index]

    def limits(self, level: float) -> tuple[Floats, Floats]:
        low, high = self.law.limits(level)
        return low[self.index], high[self.index]


@dataclass(frozen=True, eq=False)
class Stacked(Law):
    """Several laws of one shape, joined along a new first axis."""

    laws: tuple[Law, ...]

    def lower(self, p: Floats) -> Floats:
        return np.stack([law.lower(p) for law in self.laws])

    def upper(self, p: Floats) -> Floats:
        return np.stack([law.upper(p) for law in self.laws])


def difference(a: Law, b: Law) -> Points:
    """The law of a - b for independent quantities: lower limits pair a's lower law with b's upper.

    The two are paired on a Fibonacci lattice, and again on its mirror image. That is independent in
    effect, needs no seed, and makes b - a exactly the negative of a - b.
    """
    size, step = 4181, 2584
    p = (np.arange(size) + 0.5) / size
    straight = np.arange(size)
    shuffled = (straight * step + size // 3) % size
    first, second = np.concatenate([straight, shuffled]), np.concatenate([shuffled, straight])
    with np.errstate(invalid="ignore"):  # infinity less infinity: nothing bounds the difference
        low = a.lower(p)[..., first] - b.upper(p)[..., second]
        high = a.upper(p)[..., first] - b.lower(p)[..., second]
    known = ~np.isnan(low).all(axis=-1, keepdims=True)
    low, high = np.where(np.isnan(low) & known, -np.inf, low), np.where(np.isnan(high) & known, np.inf, high)
    return Points(np.sort(low), np.sort(high))


def probability_positive(law: Points) -> Floats:
    """The probability above zero. Where the two laws disagree, the one nearer a half, as in `limits`."""
    upper_points = law.lower_points if law.upper_points is None else law.upper_points
    chance = np.clip(0.5, (law.lower_points > 0).mean(axis=-1), (upper_points >= 0).mean(axis=-1))
    return np.where(np.isnan(law.lower_points[..., 0]), np.nan, chance)
