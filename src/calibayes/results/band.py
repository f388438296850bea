"""Bands that lie some multiple of a spread away from the estimate."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from calibayes.checks import Floats
from calibayes.results.curve import CurveModel


class SpreadModel(CurveModel):
    """The multiple is Student's at a point. For the whole curve it is the largest deviation of draws."""

    @property
    def freedom(self) -> float:
        return np.inf

    @abstractmethod
    def band_at(self, x: NDArray[Any], multiple: float) -> tuple[Floats, Floats, Floats]:
        """The estimate and the band's limits."""

    @abstractmethod
    def largest_deviations(self, rng: np.random.Generator) -> Floats:
        """For each of many draws, its largest distance from the mean in pointwise standard deviations."""

    def multiple(self, level: float) -> float:
        return float(stdtrit(self.freedom, (1 + level) / 2))

    def evaluate(self, x: NDArray[Any], level: float) -> tuple[Floats, Floats, Floats]:
        return self.band_at(x, self.multiple(level))

    def simultaneous(self, x: NDArray[Any], level: float) -> tuple[Floats, Floats]:
        return self.band_at(x, max(float(np.quantile(self._deviations, level)), self.multiple(level)))[1:]

    @cached_property
    def _deviations(self) -> Floats:
        return self.largest_deviations(np.random.default_rng(0))
