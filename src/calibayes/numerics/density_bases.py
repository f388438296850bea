"""The families that the sieve tilts. Each is fitted roughly, and its scores let the posterior refit it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import special

from calibayes.checks import Floats
from calibayes.numerics.density_grid import Grid

QUARTILES = np.array([0.25, 0.5, 0.75])

Shape = tuple[Callable[[Floats], Floats], Floats]  # a log density up to a constant, and its quartiles
Base = tuple[Floats, list[Floats]]  # the log density in v at each node, and up to two scores


def _student(df: float) -> Shape:
    return lambda z: -(df + 1) / 2 * np.log1p(z**2 / df), special.stdtrit(df, QUARTILES)


def _log_gamma(shape: float, sign: int) -> Shape:
    """The log of a gamma variable, which leans left, or its mirror image. At shape 1 it is Gumbel's law."""
    quartiles = np.sort(sign * np.log(special.gammaincinv(shape, QUARTILES)))
    return lambda z: shape * sign * z - np.exp((sign * z).clip(None, 30)), quartiles


def _johnson(lean: float, tail: float) -> Shape:
    """The sinh of a normal variable: with a strong lean, a lognormal whose edge is softened."""
    quartiles = np.sinh((special.ndtri(QUARTILES) + lean) / tail)
    return lambda z: -((tail * np.arcsinh(z) - lean) ** 2 + np.log1p(z**2)) / 2, quartiles


NORMAL: Shape = (lambda z: -(z**2) / 2, special.ndtri(QUARTILES))
LOGISTIC: Shape = (lambda z: -2 * np.logaddexp(z / 2, -z / 2), special.logit(QUARTILES))
LAPLACE: Shape = (lambda z: -np.abs(z), np.log([0.5, 1, 2]))
LINE_SHAPES = (
    NORMAL,
    LOGISTIC,
    LAPLACE,
    _student(3),
    _student(1),
    _johnson(1.3, 0.7),
    _johnson(-1.3, 0.7),
    *(_log_gamma(k, sign) for k in (1, 3) for sign in (1, -1)),
)
LOG_SHAPES = (NORMAL, LOGISTIC, _log_gamma(1, 1))  # lognormal, log-logistic and Weibull


def bases(grid: Grid) -> list[Base]:
    """The families that suit the grid's bounds."""
    return list(_bases(grid))


def _bases(grid: Grid) -> Iterator[Base]:
    v, flat = grid.axis.inverse(grid.nodes), np.zeros(len(grid.nodes))
    fitted = partial(_location_scale, grid)
    if not any(grid.axis.sides):
        yield from (fitted(shape, v, flat) for shape in LINE_SHAPES)
        return
    yield fitted(NORMAL, v, flat)
    yield fitted(NORMAL, grid.nodes, -grid.axis.log_stretch(grid.nodes))
    distance = np.abs(v).clip(1e-300)
    logs, weights = np.log(distance), grid.counts / grid.n
    mean = weights @ distance
    variance = weights @ (distance - mean) ** 2 + 1e-300
    if all(grid.axis.sides):
        others, total = np.log((1 - v).clip(1e-17)), mean * (1 - mean) / variance - 1
        yield flat, []
        yield (mean * total - 1) * logs + ((1 - mean) * total - 1) * others, [logs, others]
        yield from (fitted(shape, logs - others, -logs - others) for shape in LOG_SHAPES[1:])
        return
    yield -distance / mean, [distance]
    yield (mean**2 / variance - 1) * logs - distance * mean / variance, [distance, logs]
    yield from (fitted(shape, logs, -logs) for shape in LOG_SHAPES)


def _location_scale(grid: Grid, shape: Shape, t: Floats, log_slope: Floats) -> Base:
    """The family of `t`, a monotone function of v whose slope has this log, with its quartiles matched."""
    log_density, quartiles = shape
    low, middle, high = np.sort(
        np.interp(QUARTILES * grid.n, np.cumsum(grid.counts + 1e-9) - grid.counts / 2, t)
    )
    z = (quartiles[1] + (t - middle) * (quartiles[2] - quartiles[0]) / (high - low + 1e-300)).clip(
        -1e50, 1e50
    )
    slope = (log_density(z + 1e-3) - log_density(z - 1e-3)) / 2e-3
    return log_density(z) + log_slope, [slope, slope * z]
