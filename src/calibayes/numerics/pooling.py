"""Rows of (x, y), sorted and pooled into groups that share a value or a short stretch of x."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Groups:
    """Sufficient statistics of y for consecutive stretches of x. Equal x are never split."""

    first: np.ndarray  # smallest x of each group
    last: np.ndarray  # largest x
    middle: np.ndarray
    count: np.ndarray
    weight: np.ndarray  # the count, or the sum of the rows' precisions
    mean: np.ndarray
    squares: np.ndarray  # sum of squares about the group's mean
    cubes: float  # sum of cubes about the groups' means, over all groups

    def __len__(self) -> int:
        return len(self.count)

    @property
    def tied(self) -> bool:
        """Whether the groups are replicates at a few values of x, rather than a series."""
        return len(self) < 0.7 * self.count.sum() and not self.merged

    @property
    def merged(self) -> bool:
        """Whether some group holds more than one value of x."""
        return bool((self.first < self.last).any())


def even_edges(count: np.ndarray, parts: int, keep_large: bool = True) -> np.ndarray:
    """Edges that cut consecutive groups into about `parts` runs of nearly equal total count."""
    if len(count) <= parts:
        return np.arange(len(count) + 1)
    before = np.concatenate([[0], np.cumsum(count)])
    wanted = np.linspace(0, before[-1], parts + 1)
    nearest = np.rint(np.interp(wanted, before, np.arange(len(before)))).astype(int)
    # A very large group takes several of the cuts; it must not swallow its small neighbours too.
    large = np.flatnonzero((count > 2 * before[-1] / parts) & keep_large)
    return np.unique(np.concatenate([nearest, large, large + 1]))


def pool(
    x: np.ndarray,
    y: np.ndarray,
    trials: np.ndarray | None,
    most: int,
    *,
    precision: np.ndarray | None = None,
    spaced: bool = False,
) -> Groups:
    """Pool rows by x into about `most` groups or fewer.

    With `trials`, y is the share of events in each row, and the result is that of the 0/1 rows written out.
    `precision` weights the rows. `spaced` adds cuts at even steps of x, for where the rows are sparse.
    """
    weights = precision if trials is None else trials
    if (x[1:] < x[:-1]).any():
        order = np.argsort(x)
        x, y, weights = x[order], y[order], None if weights is None else weights[order]
    trials = None if trials is None else weights
    changes = x[1:] != x[:-1]
    if np.count_nonzero(changes) < most:
        starts = np.flatnonzero(np.concatenate([[True], changes]))
    else:
        total = len(x) if trials is None else int(trials.sum())
        most = -(-total // -(-total // most))  # so that the groups are of one size
        cuts = np.arange(most) * (total / most) // 1
        rows = cuts.astype(int) if trials is None else np.searchsorted(np.cumsum(trials), cuts, side="right")
        starts = np.unique(np.searchsorted(x, x[rows]))
        if spaced:
            even = np.searchsorted(x, np.linspace(x[0], x[-1], most // 2, endpoint=False))
            holder = np.searchsorted(starts, even, side="right")
            starts = np.union1d(starts, even[np.bincount(holder)[holder] > 1])
    sizes = np.diff(starts, append=len(x))

    def total_of(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values if weights is None else values * weights, starts)

    weight = sizes.astype(float) if weights is None else np.add.reduceat(weights, starts)
    if trials is None:
        count, mean = sizes.astype(float), total_of(y) / weight
        deviation = np.repeat(mean, sizes)
        np.subtract(y, deviation, out=deviation)
        cubes = float(np.einsum("i,i,i->", deviation, deviation, deviation))
        squares = total_of(np.square(deviation, out=deviation))
    else:
        count, mean = weight, np.add.reduceat(np.rint(y * trials), starts) / weight
        squares = count * mean * (1 - mean)
        cubes = float(squares @ (1 - 2 * mean))
    first, last = x[starts], x[starts + sizes - 1]
    middle = np.clip(total_of(x) / weight, first, last) if spaced else first / 2 + last / 2
    return Groups(first, last, middle, count, weight, mean, squares, cubes)
