"""Whether the Bernstein–von Mises theorem applies to a sample."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from calibayes.results.estimate import Estimate
from calibayes.results.result import MOST_ROWS_PRINTED, Result
from calibayes.results.text import Report, cells, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MEANINGS = {
    "2.1": "every cell is well filled",
    "3.2": "the ball is small beside the smallest cell",
    "3.3": "the ball is large beside k",
    "3.4": "the prior is flat within the ball",
    "3.5": "the prior puts mass in the ball",
    "3.14": "all of these, for a Dirichlet prior",
    "cube": "k³ is at most the smallest cell",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Diagnosis(Result):
    """The theorem's conditions at a sample's own shares.

    Attributes
    ----------
    plausible, sentence
        Whether the smallest cell holds k³ observations or more, and the finding in plain words.
    distance
        The total-variation distance from the posterior to the Gaussian, with its Monte Carlo limits.
    ratios
        Each condition's ratio, by its number in the paper.
    """

    plausible: bool
    sentence: str
    distance: Estimate
    ratios: Mapping[str, float]

    def columns(self) -> dict[str, list[Any]]:
        meanings = [MEANINGS[name] for name in self.ratios]
        return {"condition": list(self.ratios), "meaning": meanings, "ratio": list(self.ratios.values())}

    def to_dict(self) -> dict[str, Any]:
        return {
            **self._dict_of("plausible", "sentence"),
            "distance": self.distance.to_dict(),
            "ratios": dict(self.ratios),
        }

    def report(self, most_rows: int | None = MOST_ROWS_PRINTED) -> Report:
        return Report(self.sentence, cells(self.columns()), self.notes, left=2)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each condition's ratio beside 1."""
        from calibayes.results import plotting

        ax = plotting.axes(ax, (7, 3.2))
        ratios = np.array(list(self.ratios.values()))
        names = [f"{name}: {MEANINGS[name]}" for name in self.ratios]
        ends = np.log10(ratios.clip(1e-6, 1e6))
        bars = ax.barh(names, ends, color=[plotting.colour(int(ratio > 1)) for ratio in ratios])
        ax.bar_label(bars, [number(float(ratio), 2) for ratio in ratios], padding=3, fontsize="small")
        ax.axvline(0, color=plotting.GREY, linewidth=0.8)
        ax.set_xlim(-8, 8)
        ax.invert_yaxis()
        plotting.label(
            ax, x="log₁₀ of the ratio", title=f"Distance to the Gaussian: {self.distance.estimate:.2g}"
        )
        return ax
