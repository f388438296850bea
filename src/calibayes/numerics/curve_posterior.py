"""The posterior of a curve, averaged over the number of terms, the smoothness, the scale and the basis."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import lgamma

import numpy as np

from calibayes.numerics.bases import Bases
from calibayes.numerics.basis_search import Choice, search
from calibayes.numerics.features import JUMP, JUMP_LEVEL, KIND
from calibayes.numerics.regression import ROUGH, Sample, settings_for, solve, terms_needed
from calibayes.numerics.sieve import Sieve, log_sum, normalised, thin

MOST_TERMS = 600
_SMOOTHNESS = (-0.5, ROUGH, 2.75)  # α; at -0.5 the terms do not shrink, and K alone does the smoothing
_ROUGH_SHARE = 0.3
_MOST_COMPONENTS = 24


@dataclass(frozen=True)
class Posterior:
    """A mixture over components, each a basis with a setting, in which K is still unknown."""

    sample: Sample
    bases: Bases
    owner: np.ndarray  # each component's basis
    settings: np.ndarray
    weight: np.ndarray
    cautious: np.ndarray  # the weights for bands and draws
    inverses: np.ndarray  # L⁻¹
    sieve: Sieve
    log_evidence: float
    choice: Choice

    @property
    def terms(self) -> int:
        return self.inverses.shape[-1] - self.bases.places

    @property
    def plain(self) -> float:
        """The probability that the curve needs no warp and no feature."""
        return float(self.weight @ ~(self.bases.is_warped | self.bases.has_features)[self.owner])

    def design(self, x: np.ndarray) -> np.ndarray:
        return self.bases.at(x, self.terms)

    @property
    def median_terms(self) -> int:
        """The median of K, and the likeliest basis's terms for features."""
        chance = self.weight @ self.sieve.term_weights[:, self.bases.places :]
        features = self.bases.features[np.argmax(self._members @ self.weight), :, KIND]
        return 1 + int(np.argmax(np.cumsum(chance) >= 0.5)) + int(np.count_nonzero(features))

    @cached_property
    def noise_variance(self) -> float:
        return float(self.weight @ self.sieve.spread[:, 0])

    @cached_property
    def fitted(self) -> tuple[np.ndarray, np.ndarray]:
        """The curve's `moments` at the sample's own x."""
        return self.moments(self.design(self.sample.x))

    @cached_property
    def _means(self) -> np.ndarray:
        """Each component's coefficients."""
        return ((self.sieve.scores * self.sieve.inclusion)[:, None, :] @ self.inverses)[:, 0]

    @cached_property
    def _members(self) -> np.ndarray:
        return self.owner == np.arange(len(self.bases))[:, None]

    @cached_property
    def _spread(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Under `cautious`: each basis's probability, and the mean and covariance of its coefficients."""
        z, inclusion = self.sieve.scores, self.sieve.inclusion
        # Two terms are both in the model when the later one is.
        inner = np.minimum(inclusion[:, :, None], inclusion[:, None, :])
        inner -= inclusion[:, :, None] * inclusion[:, None, :]
        inner *= z[:, :, None] * z[:, None, :]
        np.einsum("...ii->...i", inner)[...] += self.sieve.spread
        covariances = self.inverses.transpose(0, 2, 1) @ inner @ self.inverses
        weight = self._members @ self.cautious
        within = self._members * self.cautious / weight[:, None]
        mean = within @ self._means
        apart = self._means - mean[self.owner]
        covariances += apart[:, :, None] * apart[:, None, :]
        return weight, mean, np.tensordot(within, covariances, 1)

    def mean(self, design: np.ndarray) -> np.ndarray:
        """The posterior mean of linear functionals, given as bases by terms by points."""
        return (((self._members * self.weight) @ self._means)[:, None, :] @ design).sum(axis=0)[0]

    def moments(self, design: np.ndarray, *, sheer: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Their posterior mean, and their mean square about it under `cautious`.

        With `sheer`, the functionals are values of the curve, and each may lie on either side of a jump.
        """
        weight, means, covariance = self._spread
        mean = self.mean(design)
        within = np.einsum("wkp,wkp->wp", covariance @ design, design)
        for basis, term in self._jumps if sheer else ():
            square = covariance[basis, term, term] + means[basis, term] ** 2
            within[basis] += square * np.maximum(JUMP_LEVEL**2 - design[basis, term] ** 2, 0)
        return mean, weight @ (np.maximum(within, 0) + ((means[:, None, :] @ design)[:, 0] - mean) ** 2)

    def draw(self, size: int, rng: np.random.Generator, *, sheer: bool) -> Callable[[np.ndarray], np.ndarray]:
        """Draw curves. Returns the function that evaluates them on a design, as `moments` does."""
        components = rng.choice(len(self.weight), size, p=self.cautious)
        coefficients = np.empty((size, self.inverses.shape[-1]))
        for component in np.unique(components):
            rows = np.flatnonzero(components == component)
            draws = self.sieve.draw(component, len(rows), rng, self.sample.noise_freedom)
            coefficients[rows] = draws @ self.inverses[component]
        members = self._members[:, components]
        place = rng.uniform(-JUMP_LEVEL, JUMP_LEVEL, (size, 1 + self.bases.places))  # of a jump in its gap

        def curves(design: np.ndarray) -> np.ndarray:
            values = np.empty((size, design.shape[-1]))
            for basis, rows in enumerate(members):
                values[rows] = coefficients[rows] @ design[basis]
            for basis, term in self._jumps if sheer else ():
                rows, ramp = members[basis], design[basis, term]
                inside = np.flatnonzero(np.abs(ramp) < JUMP_LEVEL)
                step = np.where(ramp[inside] > place[rows, term, None], JUMP_LEVEL, -JUMP_LEVEL)
                values[np.ix_(rows, inside)] += coefficients[rows, term, None] * (step - ramp[inside])
            return values

        return curves

    @cached_property
    def _jumps(self) -> list[tuple[int, int]]:
        """The basis and the term of each jump."""
        return [(basis, 1 + place) for basis, place in np.argwhere(self.bases.features[..., KIND] == JUMP)]


def fit(sample: Sample, choice: Choice | None = None, *, least_terms: int, empirical: bool) -> Posterior:
    """The posterior, with more terms for as long as the data ask for them.

    With `empirical`, the basis, the smoothness and the scale are those of largest marginal likelihood.
    A `choice` of bases spares the search for them.
    """
    bases, prior, terms = choice or search(sample, least_terms)
    most = min(MOST_TERMS, len(sample.x) + 8)
    terms = min(max(terms, least_terms, 16), most)
    while True:
        settings = settings_for(sample, _SMOOTHNESS if terms <= 100 else (-0.5, 0.25, ROUGH), 4, terms)
        if terms > 64 and len(bases) > 2:  # many terms are dear, and leave little for another basis to do
            score = log_sum(solve(sample, bases, settings[1::3], 64).by_terms()) + prior
            kept = np.array([0, 1 + np.argmax(score[1:])])
            bases, prior = bases[kept], prior[kept]
        grid = solve(sample, bases, settings, terms)
        joint = (grid.log_weight + prior[:, None, None]).reshape(-1, terms)
        if terms == most or terms_needed(joint) < 0.75 * terms:
            break
        terms = min(2 * terms, most)

    log_weight = log_sum(joint)
    if empirical:
        kept, weight = np.array([np.argmax(log_weight)]), np.ones(1)
    else:
        kept, weight = thin(normalised(log_weight), _MOST_COMPONENTS if terms <= 100 else 8)
    # The number of terms that suits the whole curve is too small for its value at a peak. So a fixed part
    # of the weight behind the bands goes to a rough curve with all its terms.
    rough = np.flatnonzero(np.tile(settings[:, 0] == ROUGH, len(bases)))
    chosen, share = thin(normalised(joint[rough, -1]), 8 if terms <= 100 else 2)
    cautious = np.append((1 - _ROUGH_SHARE) * weight, _ROUGH_SHARE * share)
    kept, weight = np.append(kept, rough[chosen]), np.append(weight, 0 * share)
    used, owner = np.unique(kept // len(settings), return_inverse=True)
    jacobian = np.log(sample.weight).sum() - (len(sample.x) - 1) * np.log1p(-(sample.correlation**2))
    if sample.noise_freedom is not None:
        jacobian += 2 * lgamma(sample.noise_freedom / 2) - sample.noise_freedom * np.log(np.pi)
    return Posterior(
        sample,
        bases[used],
        owner,
        settings[kept % len(settings)],
        weight,
        cautious,
        grid.inverses(kept),
        grid.sieve.take(kept).untruncated(weight == 0),
        float(log_sum(log_weight) + jacobian / 2),
        Choice(bases, prior, terms),
    )
