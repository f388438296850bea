"""The sieve prior in the white-noise model: Sections 1.1 and 2.1 of Rousseau, Salomond and Scricciolo.

Run from the project's root: python -m studies.sieve_rates
"""

import numpy as np
from scipy.special import zeta

from calibayes import theory
from studies.tables import head, row

SIZES = np.geomspace(1e3, 1e8, 6)
TERMS, REPEATS, DRAWS = 4000, 30, 40
SMOOTHNESS = (0.75, 1.0, 2.0, 3.0)


def truth(alpha):
    """Coefficients on the edge of smoothness α."""
    return np.arange(1.0, TERMS + 1) ** -(alpha + 0.5)


def observe(theta, n, rng):
    return theta + rng.normal(size=len(theta)) / np.sqrt(n)


def slope(errors):
    """Of log error on log(n / log n)."""
    return np.polyfit(np.log(SIZES / np.log(SIZES)), np.log(errors), 1)[0]


def errors(alpha, n, prior, rng):
    """The posterior's ℓ2 distance from θ; and for ψ = Σ θ_j its distance, its bias and whether it is covered.

    The prior is the same whatever α is.
    """
    theta, rows = truth(alpha), []
    psi, unseen = zeta(alpha + 0.5), zeta(2 * alpha + 1, TERMS + 1)
    for _ in range(REPEATS):
        posterior = theory.sequence_posterior(observe(theta, n, rng), n, prior=prior)
        values = posterior.draws(DRAWS, rng).sum(axis=1)
        squared = np.sum((posterior.mean - theta) ** 2 + posterior.variance) + unseen
        bias = posterior.mean.sum() - psi
        rows.append([squared, np.mean((values - psi) ** 2), bias, abs(bias) < 1.96 * values.std()])
    squared, at_point, bias, held = np.mean(rows, axis=0)
    return np.sqrt(squared), np.sqrt(at_point), abs(bias) / np.sqrt(at_point), held


def contraction(rng):
    columns = [
        "ℓ2 slope",
        "theory",
        "slope at a point",
        "theory",
        "minimax",
        "bias / error",
        "95% interval holds",
    ]
    head("Prior on K, α", columns)
    for prior in ("geometric", "poisson"):
        for alpha in SMOOTHNESS:
            overall, at_point, bias, held = np.array([errors(alpha, n, prior, rng) for n in SIZES]).T
            rates = [
                [theory.contraction_rate(n, alpha, pointwise=kind) for n in SIZES] for kind in (False, True)
            ]
            slopes = [slope(overall), slope(rates[0]), slope(at_point), slope(rates[1])]
            row(f"{prior}, {alpha:g}", [*slopes, -(alpha - 0.5) / (2 * alpha), bias[-1], held[-1]], 3)


def merging(rng):
    """The distance between the empirical and the full posterior means, outright and in posterior spreads."""
    grid = {"smoothness": np.linspace(0.25, 3, 12), "scale": np.geomspace(0.1, 10, 9)}
    head("Empirical against full Bayes; n", [f"{n:.0e}" for n in SIZES])
    for alpha in (1.0, 2.0):
        gaps = np.zeros((3, len(SIZES)))
        for column, n in enumerate(SIZES):
            for _ in range(REPEATS):
                x = observe(truth(alpha)[:1200], n, rng)
                full, empirical = (
                    theory.sequence_posterior(x, n, **grid, method=m) for m in ("bayes", "empirical")
                )
                gap, spread = np.linalg.norm(full.mean - empirical.mean), np.sqrt(full.variance.sum())
                gaps[:, column] += (
                    np.array([gap, gap / spread, np.sqrt(empirical.variance.sum()) / spread]) / REPEATS
                )
        row(f"α = {alpha:g}: distance between the means", [f"{gap:.1e}" for gap in gaps[0]])
        row("the same, over the posterior's spread", gaps[1], 2)
        row("ratio of the spreads", gaps[2], 2)


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    contraction(generator)
    merging(generator)
