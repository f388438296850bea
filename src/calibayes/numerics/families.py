"""The families that the test of fit knows: how each is fitted, to exact or to rounded data.

Data come standardised: about a mean of 0 for the normal, and over their mean for the others. A family's
first parameter moves it and the second, where there is one, is the log of its spread. Fits run along the
last axis, so that many samples can be fitted at once.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from calibayes.checks import Floats


@dataclass(frozen=True)
class Family:
    """`scores(z, parameters)` spans the scores at normal scores z, and `named` undoes the standardising."""

    fit: Callable[[Floats], list[Floats]]
    cdf: Callable[..., Floats]
    scores: Callable[[Floats, list[Floats]], list[Floats]]
    named: Callable[[list[Floats], float, float], dict[str, Floats]]
    lowest: float = 0.0


def _log(x: Floats) -> Floats:
    return np.log(np.maximum(x, 1e-320))


def _mean(x: Floats) -> Floats:
    return x.mean(axis=-1, keepdims=True)


def _fit_normal(x: Floats) -> list[Floats]:
    return [_mean(x), np.log(x.std(axis=-1, keepdims=True))]


def _normal_cdf(x: Floats, centre: Floats, log_sd: Floats) -> Floats:
    return special.ndtr((x - centre) / np.exp(log_sd))


def _fit_gamma(x: Floats) -> list[Floats]:
    ratios = x / _mean(x)
    gap = np.maximum(_mean(ratios - 1 - _log(ratios)), 1e-30)
    shape = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)  # exact in the limit of large shapes
    for _ in range(5):
        a = shape.clip(None, 1e4)
        step = (np.log(a) - special.digamma(a) - gap) / (a - a**2 * special.polygamma(1, a))
        shape = np.where(shape < 1e4, 1 / (1 / a + step), shape)
    return [np.log(_mean(x)), -np.log(shape) / 2]


def _gamma_cdf(x: Floats, log_mean: Floats, log_spread: Floats) -> Floats:
    shape = np.exp(-2 * log_spread)
    return special.gammainc(shape, x * shape / np.exp(log_mean))


def _gamma_scores(z: Floats, parameters: list[Floats]) -> list[Floats]:
    shape = np.exp(-2 * parameters[1]).clip(0.04, 1e6)  # beyond these the scores' span no longer changes
    x = special.gammaincinv(shape, special.ndtr(z))
    return [x, _log(x)]


def _fit_weibull(x: Floats) -> list[Floats]:
    logs = _log(x)
    top = logs.max(axis=-1, keepdims=True)
    logs = logs - top
    centre, spread = _mean(logs), logs.std(axis=-1, keepdims=True) / 1.28
    for _ in range(50):
        weights = np.exp(logs / spread)
        total = _mean(weights)
        tilted = _mean(weights * logs) / total
        step = (tilted - centre - spread) / (1 + _mean(weights * (logs - tilted) ** 2) / total / spread**2)
        spread = spread + step
        if (np.abs(step) < 1e-10 * spread).all():
            break
    return [top + spread * np.log(total), np.log(spread)]


def _weibull_cdf(x: Floats, log_scale: Floats, log_spread: Floats | float = 0.0) -> Floats:
    return -np.expm1(-np.exp(((_log(x) - log_scale) / np.exp(log_spread)).clip(None, 50)))


def _weibull_scores(z: Floats, _: list[Floats]) -> list[Floats]:
    hazard = -special.log_ndtr(-z)
    return [hazard, np.log(hazard) * (1 - hazard)]


FAMILIES = {
    "normal": Family(
        _fit_normal,
        _normal_cdf,
        lambda z, _: [z, z**2],
        lambda p, origin, unit: {"mean": origin + unit * p[0], "sd": unit * np.exp(p[1])},
        lowest=-np.inf,
    ),
    "lognormal": Family(
        lambda x: _fit_normal(_log(x)),
        lambda x, *p: _normal_cdf(_log(x), *p),
        lambda z, _: [z, z**2],
        lambda p, _, unit: {"median": unit * np.exp(p[0]), "sd of log": np.exp(p[1])},
    ),
    "exponential": Family(
        lambda x: [np.log(_mean(x))],
        _weibull_cdf,
        lambda z, p: _weibull_scores(z, p)[:1],
        lambda p, _, unit: {"mean": unit * np.exp(p[0])},
    ),
    "gamma": Family(
        _fit_gamma,
        _gamma_cdf,
        _gamma_scores,
        lambda p, _, unit: {"shape": np.exp(-2 * p[1]), "scale": unit * np.exp(p[0] + 2 * p[1])},
    ),
    "weibull": Family(
        _fit_weibull,
        _weibull_cdf,
        _weibull_scores,
        lambda p, _, unit: {"shape": np.exp(-p[1]), "scale": unit * np.exp(p[0])},
    ),
}


def fit_cells(
    family: Family, start: list[Floats], cells: Floats, counts: Floats
) -> tuple[list[Floats], float]:
    """The parameters of greatest likelihood for counts in `cells` (lows, highs), and that log likelihood."""
    if len(counts) > 1000:  # neighbours are pooled; the first cell, which may touch a bound, stays alone
        firsts = np.append(0, np.arange(1, len(counts), len(counts) // 500))
        cells = np.array([cells[0, firsts], cells[1, np.append(firsts[1:], 0) - 1]])
        counts = np.add.reduceat(counts, firsts)

    def log_chances(parameters: Floats) -> Floats:
        low, high = family.cdf(cells, *parameters)
        return np.log(np.maximum(high - low, 1e-14))

    parameters = np.ravel(start)
    if not len(parameters):
        return start, float(log_chances(parameters) @ counts)
    units = np.diag([np.exp(parameters[1]), 1.0] if len(parameters) > 1 else [1.0])
    logs = log_chances(parameters)
    for _ in range(30):
        scores = (
            np.array(
                [
                    log_chances(parameters + 1e-4 * unit) - log_chances(parameters - 1e-4 * unit)
                    for unit in units
                ]
            )
            / 2e-4
        )
        step = np.linalg.lstsq(scores * counts @ scores.T, scores @ counts)[0].clip(-1, 1)
        if step @ scores @ counts < 1e-3:
            break
        for size in (1, 0.3, 0.1, 0.01):
            trial = log_chances(parameters + size * step @ units)
            if (trial - logs) @ counts > 0:
                parameters, logs = parameters + size * step @ units, trial
                break
        else:
            break
    return list(parameters[:, None]), float(logs @ counts)
