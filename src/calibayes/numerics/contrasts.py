"""Contrasts that compare later with earlier y over windows of every width, and the law of their maximum.

A contrast is a weighted mean of the later cells of a window minus one of the earlier cells, so on a curve
that never rises by more than t its expectation is at most t, whatever the curve does otherwise.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from calibayes.numerics.pooling import even_edges

CELLS = 100  # resolution of the contrasts whose joint law is simulated
NULL_DRAWS = 2000
_STEPS_PER_UNIT = 18  # the draws are kept as bytes: fresh memory is most of the cost of a first call
_FINE_WIDTHS = (2, 3, 4, 6)
_FINE_PENALTY = 0.7  # keeps the many narrow windows of a long series to a small part of the level
_HINGE_PENALTY = 0.15
_FEWEST_POINTS = 4  # in a window
_PLAINLY_RIGHT = 1.5  # standard errors in the right direction at which a contrast leaves the null law


@dataclass(frozen=True)
class Contrasts:
    """Contrasts on one partition of the groups into cells; those of one shape and width are consecutive."""

    edges: np.ndarray  # of the cells, as positions among the groups
    count: np.ndarray  # observations in each cell
    weights: csr_array  # on the cells' means: the positive ones of a row sum to 1, the negative to -1
    start: np.ndarray  # first cell
    width: np.ndarray  # in cells
    kind: np.ndarray  # row of `shapes`
    shapes: np.ndarray  # kinds by cells, centred and padded with zeros
    penalty: np.ndarray  # of each kind

    def total(self, values: np.ndarray) -> np.ndarray:
        """Sum a quantity of the groups over each cell."""
        return np.add.reduceat(values, self.edges[:-1])

    def like(self, data: np.ndarray) -> csr_array:
        """A matrix with other entries in the places of the weights."""
        return csr_array((data, self.weights.indices, self.weights.indptr), shape=self.weights.shape)

    @cached_property
    def sides(self) -> tuple[csr_array, csr_array]:
        """Maps from the variance of an observation in each cell to that of the earlier and the later mean."""
        data = self.weights.data
        squared = data**2 / self.count[self.weights.indices]
        return self.like(squared * (data < 0)), self.like(squared * (data > 0))

    def cell_correlation(self, correlation: float, cells: int) -> np.ndarray:
        """Covariances of consecutive cell means under AR(1) noise, over the variance without it."""
        size = self.edges[-1] / len(self.count)
        carried = correlation * (1 - correlation**size) / (size * (1 - correlation) ** 2)
        own = (1 + correlation) / (1 - correlation) - 2 * carried
        others = carried * (1 - correlation**size) * correlation ** (size * np.arange(cells - 1))
        return np.concatenate([[own], others])[np.abs(np.subtract.outer(np.arange(cells), np.arange(cells)))]

    def inflation(self, correlation: float) -> np.ndarray:
        """The factor by which AR(1) noise multiplies each contrast's variance."""
        spread = self.shapes @ self.cell_correlation(correlation, self.shapes.shape[1]) * self.shapes
        return (spread.sum(axis=1) / (self.shapes**2).sum(axis=1))[self.kind]


class Scan:
    """All the contrasts for groups of given sizes, and the null law of their largest penalised z."""

    def __init__(self, count: np.ndarray, far_apart: bool) -> None:
        edges = even_edges(count, CELLS)
        cells = len(edges) - 1
        widths = np.unique(np.rint(cells / 1.35 ** np.arange(np.log(cells / 1.6) / np.log(1.35))).astype(int))
        self.layers = [_contrasts(count, edges, widths, far_apart=far_apart, fine=False)]
        # Narrower windows, down to single groups. They are nearly independent, so a union bound serves.
        while cells < len(count):
            cells = min(4 * cells, len(count))
            edges = even_edges(count, cells)
            self.layers.append(_contrasts(count, edges, np.array(_FINE_WIDTHS), far_apart=False, fine=True))
        self.layers = [layer for index, layer in enumerate(self.layers) if index == 0 or len(layer.kind)]
        self._draws: tuple[tuple[float, int], np.ndarray] | None = None

    def null_law(self, scores: list[np.ndarray], correlation: float, seed: int) -> "NullLaw":
        """The law of the largest penalised score, where the curve is flat wherever it may be.

        Contrasts that plainly go the right way are left out, which gives power on a curve with a trend.
        """
        key, coarse = (round(correlation, 1), seed), self.layers[0]
        cached = self._draws
        if cached is None or cached[0] != key:
            self._draws = cached = (key, _simulate(coarse, *key))
        kept = [score > -_PLAINLY_RIGHT for score in scores]
        maxima = np.full((2, NULL_DRAWS), -np.inf)
        rows = np.flatnonzero(kept[0])
        bounds = np.searchsorted(coarse.kind[rows], np.arange(len(coarse.penalty) + 1))
        for kind in np.flatnonzero(np.diff(bounds)):
            z = cached[1][rows[bounds[kind] : bounds[kind + 1]]]
            # Negating a draw gives a second one for free.
            largest = np.array([z.max(axis=0), -z.min(axis=0)]) / _STEPS_PER_UNIT
            np.maximum(maxima, largest - coarse.penalty[kind], out=maxima)
        tallies = [
            (layer.penalty, np.bincount(layer.kind[keep], minlength=len(layer.penalty)))
            for layer, keep in zip(self.layers, kept, strict=True)
        ]
        return NullLaw(np.sort(maxima, axis=None), tallies)


@dataclass(frozen=True)
class NullLaw:
    """Simulated maxima of the wide contrasts, and each layer's penalties with their contrasts' number."""

    maxima: np.ndarray
    tallies: list[tuple[np.ndarray, np.ndarray]]

    def pvalue(self, statistic: np.ndarray | float) -> np.ndarray:
        """The chance of a largest penalised score of at least `statistic`."""
        statistic = np.asarray(statistic)
        bounds = [ndtr(-(statistic[..., None] + penalty)) @ number for penalty, number in self.tallies]
        simulated = (1 + len(self.maxima) - np.searchsorted(self.maxima, statistic)) / (1 + len(self.maxima))
        # Dividing makes up for the contrasts on flat stretches that chance left out.
        chance = (np.minimum(simulated, bounds[0]) + sum(bounds[1:])) / ndtr(_PLAINLY_RIGHT)
        return np.where(self.tallies[0][1].any() | (statistic > 0), np.minimum(chance, 1.0), 1.0)

    def critical(self, alpha: float) -> float:
        """The value above which a penalised score has a p-value of at most `alpha`."""
        low, high = -12.0, 12.0
        for _ in range(4):
            grid = np.linspace(low, high, 33)
            passed = max(int(np.argmax(self.pvalue(grid) <= alpha)), 1)
            low, high = grid[passed - 1], grid[passed]
        return float(high)


def scan_for(count: np.ndarray, far_apart: bool) -> Scan:
    """The scan for groups of these sizes; `far_apart` adds contrasts between the two ends of each window."""
    return _cached_scan(count.tobytes(), far_apart)


@lru_cache(maxsize=4)
def _cached_scan(count: bytes, far_apart: bool) -> Scan:
    return Scan(np.frombuffer(count), far_apart)


def _shapes(width: int, far_apart: bool, fine: bool) -> list[tuple[np.ndarray, float]]:
    """Rising shapes over a window, each with its extra penalty: a ramp, and ramps at one end of a level."""
    ramp = (np.arange(width) + 0.5) / width
    shapes = [(ramp, 0.0)]
    if width >= 7 and not fine:
        hinge = np.maximum(ramp - 0.6, 0)
        shapes += [(hinge, _HINGE_PENALTY), (-hinge[::-1], _HINGE_PENALTY)]
    if far_apart and width >= 4:
        for end in {max(width // part, 1) for part in (4, 10, 30)}:
            shapes.append((np.repeat([-1.0, 0.0, 1.0], [end, width - 2 * end, end]), 0.0))
    return shapes


def _contrasts(
    group_count: np.ndarray, edges: np.ndarray, widths: np.ndarray, *, far_apart: bool, fine: bool
) -> Contrasts:
    count = np.add.reduceat(group_count, edges[:-1])
    cells = len(count)
    before = np.concatenate([[0], np.cumsum(count)])
    shapes, penalty, starts = [], [], []
    for width in widths[widths <= cells].tolist():
        room = cells - width
        steps = -(-room // max(width // (3 if fine else 5), 1))
        places = np.rint(np.arange(steps + 1) * (room / max(steps, 1))).astype(int)
        places = places[before[places + width] - before[places] >= _FEWEST_POINTS]
        for shape, extra in _shapes(width, far_apart, fine) if len(places) else []:
            shapes.append(shape)
            starts.append(places)
            # There are more narrow windows than wide ones, so each must show more.
            crowding = np.sqrt(2 * np.log(np.e * cells / width))
            penalty.append(crowding + min(crowding, 3) / 5 + extra + _FINE_PENALTY * fine)
    table = np.zeros((len(shapes), widths.max()))
    centred = table.copy()
    for row, shape in enumerate(shapes):
        table[row, : len(shape)], centred[row, : len(shape)] = shape, shape - shape.sum() / len(shape)
    kind = np.repeat(np.arange(len(shapes)), [len(places) for places in starts])
    start = np.concatenate([np.zeros(0, int), *starts])
    width = np.array([len(shape) for shape in shapes], int)[kind]

    # The windows laid end to end, as the rows of a sparse matrix are.
    pointer = np.concatenate([[0], np.cumsum(width)])
    offset = np.arange(pointer[-1]) - np.repeat(pointer[:-1], width)
    cell = np.repeat(start, width) + offset
    height = table.ravel()[np.repeat(kind * table.shape[1], width) + offset]
    size = count[cell]

    def per_row(values: np.ndarray) -> np.ndarray:
        return np.repeat(np.add.reduceat(values, pointer[:-1]), width)

    data = size * (height - per_row(size * height) / per_row(size))
    data /= per_row(np.abs(data)) / 2
    weights = csr_array((data, cell, pointer), shape=(len(kind), cells))
    return Contrasts(edges, count, weights, start, width, kind, centred, np.array(penalty))


def _simulate(layer: Contrasts, correlation: float, seed: int) -> np.ndarray:
    """Draws of each contrast's z under Gaussian noise about a flat curve."""
    cells = len(layer.count)
    by_cell = layer.weights.data / np.sqrt(layer.count)[layer.weights.indices]
    loadings = layer.like(by_cell.astype(np.float32)).toarray()
    if correlation:
        loadings = loadings @ np.linalg.cholesky(layer.cell_correlation(correlation, cells)).astype(
            np.float32
        )
    loadings *= _STEPS_PER_UNIT / np.sqrt(np.vecdot(loadings, loadings))[:, None]
    noise = np.random.default_rng(seed).standard_normal((cells, NULL_DRAWS), dtype=np.float32)
    draws = np.empty((len(loadings), NULL_DRAWS), np.int8)
    # Narrow windows that lie together draw on only a few of the cells.
    order = np.lexsort((2 * layer.start + layer.width, layer.width > cells / 5))
    for rows in np.split(order, range(48, len(order), 48)):
        used = np.flatnonzero(loadings[rows].any(axis=0))
        span = slice(used[0], used[-1] + 1)
        block = loadings[rows, span] @ noise[span]
        draws[rows] = np.rint(block, out=block)
    return draws
