"""The sieve prior in the white-noise model: each coefficient is seen once, with noise of variance 1."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibayes.numerics.sieve import Sieve, log_sum, normalised


@dataclass(frozen=True)
class Sequence:
    """The posterior of the coefficients. K ends at an edge of the blocks, inside which the prior is level."""

    observed: np.ndarray
    edges: np.ndarray
    kept: np.ndarray  # settings by blocks: the share of an observation that a term in the model keeps
    weight: np.ndarray  # of each setting
    sieve: Sieve
    log_evidence: float

    @classmethod
    def fit(
        cls,
        observed: np.ndarray,
        edges: np.ndarray,
        deviations: np.ndarray,
        log_prior: np.ndarray,
        *,
        empirical: bool = False,
    ) -> "Sequence":
        """`deviations` are the prior's, by setting and block; `log_prior` is K's at each block's end."""
        power = np.add.reduceat(observed**2, edges[:-1])
        shrunk = 1 / (1 + deviations**2)
        kept = deviations**2 * shrunk
        # Beside a strong signal the residual would round away, so the shrinkage carries it, term by term.
        log_shrinkage = (np.diff(edges) * np.log(shrunk) - power * shrunk) / 2
        beyond = np.append(np.cumsum(power[::-1])[::-1][1:], 0)
        sieve = Sieve.fit(np.zeros_like(kept), log_shrinkage, log_prior - beyond / 2, 0.0)
        evidence = sieve.log_evidence()
        weight = np.eye(len(evidence))[np.argmax(evidence)] if empirical else normalised(evidence)
        total = evidence.max() if empirical else log_sum(evidence) - np.log(len(evidence))
        return cls(observed, edges, kept, weight, sieve, float(total - len(observed) * np.log(2 * np.pi) / 2))

    @cached_property
    def _shares(self) -> np.ndarray:
        """The posterior mean of the share kept, and of its square, for each coefficient."""
        first = self.sieve.inclusion * self.kept
        return np.repeat(
            [self.weight @ first, self.weight @ (first * self.kept)], np.diff(self.edges), axis=1
        )

    def mean(self) -> np.ndarray:
        return self._shares[0] * self.observed

    def variance(self) -> np.ndarray:
        first, second = self._shares
        return first + np.maximum(second - first**2, 0) * self.observed**2

    def draw(self, size: int, rng: np.random.Generator) -> np.ndarray:
        settings = rng.choice(len(self.weight), size, p=self.weight)
        last = (np.cumsum(self.sieve.term_weights, axis=1)[settings] < rng.random((size, 1))).sum(axis=1)
        kept = self.kept[settings] * (np.arange(self.kept.shape[1]) <= last[:, None])
        kept = np.repeat(kept, np.diff(self.edges), axis=1)
        return kept * self.observed + np.sqrt(kept) * rng.standard_normal(kept.shape)
