"""The white-noise model X_i = θ_i + ε_i / √n under the sieve prior.

Sections 1.1 and 2.1 of Rousseau, Salomond and Scricciolo.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import gammaln

from calibayes.checks import (
    Floats,
    Seed,
    as_numbers,
    as_points,
    check_choice,
    check_number,
    check_rng,
    check_whole,
)
from calibayes.errors import InputError
from calibayes.numerics.sequence import Sequence
from calibayes.numerics.sieve import log_sum


@dataclass(frozen=True, eq=False)
class SequencePosterior:
    """The posterior of θ under the sieve prior.

    Attributes
    ----------
    mean, variance
        Of each θ_i.
    terms
        The probability that K is 1, 2, and so on.
    smoothness, scale
        The pair of hyperparameters with the largest marginal likelihood.
    log_evidence
        The log of the marginal density of X.
    """

    mean: Floats
    variance: Floats
    terms: Floats
    smoothness: float
    scale: float
    log_evidence: float
    n: float
    _standardised: Sequence = field(repr=False)

    def draws(self, size: int = 1000, rng: Seed = None) -> Floats:
        """Draws of θ, one in each row."""
        size = check_whole(size, "size", at_most=10**8 // len(self.mean))
        return self._standardised.draw(size, check_rng(rng)) / math.sqrt(self.n)


def sequence_posterior(
    x: Any,
    n: float,
    *,
    prior: str = "geometric",
    mean_terms: float = 10.0,
    smoothness: Any = 0.5,
    scale: Any = 1.0,
    method: str = "bayes",
) -> SequencePosterior:
    """The exact posterior of θ, where θ_i ~ N(0, τ_i²) up to K and θ_i = 0 after.

    Parameters
    ----------
    x, n
        The observed coefficients, and the sample size that sets their variance 1 / n.
    prior, mean_terms
        K - 1 is "geometric" or "poisson", with K of this mean, and cut off at the length of `x`.
    smoothness, scale
        τ_i = scale · i^-(smoothness + 1/2). Give several of either for a uniform prior on their pairs.
    method
        "bayes" averages over those pairs; "empirical" takes the one of largest marginal likelihood.

    Examples
    --------
    >>> from calibayes import theory
    >>> posterior = theory.sequence_posterior([1.0, -0.5, 0.3, 0.0, 0.01, 0.0], n=10_000)
    >>> int(posterior.terms.argmax()) + 1
    3
    """
    check_choice(prior, "prior", ("geometric", "poisson"))
    check_choice(method, "method", ("bayes", "empirical"))
    n, extra = (
        check_number(n, "n", above=0, at_most=1e30),
        check_number(mean_terms, "mean_terms", above=1) - 1,
    )
    x = as_numbers(x, "x")
    if not len(x) or not (np.abs(x) < 1e50).all():
        raise InputError("x must hold at least one coefficient, with none missing and none above 1e50.")
    grids = (
        as_points(smoothness, "smoothness", at_least=-0.5, at_most=20),
        as_points(scale, "scale", at_least=0, at_most=1e50),
    )
    alphas, scales = (grid.reshape(-1, 1) for grid in np.meshgrid(*grids))
    k = np.arange(len(x))
    log_prior = k * math.log(extra) - (gammaln(k + 1) if prior == "poisson" else k * math.log1p(extra))
    posterior = Sequence.fit(
        x * math.sqrt(n),
        np.arange(len(x) + 1),
        math.sqrt(n) * scales * (k + 1.0) ** -(alphas + 0.5),
        log_prior - log_sum(log_prior),
        empirical=method == "empirical",
    )
    best = int(np.argmax(posterior.weight))
    return SequencePosterior(
        mean=posterior.mean() / math.sqrt(n),
        variance=posterior.variance() / n,
        terms=posterior.weight @ posterior.sieve.term_weights,
        smoothness=float(alphas[best, 0]),
        scale=float(scales[best, 0]),
        log_evidence=posterior.log_evidence + len(x) * math.log(n) / 2,
        n=n,
        _standardised=posterior,
    )


def contraction_rate(n: float, smoothness: float, *, pointwise: bool = False) -> float:
    """The sieve posterior's rate on a Sobolev ball: (n / log n)^(-α / (2α + 1)) in ℓ2.

    At a point it is (n / log n)^(-(α - 1/2) / (2α + 1)), which is slower than the minimax rate.

    Examples
    --------
    >>> from calibayes import theory
    >>> round(theory.contraction_rate(1e6, 1), 3)
    0.024
    """
    n, alpha = check_number(n, "n", above=1), check_number(smoothness, "smoothness", above=0.5 * pointwise)
    return float((n / math.log(n)) ** (-(alpha - 0.5 * pointwise) / (2 * alpha + 1)))
