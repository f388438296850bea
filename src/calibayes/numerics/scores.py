"""Laws tabulated at fixed normal scores, so that combining, bounding and stacking them is arithmetic.

A *table* is an array whose last axis holds quantiles at `SCORES`; its middle entry is the estimate.
A table of *deviations* is the same less the estimate.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import gammaincinv, ndtr, ndtri

from calibayes.checks import Floats
from calibayes.numerics.laws import Law, between

# The usual levels fall on a score, so their limits need no interpolation.
_LEVELS = np.array([0.25, 0.5, 0.6826894921370859, 0.8, 0.9, 0.95, 0.98, 0.99, 0.999, 1 - 1e-5, 1 - 1e-9])
_POSITIVE = ndtri((1 + _LEVELS) / 2)
SCORES = np.concatenate([-_POSITIVE[::-1], [0], _POSITIVE])
CHANCES = ndtr(SCORES)
SIGNS = np.sign(SCORES)
MIDDLE = len(_LEVELS)
LIMITS = [MIDDLE - 6, MIDDLE + 6]  # the entries of the 95% interval
ONE_SD = [MIDDLE - 3, MIDDLE + 3]
BELOW, ABOVE = SCORES < 0, SCORES > 0


@dataclass(frozen=True, eq=False)
class Tabulated(Law):
    """The law of a table, linear in the normal score between its entries."""

    table: Floats

    def lower(self, p: Floats) -> Floats:
        return between(self.table, _places(p))

    def limits(self, level: float) -> tuple[Floats, Floats]:
        places = _places_of_level(level)
        both = self.table[..., places] if places.dtype.kind == "i" else between(self.table, places)
        return both[..., 0], both[..., 1]


def _places(p: Floats) -> Floats:
    return np.interp(ndtri(p), SCORES, np.arange(len(SCORES)))


@lru_cache(maxsize=32)
def _places_of_level(level: float) -> np.ndarray:
    places = _places(np.array([1 - level, 1 + level]) / 2)
    return places.round().astype(np.intp) if np.allclose(places, places.round(), 0, 1e-9) else places


def in_quadrature(*deviations: Floats) -> Floats:
    """The deviations of a sum of independent parts.

    This is Zou and Donner's recovery of variances from limits. It is exact for normal parts and keeps
    the skew of others. A part that lies on the wrong side of its estimate adds nothing on that side.
    """
    return SIGNS * np.sqrt(sum(np.maximum(part * SIGNS, 0) ** 2 for part in deviations))


def at_most(tables: Floats, ceiling: float) -> Floats:
    """Tables held under a known ceiling.

    An estimate above it does not make the ceiling certain. The lower limits are then those of the
    likelihood ratio to the ceiling, as Feldman and Cousins set them.
    """
    centre = tables[..., MIDDLE, None]
    lower = centre - np.hypot(centre - tables[..., :MIDDLE], np.maximum(centre - ceiling, 0))
    return np.minimum(np.concatenate([lower, tables[..., MIDDLE:]], axis=-1), ceiling)


def gamma_noise(value: Floats, variance: Floats) -> Floats:
    """Deviations of a positive sum. They are normal where it is precise, and skewed where it is not."""
    events = np.minimum(value**2 / np.maximum(variance, 1e-150), 1e18) + 1e-3
    return value[:, None] * (gamma_ratios(events) - 1)


def gamma_ratios(shape: Floats) -> Floats:
    """Limits for a sum of `shape` rare events' worth, over the sum itself, as for a Poisson count.

    Those below are quantiles of Gamma(shape) and those above of Gamma(shape + 1), over `shape`.
    """
    shape = shape[..., None]
    shapes = shape + ABOVE
    # Wilson and Hilferty's cube is close enough from a few events up, and far quicker.
    values = shapes * np.maximum(1 - 1 / (9 * shapes) + SCORES / (3 * np.sqrt(shapes)), 0) ** 3
    few = shape[..., 0] < 8
    if few.any():
        values[few] = gammaincinv(shapes[few], CHANCES)
    values[..., MIDDLE] = shape[..., 0]
    return values / shape
