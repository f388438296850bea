"""A curve with its band."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from calibayes.checks import Floats, Seed, as_points, check_level, check_rng, check_whole
from calibayes.results.result import MOST_ROWS_PRINTED, Labelled, frozen
from calibayes.results.text import Report, cells, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POINTS_PRINTED = 11


class CurveModel(ABC):
    """A posterior over curves, which can be asked about any points. x is the last axis of each answer."""

    def check(self, points: Any) -> NDArray[Any]:
        """Turn a user's points into the vector that the other methods take."""
        return np.atleast_1d(as_points(points, "points")).copy()

    @abstractmethod
    def evaluate(self, x: NDArray[Any], level: float) -> tuple[Floats, Floats, Floats]:
        """The estimate, and the lower and upper limits of the pointwise band."""

    @abstractmethod
    def simultaneous(self, x: NDArray[Any], level: float) -> tuple[Floats, Floats]:
        """The band that holds the whole curve."""

    @abstractmethod
    def draws(self, x: NDArray[Any], size: int, rng: np.random.Generator) -> Floats:
        """Whole curves, with the draws' axis first."""

    def point_details(self, x: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """Further columns, each with the estimate's shape."""
        return {}


@dataclass(frozen=True, eq=False)
class _PickedModel(CurveModel):
    model: CurveModel
    index: tuple[Any, ...]

    def check(self, points: Any) -> NDArray[Any]:
        return self.model.check(points)

    def evaluate(self, x: NDArray[Any], level: float) -> tuple[Floats, Floats, Floats]:
        estimate, low, high = self.model.evaluate(x, level)
        return estimate[self.index], low[self.index], high[self.index]

    def simultaneous(self, x: NDArray[Any], level: float) -> tuple[Floats, Floats]:
        low, high = self.model.simultaneous(x, level)
        return low[self.index], high[self.index]

    def draws(self, x: NDArray[Any], size: int, rng: np.random.Generator) -> Floats:
        return self.model.draws(x, size, rng)[(slice(None), *self.index)]

    def point_details(self, x: NDArray[Any]) -> dict[str, NDArray[Any]]:
        return {name: values[self.index] for name, values in self.model.point_details(x).items()}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Curve(Labelled):
    """A curve with its pointwise band. x is the last axis, after samples and orders where there are several.

    Attributes
    ----------
    x, estimate, low, high
        The points, the curve there, and its band at `level`.
    x_name
        What x is, in words.
    """

    x: NDArray[Any]
    estimate: Floats
    low: Floats
    high: Floats
    model: CurveModel
    x_name: str = "x"
    band_name: str = "pointwise"  # what `low` and `high` hold, for the heading

    @classmethod
    def from_model(cls, model: CurveModel, x: NDArray[Any], *, level: float, **fields: Any) -> Self:
        """Evaluate `model` at `x`. `fields` are the other attributes."""
        fields["details"] = {name: frozen(value) for name, value in fields.get("details", {}).items()}
        return cls(**_evaluate(model, x, level), model=model, level=level, **fields)

    def at(self, points: Any) -> Self:
        """The same curve at other points."""
        return replace(self, **_evaluate(self.model, self.model.check(points), self.level))

    def band(self, level: float | None = None, simultaneous: bool = False) -> tuple[Floats, Floats]:
        """The band `(low, high)` at any level: at each point alone, or for the whole curve."""
        level = self.level if level is None else check_level(level)
        return (
            self.model.simultaneous(self.x, level) if simultaneous else self.model.evaluate(self.x, level)[1:]
        )

    def draws(self, size: int = 100, rng: Seed = None) -> Floats:
        """Whole curves from the posterior, at `x`. The draws' axis comes first."""
        most = max(10**9 // self.estimate.size, 1)
        return self.model.draws(self.x, check_whole(size, "size", at_most=most), check_rng(rng))

    def sel(self, sample: Hashable = None, order: float | None = None) -> Self:
        """The curve for one sample, one order, or both, by label."""
        index, changes = self._select(sample, order)
        arrays: dict[str, Any] = {name: getattr(self, name)[index] for name in ("estimate", "low", "high")}
        return replace(self, model=_PickedModel(self.model, index), **arrays, **changes)

    def columns(self) -> dict[str, list[Any]]:
        values = {"x": np.broadcast_to(self.x, self.estimate.shape)}
        values |= {name: getattr(self, name) for name in ("estimate", "low", "high", "level", "unit")}
        return self._tidy({**values, **self.model.point_details(self.x), **self.details}, self.estimate.shape)

    def to_dict(self) -> dict[str, Any]:
        labels = [
            name for name in ("samples", "sample", "orders", "order") if getattr(self, name) is not None
        ]
        return self._dict_of("quantity", *labels, "x", "estimate", "low", "high", "unit")

    def report(self, most_rows: int | None = MOST_ROWS_PRINTED) -> Report:
        size = len(self.x)
        points = np.arange(size)
        if size > 2 * POINTS_PRINTED:
            points = np.linspace(0, size - 1, POINTS_PRINTED).round().astype(int)
        values = {self.x_name: np.broadcast_to(self.x[points], (*self._axes, len(points)))}
        values |= {name: getattr(self, name)[..., points] for name in ("estimate", "low", "high")}
        values |= self.model.point_details(self.x[points])
        columns = self._tidy(values, values["estimate"].shape)
        shown = {name: column[:most_rows] for name, column in columns.items() if column[0] is not None}
        notes = self.notes
        if len(shown["estimate"]) < self.estimate.size:
            notes = (f"Shown: {len(shown['estimate']):,} of {self.estimate.size:,} points.", *notes)
        unit = f" ({self.unit})" if self.unit else ""
        return Report(
            f"{self.quantity}{unit}, with a {percent(self.level)} "
            f"{self.band_name} band; method: {self.method}",
            cells(shown, labels=(self.sample_name, self.order_name, self.x_name)),
            notes,
            left=int(self.sample_name in shown),
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the curve and its band."""
        from calibayes.results import plotting

        ax = plotting.axes(ax)
        rows = (values.reshape(-1, len(self.x)) for values in (self.estimate, self.low, self.high))
        for place, (estimate, low, high) in enumerate(zip(*rows, strict=True)):
            plotting.line_with_band(ax, self.x, estimate, low, high, plotting.colour(place))
        plotting.label(ax, x=self.x_name, y=self.quantity)
        return ax


def _evaluate(model: CurveModel, x: NDArray[Any], level: float) -> dict[str, Any]:
    arrays = (x, *model.evaluate(x, level))
    return {name: frozen(array) for name, array in zip(("x", "estimate", "low", "high"), arrays, strict=True)}
