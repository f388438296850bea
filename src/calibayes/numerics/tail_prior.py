"""The tail model's prior: a dictionary of shapes for the rare end of a population.

A shape says how the probability mass lies over u = log λ, where λ = n·p is a symbol's expected count.
Each family below turns uniform parameters x into such shapes. Smooth families describe natural
populations; the lumpy ones (levels, ladders, dust) are there so that the limits hold beyond them.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from calibayes.checks import Floats

Singles = NDArray[np.float32]

STEP = 0.125
LOG_RATES = np.arange(-26, 4.01, STEP)
RATES = np.exp(LOG_RATES)
WEIGHTS_FILE = Path(__file__).with_name("tail_weights.json")
_U, _RATE = LOG_RATES.astype(np.float32), RATES.astype(np.float32)


def poisson(largest: int) -> Floats:
    """The chance of each count from 0 to `largest` (rows) at each of `RATES` (columns)."""
    steps = RATES / np.arange(1, largest + 1)[:, None]
    return np.exp(-RATES) * np.vstack([np.ones_like(RATES), steps.cumprod(axis=0)])


_RARE_PER_MASS = (poisson(10)[1:].sum(axis=0) / RATES).astype(np.float32)


def _between(x: Singles, low: float, high: float) -> Singles:
    """Log-uniform."""
    return low * (high / low) ** x


def _unit(mass: Singles) -> Singles:
    """Scaled to give one symbol with a count from 1 to 10, on average."""
    return mass / (mass @ _RARE_PER_MASS)[:, None]


def _smooth(log_mass: Singles) -> Singles:
    return _unit(np.exp(np.maximum(log_mass - log_mass.max(axis=1, keepdims=True), -50)))


def _cut_below(edge: Singles) -> Singles:
    return np.exp(np.minimum(2 * (edge - _U), 9))


def _spike(place: Singles) -> Singles:
    return np.maximum(1 - np.abs(_U - place) / STEP, 0)


def _level(place: Singles) -> Singles:
    return _unit(_spike(place))


def _rungs(gap: Singles, phase: Singles) -> Singles:
    place = _U / gap - phase
    return np.maximum(1 - np.abs(place - np.rint(place)) * gap / STEP, 0)


def _power(x: Singles) -> Singles:
    """A power law, with soft ends."""
    return _smooth(
        (1 - 1.6 * x[0]) * _U - _between(x[1], 0.001, 0.5) * _RATE - _cut_below(1 - 25 * x[2] ** 1.5)
    )


def _finite(x: Singles) -> Singles:
    """A power law that ends in a class of rarest symbols, as a finite population's does."""
    slope, decay, rarest = 1 - 1.6 * x[0], _between(x[1], 0.001, 0.5), 1 - 15 * x[2]
    above = np.exp(slope * (_U - rarest) - decay * (_RATE - np.exp(rarest)))
    above *= np.clip(_U - rarest - 0.34, 0, STEP)
    return _unit(above + _spike(rarest) * _between(x[3], 0.5, 100))


def _curved(x: Singles) -> Singles:
    """A power law whose slope drifts, as that of words does."""
    return _smooth((0.6 - x[0]) * _U - _between(x[1], 0.0015, 0.075) * _U**2 - _cut_below(-3 - 12 * x[2]))


def _gamma(x: Singles) -> Singles:
    return _smooth((_between(x[0], 0.03, 100) + 1) * (_U - _RATE / _between(x[1], 0.001, 30)))


def _lognormal(x: Singles) -> Singles:
    return _smooth(-0.5 * ((_U + 8 - 12.5 * x[1]) / (0.1 + 4 * x[0])) ** 2)


def _ladder(x: Singles) -> Singles:
    """Evenly spaced levels under a bell, as words of biased bits have."""
    return _unit(_smooth(-0.5 * ((_U + 10 - 14 * x[1]) / (1 + 5 * x[0])) ** 2) * _rungs(1 + 3.5 * x[2], x[3]))


def _steps(x: Singles) -> Singles:
    """Evenly spaced levels whose mass falls by a fixed factor, as randomly typed words have."""
    return _unit(
        _smooth((0.5 * x[0] - 0.05) * _U - _cut_below(-18 * np.ones_like(x[0])))
        * _rungs(1.5 + 3.5 * x[1], x[2])
    )


def _one_level(x: Singles) -> Singles:
    return _level(3 - 19 * x[0] ** 1.7)


def _two_levels(x: Singles) -> Singles:
    upper = 3 - 5 * x[2]
    return _level(upper) + _level(upper - 1 - 12 * x[0] ** 1.5) * _between(x[1], 0.03, 2000)


def _three_levels(x: Singles) -> Singles:
    top = 2.8 - 3.5 * x[2]
    middle = top - 0.7 - 3 * x[3]
    bottom = middle - 0.7 - 8 * x[0] ** 1.7
    return _level(top) * _between(x[4], 0.01, 2) + _level(middle) + _level(bottom) * _between(x[1], 0.03, 100)


def _dust(x: Singles) -> Singles:
    """A lognormal body, and many equally rare symbols."""
    return _lognormal(x[2:]) + _level(-14 * x[0]) * _between(x[1], 0.03, 1000)


def _head(x: Singles) -> Singles:
    """One level, and a power law of commoner symbols."""
    rarest = 1 - 14 * x[0] ** 2
    head = _smooth((1.1 - 1.2 * x[3]) * _U - _cut_below(np.maximum(rarest + 0.7, 2 - 5 * x[2])))
    return _level(rarest) + head * _between(x[1], 0.003, 3)


# name: (shapes from parameters, number of parameters, number of shapes)
FAMILIES: dict[str, tuple[Callable[[Singles], Singles], int, int]] = {
    "power": (_power, 3, 950),
    "finite": (_finite, 4, 700),
    "curved": (_curved, 3, 600),
    "gamma": (_gamma, 2, 350),
    "lognormal": (_lognormal, 2, 450),
    "ladder": (_ladder, 4, 850),
    "steps": (_steps, 3, 550),
    "one level": (_one_level, 1, 300),
    "two levels": (_two_levels, 3, 750),
    "three levels": (_three_levels, 5, 1050),
    "dust": (_dust, 4, 850),
    "head": (_head, 4, 792),
}


def parameters(family: str) -> Floats:
    """Evenly spread points of the unit cube, one column per shape: a Kronecker sequence."""
    _, dimensions, size = FAMILIES[family]
    root = 2.0
    for _ in range(40):
        root = (1 + root) ** (1 / (dimensions + 1))
    steps: Floats = root ** -np.arange(1.0, dimensions + 1)
    return (0.5 + steps[:, None] * np.arange(1, size + 1)) % 1


def features(family: str) -> Floats:
    """A shape's log weight is linear in these: a constant, and each parameter and its square."""
    centred = 2 * parameters(family) - 1
    return np.vstack([np.ones(centred.shape[1]), centred, centred**2 - 1 / 3])


@dataclass(frozen=True, eq=False)
class Dictionary:
    """All shapes, in rising order of the entropy that a singleton stands for.

    `log_weight` is the prior, and `log_weight_by_size` its change with the sample's size. A point
    estimate is a posterior mean under the prior times `centre_weight`, which leans to natural shapes.
    """

    mass: Singles
    log_weight: Floats
    log_weight_by_size: Floats
    centre_weight: Singles
    source: NDArray[np.intp]  # each shape's place before sorting

    def integrate(self, kernel: Floats) -> Floats:
        """The sum of a function of λ over each shape's symbols. `kernel` has λ as its last axis."""
        return (self.mass @ (kernel / RATES).T.astype(np.float32)).astype(float)

    def integrate_each(self, kernels: Floats, shapes: NDArray[np.intp]) -> Floats:
        """The same for a kernel in each row, over only the shapes in that row of `shapes`."""
        sums, weights = np.empty(shapes.shape), (kernels / RATES).astype(np.float32)
        changes = np.concatenate([[True], (shapes[1:] != shapes[:-1]).any(axis=1)])
        for row, changed in enumerate(changes.tolist()):  # a curve asks about the same shapes many times
            if changed:
                mass = self.mass[shapes[row]]
            sums[row] = mass @ weights[row]
        return sums

    def blend(self, shapes: NDArray[np.intp], weights: Floats) -> Floats:
        """The weighted sum of the mass of each row's shapes."""
        return np.array(
            [row.astype(np.float32) @ self.mass[picked] for picked, row in zip(shapes, weights, strict=True)],
            float,
        )


@cache
def dictionary() -> Dictionary:
    from scipy.special import exp1

    mass = np.concatenate(
        [shapes(parameters(name)[..., None].astype(np.float32)) for name, (shapes, _, _) in FAMILIES.items()]
    )
    fitted = json.loads(WEIGHTS_FILE.read_text())
    prior, by_size, centre = np.hstack([np.array(fitted[name]) @ features(name) for name in FAMILIES])
    hidden, singletons = (mass @ np.array([exp1(RATES), np.exp(-RATES)], np.float32).T).T
    order = np.argsort(hidden / singletons, kind="stable")
    return Dictionary(
        mass[order], prior[order], by_size[order], np.exp(centre[order]).astype(np.float32), order
    )
