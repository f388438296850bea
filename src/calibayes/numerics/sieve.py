"""The posterior of the sieve prior: K terms, each with a Gaussian coefficient, and K itself unknown.

Write the posterior precision of all the coefficients as L L', and let z = L⁻¹ (design' y). Because L is
triangular, the model with K terms is its leading block: L' times the coefficients is z + noise in the
first K places and 0 after. One factor therefore serves every K. In the white-noise model L is diagonal.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Sieve:
    """The joint posterior of K and of a setting of the other hyperparameters.

    Settings run along the first axis and terms along the last; place k stands for K = k + 1.
    """

    scores: np.ndarray  # z
    log_weight: np.ndarray  # log of prior times marginal likelihood
    variance: np.ndarray  # of the noise

    @classmethod
    def fit(
        cls,
        scores: np.ndarray,
        log_shrinkage: np.ndarray,
        log_prior: np.ndarray,
        total: float,
        freedom: float | None = None,
    ) -> "Sieve":
        """`log_shrinkage` is the log of each term's posterior over its prior standard deviation, given the
        terms before it, and `total` the data's sum of squares. With `freedom`, the noise's variance is
        integrated out; without, it is 1.
        """
        residual = total - (scores**2).cumsum(axis=-1)
        log_weight = log_shrinkage.cumsum(axis=-1) + log_prior
        if freedom is None:
            return cls(scores, log_weight - residual / 2, np.broadcast_to(1.0, scores.shape))
        residual = np.maximum(residual, 1e-14 * total)  # what rounding leaves of an exact fit
        return cls(scores, log_weight - freedom / 2 * np.log(residual), residual / freedom)

    def log_evidence(self) -> np.ndarray:
        """Of each setting, over all K."""
        return log_sum(self.log_weight)

    def take(self, settings: np.ndarray) -> "Sieve":
        return Sieve(self.scores[settings], self.log_weight[settings], self.variance[settings])

    def untruncated(self, settings: np.ndarray) -> "Sieve":
        """The same, with every term in the model at some settings."""
        log_weight = self.log_weight.copy()
        log_weight[settings, :-1] = -np.inf
        return Sieve(self.scores, log_weight, self.variance)

    @cached_property
    def term_weights(self) -> np.ndarray:
        """The posterior of K, given each setting."""
        return normalised(self.log_weight)

    @cached_property
    def inclusion(self) -> np.ndarray:
        """The probability that each term is in the model, given each setting."""
        return _from_here_on(self.term_weights)

    @cached_property
    def spread(self) -> np.ndarray:
        """The mean of each term's noise variance times whether it is in the model."""
        return _from_here_on(self.term_weights * self.variance)

    def draw(self, setting: int, size: int, rng: np.random.Generator, freedom: float | None) -> np.ndarray:
        """Draws of L' times the coefficients, given a setting."""
        terms = self.scores.shape[-1]
        last = rng.choice(terms, size, p=normalised(self.log_weight[setting]))
        variance = self.variance[setting, last]
        if freedom is not None:
            variance = variance * freedom / rng.chisquare(freedom, size)
        draws = self.scores[setting] + np.sqrt(variance)[:, None] * rng.standard_normal((size, terms))
        return draws * (np.arange(terms) <= last[:, None])


def log_sum(log_weight: np.ndarray) -> np.ndarray:
    """The log of the sum of the weights along the last axis."""
    top = log_weight.max(axis=-1, keepdims=True)
    return top[..., 0] + np.log(np.exp(np.maximum(log_weight - top, -700)).sum(axis=-1))


def normalised(log_weight: np.ndarray) -> np.ndarray:
    """Probabilities along the last axis."""
    relative = log_weight - log_weight.max(axis=-1, keepdims=True)
    weight = np.exp(np.maximum(relative, -100)) * (relative > -100)  # arithmetic near underflow is slow
    return weight / weight.sum(axis=-1, keepdims=True)


def thin(weight: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `most` places that stand for a discrete law, and their weights.

    Heavy places keep their own weight. The light ones are passed through in order at even steps of
    probability, so that their weight goes to neighbours rather than to the heavy places.
    """
    ranked = np.sort(weight)[::-1]
    steps = _from_here_on(ranked)[:most] / (most - np.arange(min(most, len(weight))))
    step = max(steps[np.argmax(ranked[:most] <= steps)] if len(weight) > most else 0.0, 2e-3)
    light = weight < step
    passed = np.floor((weight * light).cumsum() / step + 0.5)
    kept = (~light | (passed > np.concatenate([[0], passed[:-1]]))).nonzero()[0]
    weight = np.maximum(weight[kept], step)
    return kept, weight / weight.sum()


def _from_here_on(values: np.ndarray) -> np.ndarray:
    return values[..., ::-1].cumsum(axis=-1)[..., ::-1]
