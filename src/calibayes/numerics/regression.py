"""Regression by the sieve prior, averaged over the terms, the smoothness, the scale and the warp."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import lgamma

import numpy as np
from scipy.linalg.lapack import dtrtri

from calibayes.numerics import warps as warping
from calibayes.numerics.pooling import even_edges
from calibayes.numerics.sieve import Sieve, log_sum, normalised, thin
from calibayes.numerics.warps import (
    BEND,
    CENTRE,
    END,
    PEAK,
    POLYNOMIAL_TERMS,
    SHAPE,
    SHARE,
    STEP,
    WIDTH,
    basis,
    frequencies,
)

MOST_TERMS = 600
_SMOOTHNESS = (-0.5, 1.0, 2.5)  # α; at -0.5 the terms do not shrink, and K alone does the smoothing
_ROUGH = 1.0  # the α that weighs the warps, and that the bands lean towards
_ROUGH_SHARE = 0.35
_TERM_COST = 0.05  # log prior odds against each further term
_SPIKE_COST = 15.0
_UNWARPED = 0.4  # prior probability of no warp
_NARROWER = 0.7  # and that a warp is narrower than a given width, if it is not wider
_MOST_WARPS, _MOST_COMPONENTS = 8, 32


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
        share = self.weight / self.weight.sum()
        x, y = self.x - share @ self.x, self.y - share @ self.y
        spread = share @ y**2 / self.deviation**2
        curved = spread - (share @ (x * y)) ** 2 / (share @ x**2) / self.deviation**2 - 1 / self.weight.mean()
        visible = 1 / self.weight.sum()
        return np.sqrt(max(spread, visible)), np.sqrt(max(curved, 10 * visible))


@dataclass(frozen=True)
class Grid:
    """The sieve's posterior for each of some warps at each of some settings (smoothness, scale)."""

    warps: np.ndarray
    settings: np.ndarray
    factors: np.ndarray  # L, for warps × settings
    sieve: Sieve

    def log_evidence(self) -> np.ndarray:
        """Warps by settings, with the settings' prior."""
        return self.sieve.log_evidence().reshape(len(self.warps), -1) - np.log(len(self.settings))


def solve(sample: Sample, warps: np.ndarray, settings: np.ndarray, terms: int) -> Grid:
    """Factor the posterior precision of each warp at each setting."""
    design = basis(warps, sample.x, terms + 1)
    design[:, terms] = sample.y
    design = sample.whiten(design)
    gram = design @ design.transpose(0, 2, 1)
    total = gram[0, terms, terms] + sample.squares

    precision = _prior_precision(sample, settings, terms)
    precision = np.maximum(precision, 1e-12 * gram[0, 0, 0])  # keeps the matrix positive in floating point
    # With y as a last column, the factor's last row is z. Its corner is not used, and is made safely large.
    stack = np.repeat(gram[:, None], len(settings), axis=1)
    diagonal = np.einsum("...ii->...i", stack)
    diagonal[..., :terms] += precision
    diagonal[..., terms] += total + 1
    factors = np.linalg.cholesky(stack).reshape(-1, terms + 1, terms + 1)
    pivots = np.einsum("...ii->...i", factors)[:, :terms]
    precision[:, 0] = 1  # the constant's prior is flat
    log_shrinkage = np.log(np.tile(np.sqrt(precision), (len(warps), 1)) / pivots)
    # Terms that do not shrink must be few enough for the points to pin down, or the curve runs wild.
    smoothness = settings[:, :1]
    loose = (smoothness < 0) & (np.arange(terms) >= 2 + 0.7 * len(sample.x))
    leaning = 0.8 * (smoothness - _ROUGH)  # most curves are smooth
    log_prior = np.tile(_log_prior(terms) + leaning - 50 * loose, (len(warps), 1))
    rows = sample.unbinned or sample
    spiky = np.repeat(_may_spike(rows, warps), len(settings))
    log_prior[spiky, POLYNOMIAL_TERMS - 1 :] -= _SPIKE_COST * rows.heaviness**4
    sieve = Sieve.fit(factors[:, terms, :terms], log_shrinkage, log_prior, total, sample.noise_freedom)
    return Grid(warps, settings, factors[:, :terms, :terms], sieve)


def _may_spike(sample: Sample, warps: np.ndarray) -> np.ndarray:
    """The warps that are steep over so few of many points that their cosines could chase a stray one."""
    x = sample.x
    centre, reach = warps[:, CENTRE], 2 * warps[:, WIDTH]
    inside = np.searchsorted(x, centre + reach) - np.searchsorted(x, centre - reach)
    return (
        (inside > 0)
        & (inside <= min(len(x) / 12, 12 * sample.heaviness**2))
        & np.isin(warps[:, SHAPE], (STEP, PEAK))
    )


def _prior_precision(sample: Sample, settings: np.ndarray, terms: int) -> np.ndarray:
    """Of each coefficient over σ, at each setting. Term j has standard deviation scale · j^-(α + 1/2)."""
    smoothness, scale = settings.T[:, :, None]
    precision = (frequencies(terms) ** (smoothness + 0.5) / scale) ** 2
    precision[:, 2:POLYNOMIAL_TERMS] /= (
        np.array([6.0, 0.35]) ** 2
    )  # freer for the line, tighter for the parabola
    precision[:, 0], precision[:, 1] = 0, 1 / (2 * sample.amplitudes[0]) ** 2
    return precision


def _log_prior(terms: int) -> np.ndarray:
    """Geometric in the number of terms, with more on the polynomials in the warp."""
    log_prior = -_TERM_COST * np.arange(terms)
    log_prior[1:POLYNOMIAL_TERMS] += 1.2, 0.3, 1.2
    log_prior[-1] -= np.log(-np.expm1(-_TERM_COST))  # the last K stands for all that follow
    return log_prior


def _terms_needed(log_weight: np.ndarray) -> int:
    """The fewest terms that explain the data nearly as well as any number does."""
    likelihood = log_sum(log_weight.T) - _log_prior(log_weight.shape[1])
    return 1 + int(np.argmax(likelihood > likelihood.max() - 1.5))


def _settings(sample: Sample, smoothness: tuple[float, ...], scales: int, terms: int = 0) -> np.ndarray:
    """Scales from that of a curve all in its first term to that of one whose main terms come later."""
    amplitude = sample.amplitudes[1]
    length = max(terms / 40, 1)  # a long basis shares the amplitude among more terms, and later ones
    scales += int(2.5 * np.log(length))
    places = (np.arange(scales) + 0.5) / scales
    rows = []
    for alpha in smoothness:
        low, high = (
            np.log(0.6 * amplitude / length**1.5),
            np.log(3.6 * amplitude * (2.5 * length) ** (alpha + 0.5)),
        )
        rows.append(np.column_stack([np.full(scales, alpha), np.exp(low + places * (high - low))]))
    return np.concatenate(rows)


def _likely_jumps(sample: Sample) -> np.ndarray:
    """The rows at which y most plainly changes level, plainest first. They only say which warps to weigh."""
    n, reach = len(sample.x), int(np.clip(np.sqrt(len(sample.x)) / 2.5, 2, 20))
    sizes, sums = np.pad(np.cumsum([sample.weight, sample.weight * sample.y], axis=1), ((0, 0), (1, 0)))
    weight = np.maximum(sizes[reach:] - sizes[:-reach], sample.weight.min())
    means = (sums[reach:] - sums[:-reach]) / weight
    change = means[reach:] - means[:-reach]
    if len(change) <= 2 * reach:
        return np.zeros(0, int)
    # A slope changes the level of the windows on both sides too.
    beside = np.pad(change, reach, mode="reflect")
    before, after, sign = beside[: -2 * reach], beside[2 * reach :], np.sign(change)
    on_level = np.abs(change) - np.maximum(np.minimum(sign * before, sign * after), 0)
    on_slope = np.abs(change - (before + after) / 2) / np.sqrt(2.5)  # which is that much noisier
    error = sample.deviation * np.sqrt(1 / weight[reach:] + 1 / weight[:-reach])
    score = np.where(np.minimum(abs(before), abs(after)) > 1.5 * error, on_slope, on_level) / error
    jumps: list[int] = []
    while len(jumps) < min(warping.MOST_JUMPS, n // 10) and score.max() > 3.3:
        at = int(np.argmax(score))
        jumps.append(at + reach)
        score[max(at - reach + 1, 0) : at + reach] = 0
    return np.array(jumps, int)


def _search_warps(sample: Sample) -> tuple[np.ndarray, np.ndarray, int]:
    """The warps that matter, their log prior weights, and the number of terms that they seem to need.

    Each is weighed on a coarse grid. Narrower ones are tried only around the centres that lead.
    """
    large = sample.amplitudes[1] ** 2 * sample.weight.sum() > 3e4
    jumps = _likely_jumps(sample)
    staircases = warping.staircases(sample.x, jumps)
    sample = sample.binned(400 if large else 160, jumps)
    terms = min(40 if large else 20, len(sample.x) + 4)
    settings = _settings(sample, (_ROUGH,), 3)

    def weigh(*families: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The warps, their log prior, and their log posterior with each number of terms."""
        warps, prior = map(np.concatenate, zip(*families, strict=True))
        log_weight = solve(sample, warps, settings, terms).sieve.log_weight.reshape(len(warps), -1, terms)
        return warps, np.log(prior), log_sum(log_weight.transpose(0, 2, 1)) + np.log(prior)[:, None]

    def family(depth: int, near: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        warps, share = warping.family(depth, near)
        return warps, (1 - _UNWARPED) * (1 - _NARROWER) * _NARROWER**depth * share

    found = [weigh((warping.IDENTITY, np.array([_UNWARPED])), family(0), family(1), staircases)]
    best = -np.inf
    for depth in range(2, 8):
        warps, _, by_terms = found[-1]
        score = log_sum(by_terms)
        best = max(best, score.max())
        score[warps[:, WIDTH] != warping.width_at(depth - 1)] = -np.inf
        leading = [at for at in np.argsort(-score)[:2] if score[at] > best - 3]
        # These fit only once their place is nearly right, so they are followed from further behind.
        for shape in (BEND, PEAK):
            own = np.where(warps[:, SHAPE] == shape, score, -np.inf)
            leading += [np.argmax(own)] * bool(own.max() > best - 7 + depth)
        at_end = (warps[leading, SHAPE] == END).any()  # where skewed x may be dense
        if not leading or (warping.width_at(depth) * len(sample.x) < 0.1 and not at_end):
            break
        found.append(weigh(family(depth, warps[leading])))
    warps, prior, by_terms = map(np.concatenate, zip(*found, strict=True))
    weight = normalised(log_sum(by_terms))
    # The coarse grid may misjudge a warp, so the choice is made on flattened weights.
    chance = weight**0.7
    chance /= chance.sum()
    kept, share = thin(chance, _MOST_WARPS)
    prior = prior[kept] + np.log(np.maximum(share / chance[kept], 1))
    if kept[0] != 0:
        kept, prior = np.append(0, kept), np.append(np.log(_UNWARPED), prior)
    return warps[kept], prior, int(1.5 * _terms_needed(by_terms)) + 4


@dataclass(frozen=True)
class Posterior:
    """A mixture over components, each a warp with a setting, in which K is still unknown."""

    warps: np.ndarray
    owner: np.ndarray  # each component's warp
    settings: np.ndarray
    weight: np.ndarray
    cautious: np.ndarray  # the weights for bands and draws
    inverses: np.ndarray  # L⁻¹
    sieve: Sieve
    freedom: float | None
    log_evidence: float

    @property
    def terms(self) -> int:
        return self.inverses.shape[-1]

    @property
    def unwarped(self) -> float:
        """The probability that x needs no warp."""
        return float(self.weight @ (self.warps[self.owner, SHARE] == 0))

    @cached_property
    def term_weights(self) -> np.ndarray:
        return self.weight @ self.sieve.term_weights()

    @cached_property
    def noise_variance(self) -> float:
        return float(self.weight @ self.sieve.spread()[:, 0])

    @cached_property
    def _means(self) -> np.ndarray:
        """Each component's coefficients."""
        return ((self.sieve.scores * self.sieve.inclusion())[:, None, :] @ self.inverses)[:, 0]

    @cached_property
    def _members(self) -> np.ndarray:
        return self.owner == np.arange(len(self.warps))[:, None]

    @cached_property
    def _spread(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Under `cautious`: each warp's probability, and the mean and covariance of its coefficients."""
        z, inclusion = self.sieve.scores, self.sieve.inclusion()
        # Two terms are both in the model when the later one is.
        inner = np.minimum(inclusion[:, :, None], inclusion[:, None, :])
        inner -= inclusion[:, :, None] * inclusion[:, None, :]
        inner *= z[:, :, None] * z[:, None, :]
        np.einsum("...ii->...i", inner)[...] += self.sieve.spread()
        covariances = self.inverses.transpose(0, 2, 1) @ inner @ self.inverses
        weight = self._members @ self.cautious
        within = self._members * self.cautious / weight[:, None]
        mean = within @ self._means
        apart = self._means - mean[self.owner]
        covariances += apart[:, :, None] * apart[:, None, :]
        return weight, mean, np.tensordot(within, covariances, 1)

    def mean(self, design: np.ndarray) -> np.ndarray:
        """The posterior mean of linear functionals, given as warps by terms by points."""
        return (((self._members * self.weight) @ self._means)[:, None, :] @ design).sum(axis=0)[0]

    def moments(self, design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Their posterior mean, and their mean square about it under `cautious`."""
        weight, means, covariance = self._spread
        mean = self.mean(design)
        within = np.einsum("wkp,wkp->wp", covariance @ design, design)
        return mean, weight @ (np.maximum(within, 0) + ((means[:, None, :] @ design)[:, 0] - mean) ** 2)

    def draw(self, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draws of the warp, and of the coefficients."""
        components = rng.choice(len(self.weight), size, p=self.cautious)
        coefficients = np.empty((size, self.terms))
        for component in np.unique(components):
            rows = np.flatnonzero(components == component)
            coefficients[rows] = (
                self.sieve.draw(component, len(rows), rng, self.freedom) @ self.inverses[component]
            )
        return self.owner[components], coefficients


def fit(sample: Sample, least_terms: int, *, empirical: bool = False, warp: bool = True) -> Posterior:
    """The posterior, with more terms for as long as the data ask for them.

    With `empirical`, the warp, the smoothness and the scale are those of largest marginal likelihood.
    """
    warps, prior, terms = _search_warps(sample) if warp else (warping.IDENTITY, np.zeros(1), 24)
    most = min(MOST_TERMS, len(sample.x) + 8)
    terms = min(max(terms, least_terms, 16), most)
    while True:
        settings = _settings(sample, _SMOOTHNESS if terms <= 100 else (-0.5, 0.25, _ROUGH), 5, terms)
        if terms > 64 and len(warps) > 2:  # a long basis is dear, and leaves little for a warp to do
            lead = 1 + np.argmax(
                log_sum(solve(sample, warps[1:], settings[1::3], 64).log_evidence()) + prior[1:]
            )
            warps, prior = warps[[0, int(lead)]], prior[[0, int(lead)]]
        grid = solve(sample, warps, settings, terms)
        log_weight = (grid.log_evidence() + prior[:, None]).ravel()
        weight = normalised(log_weight)
        joint = grid.sieve.log_weight + np.repeat(prior, len(settings))[:, None]
        if terms == most or _terms_needed(joint) < 0.75 * terms:
            break
        terms = min(2 * terms, most)

    if empirical:
        kept, weight = np.array([np.argmax(log_weight)]), np.ones(1)
    else:
        kept, weight = thin(weight, _MOST_COMPONENTS if terms <= 100 else 8)
    # The number of terms that suits the whole curve is too small for its value at a peak. So a fixed part
    # of the weight behind the bands goes to a rough curve with all its terms.
    rough = np.flatnonzero(np.tile(settings[:, 0] == _ROUGH, len(warps)))
    chosen, share = thin(normalised(joint[rough, -1]), 8 if terms <= 100 else 2)
    cautious = np.append((1 - _ROUGH_SHARE) * weight, _ROUGH_SHARE * share)
    kept, weight = np.append(kept, rough[chosen]), np.append(weight, 0 * share)
    used, owner = np.unique(kept // len(settings), return_inverse=True)
    inverses = np.array([dtrtri(factor, lower=1)[0] for factor in grid.factors[kept]])
    jacobian = np.log(sample.weight).sum() - (len(sample.x) - 1) * np.log1p(-(sample.correlation**2))
    if sample.noise_freedom is not None:
        jacobian += 2 * lgamma(sample.noise_freedom / 2) - sample.noise_freedom * np.log(np.pi)
    return Posterior(
        warps[used],
        owner,
        settings[kept % len(settings)],
        weight,
        cautious,
        inverses,
        grid.sieve.take(kept).untruncated(weight == 0),
        sample.noise_freedom,
        float(log_sum(log_weight) + jacobian / 2),
    )
