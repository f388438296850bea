"""The Bernstein–von Mises theorem: its conditions, and how near a posterior is to its Gaussian limit."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from calibayes.checks import Floats, Seed, check_level, check_number, check_rng, check_whole
from calibayes.errors import InputError
from calibayes.numerics.dirichlet import dirichlet_blocks
from calibayes.numerics.laws import Mapped, Normal
from calibayes.numerics.means import proportion_law
from calibayes.results.diagnosis import Diagnosis
from calibayes.results.estimate import Estimate
from calibayes.theory.cells import as_cells, as_counts, as_prior, cube_rule, truncate
from calibayes.theory.fisher import squared_distance

MOST_CELLS_DRAWN = 30_000_000
NEAR_GAUSSIAN = 0.1


def conditions(theta: Any, n: float, *, radius: float | None = None, prior: float = 1) -> dict[str, float]:
    """Each condition of the theorem as a ratio that should tend to 0, at truncated `theta`.

    Parameters
    ----------
    theta, n
        The probabilities of the k + 1 cells, and the sample size.
    radius
        The paper's M. Condition 3.5 wants it large and 3.2 small; the default makes their ratios equal.
    prior
        The Dirichlet parameter β.

    Returns
    -------
    dict
        With m = n·min θ: "2.1", 1/m; "3.2", M/m^(1/3) and "3.3", k/M, which make up Condition 3.1;
        "3.4", the proof's bound on the log of the prior's greatest ratio within the ball, infinite where
        the ball reaches the simplex's edge; "3.5", max(k log(n)/2, log det I, −log w(θ))/M;
        "3.14", max(k log n, log det I)/m^(1/3); and "cube", k³/m.

    Examples
    --------
    >>> conditions([0.25, 0.5, 0.25], n=3200)["cube"]
    0.01
    """
    cells, n, beta = as_cells(theta), check_number(n, "n", at_least=1), as_prior(prior)
    k, least, log_determinant = len(cells) - 1, n * cells.min(), -np.log(cells).sum()
    needed = max(k * math.log(n) / 2, log_determinant, -_log_dirichlet(np.full(k + 1, beta), cells))
    allowed = least ** (1 / 3)
    radius = math.sqrt(needed * allowed) if radius is None else check_number(radius, "radius", above=0)
    roughness = 3 * abs(beta - 1) * math.sqrt(radius * (k + 1) / least)
    ratios = {
        "2.1": 1 / least,
        "3.2": radius / allowed,
        "3.3": k / radius,
        "3.4": roughness if beta == 1 or 4 * radius <= least else math.inf,
        "3.5": needed / radius,
        "3.14": max(k * math.log(n), log_determinant) / allowed,
        "cube": k**3 / least,
    }
    return {name: float(ratio) for name, ratio in ratios.items()}


def mass_outside_ball(
    counts: Any,
    theta: Any,
    radius: float,
    *,
    prior: float = 1,
    draws: int | None = None,
    level: float = 0.95,
    rng: Seed = None,
) -> Estimate:
    """Lemma 3.6: the posterior probability that n Σ (τ − θ)²/θ is `radius` or more.

    `counts` and `theta` are truncated alike. The limits show the Monte Carlo error of `draws` draws:
    10,000 by default, and fewer where k is above 3,000.

    Examples
    --------
    >>> round(mass_outside_ball([5000, 5000], [0.5, 0.5], radius=3.84).estimate, 2)
    0.05
    """
    cells, level = as_cells(theta), check_level(level)
    seen, radius = as_counts(counts, cells), check_number(radius, "radius", above=0)
    squares = _over_draws(
        partial(squared_distance, centre=cells, theta=cells), seen + as_prior(prior), draws, rng
    )
    outside = int((seen.sum() * squares >= radius).sum())
    return Estimate.from_law(
        outside / len(squares),
        proportion_law(outside, len(squares)),
        level=level,
        quantity="Posterior mass outside the Fisher ball",
        method="Monte Carlo",
    )


def total_variation(
    counts: Any,
    theta: Any = None,
    *,
    prior: float = 1,
    draws: int | None = None,
    level: float = 0.95,
    rng: Seed = None,
) -> Estimate:
    """Theorem 3.7: sup |P(A) − Q(A)| between the Dirichlet posterior and its Gaussian limit.

    `counts` and `theta` are truncated alike. Without `theta`, the observed shares stand for it. The limits
    and `standard_error` show the Monte Carlo error of `draws` draws: 10,000 by default, and fewer where k
    is above 3,000.

    Examples
    --------
    >>> total_variation([2, 3, 1]).estimate > 0.15 > 0.02 > total_variation([2000, 3000, 1000]).estimate
    True
    """
    cells = None if theta is None else as_cells(theta)
    seen, level = as_counts(counts, cells), check_level(level)
    if len(seen) < 2:
        raise InputError("counts must have two cells or more.")
    n, shapes = seen.sum(), seen + as_prior(prior)
    shares = seen / n
    truth = shares if cells is None else cells
    if truth.min() == 0:  # the Gaussian lies flat on a face of the simplex, where the posterior has no mass
        distance, error = 1.0, 0.0
    else:
        constant = ((len(seen) - 1) * math.log(n / (2 * math.pi)) - np.log(truth).sum()) / 2

        def shortfall(points: Floats) -> Floats:
            log_gaussian = constant - n / 2 * squared_distance(points, shares, truth)
            return -np.expm1(np.minimum(log_gaussian - _log_dirichlet(shapes, points.clip(1e-300)), 0))

        gaps = _over_draws(shortfall, shapes, draws, rng)
        distance, error = gaps.mean(), gaps.std(ddof=1) / math.sqrt(len(gaps))
    return Estimate.from_law(
        distance,
        Mapped(Normal(distance, error), _within_unit),
        level=level,
        quantity="Total-variation distance to the Gaussian limit",
        method="Monte Carlo",
        details={"standard_error": error},
    )


def diagnose(
    counts: Any, *, truncation: int | None = None, prior: float = 1, level: float = 0.95, rng: Seed = None
) -> Diagnosis:
    """Are the theorem's conditions plausible for these counts, and how Gaussian is their posterior?

    Parameters
    ----------
    counts
        One sample's counts, in an order fixed before the data.
    truncation
        Keep this many symbols and lump the rest. By default every symbol keeps its own cell.
    prior, level, rng
        The Dirichlet parameter, the level of the distance's Monte Carlo limits, and the seed or generator.

    Examples
    --------
    >>> diagnose([5000, 3000, 2000]).plausible
    True
    >>> sparse = diagnose([500, 200, 90, 40, 9, 3, 1, 0, 1])
    >>> sparse.plausible, sparse.largest_truncation
    (False, 3)
    """
    seen = as_counts(counts)
    cells = seen if truncation is None else truncate(seen, truncation)
    n, k, least, largest = seen.sum(), len(cells) - 1, int(cells.min()), cube_rule(seen)
    distance = total_variation(cells, prior=prior, level=level, rng=rng)
    plausible = k**3 <= least
    sentence = (
        f"The theorem's conditions are {'' if plausible else 'not '}plausible: at k = {k:,} the smallest "
        f"cell should hold k³ = {k**3:,} observations or more, and it holds {least:,}. The posterior is "
        f"{'near' if distance.estimate <= NEAR_GAUSSIAN else 'far from'} Gaussian: the two differ by up to "
        f"{distance.estimate:.2g} in the probability of any event."
    )
    notes = ["Each ratio should be small. The observed shares stand for the true ones."]
    if not plausible:
        notes.append(
            f"The largest truncation that meets the k³ rule is {largest:,}."
            if largest
            else "No truncation meets the k³ rule."
        )
    if least:
        ratios = conditions(cells / n, n, prior=prior)
        notes.append(
            "3.2, 3.5 and 3.14 serve the proof, and stay above 1 long after the posterior is Gaussian."
        )
    else:
        ratios = dict.fromkeys(conditions([0.5, 0.5], 1), math.inf)
    return Diagnosis(
        plausible=plausible,
        sentence=sentence,
        distance=distance,
        ratios=ratios,
        details={"n": int(n), "k": k, "largest_truncation": largest},
        method="dirichlet",
        level=distance.level,
        notes=tuple(notes),
    )


def _over_draws(function: Callable[[Floats], Floats], shapes: Floats, draws: int | None, rng: Seed) -> Floats:
    if draws is None:
        draws = min(max(MOST_CELLS_DRAWN // len(shapes), 30), 10_000)
    blocks = dirichlet_blocks(shapes, check_whole(draws, "draws", at_least=2, at_most=10**8), check_rng(rng))
    return np.concatenate([function(block) for block in blocks])


def _log_dirichlet(shapes: Floats, points: Floats) -> Floats:
    """The Dirichlet log density, written about its mean so that counts of billions keep their digits."""
    total = shapes.sum()
    at_mean = (_stirling(total) - _stirling(shapes).sum()) - np.log(shapes / total).sum()
    ratios = points * (total / shapes)
    logs = np.log(ratios)
    return at_mean + (logs - (ratios - 1)) @ shapes - logs.sum(axis=-1)  # (ratios - 1) @ shapes is 0


def _stirling(a: Floats) -> Floats:
    """log Γ(a) − a log a + a."""
    series = (math.log(2 * math.pi) - np.log(a)) / 2 + 1 / (12 * a)
    return np.where(a > 1e3, series, special.gammaln(a) - a * np.log(a) + a)


def _within_unit(values: Floats) -> Floats:
    return values.clip(0, 1)
