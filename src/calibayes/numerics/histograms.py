"""The count of counts: all that the count estimators see of a sample."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

STRETCH = 1 << 17  # tokens of each sample whose order is kept beside its histogram


@dataclass(frozen=True, eq=False)
class Histograms:
    """How many symbols were seen once, twice, ... in each of several samples, laid end to end.

    Sample ``i`` owns the entries ``offsets[i]:offsets[i + 1]``. In each, ``symbols[k]`` symbols were
    seen ``count[k]`` times. All three are int64. Within a sample ``count`` rises strictly, and neither
    it nor ``symbols`` holds a zero. An empty sample owns no entry. The estimators also take
    fractional `symbols`.
    """

    offsets: NDArray[np.int64]
    count: NDArray[np.int64]
    symbols: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def owner(self) -> NDArray[np.intp]:
        """The sample that each entry belongs to."""
        return np.repeat(np.arange(len(self)), self.offsets[1:] - self.offsets[:-1])

    @cached_property
    def total(self) -> NDArray[np.int64]:
        """Observations in each sample."""
        return self._sums(self.count * self.symbols)

    @cached_property
    def distinct(self) -> NDArray[np.int64]:
        """Symbols seen in each sample."""
        return self._sums(self.symbols)

    def each(self, values: NDArray[Any]) -> NDArray[Any]:
        """A value for each sample, repeated for each of its entries; a lone sample's is left to broadcast."""
        return values if len(values) == 1 else values[self.owner]

    def sum(self, values: NDArray[np.float64] | NDArray[np.bool_]) -> NDArray[np.float64]:
        """Add up, in each sample, a value that every symbol of an entry has."""
        return self._sums(np.multiply(self.symbols, values, dtype=float))

    def take(self, rows: NDArray[np.intp]) -> Histograms:
        """The samples at those positions."""
        starts, sizes = self.offsets[rows], self.offsets[rows + 1] - self.offsets[rows]
        offsets = np.concatenate([[0], sizes.cumsum()])
        entries = np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1])
        return Histograms(offsets, self.count[entries], self.symbols[entries])

    def _sums(self, values: NDArray[Any]) -> NDArray[Any]:
        starts = self.offsets[:-1]
        filled = starts < self.offsets[1:]
        if filled.all():
            return np.add.reduceat(values, starts)
        sums = np.zeros(len(self), values.dtype)
        sums[filled] = np.add.reduceat(values, starts[filled])
        return sums
