"""The outcome of a test of fit, and where the data depart from the family."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from calibayes.checks import Floats
from calibayes.results.result import MOST_ROWS_PRINTED
from calibayes.results.text import Report, number, percent
from calibayes.results.verdict import Verdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LARGEST_FACTOR = 100  # beyond it, the approximation gives only the order of the factor's logarithm
SMALLEST_PVALUE = 0.001
MARKS = 801


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FitVerdict(Verdict):
    """Whether a family fits. `bayes_factor` is for a departure from it, and prints as "> 100" at most.

    Attributes
    ----------
    family, parameters
        The family in words, and its fitted parameters by name.
    """

    bayes_factor: float
    family: str
    parameters: Mapping[str, float]
    x_name: str
    edges: Floats  # of the plot's ranges, as normal scores under the family
    observed: Floats
    marks: Floats  # some of the data, and their normal scores

    @classmethod
    def from_scores(
        cls,
        x: Floats,
        u: Floats,
        *,
        log_factor: float,
        pvalue: float,
        stray: float | None,
        family: str,
        level: float,
        **fields: Any,
    ) -> FitVerdict:
        """Build the verdict for sorted `x`, where the family's distribution function is `u`.

        `stray` is the farthest value, where it alone set the p-value.
        """
        n, factor = len(x), math.exp(min(log_factor, 700))
        reach = -special.ndtri(min(max(3 / n, 1e-4), 0.3))
        edges = np.r_[-np.inf, np.linspace(-reach, reach, min(2 + round(n**0.4), 24)), np.inf]
        ranks = np.r_[0, np.searchsorted(u, special.ndtr(edges[1:-1])), n]
        observed, expected = np.diff(ranks), n * np.diff(special.ndtr(edges))
        reject = pvalue < 1 - level
        shown = _shown(factor, pvalue)
        favoured = "a departure from it" if factor > 1 else "it"
        odds = max(factor, 1 / factor)
        sentence = (
            f"{'The data do not fit' if reject else 'No departure was found from'} {family} at the "
            f"{percent(1 - level)} level (p {'' if pvalue < SMALLEST_PVALUE else '= '}{shown['pvalue']}). "
            f"The Bayes factor favours {favoured}, by "
            f"{f'more than {LARGEST_FACTOR}' if odds > LARGEST_FACTOR else number(odds, 2)} to 1."
        )
        if reject and stray is not None:
            sentence += f" The value {number(stray)} lies too far out."
        elif reject:
            at = int(np.argmax(np.sqrt(observed + 0.375) - np.sqrt(expected + 0.375)))
            first, last = x[ranks[at]], x[ranks[at + 1] - 1]
            where = f"at {number(first)}" if first == last else f"from {number(first)} to {number(last)}"
            counted = f"{observed[at]:,} seen, {number(expected[at], 2)} expected"
            sentence += f" The clearest excess lies {where}: {counted}."
        if factor > LARGEST_FACTOR:
            fields["notes"] += (
                f"Above {LARGEST_FACTOR}, the Bayes factor's approximation supports only 'large'.",
            )
        some = np.unique(np.round(special.ndtr(np.linspace(-5, 5, MARKS)) * (n - 1)).astype(np.intp))
        return cls(
            reject=reject,
            pvalue=pvalue,
            bayes_factor=factor,
            sentence=sentence,
            family=family,
            edges=edges,
            observed=observed,
            marks=np.array([x[some], special.ndtri(u[some])]),
            method="sieve Bayes factor",
            level=level,
            details={"n": n},
            **fields,
        )

    def columns(self) -> dict[str, list[Any]]:
        fitted = {name.replace(" ", "_"): [value] for name, value in self.parameters.items()}
        return {"family": [self.family], **super().columns(), **fitted}

    def to_dict(self) -> dict[str, Any]:
        return {"family": self.family, **super().to_dict(), "parameters": dict(self.parameters)}

    def report(self, most_rows: int | None = MOST_ROWS_PRINTED) -> Report:
        row = {"reject": number(self.reject), **_shown(self.bayes_factor, self.pvalue), "n": number(self.n)}
        row |= {name: number(value) for name, value in self.parameters.items()}
        return Report(self.sentence, {name: [cell] for name, cell in row.items()}, self.notes)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each range's count over the count that the family expects, and what chance allows."""
        from calibayes.results import plotting

        ax = plotting.axes(ax)
        expected = self.n * np.diff(special.ndtr(self.edges))
        step = self.edges[2] - self.edges[1]
        edges = self.edges.clip(self.edges[1] - step, self.edges[-2] + step)
        spread = -special.ndtri((1 - self.level) / 2) / 2 * np.sqrt(1 - expected / self.n)
        low, high = (
            ((np.sqrt(expected + 0.125) + sign * spread).clip(0) ** 2) / expected for sign in (-1, 1)
        )
        band = ax.stairs(high, edges, baseline=low, fill=True, color=plotting.GREY, alpha=0.2, linewidth=0)
        ratios, middles = self.observed / expected, (edges[1:] + edges[:-1]) / 2
        shades = [plotting.colour(int(outside)) for outside in (ratios < low) | (ratios > high)]
        ax.vlines(middles, 1, ratios, color=shades)
        ax.scatter(middles, ratios, color=shades, s=20, zorder=3, clip_on=False)
        line = ax.axhline(1, color=plotting.GREY, linewidth=0.8)
        values, scores = self.marks
        ticks = np.unique(
            np.abs(scores.clip(-9, 9) - np.linspace(edges[0], edges[-1], 7)[:, None]).argmin(axis=1)
        )
        ticks = ticks[np.diff(scores[ticks].clip(edges[0], edges[-1]), prepend=-np.inf) > edges[-1] / 5]
        ax.set_xticks(
            scores[ticks].clip(edges[0], edges[-1]), [number(float(each), 3) for each in values[ticks]]
        )
        ax.set_ylim(0, 1.3 * max(ratios.max(), high.max()))
        plotting.legend(
            ax,
            [line, band],
            [self.family, f"{percent(self.level)} range by chance"],
            ncols=2,
            loc="upper center",
        )
        shown = _shown(self.bayes_factor, self.pvalue)
        title = f"p-value {shown['pvalue']}; Bayes factor for a departure {shown['bayes_factor']}"
        plotting.label(
            ax, x=f"{self.x_name}, spaced by normal score", y="Count seen / count expected", title=title
        )
        return ax


def _shown(factor: float, pvalue: float) -> dict[str, str]:
    return {
        "pvalue": f"< {SMALLEST_PVALUE}" if pvalue < SMALLEST_PVALUE else number(pvalue, 2),
        "bayes_factor": f"> {LARGEST_FACTOR}" if factor > LARGEST_FACTOR else number(factor, 2),
    }
