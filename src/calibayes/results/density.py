"""A density with its band, and what follows from it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from calibayes.checks import Floats, Seed, as_points, check_level, check_number, check_rng, check_whole
from calibayes.errors import InputError
from calibayes.numerics.density import Posterior
from calibayes.numerics.laws import Points
from calibayes.progress import blocks
from calibayes.results.curve import Curve, CurveModel
from calibayes.results.estimate import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _some_rows(count: int, size: int, rng: np.random.Generator) -> Any:
    return rng.choice(count, size, replace=size > count)


@dataclass(frozen=True, eq=False)
class DensityModel(CurveModel):
    posterior: Posterior

    def evaluate(self, x: Floats, level: float) -> tuple[Floats, Floats, Floats]:
        heights = np.vstack([self.posterior.centre, self.posterior.pointwise(level)])
        estimate, low, high = self.posterior.density(heights, x)
        return estimate, low, high

    def simultaneous(self, x: Floats, level: float) -> tuple[Floats, Floats]:
        low, high = self.posterior.density(self.posterior.simultaneous(level), x)
        return low, high

    def draws(self, x: Floats, size: int, rng: np.random.Generator) -> Floats:
        heights = self.posterior.heights
        return self.posterior.density(heights[_some_rows(len(heights), size, rng)], x)


@dataclass(frozen=True, eq=False)
class _CdfModel(CurveModel):
    posterior: Posterior

    def _summaries(self, x: Floats, summarise: Callable[[Floats], Any]) -> Floats:
        spans = blocks("Distribution function", len(x), 1000, "points")
        return np.hstack([summarise(self.posterior.cdf(x[start:stop])) for start, stop in spans])

    def evaluate(self, x: Floats, level: float) -> tuple[Floats, Floats, Floats]:
        tails = [(1 - level) / 2, (1 + level) / 2]
        estimate, low, high = self._summaries(
            x, lambda rows: [rows.mean(axis=0), *np.quantile(rows, tails, axis=0)]
        )
        return estimate, np.minimum(low, estimate), np.maximum(high, estimate)

    def simultaneous(self, x: Floats, level: float) -> tuple[Floats, Floats]:
        whole = self.posterior.cdf(np.union1d(self.posterior.edges, self.posterior.atoms))
        reach = np.quantile(np.abs(whole - whole.mean(axis=0)).max(axis=1), level)
        estimate = self._summaries(x, lambda rows: rows.mean(axis=0))
        return (estimate - reach).clip(0), (estimate + reach).clip(0, 1)

    def draws(self, x: Floats, size: int, rng: np.random.Generator) -> Floats:
        picks = _some_rows(len(self.posterior.masses), size, rng)
        return self._summaries(x, lambda rows: rows[picks])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Density(Curve):
    """A density with its band. `x` is closest where the density is highest, and leaves out far outliers.

    Attributes
    ----------
    bounds
        The least and greatest values allowed, infinite where there is no bound.
    point_masses
        The probability of each value that repeats too often to come from a density. The curve's area is
        the rest; `cdf`, `quantile`, `probability`, `expectation` and `simulate` include them.
    effective_draws
        How many independent posterior draws the sampler's were worth.
    """

    model: DensityModel
    point_masses: Mapping[float, Estimate]
    histogram: tuple[Floats, Floats]  # heights and edges
    rug: Floats

    @property
    def bounds(self) -> tuple[float, float]:
        return self.model.posterior.bounds

    def cdf(self, points: Any = None) -> Curve:
        """The distribution function with its band, at `points` or at `x`."""
        model = _CdfModel(self.model.posterior)
        x = self.x if points is None else model.check(points)
        return Curve.from_model(
            model,
            x,
            level=self.level,
            quantity="Distribution function",
            method=self.method,
            x_name=self.x_name,
        )

    def quantile(self, q: Any = 0.5) -> Estimate:
        """A quantile of the fitted distribution, or several."""
        probabilities = as_points(q, "q")
        labels = tuple(check_level(each, "q") for each in probabilities.ravel().tolist())
        draws = np.sort(self.model.posterior.quantiles(probabilities).T)
        named = {"orders": labels} if probabilities.ndim else {"order": labels[0]}
        return self._estimate(np.median(draws, axis=-1), draws, "Quantile", order_name="q", **named)

    def probability(self, low: float | None = None, high: float | None = None) -> Estimate:
        """The probability of the range from `low` to `high`, both included. Either may be left open."""
        start, end = (
            open_end if value is None or value == open_end else check_number(value, name)
            for value, name, open_end in ((low, "low", -np.inf), (high, "high", np.inf))
        )
        if start > end:
            raise InputError(f"low must not be above high; got {low} and {high}.")
        cdf = self.model.posterior.cdf
        draws = np.sort((cdf(np.array([end])) - cdf(np.array([start]), closed=False))[:, 0].clip(0))
        return self._estimate(draws.mean(), draws, f"Probability of {start:g} to {end:g}")

    def expectation(self, function: Callable[[Floats], Any]) -> Estimate:
        """The mean of `function(x)` under the fitted distribution. `function` takes and returns an array."""

        def checked(x: Floats) -> Floats:
            try:
                values = np.broadcast_to(np.asarray(function(x), float), x.shape)
            except (TypeError, ValueError) as error:
                raise InputError(
                    f"function must turn an array of x into an array of numbers: {error}"
                ) from error
            if not (finite := np.isfinite(values)).all():
                raise InputError(
                    f"function is not finite at x = {x[~finite][0]:g}. Set bounds to keep x from there."
                )
            return values

        with np.errstate(all="ignore"):
            draws = np.sort(self.model.posterior.expectation(checked))
        return self._estimate(draws.mean(), draws, "Expectation")

    def simulate(self, size: int = 1000, rng: Seed = None) -> Floats:
        """New observations from the fitted distribution."""
        return self.model.posterior.simulate(check_whole(size, "size", at_most=10**9), check_rng(rng))

    def _estimate(self, estimate: Any, draws: Floats, quantity: str, **fields: Any) -> Estimate:
        return Estimate.from_law(
            estimate, Points(draws), level=self.level, quantity=quantity, method=self.method, **fields
        )

    def to_dict(self) -> dict[str, Any]:
        masses = [
            {"x": x, "estimate": each.estimate, "low": each.low, "high": each.high}
            for x, each in self.point_masses.items()
        ]
        return {**super().to_dict(), "bounds": list(self.bounds), "point_masses": masses}

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the curve and its band over the data's histogram, with a rug for a small sample."""
        return plot_densities({None: self}, ax)


def plot_densities(
    densities: Mapping[Any, Density], ax: Axes | None = None, legend_title: str | None = None
) -> Axes:
    """Draw one density, or overlay one for each group."""
    from calibayes.results import plotting

    ax = plotting.axes(ax)
    lines, top = [], ax.get_ylim()[1] if ax.has_data() else 0.0
    first_colour, alone = len(ax.patches), len(densities) == 1
    for place, each in enumerate(densities.values()):
        shade = plotting.colour(first_colour + place)
        ax.stairs(
            *each.histogram,
            fill=alone,
            color=plotting.GREY if alone else shade,
            alpha=0.22,
            linewidth=0.8 * (not alone),
        )
        order = np.argsort(each.x)
        x, estimate, low, high = (values[order] for values in (each.x, each.estimate, each.low, each.high))
        dashes = ("-", "--", ":", "-.")[place // len(plotting.COLOURS) % 4]
        lines.append(plotting.line_with_band(ax, x, estimate, low, high, shade, linestyle=dashes))
        across = ax.get_xaxis_transform()
        ax.vlines(each.rug, 0, 0.02, transform=across, color=shade, alpha=0.5, linewidth=0.6)
        for at, mass in each.point_masses.items():
            height = 0.94 - 0.06 * place
            ax.plot([at, at], [0, height], "-o", transform=across, color=shade, markevery=[1], linewidth=1)
            words = f"  {mass.estimate:.1%} at {at:g}"
            ax.text(at, height, words, transform=across, color=shade, va="center", fontsize="small")
        top = max(top, _ceiling(each))
    ax.set_ylim(0, top or None)
    plotting.label(ax, x=each.x_name, y="Density")
    if None not in densities:
        plotting.legend(ax, lines, list(densities), title=legend_title)
    return ax


def _ceiling(density: Density) -> float:
    """The top of the plot. A density may run to infinity at a bound, so what lies hard by one is left out."""
    margin = np.ptp(density.x) / 200
    inner = (density.x >= density.bounds[0] + margin) & (density.x <= density.bounds[1] - margin)
    return 1.08 * max(density.high[inner].max(initial=0), density.histogram[0].max())
