"""The verdict of a test of monotonicity."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from calibayes.numerics.pooling import Groups
from calibayes.results import plotting
from calibayes.results.result import MOST_ROWS_PRINTED, plain
from calibayes.results.scatter import Scatter
from calibayes.results.text import Report, cells, number
from calibayes.results.verdict import Verdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Reversal(NamedTuple):
    """A range of x in which the curve goes the wrong way, and how far, in units of y, with an interval."""

    start: Any
    end: Any
    size: float
    low: float
    high: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MonotoneVerdict(Verdict):
    """Whether a curve ever goes against `direction`, and where.

    Attributes
    ----------
    reversals
        Each range of x that holds a move the wrong way, with the size of that move and its interval.
    regions
        The `(start, end)` of each reversal.
    """

    direction: str
    reversals: tuple[Reversal, ...]
    scatter: Scatter
    groups: Groups

    @property
    def regions(self) -> list[tuple[Any, Any]]:
        return [(reversal.start, reversal.end) for reversal in self.reversals]

    def columns(self) -> dict[str, list[Any]]:
        """A row for each reversal, or one row with empty ranges where there is none."""
        rows = max(len(self.reversals), 1)
        columns = {name: column * rows for name, column in super().columns().items()}
        return {"direction": [self.direction] * rows, **columns, **self._reversal_columns()}

    def to_dict(self) -> dict[str, Any]:
        reversals = [dict(zip(Reversal._fields, plain(each), strict=True)) for each in self.reversals]
        extra = {"direction": self.direction, "regions": plain(self.regions), "reversals": reversals}
        return super().to_dict() | extra

    def report(self, most_rows: int | None = MOST_ROWS_PRINTED) -> Report:
        report = super().report(most_rows)
        if not self.reversals:
            return report
        shown = {name: column[:most_rows] for name, column in self._reversal_columns().items()}
        notes = self.notes
        if len(shown["size"]) < len(self.reversals):
            notes = (f"Shown: {len(shown['size']):,} of {len(self.reversals):,} reversals.", *notes)
        return replace(report, columns=cells(shown, labels=("start", "end")), notes=notes)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the data and the best monotone fit, and shade the ranges that go the wrong way."""
        from scipy.optimize import isotonic_regression

        ax, groups, scatter = plotting.axes(ax), self.groups, self.scatter
        entries = [scatter.draw(ax)]
        fit = isotonic_regression(
            groups.mean, weights=groups.count, increasing=self.direction == "increasing"
        ).x
        (line,) = ax.plot(scatter.place(groups.middle), fit, color=plotting.colour(0), drawstyle="steps-mid")
        entries.append((line, f"best {self.direction} fit"))
        if self.reversals:
            ends = [scatter.axis.encode(np.array(side), "x") for side in zip(*self.regions, strict=True)]
            for start, end in zip(*map(scatter.place, ends), strict=True):
                shade = ax.axvspan(start, end, color=plotting.colour(1), alpha=0.18, linewidth=0, zorder=0)
            entries.append((shade, "goes the wrong way"))
        plotting.legend(ax, *zip(*entries, strict=True))
        title = f"Not always {self.direction}" if self.reject else "No reversal found"
        plotting.label(ax, title=f"{title} ({evidence(self.pvalue, self.probability)})")
        return ax

    def _reversal_columns(self) -> dict[str, list[Any]]:
        rows: Any = self.reversals or [[None] * len(Reversal._fields)]
        return dict(zip(Reversal._fields, map(plain, zip(*rows, strict=True)), strict=True))


def evidence(pvalue: float, probability: float | None) -> str:
    """The strength of a finding, for a sentence or a title."""
    if probability is not None:
        return f"posterior probability of a reversal {probability:.2f}"
    return "p < 0.0001" if pvalue < 1e-4 else f"p = {number(pvalue, 2)}"
