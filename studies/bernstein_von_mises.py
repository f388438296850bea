"""Draw what Boucheron and Gassiat prove, for exponential and polynomial decay, from n = 1e3 to 1e8.

`python -m studies.bernstein_von_mises [folder]` prints each series and writes the figures to docs/figures.
"""

import math
import sys
from functools import cache
from pathlib import Path

import numpy as np
from scipy import special, stats

import calibayes as cb
from calibayes import theory
from studies.figures import Figure

SIZES = [10**power for power in range(3, 9)]
DECAYS = {"geometric(1/2)": theory.ExponentialDecay(math.log(2)), "zeta(2)": theory.PolynomialDecay(2)}
LISTED = 100_000  # symbols drawn one by one


@cache
def setting(decay, n):
    """The truncation by the k³ rule, and the probabilities truncated there."""
    k = theory.cube_rule(decay.cells(2000)[1:], n)
    return k, decay.cells(k)


def truncated_samples(decay, n, repeats):
    return np.random.default_rng(n).multinomial(n, setting(decay, n)[1], repeats)


def in_order(cells):
    """Cell 0 last, as a user's vector would have it."""
    return np.roll(cells, -1)


def whole_sample(decay, rng, n):
    """Counts of symbols 1, 2, ...; past the listed ones, a zeta tail is a rounded Pareto to within 1e-10."""
    cells = rng.multinomial(n, decay.cells(LISTED if isinstance(decay, theory.PolynomialDecay) else 80))
    far = np.round((LISTED + 0.5) * rng.random(cells[0]) ** (-1 / (decay.eta - 1))) if cells[0] else []
    return np.append(cells[1:], np.unique(far, return_counts=True)[1])


def distance(folder):
    with Figure(folder / "bvm-distance.png", 2) as figure:
        for name, decay in DECAYS.items():
            values = [
                np.mean(
                    [
                        theory.total_variation(counts, setting(decay, n)[1], draws=4000).estimate
                        for counts in truncated_samples(decay, n, 40)
                    ]
                )
                for n in SIZES
            ]
            figure.line(0, name, SIZES, values)
            figure.line(1, name, SIZES, [setting(decay, n)[0] for n in SIZES])
        figure.label(0, "Theorem 3.7: distance to the Gaussian", "n", "total variation", yscale="log")
        figure.label(1, "Truncation by the k³ rule", "n", "k")


def balls(folder):
    radii = {
        "M = 2k": lambda k, n: 2 * k,
        "M = k log log n": lambda k, n: k * math.log(math.log(n)),
        "M = k log(n) / 2": lambda k, n: k * math.log(n) / 2,
    }
    with Figure(folder / "bvm-balls.png", 2) as figure:
        for panel, (name, decay) in enumerate(DECAYS.items()):
            for rule, radius in radii.items():
                masses = []
                for n in SIZES:
                    k, theta = setting(decay, n)
                    each = truncated_samples(decay, n, 100)
                    masses.append(
                        np.mean(
                            [
                                theory.mass_outside_ball(c, theta, radius(k, n), draws=1000).estimate
                                for c in each
                            ]
                        )
                    )
                figure.line(panel, rule, SIZES, masses)
            figure.label(panel, f"Lemma 3.6: {name}", "n", "posterior mass outside the ball")


def functionals(folder):
    def gap(decay, n, counts, order):
        k, theta = setting(decay, n)
        plug_in = theory.power_sum(counts[1:] / n, order)
        posterior = theory.dirichlet_posterior(
            in_order(counts),
            lambda p: special.xlogy(p, p).sum() if order == 1 else (p**order).sum(),
            truncation=k,
            draws=20_000,
        )
        p = np.linspace(0.005, 0.995, 100)
        scores = (posterior.law.lower(p) - plug_in) * math.sqrt(n / theory.gamma_squared(theta[1:], order))
        return np.abs(special.ndtr(scores) - p).max()

    with Figure(folder / "bvm-functionals.png", 2) as figure:
        for panel, (name, decay) in enumerate(DECAYS.items()):
            for order in (0.8, 1, 2):
                gaps = [
                    np.mean([gap(decay, n, c, order) for c in truncated_samples(decay, n, 4)]) for n in SIZES
                ]
                figure.line(panel, f"α = {order}", SIZES, gaps)
            figure.level(panel, 0.87 / math.sqrt(20_000), "Monte Carlo floor")
            figure.label(panel, f"Theorem 3.12: {name}", "n", "Kolmogorov distance to N(0, 1)", yscale="log")


def tail_bounds(folder):
    def roots(theta, truth, n):
        counts = np.random.default_rng(n).multinomial(n, truth, 200_000)
        return np.sqrt(((counts - n * theta) ** 2 / (n * theta)).sum(axis=1))

    xs = np.array([0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 4])
    with Figure(folder / "bvm-tails.png", 3) as figure:
        for k in (1, 10):
            figure.line(
                0, f"k = {k}", xs, [stats.chi(k).sf(theory.chi_square_bound(k, x).threshold) for x in xs]
            )
        for name, decay in DECAYS.items():
            for n in (SIZES[0], SIZES[-1]):
                theta = setting(decay, n)[1]
                drawn = np.quantile(roots(theta, theta, n), 1 - np.exp(-xs))
                figure.line(
                    1,
                    f"{name}, n = {n:.0e}",
                    xs,
                    drawn / [theory.pearson_bound(theta, n, x).threshold for x in xs],
                )
            theta, n, radii, shares = decay.cells(3), SIZES[-1], [700, 1000, 2000, 4000, 8000], []
            for radius in radii:
                step = np.array([-1, 1, 0, 0]) * math.sqrt(radius / n / (1 / theta[0] + 1 / theta[1]))
                threshold, chance = theory.noncentral_pearson_bound(theta, n, radius)
                drawn = roots(theta, theta + step, n)
                # Too rare to simulate, so the quantile is read off the root's normal limit.
                shares.append(threshold / stats.norm.ppf(chance, drawn.mean(), drawn.std()))
            figure.line(2, f"{name}, k = 3, n = 1e8", radii, shares)
        figure.line(0, "bound", xs, np.exp(-xs))
        figure.level(1, 1, "bound")
        figure.level(2, 1, "bound")
        figure.label(0, "(4.2): chi-square", "x", "tail probability", yscale="log")
        figure.label(1, "(4.3): Pearson, centred", "x", "quantile / threshold")
        figure.label(2, "(4.4): Pearson, not centred", "M", "threshold / quantile", xscale="linear")


def orders(folder):
    """Coverage of the whole functional. Logarithmic factors fade slowly, so n = 1e15 is drawn as well."""
    alphas = [0.6, 0.75, 0.9, 1, 1.25, 1.5, 1.75, 2, 2.5, 3]
    with Figure(folder / "bvm-orders.png", 2) as figure:
        for panel, (name, decay) in enumerate(DECAYS.items()):
            for n in (10**4, 10**6, 10**8, 10**15):
                k, theta = setting(decay, n)
                rates = [
                    cb.coverage(
                        lambda counts, order=order, k=k: theory.gaussian_interval(
                            counts, order, truncation=k
                        ),
                        lambda rng, n, theta=theta: in_order(rng.multinomial(n, theta)),
                        decay.power_sum(order),
                        n,
                        400,
                        levels=(),
                    ).rate
                    for order in alphas
                ]
                figure.line(panel, f"n = {n:.0e}", alphas, rates)
            figure.boundary(panel, decay.lowest_order, "boundary")
            figure.label(
                panel, f"Theorem 3.13: {name}", "order α", "coverage of the whole G", xscale="linear"
            )
        figure.boundary(1, 0.75, "as printed", linestyle=":")


def whole_entropy(folder):
    with Figure(folder / "bvm-whole-entropy.png", 2) as figure:
        for panel, (name, decay) in enumerate(DECAYS.items()):
            rates = {
                "default, whole entropy": [],
                "truncated, whole entropy": [],
                "truncated, truncated entropy": [],
            }
            for n in SIZES:
                k, theta = setting(decay, n)
                sampler = lambda rng, n, decay=decay: whole_sample(decay, rng, n)  # noqa: E731
                default = cb.coverage(
                    lambda x: cb.entropy(counts=x), sampler, decay.entropy(), n, 300, levels=()
                )
                cut = cb.coverage(
                    lambda x, k=k: cb.entropy(counts=x, method="dirichlet", truncation=k),
                    sampler,
                    decay.entropy(),
                    n,
                    300,
                    levels=(),
                )
                part = -theory.power_sum(theta[1:])
                found = (default.rate, cut.rate, ((cut.lows <= part) & (part <= cut.highs)).mean())
                for series, rate in zip(rates.values(), found, strict=True):
                    series.append(rate)
            for label, series in rates.items():
                figure.line(panel, label, SIZES, series)
            figure.level(panel, 0.95, "nominal")
            figure.label(panel, f"Interval and its target: {name}", "n", "coverage", ylim=(-0.03, 1.03))


if __name__ == "__main__":
    for draw in (distance, balls, functionals, tail_bounds, orders, whole_entropy):
        draw(Path(sys.argv[1] if len(sys.argv) > 1 else "docs/figures"))
