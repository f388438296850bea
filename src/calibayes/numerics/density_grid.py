"""The axis and the cells on which every density model works, so that no cost grows with n.

Data are put in standard units, v, and then on a working axis, y, which has no bounds and no far outliers.
A posterior draw is a vector of masses, one for each cell.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from calibayes.checks import Floats
from calibayes.numerics import ties
from calibayes.numerics.ties import Whole

CORE = 8.0  # the working axis is straight within this many robust deviations, and logarithmic outside
NARROWEST = 1e-5
FARTHEST_BOUND = 1e6  # in interquartile ranges
CELLS, MOST_CELLS = 320, 1100
LARGE_SAMPLE = 20_000


@dataclass(frozen=True)
class Axis:
    """The map from x to y. v = (x − origin)/unit; `sides` says whether v has a lower and an upper bound."""

    origin: float
    unit: float
    sides: tuple[bool, bool]
    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def fit(cls, x: Floats, lowest: float, highest: float) -> Axis:
        quartiles = x[[len(x) // 4, len(x) // 2, (3 * len(x) - 1) // 4]]
        # Measured from a bound very far away, the data would lose their digits, and it shapes nothing.
        near = FARTHEST_BOUND * (quartiles[2] - quartiles[0] or x[-1] - x[0])
        sides = (bool(quartiles[1] - lowest < near), bool(highest - quartiles[1] < near))
        if all(sides):
            axis = cls(lowest, highest - lowest, sides)
        elif any(sides):
            bound = lowest if sides[0] else highest
            far = quartiles[2 if sides[0] else 0]
            axis = cls(bound, abs(far - bound) / np.log(4), sides)
        else:
            axis = cls(quartiles[1], quartiles[2] - quartiles[0] or x[-1] - x[0], sides)
        low, middle, high = axis._open(axis.standard(quartiles))
        return replace(axis, centre=middle, spread=(high - low) / 1.349 or 1.0)

    @property
    def limits(self) -> tuple[float, float]:
        """The bounds of v."""
        below, above = self.sides
        return 0.0 if below else -np.inf, float(below) if above else np.inf

    def standard(self, x: Floats) -> Floats:
        return (x - self.origin) / self.unit

    def original(self, v: Floats) -> Floats:
        return self.origin + self.unit * v

    def _open(self, v: Floats) -> Floats:
        """Remove the bounds: a uniform law between two, or an exponential from one, becomes normal."""
        if all(self.sides):
            return special.ndtri(v.clip(1e-300, 1 - 2**-53))
        if any(self.sides):
            return self._sign * -special.ndtri_exp(-np.abs(v).clip(1e-300))
        return v

    @property
    def _sign(self) -> int:
        return 1 if self.sides[0] else -1

    def forward(self, v: Floats) -> Floats:
        z = (self._open(v) - self.centre) / self.spread
        far = np.abs(z) > CORE
        z[far] = np.sign(z[far]) * CORE * (1 + np.arcsinh(np.abs(z[far]) / CORE - 1))
        return z

    def _opened(self, y: Floats) -> tuple[Floats, Floats]:
        """The unbounded value at y, and the log of its slope in y."""
        beyond = (np.abs(y) / CORE - 1).clip(0, 340)
        z = np.where(beyond > 0, np.sign(y) * CORE * (1 + np.sinh(beyond)), y)
        return self.centre + self.spread * z, np.log(self.spread * np.cosh(beyond))

    def inverse(self, y: Floats) -> Floats:
        t = self._opened(y)[0]
        if all(self.sides):
            return special.ndtr(t)
        return self._sign * -special.log_ndtr(-self._sign * t) if any(self.sides) else t

    def log_stretch(self, y: Floats) -> Floats:
        """log dv/dy."""
        t, log_slope = self._opened(y)
        if all(self.sides):
            return log_slope - t**2 / 2 - np.log(2 * np.pi) / 2
        if any(self.sides):  # the normal hazard
            u = self._sign * t
            log_erfcx = np.where(u > -20, np.log(special.erfcx(u.clip(-20) / 2**0.5)), u**2 / 2 + np.log(2))
            return log_slope + np.log(2 / np.pi) / 2 - log_erfcx
        return log_slope


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells along the working axis, and the data in them.

    A cell's mass is the density in y at its node times its width. Cells are grouped in blocks, which begin
    at `starts`, and the data say only how many points fell in each block: for exact data a block is a
    cell, and for rounded data it never splits a rounding cell.
    """

    axis: Axis
    edges: Floats  # in v
    nodes: Floats  # in y
    widths: Floats
    starts: Whole
    counts: Floats  # in each cell, with rounded values spread evenly
    sums: Floats  # of y − node and its square, in each cell
    resolution: Floats  # no feature narrower than this can be seen at a node

    @cached_property
    def n(self) -> int:
        return int(self.counts.sum())

    @property
    def rounded(self) -> bool:
        return len(self.starts) < len(self.nodes)

    def by_block(self, masses: Floats, axis: int = -1) -> Floats:
        return np.add.reduceat(masses, self.starts, axis=axis) if self.rounded else masses

    def quantile_cells(self, p: Floats) -> Whole:
        """The cells that hold these quantiles of the data."""
        return np.searchsorted(np.cumsum(self.counts), np.asarray(p) * self.n + 1e-6)


def build_grid(values: Floats, counts: Whole, lowest: float, highest: float) -> Grid:
    """The grid for distinct, rising `values`, each seen `counts` times."""
    cells = ties.rounding_cells(values, counts, lowest, highest) if ties.is_rounded(counts) else None
    if cells is None:
        x = np.repeat(values, counts)
        for end, inner, bound in ((0, 1, lowest), (-1, -2, highest)):
            if values[end] == bound:  # the axis has no place for the bound itself
                x[x == bound] = (bound + values[inner]) / 2
    else:
        x = ties.spread(*cells, counts)
    axis = Axis.fit(x, lowest, highest)
    v = axis.standard(x)
    y = axis.forward(v)
    y.sort(kind="stable")  # rounding error can swap near neighbours
    ends, closed = _ends(axis, v, y)
    cuts = _graded_cuts(y, ends, int(np.clip(CELLS * (len(y) / 2000) ** 0.25, CELLS, MOST_CELLS)))
    borders = cuts
    if cells is not None:
        cuts, borders = _snap(cuts, axis.forward(axis.standard(np.unique(cells))))
    edges, nodes, widths = axis.inverse(cuts), (cuts[1:] + cuts[:-1]) / 2, np.diff(cuts)
    for end, inner, bound, reaches in zip((0, -1), (1, -2), axis.limits, closed, strict=True):
        if reaches:  # the last cell runs to the bound, and its density is flat in x
            edges[end] = bound
            node = axis.forward(np.array([(bound + edges[inner]) / 2]))
            nodes[end], widths[end] = node[0], abs(edges[inner] - bound) / np.exp(axis.log_stretch(node)[0])
    firsts = np.searchsorted(y, cuts[:-1] - 1e-11)  # a point on a cut must fall the same way in any unit
    in_cell = np.diff(firsts, append=len(y))
    offsets = np.append(y - np.repeat(nodes, in_cell), 0)
    sums = np.where(in_cell > 0, [np.add.reduceat(offsets**power, firsts) for power in (1, 2)], 0)
    starts = np.searchsorted(cuts, borders[:-1])
    finest = np.diff(cuts) * max(2 * CELLS / len(y), 1) ** 0.6  # few points show no fine detail
    resolution = _resolution(nodes, finest, borders, np.add.reduceat(in_cell, starts) > 0)
    return Grid(axis, edges, nodes, widths, starts, in_cell.astype(float), sums, resolution)


def _ends(axis: Axis, v: Floats, y: Floats) -> tuple[Floats, list[bool]]:
    """Where the grid stops on each side, and whether that is at a bound."""
    margin = min(y[-1] - y[0], 2 * CORE) * (0.1 + 3 / np.sqrt(len(y)))
    ends, closed = np.array([y[0] - margin, y[-1] + margin]), [False, False]
    for side, (bound, sign) in enumerate(zip(axis.limits, (-1, 1), strict=True)):
        if np.isfinite(bound):
            near = axis.forward(np.array([bound + (v[-side] - bound) / 2.7]))[0] + sign * NARROWEST
            closed[side] = sign * near < sign * ends[side]
            ends[side] = near if closed[side] else ends[side]
    return ends, closed


def _graded_cuts(y: Floats, ends: Floats, cells: int) -> Floats:
    """Cuts as dense as the root of the data's density, with no cell far wider than its neighbour."""
    n = len(y)
    tail = np.geomspace(4, max(n / 256, 4), 12)
    ranks = np.r_[
        np.linspace(0, n - 1, min(n // 6, 256) + 2), tail[tail < n / 50], n - 1 - tail[tail < n / 50]
    ]
    ranks = np.unique(ranks.astype(np.intp))
    knots = np.r_[ends[0], y[ranks], ends[1]]
    gaps = np.diff(knots)
    need = np.sqrt(np.r_[1, np.diff(ranks), 1] * gaps)
    progress = np.append(0, np.cumsum(0.8 * need / need.sum() + 0.2 * gaps / gaps.sum()))
    cuts = np.interp(np.linspace(0, progress[-1], cells + 1), progress, knots)
    cuts = cuts[np.append(True, np.diff(np.floor(cuts / NARROWEST + 0.3)) > 0)]
    cuts[-1] = ends[1]
    while True:
        widths = np.diff(cuts)
        neighbour = np.minimum(np.append(widths[1:], np.inf), np.append(np.inf, widths[:-1]))
        wide = np.flatnonzero(widths > 2.7 * np.maximum(neighbour, NARROWEST))
        if not len(wide):
            return cuts
        cuts = np.insert(cuts, wide + 1, cuts[wide] + widths[wide] / 2)


def _snap(cuts: Floats, allowed: Floats) -> tuple[Floats, Floats]:
    """Move the cuts onto the borders of rounding cells, and cut wide blocks again: (cuts, borders)."""
    allowed = allowed[(allowed > cuts[0]) & (allowed < cuts[-1])]
    places = np.interp(allowed, cuts, np.arange(len(cuts)))
    kept = np.append(True, np.diff(np.floor(places + 0.3)) > 0)
    borders = np.r_[cuts[0], allowed[kept], cuts[-1]]
    places = np.r_[0, places[kept], len(cuts) - 1]
    firsts = np.append(0, np.cumsum(np.maximum(np.round(np.diff(places)), 1))).astype(np.intp)
    fine = np.interp(np.interp(np.arange(firsts[-1] + 1), firsts, places), np.arange(len(cuts)), cuts)
    fine[firsts] = borders
    return fine, borders


def _resolution(nodes: Floats, widths: Floats, borders: Floats, occupied: NDArray[np.bool_]) -> Floats:
    """The wider of the cell and the occupied blocks near it. An end block counts as its neighbour."""
    spans = np.diff(borders)[occupied]
    if len(spans) > 1:
        spans[[0, -1]] = np.minimum(spans[[0, -1]], spans[[1, -2]])
    middles = ((borders[1:] + borders[:-1]) / 2)[occupied]
    return np.maximum(widths, np.interp(nodes, middles, spans))
