"""From rows of x and y to the posterior of their curve: the choice of noise model around the sieve."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit, logit

from calibayes.numerics.pooling import Groups, pool
from calibayes.numerics.regression import Posterior, Sample, fit
from calibayes.numerics.serial import MIN_LENGTH, series_noise
from calibayes.numerics.unruly import VarianceCurve, gross_outliers, variance_curve
from calibayes.numerics.warps import basis, terms_for

MOST_GROUPS = 2048
_MOST_ROWS_SCREENED = 200_000  # past this, outliers are sought among the groups' means
_EXACT = 1e-7  # noise of less than this share of y's spread is rounding
_LOGIT_LIMIT = 14.0
_FEW, _SPARSE = 60, 300  # points
_OUTLIER_LOG_DENSITY = -7.0  # of a point being an outlier, and falling where it did in the range of y


@dataclass(frozen=True)
class Smoothed:
    """The posterior of (curve - centre) / unit, or of the logit of a rate, with x on [0, 1]."""

    posterior: Posterior
    groups: Groups
    centre: float
    unit: float
    correlation: float
    freedom: float  # of the band's Student quantile
    noise_variance: np.ndarray | None  # of one new observation at each group, over unit²
    widening: np.ndarray  # of the band at each group, for what is not known of the noise there
    changing_noise: bool = False
    log_evidence: float = 0.0  # under noise of one size
    outliers: int = 0


def smooth_measured(x: np.ndarray, y: np.ndarray, errors: np.ndarray | None, empirical: bool) -> Smoothed:
    """Smooth a measured outcome that is not constant."""
    groups = pool(x, y, None, MOST_GROUPS, precision=None if errors is None else errors**-2, spaced=True)
    wild = _outliers(x, y, groups) if errors is None else np.zeros(0, int)
    if not len(wild):
        return _smooth_groups(groups, errors is not None, empirical)
    rest = pool(np.delete(x, wild), np.delete(y, wild), None, MOST_GROUPS, spaced=True)
    without = replace(_smooth_groups(rest, False, empirical), outliers=len(wild))
    if len(x) > _SPARSE:
        return without
    # Among few points, a peak of the curve can be one point high. The marginal likelihood tells which it is.
    whole = _smooth_groups(groups, False, empirical)
    return (
        whole
        if whole.log_evidence > without.log_evidence + len(wild) * (_OUTLIER_LOG_DENSITY - np.log(np.ptp(y)))
        else without
    )


def _outliers(x: np.ndarray, y: np.ndarray, groups: Groups) -> np.ndarray:
    """The rows to leave out. Among very many, only those are sought that move their group's mean."""
    if len(x) <= _MOST_ROWS_SCREENED:
        return gross_outliers(x, y)
    found = [np.zeros(0, int)]
    for group in gross_outliers(groups.middle, groups.mean)[:50]:
        rows = np.flatnonzero((x >= groups.first[group]) & (x <= groups.last[group]))
        distance = np.abs(y[rows] - np.median(y[rows]))
        typical = np.quantile(distance, 0.9)
        found.append(rows[(distance > 10 * typical) & (typical > 0)])
    return np.concatenate(found)


def _smooth_groups(groups: Groups, known: bool, empirical: bool) -> Smoothed:
    total = groups.weight.sum()
    centre = float(groups.mean @ groups.weight / total)
    unit = float(np.sqrt(((groups.mean - centre) ** 2 @ groups.weight + groups.squares.sum()) / total)) or 1.0
    values, squares, replicates = (groups.mean - centre) / unit, groups.squares / unit**2, groups.count - 1
    correlation, freedom, terms = _serial(groups)
    by_means = groups.merged or (groups.tied and correlation > 0)
    if by_means:
        # The spread inside a group holds some of the curve, and misses serial correlation. In its place
        # goes how far a group's mean may lie from the curve at its middle.
        bend = np.pad(np.diff(values, 2), 1) * (groups.first < groups.last)
        squares, replicates = groups.weight * (bend / 24) ** 2, 0 * replicates
    if known:
        sample = Sample(groups.middle, values, groups.weight * unit**2, 1.0, known=True)
    else:
        within = squares.sum(), replicates.sum()
        deviation = _rough_deviation(groups.middle, values, groups.weight, *within)
        sample = Sample(groups.middle, values, groups.weight, deviation, False, 0.0, *within)

    if correlation < 0.1:  # too slight to change the curve, so not worth a second fit to confirm
        sample = replace(sample, correlation=correlation)
    refit = partial(fit, least_terms=terms, empirical=empirical)
    posterior = refit(sample)
    for _ in range(0 if known else 3):  # the rough σ mistakes a clean curve's bends for noise
        deviation = max(np.sqrt(posterior.noise_variance), _EXACT)
        if deviation > sample.deviation / 4:
            break
        posterior = refit(sample := replace(sample, deviation=deviation))
    log_evidence = posterior.log_evidence - (groups.count.sum() - 1) * np.log(unit)
    if correlation != sample.correlation:
        rival = refit(serial := replace(sample, correlation=correlation))
        # A warp may explain as a busy stretch of the curve what looked like correlation.
        if rival.log_evidence > posterior.log_evidence + _odds_against_memory(sample):
            sample, posterior = serial, rival

    # With few points, the model that the data pick is itself uncertain.
    widening = np.full(len(groups), 1 + 2 / groups.count.sum())
    changing, noise = False, groups.count / groups.weight / unit**2
    if not known:
        ratio = np.ones(len(groups))
        if posterior.noise_variance > (100 * _EXACT) ** 2:
            posterior, curve = _with_changing_noise(sample, posterior, squares, replicates, refit)
            changing = curve.changing
            ratio = np.exp(curve.log_ratio * changing)
            widening *= np.exp((np.maximum(curve.log_ratio, 0) * (not changing) + curve.doubt) / 2)
        noise = posterior.noise_variance * ratio
        if by_means:
            inside = groups.squares / unit**2 + noise
            noise = np.exp(variance_curve(inside, groups.count).log_ratio) * inside.sum() / groups.count.sum()
    freedom = min(freedom if sample.correlation else np.inf, posterior.freedom or np.inf)
    found = sample.correlation, freedom, noise, widening, changing, log_evidence
    return Smoothed(posterior, groups, centre, unit, *found)


def _with_changing_noise(
    sample: Sample,
    posterior: Posterior,
    squares: np.ndarray,
    replicates: np.ndarray,
    refit: Callable[..., Posterior],
) -> tuple[Posterior, VarianceCurve]:
    """Fit the variance to the residuals and, if it changes along x, the curve again with weights."""
    worth = (1 - sample.correlation**2) / (1 + sample.correlation**2)

    def variance_of(posterior: Posterior, weight: np.ndarray) -> VarianceCurve:
        mean, variance = posterior.moments(basis(posterior.warps, sample.x, posterior.terms))
        leverage = np.minimum(variance * weight / posterior.noise_variance, 0.7)
        residual = squares + sample.weight * (sample.y - mean) ** 2
        return variance_curve(worth * residual, worth * (replicates + 1 - leverage))

    def weighted(curve: VarianceCurve) -> Posterior:
        precision = np.exp(-curve.log_ratio)
        return refit(replace(sample, weight=sample.weight * precision, squares=squares @ precision))

    curve = variance_of(posterior, sample.weight)
    if curve.changing:
        posterior = weighted(curve)
        if np.ptp(curve.log_ratio) > 4:  # the first fit was poor where the noise is small
            curve = replace(variance_of(posterior, sample.weight * np.exp(-curve.log_ratio)), changing=True)
            posterior = weighted(curve)
    elif len(sample.x) <= _FEW and posterior.unwarped < 0.3:
        # Among few points a warp can pass a noisy stretch off as a busy one, and leave no large residuals.
        other = variance_of(refit(sample, warp=False), sample.weight)
        if other.changing and (rival := weighted(other)).log_evidence > posterior.log_evidence + 1:
            return rival, other
    return posterior, curve


def smooth_binary(x: np.ndarray, y: np.ndarray, trials: np.ndarray | None, empirical: bool) -> Smoothed:
    """Smooth the logit of a rate, by Laplace's approximation about the posterior mean."""
    groups = pool(x, y, trials, MOST_GROUPS, spaced=True)
    count, rate = groups.count, groups.mean
    correlation, freedom, terms = _serial(groups, evidence=2.0)
    overall = rate @ count / count.sum()
    curve = logit((rate * count + 4 * overall) / (count + 4))

    def step(warp: bool, correlation: float) -> tuple[Posterior, np.ndarray]:
        variance = expit(curve) * expit(-curve)
        working = curve + (rate - expit(curve)) / variance
        sample = Sample(groups.middle, working, count * variance, 1.0, known=True, correlation=correlation)
        posterior = fit(sample, terms, empirical=empirical, warp=warp)
        mean = posterior.mean(basis(posterior.warps, sample.x, posterior.terms))
        return posterior, np.clip(curve + np.clip(mean - curve, -3, 3), -_LOGIT_LIMIT, _LOGIT_LIMIT)

    for warp, most in ((False, 6), (True, 3)):
        for _ in range(most):
            previous, (posterior, curve) = curve, step(warp, correlation)
            if np.abs(curve - previous).max() < 0.2:
                break
    return Smoothed(
        posterior,
        groups,
        0.0,
        1.0,
        correlation,
        freedom if correlation else np.inf,
        None,
        np.ones(len(groups)),
    )


def _odds_against_memory(sample: Sample) -> float:
    """Log prior odds against serial noise: high among few points, and lower where x is evenly spaced."""
    gaps = np.diff(sample.x)
    return (100 if gaps.std() < 0.5 * gaps.mean() else 600) / len(gaps) - 1


def _serial(groups: Groups, evidence: float = 0.5) -> tuple[float, float, int]:
    """The serial correlation, the degrees of freedom that it leaves, and the terms that cycles will need."""
    if len(groups) < MIN_LENGTH:
        return 0.0, np.inf, 0
    series = series_noise(groups.mean, replicated=groups.tied, evidence=evidence)
    return series.correlation, series.freedom, terms_for(1.1 * series.fastest + 4)


def _rough_deviation(
    x: np.ndarray, y: np.ndarray, weight: np.ndarray, squares: float, freedom: float
) -> float:
    """σ from replicates, or from each point's distance to the line through its two neighbours."""
    if freedom >= len(x) - 2:
        return max(np.sqrt(squares / freedom), _EXACT)
    share = (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
    miss = y[1:-1] - (1 - share) * y[:-2] - share * y[2:]
    variance = 1 / weight[1:-1] + (1 - share) ** 2 / weight[:-2] + share**2 / weight[2:]
    return max(np.sqrt(np.mean(miss**2 / variance)), _EXACT)
