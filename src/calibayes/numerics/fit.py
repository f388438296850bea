"""The Bayes factor between a fitted family and a log-linear sieve around it, and its null distribution.

Each point is placed by its normal score under the family, in one of a few hundred cells. The sieve tilts
the family by functions that are orthonormal under it and orthogonal to its scores, so that neither
refitting the family nor another term changes a term's evidence, to first order.
"""

from __future__ import annotations

import json
from functools import cache
from importlib import resources

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from calibayes.checks import Floats

STEP = 0.025
SCORES: Floats = np.arange(-260, 261, dtype=float) * STEP  # the cells' centres
EDGES = special.ndtr(SCORES[:-1] + STEP / 2)
_CHANCES = np.diff(EDGES, prepend=0, append=1)

# Two ladders: a few smooth terms that reach into the tails, and many that resolve the middle.
SMOOTH_TERMS, FINE_TERMS = (1, 2, 3, 4, 6), (8, 14, 24)
FINE_SHARE = 0.05
STRAY_SHARE = 0.01  # of the prior, and of the false alarms, for one point too far out
PRIOR_SCALES = np.array([0.05, 0.15, 0.45])
_TILTS = np.sinh(np.linspace(-6, 6, 48)) / 40

TABLE = "fit_null.json"
TAILS = np.array([995, 980, 900, 750, 600, 450, 300, 200, 150, 100, 70, 50, 35, 20, 10, 5, 2, 1]) / 1000
GAMMA_SHAPES = (0.1, 0.5, 3.0, 100.0)


def sieve_terms(scores: list[Floats]) -> Floats:
    """The terms' values in each cell, a column each: the smooth ladder and then the fine one."""
    roots, known = np.sqrt(_CHANCES)[:, None], len(scores) + 1
    ladders: list[Floats] = []
    for variable, count in (
        (np.tanh(SCORES / 4.5), SMOOTH_TERMS[-1]),
        (2 * special.ndtr(SCORES) - 1, FINE_TERMS[-1]),
    ):
        # The lowest degrees are left out, as the family's own scores do their work.
        degrees = np.arange(known, known + count)
        powers = (
            variable[:, None] ** degrees
            if not ladders
            else chebyshev.chebvander(variable, degrees[-1])[:, known:]
        )
        columns = np.column_stack([np.ones_like(SCORES), *scores, powers])
        ladders.append((np.linalg.qr(columns * roots)[0] / roots)[:, known:])
    return np.hstack(ladders)


def term_priors(parameters: int) -> tuple[Floats, Floats]:
    """Each model's prior variance for each term, a row a model, and each model's prior probability."""
    smooth, fine = np.arange(1, SMOOTH_TERMS[-1] + 1), np.arange(1, FINE_TERMS[-1] + 1)
    # The second term alone is a model too: a symmetric departure should not pay for the first.
    shapes = [np.r_[(smooth <= count) / np.sqrt(smooth), 0 * fine] for count in SMOOTH_TERMS]
    shapes += [
        np.r_[smooth == 2, 0 * fine],
        *(np.r_[0 * smooth, (fine <= count) / 4] for count in FINE_TERMS),
    ]
    # A family with one parameter most often fails by its spread alone, which is then the first term.
    odds = np.array([10, 2, 2, 1, 1, 1]) if parameters == 1 else np.ones(len(SMOOTH_TERMS) + 1)
    fine_chances = np.full(len(FINE_TERMS), FINE_SHARE / len(FINE_TERMS))
    chances = np.r_[(1 - FINE_SHARE) * odds / odds.sum(), fine_chances] / len(PRIOR_SCALES)
    return np.kron(PRIOR_SCALES[:, None] ** 2, shapes), np.tile(chances, len(PRIOR_SCALES))


class Sieve:
    """The alternative to a family with these scores."""

    def __init__(self, scores: list[Floats]) -> None:
        self.terms = sieve_terms(scores)
        tilted = np.exp((_TILTS[:, None, None] * self.terms).clip(None, 600))
        totals = _CHANCES @ tilted
        # Along each term's own tilts: the term's mean, and the root of one point's deviance over that mean.
        self._means = _CHANCES @ (tilted * self.terms) / totals
        self._slopes = np.sqrt(2 * (_TILTS[:, None] * self._means - np.log(totals))) / np.abs(self._means)
        self._variances, self._chances = term_priors(len(scores))

    def log_bayes_factor(self, counts: Floats) -> Floats:
        """The log Bayes factor for the sieve, for each row of counts in the cells.

        A term's evidence is Laplace's approximation about its own exact likelihood ratio. The usual
        quadratic in place of that ratio loses much of the power against short tails.
        """
        n = counts[0].sum()
        means = counts @ self.terms / n
        slopes = np.stack(
            [np.interp(*each) for each in zip(means.T, self._means.T, self._slopes.T, strict=True)], -1
        )
        ratios = n * self._variances
        logs = (n * (means * slopes) ** 2 @ (ratios / (1 + ratios)).T - np.log1p(ratios).sum(axis=1)) / 2
        return np.logaddexp.reduce(logs + np.log(self._chances), axis=-1)


def cell_counts(u: Floats) -> Floats:
    """The counts in the cells, for each row of values of the family's distribution function."""
    cells = np.searchsorted(EDGES, u) + len(SCORES) * np.arange(len(u))[:, None]
    return np.bincount(cells.ravel(), minlength=len(u) * len(SCORES)).reshape(len(u), -1).astype(float)


@cache
def _table() -> dict[str, Floats]:
    rows = json.loads(resources.files(__package__).joinpath(TABLE).read_text())
    return {name: np.array(values) for name, values in rows.items()}


def pvalue(log_factor: float, family: str, n: int, shape: float = 1.0) -> float:
    """The chance of so large a Bayes factor under the family, from a table of simulated quantiles.

    Past the table's end the chance is taken to fall as the Bayes factor rises.
    """
    table = _table()
    if family == "gamma":
        rows = _blend(
            np.log(shape), np.log(GAMMA_SHAPES), np.array([table[f"gamma {each:g}"] for each in GAMMA_SHAPES])
        )
    else:
        rows = table["normal" if family == "lognormal" else family]
    quantiles = _blend(np.log(n), np.log(table["n"]), rows)
    log_tail = np.interp(log_factor, quantiles, np.log(TAILS), left=0)
    return float(np.exp(log_tail - max(log_factor - quantiles[-1], 0)))


def with_stray(log_factor: float, chance: float) -> tuple[float, float]:
    """The factor with a stray point allowed for, and its own p-value, from the chance of one so far out.

    The terms are bounded, so in a large sample no one point can move them. 1 / (2√chance) is the factor for a
    tail whose chances are beta(1/2, 1).
    """
    stray = np.log(STRAY_SHARE / 2) - np.log(chance) / 2
    return float(np.logaddexp(np.log1p(-STRAY_SHARE) + log_factor, stray)), float(chance / STRAY_SHARE)


def _blend(at: float, knots: Floats, rows: Floats) -> Floats:
    return np.tensordot([np.interp(at, knots, row) for row in np.eye(len(knots))], rows, 1)
