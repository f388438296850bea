"""The posterior of an evenly sampled signal, as a curve over the samples' positions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from calibayes.checks import Floats
from calibayes.errors import InputError
from calibayes.numerics.denoising import Denoised
from calibayes.results import plotting
from calibayes.results.band import SpreadModel
from calibayes.results.curve import Curve

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PLOTTED = 20_000


@dataclass(frozen=True, eq=False)
class SignalModel(SpreadModel):
    """The signal is `origin` plus `noise` times what `fit` describes; with no `fit`, it is as observed."""

    observed: Floats
    origin: float
    noise: float
    fit: Denoised | None

    def draws(self, x: NDArray[Any], size: int, rng: np.random.Generator) -> Floats:
        if x.min() < 0 or x.max() > len(self.observed) - 1:
            raise InputError("There are no draws outside the signal: the data do not bound it there.")
        if self.fit is None:
            return np.tile(self._at(x, self.observed), (size, 1))
        return self.origin + self.noise * np.array([self._at(x, self.fit.draw(rng)) for _ in range(size)])

    def band_at(self, x: NDArray[Any], multiple: float) -> tuple[Floats, Floats, Floats]:
        if self.fit is None:
            estimate, half = self._at(x, self.observed), np.zeros(len(x))
        else:
            estimate = self.origin + self.noise * self._at(x, self.fit.mean)
            half = multiple * self.noise * self._at(x, self.fit.deviation)
        half[(x < 0) | (x > len(self.observed) - 1)] = np.inf
        return estimate, estimate - half, estimate + half

    def _at(self, x: NDArray[Any], values: Floats) -> Floats:
        return np.interp(x, np.arange(len(values), dtype=float), values)

    def largest_deviations(self, rng: np.random.Generator) -> Floats:
        if (fit := self.fit) is None:
            return np.zeros(1)
        size = int(np.clip(2**22 // len(fit.mean), 40, 400))
        return np.array([np.max(np.abs(fit.draw(rng) - fit.mean) / fit.deviation) for _ in range(size)])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SignalCurve(Curve):
    """A denoised signal. x counts the samples from 0."""

    model: SignalModel

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the samples, the estimate and its band. A long signal is thinned."""
        ax, observed = plotting.axes(ax), self.model.observed
        step = -(-len(observed) // MOST_PLOTTED)
        ax.plot(
            np.arange(0, len(observed), step), observed[::step], ".", ms=2, color=plotting.GREY, alpha=0.5
        )
        shown = slice(None, None, -(-len(self.x) // MOST_PLOTTED))
        x, estimate, low, high = (array[shown] for array in (self.x, self.estimate, self.low, self.high))
        plotting.line_with_band(ax, x, estimate, low, high, plotting.colour(0), linewidth=1)
        plotting.label(ax, x=self.x_name, y=self.quantity)
        return ax
