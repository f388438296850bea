"""Rows of (x, y), sorted and pooled into groups that share a value or a short stretch of x."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Groups:
    """Sufficient statistics of y for consecutive stretches of x. Equal x are never split."""

    first: np.ndarray  # smallest x of each group
    last: np.ndarray  # largest x
    count: np.ndarray
    mean: np.ndarray
    squares: np.ndarray  # sum of squares about the group's mean
    cubes: float  # sum of cubes about the groups' means, over all groups

    def __len__(self) -> int:
        return len(self.count)

    @property
    def middle(self) -> np.ndarray:
        return self.first / 2 + self.last / 2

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


def pool(x: np.ndarray, y: np.ndarray, trials: np.ndarray | None, most: int) -> Groups:
    """Pool rows by x into about `most` groups or fewer.

    With `trials`, y is the share of events in each row, and the result is that of the 0/1 rows written out.
    """
    if (x[1:] < x[:-1]).any():
        order = np.argsort(x)
        x, y, trials = x[order], y[order], None if trials is None else trials[order]
    changes = x[1:] != x[:-1]
    if np.count_nonzero(changes) < most:
        starts = np.flatnonzero(np.concatenate([[True], changes]))
    else:
        total = len(x) if trials is None else int(trials.sum())
        cuts = np.arange(most) * (total / most) // 1
        rows = cuts.astype(int) if trials is None else np.searchsorted(np.cumsum(trials), cuts, side="right")
        starts = np.unique(np.searchsorted(x, x[rows]))
    sizes = np.diff(starts, append=len(x))
    if trials is None:
        count = sizes.astype(float)
        mean = np.add.reduceat(y, starts) / count
        deviation = np.repeat(mean, sizes)
        np.subtract(y, deviation, out=deviation)
        cubes = float(np.einsum("i,i,i->", deviation, deviation, deviation))
        squares = np.add.reduceat(np.square(deviation, out=deviation), starts)
    else:
        count = np.add.reduceat(trials, starts)
        mean = np.add.reduceat(np.rint(y * trials), starts) / count
        squares = count * mean * (1 - mean)
        cubes = float(squares @ (1 - 2 * mean))
    return Groups(x[starts], x[starts + sizes - 1], count, mean, squares, cubes)
