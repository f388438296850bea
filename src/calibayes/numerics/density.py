"""A posterior over distributions, held as draws of the cells' masses, and the stacking of two of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from calibayes.checks import Floats
from calibayes.numerics.density_grid import Grid
from calibayes.numerics.laws import between
from calibayes.numerics.ties import Whole

# A posterior's spread allows for noise but not for what its prior smooths away. Widening the draws by
# this factor restores coverage on shapes that neither model holds exactly.
WIDENING = 1.15
TAIL_DECAY = 4.0  # past the grid, the density falls by this many e-folds for each unit of the working axis
SUBCELLS = 16
EDGE_POINTS = 3


def stack(grid: Grid, first: Floats, second: Floats) -> tuple[Floats, float]:
    """Pool two sets of draws in the shares that best predict left-out points. Gives the first's share."""
    counts = grid.by_block(grid.counts)
    predictions = []
    for masses in (first, second):
        inverse = 1 / grid.by_block(masses)[:, counts > 0].clip(1e-250)
        predictions.append(1 / np.minimum(inverse, inverse.mean(axis=0) * len(masses) ** 0.5).mean(axis=0))
    shares = np.linspace(0, 1, 41)
    scores = np.log(np.column_stack([shares, 1 - shares]) @ predictions) @ counts[counts > 0]
    share = float(special.softmax(3 * scores) @ shares)  # steadier than the single best share
    size = min(len(first), len(second)) / max(share, 1 - share)
    parts = [(first, share), (second, 1 - share)]
    picks = [
        masses[np.linspace(0, len(masses) - 1, round(size * part)).astype(np.intp)] for masses, part in parts
    ]
    return np.vstack(picks), share


def widen(masses: Floats) -> Floats:
    """Push draws away from their mean, on the square-root scale where their spread is even."""
    roots = np.sqrt(masses)
    roots = np.maximum(WIDENING * roots - (WIDENING - 1) * roots.mean(axis=0), roots / 4)
    return roots**2 / np.vecdot(roots, roots)[:, None]


@dataclass(frozen=True, eq=False)
class Posterior:
    """Draws of a distribution: a row of `masses` on the grid and of `atom_masses` at `atoms` sums to 1."""

    grid: Grid
    bounds: tuple[float, float]
    masses: Floats
    atoms: Floats
    atom_masses: Floats

    @classmethod
    def with_atoms(
        cls,
        grid: Grid,
        bounds: tuple[float, float],
        masses: Floats,
        atoms: Floats,
        counts: Whole,
        rng: np.random.Generator,
    ) -> Posterior:
        """Share each draw's mass between the density and the point masses, by the Bayesian bootstrap."""
        shares = rng.dirichlet(np.append(grid.n, counts), len(masses))
        return cls(grid, bounds, masses * shares[:, :1], atoms, shares[:, 1:])

    @cached_property
    def edges(self) -> Floats:
        return self.grid.axis.original(self.grid.edges).clip(*self.bounds)

    @cached_property
    def heights(self) -> Floats:
        """Each draw's density on the working axis, at the nodes."""
        return self.masses / self.grid.widths

    @cached_property
    def centre(self) -> Floats:
        """The estimate's heights: the mean, but next to a bound no more than its average over a few points.

        The data say nothing finer there, and a few draws that run to infinity would carry the mean along.
        """
        grid, mean = self.grid, self.masses.mean(axis=0)
        masses, lengths = mean.copy(), np.diff(grid.edges).clip(1e-300)
        for inwards in np.array([1, -1])[grid.edges[[0, -1]] == grid.axis.limits]:
            cells = np.searchsorted(mean[::inwards].cumsum(), EDGE_POINTS / grid.n) + 1
            edge, length = masses[::inwards][:cells], lengths[::inwards][:cells]
            most = np.maximum(edge.sum() / length.sum(), edge[-1] / length[-1])
            np.minimum(edge, most * length, out=edge)
        return masses * (mean.sum() / masses.sum()) / grid.widths

    @cached_property
    def _running(self) -> Floats:
        return np.pad(np.cumsum(self.masses, axis=1), ((0, 0), (1, 0)))

    def density(self, heights: Floats, x: Floats) -> Floats:
        """The density at `x` for each row of heights at the nodes."""
        axis, nodes = self.grid.axis, self.grid.nodes
        with np.errstate(over="ignore"):
            y = axis.forward(axis.standard(x).clip(-1e120, 1e120))
        ends = np.where(self.grid.edges[[0, -1]] == axis.limits, nodes[[0, -1]], [-np.inf, np.inf])
        y = y.clip(*ends)  # flat next to a bound
        inner = y.clip(nodes[0], nodes[-1])
        factor = np.exp(-TAIL_DECAY * np.abs(y - inner) - axis.log_stretch(inner)) / axis.unit
        return _interpolate(inner, nodes, heights) * factor * ((self.bounds[0] <= x) & (x <= self.bounds[1]))

    def simultaneous(self, level: float) -> Floats:
        """Heights of a band, even on the square-root scale, that holds `level` of the draws whole."""
        roots = np.sqrt(self.heights)
        centre, deviation = roots.mean(axis=0), roots.std(axis=0) + 1e-300
        first, last = self.grid.quantile_cells(np.array([0.005, 0.995]))
        reach = np.quantile((np.abs(roots - centre) / deviation)[:, first : last + 1].max(axis=1), level)
        low, high = self.pointwise(level)
        return np.array(
            [
                np.minimum((centre - reach * deviation).clip(0) ** 2, low),
                np.maximum((centre + reach * deviation) ** 2, high),
            ]
        )

    def pointwise(self, level: float) -> Floats:
        """Heights of the equal-tailed band, stretched to hold the estimate where a few draws carry it."""
        # The i-th of N draws stands at probability i / (N + 1), so a new draw falls inside at the level.
        draws = len(self.heights)
        places = np.array([1 - level, 1 + level]) / 2 * (draws + 1) - 1
        low, high = between(np.sort(self.heights.T), places.clip(0, draws - 1)).T
        return np.array([np.minimum(low, self.centre), np.maximum(high, self.centre)])

    def cdf(self, x: Floats, *, closed: bool = True) -> Floats:
        """Each draw's probability of `x` or less; of less than `x` if not `closed`."""
        reached = self.atoms[:, None] <= x if closed else self.atoms[:, None] < x
        return (_interpolate(x, self.edges, self._running) + self.atom_masses @ reached).clip(0, 1)

    def quantiles(self, q: Floats) -> Floats:
        """Each draw's quantiles."""
        x = np.union1d(self.edges, self.atoms)
        steps = np.stack([self.cdf(x, closed=False), self.cdf(x)], axis=-1).reshape(len(self.masses), -1)
        return np.array([np.interp(q, row, np.repeat(x, 2)) for row in steps])

    def expectation(self, function: Callable[[Floats], Floats]) -> Floats:
        """Each draw's mean of `function`, which is averaged within each cell, so that it may have steps."""
        inside = self.edges[:-1, None] + np.diff(self.edges)[:, None] * (np.arange(SUBCELLS) + 0.5) / SUBCELLS
        values = function(np.append(inside, self.atoms))
        in_cells = values[: inside.size].reshape(inside.shape).mean(axis=1)
        return self.masses @ in_cells + self.atom_masses @ values[inside.size :]

    def simulate(self, size: int, rng: np.random.Generator) -> Floats:
        """New observations from the posterior mean."""
        chances = np.append(self.masses.mean(axis=0), self.atom_masses.mean(axis=0))
        starts, lengths = (
            np.append(self.edges[:-1], self.atoms),
            np.pad(np.diff(self.edges), (0, len(self.atoms))),
        )
        picks = rng.choice(len(chances), size, p=chances)
        return starts[picks] + lengths[picks] * rng.random(size)


def _interpolate(x: Floats, knots: Floats, rows: Floats) -> Floats:
    place = np.interp(x, knots, np.arange(len(knots)))
    left = np.minimum(place.astype(np.intp), len(knots) - 2)
    return rows[:, left] * (left + 1 - place) + rows[:, left + 1] * (place - left)
