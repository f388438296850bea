"""Does a family of distributions fit a column?"""

from __future__ import annotations

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from calibayes.api.measurements import sorted_measurements
from calibayes.checks import Floats, Seed, check_choice, check_level, check_rng
from calibayes.errors import ComputationError, InputError
from calibayes.numerics import fit, ties
from calibayes.numerics.families import FAMILIES, Family, fit_cells
from calibayes.results.fit import FitVerdict

FEWEST_POINTS, FEWEST_VALUES = 5, 3
OTHER_ROUNDING_MARGIN = 1.0  # in log likelihood: how far rounding down or up must beat the nearest step


def fit_test(x: Any, family: Any = "normal", *, level: float = 0.95, rng: Seed = None) -> FitVerdict:
    """Test whether a family of distributions fits a column, by a Bayes factor with a calibrated p-value.

    Parameters
    ----------
    x
        A column of numbers. Missing values are left out and counted, and rounding is allowed for.
    family
        "normal", "lognormal", "exponential", "gamma" or "weibull", whose parameters are fitted; or a scipy
        distribution with all its parameters set, such as `scipy.stats.uniform(0, 1)`.
    level
        The family is rejected when the p-value is below 1 - `level`.
    rng
        The seed or generator that places rounded values within their rounding.

    Returns
    -------
    FitVerdict
        Its `bayes_factor` is for a departure from the family: below 1, the data favour the family.

    Examples
    --------
    >>> import numpy as np, calibayes as cb
    >>> waits = np.random.default_rng(1).exponential(size=200)
    >>> cb.fit_test(waits, "normal").reject, cb.fit_test(waits, "exponential").reject
    (True, False)
    """
    level, generator = check_level(level), check_rng(rng)
    values, notes = sorted_measurements(x, FEWEST_POINTS)
    distinct, counts = ties.runs(values)
    null = _named(family, values) if isinstance(family, str) else _specified(family)
    on_edge = values[0] == null.lowest and null.key in ("lognormal", "gamma", "weibull")
    rounded = ties.is_rounded(counts) or (on_edge and len(distinct) < len(values))
    if values[0] < null.lowest or values[-1] > null.highest or (on_edge and not rounded):
        value = values[-1] if values[-1] > null.highest else values[0]
        raise InputError(
            f"x holds {value}, outside the support of {null.name}, which lies between {null.lowest:g} and "
            f"{null.highest:g}. Leave such values out, or test another family."
        )
    if len(distinct) < FEWEST_VALUES and null.key != "specified":
        raise InputError(
            f"x has {len(distinct)} distinct values, too few to test the shape of a distribution."
        )
    parameters: list[Floats] = []
    if null.discrete:
        if (fractions := distinct % 1).any():
            raise InputError(f"x holds {distinct[fractions.argmax()]}, outside the support of {null.name}.")
        u = _within(null.family.cdf(distinct + np.array([[-1], [0]])), counts, generator)
    elif rounded:
        parameters, ends, how = _fit_rounded(null, distinct, counts)
        u = _within(ends, counts, generator)
        notes += (f"The values are taken as rounded {how}, which does not count against the fit.",)
    else:
        parameters = null.family.fit(null.standard(values))
        u = null.family.cdf(null.standard(values), *parameters)
    if not np.isfinite(u).all():
        raise ComputationError(f"Fitting {null.name} gave values that are not finite.")
    # Only the gamma's scores depend on its parameters.
    sieve = fit.Sieve(null.family.scores(fit.SCORES, parameters)) if null.key == "gamma" else _sieve(null.key)
    log_factor = float(sieve.log_bayes_factor(fit.cell_counts(u[None]))[0])
    fitted = {
        name: value.item() for name, value in null.family.named(parameters, null.origin, null.unit).items()
    }
    pvalue = fit.pvalue(log_factor, null.key, len(values), fitted.get("shape", 1.0))
    stray = None
    if (open_ends := np.isinf([null.lowest, null.highest])).any():
        beyond = np.where(open_ends, [u[0], 1 - u[-1]], 1).clip(np.finfo(float).epsneg)
        log_factor, by_stray = fit.with_stray(log_factor, min(open_ends.sum() * len(u) * beyond.min(), 1))
        if by_stray < pvalue:
            pvalue, stray = by_stray, values[-beyond.argmin()]
    return FitVerdict.from_scores(
        values,
        u,
        log_factor=log_factor,
        pvalue=pvalue,
        stray=stray,
        family=null.name,
        parameters=fitted,
        level=level,
        notes=notes,
        x_name=str(getattr(x, "name", None) or "x"),
    )


@cache
def _sieve(key: str) -> fit.Sieve:
    return fit.Sieve(FAMILIES[key].scores(fit.SCORES, []) if key in FAMILIES else [])


class _Null(NamedTuple):
    key: str
    name: str
    family: Family
    lowest: float
    highest: float = math.inf
    origin: float = 0.0
    unit: float = 1.0
    discrete: bool = False

    def standard(self, x: Floats) -> Floats:
        return (x - self.origin) / self.unit


def _named(name: str, x: Floats) -> _Null:
    family = FAMILIES[check_choice(name.lower(), "family", FAMILIES)]
    origin, unit = (x[len(x) // 2], x[-1] - x[0]) if family.lowest < 0 else (0.0, abs(x.mean()))
    title = "Weibull" if name.lower() == "weibull" else name.lower()
    return _Null(name.lower(), f"the {title} family", family, family.lowest, origin=origin, unit=unit)


def _specified(law: Any) -> _Null:
    if (
        not (hasattr(law, "cdf") and hasattr(law, "support"))
        or hasattr(law, "freeze")
        or isinstance(law, type)
    ):
        raise InputError(
            f"family must be one of {', '.join(map(repr, FAMILIES))}, or a scipy distribution with its "
            f"parameters set, such as scipy.stats.uniform(0, 1); got {law!r:.60}."
        )
    support = np.array(law.support(), float)
    if support.shape != (2,) or np.isnan(support).any():
        raise InputError("family must be one distribution with valid parameters, such as a scale above 0.")
    name = str(law)
    if hasattr(law, "dist"):
        words = [
            *(f"{value:g}" for value in law.args),
            *(f"{key}={value:g}" for key, value in law.kwds.items()),
        ]
        name = f"{law.dist.name}({', '.join(words)})"
    discrete = hasattr(law, "pmf") and bool(law.pmf(np.floor(law.median())) > 0)
    family = Family(lambda _: [], law.cdf, lambda *_: [], lambda *_: {})
    return _Null("specified", name, family, support[0], support[1], discrete=discrete)


def _fit_rounded(null: _Null, distinct: Floats, counts: ties.Whole) -> tuple[list[Floats], Floats, str]:
    """The parameters, the distribution function at each cell's two ends, and how the values were rounded."""
    lows, highs = ties.rounding_cells(distinct, counts, -math.inf, math.inf)
    ways = {"to the nearest step": (lows, highs)}
    if null.key != "normal":  # for which a shift by half a step changes nothing
        ways |= {"down": (distinct, 2 * highs - distinct), "up": (2 * lows - distinct, distinct)}
    fits: list[tuple[float, list[Floats], Floats, str]] = []
    for how, ends in ways.items():
        cells = null.standard(np.clip(ends, null.lowest, null.highest))
        if fits and (cells[0] == cells[1]).any():
            continue
        start = null.family.fit(ties.spread(cells[0], cells[1], counts))
        parameters, likelihood = fit_cells(null.family, start, cells, counts.astype(float))
        fits.append((likelihood - OTHER_ROUNDING_MARGIN * bool(fits), parameters, cells, how))
    _, parameters, cells, how = max(fits, key=lambda each: each[0])
    return parameters, null.family.cdf(cells, *parameters), how


def _within(ends: Floats, counts: ties.Whole, rng: np.random.Generator) -> Floats:
    """A uniform draw between each point's two ends. Under the family it is uniform, like an exact one."""
    low, high = np.repeat(ends, counts, axis=1)
    return np.sort(low + (high - low) * rng.random(len(low)))
