"""False alarms, power and intervals of `monotone_test`, and Table 1 of Rousseau, Salomond and Scricciolo.

Run from the project's root: python -m studies.monotone level|serial|power|sizes|paper [REPEATS]
"""

import sys
from functools import partial

import numpy as np

import calibayes as cb
from studies.monotone_cases import MONOTONE, PAPER, RISING, ar1, grid, hump, rising
from studies.tables import head, row

PRINTED = {
    "f1": (98.0, 100, 100, 100),
    "f2": (98.4, 100, 100, 100),
    **dict.fromkeys(["f3", "f4", "f5", "f6"], (100, 100, 100, 100)),
    "f7": (69.1, 100, 100, 100),
    "f8": (3.0, 0.8, 1.0, 2.8),
    "f9": (5.0, 2.8, 2.2, 3.6),
}


def rejected(scenario, n, repeats, **options):
    """The percentage of samples in which the test finds a rise."""
    rng = np.random.default_rng([2027, n])
    samples = (scenario(rng, n) for _ in range(repeats))
    return 100 * np.mean([cb.monotone_test(*sample, "decreasing", **options).reject for sample in samples])


def level(repeats):
    sizes = (30, 100, 1000)
    head("False alarms, %; n", sizes)
    for name, scenario in MONOTONE.items():
        row(name, [rejected(scenario, n, repeats) for n in sizes])


def serial(repeats):
    correlations = (0.1, 0.2, 0.3, 0.6, 0.9)
    head("False alarms under AR(1), %; ρ", correlations)
    for n in (100, 300, 1000, 20_000):
        scenarios = [lambda rng, n, rho=rho: (grid(n), ar1(rng, n, rho)) for rho in correlations]
        row(
            f"n = {n:,}",
            [rejected(scenario, n, repeats if n < 10**4 else repeats // 2) for scenario in scenarios],
        )


def power(repeats):
    head("Power, %", [*RISING, "mean"])
    for n in (100, 1000):
        powers = [rejected(partial(rising, name), n, repeats) for name in RISING]
        row(f"n = {n:,}", [*powers, np.mean(powers)])


def sizes(repeats):
    """Does the interval hold the largest rise of the true curve inside the reported range?"""
    curves = {
        "line": lambda x: 0.3 * x,
        "sine": lambda x: 0.2 * np.sin(2 * np.pi * x + 1),
        "hump on a slope": lambda x: 0.7 * hump(x) - x,
        "sawtooth": lambda x: -(2 * x % 1) / 2,
        "triangle": lambda x: np.abs(x - 0.6),
    }
    head("Size intervals that hold, %; n", (100, 1000, 100_000))
    for name, curve in curves.items():
        held = []
        for n in (100, 1000, 100_000):
            rng, x, hits = np.random.default_rng(n), grid(n), []
            for _ in range(repeats if n < 10**4 else repeats // 4):
                for found in cb.monotone_test(x, curve(x) + 0.1 * rng.normal(size=n), "decreasing").reversals:
                    truth = curve(x[(x >= found.start) & (x <= found.end)])
                    hits.append(found.low <= np.max(truth - np.minimum.accumulate(truth)) <= found.high)
            held.append(100 * np.mean(hits))
        row(name, held)


def paper(repeats):
    """Table 1 with its misprints settled, and then f4 and f6 with the amplitude as printed."""
    curves = PAPER | {
        "f4": (lambda x: -0.5 * np.cos(6 * np.pi * x), 0.01),
        "f6": (lambda x: -0.2 * x - 0.5 * np.cos(6 * np.pi * x), 0.006),
    }
    sizes = (100, 250, 500, 1000)
    head("Rejected, %: ours (printed); n", sizes)
    cases = [(name, name, PAPER[name]) for name in PAPER]
    cases += [(f"{name}, amplitude 0.5", name, curves[name]) for name in ("f4", "f6")]
    for label, name, (curve, variance) in cases:

        def scenario(rng, n, curve=curve, variance=variance):
            return grid(n), curve(grid(n)) + np.sqrt(variance) * rng.normal(size=n)

        ours = [rejected(scenario, n, repeats, method="salomond") for n in sizes]
        row(label, [f"{mine:.1f} ({theirs:g})" for mine, theirs in zip(ours, PRINTED[name], strict=True)])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (level, serial, power, sizes, paper)}
    for name in sys.argv[1:2] or parts:
        parts[name](int(sys.argv[2]) if len(sys.argv) > 2 else 500 if name == "paper" else 1000)
