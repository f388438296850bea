"""Curves for the study of `smooth`. The settings were not tuned on HELD_OUT."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, j0


class Case(NamedTuple):
    curve: Callable
    smooth: bool = True
    spread: Callable = lambda x: 0.3 + 0 * x
    design: Callable = lambda rng, n: rng.random(n)

    def sample(self, rng, n):
        x = np.sort(self.design(rng, n))
        return x, self.curve(x) + self.spread(x) * rng.normal(size=n)


def bump(x, centre, width):
    return np.exp(-(((x - centre) / width) ** 2) / 2)


def two_humps(x):
    return (0.2 * x**11 * (10 * (1 - x)) ** 6 + 10 * (10 * x) ** 3 * (1 - x) ** 10) / 4


TUNING = {
    "line": Case(lambda x: 2 * x),
    "parabola": Case(lambda x: 6 * (x - 0.4) ** 2),
    "sine": Case(lambda x: np.sin(4 * np.pi * x)),
    "one wave": Case(lambda x: np.sin(2 * np.pi * x)),
    "narrow bump": Case(lambda x: x + 2 * bump(x, 0.5, 0.03)),
    "two humps": Case(two_humps),
    "Doppler": Case(lambda x: 3 * np.sqrt(x * (1 - x)) * np.sin(2.1 * np.pi / (x + 0.15)), smooth=False),
    "step": Case(lambda x: 1.5 * (x > 0.43), smooth=False),
    "kink": Case(lambda x: 4 * np.abs(x - 0.35), smooth=False),
    "logistic": Case(lambda x: 2 * expit(20 * (x - 0.6))),
    "root": Case(lambda x: 2 * np.sqrt(x)),
    "sine, fanning noise": Case(lambda x: np.sin(3 * np.pi * x), spread=lambda x: 0.08 + 0.6 * x),
    "decay, skewed x": Case(lambda x: 2 * np.exp(-8 * x), design=lambda rng, n: rng.beta(1, 3, n)),
    "weak wave": Case(lambda x: 0.25 * np.sin(5 * x)),
    "flat": Case(lambda x: 0 * x),
    "cubic": Case(lambda x: 20 * (x - 0.1) * (x - 0.5) * (x - 0.95)),
    "Runge": Case(lambda x: 2 / (1 + 100 * (x - 0.3) ** 2)),
    "Bessel": Case(lambda x: 2 * j0(22 * x)),
    "chirp": Case(lambda x: np.sin(16 * x**2)),
    "two peaks": Case(lambda x: 1.5 * bump(x, 0.25, 0.1) + 2 * bump(x, 0.75, 0.035)),
    "wave with a jump": Case(lambda x: np.sin(5 * x) + 1.2 * (x > 0.7), smooth=False),
    "growth, noisy middle": Case(
        lambda x: np.exp(4 * x) / 20, spread=lambda x: 0.1 + 0.5 * bump(x, 0.5, 0.2)
    ),
    "falling line": Case(lambda x: 1 - 0.8 * x),
    "saturation": Case(lambda x: 2.5 * x / (0.1 + x)),
    "damped wave": Case(lambda x: 2 * np.exp(-3 * x) * np.cos(20 * x)),
    "sinc": Case(lambda x: 2 * np.sinc(10 * (x - 0.6))),
    "five waves": Case(lambda x: np.sin(10 * np.pi * x + 1)),
    "dip on a parabola": Case(lambda x: 2 * x**2 - 1.5 * bump(x, 0.3, 0.05)),
    "Gompertz": Case(lambda x: 3 * np.exp(-8 * np.exp(-7 * x))),
    "hockey stick": Case(lambda x: 6 * np.maximum(x - 0.7, 0), smooth=False),
    "pulse": Case(lambda x: 1.5 * (abs(x - 0.5) < 0.2), smooth=False),
    "arch, shrinking noise": Case(lambda x: 5 * x * (1 - x), spread=lambda x: 0.7 * np.exp(-2 * x)),
    "wave, clustered x": Case(
        lambda x: np.cos(7 * x), design=lambda rng, n: rng.normal(rng.choice([0.2, 0.5, 0.8], n), 0.05)
    ),
    "gentle slope": Case(lambda x: 0.4 * x),
    "quartic well": Case(lambda x: 30 * (x - 0.55) ** 4),
    "logarithm": Case(lambda x: 0.6 * np.log(x + 0.01)),
    "three waves": Case(lambda x: 0.8 * np.cos(19 * x + 0.4)),
    "wave on a trend": Case(lambda x: 2 * x + 0.5 * np.sin(14 * x)),
    "growing wave": Case(lambda x: 2 * x * np.sin(24 * x)),
    "two frequencies": Case(lambda x: np.sin(6 * x) + 0.5 * np.sin(27 * x)),
    "skewed peak": Case(lambda x: 50 * x * np.exp(-9 * x)),
    "peak on a wave": Case(lambda x: np.sin(4 * x - 2) + 2 * bump(x, 0.47, 0.046)),
    "wavelet": Case(lambda x: 2 * bump(x, 0.64, 0.08) * np.sin(38 * x)),
    "Hill curve": Case(lambda x: 2.5 / (1 + (x / 0.27) ** 5)),
    "double sigmoid": Case(lambda x: expit(35 * (x - 0.28)) + 1.3 * expit(35 * (x - 0.73))),
    "plateau": Case(lambda x: np.minimum(5 * x, 1.8), smooth=False),
    "HeaviSine": Case(
        lambda x: (4 * np.sin(4 * np.pi * x) - np.sign(x - 0.3) - np.sign(0.72 - x)) / 2, smooth=False
    ),
    "stairs": Case(lambda x: np.floor(3.6 * x), smooth=False),
    "hump, step in noise": Case(lambda x: 2 * bump(x, 0.4, 0.17), spread=lambda x: 0.15 + 0.45 * (x > 0.6)),
    "bend, bell-shaped x": Case(
        lambda x: np.logaddexp(0, 12 * (x - 0.5)) / 2, design=lambda rng, n: rng.beta(3, 3, n)
    ),
}
HELD_OUT = {
    "steep line": Case(lambda x: 3 - 5 * x),
    "exponential": Case(lambda x: np.exp(2 * x) / 2),
    "half wave": Case(lambda x: 1.5 * np.sin(np.pi * x + 0.3)),
    "arctangent": Case(lambda x: 0.8 * np.arctan(14 * (x - 0.37))),
    "reciprocal": Case(lambda x: 0.25 / (1.08 - x)),
    "double well": Case(lambda x: 60 * ((x - 0.5) ** 2 - 0.1) ** 2 + 0.6 * x),
    "seasons": Case(lambda x: x + 0.7 * np.sin(6 * np.pi * x) + 0.3 * np.cos(12 * np.pi * x)),
    "slowing wave": Case(lambda x: np.cos(21 * np.sqrt(x + 0.05))),
    "three bumps": Case(lambda x: bump(x, 0.2, 0.06) + 1.6 * bump(x, 0.52, 0.05) + 1.2 * bump(x, 0.8, 0.08)),
    "resonance": Case(lambda x: 1.6 / (1 + ((x - 0.68) / 0.05) ** 2) - x),
    "dip and rebound": Case(lambda x: 25 * (x - 0.42) * bump(x, 0.42, 0.09)),
    "uptake and decay": Case(lambda x: 3.5 * (np.exp(-3 * x) - np.exp(-22 * x))),
    "tent": Case(lambda x: 2 * np.maximum(1 - np.abs(x - 0.58) / 0.3, 0), smooth=False),
    "cusp": Case(lambda x: 2.5 * np.abs(x - 0.45) ** 0.6, smooth=False),
    "sawtooth": Case(lambda x: 1.6 * (2.3 * x % 1), smooth=False),
    "drop on a slope": Case(lambda x: 2 * x - (x > 0.62), smooth=False),
    "shock and recovery": Case(lambda x: 2 * np.exp(-7 * (x - 0.33)) * (x > 0.33), smooth=False),
    "wave, little noise": Case(lambda x: np.sin(9 * x) * (1 - x / 2), spread=lambda x: 0.05 + 0 * x),
    "hump, much noise": Case(lambda x: 1.5 * bump(x, 0.6, 0.2), spread=lambda x: 0.8 + 0 * x),
    "power, noise with the mean": Case(lambda x: 3 * x**2.5, spread=lambda x: 0.1 + 0.5 * x**2.5),
    "ripple, even x": Case(
        lambda x: 2 * x**2 + 0.4 * np.sin(17 * x), design=lambda rng, n: np.linspace(0, 1, n)
    ),
    "rise, x dense at the ends": Case(
        lambda x: np.tanh(5 * (x - 0.4)) + x, design=lambda rng, n: rng.beta(0.6, 0.6, n)
    ),
}
CASES = TUNING | HELD_OUT
