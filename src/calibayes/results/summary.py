"""The mean and quantiles of a column in one table, for each of its groups."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from calibayes.results.estimate import Estimate
from calibayes.results.estimate_plots import interval_rows
from calibayes.results.result import MOST_ROWS_PRINTED, Result
from calibayes.results.text import Report, cells, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Summary(Result):
    """`means` has a sample for each group, and `quantiles` an order for each probability as well."""

    column: str
    means: Estimate
    quantiles: Estimate

    @classmethod
    def of(cls, groups: Mapping[Any, tuple[str, Estimate, Estimate]]) -> Summary:
        """From each group's (column name, mean, quantiles). The group None stands for the whole column."""
        means = Estimate.stack({name: mean for name, (_, mean, _) in groups.items()})
        quantiles = Estimate.stack({name: quantile for name, (_, _, quantile) in groups.items()})
        return cls(
            column=next(iter(groups.values()))[0],
            means=means,
            quantiles=quantiles,
            method=f"{means.method}; {quantiles.method}",
            level=means.level,
            notes=tuple(
                note if name is None else f"{name}: {note}"
                for name, (_, mean, quantile) in groups.items()
                for note in dict.fromkeys(mean.notes + quantile.notes)
            ),
        )

    def _statistics(self) -> list[str]:
        return [
            "mean",
            *("median" if q == 0.5 else f"{percent(q)} quantile" for q in self.quantiles.orders or ()),
        ]

    def _values(self) -> dict[str, Any]:
        """Groups by statistics."""
        return {
            name: np.column_stack([getattr(self.means, name), getattr(self.quantiles, name)])
            for name in ("estimate", "low", "high")
        }

    def columns(self) -> dict[str, list[Any]]:
        groups, statistics = self.means.samples or (), self._statistics()
        columns: dict[str, list[Any]] = {}
        if groups != (None,):
            columns["group"] = [group for group in groups for _ in statistics]
        columns["statistic"] = statistics * len(groups)
        columns["q"] = [None, *(self.quantiles.orders or ())] * len(groups)
        columns |= {name: values.ravel().tolist() for name, values in self._values().items()}
        columns["level"] = [self.level] * len(columns["q"])
        return columns | {"n": np.repeat(self.means.n, len(statistics)).tolist()}

    def to_dict(self) -> dict[str, Any]:
        return {"column": self.column, "mean": self.means.to_dict(), "quantiles": self.quantiles.to_dict()}

    def report(self, most_rows: int | None = MOST_ROWS_PRINTED) -> Report:
        shown = {
            name: column[:most_rows] for name, column in self.columns().items() if name not in ("q", "level")
        }
        heading = f"Summary of {self.column}, with {percent(self.level)} intervals"
        return Report(heading, cells(shown), self.notes, left=1 + ("group" in shown))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each statistic with its interval, a row for each group."""
        from calibayes.results import plotting

        groups, statistics = list(self.means.samples or ()), self._statistics()
        values = np.array(list(self._values().values()))
        ax = plotting.axes(ax, (6.4, 1.6 + min(0.2 * values[0].size, 20)))
        if groups == [None]:
            interval_rows(ax, statistics, [], values.swapaxes(1, 2))
        else:
            interval_rows(ax, groups, statistics, values)
        plotting.label(ax, x=f"{self.column}\nwith {percent(self.level)} intervals")
        return ax
