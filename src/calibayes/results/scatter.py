"""The data behind a curve, reduced to what a plot can show, and the note on their noise."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from calibayes.checks import Floats
from calibayes.data.pairs import Axis, Pairs
from calibayes.numerics.pooling import Groups, even_edges
from calibayes.numerics.serial import MAX_CORRELATION
from calibayes.results import plotting

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

MOST_POINTS = 3000
MOST_BINS = 300


@dataclass(frozen=True, eq=False)
class Scatter:
    """Points, or where there are many or the outcome is 0/1, the means of bins of `count` points."""

    x: Floats
    y: Floats
    count: Floats | None
    axis: Axis
    x_name: str
    y_name: str

    @classmethod
    def of(cls, pairs: Pairs, groups: Groups, binary: bool) -> Scatter:
        """`groups` pool `pairs`, in the same units."""
        names = pairs.axis, pairs.x_name, pairs.y_name
        if len(pairs.x) <= MOST_POINTS and not binary:
            return cls(pairs.x.copy(), pairs.y.copy(), None, *names)
        bins = int(np.clip(np.sqrt(pairs.n) / 2, 5, MOST_BINS)) if binary else MOST_BINS
        starts = even_edges(groups.count, bins if pairs.trials is None else max(bins, 40))[:-1]
        count = np.add.reduceat(groups.count, starts)
        share = groups.count / np.repeat(count, np.diff(starts, append=len(groups)))
        x, y = (np.add.reduceat(values * share, starts) for values in (groups.middle, groups.mean))
        return cls(x, y, count, *names)

    def place(self, numbers: Any) -> np.ndarray:
        """Where values of x go on the plot. Labels go at 0, 1, 2 and durations at their length in days."""
        origin = self.axis.origin
        if origin is None:
            return np.asarray(numbers)
        if origin.dtype.kind == "m":
            return origin / np.timedelta64(1, "D") + np.asarray(numbers)
        return origin + np.rint(np.asarray(numbers) * 86400e6).astype("m8[us]")

    def draw(self, ax: Axes) -> tuple[Artist, str]:
        """Draw the points and label the axes. Returns the points' entry for a legend."""
        if self.count is None:
            size: Any = np.clip(3000 / len(self.x), 3, 16)
        else:
            size = np.clip(3000 / len(self.x), 6, 30) * np.clip(self.count / self.count.mean(), 0.2, 3)
        points = ax.scatter(self.place(self.x), self.y, s=size, color=plotting.GREY, alpha=0.6, linewidths=0)
        self.label(ax, self.y_name)
        return points, "data" if self.count is None else "means of bins"

    def label(self, ax: Axes, y_name: str) -> None:
        """Name the axes, and mark x with its labels or dates."""
        if self.axis.labels is not None:
            places = range(0, len(self.axis.labels), -(-len(self.axis.labels) // 15))
            ax.set_xticks(places, [str(self.axis.labels[place]) for place in places], parse_math=False)
        elif self.axis.origin is not None and self.axis.origin.dtype.kind == "M":
            from matplotlib.dates import ConciseDateFormatter

            ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
        plotting.label(ax, x=self.x_name, y=y_name)


def serial_notes(correlation: float, binned: bool) -> list[str]:
    """What to tell of the serial correlation that was allowed for."""
    if correlation < 0.1:
        return []
    between = "bins" if binned else "points"
    note = f"Allowed for a serial correlation of {correlation:.2f} between neighbouring {between}."
    if correlation >= MAX_CORRELATION:
        note += " That is the most that is allowed for: slower noise cannot be told from the curve."
    return [note]
