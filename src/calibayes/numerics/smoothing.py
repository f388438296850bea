"""From rows of x and y to the posterior of their curve: the choice of noise model around the sieve."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit, logit

from calibayes.numerics.pooling import Groups, pool
from calibayes.numerics.regression import Posterior, Sample, fit
from calibayes.numerics.serial import MIN_LENGTH, series_noise
from calibayes.numerics.unruly import gross_outliers, variance_curve
from calibayes.numerics.warps import basis, terms_for

MOST_GROUPS = 2048
_MOST_ROWS_SCREENED = 200_000  # past this, outliers are sought among the groups' means
_EXACT = 1e-7  # noise of less than this share of y's spread is rounding
_LOGIT_LIMIT = 14.0
_SPARSE = 300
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
    return whole if whole.log_evidence > without.log_evidence + len(wild) * _OUTLIER_LOG_DENSITY else without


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
    centre = float(groups.mean @ groups.weight / groups.weight.sum())
    spread = np.sqrt(
        ((groups.mean - centre) ** 2 @ groups.weight + groups.squares.sum()) / groups.weight.sum()
    )
    unit = float(spread) or 1.0
    values = (groups.mean - centre) / unit
    squares, replicates = groups.squares / unit**2, groups.count - 1
    if groups.merged:  # the spread inside a group holds some of the curve, and misses serial correlation
        # What is left in its place is how far a group's mean may lie from the curve at its middle.
        squares, replicates = (
            (groups.first < groups.last) * groups.weight * (np.pad(np.diff(values, 2), 1) / 24) ** 2,
            0 * replicates,
        )
    if known:
        sample = Sample(groups.middle, values, groups.weight * unit**2, 1.0, known=True)
    else:
        deviation = _rough_deviation(groups.middle, values, groups.weight, squares.sum(), replicates.sum())
        sample = Sample(
            groups.middle, values, groups.weight, deviation, False, 0.0, squares.sum(), replicates.sum()
        )
    correlation, freedom, terms = _serial(groups)
    refit = partial(fit, least_terms=terms, empirical=empirical)

    posterior = refit(sample)
    for _ in range(0 if known else 3):  # the rough σ mistakes a clean curve's bends for noise
        deviation = max(np.sqrt(posterior.noise_variance), _EXACT)
        if deviation > sample.deviation / 4:
            break
        sample = replace(sample, deviation=deviation)
        posterior = refit(sample)
    plain_evidence = posterior.log_evidence
    if correlation:
        serial = replace(sample, correlation=correlation)
        rival = refit(serial)
        # A warp may explain as a busy stretch of the curve what looked like correlation.
        if rival.log_evidence > posterior.log_evidence + _odds_against_memory(sample):
            sample, posterior = serial, rival

    ratio, widening, changing = np.ones(len(groups)), np.ones(len(groups)), False
    for _ in range(0 if known or posterior.noise_variance < (100 * _EXACT) ** 2 else 2):
        mean, variance = posterior.moments(basis(posterior.warps, sample.x, posterior.terms))
        leverage = np.minimum(variance * sample.weight / posterior.noise_variance, 0.7)
        worth = (1 - sample.correlation**2) / (1 + sample.correlation**2)
        residual = squares + groups.weight * (values - mean) ** 2
        curve = variance_curve(worth * residual, worth * (replicates + 1 - leverage))
        if not (curve.changing or changing):
            widening = np.exp(np.maximum(curve.log_ratio, 0) / 2 + curve.doubt / 2)
            break
        moved = np.ptp(curve.log_ratio - np.log(ratio))
        ratio, widening, changing = np.exp(curve.log_ratio), np.exp(curve.doubt / 2), True
        sample = replace(sample, weight=groups.weight / ratio, squares=squares @ (1 / ratio))
        posterior = refit(sample)
        if moved < 4:
            break

    if known:
        noise = groups.count / groups.weight / unit**2
    elif groups.merged:
        inside = groups.squares / unit**2 + posterior.noise_variance * ratio
        noise = np.exp(variance_curve(inside, groups.count).log_ratio) * inside.sum() / groups.count.sum()
    else:
        noise = posterior.noise_variance * ratio
    edf = (
        posterior.moments(basis(posterior.warps, sample.x, posterior.terms))[1] @ sample.weight
        if len(groups) < 50
        else 0
    )
    left = max((posterior.freedom or np.inf) - edf / posterior.noise_variance / 2, 1.0)
    freedom = min(freedom if sample.correlation else np.inf, left)
    return Smoothed(
        posterior,
        groups,
        centre,
        unit,
        sample.correlation,
        freedom,
        noise,
        widening,
        changing,
        plain_evidence - (groups.count.sum() - 1) * np.log(unit),
    )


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
