"""Curves and kinds of noise for the study of `monotone_test`. The null is a curve that never rises.

A scenario takes a generator and n, and gives x and y.
"""

import numpy as np
from scipy.signal import lfilter


def hump(x, centre=0.5, sharpness=50):
    return np.exp(-sharpness * (x - centre) ** 2)


# The nine functions of Rousseau, Salomond and Scricciolo, each with its noise variance. The amplitude
# of f4 and of f7's hump are those that give the powers printed for Baraud's test.
PAPER = {
    "f1": (lambda x: -15 * (x - 0.5) ** 3 * (x <= 0.5) - 0.3 * (x - 0.5) + hump(x, 0.25, 250), 0.01),
    "f2": (lambda x: 0.15 * x, 0.01),
    "f3": (lambda x: 0.2 * hump(x), 0.01),
    "f4": (lambda x: -0.1 * np.cos(6 * np.pi * x), 0.01),
    "f5": (lambda x: -0.2 * x + 0.2 * hump(x), 0.004),
    "f6": (lambda x: -0.2 * x - 0.1 * np.cos(6 * np.pi * x), 0.006),
    "f7": (lambda x: -(1 + x) + 0.45 * hump(x), 0.01),
    "f8": (lambda x: -0.5 * x**2, 0.01),
    "f9": (lambda x: 0 * x, 0.01),
}
RISING = {name: PAPER[name] for name in list(PAPER)[:7]} | {
    "narrow": (lambda x: -0.1 * x + 0.3 * hump(x, 0.62, 1250), 0.01),
    "end": (lambda x: -0.3 * x + 4 * np.maximum(x - 0.9, 0), 0.01),
    "shallow": (lambda x: -2 * np.minimum(x, 0.3) + 0.18 * np.maximum(x - 0.3, 0), 0.01),
}


def grid(n):
    return np.arange(1, n + 1) / n


def rising(name, rng, n):
    """One of the ten shapes, shrunk with n so that it stays as hard to find as at n = 100."""
    curve, variance = RISING[name]
    return grid(n), curve(grid(n)) * np.sqrt(100 / n) + np.sqrt(variance) * rng.normal(size=n)


def ar1(rng, n, correlation):
    """Stationary AR(1) noise of unit variance."""
    shocks = rng.normal(size=n + 200) * np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], shocks)[200:]


def scenario(curve=lambda x: 0, noise="normal", spread=lambda x: 1, design=lambda rng, n: grid(n)):
    def draw(rng, n):
        x = design(rng, n)
        return x, curve(x) + 0.1 * spread(x) * NOISES[noise](rng, n)

    return draw


def events(rate, design=lambda rng, n: grid(n)):
    def draw(rng, n):
        x = design(rng, n)
        return x, (rng.random(n) < rate(x)).astype(float)

    return draw


def doses(rng, n):
    return np.arange(n) * 5 // n


def fan(x):
    return 1 + 9 * x


NOISES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "t3": lambda rng, n: rng.standard_t(3, n),
    "uniform": lambda rng, n: rng.uniform(-1, 1, n),
    "exponential": lambda rng, n: rng.exponential(size=n) - 1,
    "-exponential": lambda rng, n: 1 - rng.exponential(size=n),
    "lognormal": lambda rng, n: rng.lognormal(size=n) - np.exp(0.5),
    "-lognormal": lambda rng, n: np.exp(0.5) - rng.lognormal(size=n),
    "Poisson(0.3)": lambda rng, n: rng.poisson(0.3, n),
}
MONOTONE = {
    "flat": scenario(),
    "flat, uneven x": scenario(design=lambda rng, n: rng.lognormal(size=n)),
    "f8": scenario(PAPER["f8"][0]),
    "steep": scenario(lambda x: -10 * x),
    "jump": scenario(lambda x: -1.0 * (x > 0.37)),
    "kink": scenario(lambda x: -2 * np.minimum(x, 0.3)),
    "stairs": scenario(lambda x: -np.floor(4 * x)),
    "5 doses": scenario(design=doses),
    "geometric ties": scenario(design=lambda rng, n: rng.geometric(0.3, n)),
    "pairs": scenario(design=lambda rng, n: np.arange(n) // 2),
    "10x fan": scenario(spread=fan),
    "2x step in sd": scenario(spread=lambda x: 1 + (x > 0.7)),
    "5x step in sd": scenario(spread=lambda x: 1 + 4 * (x > 0.7)),
    "5x burst": scenario(spread=lambda x: 1 + 4 * (abs(x - 0.5) < 0.1)),
    "5 doses, one 5x": scenario(spread=lambda x: 1 + 4 * (x == 2), design=doses),
    **{noise: scenario(noise=noise) for noise in list(NOISES)[1:]},
    **{f"{noise} fan": scenario(noise=noise, spread=fan) for noise in list(NOISES)[3:7]},
    **{
        f"5 doses, {noise}, dose {dose + 1} 5x": scenario(
            noise=noise, spread=lambda x, dose=dose: 1 + 4 * (x == dose), design=doses
        )
        for noise, dose in [("-exponential", 4), ("-exponential", 2), ("exponential", 0)]
    },
    **{f"0/1, p = {p}": events(lambda x, p=p: p) for p in (0.5, 0.1, 0.02)},
    "0/1, step": events(lambda x: np.where(x < 0.5, 0.5, 0.05)),
    "0/1, 5 doses": events(lambda x: 0.2, doses),
    "0/1, geometric ties": events(lambda x: 0.1, lambda rng, n: rng.geometric(0.3, n)),
}
