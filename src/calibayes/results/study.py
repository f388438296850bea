"""The outcome of a coverage study."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from calibayes.checks import Floats, plural
from calibayes.results.result import MOST_ROWS_PRINTED, Result, frozen, plain
from calibayes.results.text import Report, cells, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIGURES = ("truth", "rate", "low", "high", "too_low", "too_high", "width", "bias", "rmse", "failures")
MOST_ERRORS_NAMED = 3
MOST_NAMED_LINES = 10


def rate_limits(rate: Any, repeats: int) -> tuple[Floats, Floats]:
    """Wilson's 95% interval for a rate."""
    pull = 1.959964**2 / repeats
    centre, half = rate + pull / 2, np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return np.clip((centre - half) / (1 + pull), 0, rate), np.clip((centre + half) / (1 + pull), rate, 1)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study(Result):
    """How an interval fared against a known truth. The figures are floats, or arrays shaped like `truth`.

    Attributes
    ----------
    rate, low, high
        The share of all repeats whose interval held the truth, and its 95% Monte Carlo interval.
    too_low, too_high
        The shares of all repeats whose interval lay wholly below the truth, and wholly above it.
    width, bias, rmse
        The mean width, and the estimate's mean and root-mean-square error, over the repeats that answered.
    failures, errors
        How many repeats raised or gave NaN for a limit, and the message of each that raised, by its number.
    rates
        The rate at each level checked.
    estimates, lows, highs
        Each repeat's answer, repeats first; NaN where it failed.
    """

    truth: Any
    n: int
    repeats: int
    rate: Any
    low: Any
    high: Any
    too_low: Any
    too_high: Any
    width: Any
    bias: Any
    rmse: Any
    failures: Any
    errors: Mapping[int, str]
    rates: Mapping[float, Any]
    estimates: Floats
    lows: Floats
    highs: Floats
    orders: tuple[float, ...] | None = None
    order_name: str = "order"

    @classmethod
    def from_repeats(
        cls,
        estimates: Floats,
        lows: Floats,
        highs: Floats,
        *,
        truth: Floats,
        level: float,
        other_rates: Mapping[float, Floats],
        errors: Mapping[int, str],
        **fields: Any,
    ) -> Study:
        """Summarise the repeats' answers. `fields` are the other attributes."""
        repeats = len(lows)
        answered = ~(np.isnan(lows) | np.isnan(highs))
        rate = ((lows <= truth) & (truth <= highs)).mean(axis=0)
        notes = _failure_notes(errors, answered)
        unbounded = (np.isinf(lows) | np.isinf(highs)).reshape(repeats, -1).any(axis=1).sum()
        if unbounded:
            notes.append(f"The width is infinite: a limit was infinite in {plural(unbounded, 'repeat')}.")
        with np.errstate(invalid="ignore", over="ignore"):  # infinite limits, or no repeat that answered
            if np.isnan(estimates).all() and answered.any():
                estimates = lows / 2 + highs / 2
                notes.append("The procedure gives no estimate, so bias and rmse are those of the midpoint.")

            def average(values: Floats) -> Floats:
                return np.where(answered, values, 0).sum(axis=0) / answered.sum(axis=0)

            figures = {
                "width": average(highs - lows),
                "bias": average(estimates - truth),
                "rmse": np.sqrt(average((estimates - truth) ** 2)),
            }
        figures |= dict(zip(("low", "high"), rate_limits(rate, repeats), strict=True))
        figures |= {"truth": truth, "rate": rate, "failures": repeats - answered.sum(axis=0)}
        figures |= {"too_low": (answered & (highs < truth)).mean(axis=0)}
        figures |= {"too_high": (answered & (lows > truth)).mean(axis=0)}
        figures |= {"estimates": estimates, "lows": lows, "highs": highs}
        return cls(
            **{name: frozen(value) for name, value in figures.items()},
            rates={each: frozen(value) for each, value in sorted({**other_rates, level: rate}.items())},
            repeats=repeats,
            level=level,
            errors=errors,
            notes=tuple(notes),
            **fields,
        )

    def _figures(self) -> dict[str, list[Any]]:
        size = np.size(self.truth)
        labels = {self.order_name: list(self.orders) * (size // len(self.orders))} if self.orders else {}
        return labels | {name: np.ravel(getattr(self, name)).tolist() for name in FIGURES}

    def columns(self) -> dict[str, list[Any]]:
        shared = {
            name: [getattr(self, name)] * np.size(self.truth) for name in ("level", "n", "repeats", "method")
        }
        return self._figures() | shared

    def to_dict(self) -> dict[str, Any]:
        rates = {level: plain(rate) for level, rate in self.rates.items()}
        return {**self._dict_of(*FIGURES, "n", "repeats"), "rates": rates, "errors": dict(self.errors)}

    def report(self, most_rows: int | None = MOST_ROWS_PRINTED) -> Report:
        figures = {name: column[:most_rows] for name, column in self._figures().items()}
        shown = cells(figures, labels=(self.order_name,))
        for name in ("rate", "low", "high", "too_low", "too_high"):
            shown[name] = [f"{share:.3f}" for share in figures[name]]
        hidden = np.size(self.truth) - len(figures["rate"])
        more = (f"{hidden:,} more rows are not shown; to_frame() has them all.",) if hidden else ()
        return Report(
            f"Coverage of {percent(self.level)} intervals from {self.method}, "
            f"in {plural(self.repeats, 'sample')} of size {self.n:,}",
            shown,
            ("low and high are the rate's own 95% Monte Carlo limits.", *more, *self.notes),
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw actual against nominal coverage. An honest interval lies on the diagonal or above it."""
        from calibayes.results import plotting

        ax = plotting.axes(ax, (4.8, 4.6))
        levels = np.array(list(self.rates))
        lines = []
        for place, rates in enumerate(np.reshape(list(self.rates.values()), (len(levels), -1)).T):
            bars = np.abs(np.array(rate_limits(rates, self.repeats)) - rates)
            style: Any = {"color": plotting.colour(place), "marker": plotting.marker(place), "markersize": 4}
            lines.append(ax.errorbar(levels, rates, bars, capsize=2, linewidth=1, **style).lines[0])
        start = max(min(levels.min(), np.min(list(self.rates.values())), 0.85) - 0.05, -0.02)
        ax.plot([start, 1], [start, 1], color=plotting.GREY, linewidth=0.8, linestyle="--", zorder=0)
        ax.set(xlim=(start, 1.01), ylim=(start, 1.01))
        if 1 < len(lines) <= MOST_NAMED_LINES:
            name = self.order_name if self.orders else "truth"
            plotting.legend(ax, lines, [f"{name} {value:g}" for value in self._figures()[name]])
        title = f"{plural(self.repeats, 'sample')} of size {self.n:,}"
        plotting.label(ax, x="Nominal coverage", y="Actual coverage", title=title)
        return ax


def _failure_notes(errors: Mapping[int, str], answered: Any) -> list[str]:
    notes = []
    if errors:
        common = Counter(errors.values()).most_common(MOST_ERRORS_NAMED)
        named = "; ".join(f"{message:.200} ({plural(times, 'time')})" for message, times in common)
        notes.append(f"{plural(len(errors), 'repeat')} raised an error, counted as a miss: {named}")
    blank = (~answered).reshape(len(answered), -1).any(axis=1).sum() - len(errors)
    if blank:
        notes.append(f"{plural(blank, 'repeat')} gave NaN for a limit, counted as a miss.")
    return notes
