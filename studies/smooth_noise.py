"""How the bands of `smooth` hold when the noise is not independent and Gaussian.

Run from the project's root: python -m studies.smooth_noise [REPEATS]
"""

import sys

import numpy as np
from scipy.special import expit

import calibayes as cb
from studies.monotone_cases import NOISES, ar1, grid
from studies.tables import head, row


def wave(x):
    return np.sin(2 * np.pi * x) + x


def measured(noise, design=lambda rng, n: grid(n)):
    def draw(rng, n):
        x = design(rng, n)
        return wave, x, wave(x) + 0.3 * noise(rng, n), {}

    return draw


def with_outliers(rng, n):
    noise = rng.normal(size=n)
    places = rng.choice(n, max(n // 33, 1), replace=False)
    noise[places] += rng.uniform(8, 30, len(places))
    return noise


def events(rate, trials=None):
    def draw(rng, n):
        x = rng.random(n)
        return rate, x, rng.binomial(trials or 1, rate(x)), {"trials": trials}

    return draw


def known_errors(rng, n):
    x, errors = rng.random(n), 0.3 * rng.lognormal(0, 0.7, n)
    return wave, x, rng.normal(wave(x), errors), {"standard_errors": errors}


def counts(rng, n):
    x = rng.random(n)
    return lambda x: np.exp(wave(x)), x, rng.poisson(np.exp(wave(x))), {}


SCENARIOS = {
    "Gaussian": measured(NOISES["normal"]),
    "3% gross outliers": measured(with_outliers),
    **{name: measured(NOISES[name]) for name in ("t3", "exponential", "lognormal")},
    **{f"AR(1), ρ = {rho}": measured(lambda rng, n, rho=rho: ar1(rng, n, rho)) for rho in (0.3, 0.6, 0.8)},
    "8 tied values of x": measured(NOISES["normal"], lambda rng, n: np.arange(n) % 8 / 7),
    "known standard errors": known_errors,
    "Poisson counts": counts,
    "0/1": events(lambda x: expit(2 * wave(x) - 1)),
    "0/1, rare": events(lambda x: expit(3 * x - 4.5)),
    "0/1, nearly separated": events(lambda x: expit(40 * (x - 0.5))),
    "events out of 50": events(lambda x: expit(2 * wave(x) - 3), 50),
}


def measure(scenario, n, repeats):
    """The pointwise coverage, the simultaneous coverage and the root mean square error."""
    rng, rows = np.random.default_rng(n), []
    for _ in range(repeats):
        curve_of, x, y, options = scenario(rng, n)
        curve = cb.smooth(x, y, **options)
        truth, (low, high) = curve_of(curve.x), curve.band(simultaneous=True)
        held = np.mean((curve.low <= truth) & (truth <= curve.high))
        rows.append([held, ((low <= truth) & (truth <= high)).all(), np.mean((curve.estimate - truth) ** 2)])
    held, whole, error = np.mean(rows, axis=0)
    return held, whole, np.sqrt(error)


if __name__ == "__main__":
    sizes, repeats = (100, 300, 3000), int(sys.argv[1]) if len(sys.argv) > 1 else 100
    head("Pointwise / simultaneous / error; n", sizes)
    for name, scenario in SCENARIOS.items():
        row(name, ["{:.2f} / {:.2f} / {:.3f}".format(*measure(scenario, n, repeats)) for n in sizes])
