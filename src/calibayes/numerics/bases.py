"""The basis for regression, in the order in which the sieve takes its terms.

That is a constant, any features, a line in a warp of x, a line in x, and a parabola and cosines in the warp.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from calibayes.numerics import features, warps

POLYNOMIAL_TERMS = 4
# The cosines span this much beyond each end, so that they are not all level there. With the slack margin
# the first few are much like polynomials, which suits very smooth curves.
_MARGIN, _SLACK_MARGIN = 0.15, 0.45


@dataclass(frozen=True)
class Bases:
    """Some bases. Each has a warp, and the same number of places for features."""

    warps: np.ndarray
    features: np.ndarray

    @classmethod
    def of_warps(cls, rows: np.ndarray) -> "Bases":
        return cls(rows, np.zeros((len(rows), 0, 3)))

    @classmethod
    def of_features(cls, sets: np.ndarray) -> "Bases":
        return cls(warps.UNWARPED[:1].repeat(len(sets), axis=0), features.as_terms(sets))

    @classmethod
    def joined(cls, parts: Sequence["Bases"]) -> "Bases":
        sets, start = np.zeros((sum(map(len, parts)), max(part.places for part in parts), 3)), 0
        for part in parts:
            sets[start : start + len(part), : part.places] = part.features
            start += len(part)
        return cls(np.concatenate([part.warps for part in parts]), sets)

    def __len__(self) -> int:
        return len(self.warps)

    def __getitem__(self, rows: np.ndarray) -> "Bases":
        return Bases(self.warps[rows], self.features[rows])

    @property
    def places(self) -> int:
        return self.features.shape[1]

    @cached_property
    def is_warped(self) -> np.ndarray:
        return self.warps[:, warps.SHARE] > 0

    @property
    def has_features(self) -> np.ndarray:
        return np.asarray(self.features.any(axis=(1, 2)))

    def at(self, x: np.ndarray, terms: int) -> np.ndarray:
        """The features and the first `terms` other functions at x: bases by terms by points."""
        w = warps.warped(self.warps, x) if self.is_warped.any() else x
        whole = np.empty((self.places + max(terms, POLYNOMIAL_TERMS + 1), len(self), len(x)))
        table = whole[self.places :]
        margin = np.where(self.warps[:, warps.SHAPE, None] == warps.SLACK, _SLACK_MARGIN, _MARGIN)
        # With c(j) = cos(jθ), c(m + j) = 2 c(m) c(j) - c(m - j) doubles the number known at each step.
        cosines = table[POLYNOMIAL_TERMS - 1 :]
        cosines[0], cosines[1] = 1.0, np.cos((w + margin) * (np.pi / (1 + 2 * margin)))
        known = 1
        while known < len(cosines) - 1:
            more = min(known, len(cosines) - 1 - known)
            new = np.multiply(
                2 * cosines[known], cosines[1 : more + 1], out=cosines[known + 1 : known + more + 1]
            )
            new -= cosines[known - more : known][::-1]
            known += more
        whole[0], table[1], table[2], table[3] = 1.0, 2 * w - 1, 2 * (w - x), 6 * w * (w - 1) + 1
        if self.places:
            whole[1 : self.places + 1] = features.columns(self.features, x).transpose(1, 0, 2)
        return whole[: self.places + terms].transpose(1, 0, 2)


@cache
def frequencies(terms: int) -> np.ndarray:
    """The j by which the prior shrinks each term. It levels off at 1, so that the slowest waves are alike."""
    waves = np.maximum(np.arange(terms) - POLYNOMIAL_TERMS + 1.0, 1.0) / (1 + 2 * _MARGIN)
    return np.hypot(waves, 1.5) / np.hypot(1, 1.5)


def terms_for(half_waves: float) -> int:
    """The number of terms that reaches a wave of this frequency."""
    return int(POLYNOMIAL_TERMS + half_waves * (1 + 2 * _MARGIN))
