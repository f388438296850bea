"""The density of a column of numbers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from calibayes.api.bounds import check_bounds
from calibayes.api.measurements import sorted_measurements
from calibayes.checks import (
    Floats,
    Seed,
    check_choice,
    check_level,
    check_number,
    check_rng,
    check_whole,
    plural,
)
from calibayes.errors import ComputationError, InputError
from calibayes.numerics import ties
from calibayes.numerics.density import Posterior, stack, widen
from calibayes.numerics.density_grid import Grid, build_grid
from calibayes.numerics.density_sieve import sieve_draws
from calibayes.numerics.means import proportion_law
from calibayes.numerics.mixture import mixture_rounds
from calibayes.results.density import Density, DensityModel
from calibayes.results.estimate import Estimate
from calibayes.threads import one_thread

METHODS = ("stack", "mixture", "sieve")
TERMS = ("geometric", "poisson", "fixed")
PRIOR_SCALES = ("average", "empirical")
FEWEST_POINTS, FEWEST_VALUES = 5, 3
MOST_TERMS = 192
ENOUGH_DRAWS = 80
ZERO_BOUND = (
    "Zero is taken as a lower bound: no value is negative, and the least is at most a third of the median."
)
MOST_RUG = 500
MOST_MASSES_NAMED = 8


@one_thread()
def density(
    x: Any,
    bounds: tuple[float | None, float | None] | None = None,
    method: str = "stack",
    *,
    shared_scale: bool = False,
    terms: str | int = "geometric",
    smoothness: float | None = None,
    prior_scale: str = "average",
    level: float = 0.95,
    rng: Seed = None,
) -> Density:
    """The density of a column, with a band, and no bandwidth to choose.

    Parameters
    ----------
    x
        A column of numbers. Missing values are left out and counted. Rounded values are taken as known only
        to within their rounding, and a value that repeats far more than its neighbours as a point mass.
    bounds
        The least and greatest values possible, with None for an open end. By default 0 is the lower bound
        when no value is negative and the smallest is at most a third of the median; `(None, None)` sets none.
    method
        "mixture" is a Dirichlet-process mixture of Gaussians, "sieve" is a log-linear sieve, and "stack"
        pools the two by how well each predicts left-out points.
    shared_scale
        Give all the mixture's components one standard deviation.
    terms
        The prior on the sieve's number of terms, "geometric" or "poisson"; or that number; or "fixed" for
        n^(1/(2β + 1)).
    smoothness
        That β, for `terms="fixed"`. It is 1 by default.
    prior_scale
        Whether the scale of the sieve's prior is averaged over ("average"), or chosen by maximum marginal
        likelihood ("empirical").
    level
        The level of the band.
    rng
        The seed or generator of the samplers.

    Returns
    -------
    Density
        A `Curve` that also has `cdf`, `quantile`, `probability`, `expectation` and `simulate`.

    Examples
    --------
    >>> import numpy as np, calibayes as cb
    >>> waits = cb.density(np.random.default_rng(1).exponential(size=500))
    >>> waits.bounds
    (0.0, inf)
    >>> over_two = waits.probability(low=2)
    >>> over_two.low < 0.1353 < over_two.high
    True
    """
    level, generator = check_level(level), check_rng(rng)
    check_choice(method, "method", METHODS)
    values, notes = sorted_measurements(x, FEWEST_POINTS)
    if shared_scale and method == "sieve":
        raise InputError("shared_scale is an option of the mixture; method='sieve' does not use it.")
    if method == "mixture" and (terms, smoothness, prior_scale) != ("geometric", None, "average"):
        raise InputError(
            "terms, smoothness and prior_scale are options of the sieve; method='mixture' has none."
        )
    sieve = {
        "terms": _check_terms(terms, smoothness, len(values)),
        "best_scale": check_choice(prior_scale, "prior_scale", PRIOR_SCALES) == "empirical",
    }
    limits = check_bounds(bounds, values)
    distinct, counts = ties.runs(values)
    repeats = ties.point_masses(counts)
    atoms, atom_counts = distinct[repeats > 0], repeats[repeats > 0]
    distinct, counts = distinct[counts > repeats], (counts - repeats)[counts > repeats]
    if len(distinct) < FEWEST_VALUES or counts.sum() < FEWEST_POINTS:
        besides = f", besides {plural(len(atoms), 'point mass value')}" if len(atoms) else ""
        raise InputError(
            f"x has too few distinct values for a density: {len(distinct)}{besides}. "
            "For the share of a value, use mean(x == value)."
        )
    rest = np.repeat(distinct, counts) if len(atoms) else values
    if bounds is None and values[0] >= 0 and values[0] <= (1 + 1e-9) * rest[len(rest) // 2] / 3:
        limits = (0.0, math.inf)
        notes += (ZERO_BOUND,)
    if ties.is_rounded(counts):
        if step := ties.step_down(distinct, counts, *limits):
            distinct, rest = distinct + step / 2, rest + step / 2
        how = "rounded down" if step else "rounded"
        notes += (f"The values are taken as {how}, in steps of about {np.median(np.diff(distinct)):.3g}.",)
    grid = build_grid(distinct, counts, *limits)
    masses, effective, about = _sample(grid, method, bool(shared_scale), sieve, generator)
    posterior = Posterior.with_atoms(grid, limits, widen(masses), atoms, atom_counts, generator)
    point_masses = _point_masses(atoms, atom_counts, len(values), level)
    points = _points(posterior, rest)
    seen = rest[np.searchsorted(rest, points[0]) : np.searchsorted(rest, points[-1], "right")]
    if len(seen) < len(rest):
        far = plural(len(rest) - len(seen), "far value")
        notes += (
            f"The curve is shown from {points[0]:.4g} to {points[-1]:.4g}. The fit includes {far} outside.",
        )
    return Density.from_model(
        DensityModel(posterior),
        points,
        level=level,
        quantity="Density",
        method=method,
        x_name=str(getattr(x, "name", None) or "x"),
        notes=(*notes, *_mass_notes(point_masses), about),
        details={"n": len(values), "effective_draws": round(effective)},
        point_masses=point_masses,
        histogram=_histogram(seen, len(values), limits),
        rug=seen.copy() if len(seen) <= MOST_RUG else np.empty(0),
    )


def _check_terms(terms: Any, smoothness: Any, n: int) -> str | int:
    if smoothness is not None and terms != "fixed":
        raise InputError("smoothness sets the number of terms only with terms='fixed'.")
    if not isinstance(terms, str):
        return check_whole(terms, "terms", at_most=MOST_TERMS)
    if check_choice(terms, "terms", TERMS) != "fixed":
        return terms
    beta = check_number(1 if smoothness is None else smoothness, "smoothness", above=0.5)
    return min(int(n ** (1 / (2 * beta + 1)) + 1e-9), MOST_TERMS)


def _sample(
    grid: Grid, method: str, shared_scale: bool, sieve: dict[str, Any], rng: np.random.Generator
) -> tuple[Floats, float, str]:
    """The draws, their effective number, and a note on them."""
    pooled = ""
    if method != "mixture":
        masses, effective = tilted, tilted_effective = sieve_draws(grid, rng, **sieve)
    if method != "sieve":
        for masses, effective in mixture_rounds(grid, rng, shared_scale=shared_scale):
            if method == "stack":
                masses, share = stack(grid, masses, tilted)
                effective = 1 / (share**2 / effective + (1 - share) ** 2 / tilted_effective)
                pooled = f", {share:.0%} from the mixture and {1 - share:.0%} from the sieve"
            if effective >= ENOUGH_DRAWS:
                break
    if not np.isfinite(masses).all():
        raise ComputationError("The sampler gave values that are not finite.")
    effective = min(effective, len(masses))
    short = (
        " The sampler stopped at its cap, so the band's edges are rough." if effective < ENOUGH_DRAWS else ""
    )
    return masses, effective, f"The posterior rests on {effective:,.0f} effective draws{pooled}.{short}"


def _point_masses(atoms: Floats, counts: ties.Whole, n: int, level: float) -> dict[float, Estimate]:
    return {
        x: Estimate.from_law(
            count / n, proportion_law(count, n), level=level, quantity=f"Probability of {x:g}", method="beta"
        )
        for x, count in zip(atoms.tolist(), counts.tolist(), strict=True)
    }


def _mass_notes(masses: dict[float, Estimate]) -> list[str]:
    largest = sorted(masses, key=lambda x: -masses[x].estimate)[:MOST_MASSES_NAMED]
    notes = [
        f"A point mass at {x:.10g} has probability {mass.estimate:.3g} ({mass.low:.3g} to {mass.high:.3g})."
        for x, mass in masses.items()
        if x in largest
    ]
    if masses:
        more = f"There are {len(masses) - len(largest):,} smaller point masses. " * (
            len(masses) > len(largest)
        )
        notes.append(
            f"{more}The curve's area is the other {1 - sum(mass.estimate for mass in masses.values()):.3g}."
        )
    return notes


def _points(posterior: Posterior, x: Floats) -> Floats:
    """The grid's nodes, from a little below the data to a little above them, leaving out far outliers."""
    outer = max(len(x) // 20, 1)
    low, high = x[outer], x[-1 - outer]
    span = high - low or x[-1] - x[0]
    fence = span * (1.51 + np.log10(len(x)) / 2)
    first, last = x[np.searchsorted(x, low - fence)], x[np.searchsorted(x, high + fence, "right") - 1]
    margin = span * (0.1 + 1.5 / np.sqrt(len(x)))
    start, end = max(first - margin, posterior.bounds[0]), min(last + margin, posterior.bounds[1])
    nodes = posterior.grid.axis.original(posterior.grid.axis.inverse(posterior.grid.nodes))
    return np.unique(np.r_[start, nodes[(nodes > start) & (nodes < end)], end])


def _histogram(x: Floats, n: int, bounds: tuple[float, float]) -> tuple[Floats, Floats]:
    """Heights and edges for sorted `x`. Bars of rounded data span whole steps, or they would form a comb."""
    bars = int(np.clip(4 * len(x) ** (1 / 3), 8, 120))
    distinct, counts = ties.runs(x[:: len(x) // 10_000 + 1])
    step = np.median(np.diff(distinct)) if len(distinct) > 1 and ties.is_rounded(counts) else 0.0
    span = x[-1] - x[0] or abs(x[0]) or 1.0
    width = max(round(span / bars / step), 1) * step if step else span / bars
    edges = (x[0] - step / 2 + width * np.arange(np.floor((span + step / 2) / width * (1 - 1e-9)) + 2)).clip(
        *bounds
    )
    edges = np.unique(edges)
    return np.diff(np.searchsorted(x, edges[:-1]), append=len(x)) / n / np.diff(edges), edges
