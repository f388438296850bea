"""The curve under noisy points."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from calibayes.checks import check_choice, check_level, plural
from calibayes.data.pairs import as_pairs, finite_range
from calibayes.errors import ComputationError, InputError
from calibayes.numerics.curve_posterior import MOST_TERMS
from calibayes.numerics.features import KIND, NAMES
from calibayes.numerics.laws import sorted_quantiles
from calibayes.numerics.pooling import pool
from calibayes.numerics.smoothing import MOST_GROUPS, Smoothed, smooth_binary, smooth_measured
from calibayes.results.scatter import Scatter, serial_notes
from calibayes.results.smooth import ConstantModel, SieveModel, SmoothCurve
from calibayes.results.text import number
from calibayes.threads import one_thread

METHODS = ("bayes", "empirical")
POINTS = 201


@one_thread()
def smooth(
    x: Any,
    y: Any,
    *,
    trials: Any = None,
    standard_errors: Any = None,
    x_order: Any = None,
    method: str = "bayes",
    level: float = 0.95,
) -> SmoothCurve:
    """Estimate the mean of y as a curve in x, with a band, and with nothing to tune.

    The posterior of the sieve prior is averaged over the number of terms, the smoothness, the scale, a warp
    of x, and any jumps, corners, peaks and cycles. Changing noise, a few gross outliers and serial
    correlation are allowed for where the data show them. The curve of a 0/1 outcome stays within [0, 1].

    Parameters
    ----------
    x
        Numbers, dates or ordered labels; they may be uneven or tied.
    y
        Numbers. Rows with a missing value are left out and counted.
    trials
        The number of trials in each row. y is then the number of events, and the curve is their rate.
    standard_errors
        The known standard error of each y, or one for all.
    x_order
        The labels of x from first to last. An ordered categorical and credit grades need none.
    method
        "bayes" averages over the smoothness, the scale, the warp and the features. "empirical" takes those
        of largest marginal likelihood, and reports them as `smoothness`, `scale`, `warp_centre`, `warp_width`
        and `features`. The warp's are shares of the range of x, or None where there is no warp.
    level
        The level of the band.

    Returns
    -------
    SmoothCurve
        On an even grid over the range of x. It has `at`, `band`, `draws`, `prediction_band` and `slope`.

    Examples
    --------
    >>> import numpy as np, calibayes as cb
    >>> x = np.linspace(0, 6, 300)
    >>> curve = cb.smooth(x, np.sin(x) + np.random.default_rng(1).normal(0, 0.1, 300))
    >>> curve.at([1.57, 4.71]).estimate.round(1)
    array([ 1., -1.])
    >>> bool(curve.slope().at(3.14).high[0] < 0)
    True
    """
    check_choice(method, "method", METHODS)
    level = check_level(level)
    pairs = as_pairs(x, y, trials=trials, errors=standard_errors, x_order=x_order)
    (start, end), (low, high) = finite_range(pairs.x, "x"), finite_range(pairs.y, "y")
    place = pairs.axis, start, end - start
    binary = pairs.errors is None and pairs.takes_only(0, 1)
    is_constant = low == high and pairs.errors is None and (not binary or low in (0, 1))

    model: SieveModel | ConstantModel
    details: dict[str, Any]
    notes: tuple[str, ...]
    if is_constant:
        model = ConstantModel(*place, low, None if pairs.trials is None else pairs.n)
        groups, size = pool(pairs.x, pairs.y, pairs.trials, MOST_GROUPS), POINTS
        details, notes = {"terms": 1, "correlation": 0.0}, ()
    else:
        origin, unit = (0.0, 1.0) if binary else _bulk(pairs.y, high - low)
        scaled = (pairs.x - start) / (end - start)
        try:
            if binary:
                fit = smooth_binary(scaled, pairs.y, pairs.trials, method == "empirical")
            else:
                errors = None if pairs.errors is None else _scaled_errors(pairs.errors, unit)
                fit = smooth_measured(scaled, (pairs.y - origin) / unit, errors, method == "empirical")
        except np.linalg.LinAlgError as error:
            raise ComputationError(f"The posterior could not be computed: {error}.") from error
        model = SieveModel(*place, fit, origin, unit, binary)
        groups = replace(
            fit.groups, middle=start + (end - start) * fit.groups.middle, mean=origin + unit * fit.groups.mean
        )
        size = POINTS if fit.posterior.terms <= 50 else 5 * POINTS - 4
        details, notes = _details(fit, unit), _notes(fit)
        if method == "empirical":
            details |= (chosen := _hyperparameters(fit, unit))
            listing = ", ".join(
                f"{name.replace('_', ' ')} {value if isinstance(value, str) else number(value, 3)}"
                for name, value in chosen.items()
                if value is not None
            )
            notes += (f"The hyperparameters of largest marginal likelihood: {listing}.",)

    grid = np.linspace(start, end, size) if pairs.axis.labels is None else np.arange(start, end + 1)
    points = pairs.axis.decode(grid)
    return SmoothCurve.from_model(
        model,
        points if pairs.axis.origin is None else np.unique(points),
        level=level,
        method=method,
        quantity=pairs.y_name,
        x_name=pairs.x_name,
        scatter=Scatter.of(pairs, groups, binary and not is_constant),
        details={"n": pairs.n, **details},
        notes=pairs.notes + notes,
    )


def _bulk(y: np.ndarray, span: float) -> tuple[float, float]:
    """A centre and a unit for y. They ignore stray values, beside which the rest could round away."""
    ranked = np.sort(y[:: 1 + len(y) // 2000])
    lower, centre, upper = sorted_quantiles(ranked, np.array([0.1, 0.5, 0.9])).tolist()
    if span / 1e80 > upper - lower > 0:
        raise InputError(
            f"y spans {span:g}, out of all scale with most of its values. Remove the stray ones."
        )
    return centre, upper - lower or span or abs(centre) or 1.0


def _scaled_errors(errors: np.ndarray, unit: float) -> np.ndarray:
    if errors.max() / 1e50 > unit:
        raise InputError(
            f"standard_errors reach {errors.max():g}, out of all scale with y. Use the units of y."
        )
    return np.maximum(errors, 1e-7 * unit) / unit


def _details(fit: Smoothed, unit: float) -> dict[str, Any]:
    details = {"terms": fit.posterior.median_terms, "correlation": fit.correlation}
    if fit.noise_variance is not None:
        variance = np.average(fit.noise_variance, weights=fit.groups.count)
        details["noise"] = float(np.sqrt(variance) * fit.unit * unit)
    return details


def _hyperparameters(fit: Smoothed, unit: float) -> dict[str, Any]:
    posterior = fit.posterior
    (smoothness, scale), basis = posterior.settings[0], posterior.owner[0]
    centre, width, share, _ = posterior.bases.warps[basis]
    features = [NAMES[kind] for kind in posterior.bases.features[basis, :, KIND] if kind in NAMES]
    return {
        "smoothness": float(smoothness),
        "scale": float(scale * np.sqrt(posterior.noise_variance) * fit.unit * unit),
        "warp_centre": float(centre) if share else None,
        "warp_width": float(width) if share else None,
        "features": " + ".join(sorted(features)) or None,
    }


def _notes(fit: Smoothed) -> tuple[str, ...]:
    notes = []
    if fit.outliers:
        notes.append(f"Left out {plural(fit.outliers, 'gross outlier')}.")
    if fit.changing_noise:
        notes.append("The noise changes along x, and the points are weighted for it.")
    notes += serial_notes(fit.correlation, fit.groups.merged)
    if fit.posterior.terms == MOST_TERMS:
        notes.append(f"The curve uses all {MOST_TERMS} terms; finer detail than that counts as noise.")
    return tuple(notes)
