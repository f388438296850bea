"""The bins on which the mixture is fitted: coarser than the grid's cells, with the data's moments in each."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from calibayes.checks import Floats
from calibayes.numerics.density_grid import Grid
from calibayes.numerics.ties import Whole

CELLS_IN_BIN = 3


@dataclass(frozen=True, eq=False)
class Bins:
    """Runs of cells. Where a block holds several, each sweep shares its count among them anew."""

    powers: Floats  # 1, and the means of y and y²
    counts: Floats
    widths: Floats
    floors: Floats
    members: Whole | None  # the bins of each block, a row each, padded with -1 at the start
    block_counts: Whole
    block_starts: Whole

    def by_block(self, density: Floats) -> Floats:
        """Each block's probability, for rows of densities at the bins, up to a fixed factor."""
        return (
            density
            if self.members is None
            else np.add.reduceat(density * self.widths, self.block_starts, axis=-1)
        )

    def expected_counts(self, density: Floats) -> Floats:
        """The bins' counts, with those of a block shared as `density` would have them."""
        if self.members is None:
            return self.counts
        rates = self.block_counts / self.by_block(density)
        return density * self.widths * np.repeat(rates, np.diff(self.block_starts, append=len(density)))


def make_bins(grid: Grid) -> Bins:
    """Join cells into bins that lie within one block or span whole ones, and keep the occupied blocks."""
    cells = len(grid.nodes)
    lengths = np.diff(grid.starts, append=cells)
    long = lengths > CELLS_IN_BIN
    begins = long | np.append(True, long[:-1]) | (np.diff(grid.starts // CELLS_IN_BIN, prepend=-1) > 0)
    blocks = grid.starts[begins]
    lengths = np.diff(blocks, append=cells)
    pieces = np.where(long[begins], -(-lengths // CELLS_IN_BIN), 1)
    firsts = np.append(0, np.cumsum(pieces))
    starts = (np.interp(np.arange(firsts[-1]), firsts, np.append(blocks, cells)) + 1e-6).astype(np.intp)
    y, count = grid.nodes, grid.counts
    sums = [count, count * y + grid.sums[0], count * y**2 + 2 * y * grid.sums[0] + grid.sums[1]]
    sums += [grid.widths, grid.widths * y, grid.widths * grid.resolution]
    counts, first, second, widths, moment, resolution = np.add.reduceat(sums, starts, axis=1)
    block_counts = np.add.reduceat(count, blocks).astype(np.int64)
    powers = np.array([np.ones_like(counts), first / counts.clip(1), second / counts.clip(1)])
    kept, members = np.repeat(block_counts > 0, pieces), None
    shared, pieces = np.repeat(pieces > 1, pieces), pieces[block_counts > 0]
    if pieces.max() > 1:
        powers[1:, shared] = (moment / widths)[shared] ** np.array([[1], [2]])
        back = np.arange(pieces.max(), 0, -1)
        members = np.where(back <= pieces[:, None], np.cumsum(pieces)[:, None] - back, -1)
    floors = (0.45 * resolution / widths) ** 2
    return Bins(
        powers[:, kept],
        counts[kept],
        widths[kept],
        floors[kept],
        members,
        block_counts[block_counts > 0],
        np.cumsum(pieces) - pieces,
    )
