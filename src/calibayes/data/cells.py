"""Samples-by-symbols counts, dense or sparse, and their histograms."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from calibayes.data.whole import MAX_TOTAL, whole
from calibayes.errors import InputError
from calibayes.numerics.histograms import Histograms

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Integers = NDArray[np.int64]
Place = Callable[[int, int], str]  # names a cell from its row and column
_BLOCK = 1 << 17  # cells handled at once, so that temporaries stay in the cache


@dataclass(frozen=True, eq=False)
class SparseCells:
    """Compressed sparse rows of counts, for which `scipy.sparse` need not be imported."""

    offsets: NDArray[np.integer]
    columns: NDArray[np.integer]
    values: NDArray[np.integer]
    width: int

    @classmethod
    def from_entries(
        cls, rows: NDArray[Any], columns: NDArray[Any], values: Integers | None, shape: tuple[int, int]
    ) -> SparseCells:
        """Add up entries that may repeat. Without `values`, each is one observation."""
        keys = rows.astype(np.int64) * shape[1] + columns
        keys, sums = count_keys(keys, shape[0] * shape[1]) if values is None else _sum_by_key(keys, values)
        offsets = np.searchsorted(keys, np.arange(shape[0] + 1) * shape[1])
        return cls(offsets, keys % max(shape[1], 1), sums, shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.offsets) - 1, self.width

    @property
    def rows(self) -> Integers:
        """The row of each entry."""
        return np.repeat(np.arange(self.shape[0]), np.diff(self.offsets))

    def row(self, index: int) -> Integers:
        """One row, with its zeros."""
        entries = slice(self.offsets[index], self.offsets[index + 1])
        counts = np.zeros(self.width, np.int64)
        counts[self.columns[entries]] = self.values[entries]
        return counts

    def take(self, rows: Integers) -> SparseCells:
        """The given rows, in that order."""
        offsets, entries = _gather(self.offsets, rows)
        return SparseCells(offsets, self.columns[entries], self.values[entries], self.width)

    def to_scipy(self) -> csr_array:
        """A copy as scipy's type."""
        from scipy.sparse import csr_array

        matrix = csr_array(
            (self.values.astype(np.int64), self.columns.copy(), self.offsets.copy()), self.shape
        )
        matrix.eliminate_zeros()
        return matrix


Cells = SparseCells | NDArray[Any]


def as_sparse(cells: Cells) -> SparseCells:
    """Cells already known to be counts, as sparse rows."""
    if isinstance(cells, SparseCells):
        return cells
    rows, columns = np.nonzero(cells)
    offsets = np.searchsorted(rows, np.arange(len(cells) + 1))
    return SparseCells(offsets, columns, whole(cells[rows, columns], str), cells.shape[1])


def count_keys(keys: NDArray[Any], span: int) -> tuple[Integers, Integers]:
    """The distinct integers among `keys`, which lie in [0, span), and how often each occurs."""
    if span <= 8 * len(keys) + 4096:
        times = np.bincount(keys)
        found = (times != 0).nonzero()[0]
        return found, times[found]
    ordered = keys.astype(np.int32 if span < 2**31 else np.int64)  # 32 bits sort twice as fast
    ordered.sort()
    edges = _run_edges(ordered)
    return ordered[edges[:-1]].astype(np.int64), edges[1:] - edges[:-1]


def vector_histogram(counts: Integers) -> Histograms:
    """The histogram of one sample."""
    top = int(counts.max()) if len(counts) else 0
    count, symbols = count_keys(counts, top + 1)
    if len(count) and count[0] == 0:
        count, symbols = count[1:], symbols[1:]
    histograms = Histograms(np.array([0, len(count)]), count, symbols)
    return _within_limit(histograms) if top * len(counts) > MAX_TOTAL else histograms


def histograms_of(cells: Cells, place: Place = "row {}, column {}".format) -> Histograms:
    """The histogram of each row. Dense cells are checked on the way; `place` names a bad one."""
    blocks = _sparse_blocks(cells) if isinstance(cells, SparseCells) else _dense_blocks(cells, place)
    return _within_limit(join_histograms([_block_histograms(*block) for block in blocks]))


def histograms_from_entries(sample: Integers, count: Integers, symbols: Integers, size: int) -> Histograms:
    """Histograms of `size` samples from entries in any order, with zeros and repeats allowed."""
    kept = np.flatnonzero((count > 0) & (symbols > 0))
    order = kept[np.lexsort((count[kept], sample[kept]))]
    sample, count, symbols = sample[order], count[order], symbols[order]
    _within_limit(Histograms(np.searchsorted(sample, np.arange(size + 1)), count, symbols))
    starts = np.union1d(_run_edges(sample), _run_edges(count))[:-1]
    offsets = np.searchsorted(sample[starts], np.arange(size + 1))
    return Histograms(offsets, count[starts], np.add.reduceat(symbols, starts))


def join_histograms(parts: list[Histograms]) -> Histograms:
    """The samples of all parts, one after another."""
    sizes = np.concatenate([[0], *(part.offsets[1:] - part.offsets[:-1] for part in parts)])
    nothing = np.zeros(0, np.int64)
    count = np.concatenate([nothing, *(part.count for part in parts)])
    symbols = np.concatenate([nothing, *(part.symbols for part in parts)])
    return Histograms(sizes.cumsum(), count, symbols)


def _dense_blocks(matrix: NDArray[Any], place: Place) -> Iterator[tuple[Integers, Integers]]:
    height, width = matrix.shape
    # A column-major matrix is read many rows at a time, so that each cache line is fetched once.
    step = max(_BLOCK // max(width, 1), 1 if matrix.flags.c_contiguous else 32)
    for start in range(0, height, step):
        block = np.ascontiguousarray(matrix[start : start + step])
        found = (block != 0).ravel().nonzero()[0]

        def locate(entry: int, start: int = start, found: Integers = found) -> str:
            return place(*divmod(start * width + int(found[entry]), width))

        yield found.searchsorted(np.arange(len(block) + 1) * width), whole(block.take(found), locate)


def _sparse_blocks(cells: SparseCells) -> Iterator[tuple[Integers, Integers]]:
    cuts = np.searchsorted(cells.offsets, np.arange(_BLOCK, len(cells.values), _BLOCK))
    for start, stop in pairwise(sorted({0, *cuts.tolist(), cells.shape[0]})):
        offsets = cells.offsets[start : stop + 1].astype(np.int64)
        yield offsets - offsets[0], cells.values[offsets[0] : offsets[-1]].astype(np.int64, copy=False)


def _block_histograms(offsets: Integers, values: Integers) -> Histograms:
    size, sizes = len(offsets) - 1, offsets[1:] - offsets[:-1]
    span = int(values.max(initial=0)) + 1
    if span * size >= 2**63:
        return histograms_from_entries(np.arange(size).repeat(sizes), values, np.ones_like(values), size)
    firsts = np.arange(size + 1) * span
    keys = firsts[:-1].repeat(sizes)
    keys += values
    keys, symbols = count_keys(keys, span * size)
    count = keys % span
    seen = count != 0
    return Histograms(keys[seen].searchsorted(firsts), count[seen], symbols[seen])


def _within_limit(histograms: Histograms) -> Histograms:
    largest = histograms.sum(histograms.count.astype(float)).max(initial=0)
    if largest > MAX_TOTAL:
        raise InputError(f"A sample holds {largest:.3g} observations, past the limit of {MAX_TOTAL:.0e}.")
    return histograms


def _sum_by_key(keys: Integers, values: Integers) -> tuple[Integers, Integers]:
    if (keys[1:] > keys[:-1]).all():
        return keys, values
    order = np.argsort(keys)
    keys, values = keys[order], values[order]
    starts = _run_edges(keys)[:-1]
    if np.add.reduceat(values, starts, dtype=float).max() > MAX_TOTAL:
        raise InputError(f"A sample holds more than the limit of {MAX_TOTAL:.0e} observations.")
    return keys[starts], np.add.reduceat(values, starts)


def _run_edges(ordered: NDArray[Any]) -> Integers:
    """Where each run of equal values starts, and then where the last one ends."""
    changes = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:-1])
    return changes.nonzero()[0]


def _gather(offsets: NDArray[Any], rows: Integers) -> tuple[Integers, Integers]:
    """The offsets that `rows` have once taken out, and the positions of their entries."""
    sizes = np.diff(offsets)[rows]
    taken = np.concatenate([[0], np.cumsum(sizes)])
    return taken, np.arange(taken[-1]) + np.repeat(offsets[rows] - taken[:-1], sizes)
