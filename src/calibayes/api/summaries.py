"""Means, quantiles and other summaries of a population."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from calibayes.api import sources
from calibayes.api.bounds import check_bounds
from calibayes.checks import (
    Floats,
    Seed,
    as_numbers,
    as_points,
    check_level,
    check_rng,
    check_whole,
    complete_rows,
)
from calibayes.errors import InputError
from calibayes.numerics.bootstrap import bootstrap_law
from calibayes.numerics.laws import Points
from calibayes.numerics.means import OrderStatistics, mean_law, sample_quantiles
from calibayes.results.estimate import Estimate

FEWEST_POINTS = 2
METHOD = "Bayesian bootstrap with an unseen point"


def mean(x: Any, *, bounds: tuple[float | None, float | None] | None = None, level: float = 0.95) -> Estimate:
    """The mean of a population, with an interval that holds up on small and skewed samples.

    Parameters
    ----------
    x
        A column of numbers. Missing values are left out and counted.
    bounds
        The least and greatest values possible, with None for an open end. A limit then allows for a
        value at its bound. Data that hold only 0 and 1 get (0, 1), which is Clopper and Pearson's interval.
    level
        The level of the interval.

    Examples
    --------
    >>> import calibayes as cb
    >>> share = cb.mean([0] * 20)
    >>> share.low, round(share.high, 4)
    (0.0, 0.1684)
    """
    level = check_level(level)
    (values,), notes = complete_rows({"x": as_numbers(x, "x")}, at_least=FEWEST_POINTS)
    source = sources.of_numbers(values)
    values = np.sort(values)
    if bounds is None and _only_zeros_and_ones(values):
        bounds = (0, 1)
        notes += (
            "The data hold only 0 and 1, so no other value is taken as possible; set bounds if one is.",
        )
    estimate, law = mean_law(values, *check_bounds(bounds, values))
    result = Estimate.from_law(
        estimate,
        law,
        level=level,
        quantity="Mean",
        method=METHOD,
        notes=notes,
        details={"n": len(values)},
        source=source,
    )
    if values[0] == values[-1] and math.isinf(result.high - result.low):
        why = "All values are equal, so nothing shows how far off another could be. Set bounds."
        return replace(result, notes=(*notes, why))
    return result


def _only_zeros_and_ones(ordered: Floats) -> bool:
    zeros, below_one = np.searchsorted(ordered, 0, "right"), np.searchsorted(ordered, 1)
    return bool(ordered[0] >= 0 and ordered[-1] <= 1 and zeros == below_one)


def quantile(
    x: Any, q: Any = 0.5, *, bounds: tuple[float | None, float | None] | None = None, level: float = 0.95
) -> Estimate:
    """A quantile of a population, with an exact interval: it covers for every law and n, ties included.

    Parameters
    ----------
    x
        A column of numbers. Missing values are left out and counted.
    q
        A probability between 0 and 1, or several. Pick one from the result with `.sel(order=q)`.
    bounds
        The least and greatest values possible. A limit that the sample is too small to set is the bound,
        and infinite without one.
    level
        The level of the interval.

    Examples
    --------
    >>> import calibayes as cb
    >>> median = cb.quantile(range(1, 21), 0.5)
    >>> median.estimate, median.low, median.high
    (10.5, 6.0, 15.0)
    """
    level = check_level(level)
    probabilities = as_points(q, "q").copy()
    labels = tuple(check_level(each, "q") for each in probabilities.ravel().tolist())
    (values,), notes = complete_rows({"x": as_numbers(x, "x")}, at_least=FEWEST_POINTS)
    padded = np.empty(len(values) + 2)
    ordered = padded[1:-1]
    ordered[:] = values
    ordered.sort()
    padded[[0, -1]] = check_bounds(bounds, ordered)
    result = Estimate.from_law(
        sample_quantiles(ordered, probabilities),
        OrderStatistics(padded, probabilities),
        level=level,
        quantity="Quantile",
        method="order statistics",
        order_name="q",
        details={"n": len(values)},
        source=sources.of_numbers(values),
        **({"orders": labels} if probabilities.ndim else {"order": labels[0]}),  # type: ignore[arg-type]
    )
    for each, low, high in zip(labels, np.ravel(result.low), np.ravel(result.high), strict=True):
        for side, limit, log_miss in (("lower", low, math.log1p(-each)), ("upper", high, math.log(each))):
            if math.isinf(limit):
                needed = math.ceil(min(math.log((1 - level) / 2) / log_miss, 1e18))
                notes += (
                    f"The {side} limit for q = {each:g} is infinite: it takes {needed:,} points to set.",
                )
        if low == high:
            notes += (f"For q = {each:g} the limits meet: so many values tie at {low:g} that no other fits.",)
    return replace(result, notes=notes)


def functional(
    x: Any,
    statistic: Callable[[Floats, Floats], Any],
    *,
    draws: int = 2000,
    vectorized: bool = False,
    level: float = 0.95,
    rng: Seed = None,
) -> Estimate:
    """Any summary of a population that can be computed from weighted data.

    Parameters
    ----------
    x
        A column of numbers, or rows of several columns, such as a data frame. Rows with a missing value
        are left out and counted.
    statistic
        `statistic(x, weights)` returns one number. It gets `x` as a numpy array, and one weight for each
        row; the weights sum to 1.
    draws
        The number of weightings for each limit.
    vectorized
        Whether `statistic` takes a matrix of weights, one weighting a row, and returns a value for each.
    level
        The level of the interval.
    rng
        The seed or generator of the weights.

    Examples
    --------
    >>> import calibayes as cb
    >>> sales = [[12, 3], [30, 8], [7, 2], [22, 5], [15, 4], [41, 9], [9, 3], [18, 4]]
    >>> price = cb.functional(sales, lambda x, w: (w @ x[:, 0]) / (w @ x[:, 1]))
    >>> round(price.estimate, 2), price.low < 4 < price.high
    (4.05, True)
    """
    level, generator = check_level(level), check_rng(rng)
    draws = check_whole(draws, "draws", at_least=math.ceil(min(2 / (1 - level), 1e7)), at_most=10**7)
    if not callable(statistic):
        raise InputError(f"statistic must be a function of (x, weights); got {statistic!r}.")
    (rows,), notes = complete_rows({"x": as_numbers(x, "x", ndim=(1, 2))}, at_least=FEWEST_POINTS)
    if rows.size == 0:
        raise InputError("x has no columns.")
    rows, n = rows.view(), len(rows)
    rows.flags.writeable = False  # a statistic that sorts in place must not reach the caller's array
    evaluate = partial(_evaluate, statistic, rows, vectorized)
    try:
        estimate = float(evaluate(np.full((1, n), 1 / n))[0])
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"statistic(x, weights) raised {type(error).__name__}: {error}") from error
    if (rows == rows[0]).all():
        law = Points(np.array([-np.inf]), np.array([np.inf]))
        notes += ("All rows are equal, so nothing shows how far off another could be.",)
    else:
        law = bootstrap_law(evaluate, n, estimate, draws, generator)
        if np.ptp(law.lower_points) == 0 and _ignores_weights(evaluate, rows, estimate):
            raise InputError(
                "statistic(x, weights) gives the same value whatever the weights; it must use them."
            )
    name = getattr(statistic, "__name__", "<lambda>")
    quantity = "Statistic" if name == "<lambda>" else name
    return Estimate.from_law(
        estimate,
        law,
        level=level,
        quantity=quantity,
        method=METHOD,
        notes=notes,
        details={"n": n},
        source=sources.of_numbers(rows),
    )


def _evaluate(
    statistic: Callable[[Floats, Floats], Any], rows: Floats, vectorized: bool, weights: Floats
) -> Floats:
    answers = statistic(rows, weights) if vectorized else [statistic(rows, each) for each in weights]
    try:
        values = np.asarray(answers, float).reshape(len(weights))
    except (TypeError, ValueError):
        got = answers if vectorized else answers[0]
        raise InputError(f"statistic must return one number for each weighting; got {got!r:.80}.") from None
    if not np.isfinite(values).all():
        raise InputError(
            f"statistic returned {values[~np.isfinite(values)][0]}; it must be finite for any weights."
        )
    return values


def _ignores_weights(evaluate: Callable[[Floats], Floats], rows: Floats, estimate: float) -> bool:
    """Ties can hold a median still under the usual weights, but not with most of the weight on an extreme."""
    extremes = np.unique([rows.argmin(axis=0), rows.argmax(axis=0)])
    weights = np.full((len(extremes), len(rows)), 1e-6 / len(rows))
    weights[np.arange(len(extremes)), extremes] += 1 - 1e-6
    return bool((evaluate(weights) == estimate).all())
