"""An estimate with its interval."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from calibayes.checks import Floats, Seed, check_level, check_rng, check_whole
from calibayes.numerics.laws import Law, Picked, Stacked
from calibayes.results.result import MOST_ROWS_PRINTED, Labelled, frozen
from calibayes.results.text import Report, cells, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate(Labelled):
    """An estimate with its interval: floats, or arrays with samples first and orders last.

    Attributes
    ----------
    estimate, low, high
        The estimate and its limits at `level`. A limit that the data cannot bound is infinite, and a
        sample with no estimate has NaN; `notes` says why.
    law
        The quantile functions that the limits come from.
    source
        What tells apart the data behind the estimate, so that `compare` can refuse to treat two
        results from the same data as independent.
    """

    estimate: Any
    low: Any
    high: Any
    law: Law
    source: tuple[Any, ...] = ()

    @classmethod
    def from_law(cls, estimate: Floats | float, law: Law, *, level: float, **fields: Any) -> Self:
        """Read the limits from `law`. `fields` are the other attributes."""
        low, high = law.limits(level)
        fields["details"] = {name: frozen(value) for name, value in fields.get("details", {}).items()}
        return cls(
            estimate=frozen(estimate), low=frozen(low), high=frozen(high), law=law, level=level, **fields
        )

    @classmethod
    def stack(cls, parts: Mapping[Any, Estimate], sample_name: str = "group") -> Estimate:
        """Join estimates of one quantity, each of a single sample, into one with a row for each."""
        each: Sequence[Estimate] = list(parts.values())
        shared = [note for note in each[0].notes if all(note in part.notes for part in each)]
        own = [f"{name}: {note}" for name, part in parts.items() for note in part.notes if note not in shared]
        arrays: dict[str, Any] = {
            name: frozen([getattr(part, name) for part in each]) for name in ("estimate", "low", "high")
        }
        return replace(
            each[0],
            **arrays,
            law=Stacked(tuple(part.law for part in each)),
            samples=tuple(parts),
            sample_name=sample_name,
            notes=(*shared, *own),
            details={name: frozen([part.details[name] for part in each]) for name in each[0].details},
            source=(),
        )

    def interval(self, level: float | None = None) -> tuple[Any, Any]:
        """The limits `(low, high)` at any level."""
        if level is None:
            return self.low, self.high
        low, high = self.law.limits(check_level(level))
        return frozen(low), frozen(high)

    def draws(self, size: int = 1000, rng: Seed = None) -> Floats:
        """Draws whose quantiles are the limits. The draws' axis comes first.

        Samples are drawn independently, and the orders of one sample rise and fall together. To
        subtract draws of two results, give them different `rng`s, or use `compare`.
        """
        generator = check_rng(rng)
        p = generator.random(check_whole(size, "size", at_most=10**8)).clip(1e-12)
        values = self.law.quantile(p)
        if self.samples is not None:
            values = np.stack([row[..., generator.permutation(len(p))] for row in values])
        return np.moveaxis(values, -1, 0)

    def sel(self, sample: Hashable = None, order: float | None = None) -> Self:
        """The estimate for one sample, one order, or both, by label."""
        index, changes = self._select(sample, order)
        if not index:
            return self
        arrays: dict[str, Any] = {
            name: frozen(getattr(self, name)[index]) for name in ("estimate", "low", "high")
        }
        return replace(self, law=Picked(self.law, index), **arrays, **changes)

    def columns(self) -> dict[str, list[Any]]:
        names = ("estimate", "low", "high", "level", "unit", *self.details, "method")
        return self._tidy({name: getattr(self, name) for name in names}, self._axes)

    def to_dict(self) -> dict[str, Any]:
        labels = [
            name for name in ("samples", "sample", "orders", "order") if getattr(self, name) is not None
        ]
        return self._dict_of("quantity", *labels, "estimate", "low", "high", "unit")

    @property
    def title(self) -> str:
        """What the number is, with its unit."""
        return f"{self.quantity} ({self.unit})" if self.unit else self.quantity

    def report(self, most_rows: int | None = MOST_ROWS_PRINTED) -> Report:
        columns = self.columns()
        rows = len(columns["estimate"])
        shown = {
            name: column[:most_rows]
            for name, column in columns.items()
            if name not in ("level", "unit", "method") and any(value is not None for value in column)
        }
        notes = self.notes
        if most_rows is not None and rows > most_rows:
            notes = (f"{rows - most_rows:,} more rows are not shown; to_frame() has them all.", *notes)
        interval = f"{percent(self.level)} interval{'s' if rows > 1 else ''}"
        return Report(
            f"{self.title}, with {interval}; method: {self.method}",
            cells(shown, labels=(self.sample_name, self.order_name)),
            notes,
            left=int(self.sample_name in shown),
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw points with intervals, a row per sample; across five or more orders, a profile."""
        from calibayes.results.estimate_plots import plot_estimate

        return plot_estimate(self, ax)
