"""Regression by the sieve prior in given bases: the prior, and the marginal likelihood of every K."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy.linalg.lapack import dtrtri

from calibayes.numerics.bases import POLYNOMIAL_TERMS, Bases, frequencies
from calibayes.numerics.pooling import even_edges
from calibayes.numerics.sieve import Sieve, log_sum
from calibayes.numerics.warps import CENTRE, SHAPE, STEP, WIDTH

ROUGH = 1.0  # the α that weighs the bases, and that the bands lean towards
FEATURES_ALONE = 2.2  # added log prior odds that a curve with features is otherwise level
_TERM_COST = 0.07  # log prior odds against each further term
_SPIKE_COST = 15.0


@dataclass(frozen=True)
class Sample:
    """Values y at sorted x in [0, 1], whose noise has variance σ² / weight and is AR(1) along the rows."""

    x: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    deviation: float  # a rough σ, which places the grid of scales
    known: bool = False  # σ is 1
    correlation: float = 0.0
    squares: float = 0.0  # a further sum of squares of the noise,
    freedom: float = 0.0  # with these degrees of freedom
    unbinned: "Sample | None" = None

    def whiten(self, values: np.ndarray) -> np.ndarray:
        """Make the noise independent and of one size along the last axis, in place."""
        values *= np.sqrt(self.weight)
        if self.correlation:
            values[..., 1:] -= self.correlation * values[..., :-1]
            values[..., 1:] /= np.sqrt(1 - self.correlation**2)
        return values

    def binned(self, bins: int, cuts: np.ndarray) -> "Sample":
        """Fewer rows with nearly the same information on a curve of a few dozen terms, cut also at `cuts`."""
        if len(self.x) <= 1.5 * bins:
            return self
        by_width = np.searchsorted(self.x, np.linspace(0, 1, bins // 4, endpoint=False))
        starts = np.union1d(even_edges(np.ones(len(self.x)), bins)[:-1], np.append(by_width, cuts))
        weight, x, y = np.add.reduceat(self.weight * np.array([self.x**0, self.x, self.y]), starts, axis=1)
        memory = self.correlation ** (len(self.x) / len(starts) * 2 / 3)
        return replace(
            self,
            x=x / weight,
            y=y / weight,
            weight=weight,
            correlation=memory,
            squares=0,
            freedom=0,
            unbinned=self,
        )

    @property
    def noise_freedom(self) -> float | None:
        return None if self.known else len(self.x) - 1 + self.freedom

    @cached_property
    def heaviness(self) -> float:
        """How much heavier the tails of the points' bends are than Gaussian noise makes them, from 1 to 3."""
        bends = np.sort(np.abs(np.diff(self.y, 2)))
        if len(bends) < 50 or bends[len(bends) // 2] == 0:
            return 1.0
        return float(np.clip(bends[int(0.93 * len(bends))] / bends[len(bends) // 2] / 3.2, 1, 3))

    @cached_property
    def amplitudes(self) -> tuple[float, float]:
        """In units of σ: the spread of y and that of its departure from a line, or the least visible."""
        variance, signal = 1 / self.weight, (np.ptp(self.y) / self.deviation) ** 2
        # Weighed by precision alone, a quiet, level stretch would hide how far the rest of the curve moves.
        for _ in range(3 if variance.min() < variance.max() else 1):
            share = 1 / (variance + signal)
            share /= share.sum()
            y = (self.y - share @ self.y) / self.deviation
            spread, noise = share @ y**2, share @ variance
            signal = max(spread - noise, 0.0)
        x = self.x - share @ self.x
        curved = spread - (share @ (x * y)) ** 2 / (share @ x**2) - noise
        visible = 1 / self.weight.sum()
        return np.sqrt(max(spread, visible)), np.sqrt(max(curved, 10 * visible))

    def spike_cost(self, centre: np.ndarray, width: np.ndarray) -> np.ndarray:
        """Log prior odds against detail that spans so few of many points that it could chase a stray one."""
        rows = self.unbinned or self
        inside = rows.x.searchsorted(centre + 2 * width) - rows.x.searchsorted(centre - 2 * width)
        few = (inside > 0) & (inside <= min(len(rows.x) / 12, 12 * rows.heaviness**2))
        return few * (_SPIKE_COST * rows.heaviness**4)


@dataclass(frozen=True)
class Grid:
    """The sieve's posterior for each of some bases at each of some settings (smoothness, scale)."""

    design: np.ndarray  # whitened: bases by terms by rows
    factors: np.ndarray  # L, for bases × settings
    sieve: Sieve
    log_weight: np.ndarray  # the sieve's, as bases by settings by K, where K leaves out the features

    def inverses(self, components: np.ndarray | slice) -> np.ndarray:
        """L⁻¹ for some of bases × settings."""
        return np.array([dtrtri(factor, lower=1)[0] for factor in self.factors[components]])

    def by_terms(self) -> np.ndarray:
        """The log weight of each basis with each K."""
        return log_sum(self.log_weight.transpose(0, 2, 1))


def solve(sample: Sample, bases: Bases, settings: np.ndarray, terms: int) -> Grid:
    """Factor the posterior precision of each basis at each setting."""
    places, size = bases.places, bases.places + terms
    design = bases.at(sample.x, terms + 1)
    design[:, size] = sample.y
    design = sample.whiten(design)
    gram = design @ design.transpose(0, 2, 1)
    total = gram[0, size, size] + sample.squares

    precision = prior_precision(sample, settings, terms, places)
    precision = np.maximum(precision, 1e-12 * gram[0, 0, 0])  # keeps the matrix positive in floating point
    # With y as a last column, the factor's last row is z. Its corner is not used, and is made safely large.
    stack = gram[:, None].repeat(len(settings), axis=1)
    diagonal = np.einsum("...ii->...i", stack)
    diagonal[..., :size] += precision
    diagonal[..., size] += total + 1
    factors = np.linalg.cholesky(stack)
    precision[:, 0] = 1  # the constant's prior is flat
    log_shrinkage = np.log(np.sqrt(precision) / factors.diagonal(0, -2, -1)[..., :size])
    log_prior = np.full(log_shrinkage.shape, -1e300)  # no K leaves out a feature
    log_prior[..., places:] = _log_prior(sample, bases, settings, terms)
    factors = factors.reshape(-1, size + 1, size + 1)
    sieve = Sieve.fit(
        factors[:, size, :size],
        log_shrinkage.reshape(-1, size),
        log_prior.reshape(-1, size),
        total,
        sample.noise_freedom,
    )
    log_weight = sieve.log_weight.reshape(log_prior.shape)[..., places:]
    return Grid(design[:, :size], factors[:, :size, :size], sieve, log_weight)


def prior_precision(sample: Sample, settings: np.ndarray, terms: int, places: int) -> np.ndarray:
    """Of each coefficient over σ, at each setting. Term j has standard deviation scale · j^-(α + 1/2)."""
    smoothness, scale = settings.T[:, :, None]
    precision = np.full((len(settings), places + terms), sample.amplitudes[0] ** -2)
    precision[:, places + 2 :] = (frequencies(terms)[2:] ** (smoothness + 0.5) / scale) ** 2
    precision[:, places + 1 : places + POLYNOMIAL_TERMS] /= np.square([2, 6, 0.35])  # two lines, a parabola
    precision[:, 0] = 0
    return precision


@cache
def terms_prior(terms: int) -> np.ndarray:
    """The log prior of K: geometric, with more on the polynomials in the warp."""
    log_prior = -_TERM_COST * np.arange(terms)
    log_prior[:POLYNOMIAL_TERMS] += -1.0, 1.2, 0.3, 1.2
    log_prior[-1] -= np.log(-np.expm1(-_TERM_COST))  # the last K stands for all that follow
    return log_prior


def _log_prior(sample: Sample, bases: Bases, settings: np.ndarray, terms: int) -> np.ndarray:
    """Of each setting and K, given each basis."""
    smoothness = settings[:, :1]
    # Terms that do not shrink must be few enough for the points to pin down, or the curve runs wild.
    loose = (smoothness < 0) & (np.arange(terms) >= 2 + 0.7 * len(sample.x))
    leaning = 0.7 * (smoothness - ROUGH)  # most curves are smooth
    shared = terms_prior(terms) + leaning - 50 * loose - np.log(len(settings))
    log_prior = shared[None].repeat(len(bases), axis=0)
    if bases.places:
        log_prior[bases.has_features, :, 0] += FEATURES_ALONE
    if bases.is_warped.any():
        cost = sample.spike_cost(bases.warps[:, CENTRE], bases.warps[:, WIDTH])
        log_prior[..., POLYNOMIAL_TERMS - 1 :] -= (cost * (bases.warps[:, SHAPE] == STEP))[:, None, None]
    return log_prior


def terms_needed(log_weight: np.ndarray) -> int:
    """The fewest terms that explain the data nearly as well as any number does. K is the last axis."""
    terms = log_weight.shape[-1]
    likelihood = log_sum(log_weight.reshape(-1, terms).T) - terms_prior(terms)
    return 1 + int(np.argmax(likelihood > likelihood.max() - 1.5))


def settings_for(sample: Sample, smoothness: tuple[float, ...], scales: int, terms: int = 0) -> np.ndarray:
    """Scales from that of a curve all in its first term to that of one whose main terms come later."""
    amplitude = sample.amplitudes[1]
    length = max(terms / 40, 1)  # a long basis shares the amplitude among more terms, and later ones
    scales += int(2.5 * np.log(length))
    places = [(step + 0.5) / scales for step in range(scales)]
    low = 0.6 * amplitude / length**1.5
    highs = {alpha: 4.5 * amplitude * (2.5 * length) ** (alpha + 0.5) for alpha in smoothness}
    return np.array([(alpha, low * (high / low) ** at) for alpha, high in highs.items() for at in places])
