"""Functions of the probabilities under the Dirichlet posterior."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from calibayes.checks import Floats, Seed, check_level, check_number, check_rng, check_whole, plural
from calibayes.errors import InputError
from calibayes.numerics import dirichlet
from calibayes.numerics.laws import Normal, Points
from calibayes.results.estimate import Estimate
from calibayes.theory.cells import MOST_CELLS, as_counts, as_prior, as_shares, truncate


def power_sum(probabilities: Any, order: float = 1) -> float:
    """The functional G: Σ θ^order, or Σ θ log θ at order 1. For the truncated one, leave out cell 0.

    Examples
    --------
    >>> power_sum([0.75, 0.25], order=2)
    0.625
    """
    theta = as_shares(probabilities, "probabilities")
    return float(dirichlet.power_terms(theta, check_number(order, "order", above=0)).sum())


def gamma_squared(probabilities: Any, order: float = 1) -> float:
    """γ², the limiting variance of √n times the error in G. For the truncated one, leave out cell 0.

    Examples
    --------
    >>> gamma_squared([0.75, 0.25], order=2)
    0.1875
    """
    theta = as_shares(probabilities, "probabilities")
    return dirichlet.gamma_squared(theta, 1.0, check_number(order, "order", above=0))


def gaussian_interval(
    counts: Any, order: float = 1, *, truncation: int | None = None, level: float = 0.95
) -> Estimate:
    """The theorem's interval for G: the plug-in value ± uγ/√n, with γ at the observed shares.

    Examples
    --------
    >>> simpson = gaussian_interval([300, 100], order=2)
    >>> simpson.estimate, round(simpson.high, 4)
    (0.625, 0.6674)
    """
    seen = as_counts(counts)
    shares = (seen if truncation is None else truncate(seen, truncation)[1:]) / seen.sum()
    order = check_number(order, "order", above=0)
    estimate = float(dirichlet.power_terms(shares, order).sum())
    law = Normal(estimate, (dirichlet.gamma_squared(shares, 1.0, order) / seen.sum()) ** 0.5)
    return Estimate.from_law(
        estimate,
        law,
        level=check_level(level),
        quantity="G" if truncation is None else f"G truncated at {truncation}",
        order=order,
        method="gaussian",
        details={"n": int(seen.sum())},
    )


def dirichlet_posterior(
    counts: Any,
    function: Callable[[Floats], Any],
    *,
    prior: float = 1,
    alphabet_size: int | None = None,
    truncation: int | None = None,
    draws: int = 4000,
    level: float = 0.95,
    rng: Seed = None,
) -> Estimate:
    """The posterior of any function of the probabilities, under a Dirichlet prior.

    Parameters
    ----------
    counts
        One sample's counts, as a vector with its zeros.
    function
        Takes a vector of probabilities, in the order of `counts`, and returns a number.
    prior
        The Dirichlet parameter β of every symbol; 0 is the Bayesian bootstrap.
    alphabet_size
        The number of symbols, where there are more than `counts` lists. The others come last.
    truncation
        Keep this many symbols and lump the rest. `function` gets the kept ones, which add up to less than 1.
    draws, level, rng
        The number of posterior draws, the level of the interval, and the seed or generator.

    Returns
    -------
    Estimate
        The posterior mean, with its credible interval.

    Examples
    --------
    >>> gini = dirichlet_posterior([300, 100, 100], lambda p: 1 - p @ p)
    >>> gini.low < 0.56 < gini.high
    True
    """
    level, generator = check_level(level), check_rng(rng)
    draws = check_whole(draws, "draws", at_least=100, at_most=10**7)
    if not callable(function):
        raise InputError(f"function must be a function of the probabilities; got {function!r}.")
    shapes, first = _posterior(counts, prior, alphabet_size, truncation)
    answers = [
        function(row[first:])
        for block in dirichlet.dirichlet_blocks(shapes, draws, generator)
        for row in block
    ]
    if any(np.ndim(answer) or np.asarray(answer).dtype.kind not in "biuf" for answer in answers[:1]):
        raise InputError(f"function must return one number; got {answers[0]!r:.80}.")
    values = np.sort(np.array(answers, float))
    if not np.isfinite(values).all():
        raise InputError(f"function returned {values[~np.isfinite(values)][0]}; it must be finite.")
    name = getattr(function, "__name__", "<lambda>").replace("<lambda>", "Function of the probabilities")
    return Estimate.from_law(
        values.mean(),
        Points(values),
        level=level,
        quantity=f"{name}, truncated at {truncation}" if first else name,
        method="dirichlet" if prior else "bootstrap",
        notes=(f"The prior is Dirichlet({prior:g}) on {plural(len(shapes), 'cell')}.",) if prior else (),
    )


def entropy_moments(
    counts: Any, *, prior: float = 1, alphabet_size: int | None = None, truncation: int | None = None
) -> tuple[float, float]:
    """The exact mean and variance of Shannon's entropy, in nats, under `dirichlet_posterior`'s posterior.

    Examples
    --------
    >>> [round(moment, 4) for moment in entropy_moments([3, 1])]
    [0.5611, 0.0191]
    """
    shapes, first = _posterior(counts, prior, alphabet_size, truncation)
    return dirichlet.shannon_moments(shapes[first:], np.ones(len(shapes) - first), shapes[:first].sum())


def _posterior(counts: Any, prior: Any, alphabet_size: Any, truncation: Any) -> tuple[Floats, int]:
    """The posterior's parameters, and the place of the first symbol among them."""
    seen, beta = as_counts(counts), as_prior(prior, positive=False)
    if alphabet_size is None:
        return (seen + beta, 0) if truncation is None else (truncate(seen, truncation) + beta, 1)
    if truncation is not None:
        raise InputError("Give alphabet_size or truncation, not both.")
    size = check_whole(alphabet_size, "alphabet_size", at_least=len(seen), at_most=MOST_CELLS)
    return np.pad(seen, (0, size - len(seen))) + beta, 0
