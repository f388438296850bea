"""What all plots share: axes, colours that colour-blind eyes tell apart, and labels that stay as typed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

# Okabe and Ito's palette, less its yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
GREY = "#777777"
SIZE = (6.4, 4.2)


def colour(place: int) -> str:
    return COLOURS[place % len(COLOURS)]


def marker(place: int) -> str:
    """There is one more marker than colours, so the two together tell 56 series apart."""
    return MARKERS[place % len(MARKERS)]


def axes(ax: Axes | None, size: tuple[float, float] = SIZE) -> Axes:
    """The caller's axes, or those of a new figure."""
    return panels(1, size=size)[0] if ax is None else ax


def panels(count: int, *, across: int = 3, size: tuple[float, float] = SIZE, **sharing: Any) -> list[Axes]:
    """A new figure with `count` axes, each of the given size in inches."""
    from matplotlib import pyplot

    across = min(count, across)
    down = -(-count // across)
    _, grid = pyplot.subplots(
        down,
        across,
        figsize=(size[0] * across, size[1] * down),
        layout="constrained",
        squeeze=False,
        **sharing,
    )
    for ax in grid.flat[count:]:
        ax.remove()
    for ax in grid.flat[:count]:
        ax.spines[["top", "right"]].set_visible(False)
    return list(grid.flat[:count])


def label(ax: Axes, *, x: str | None = None, y: str | None = None, title: str | None = None) -> None:
    """Label the axes. A `$` in a user's name is not the start of a formula."""
    if x is not None:
        ax.set_xlabel(x, parse_math=False)
    if y is not None:
        ax.set_ylabel(y, parse_math=False)
    if title is not None:
        ax.set_title(title, parse_math=False, loc="left", fontsize="medium")


def log_scale(ax: Axes, axis: str) -> None:
    """A logarithmic axis with plain numbers on it."""
    getattr(ax, f"set_{axis}scale")("log")
    getattr(ax, f"{axis}axis").set_major_formatter("{x:,.10g}")


def legend(ax: Axes, handles: Sequence[Artist], names: Sequence[Any], **options: Any) -> None:
    """A legend whose names stay as typed: matplotlib would drop `_a` and typeset `$a$`."""
    box = ax.legend(handles, ["name"] * len(handles), **{"frameon": False, "fontsize": "small", **options})
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=str(name), parse_math=False)
    box.get_title().set_parse_math(False)


def band(ax: Axes, x: Any, low: Any, high: Any, shade: str) -> None:
    """A band, left out where a limit is infinite."""
    ax.fill_between(
        x, low, high, where=np.isfinite(low) & np.isfinite(high), color=shade, alpha=0.2, linewidth=0
    )


def line_with_band(ax: Axes, x: Any, estimate: Any, low: Any, high: Any, shade: str, **style: Any) -> Line2D:
    """A curve over its band."""
    band(ax, x, low, high, shade)
    return ax.plot(x, estimate, color=shade, **style)[0]
