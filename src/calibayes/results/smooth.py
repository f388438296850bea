"""A smoothed curve, with its slope and its prediction band."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from calibayes.checks import Floats, check_level
from calibayes.data.pairs import Axis
from calibayes.errors import InputError
from calibayes.numerics.smoothing import Smoothed
from calibayes.results import plotting
from calibayes.results.band import SpreadModel
from calibayes.results.curve import Curve, CurveModel
from calibayes.results.scatter import Scatter
from calibayes.results.text import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

OUTSIDE = "Some points lie outside the range of x, where the data do not bound the curve."
_BLOCK = 2**19  # entries of the basis that are held at once
_STEP = 1e-6  # of the difference that gives the slope
_BAND_DRAWS = 2000


@dataclass(frozen=True, eq=False)
class RangeModel(CurveModel):
    """A model of a curve that is known from `start` over `span`, in the numbers of an axis."""

    axis: Axis
    start: float
    span: float

    def check(self, points: Any) -> NDArray[Any]:
        if self.axis == Axis():
            return super().check(points)
        numbers = self.axis.encode(points if np.ndim(points) else [points], "points")
        if not len(numbers) or np.isnan(numbers).any():
            raise InputError("points must hold at least one value, and none that is missing.")
        if self.axis.labels is not None:
            return self.axis.decode(numbers)
        return (
            self.axis.origin + np.rint(numbers * 86400e6).astype("m8[us]")
            if (numbers % 1).any()
            else self.axis.decode(numbers)
        )

    def scaled(self, x: NDArray[Any]) -> Floats:
        """Points on the scale where the data span [0, 1]."""
        with np.errstate(over="ignore"):
            return np.clip((self.axis.encode(x, "points") - self.start) / self.span, -1, 2)


@dataclass(frozen=True, eq=False)
class SieveModel(RangeModel, SpreadModel):
    """The sieve's posterior of a curve, or of its slope, in the user's units."""

    fit: Smoothed
    origin: float
    unit: float
    binary: bool
    is_slope: bool = False

    @property
    def freedom(self) -> float:
        return self.fit.freedom

    def draws(self, x: NDArray[Any], size: int, rng: np.random.Generator) -> Floats:
        u = self.scaled(x)
        if np.isinf(self._stretch(u)).any():
            raise InputError(
                "There are no draws outside the range of x: the data do not bound the curve there."
            )
        mean = self._moments(u)[0]
        return self._in_units(u, mean + self._stretch(u) * (self._raw_draws(u, size, rng) - mean))

    def predict(self, x: NDArray[Any], level: float) -> tuple[Floats, Floats]:
        """The band for one new observation at each point."""
        if self.fit.noise_variance is None or self.is_slope:
            what = "a slope" if self.is_slope else "a 0/1 outcome"
            raise InputError(f"There is no prediction band for {what}; band() gives that of the curve.")
        u = self.scaled(x)
        mean, deviation = self._moments(u)
        noise = np.interp(u, self.fit.groups.middle, np.sqrt(self.fit.noise_variance))
        half = self.multiple(level) * np.hypot(deviation * self._stretch(u), noise)
        return self._in_units(u, mean - half), self._in_units(u, mean + half)

    def band_at(self, x: NDArray[Any], multiple: float) -> tuple[Floats, Floats, Floats]:
        u = self.scaled(x)
        mean, deviation = self._moments(u)
        bias = np.zeros((2, 1)) if self.is_slope else self.fit.bias.at(u)
        below, above = multiple * np.sqrt(deviation**2 + bias) * self._stretch(u)
        estimate, low, high = self._in_units(u, np.array([mean, mean - below, mean + above]))
        return estimate, low, high

    def _in_units(self, u: Floats, values: Floats) -> Floats:
        fit = self.fit
        if not self.is_slope:
            return (
                expit(values) if self.binary else self.origin + self.unit * (fit.centre + fit.unit * values)
            )
        if self.binary:
            rate = expit(np.clip(replace(self, is_slope=False)._moments(u)[0], -30, 30))
            return values * rate * (1 - rate) / self.span
        return values * fit.unit * self.unit / self.span

    @property
    def _overhang(self) -> float:
        """How far past the ends the band is finite: a few of the gaps between points."""
        return min(0.1, 4 / self.fit.groups.count.sum())

    def _stretch(self, u: Floats) -> Floats:
        """The factor on the spread, for doubt about the noise; it grows without limit past the ends."""
        room = 1 - np.maximum(np.abs(u - 0.5) - 0.5, 0) / self._overhang
        widening = np.interp(u, self.fit.groups.middle, self.fit.widening)
        return np.divide(widening, room, out=np.full(len(u), np.inf), where=room > 0)

    def _design(self, u: Floats) -> Floats:
        basis, inside = self.fit.posterior.design, np.clip(u, 0, 1)
        if self.is_slope:
            return (basis(inside + _STEP) - basis(inside - _STEP)) / (2 * _STEP)
        design, past = basis(inside), np.flatnonzero(u != inside)
        if len(past):  # carry the trend on by reflection through the end, and then hold it
            mirror = inside[past] - np.clip(u[past] - inside[past], -self._overhang, self._overhang)
            design[..., past] += design[..., past] - basis(mirror)
        return design

    def _in_blocks(self, u: Floats, compute: Callable[[Floats], Any]) -> Floats:
        posterior = self.fit.posterior
        size = max(_BLOCK // (posterior.terms * len(posterior.bases)), 256)
        blocks = (self._design(u[at : at + size]) for at in range(0, len(u), size))
        return np.concatenate([compute(design) for design in blocks], axis=-1)

    def _moments(self, u: Floats) -> tuple[Floats, Floats]:
        mean, variance = self._in_blocks(u, partial(self.fit.posterior.moments, sheer=not self.is_slope))
        return mean, np.sqrt(variance) + 1e-15

    def _raw_draws(self, u: Floats, size: int, rng: np.random.Generator) -> Floats:
        return self._in_blocks(u, self.fit.posterior.draw(size, rng, sheer=not self.is_slope))

    def largest_deviations(self, rng: np.random.Generator) -> Floats:
        u = np.linspace(0, 1, max(201, 3 * self.fit.posterior.terms))
        mean, deviation = self._moments(u)
        draws = self._raw_draws(u, _BAND_DRAWS, rng)
        return (np.abs(draws - mean) / deviation).max(axis=1)


@dataclass(frozen=True, eq=False)
class ConstantModel(RangeModel):
    """A constant y. A 0/1 outcome that never varies still bounds its rate only by the number of `trials`."""

    value: float
    trials: int | None = None

    def evaluate(self, x: NDArray[Any], level: float) -> tuple[Floats, Floats, Floats]:
        inside = np.abs(self.scaled(x) - 0.5) <= 0.5 + 1e-12
        estimate = np.full(len(x), self.value)
        if self.trials is None:
            return estimate, np.where(inside, estimate, -np.inf), np.where(inside, estimate, np.inf)
        doubt = np.where(inside, 1 - ((1 - level) / 2) ** (1 / self.trials), 1)
        return estimate, np.maximum(estimate - doubt, 0), np.minimum(estimate + doubt, 1)

    def simultaneous(self, x: NDArray[Any], level: float) -> tuple[Floats, Floats]:
        return self.evaluate(x, level)[1:]

    def draws(self, x: NDArray[Any], size: int, rng: np.random.Generator) -> Floats:
        doubt = np.zeros(size) if self.trials is None else rng.beta(1, self.trials, size)
        return np.repeat(self.value + (1 - 2 * (self.value == 1)) * doubt[:, None], len(x), axis=1)

    def predict(self, x: NDArray[Any], level: float) -> tuple[Floats, Floats]:
        return self.simultaneous(x, level)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SmoothCurve(Curve):
    """The mean of y along x, with its band. Beside what any `Curve` does, it has a slope and predicts."""

    model: SieveModel | ConstantModel
    scatter: Scatter
    is_slope: bool = False

    def at(self, points: Any) -> Self:
        curve = super().at(points)
        notes = tuple(note for note in self.notes if note != OUTSIDE)
        outside = (np.abs(self.model.scaled(curve.x) - 0.5) > 0.5 + 1e-12).any()
        return replace(curve, notes=(*notes, OUTSIDE) if outside else notes)

    def prediction_band(self, level: float | None = None) -> tuple[Floats, Floats]:
        """The band `(low, high)` that holds one new observation at each of `x`."""
        return self.model.predict(self.x, self.level if level is None else check_level(level))

    def slope(self) -> Self:
        """The slope at each of `x` as a curve with its own bands and draws: per day, where x is dates."""
        if self.is_slope:
            raise InputError("This curve is already a slope.")
        model = self.model
        model = (
            replace(model, is_slope=True)
            if isinstance(model, SieveModel)
            else replace(model, value=0.0, trials=None)
        )
        unit = "per day" if model.axis.origin is not None else f"per unit of {self.x_name}"
        return replace(self, model=model, quantity=f"slope of {self.quantity}", unit=unit, is_slope=True).at(
            self.x
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the data, the curve and its band."""
        ax = plotting.axes(ax)
        if self.is_slope:
            ax.axhline(0, color=plotting.GREY, linewidth=0.8)
        entries = [] if self.is_slope else [self.scatter.draw(ax)]
        numbers = self.model.axis.encode(self.x, "x")
        order = np.argsort(numbers)
        estimate, low, high = (array[order] for array in (self.estimate, self.low, self.high))
        line = plotting.line_with_band(
            ax, self.scatter.place(numbers[order]), estimate, low, high, plotting.colour(0)
        )
        entries.append((line, f"curve, with {percent(self.level)} {self.band_name} band"))
        self.scatter.label(ax, f"{self.quantity} ({self.unit})" if self.unit else self.quantity)
        plotting.legend(ax, *zip(*entries, strict=True))
        return ax
