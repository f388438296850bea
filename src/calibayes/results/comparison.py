"""A comparison of groups, and its figure."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from calibayes.results import plotting
from calibayes.results.estimate import Estimate
from calibayes.results.text import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Estimate):
    """Differences between groups.

    Attributes
    ----------
    by_group, by_sample
        Each group's mean and each sample's diversity, at the same depth or sample coverage.
    """

    by_group: Estimate
    by_sample: Estimate

    def sel(self, sample: Hashable = None, order: float | None = None) -> Self:
        picked = super().sel(sample, order)
        return replace(
            picked, by_group=self.by_group.sel(order=order), by_sample=self.by_sample.sel(order=order)
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """For each order, the samples with their group's mean, and the differences (on `ax`, only these)."""
        if ax is not None:
            return super().plot(ax)
        orders = self.orders or (self.order,)
        height = max(3.2, 1.4 + 0.25 * len(self.samples or ()))
        panels = plotting.panels(2 * len(orders), across=2, size=(5, min(height, 30)))
        for order, left, right in zip(orders, panels[::2], panels[1::2], strict=True):
            part = self.sel(order=order)
            part._plot_groups(left)
            replace(part, quantity="Difference in means", order=None).plot(right)
        plotting.label(panels[0], title=self.by_sample.quantity)
        return panels[0]

    def _plot_groups(self, ax: Axes) -> None:
        groups, each = self.by_group, self.by_sample
        names = list(map(str, groups.samples or ()))
        for place, name in enumerate(names):
            chosen, shade = each.group == name, plotting.colour(place)
            x = place - 0.3 + 0.4 * (np.arange(chosen.sum()) + 0.5) / chosen.sum()
            if len(chosen) <= 300:
                ax.vlines(x, each.low[chosen], each.high[chosen], color=shade, alpha=0.5, linewidth=0.8)
            ax.plot(x, each.estimate[chosen], plotting.marker(place), color=shade, markersize=3.5, alpha=0.8)
        x = np.arange(len(names)) + 0.25
        ax.vlines(x, groups.low, groups.high, color="black", linewidth=2)
        ax.plot(x, groups.estimate, "D", color="black", markersize=6)
        slanted = len(names) * max(map(len, names)) > 48
        ax.set_xticks(
            range(len(names)),
            names,
            parse_math=False,
            rotation=40 * slanted,
            ha="right" if slanted else "center",
        )
        plotting.label(
            ax,
            x=f"Samples and group means, with {percent(self.level)} intervals",
            y=f"Effective species, order {self.order:g}",
        )
