"""Plots of estimates: intervals by sample, and profiles across orders."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from calibayes.checks import Floats
from calibayes.results import plotting
from calibayes.results.text import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from calibayes.results.estimate import Estimate

FEWEST_PROFILE_ORDERS = 5
MOST_NAMED_ROWS = 250


def plot_estimate(result: Estimate, ax: Axes | None) -> Axes:
    names = [result.sample or ""] if result.samples is None else list(result.samples)
    values = np.reshape([result.estimate, result.low, result.high], (3, len(names), -1))
    if len(result.orders or ()) >= FEWEST_PROFILE_ORDERS:
        return _profile(result, names, values, plotting.axes(ax))
    orders = [f"{result.order_name} {order:g}" for order in result.orders or ()]
    if result.samples is None and orders:
        names, orders, values = list(orders), [], values.swapaxes(1, 2)
    row_height = 0.3 if len(names) <= 20 else 0.13
    height = 1.4 + row_height * (len(names) if len(names) <= MOST_NAMED_ROWS else 50)
    ax = plotting.axes(ax, (6.4, height))
    if _is_ratio_scale(result):
        plotting.log_scale(ax, "x")
    interval_rows(ax, names, orders, values)
    one_order = "" if result.order is None else f", {result.order_name} {result.order:g}"
    plotting.label(ax, x=f"{result.title}{one_order}\nwith {percent(result.level)} intervals")
    if "probability" in result.details:
        ax.axvline(0, color=plotting.GREY, linewidth=0.8, zorder=0)
    return ax


def interval_rows(ax: Axes, names: list[Any], orders: list[str], values: Floats) -> None:
    few = len(names) <= 20
    finite = values[np.isfinite(values)]
    least, most = (finite.min(), finite.max()) if finite.size else (0, 1)
    reach = most if ax.get_xscale() == "log" else 0.12 * (most - least) or 1
    handles = []
    for place, (estimate, low, high) in enumerate(values.transpose(2, 0, 1)):
        y = np.arange(len(names)) + 0.6 * ((place + 0.5) / values.shape[2] - 0.5)
        shade = plotting.colour(place)
        ends = np.clip([low, high], least - reach, most + reach)
        ax.hlines(y, ends[0], ends[1], color=shade, linewidth=1.6 if few else 0.9)
        for limit, end, arrow in ((low, ends[0], "<"), (high, ends[1], ">")):  # an arrow for no limit
            ax.plot(end[np.isinf(limit)], y[np.isinf(limit)], arrow, color=shade, markersize=5)
        handles += ax.plot(estimate, y, plotting.marker(place), color=shade, markersize=6 if few else 3)
    if len(names) <= MOST_NAMED_ROWS:
        empty = np.isnan(values[0]).all(axis=1)
        texts = [
            f"{name} (no estimate)" if none else str(name) for name, none in zip(names, empty, strict=True)
        ]
        ax.set_yticks(range(len(names)), texts, parse_math=False, fontsize="medium" if few else 7)
    else:
        plotting.label(ax, y="Row of the table")
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.grid(axis="x", color="#e5e5e5")
    ax.set_axisbelow(True)
    if len(names) > 60:
        ax.tick_params(axis="x", labeltop=True)
    if orders:
        lift = 22 if len(names) > 60 else 0
        above = ax.transAxes + _points_up(ax, lift)
        plotting.legend(
            ax,
            handles,
            orders,
            ncols=len(orders),
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            bbox_transform=above,
        )


def _points_up(ax: Axes, points: float) -> Any:
    from matplotlib.transforms import ScaledTranslation

    return ScaledTranslation(0, points / 72, ax.figure.dpi_scale_trans)


def _profile(result: Estimate, names: list[Any], values: Floats, ax: Axes) -> Axes:
    orders = np.array(result.orders)
    # The whole population's order 0 is only a lower bound, so it stands apart from the line.
    bound = (orders == 0) & np.isinf(values[2]).any(axis=0)
    drawn = np.flatnonzero(np.isfinite(orders) & ~bound)
    drawn = drawn[np.argsort(orders[drawn])]
    few, lines = len(names) <= len(plotting.COLOURS), []
    for place, (estimate, low, high) in enumerate(values.swapaxes(0, 1)):
        shade = plotting.colour(place if few else 0)
        style: dict[str, Any] = (
            {"marker": plotting.marker(place), "markersize": 4} if few else {"alpha": 0.4, "linewidth": 0.7}
        )
        lines += ax.plot(orders[drawn], estimate[drawn], color=shade, **style)
        ax.plot(
            orders[bound], estimate[bound], linestyle="", marker=r"$\uparrow$", markersize=10, color=shade
        )
        if few:
            plotting.band(ax, orders[drawn], low[drawn], high[drawn], shade)
    if few and result.samples is not None:
        plotting.legend(ax, lines, names)
    if _is_ratio_scale(result):
        plotting.log_scale(ax, "y")
        ax.set_ylim(top=min(ax.get_ylim()[1], 5 * np.nanmax(values[0])))
    title = (
        f"With {percent(result.level)} bands"
        if few
        else f"A line for each of {len(names):,} {result.sample_name}s"
    )
    title += "; an arrow marks a lower bound" * bool(bound.any())
    plotting.label(ax, x=result.order_name.capitalize(), y=result.title, title=title)
    return ax


def _is_ratio_scale(result: Estimate) -> bool:
    """Whether the values are effective numbers that span too much for a linear axis."""
    values = np.array([result.low, result.estimate, result.high])
    finite = values[np.isfinite(values)]
    is_number = result.unit == "effective species" and "probability" not in result.details
    return is_number and bool(finite.size) and finite.max() > 50 * finite.min() > 0
