"""Draw what Rousseau, Salomond and Scricciolo review about densities and Bayes factors.

`python -m studies.density_theory [folder]` prints each series and writes the figure to docs/figures.
The sieve here is the paper's own: cosines on [0, 1] over a uniform base, τ = 1, and draws not widened.
"""

import sys
from pathlib import Path

import numpy as np
from scipy import special, stats

import calibayes as cb
from calibayes.numerics import ties
from calibayes.numerics.density_grid import build_grid
from calibayes.numerics.density_sieve import sieve_draws
from studies.figures import Figure
from studies.laws import STANDARD

SIZES = np.array([300, 1000, 3000, 10_000, 30_000, 100_000, 300_000])
U = (np.arange(8192) + 0.5) / 8192
TERMS = np.arange(1, 601)
COSINES = 2**0.5 * np.cos(np.pi * np.outer(U, TERMS))


class LogLinear:
    """The density on [0, 1] whose log has these cosine coefficients."""

    def __init__(self, theta):
        self.masses = special.softmax(COSINES @ theta)
        self.running = np.append(0, np.cumsum(self.masses))

    def sample(self, rng, n):
        return np.sort(np.interp(rng.random(n), self.running, np.linspace(0, 1, len(self.running))))

    def cell_masses(self, edges):
        return np.diff(np.interp(edges, np.linspace(0, 1, len(self.running)), self.running))


def posterior(x, terms):
    grid = build_grid(*ties.runs(x), 0, 1)
    uniform = [(np.zeros(len(grid.nodes)), [])]
    return grid.edges, sieve_draws(
        grid, np.random.default_rng(0), terms=terms, families=uniform, scales=np.ones(1)
    )[0]


def hellinger(a, b):
    return np.sqrt(((np.sqrt(a) - np.sqrt(b)) ** 2).sum(axis=-1))


def contraction(figure, rng):
    for alpha in (1, 2):
        law, radii = LogLinear(0.6 * np.sin(TERMS**2) * TERMS ** (-alpha - 0.5)), []
        for n in SIZES:
            fits = [posterior(law.sample(rng, n), "geometric") for _ in range(12)]
            radii.append(
                np.mean([hellinger(masses, law.cell_masses(edges)).mean() for edges, masses in fits])
            )
        rate = (SIZES / np.log(SIZES)) ** (-alpha / (2 * alpha + 1))
        figure.line(0, f"α = {alpha}", SIZES, radii)
        figure.line(0, f"the rate for α = {alpha}", SIZES, rate * radii[0] / rate[0])
    figure.label(0, "Contraction of the sieve", "n", "Hellinger distance to the truth", yscale="log")


def linear_functional(figure, rng):
    """The functional leans on the same terms as the truth, each too small for a random K to take in."""
    weights = 1 / TERMS**0.6 * (TERMS > 3)
    law = LogLinear(0.6 * TERMS**-2.0)
    psi = COSINES @ weights
    value, integral = law.masses @ psi, np.append(0, np.cumsum(psi)) / len(psi)
    deviation = np.sqrt(law.masses @ (psi - value) ** 2)
    sizes = SIZES[:-1]
    for name, terms in {
        "random K": lambda n: "geometric",
        "fixed K, β = 0.6": lambda n: int(n ** (1 / 2.2)),
    }.items():
        gaps, biases = [], []
        for n in sizes:
            found = []
            for _ in range(40):
                x = law.sample(rng, n)
                edges, masses = posterior(x, terms(n))
                draws = masses @ (
                    np.diff(np.interp(edges, np.linspace(0, 1, len(integral)), integral)) / np.diff(edges)
                )
                scores = (draws - np.interp(x, U, psi).mean()) * n**0.5 / deviation
                found.append([stats.kstest(scores, "norm").statistic, scores.mean()])
            gap, bias = np.mean(found, axis=0)
            gaps.append(gap)
            biases.append(bias)
        figure.line(1, name, sizes, gaps)
        figure.line(2, name, sizes, biases)
    figure.label(1, "Gaussian limit of a linear functional", "n", "Kolmogorov distance to N(0, 1)")
    figure.label(2, "Bias of that functional", "n", "in standard errors")


def empirical_bayes(figure, rng):
    law, points = STANDARD["skewed bimodal"], np.linspace(-5, 5, 1001)
    forms = {
        "mixture, one σ, centred on the data": {"method": "mixture", "shared_scale": True},
        "sieve, τ by marginal likelihood": {"method": "sieve", "prior_scale": "empirical"},
    }
    for name, options in forms.items():
        distances = []
        for n in SIZES:
            fits = [cb.density(law.rvs(n, rng), **options).at(points) for _ in range(4)]
            distances.append(
                np.mean([np.trapezoid(np.abs(fit.draws(50) - law.pdf(points)), points) for fit in fits])
            )
        figure.line(3, name, SIZES, distances)
    figure.label(3, "Consistency of empirical Bayes", "n", "L1 distance of a draw to the truth", yscale="log")


def bayes_factors(figure, rng):
    for panel, laws in (
        (4, {"normal": stats.norm()}),
        (5, {"t(20)": stats.t(20), "gamma(100)": stats.gamma(100)}),
    ):
        sizes = SIZES if panel == 4 else SIZES[:5]
        for name, law in laws.items():
            factors = [
                np.median([cb.fit_test(law.rvs(n, random_state=rng)).bayes_factor for _ in range(41)])
                for n in sizes
            ]
            figure.line(panel, name, sizes, np.log10(factors))
        figure.level(panel, 0, "even odds")
        figure.label(
            panel,
            f"Test of normality, when {'true' if panel == 4 else 'false'}",
            "n",
            "log₁₀ Bayes factor for a departure",
        )


if __name__ == "__main__":
    with Figure(
        Path(sys.argv[1] if len(sys.argv) > 1 else "docs/figures") / "density-theory.png", 6
    ) as figure:
        for draw in (contraction, linear_functional, empirical_bayes, bayes_factors):
            draw(figure, np.random.default_rng(1))
