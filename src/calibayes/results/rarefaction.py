"""Rarefaction curves, and their three figures."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from calibayes.checks import Floats, check_choice
from calibayes.errors import InputError
from calibayes.results import plotting
from calibayes.results.curve import Curve, CurveModel
from calibayes.results.text import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

KINDS = ("depth", "coverage", "by-coverage", "all")
MOST_NAMED, MOST_BANDS = 20, 7
_STEPS = np.linspace(0, 1, 25) ** 2.5, np.linspace(0, 1, 9)[1:]
_NAMES = {0: "Species richness (order 0)", 1: "Shannon diversity (order 1)", 2: "Simpson diversity (order 2)"}


class RarefactionModel(CurveModel):
    """What the figures need beyond a curve: each sample is drawn at its own depths."""

    @abstractmethod
    def sizes(self) -> Floats:
        """Each sample's own depth."""

    @abstractmethod
    def along(self, depths: Floats, level: float) -> tuple[Floats, Floats]:
        """At each sample's row of depths: (estimate, low, high) by sample and order, and the coverage."""

    @abstractmethod
    def only(self, sample: int | None, order: int | None) -> RarefactionModel:
        """The model of the sample or order at that position."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Rarefaction(Curve):
    """Expected diversity by depth. `to_frame` also has the sample coverage at each depth."""

    model: RarefactionModel
    depth_noun: str

    def sel(self, sample: Hashable = None, order: float | None = None) -> Self:
        picked = super().sel(sample, order)
        places = [
            every.index(one) if every is not None and left is None else None
            for every, left, one in (
                (self.samples, picked.samples, picked.sample),
                (self.orders, picked.orders, picked.order),
            )
        ]
        return replace(picked, model=self.model.only(*places))

    def plot(self, ax: Axes | None = None, kind: str = "depth") -> Axes:
        """Draw the curves: solid up to each sample's own size, which is marked, and dashed beyond.

        `kind` is "depth" (diversity by depth), "coverage" (sample coverage by depth), "by-coverage"
        (diversity by sample coverage) or "all". Without `ax`, each order gets a panel.
        """
        kinds = KINDS[:3] if check_choice(kind, "kind", KINDS) == "all" else (kind,)
        if ax is not None and kind == "all":
            raise InputError("kind='all' makes a figure of its own; leave ax out.")
        orders: tuple[Any, ...] = self.orders or (self.order,)
        wanted = [(each, place) for each in kinds if each != "coverage" for place in range(len(orders))]
        if "coverage" in kinds:
            wanted.insert(1 if len(orders) == 1 else len(wanted), ("coverage", 0))
        panels = (
            [ax] * len(wanted)
            if ax is not None
            else plotting.panels(len(wanted), size=(4.6, 3.8) if len(wanted) > 1 else plotting.SIZE)
        )

        # A sample is drawn to twice its size, or to the last depth asked for where that is further than all.
        sizes, last = np.nan_to_num(self.model.sizes(), nan=1)[:, None], self.x.max()
        ends = np.full_like(sizes, last) if last > 2 * sizes.max() else np.minimum(2 * sizes, last)
        own = np.minimum(sizes, ends)
        depths = np.hstack([(1 + (own - 1) * _STEPS[0]).round(), own + (ends - own) * _STEPS[1]])
        values, coverage = self.model.along(depths, self.level)
        for panel, (each, place) in zip(panels, wanted, strict=True):
            x = coverage if each == "by-coverage" else depths
            y = np.array([coverage] * 3) if each == "coverage" else values[:, :, place]
            handles = _curves(panel, x, y, marked=sizes[:, 0] <= last)
            panel.locator_params(axis="x", nbins=5)
            one_order = ax is None or len(orders) == 1
            plotting.label(
                panel,
                x="Sample coverage" if each == "by-coverage" else f"Depth ({self.depth_noun})",
                y="Sample coverage"
                if each == "coverage"
                else _NAMES[orders[place]]
                if one_order
                else self.quantity,
            )
            if not one_order and each != "coverage":
                top = np.nanargmax(y[0, :, -1])
                panel.annotate(
                    f" order {orders[place]:g}", (x[top, -1], y[0, top, -1]), va="center", fontsize="small"
                )
        self._key(panels, handles, len(sizes))
        return panels[0]

    def _key(self, panels: list[Axes], handles: list[Any], count: int) -> None:
        bands = f"; {percent(self.level)} bands" if count <= MOST_BANDS else f"; {count:,} samples"
        plotting.label(panels[0], title=f"Dashed: extrapolated{bands}")
        if self.samples is not None and count <= MOST_NAMED:
            beside = panels[min(len(panels), 3) - 1]
            plotting.legend(beside, handles, self.samples, loc="upper left", bbox_to_anchor=(1.02, 1))


def _curves(ax: Axes, x: Floats, y: Floats, marked: Any) -> list[Any]:
    own, count = len(_STEPS[0]) - 1, len(x)
    named = count <= MOST_NAMED
    handles = []
    for row in range(count):
        shade = plotting.colour(row if named else 0)
        style: dict[str, Any] = {
            "color": shade,
            "linewidth": 1.6 if named else 0.7,
            "alpha": 1 if named else 0.5,
        }
        if count <= MOST_BANDS:
            plotting.band(ax, x[row], y[1, row], y[2, row], shade)
        ax.plot(x[row, own:], y[0, row, own:], linestyle="--", **style)
        handles += ax.plot(
            x[row, : own + 1],
            y[0, row, : own + 1],
            marker=plotting.marker(row if named else 0),
            markevery=[own] if marked[row] else [],
            markersize=7 if named else 2.5,
            **style,
        )
    return handles
