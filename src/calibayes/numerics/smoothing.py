"""From rows of x and y to the posterior of their curve: the choice of noise model around the sieve."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import expit, logit

from calibayes.numerics.bases import terms_for
from calibayes.numerics.basis_search import NO_SEARCH, Choice, search
from calibayes.numerics.bias import Bias, bias_of
from calibayes.numerics.curve_posterior import Posterior, fit
from calibayes.numerics.pooling import Groups, pool
from calibayes.numerics.regression import Sample
from calibayes.numerics.serial import MIN_LENGTH, series_noise
from calibayes.numerics.unruly import VarianceCurve, gross_outliers, variance_curve

MOST_GROUPS = 2048
_MOST_ROWS_SCREENED = 200_000  # past this, outliers are sought among the groups' means
_EXACT = 1e-7  # noise of less than this share of y's spread is rounding
_LOGIT_LIMIT = 14.0
_LEAN = 3.0  # standard errors
_QUIET_COST = 20.0  # the log evidence that the plain basis may lose by spending terms on a quiet stretch
_FEW, _SPARSE = 60, 300  # points
_OUTLIER_LOG_DENSITY = -7.0  # of a point being an outlier, and falling where it did in the range of y


@dataclass(frozen=True)
class Smoothed:
    """The posterior of (curve - centre) / unit, or of the logit of a rate, with x on [0, 1]."""

    posterior: Posterior
    groups: Groups
    centre: float
    unit: float
    freedom: float  # of the band's Student quantile
    noise_variance: np.ndarray | None  # of one new observation at each group, over unit²
    widening: np.ndarray  # of the band at each group, for what is not known of the noise there
    changing_noise: bool = False
    log_evidence: float = 0.0  # under noise of one size
    outliers: int = 0

    @property
    def correlation(self) -> float:
        """That of the noise. What an exact fit leaves over is smooth, but is no noise."""
        return 0.0 if _is_exact(self.posterior) else self.posterior.sample.correlation

    @cached_property
    def bias(self) -> Bias:
        return bias_of(self.posterior, self.groups.count)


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
    fitter = _Fitter(partial(fit, least_terms=terms, empirical=empirical), squares, replicates)
    slight = correlation * (correlation < 0.1)  # too slight to change the curve, so not worth confirming
    sample = Sample(groups.middle, values, groups.weight * unit ** (2 * known), 1.0, known, slight)
    posterior = fitter.fit(sample) if known else fitter.with_even_noise(sample)
    log_evidence = posterior.log_evidence - (groups.count.sum() - 1) * np.log(unit)
    if correlation != slight and not _is_exact(posterior):
        posterior = fitter.with_memory(posterior, correlation)

    # With few points, the model that the data pick is itself uncertain.
    widening = np.full(len(groups), 1 + 2 / groups.count.sum())
    changing, noise = False, groups.count / groups.weight / unit**2
    if not known:
        ratio = np.ones(len(groups))
        if not _is_exact(posterior):
            posterior, curve = fitter.with_changing_noise(posterior)
            changing = curve.changing
            ratio = np.exp(curve.log_ratio * changing)
            widening *= np.exp((np.maximum(curve.log_ratio, 0) * (not changing) + curve.doubt) / 2)
        noise = posterior.noise_variance * ratio
        if by_means:
            inside = groups.squares / unit**2 + noise
            noise = np.exp(variance_curve(inside, groups.count).log_ratio) * inside.sum() / groups.count.sum()
    sample = posterior.sample
    freedom = min(freedom if sample.correlation else np.inf, sample.noise_freedom or np.inf)
    return Smoothed(posterior, groups, centre, unit, freedom, noise, widening, changing, log_evidence)


@dataclass
class _Fitter:
    """Fits of one sample under wider and wider models of its noise."""

    fit: Callable[..., Posterior]
    squares: np.ndarray  # within each group,
    replicates: np.ndarray  # with these degrees of freedom
    pilot: Choice | None = None  # bases that were found under a first guess at changing noise

    def with_even_noise(self, sample: Sample) -> Posterior:
        misses = _squared_misses(sample.x, sample.y, sample.weight)
        squares, freedom = self.squares.sum(), self.replicates.sum()
        deviation = max(np.sqrt(squares / freedom if freedom >= len(misses) else misses.mean()), _EXACT)
        sample = replace(sample, deviation=deviation, squares=squares, freedom=freedom)
        if len(misses) > _FEW:
            # Neighbouring misses overlap, so each is worth half a degree of freedom.
            guess = variance_curve(misses / 2 + self.squares[1:-1], 1 / 2 + self.replicates[1:-1])
            if guess.changing:
                self.pilot = search(self._weighted(sample, np.pad(guess.log_ratio, 1, "edge")))
        posterior = self.fit(sample, self.pilot)
        for _ in range(8):  # the rough σ mistakes a clean curve's bends for noise
            deviation = max(np.sqrt(posterior.noise_variance), _EXACT)
            if deviation > posterior.sample.deviation / 2.5:
                break
            posterior, self.pilot = self.fit(replace(sample, deviation=deviation)), None
        return posterior

    def with_memory(self, posterior: Posterior, correlation: float) -> Posterior:
        """Allow for serial correlation, unless a warp or a feature explains better what looked like it."""
        serial = replace(posterior.sample, correlation=correlation)
        odds, most_gain = _odds_against_memory(serial), -len(serial.x) / 2 * np.log1p(-(correlation**2))
        if (
            most_gain < odds
            or self.fit(serial, posterior.choice).log_evidence < posterior.log_evidence + odds
        ):
            return posterior
        self.pilot = None
        return self.fit(serial)

    def with_changing_noise(self, posterior: Posterior) -> tuple[Posterior, VarianceCurve]:
        """Fit the variance to the residuals and, if it changes along x, the curve again with weights."""
        sample = posterior.sample
        curve = self._variance(sample, posterior)
        if curve.changing:
            posterior = self.fit(self._weighted(sample, curve.log_ratio), self.pilot)
            if np.ptp(curve.log_ratio) > 4:  # the first fit was poor where the noise is small
                posterior = self._with_lost_detail(posterior)
                curve = replace(self._variance(sample, posterior), changing=True)
                posterior = self.fit(self._weighted(sample, curve.log_ratio), posterior.choice)
        elif self.pilot:
            posterior = self.fit(sample)
        elif len(sample.x) <= _FEW and posterior.plain < 0.3:
            # Among few points a noisy stretch can pass for a busy one, and leave no large residuals.
            other = self._variance(sample, self.fit(sample, NO_SEARCH))
            if other.changing:
                rival = self.fit(self._weighted(sample, other.log_ratio))
                if rival.log_evidence > posterior.log_evidence + 1:
                    return rival, other
        return posterior, curve

    def _with_lost_detail(self, posterior: Posterior) -> Posterior:
        """A quiet stretch favours a basis with few terms, which can miss a bump where the noise is large.

        The next fit of the variance would take that bump for noise, so the plain basis is used if it has it.
        """
        lean = _largest_lean(posterior)
        if lean < _LEAN:
            return posterior
        plain = self.fit(posterior.sample, NO_SEARCH)
        rival = plain.log_evidence > posterior.log_evidence - _QUIET_COST
        return plain if rival and _largest_lean(plain) < lean - 1 else posterior

    def _variance(self, sample: Sample, posterior: Posterior) -> VarianceCurve:
        mean, variance = posterior.fitted
        leverage = np.minimum(variance * posterior.sample.weight / posterior.noise_variance, 0.7)
        residual = self.squares + sample.weight * (sample.y - mean) ** 2
        worth = (1 - sample.correlation**2) / (1 + sample.correlation**2)
        return variance_curve(worth * residual, worth * (self.replicates + 1 - leverage))

    def _weighted(self, sample: Sample, log_ratio: np.ndarray) -> Sample:
        precision = np.exp(-log_ratio)
        return replace(sample, weight=sample.weight * precision, squares=self.squares @ precision)


def smooth_binary(x: np.ndarray, y: np.ndarray, trials: np.ndarray | None, empirical: bool) -> Smoothed:
    """Smooth the logit of a rate, by Laplace's approximation about the posterior mean."""
    groups = pool(x, y, trials, MOST_GROUPS, spaced=True)
    count, rate = groups.count, groups.mean
    correlation, freedom, terms = _serial(groups, evidence=2.0)
    overall = rate @ count / count.sum()
    curve = logit((rate * count + 4 * overall) / (count + 4))

    def step(plain: bool) -> tuple[Posterior, np.ndarray]:
        variance = expit(curve) * expit(-curve)
        working = curve + (rate - expit(curve)) / variance
        sample = Sample(groups.middle, working, count * variance, 1.0, known=True, correlation=correlation)
        posterior = fit(sample, NO_SEARCH if plain else None, least_terms=terms, empirical=empirical)
        mean = posterior.fitted[0]
        return posterior, np.clip(curve + np.clip(mean - curve, -3, 3), -_LOGIT_LIMIT, _LOGIT_LIMIT)

    for plain, most in ((True, 6), (False, 3)):
        for _ in range(most):
            previous, (posterior, curve) = curve, step(plain)
            if np.abs(curve - previous).max() < 0.2:
                break
    return Smoothed(
        posterior, groups, 0.0, 1.0, freedom if correlation else np.inf, None, np.ones(len(groups))
    )


def _is_exact(posterior: Posterior) -> bool:
    return posterior.noise_variance <= (100 * _EXACT) ** 2


def _largest_lean(posterior: Posterior) -> float:
    """The most standard errors by which the residuals lie to one side, over a tenth of the rows."""
    sample = posterior.sample
    rows, residuals = max(len(sample.x) // 10, 3), sample.whiten(sample.y - posterior.fitted[0])
    sums = np.convolve(residuals, np.ones(rows), "valid")
    return float(np.abs(sums).max() / np.sqrt(rows * posterior.noise_variance))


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


def _squared_misses(x: np.ndarray, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Estimates of σ² from each inner point's distance to the line through its two neighbours."""
    share = (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
    miss = y[1:-1] - (1 - share) * y[:-2] - share * y[2:]
    return miss**2 / (1 / weight[1:-1] + (1 - share) ** 2 / weight[:-2] + share**2 / weight[2:])
